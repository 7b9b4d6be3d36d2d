//! Image references.

use std::fmt;

const DOCKER_HUB: &str = "docker.io";

/// `[host/]path[:tag][@digest]`, as it was spelled.
///
/// ```
/// use tagwright_syntax::Reference;
///
/// let redis = Reference::parse("redis:7.0")?;
/// assert_eq!(redis.normalized(), "docker.io/library/redis");
/// assert_eq!(redis.with("7.2", None), "redis:7.2");
/// # Ok::<(), tagwright_syntax::InvalidReference>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference<'a> {
    name: &'a str,
    tag: Option<&'a str>,
    digest: Option<&'a str>,
}

/// Why a text is no image reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InvalidReference(&'static str);

impl fmt::Display for InvalidReference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl std::error::Error for InvalidReference {}

impl<'a> Reference<'a> {
    /// Parses a reference.
    pub fn parse(text: &'a str) -> Result<Self, InvalidReference> {
        let (rest, digest) = text.split_once('@').map_or((text, None), |(rest, digest)| (rest, Some(digest)));
        let (name, tag) = match rest.rsplit_once(':') {
            Some((name, tag)) if !tag.contains('/') => (name, Some(tag)),
            _ => (rest, None),
        };
        let reference = Self { name, tag, digest };
        let fault = if !reference.host().is_none_or(is_host) {
            "its registry is not a host name with an optional port"
        } else if name.len() > 255 || !reference.path().split('/').all(is_path_part) {
            "a name has only lower-case letters, digits, `.`, `_` and `-`, in parts separated by `/`"
        } else if !tag.is_none_or(is_tag) {
            "a tag has at most 128 letters, digits, `.`, `_` and `-`"
        } else if !digest.is_none_or(is_digest) {
            "a digest is `sha256:` and 64 hexadecimal digits"
        } else {
            return Ok(reference);
        };
        Err(InvalidReference(fault))
    }

    /// Everything before the tag and digest.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// The tag, if one is written.
    pub fn tag(&self) -> Option<&'a str> {
        self.tag
    }

    /// The digest, if one is written.
    pub fn digest(&self) -> Option<&'a str> {
        self.digest
    }

    /// The registry, if one is written.
    pub fn host(&self) -> Option<&'a str> {
        let (first, _) = self.name.split_once('/')?;
        (first.contains(['.', ':']) || first == "localhost").then_some(first)
    }

    /// The name without its registry.
    pub fn path(&self) -> &'a str {
        self.host().and_then(|_| self.name.split_once('/')).map_or(self.name, |(_, path)| path)
    }

    /// The name in the one spelling by which images are compared; it always has a registry.
    pub fn normalized(&self) -> String {
        let (host, path) = (self.host().unwrap_or(DOCKER_HUB).to_ascii_lowercase(), self.path());
        if !matches!(host.as_str(), DOCKER_HUB | "index.docker.io" | "registry-1.docker.io") {
            return format!("{host}/{path}");
        }
        let library = if path.contains('/') { "" } else { "library/" };
        format!("{DOCKER_HUB}/{library}{path}")
    }

    /// The same name, as it was spelled, with another tag and digest.
    pub fn with(&self, tag: &str, digest: Option<&str>) -> String {
        match digest {
            Some(digest) => format!("{}:{tag}@{digest}", self.name),
            None => format!("{}:{tag}", self.name),
        }
    }
}

/// Whether a registry could have this tag.
#[inline]
pub fn is_tag(text: &str) -> bool {
    // A table, since every tag of every listing comes here.
    static IS_ALLOWED: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0_u8);
        while byte.is_ascii() {
            table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-');
            byte += 1;
        }
        table
    };
    text.len() <= 128
        && !matches!(text.as_bytes(), [] | [b'.' | b'-', ..])
        && text.bytes().all(|byte| IS_ALLOWED[usize::from(byte)])
}

/// Whether this is a SHA-256 or SHA-512 digest.
pub fn is_digest(text: &str) -> bool {
    text.split_once(':').is_some_and(|(algorithm, hex)| {
        matches!((algorithm, hex.len()), ("sha256", 64) | ("sha512", 128))
            && hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
    })
}

fn is_host(text: &str) -> bool {
    let (host, port) = match text.rsplit_once(':') {
        Some((host, port)) if !port.ends_with(']') => (host, Some(port)),
        _ => (text, None),
    };
    let named =
        |label: &str| !label.is_empty() && label.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
    let host_is_valid = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(address) => !address.is_empty() && address.bytes().all(|b| b.is_ascii_hexdigit() || b == b':'),
        None => host.split('.').all(named),
    };
    host_is_valid
        && port.is_none_or(|port| port.bytes().all(|b| b.is_ascii_digit()) && port.parse::<u16>().is_ok())
}

fn is_path_part(part: &str) -> bool {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    part.starts_with(plain) && part.ends_with(plain) && part.chars().all(|c| plain(c) || "._-".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_image_normalize_alike() {
        for (text, want) in [
            ("redis", "docker.io/library/redis"),
            ("library/redis:7", "docker.io/library/redis"),
            ("index.docker.io/redis", "docker.io/library/redis"),
            ("acme/api", "docker.io/acme/api"),
            ("Registry.Example/library/api", "registry.example/library/api"),
            ("localhost/api", "localhost/api"),
            ("localhost:5000/api:1", "localhost:5000/api"),
            ("[::1]:5000/api", "[::1]:5000/api"),
        ] {
            assert_eq!(Reference::parse(text).unwrap().normalized(), want, "{text}");
        }
    }

    #[test]
    fn tag_and_digest_are_split_off() {
        let digest = format!("sha256:{}", "a".repeat(64));
        let text = format!("localhost:5000/api:1.0@{digest}");
        let reference = Reference::parse(&text).unwrap();
        assert_eq!((reference.host(), reference.path()), (Some("localhost:5000"), "api"));
        assert_eq!((reference.tag(), reference.digest()), (Some("1.0"), Some(digest.as_str())));
    }

    #[test]
    fn other_texts_are_rejected() {
        for text in [
            "",
            "Api",
            "a//b",
            "a/../b",
            "a:",
            "a:1+2",
            "a@sha256:1",
            "https://a.example/b",
            "a:{{t}}",
            "a.b:x/c",
        ] {
            assert!(Reference::parse(text).is_err(), "{text}");
        }
    }
}

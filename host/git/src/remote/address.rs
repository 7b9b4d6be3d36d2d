//! A repository's URL, checked so that git, the grants and we all take it for the same place.

use percent_encoding::percent_decode_str;
use tagwright_facts::{Answer, Failure};
use tagwright_syntax::Code;
use tagwright_syntax::repository::normalize_url;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Transport {
    Https,
    Http,
    Ssh,
    Git,
    /// A path, `file://` or a remote helper: something on this machine.
    Local,
}

#[derive(Clone)]
pub(crate) struct Address {
    /// For git and for messages. It holds no login.
    pub(crate) url: String,
    /// Normalised.
    pub(crate) repository: String,
    pub(crate) transport: Transport,
    /// With any port but the default one, in lower case.
    pub(crate) host: String,
    /// Without `.git` and the slashes at its ends.
    pub(crate) path: String,
    /// The user, and perhaps the password, that an HTTP URL held.
    pub(crate) login: Option<(String, Option<String>)>,
}

impl Address {
    pub(crate) fn parse(url: &str) -> Answer<Self> {
        let url = url.trim();
        // The URL itself may hold a password.
        let invalid = |why: &str| {
            let shown = normalize_url(url);
            let shown = shown.rsplit('@').next().unwrap_or_default();
            Failure::lasting(Code::InvalidRepository, format!("the URL of {shown} {why}"))
                .help("write `https://HOST/PATH`, `ssh://USER@HOST/PATH` or `USER@HOST:PATH`")
        };
        if url.is_empty() || url.starts_with('-') || url.contains(char::is_control) {
            return Err(invalid("is empty, starts with `-` or holds a control character"));
        }
        let (transport, authority, path) = split(url);
        let (login, host) = authority.rsplit_once('@').map_or((None, authority), |(l, h)| (Some(l), h));
        let default_port = match transport {
            Transport::Https => ":443",
            Transport::Http => ":80",
            Transport::Ssh => ":22",
            Transport::Git | Transport::Local => "",
        };
        let trimmed = path.trim_matches('/');
        let mut address = Self {
            url: url.to_owned(),
            repository: normalize_url(url),
            transport,
            host: host.strip_suffix(default_port).unwrap_or(host).to_ascii_lowercase(),
            path: trimmed.strip_suffix(".git").unwrap_or(trimmed).to_owned(),
            login: None,
        };
        if transport == Transport::Local {
            return Ok(address);
        }
        if !is_word(host, ".-_:[]") {
            return Err(invalid("has no valid host"));
        }
        if address.is_http() && authority.contains(':') && path.contains('@') {
            return Err(invalid("seems to have a `/` in its password, which must be written `%2F`"));
        }
        let decoded = decode(path);
        if decoded.starts_with('-')
            || decoded.contains("://")
            || decoded.contains(['?', '#', '\\'])
            || decoded.split('/').any(|p| p == "..")
        {
            return Err(invalid("has a path that could lead to another repository"));
        }
        match login {
            Some(login) if address.is_http() && !login.contains(['?', '#', '\\']) => {
                let (user, password) = login.split_once(':').map_or((login, None), |(u, p)| (u, Some(p)));
                address.login = Some((decode(user), password.map(decode)));
                address.url = format!("{}/{path}", address.origin());
            }
            Some(user) if !is_word(user, "._-+") => return Err(invalid("has no valid user")),
            _ => {}
        }
        Ok(address)
    }

    pub(crate) fn is_http(&self) -> bool {
        matches!(self.transport, Transport::Https | Transport::Http)
    }

    /// Where the host serves the web, as `https://git.example`.
    pub(crate) fn origin(&self) -> String {
        match self.transport {
            Transport::Http => format!("http://{}", self.host),
            Transport::Https => format!("https://{}", self.host),
            _ => format!("https://{}", self.host_name()),
        }
    }

    pub(crate) fn host_name(&self) -> &str {
        self.host
            .rsplit_once(':')
            .filter(|(_, port)| !port.contains(']'))
            .map_or(&self.host, |(name, _)| name)
    }
}

/// The transport, the authority and the path, as git tells them apart.
fn split(url: &str) -> (Transport, &str, &str) {
    let local = (Transport::Local, "", url);
    let Some((before, after)) = url.split_once(':') else { return local };
    let Some(rest) = after.strip_prefix("//") else {
        let is_path = before.contains(['/', '\\']) || (cfg!(windows) && before.len() == 1);
        return if is_path || after.starts_with(':') { local } else { (Transport::Ssh, before, after) };
    };
    let transport = match before {
        "https" => Transport::Https,
        "http" => Transport::Http,
        "ssh" | "git+ssh" => Transport::Ssh,
        "git" => Transport::Git,
        _ => return local,
    };
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    (transport, authority, path)
}

fn is_word(text: &str, marks: &str) -> bool {
    !text.is_empty()
        && !text.starts_with('-')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn transports_are_told_apart() {
        for (url, transport, origin) in [
            ("https://Git.Example:8443/ops/env.git", Transport::Https, "https://git.example:8443"),
            ("ssh://git@git.example:2222/ops/env", Transport::Ssh, "https://git.example"),
            ("git@git.example:ops/env.git", Transport::Ssh, "https://git.example"),
        ] {
            let address = Address::parse(url).unwrap();
            assert_eq!(
                (address.transport, &*address.origin(), &*address.path),
                (transport, origin, "ops/env")
            );
        }
        for url in ["file:///srv/env", "/srv/a:b", "../env", "env", "ext::helper x", "helper://x/y"] {
            assert_eq!(Address::parse(url).unwrap().transport, Transport::Local, "{url}");
        }
    }

    #[test]
    fn a_login_leaves_the_url() {
        let address = Address::parse("https://me:p%40ss@git.example/ops/env.git").unwrap();
        assert_eq!(address.url, "https://git.example/ops/env.git");
        assert_eq!(address.login, Some(("me".into(), Some("p@ss".into()))));
    }

    #[test]
    fn a_password_with_a_slash_is_not_shown() {
        for password in ["hun/ter2", "12/hunter2", "hun@ter/2"] {
            let failure = Address::parse(&format!("https://me:{password}@git.example/env")).err().unwrap();
            assert!(failure.message.starts_with("the URL of git.example/env "), "{}", failure.message);
        }
    }

    #[test]
    fn urls_that_could_be_read_in_two_ways_are_refused() {
        for url in [
            "--upload-pack=x",
            "ssh://-oProxyCommand=x/env",
            "git@git.example:-x",
            "git@other.example:x://git.example/ops/env",
            "https://other.example#@git.example/ops/env",
            "ssh://other.example%2f@git.example/ops/env",
            "[other.example]@git.example:ops/env",
            "https://git.example/ops/env/../../other/env",
            "https://git.example/ops/%2e%2e/other",
            "https://git.example/ops\n/env",
        ] {
            assert_eq!(
                Address::parse(url).err().map(|e| e.code).as_deref(),
                Some("invalid-repository"),
                "{url}"
            );
        }
    }
}

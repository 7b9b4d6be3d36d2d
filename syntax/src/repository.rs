//! Git repository URLs, and names inside a repository.

use crate::glob::Glob;

/// The one spelling by which repositories are compared: `https://user@Git.Example/ops/env.git`,
/// `ssh://git@git.example:22/ops/env` and `git@git.example:ops/env` are all `git.example/ops/env`.
/// It holds no user or password, so it is safe to show.
pub fn normalize_url(url: &str) -> String {
    let url = url.trim();
    let (authority, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        None => url.split_once(':').filter(|(host, _)| !host.contains('/')).unwrap_or(("", url)),
    };
    let host = authority.rsplit('@').next().unwrap_or(authority);
    // An SSH port says nothing about which repository is meant, and HTTPS rarely shares it.
    let is_ssh = url.starts_with("ssh://") || url.starts_with("git+ssh://");
    let host = match host.rsplit_once(':') {
        Some((name, port)) if is_ssh || port == "443" || port == "80" => name,
        _ => host,
    };
    let path = path.trim_matches('/');
    let path = path.strip_suffix(".git").unwrap_or(path);
    // Argo CD ignores case in URLs; a local path keeps it.
    if host.is_empty() { format!("/{path}") } else { format!("{host}/{path}").to_lowercase() }
}

/// Whether a URL, once normalised, matches one of some patterns, however a client reads it.
pub fn is_url_among(patterns: &[Glob], url: &str) -> bool {
    // To a client, `https://a.example#@b.example` is on `a.example`.
    let (hides_its_host, url) = (url.contains(['#', '?', '\\']), normalize_url(url));
    !hides_its_host && !may_climb(&url) && patterns.iter().any(|pattern| pattern.matches(&url))
}

/// Whether a server or the file system may resolve a name to one outside the pattern that matched it.
pub fn may_climb(name: &str) -> bool {
    name.split('/').any(|part| part == "..")
        || name.contains(['%', '\\', '?'])
        || name.matches('#').count() > 1
}

/// Resolves `.`, `..` and repeated `/` in a name from the repository's root, which is the empty
/// name. None: it leaves the repository.
pub fn normalize_name(name: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in name.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            part => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_repository_normalize_alike() {
        for url in [
            "https://git.example/ops/env.git",
            "https://user:secret@Git.Example:443/Ops/env/",
            "ssh://git@git.example:2222/ops/env.git",
            "git@git.example:ops/env",
            "git@git.example:/ops/env.git",
        ] {
            assert_eq!(normalize_url(url), "git.example/ops/env", "{url}");
        }
        assert_eq!(normalize_url("https://git.example:8443/a"), "git.example:8443/a");
        assert_eq!(normalize_url("file:///srv/Env.git"), normalize_url("/srv/Env"));
    }

    #[test]
    fn names_stay_inside() {
        assert_eq!(normalize_name("/charts/api/../../envs//./dev.yaml").as_deref(), Some("envs/dev.yaml"));
        assert_eq!(normalize_name(".").as_deref(), Some(""));
        assert_eq!(normalize_name("charts/../../x"), None);
    }
}

//! Where a registry may send us, and who may see a login.

use std::net::IpAddr;

use reqwest::Url;

/// The host and any port: all of a URL that a message may show.
pub(crate) fn authority(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
}

/// Whether a URL names this machine.
pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_end_matches('.');
    host == "localhost"
        || host.ends_with(".localhost")
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|it| it.to_canonical().is_loopback())
}

/// Whether a redirect, a paging link or a token service that `registry` names may be visited. It
/// cannot take away the encryption that it has itself, or point a remote client at its own machine.
pub(super) fn may_visit(registry: &Url, target: &Url) -> bool {
    if is_loopback(target) {
        return is_loopback(registry) && matches!(target.scheme(), "http" | "https");
    }
    match target.scheme() {
        "https" => true,
        "http" => registry.scheme() == "http" && !is_loopback(registry),
        _ => false,
    }
}

/// Whether the token service that `registry` names may be given the registry's login. Another host
/// may only if nobody on the network could have put its name there, or can listen.
pub(crate) fn may_receive_login(registry: &Url, realm: &Url) -> bool {
    let named_by_registry = registry.scheme() == "https" || is_loopback(registry);
    may_visit(registry, realm) && (named_by_registry || registry.host() == realm.host())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encryption_and_logins_are_not_given_away() {
        for (registry, target, visit, login) in [
            ("https://registry.example", "https://auth.example/token", true, true),
            ("https://registry.example", "http://registry.example/token", false, false),
            ("https://registry.example", "https://127.0.0.1/token", false, false),
            ("https://registry.example", "https://[::ffff:127.0.0.1]/token", false, false),
            ("https://registry.example", "http://localhost./token", false, false),
            ("https://registry.example", "file:///token", false, false),
            ("http://registry.example", "http://registry.example:5001/token", true, true),
            ("http://registry.example", "https://auth.example/token", true, false),
            ("http://127.0.0.1:5000", "http://localhost:5001/token", true, true),
            ("http://[::1]:5000", "https://auth.example/token", true, true),
            ("http://127.0.0.1:5000", "http://auth.example/token", false, false),
        ] {
            let (from, to) = (Url::parse(registry).unwrap(), Url::parse(target).unwrap());
            assert_eq!((may_visit(&from, &to), may_receive_login(&from, &to)), (visit, login), "{from} {to}");
        }
    }
}

//! The logins in a Kubernetes pull secret, chosen as the kubelet does. A helper that it names is never run.

use tagwright_syntax::glob::Glob;

use super::Secret;
use super::docker::{bare_host, parse, secret_in};

/// Of the keys that serve a repository, that with the longest path wins, and then one without a wildcard.
pub(super) fn login(text: &str, host: &str, repository: &str) -> Result<Secret, String> {
    let config = parse(text)?;
    // A `.dockercfg` is the map alone.
    let entries = config.get("auths").unwrap_or(&config).as_object().into_iter().flatten();
    let serving = entries.filter_map(|(key, entry)| Some((rank(key, host, repository)?, entry)));
    let best = serving.max_by_key(|(rank, _)| *rank).map(|(_, entry)| secret_in(entry));
    best.transpose()?.flatten().ok_or_else(|| "it has no login for this registry and path".to_owned())
}

/// None: the key is for another host or path.
fn rank(key: &str, host: &str, repository: &str) -> Option<(usize, bool)> {
    let address = key.split_once("://").map_or(key, |(_, rest)| rest);
    let path = format!("{}/", address.split_once('/').unwrap_or_default().1.trim_end_matches('/'));
    // These name the API, and no repository.
    let path = ["v1/", "v2/", "/"].iter().find_map(|api| path.strip_prefix(api)).unwrap_or(&path);
    // A glob's `*` stays within one part of a name, as it must within one label here.
    let [pattern, host] = [key, host].map(|it| bare_host(it).replace(['.', ':'], "/"));
    let is_for_host = pattern == host
        || pattern.contains('*') && !pattern.contains("**") && Glob::new(&pattern).ok()?.matches(&host);
    (is_for_host && format!("{repository}/").starts_with(path)).then_some((path.len(), pattern == host))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn the_longest_path_wins() {
        let keys = [
            "registry.example",
            "registry.example/a",
            "https://registry.example/v2/a/deep/",
            "*.example/b",
            "*.example",
        ];
        let auths: Value = keys.iter().map(|key| (*key, json!({"username": key, "password": "p"}))).collect();
        for (host, repository, want) in [
            ("registry.example", "a/api", Some(1)),
            ("registry.example", "a", Some(1)),
            ("registry.example", "a/deep/api", Some(2)),
            ("registry.example", "ab/api", Some(0)),
            ("registry.example", "b/api", Some(3)),
            ("other.example", "a/api", Some(4)),
            ("deep.other.example", "b/api", None),
            ("other.example:5000", "b/api", None),
        ] {
            for text in [json!({"auths": auths}).to_string(), auths.to_string()] {
                let want =
                    want.map(|at: usize| Secret::Password { user: keys[at].into(), password: "p".into() });
                assert!(login(&text, host, repository).ok() == want, "{host}/{repository}");
            }
        }
    }
}

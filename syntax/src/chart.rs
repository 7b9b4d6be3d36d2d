//! The names and versions of Helm charts.

use crate::{Reference, is_tag};

/// What plans and tags files call a chart: `https://charts.example/queue`, or as an image if it is in a
/// registry. As in Argo CD, a repository without a scheme is a registry. The name holds no login.
///
/// `chart` is empty if the repository's URL ends in it. None: no server has such a chart.
pub fn name(repository: &str, chart: &str) -> Option<String> {
    let (scheme, rest) = repository.trim().split_once("://").unwrap_or(("oci", repository.trim()));
    let rest = rest.split(['?', '#']).next().unwrap_or(rest);
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    let host = authority.rsplit('@').next().unwrap_or(authority).to_ascii_lowercase();
    let parts = path.split('/').chain(chart.trim().split('/')).filter(|part| !part.is_empty());
    let path = parts.collect::<Vec<_>>().join("/");
    let name = format!("{host}/{path}");
    let is_plain = |c: char| c.is_ascii_graphic() && !"${}\\".contains(c);
    match scheme.to_ascii_lowercase().as_str() {
        _ if host.is_empty() || path.is_empty() || authority.starts_with('@') => None,
        "oci" => {
            let reference = Reference::parse(&name).ok()?;
            (reference.name() == name && reference.host().is_some()).then(|| reference.normalized())
        }
        scheme @ ("http" | "https") => name.chars().all(is_plain).then(|| format!("{scheme}://{name}")),
        _ => None,
    }
}

/// The repository and the chart in a [`name`].
pub fn split(name: &str) -> (String, &str) {
    let (repository, chart) = name.rsplit_once('/').unwrap_or((name, ""));
    (if is_in_registry(name) { format!("oci://{repository}") } else { repository.to_owned() }, chart)
}

/// Whether a [`name`] is that of a chart in a registry, and not in a Helm repository.
pub fn is_in_registry(name: &str) -> bool {
    !name.contains("://")
}

/// Whether a chart could have this version.
pub fn is_version(text: &str) -> bool {
    is_tag(text) || text.contains('+') && is_tag(&tag_of(text))
}

/// The tag of a version in a registry, where a tag cannot hold a `+`.
pub fn tag_of(version: &str) -> String {
    version.replace('+', "_")
}

/// The version that such a tag stands for.
pub fn version_of(tag: &str) -> String {
    tag.replace('_', "+")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_chart_has_one_name() {
        let in_repository = Some("https://charts.example/stable/queue".to_owned());
        assert_eq!(name("https://charts.example/stable/", "queue"), in_repository);
        assert_eq!(name("HTTPS://ci:word@Charts.Example/stable?token=1", "queue"), in_repository);
        assert_eq!(name("https://charts.example/stable/queue", ""), in_repository);
        let in_registry = Some("registry.example/charts/queue".to_owned());
        assert_eq!(name("oci://registry.example", "charts/queue"), in_registry);
        assert_eq!(name("registry.example/charts", "queue"), in_registry);
        assert_eq!(name("oci://registry-1.docker.io/shop", "queue").unwrap(), "docker.io/shop/queue");
    }

    #[test]
    fn what_no_server_has_gets_no_name() {
        for repository in
            ["", "@shop", "alias:shop", "file://../queue", "https://${HOST}/charts", "s3://bucket"]
        {
            assert_eq!(name(repository, "queue"), None, "{repository}");
        }
    }
}

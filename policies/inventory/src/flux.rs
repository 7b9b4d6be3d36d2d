//! The charts of Flux's resources.

use tagwright_guest::writer::{Dependency, documents, rendering};
use tagwright_layers::Version;
use tagwright_layers::files::Part;

use crate::{chart_at, child, kustomization, not_listed, tagged_chart};

/// The source that the reference at a pointer names, in any namespace. None: it is not among the inputs.
pub fn source(resource: &Part, reference: &str) -> Option<Part> {
    let field = |name| resource.text(&format!("{reference}/{name}"));
    let kind = format!("source.toolkit.fluxcd.io/{}", field("kind"));
    let namespace = Some(field("namespace")).filter(|it| !it.is_empty());
    let namespace = namespace.unwrap_or(resource.text("/metadata/namespace"));
    let elsewhere =
        || Some(Part { at: resource.at.clone(), json: rendering::lookup(&kind, namespace, field("name"))? });
    let near = || if field("namespace").is_empty() { neighbour(&kind, field("name")) } else { None };
    elsewhere().or_else(near).filter(|found| !found.is_encrypted())
}

/// The input of a kind and name in the resource's namespace. None if it is absent, unreadable or encrypted,
/// or if several match.
pub fn neighbour(kind: &str, name: &str) -> Option<Part> {
    let [only] = &documents::find(kind, Some(name))[..] else { return None };
    let found = Part::new(only.root(), documents::read(&only.root()).ok()?.unwrap_or_default());
    (!found.is_encrypted()).then_some(found)
}

/// A HelmRelease's chart, and what its post-renderers set.
pub fn beside_values(release: &Part) -> Vec<Dependency> {
    let renderers = release.items("/spec/postRenderers").map(|it| child(&it, "/kustomize"));
    let amended = renderers.flat_map(|renderer| kustomization::amendments(&renderer));
    in_repository(release, "/spec/chart/spec").into_iter().chain(amended).collect()
}

/// The chart of a HelmChart or an OCIRepository.
pub(crate) fn in_source(source: &Part) -> Vec<Dependency> {
    let found = match source.text("/kind") {
        "HelmChart" => in_repository(source, "/spec"),
        "OCIRepository" => in_registry(source).map(|chart| with_secret(chart, source)),
        _ => None,
    };
    Vec::from_iter(found)
}

/// A chart in git or in a bucket has the version that its files have.
fn in_repository(resource: &Part, spec: &str) -> Option<Dependency> {
    let (version, reference) = (child(resource, &format!("{spec}/version")), format!("{spec}/sourceRef"));
    if version.text("").is_empty() || resource.text(&format!("{reference}/kind")) != "HelmRepository" {
        return None;
    }
    let name = resource.text(&format!("{spec}/chart"));
    let Some(repository) = source(resource, &reference) else {
        let why = "its HelmRepository is not among the inputs, or is there in forms that differ";
        not_listed(
            &version.at,
            &format!("the chart `{name}`"),
            why,
            "give the files of one cluster, with its sources",
        );
        return None;
    };
    chart_at(repository.text("/spec/url"), name, &version).map(|chart| with_secret(chart, &repository))
}

/// Flux goes by `digest`, else by `semver`, else by `tag`.
fn in_registry(source: &Part) -> Option<Dependency> {
    let (url, [digest, range, tag]) = (
        source.text("/spec/url"),
        ["digest", "semver", "tag"].map(|it| child(source, &format!("/spec/ref/{it}"))),
    );
    if digest.text("").is_empty() && !range.text("").is_empty() {
        return chart_at(url, "", &range);
    }
    let mut version = Version::parse(tag.text(""));
    version.digest = Version::parse(digest.text("")).digest.or(version.digest);
    tagged_chart(url, if version.tag.is_some() { tag.at } else { digest.at }, version)
}

fn with_secret(chart: Dependency, source: &Part) -> Dependency {
    match (source.text("/metadata/namespace"), source.text("/spec/secretRef/name")) {
        (_, "") => chart,
        ("" | "*", secret) => chart.with("secret", secret),
        (namespace, secret) => chart.with("secret", format!("{namespace}/{secret}")),
    }
}

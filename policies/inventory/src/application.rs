//! What the sources of an Argo CD Application set in their own fields.

use tagwright_guest::writer::Dependency;
use tagwright_layers::files::Part;
use tagwright_layers::kustomize::Entry;
use tagwright_layers::{Version, last_part};

use crate::{chart_at, child, kustomization, tagged_chart, values};

/// For a patch or a template, whose files and charts are out of sight.
pub(crate) fn in_spec(app: &Part) -> Vec<Dependency> {
    let in_source = |source: Part| {
        let helm = child(&source, "/helm");
        let inline = match helm.json["valuesObject"].is_object() {
            true => values::in_part(&child(&helm, "/valuesObject")),
            false => values::in_text(&child(&helm, "/values")),
        };
        let kustomize = child(&source, "/kustomize");
        let amended = in_kustomize(kustomize.items("/images"), kustomize.items("/patches"));
        [Vec::from_iter(chart(&source)), inline, amended].concat()
    };
    sources(app).into_iter().flat_map(in_source).collect()
}

pub(crate) fn sources(app: &Part) -> Vec<Part> {
    let several: Vec<_> = app.items("/spec/sources").collect();
    if several.is_empty() { vec![child(app, "/spec/source")] } else { several }
}

/// A source's chart. None: it reads a git repository.
pub fn chart(source: &Part) -> Option<Dependency> {
    let (url, revision) = (source.text("/repoURL"), child(source, "/targetRevision"));
    match chart_name(source) {
        "" if !url.starts_with("oci://") => None,
        "" => match Version::parse(revision.text("")) {
            version if version.is_unknown() => chart_at(url, "", &revision),
            version => tagged_chart(url, revision.at, version),
        },
        name => chart_at(url, name, &revision),
    }
}

/// The `chart` of a source, or else nothing: Argo CD passes over it if an `oci://` URL names the artifact itself.
pub fn chart_name(source: &Part) -> &str {
    let (url, name) = (source.text("/repoURL").trim_end_matches('/'), source.text("/chart"));
    if url.starts_with("oci://") && last_part(url) == name { "" } else { name }
}

/// What the `images` and `patches` of a source's `kustomize` set.
pub fn in_kustomize(
    images: impl Iterator<Item = Part>,
    patches: impl Iterator<Item = Part>,
) -> Vec<Dependency> {
    let entries = images.map(|item| Entry::of_argument(item.at.clone(), item.text(""), item.text("")));
    entries
        .filter_map(|entry| kustomization::of_entry(&entry))
        .chain(patches.flat_map(|it| kustomization::of_inline_patch(&it)))
        .collect()
}

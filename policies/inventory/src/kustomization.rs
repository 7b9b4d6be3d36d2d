//! What a kustomization sets: by its entries, its inline patches and its `helmCharts`.

use serde_json::json;
use tagwright_guest::writer::rendering::{Mount, Source};
use tagwright_guest::writer::{Dependency, documents};
use tagwright_guest::{Code, Path, Problem, Reference};
use tagwright_layers::Version;
use tagwright_layers::files::{self, Part};
use tagwright_layers::helm::PACKAGE_FOLDER;
use tagwright_layers::kustomize::{Entry, Given, given_values};

use crate::{chart_at, child, declare, patch, place, values};

pub(crate) fn of_own_file(kustomization: &Part) -> Vec<Dependency> {
    let folder = documents::own_file().and_then(|file| files::join(&file, "..").ok());
    [amendments(kustomization), in_charts(kustomization, folder.as_ref(), "")].concat()
}

/// What the `images` and inline patches of a map set, wherever a kustomization's fields stand.
pub fn amendments(fields: &Part) -> Vec<Dependency> {
    let entries = fields.items("/images").filter_map(|item| of_entry(&Entry::of_map(&item)));
    let patches = ["/patches", "/patchesJson6902"].into_iter().flat_map(|list| fields.items(list));
    let merged = fields.items("/patchesStrategicMerge").filter(|it| it.text("").contains('\n'));
    let merged = merged.filter_map(|it| values::parsed(&it)).flat_map(|it| patch::in_patch(&it, None));
    entries.chain(patches.flat_map(|item| of_inline_patch(&item))).chain(merged).collect()
}

pub(crate) fn of_entry(entry: &Entry) -> Option<Dependency> {
    // `*` keeps the name.
    let name = entry.renames_to().filter(|name| *name != "*").unwrap_or(&entry.name);
    let name = Reference::parse(name).ok()?.name();
    let in_name = Reference::parse(&entry.new_name).ok().filter(|_| entry.new_tag.is_empty());
    let mut version = match in_name {
        Some(it) => Version { tag: it.tag().map(Into::into), digest: it.digest().map(Into::into) },
        None => Version::parse(&entry.new_tag),
    };
    version.digest = Version::parse(&entry.digest).digest.or(version.digest);
    let is_digest_only = version.tag.is_none() && entry.argument.is_none() && !entry.digest.is_empty();
    let at = if is_digest_only { entry.at.key("digest") } else { entry.version_at() };
    (!version.is_unknown()).then(|| Dependency::image(name, place(at, version)))
}

/// An item of `patches`.
pub(crate) fn of_inline_patch(item: &Part) -> Vec<Dependency> {
    let body = values::parsed(&child(item, "/patch"));
    body.map(|body| patch::in_patch(&body, Some(&child(item, "/target")))).unwrap_or_default()
}

/// Each item of `helmCharts` with the images of its values. Its source is named `prefix` and its index.
pub fn in_charts(kustomization: &Part, folder: Option<&Path>, prefix: &str) -> Vec<Dependency> {
    let nowhere = Path { repository: String::new(), revision: String::new(), name: String::new() };
    let of_item = |(index, item): (usize, Part)| {
        let given = given_values(&item, folder.unwrap_or(&nowhere));
        let read = |given: &Given| match given {
            Given::Inline(part) => Some(part.clone()),
            Given::File(file) => {
                folder.and_then(|_| files::read_first(std::slice::from_ref(file)).pop()?.ok()?)
            }
        };
        let layers = values::layers(given.iter().filter_map(read));
        let source = source(format!("{prefix}{index}"), kustomization, &item, &given);
        declare(source, |source| {
            let is_pulled = !item.text("/repo").is_empty();
            let chart = is_pulled
                .then(|| chart_at(item.text("/repo"), item.text("/name"), &child(&item, "/version")));
            chart.flatten().into_iter().chain(values::in_layers(&layers, source)).collect()
        })
    };
    kustomization.items("/helmCharts").enumerate().flat_map(of_item).collect()
}

/// How kustomize has Helm render an item, with the entries that then apply.
fn source(name: String, kustomization: &Part, item: &Part, given: &[Given]) -> Result<Source, Problem> {
    let is_out_of_reach = |it: &Given| matches!(it, Given::File(file) if file.repository.is_empty());
    if item.text("/repo").is_empty() || given.iter().any(is_out_of_reach) {
        return Err(Problem::new(Code::RenderUnavailable, "the chart or its values cannot be read"));
    }
    let mut helm = Source::new(name, "helm", PACKAGE_FOLDER);
    let options = [
        ("repository", "/repo"),
        ("chart", "/name"),
        ("version", "/version"),
        ("kube-version", "/kubeVersion"),
    ];
    options.into_iter().for_each(|(option, field)| helm.option(option, item.text(field)));
    let first = |texts: [&str; 2]| texts.into_iter().find(|it| !it.is_empty()).unwrap_or_default().to_owned();
    helm.option("release", first([item.text("/releaseName"), "release-name"]));
    helm.option("namespace", first([item.text("/namespace"), kustomization.text("/namespace")]));
    item.items("/apiVersions").for_each(|version| helm.option("api-version", version.text("")));
    for (index, given) in given.iter().enumerate() {
        let file = format!("values/{index}.yaml");
        helm.option("values", &file);
        helm.mounts.push(match given {
            Given::Inline(part) => Mount::Value(file, part.at.clone()),
            Given::File(path) => Mount::Stored(file, path.clone()),
        });
    }
    if kustomization.items("/images").next().is_some() {
        helm.option("post-render", json!({"images": kustomization.json["images"]}).to_string());
    }
    Ok(helm)
}

//! Keel's form for Helm: a `keel` block in the values, which names the keys of each image.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tagwright_syntax::Code;
use tagwright_syntax::pointer;
use tagwright_yaml::{Document, Fragment};

use super::Keel;
use crate::documents::{Library, Location};
use crate::problem::{Finding, Problem};
use crate::rules::field::Field;
use crate::rules::help::Dialect;
use crate::rules::image_list::Item;
use crate::rules::{Candidate, Draft};

const RELEASES: [&str; 3] =
    ["helm.toolkit.fluxcd.io/HelmRelease", "argoproj.io/Application", "argoproj.io/ApplicationSet"];
const BLOCK_KEYS: [&str; 2] = ["images", "notificationChannels"];

/// The drafts of the blocks in a HelmRelease, in an Application's inline values, or in a values file.
pub(in crate::rules) fn drafts(
    candidate: &Candidate<'_>,
    layers: &Layers,
    findings: &mut Vec<Finding>,
) -> Vec<Draft> {
    let Some(document) = &candidate.document else { return Vec::new() };
    let mut drafts = Vec::new();
    for (location, source) in values_of(candidate, document) {
        let read = |at: &Location| document.get(&at.pointer, &at.inner).ok()?.map(Fragment::with_source_text);
        let has_policy = read(&location.descend("/keel/policy")).is_some();
        let Some(value) = has_policy.then(|| read(&location)).flatten() else { continue };
        let values = Field { value: &value, location, name: "values" };
        let doubt = overridden(candidate, document, layers, source).map(|why| {
            let help = "keep the whole block in a release's own values, or use an `ImageRule`";
            Problem::new(Code::UnsupportedSetting, format!("the `keel` block is not followed, as {why}"))
                .help(help)
                .held()
        });
        for mut draft in of_block(candidate, &values, findings) {
            draft.fault = doubt.clone().or(draft.fault);
            draft.settings.extend(source.map(|index| values.says("source", &index.to_string())));
            drafts.push(draft);
        }
    }
    drafts
}

/// What may lie above a values file.
#[derive(Default)]
pub(in crate::rules) struct Layers {
    has_releases: bool,
    /// The folders with a file such as `values-prod.yaml`.
    with_overrides: HashSet<PathBuf>,
}

impl Layers {
    pub(in crate::rules) fn of(library: &Library) -> Self {
        let is_override = |file: &&Path| {
            file.file_stem().and_then(OsStr::to_str).is_some_and(|it| it.contains("values") && it != "values")
        };
        let names = library.source_names();
        let overrides = names.iter().map(|name| Path::new(&**name)).filter(is_override);
        Self {
            has_releases: RELEASES.iter().any(|kind| library.of_kind(kind).next().is_some()),
            with_overrides: overrides.filter_map(Path::parent).map(Path::to_owned).collect(),
        }
    }
}

/// Why a higher layer may say something else than a block. Keel goes by the merged values.
fn overridden(
    candidate: &Candidate<'_>,
    document: &Document,
    layers: &Layers,
    source: Option<usize>,
) -> Option<&'static str> {
    if candidate.metadata.id.kind.is_empty() {
        let file = Path::new(&*candidate.root.document.file);
        let is_lowest = file.ends_with("values.yaml")
            && file.parent().is_some_and(|it| layers.with_overrides.contains(it));
        return (layers.has_releases || is_lowest).then_some("other values may override this file");
    }
    let source = source.map_or("/spec/source".to_owned(), |index| format!("/spec/sources/{index}"));
    let parameters =
        document.get(&format!("{}{source}/helm/parameters", candidate.root.pointer), &[]).ok()??.value;
    let mut names = parameters.as_array()?.iter().filter_map(|parameter| parameter["name"].as_str());
    names.any(|name| name.starts_with("keel.")).then_some("a parameter overrides it")
}

/// Where values stand, each with the index of its source if there are several.
fn values_of(candidate: &Candidate<'_>, document: &Document) -> Vec<(Location, Option<usize>)> {
    let root = candidate.root;
    let inline = |(source, index): (String, Option<usize>)| {
        let object = root.descend(&format!("{source}/helm/valuesObject"));
        let text = Location { inner: vec![String::new()], ..root.descend(&format!("{source}/helm/values")) };
        (if matches!(document.get(&object.pointer, &[]), Ok(Some(_))) { object } else { text }, index)
    };
    match candidate.metadata.id.group_kind().as_str() {
        "" => vec![(root.clone(), None)],
        "helm.toolkit.fluxcd.io/HelmRelease" => vec![(root.descend("/spec/values"), None)],
        _ if candidate.is_application() => match document.len(&root.descend("/spec/sources").pointer) {
            None | Some(0) => vec![inline(("/spec/source".to_owned(), None))],
            Some(count) => (0..count).map(|at| inline((format!("/spec/sources/{at}"), Some(at)))).collect(),
        },
        _ => Vec::new(),
    }
}

fn of_block(candidate: &Candidate<'_>, values: &Field<'_>, findings: &mut Vec<Finding>) -> Vec<Draft> {
    let (block, namespace) = (values.get("keel"), candidate.metadata.id.namespace.as_deref());
    let (policy, images) = (block.get("policy"), block.get("images").items().unwrap_or_default());
    let fields = block.entries().unwrap_or_default().into_iter();
    let keel = Keel(fields.filter(|field| !BLOCK_KEYS.contains(&field.name)).collect());
    let common = keel.common(namespace, findings);
    if images.is_empty() {
        let problem = Problem::new(Code::RuleUnused, "the `keel` block lists no images");
        let help = "add `images: [{repository: image.repository, tag: image.tag}]`";
        findings.push(problem.help(help).at(policy.origin()).warning());
    }
    let draft = |image: &Field<'_>| {
        let mut draft = Draft { dialect: Dialect::Keel, ..Draft::new("keel", "", image.origin()) };
        draft.take(common.clone());
        match place(image, values, candidate.metadata.id.kind.is_empty(), &mut draft) {
            Ok(running) => keel.choose(&policy, &running, &mut draft),
            Err(problem) => draft.take(Err(problem)),
        }
        let secret = image.get("imagePullSecret");
        draft.take(secret.is_set().then(|| secret.pull_secret(namespace)).into_iter().collect());
        draft
    };
    images.iter().map(draft).collect()
}

/// Gives a draft the image and the keys that an entry names. The result is the running tag.
fn place(image: &Field<'_>, values: &Field<'_>, is_file: bool, draft: &mut Draft) -> Result<String, Problem> {
    let pointer_of = |key: &str| key.split('.').fold(String::new(), |at, key| pointer::join(&at, key));
    let value_at = |key: &str| values.value.pointer(&pointer_of(key)).and_then(Value::as_str);
    let (repository, tag) = (image.get("repository"), image.get("tag"));
    let name_key = repository.required("image.repository")?;
    let named = value_at(name_key).map(Item::parse).ok_or_else(|| {
        repository
            .invalid(&format!("names `{name_key}`, which these values lack"), "set the image's name there")
    })?;
    (draft.alias, draft.name) = (named.alias.to_owned(), named.name.to_owned());
    let version = if tag.is_set() {
        ("tag", "helm.image-tag", &tag)
    } else {
        ("image", "helm.image-spec", &repository)
    };
    let digest = image.get("digest");
    for (part, setting, field) in [version, ("digest", "helm.image-digest", &digest)] {
        match field.text()? {
            "" => {}
            // No resource says how a file is deployed, so its values are written as marked ones are.
            key if is_file => draft.marks.push((pointer_of(key), part.to_owned())),
            key => draft.settings.push(field.says(setting, key)),
        }
    }
    let running = if tag.is_set() { value_at(tag.text()?) } else { named.constraint };
    Ok(running.filter(|tag| !tag.is_empty()).unwrap_or("latest").to_owned())
}

//! The Applications that an ApplicationSet stands for.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tagwright_guest::writer::{Subject, documents};
use tagwright_guest::{Document, Problem};
use tagwright_template::{Map, unknown};

use super::generated::Memo;
use super::generators::{Generators, Recipe, Row};
use super::inputs::Inputs;
use super::render::{Rendered, Templates, merge_patch, own_template};
use super::set::Set;
use super::{APPLICATION, advice, placeholder, tree};
use crate::outline::outline;

const PREFIXES: [&str; 2] = ["tagwright.dev/", "argocd-image-updater.argoproj.io/"];

/// The generated Applications. A generator that cannot be run is represented by its raw template, together
/// with the reason.
pub(crate) fn expand(document: &Document) -> Result<Vec<Subject>, Problem> {
    let (set, mut inputs) = (Set::read(document)?, Inputs::default());
    let own_metadata = documents::read(&document.at("/metadata"))?.unwrap_or_default().json;
    let namespace = &own_metadata["namespace"];
    let (mut subjects, mut unexpanded) = (BTreeMap::new(), Vec::new());
    for (generator, rows) in (Generators { set: &set, inputs: &mut inputs }).all()?.into_iter().enumerate() {
        let own = own_template(&set, &mut inputs, generator)?;
        let templates = Templates::read(&set, &mut inputs, own.as_deref())?;
        let recipe = rows.iter().flatten().next().map_or(Recipe::Unknown, |row| row.recipe.clone());
        let rows = rows.and_then(|rows| match rows.iter().find_map(|row| row.recipe.opaque_generator()) {
            Some(generator) => Err(advice::unsupported_generator(&set, generator)),
            None => Ok(rows),
        });
        match rows {
            Err(problem) => {
                let mut subject = stand_in(&set, namespace, &templates, problem);
                // A survey still sees what the template says of every row.
                subject.memo =
                    serde_json::to_string(&Memo { template: own.clone(), recipe }).unwrap_or_default();
                unexpanded.push(subject);
            }
            Ok(rows) => {
                let raw_outline = outline(&templates.raw("/spec"));
                for Row { recipe, parameters } in rows {
                    let shorter = Generators { set: &set, inputs: &mut inputs }.shorter_recipe(&recipe);
                    let recipe = shorter
                        .filter(|it| renders_alike(&set, &templates, it, &parameters))
                        .unwrap_or(recipe);
                    let memo = Memo { template: own.clone(), recipe };
                    let spec = filled(&set, &raw_outline, &parameters);
                    let subject =
                        generated(&set, namespace, templates.render(parameters, "/metadata"), spec, &memo);
                    let order = subjects.len();
                    let entry = subjects.entry(name_of(&subject).to_owned());
                    entry.and_modify(|(_, first)| refuse_namesake(&set, first)).or_insert((order, subject));
                }
            }
        }
    }
    if !unexpanded.is_empty() {
        // Inputs that no row gives must come from the generators that could not be run.
        let mut present = present_applications()?;
        present.retain(|name, _| !subjects.contains_key(name));
        // An input Application replaces a raw template only if no image list is lost: the template has none,
        // or the input or the set has one.
        let serves = |live: &Value, subject: &Subject| {
            let is_needed = subject.json.as_ref().is_some_and(|json| lists_images(&json["metadata"]));
            !is_needed || lists_images(live) || lists_images(&own_metadata)
        };
        unexpanded.retain(|subject| !present.values().any(|live| serves(live, subject)));
    }
    let mut subjects: Vec<_> = subjects.into_values().collect();
    subjects.sort_by_key(|(order, _)| *order);
    unexpanded.dedup_by(|one, other| one.json == other.json);
    Ok(subjects.into_iter().map(|(_, subject)| subject).chain(unexpanded).collect())
}

/// Whether a recipe gives the very Application that these parameters do.
fn renders_alike(set: &Set, templates: &Templates, recipe: &Recipe, parameters: &Map) -> bool {
    let own = Generators { set, inputs: &mut Inputs::default() }.parameters(recipe, None);
    own.is_ok_and(|own| {
        let [one, other] = [own, parameters.clone()].map(|it| templates.render(it, ""));
        one.fault.is_none() && other.fault.is_none() && one.node == other.node
    })
}

/// A fault in it shows when the whole Application is rendered.
fn filled(set: &Set, spec: &Value, parameters: &Map) -> Value {
    set.fill(spec, &set.document.at("/spec/template/spec"), &parameters.clone().into(), &mut None)
}

/// The metadata of the set's Applications among the inputs, by name.
fn present_applications() -> Result<BTreeMap<String, Value>, Problem> {
    let metadata: Vec<_> = documents::find(APPLICATION, None).iter().map(|app| app.at("/metadata")).collect();
    let named = |metadata: Value| (tree::text(&metadata, "/name").to_owned(), metadata);
    documents::read_all(&metadata).into_iter().map(|node| Ok(named(node?.unwrap_or_default().json))).collect()
}

pub(crate) fn lists_images(metadata: &Value) -> bool {
    let has = |prefix, list| metadata["annotations"][format!("{prefix}{list}")].is_string();
    PREFIXES.iter().any(|prefix| has(prefix, "image-list") || has(prefix, "chart-list"))
}

fn generated(
    set: &Set,
    namespace: &Value,
    Rendered { node, mut fault }: Rendered,
    mut spec: Value,
    memo: &Memo,
) -> Subject {
    let metadata = &node.json["metadata"];
    let at = set.document.at("/spec/template/metadata");
    let settings = tree::members(&metadata["annotations"]).filter(|(key, _)| is_setting(key));
    for (key, value) in [("name".to_owned(), &metadata["name"])].into_iter().chain(settings) {
        if let Some(what) = unknown::first(&key).or_else(|| unknown::first(value.as_str()?)) {
            fault.get_or_insert_with(|| placeholder::uncomputable(set, &format!("`{key}`"), what).at(&at));
        }
    }
    if tree::is_blank(&metadata["name"]) {
        fault.get_or_insert_with(|| {
            set.invalid(&at, "an Application has no name").help("set `metadata.name` in the template")
        });
    }
    merge_patch(&mut spec, &outline(&node.json["spec"]));
    let mut subject = subject(set, namespace, metadata.clone(), spec, fault);
    subject.memo = serde_json::to_string(memo).unwrap_or_default();
    subject
}

fn stand_in(set: &Set, namespace: &Value, templates: &Templates, problem: Problem) -> Subject {
    let raw = templates.raw("/metadata");
    subject(
        set,
        namespace,
        json!({"name": set.name(), "labels": raw["labels"], "annotations": raw["annotations"]}),
        outline(&templates.raw("/spec")),
        Some(problem),
    )
}

fn subject(set: &Set, namespace: &Value, metadata: Value, outline: Value, stop: Option<Problem>) -> Subject {
    let name = metadata["name"].as_str().filter(|name| !name.is_empty()).unwrap_or(set.name());
    let mut subject = Subject::default();
    subject.json = Some(json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {
            "name": name,
            "namespace": namespace,
            "labels": metadata["labels"],
            "annotations": metadata["annotations"],
        },
        "spec": outline,
    }));
    subject.pointer = "/spec/template".to_owned();
    subject.stop = stop.map(Into::into);
    subject
}

fn refuse_namesake(set: &Set, subject: &mut Subject) {
    let why = format!("more than one row is named {}", name_of(subject));
    let problem = set.invalid(&set.document.at("/spec/template/metadata/name"), why);
    subject
        .stop
        .get_or_insert(problem.help("put a parameter that differs between the rows in the name").into());
}

fn name_of(subject: &Subject) -> &str {
    subject.json.as_ref().map_or("", |json| tree::text(json, "/metadata/name"))
}

pub(crate) fn is_setting(key: &str) -> bool {
    PREFIXES.iter().any(|prefix| key.starts_with(prefix))
}

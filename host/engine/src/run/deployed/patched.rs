//! What patches make of the resources that rules and writers read.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;
use tagwright_syntax::Code;
use tagwright_syntax::pointer;

use super::{Output, build, builds, config_maps};
use crate::context::Context;
use crate::documents::{Changes, ConfigMaps, Doubt, Library, Metadata, Patched, Resource, Variant};
use crate::overlays::{Root, Step, Substitutes};
use crate::problem::{Finding, Problem, Stop};
use crate::rules::{self, Rulebook};
use crate::run::Staged;

/// Fields in which overlays often differ, and that say nothing of images.
const IRRELEVANT: [&str; 7] = [
    "/metadata/namespace",
    "/spec/destination/name",
    "/spec/destination/server",
    "/spec/interval",
    "/spec/project",
    "/spec/syncPolicy",
    "/spec/timeout",
];

/// A step without any of these words leaves the names of images and charts alone.
const NAMING: [&str; 12] = [
    "chart",
    "chartRef",
    "components",
    "images",
    "patches",
    "registry",
    "repoURL",
    "repository",
    "sourceRef",
    "targetNamespace",
    "url",
    "valuesFrom",
];

pub(super) fn all(
    context: &Context,
    library: &Library,
    is_for_names: bool,
    findings: &mut Vec<Finding>,
) -> Staged<HashMap<u32, Patched>> {
    let matters = |input, step: &Step| {
        let is_read_whole = library.resource(input).is_some_and(|it| is_read_whole(context, it));
        let may_name = || {
            step.is_unread()
                || step.text().split(|c: char| !c.is_alphanumeric()).any(|word| NAMING.contains(&word))
        };
        let is_read = is_read_whole && !step.only_annotates() && (!is_for_names || may_name());
        !step.is_entry() && (is_read || step.gives_settings(library))
    };
    let is_patching = |root: &Root| root.reached.values().any(|steps| !steps.is_empty());
    let mut roots = library.overlays().roots(library, &matters);
    roots.iter_mut().for_each(|root| config_maps::add_steps(library, root));
    let builds = builds::all(library, &roots);
    let (patching, others): (Vec<_>, Vec<_>) = roots.into_iter().partition(is_patching);
    let outputs = build(context, library, &patching, &Substitutes::new())?;

    let (mut variants, mut patched) = (BTreeMap::<_, Vec<_>>::new(), HashMap::new());
    for (root, output) in patching.iter().zip(&outputs) {
        for (&input, steps) in root.reached.iter().filter(|(_, steps)| !steps.is_empty()) {
            let Some(resource) = library.resource(input) else { continue };
            match output {
                Ok(output) => {
                    let stored = library.stored(resource);
                    let variant = |json| Variant {
                        root: root.file.to_owned(),
                        other_roots: Vec::new(),
                        changes: changes(context, resource, &stored, json),
                        config_maps: config_maps::of(&resource.metadata.id, steps, Some((json, output))),
                    };
                    variants
                        .entry(input)
                        .or_default()
                        .extend(output.by_input.get(&input).into_iter().flatten().map(variant));
                }
                Err(why) => {
                    let doubt = unrendered(library, resource, steps, why);
                    let has_unread_settings = doubt.is_about_settings && !Rulebook::is_rule(resource);
                    findings.extend(has_unread_settings.then(|| doubt.stop.clone().into()));
                    let config_maps = config_maps::of(&resource.metadata.id, steps, None);
                    patched.insert(input, Patched { doubt: Some(doubt), config_maps, ..Patched::default() });
                }
            }
        }
    }
    for root in patching.iter().chain(&others) {
        for (input, _) in root.reached.iter().filter(|(_, steps)| steps.is_empty()) {
            let as_stored = Variant {
                root: root.file.to_owned(),
                other_roots: Vec::new(),
                changes: Changes::new(),
                config_maps: ConfigMaps::default(),
            };
            variants.entry(*input).and_modify(|variants| variants.push(as_stored));
        }
    }
    for (input, variants) in variants {
        if let Some(resource) = library.resource(input) {
            patched.entry(input).or_insert_with(|| agreed(context, resource, &variants));
        }
    }
    for (input, steps) in
        patching.iter().flat_map(|root| &root.reached).filter(|(_, steps)| !steps.is_empty())
    {
        patched.entry(*input).or_default().steps.extend(steps.iter().flat_map(|step| step.locations()));
    }
    let built = patching.iter().zip(outputs.iter().map(|it| it.as_ref().ok()));
    for (root, output) in built.chain(others.iter().map(|root| (root, None))) {
        add_metadata(library, root, output, &mut patched);
    }
    builds.into_iter().for_each(|(input, builds)| patched.entry(input).or_default().builds = builds);
    Ok(patched)
}

/// Notes what one root makes of the resources whose settings are in doubt.
fn add_metadata(
    library: &Library,
    root: &Root,
    output: Option<&Output>,
    patched: &mut HashMap<u32, Patched>,
) {
    for (input, steps) in &root.reached {
        let differs = |it: &&mut Patched| it.doubt.as_ref().is_some_and(|doubt| doubt.is_about_settings);
        let Some((patched, resource)) = patched.get_mut(input).filter(differs).zip(library.resource(*input))
        else {
            continue;
        };
        let json = match steps.is_empty() {
            true => Some(library.stored(resource)),
            false => output.and_then(|it| it.of_input(*input).first().cloned()),
        };
        let metadata = json.and_then(|json| Metadata::read(|pointer| json.pointer(pointer).cloned()));
        patched.metadata.extend(metadata.map(|it| (root.index, it)));
    }
}

/// Whether rules or a writer go by more than its metadata and containers. kustomize reorders the lists of
/// Kubernetes' own kinds, so their writer must see them as they are stored.
pub(in crate::run) fn is_read_whole(context: &Context, resource: &Resource) -> bool {
    let (id, kind) = (&resource.metadata.id, resource.metadata.id.group_kind());
    let has_writer = || !context.catalog.special_writers_for(&kind).is_empty();
    id.api_version.contains('.') && (Rulebook::is_rule(resource) || has_writer())
        || id.api_version.starts_with("source.toolkit.fluxcd.io/")
}

fn changes(context: &Context, resource: &Resource, stored: &Value, deployed: &Value) -> Changes {
    let mut changes = Changes::new();
    compare(String::new(), Some(stored), Some(deployed), &mut changes);
    let is_read_whole = is_read_whole(context, resource);
    changes.retain(|at, _| {
        let is_under = |top: &str| pointer::under(at, top).is_some();
        // A setter comment is about the text that it stands beside.
        let is_marked = resource.setters.iter().any(|setter| pointer::under(&setter.pointer, at).is_some());
        (is_read_whole || is_under("/metadata/annotations") || is_under("/metadata/labels"))
            && !IRRELEVANT.into_iter().any(is_under)
            && !is_marked
    });
    changes
}

/// Goes down to single values, so that overlays can agree on a part and an edit beside a change shows.
fn compare(at: String, stored: Option<&Value>, deployed: Option<&Value>, changes: &mut Changes) {
    match (stored, deployed) {
        _ if stored == deployed => {}
        (None | Some(Value::Object(_)), Some(Value::Object(new))) if !new.is_empty() => {
            let old = stored.and_then(Value::as_object);
            let removed = old.into_iter().flat_map(|old| old.keys()).filter(|key| !new.contains_key(*key));
            for key in new.keys().chain(removed) {
                compare(pointer::join(&at, key), old.and_then(|old| old.get(key)), new.get(key), changes);
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                compare(format!("{at}/{index}"), Some(old), Some(new), changes);
            }
        }
        _ => _ = changes.insert(at, deployed.cloned()),
    }
}

/// What all variants agree on. A setting that only some have counts too, so that its images are refused.
fn agreed(context: &Context, resource: &Resource, variants: &[Variant]) -> Patched {
    let (mut changes, mut doubt) = (Changes::new(), None::<Doubt>);
    for (variant, (at, value)) in
        variants.iter().flat_map(|it| it.changes.iter().map(move |change| (it, change)))
    {
        let other = variants.iter().find(|other| other.changes.get(at) != Some(value));
        let is_setting =
            at.starts_with("/metadata/annotations/") && rules::mentioned_in(&pointer::unescape(at));
        if other.is_none() || is_setting {
            changes.entry(at.clone()).or_insert_with(|| value.clone());
        }
        let is_telling = is_setting || at == "/metadata/name" || !at.starts_with("/metadata/");
        if let Some(other) = other
            && is_telling
            && doubt.as_ref().is_none_or(|it| !it.is_about_settings)
        {
            let message = format!(
                "{} and {} deploy {} with different values at {at}",
                variant.root, other.root, resource.metadata.id
            );
            // A run that sees one overlay would write the base, and so move the others.
            let help = match is_setting {
                true => {
                    "give them the same settings, or put the rule on the Application or Flux Kustomization that deploys one"
                }
                false => {
                    "give the run one of these overlays at a time, with its bases, if each has the tag in its own files"
                }
            };
            let problem = Problem::new(Code::ConflictingUpdates, message)
                .help(help)
                .at(Some(resource.location.clone()));
            doubt = Some(Doubt { stop: problem.refused(), is_about_settings: is_setting });
        }
    }
    let config_maps = variants.iter().map(|it| it.config_maps.clone());
    let config_maps = config_maps.reduce(|one, other| if one == other { one } else { ConfigMaps::Unknown });
    let is_read_whole = is_read_whole(context, resource);
    let mut distinct = Vec::<Variant>::new();
    if is_read_whole && doubt.is_some() {
        for variant in variants.iter() {
            let is_same =
                |it: &&mut Variant| it.changes == variant.changes && it.config_maps == variant.config_maps;
            match distinct.iter_mut().find(is_same) {
                Some(same) => same.other_roots.push(variant.root.clone()),
                None => distinct.push(variant.clone()),
            }
        }
    }
    Patched {
        changes,
        variants: distinct,
        is_read_whole,
        config_maps: config_maps.unwrap_or_default(),
        doubt,
        ..Patched::default()
    }
}

fn unrendered(library: &Library, resource: &Resource, steps: &[&Step], why: &Stop) -> Doubt {
    let with_settings = steps.iter().find(|step| step.gives_settings(library));
    let step = with_settings.or(steps.first());
    let message = format!(
        "{} may change {}, and its kustomization cannot be built: {}",
        step.map(ToString::to_string).unwrap_or_default(),
        resource.metadata.id,
        why.problem.message
    );
    let help = Some(why.problem.help.as_str()).filter(|help| !help.is_empty());
    let problem = Problem::relayed(why.problem.code.clone(), message)
        .help(help.unwrap_or(
            "give the run every file that the kustomization needs, or the manifests that it builds",
        ))
        .at(step.map(|step| step.at.clone()));
    Doubt {
        stop: Stop { status: why.status, problem: problem.into() },
        is_about_settings: with_settings.is_some(),
    }
}

//! The images and charts whose versions a document sets, and the edits that change them where they stand.
//!
//! Every built-in writer lists with this, since any kind of resource can turn up as a patch.

pub mod application;
pub mod chart;
mod comments;
mod edit;
pub mod flux;
mod generator_values;
pub mod kustomization;
mod lock;
mod patch;
pub mod values;

use tagwright_guest::strategy::TagVersion;
use tagwright_guest::syntax::chart as chart_syntax;
use tagwright_guest::writer::rendering::{self, Source, Trial};
use tagwright_guest::writer::{Dependency, Place};
use tagwright_guest::{Code, Location, Problem, Reference, Rule, host};
use tagwright_layers::files::{self, Part};
use tagwright_layers::{Version, manifest};

pub use self::comments::{Comment, add_commented};
pub use self::edit::{Texts, edit, stored_text};

/// What a document sets. Only an input that is no resource has the setting `holds`.
pub fn in_document(document: &Part, rule: &Rule) -> Vec<Dependency> {
    let target = rule.get("patch-target").and_then(|json| serde_json::from_str(json).ok());
    let target = target.map(|json| Part { at: document.at.clone(), json });
    let mut found = match rule.get("holds") {
        None => in_resource(document),
        Some("values") => values::in_part(document),
        Some("chart") => chart::of_own_file(document),
        Some("kustomization") => kustomization::of_own_file(document),
        Some("patch") => patch::in_patch(document, target.as_ref()),
        Some(_) => Vec::new(),
    };
    add_commented(&document.at, &mut found);
    found
}

/// What a resource's own text sets.
fn in_resource(resource: &Part) -> Vec<Dependency> {
    let group = resource.text("/apiVersion").split('/').next().unwrap_or_default();
    match (group, resource.text("/kind")) {
        (_, "Secret" | "CustomResourceDefinition") => Vec::new(),
        (_, "ConfigMap") => in_config_map(resource),
        ("argoproj.io", "Application") => application::in_spec(resource),
        ("argoproj.io", "ApplicationSet") => {
            [application::in_spec(&child(resource, "/spec/template")), generator_values::charts(resource)]
                .concat()
        }
        ("helm.toolkit.fluxcd.io", "HelmRelease") => {
            let values = values::in_part(&child(resource, "/spec/values"));
            [flux::beside_values(resource), values].concat()
        }
        ("source.toolkit.fluxcd.io", _) => flux::in_source(resource),
        ("kustomize.toolkit.fluxcd.io", "Kustomization") => {
            kustomization::amendments(&child(resource, "/spec"))
        }
        _ => {
            let mut body = resource.clone();
            // Helm values may have a `kind` of their own, and then no `apiVersion`.
            if let Some(fields) = body.json.as_object_mut().filter(|it| it.contains_key("apiVersion")) {
                fields.retain(|name, _| !matches!(name.as_str(), "metadata" | "status"));
            }
            values::in_part(&body)
        }
    }
}

fn in_config_map(map: &Part) -> Vec<Dependency> {
    let names = map.json["data"].as_object().into_iter().flat_map(|data| data.keys());
    let in_file = |name: &String| {
        let text = child(map, &tagwright_guest::syntax::pointer::join("/data", name));
        let holds_values = manifest::is_file_name(name) && name.contains("values");
        if holds_values { values::in_text(&text) } else { values::in_embedded(&text) }
    };
    names.flat_map(in_file).collect()
}

/// Declares a source, and says of each dependency that its render must show a change.
pub fn declare(
    source: Result<Source, Problem>,
    found: impl FnOnce(Option<&str>) -> Vec<Dependency>,
) -> Vec<Dependency> {
    let (key, value, found) = match source {
        Ok(source) => {
            let name = source.name.clone();
            rendering::declare(source);
            let found = found(Some(&name));
            ("source", name, found)
        }
        Err(why) => ("why-undeclared", why.message, found(None)),
    };
    found.into_iter().map(|dependency| dependency.with(key, &value)).collect()
}

/// The images that a declared source renders, without their versions. None if it cannot be rendered.
pub fn rendered_names(source: &str, at: &Location) -> Vec<Dependency> {
    let uses = rendering::render(Trial::of(source)).map(|output| output.uses).unwrap_or_default();
    uses.iter().filter(|it| it.is_whole).filter_map(|it| name_only(&it.reference, at)).collect()
}

/// An image whose version is set elsewhere.
pub fn name_only(reference: &str, at: &Location) -> Option<Dependency> {
    let name = Reference::parse(reference).ok()?.name();
    Some(Dependency::image(name, Place::new(name, at.clone(), None, None)))
}

/// The value at a pointer, which is null if there is none.
fn child(part: &Part, pointer: &str) -> Part {
    Part {
        at: part.at.descend(pointer),
        json: files::lookup(&part.json, pointer).cloned().unwrap_or_default(),
    }
}

/// A place that is named after where it is.
fn place(at: Location, version: Version) -> Place {
    let file = files::file_of(&at).map_or("", |file| &file.name);
    version.place([file, &at.pointer, &at.inner.concat()].concat(), at)
}

/// A chart whose version is read as Helm reads it. None: it has no version, or is in no chart repository.
fn chart_at(repository: &str, name: &str, version: &Part) -> Option<Dependency> {
    let text = version.text("").trim();
    if text.contains("${") {
        let help =
            "put `# renovate: datasource=helm depName=NAME registryUrl=URL` above the variable's value";
        not_listed(&version.at, &format!("the chart `{name}`"), "a substitution fills in its version", help);
    }
    if text.is_empty() || text.contains(['{', '$']) {
        return None;
    }
    if chart_syntax::name(repository, name).is_none() {
        not_listed(
            &version.at,
            &format!("the chart `{name}`"),
            "no URL of a Helm repository or a registry goes with it",
            "write the repository's URL out",
        );
        return None;
    }
    let is_exact = TagVersion::parse(text).is_some_and(|it| it.parts() == 3);
    let chart = Dependency::chart(
        repository,
        name,
        place(version.at.clone(), Version { tag: Some(text.to_owned()), digest: None }),
    );
    Some(if is_exact { chart } else { chart.with("range", "true") })
}

/// A chart that is named by a registry's tag or digest. None: it is named by neither.
fn tagged_chart(url: &str, at: Location, mut version: Version) -> Option<Dependency> {
    chart_syntax::name(url, "").filter(|_| !version.is_unknown())?;
    version.tag = version.tag.as_deref().map(chart_syntax::version_of);
    Some(Dependency::chart(url, "", place(at, version)))
}

/// Says that a version is set, but cannot be kept current.
fn not_listed(at: &Location, what: &str, why: &str, help: &str) {
    host::note(Problem::new(Code::NotListed, format!("{what} is not listed: {why}")).help(help).at(at));
}

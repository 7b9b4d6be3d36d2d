//! How Argo CD calls Helm for a source.

use serde_json::Value;
use tagwright_guest::writer::documents;
use tagwright_guest::writer::rendering::{self, Mount};
use tagwright_layers::files::{self, Part};
use tagwright_layers::helm::{Body, PACKAGE_FOLDER};

use super::files::File;
use super::layers::Origin;
use super::stack::Stack;
use crate::application::blocks::{self, Level};
use crate::application::source::Kind;
use crate::application::{logins, paths, variables};

/// Helm takes no longer name for a release.
const LONGEST_RELEASE: usize = 53;
const INLINE_FILE: &str = "values/inline.yaml";

/// None: it is no chart with templates, or a render would lack one of its layers.
pub(super) fn of(stack: &Stack) -> Option<rendering::Source> {
    let Stack { scope, source, .. } = stack;
    if stack.kind != Kind::Helm || !stack.has_templates() || stack.problems().next().is_some() {
        return None;
    }
    let name = source.index.to_string();
    let mut helm = stack.chart.source(&name).unwrap_or_else(|| {
        let mut helm = rendering::Source::new(&name, "helm", PACKAGE_FOLDER);
        helm.option("repository", source.spec.text("/repoURL"));
        helm.option("chart", tagwright_inventory::application::chart_name(&source.spec));
        helm.option("version", source.spec.text("/targetRevision"));
        helm
    });
    for (to, from) in paths::copied(scope, source).ok()? {
        helm.mounts.push(Mount::Stored(format!("{}/{to}", helm.folder), from));
    }
    helm.option("project", logins::project(&scope.app));
    add_release(stack, &mut helm);
    stack.files.iter().enumerate().for_each(|(index, file)| add_file(stack, index, file, &mut helm));
    if let Some(mount) = inline_values(stack) {
        helm.mounts.push(mount);
        helm.option("values", INLINE_FILE);
    }
    add_parameters(stack, &mut helm)?;
    Some(helm)
}

fn add_release(Stack { scope, source, .. }: &Stack, helm: &mut rendering::Source) {
    let field = |name| source.blocks.get("helm", name).map(|(_, part)| part.json).unwrap_or_default();
    let text = |name| field(name).as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    let own_name: String = scope.app.text("/metadata/name").chars().take(LONGEST_RELEASE).collect();
    helm.option("release", text("releaseName").unwrap_or(own_name.trim_end_matches(['-', '.']).to_owned()));
    helm.option(
        "namespace",
        text("namespace").unwrap_or(scope.app.text("/spec/destination/namespace").to_owned()),
    );
    helm.option("kube-version", text("kubeVersion").unwrap_or_default());
    for version in source.blocks.items("helm", "apiVersions") {
        helm.option("api-version", version.text(""));
    }
    if field("skipSchemaValidation") == true {
        helm.option("skip-schema", "true");
    }
}

fn add_file(stack: &Stack, index: usize, file: &File, helm: &mut rendering::Source) {
    match &file.path {
        // It came with the source's copies.
        _ if file.replaces_defaults => {}
        // A write may create the file, so the chart is rendered without it until then.
        Some(path) => {
            let name = format!("values/{index}.yaml");
            helm.mounts.push(Mount::Stored(name.clone(), path.clone()));
            helm.option("optional-values", name);
        }
        None => {
            let name = variables::expand(&file.name, stack.scope, stack.source);
            let option = if file.required_by.is_some() { "values" } else { "optional-values" };
            helm.option(option, format!("{PACKAGE_FOLDER}/{name}"));
        }
    }
}

/// `valuesObject` with the merge patches of the override files, or else `values`.
fn inline_values(stack: &Stack) -> Option<Mount> {
    let (objects, mut object) = (stack.source.blocks.all("helm", "valuesObject"), Value::Null);
    if let [(_, only)] = &objects[..]
        && only.is_unread()
    {
        return Some(Mount::Value(INLINE_FILE.to_owned(), only.at.clone()));
    }
    for (level, part) in objects {
        let typed = with_numbers(stack, &part);
        if level == Level::APPLICATION { object = typed } else { merge_patch(&mut object, typed) }
    }
    let text = || stack.source.blocks.get("helm", "values").map(|(_, part)| part.text("").to_owned());
    let text =
        object.is_object().then(|| object.to_string()).or_else(text).filter(|text| !text.is_empty())?;
    Some(Mount::Text(INLINE_FILE.to_owned(), text))
}

/// A part holds numbers as their source text, but to a template a number is no string.
fn with_numbers(Stack { scope, source, .. }: &Stack, part: &Part) -> Value {
    let typed = match files::file_of(&part.at).filter(|_| part.at.document != scope.app.at.document) {
        Some(_) => source.blocks.typed(&part.at),
        None if part.is_unread() => documents::read(&part.at).ok().flatten().map(|node| node.json),
        None => part
            .at
            .pointer
            .strip_prefix(&scope.app.at.pointer)
            .and_then(|at| scope.typed.pointer(at))
            .cloned(),
    };
    typed.unwrap_or_else(|| part.json.clone())
}

fn merge_patch(value: &mut Value, patch: Value) {
    let Value::Object(patch) = patch else { return *value = patch };
    let mut map = value.as_object_mut().map(std::mem::take).unwrap_or_default();
    for (key, patch) in patch {
        match patch {
            Value::Null => _ = map.remove(&key),
            patch => merge_patch(map.entry(key).or_insert(Value::Null), patch),
        }
    }
    *value = map.into();
}

fn add_parameters(stack: &Stack, helm: &mut rendering::Source) -> Option<()> {
    let Stack { scope, source, .. } = stack;
    for layer in &stack.values.layers {
        let (Body::Set(key, written, _), Origin::Entry(_, typed_by)) = (&layer.body, &layer.origin) else {
            continue;
        };
        let text = written
            .json
            .as_str()
            .map_or_else(|| written.json.to_string(), |it| variables::expand(it, scope, source));
        helm.option(
            if typed_by.is_some() { "set" } else { "set-string" },
            format!("{key}={}", escaped(&text)),
        );
    }
    for (index, entry) in source.blocks.items("helm", "fileParameters").iter().enumerate() {
        let [key, name] =
            ["name", "path"].map(|field| blocks::field(entry, field).map(|it| it.text("").to_owned()));
        let name = variables::expand(&name?, scope, source);
        let mounted = match paths::resolve(scope, source, &name).ok()? {
            Some(path) => {
                helm.mounts.push(Mount::Stored(format!("parameters/{index}"), path));
                format!("parameters/{index}")
            }
            None => format!("{PACKAGE_FOLDER}/{name}"),
        };
        helm.option("set-file", format!("{}={mounted}", key?));
    }
    Some(())
}

/// Argo CD escapes commas, unless they are escaped already or the value is a list.
fn escaped(value: &str) -> String {
    match value.starts_with('{') && value.ends_with('}') {
        true => value.to_owned(),
        false => value.replace("\\,", ",").replace(',', "\\,"),
    }
}

//! A source's layers of values in Argo CD's order: the chart, values files, inline values,
//! parameters, file parameters.

use serde_json::Value;
use tagwright_guest::writer::documents::{self, Node};
use tagwright_guest::{Location, Path, Problem};
use tagwright_layers::Key;
use tagwright_layers::files::{self, Part};
use tagwright_layers::helm::{self, Body, Chart, Subchart, Values};
use tagwright_layers::kustomize::{ChartValues, Given};

use super::dialect::Dialect;
use super::files::File;
use crate::application::blocks::{self, Level};
use crate::application::scope::Scope;
use crate::application::source::{Kind, Source};
use crate::application::variables;

type Layer = helm::Layer<Origin>;

/// Where a layer comes from.
#[derive(Clone)]
pub(super) enum Origin {
    File(Stored),
    /// `valuesObject` or `values`.
    Inline(Level),
    /// A parameter or variable. If `--set` types it, the location is that of its `forceString`.
    Entry(Level, Option<Location>),
    /// One of `fileParameters`.
    FileParameter,
    /// What a kustomization gives its chart beside the target.
    Kustomization,
    /// Such values, or inline ones, that cannot be read.
    Broken(Problem),
}

#[derive(Clone, Default)]
pub(super) struct Stored {
    /// None: it is remote or inside a package.
    pub(super) path: Option<Path>,
    /// It is a chart's own `values.yaml`, which all users of the chart share.
    pub(super) is_shared: bool,
    /// The source lists it among `valueFiles`.
    pub(super) is_listed: bool,
    /// Why it cannot be written.
    pub(super) problem: Option<Problem>,
    /// The entry that names it, if it does not exist and Argo CD insists on it.
    pub(super) missing: Option<Location>,
}

impl Origin {
    pub(super) fn problem(&self) -> Option<&Problem> {
        match self {
            Self::File(file) => file.problem.as_ref(),
            Self::Broken(problem) => Some(problem),
            _ => None,
        }
    }
}

/// The values, and the keys of the subcharts that they switch off.
pub(super) fn merge(
    scope: &Scope,
    source: &Source,
    kind: Kind,
    dialect: Dialect,
    chart: &Chart,
    listed: &[File],
    inflated: &[ChartValues],
) -> (Values<Origin>, Vec<Key>) {
    let mut given: Vec<_> =
        inflated.iter().flat_map(|chart| &chart.below).flat_map(of_kustomization).collect();
    given.extend(listed.iter().flat_map(|file| of_file(file, source)));
    given.extend(inflated.iter().flat_map(|chart| &chart.above).flat_map(of_kustomization));
    if kind == Kind::Helm || dialect == Dialect::Plugin {
        given.extend(inline(source));
        given.extend(entries(scope, source, dialect));
    }
    if kind != Kind::Helm {
        return (Values::new(given), Vec::new());
    }
    let is_replaced = listed.iter().any(|file| file.replaces_defaults);
    let with_defaults = |members: Vec<&Subchart>| {
        let mut layers = Vec::from_iter(chart.0.is_empty().then(|| unseen_defaults(source)));
        for member in members.iter().rev() {
            let own = (!(is_replaced && member.key.steps().is_empty())).then(|| defaults(member));
            let is_of_member = |from: &Key| {
                members.iter().any(|child| child.key == from.prefix(member.key.steps().len() + 1))
            };
            for (from, to) in member.imports().into_iter().filter(|(from, _)| is_of_member(from)) {
                let imported: Vec<_> =
                    layers.iter().chain(&own).filter_map(|it| import(it, &from, &to)).collect();
                layers.extend(imported);
            }
            layers.extend(own);
        }
        Values::new(layers.into_iter().chain(given.iter().cloned()).collect())
    };
    let values = with_defaults(chart.0.iter().collect());
    let off = chart.switched_off(&values);
    let is_on = |member: &&Subchart| off.iter().all(|key| member.key.under(key).is_none());
    let mut values =
        if off.is_empty() { values } else { with_defaults(chart.0.iter().filter(is_on).collect()) };
    chart.pass_globals(&mut values);
    (values, off)
}

/// The highest layer that a file gives.
pub(super) fn last_of(values: &Values<Origin>, path: &Path) -> Option<usize> {
    values
        .layers
        .iter()
        .rposition(|layer| matches!(&layer.origin, Origin::File(file) if file.path.as_ref() == Some(path)))
}

fn defaults(chart: &Subchart) -> Layer {
    let path = files::child(&chart.folder, "values.yaml");
    let name = format!("the chart's {}", path.name);
    let body = match chart.defaults.clone() {
        Ok(part) => {
            Body::Defaults(chart.key.clone(), part.unwrap_or(Part { at: path.root(), json: Value::Null }))
        }
        Err(_) => Body::Unseen,
    };
    let stored = Stored {
        path: Some(path),
        is_shared: true,
        problem: chart.defaults.clone().err(),
        ..Stored::default()
    };
    Layer { name, body, origin: Origin::File(stored) }
}

/// A map of a chart's defaults, under the key that imports it. What users give is not imported.
fn import(layer: &Layer, from: &Key, to: &Key) -> Option<Layer> {
    let Body::Defaults(under, part) = &layer.body else { return None };
    let pointer = from.under(under)?.pointer();
    let json = part.value_at(&pointer).filter(Value::is_object)?;
    let body = Body::Defaults(to.clone(), Part { at: part.at.descend(&pointer), json });
    Some(Layer { name: format!("`{from}` of {}, imported", layer.name), body, origin: layer.origin.clone() })
}

fn of_kustomization(given: &Given) -> Vec<Layer> {
    let layer = |what, part: Part| Layer {
        name: named(what, &part.at),
        body: Body::Values(part),
        origin: Origin::Kustomization,
    };
    match given {
        Given::Inline(part) => vec![layer("`valuesInline`", part.clone())],
        Given::File(path) => match files::read_whole(std::slice::from_ref(path)).pop() {
            Some(Err(problem)) => {
                let name = format!("the values file {}", path.name);
                vec![Layer { name, body: Body::Unseen, origin: Origin::Broken(problem) }]
            }
            read => read.into_iter().flatten().flatten().map(|part| layer("a value", part)).collect(),
        },
    }
}

fn unseen_defaults(source: &Source) -> Layer {
    let path = source.folder.as_ref().map(|folder| files::child(folder, "values.yaml"));
    let stored = Stored { path, is_shared: true, problem: source.listing.clone().err(), ..Stored::default() };
    Layer { name: "the chart's values.yaml".to_owned(), body: Body::Unseen, origin: Origin::File(stored) }
}

/// A layer for each document, as Helm merges them all.
fn of_file(file: &File, source: &Source) -> Vec<Layer> {
    let own_defaults = source.folder.as_ref().map(|folder| files::child(folder, "values.yaml"));
    let is_shared =
        own_defaults.zip(file.path.as_ref()).is_some_and(|(own, path)| files::same_file(&own, path));
    let mut stored = Stored {
        path: file.path.clone(),
        is_shared,
        is_listed: true,
        problem: file.problem.clone(),
        missing: None,
    };
    let bodies = match &file.path {
        _ if !file.documents.is_empty() => file.documents.iter().cloned().map(Body::Values).collect(),
        Some(path) if file.problem.is_none() => {
            stored.missing = file.required_by.clone();
            vec![Body::Values(Part { at: path.root(), json: Value::Null })]
        }
        _ => vec![Body::Unseen],
    };
    let name = format!("the values file {}", file.path.as_ref().map_or(&file.name, |path| &path.name));
    bodies
        .into_iter()
        .map(|body| Layer { name: name.clone(), body, origin: Origin::File(stored.clone()) })
        .collect()
}

/// `valuesObject`, which override files patch, or else the `values` string, which they replace.
fn inline(source: &Source) -> Vec<Layer> {
    let mut objects: Vec<(Level, Part)> = Vec::new();
    for (level, mut patch) in source.blocks.all("helm", "valuesObject") {
        if level != Level::APPLICATION {
            for (_, lower) in &mut objects {
                *lower = lower.read_through();
                remove_nulled(&mut lower.json, &patch.json);
            }
            let nulls = patch.json.clone();
            remove_nulled(&mut patch.json, &nulls);
        }
        if patch.json.is_object() { objects.push((level, patch)) } else { objects.clear() }
    }
    let layer = |what, level, part: Part| Layer {
        name: named(what, &part.at),
        body: Body::Values(part),
        origin: Origin::Inline(level),
    };
    if !objects.is_empty() {
        return objects.into_iter().map(|(level, part)| layer("`helm.valuesObject`", level, part)).collect();
    }
    let Some((level, text)) =
        source.blocks.get("helm", "values").filter(|(_, text)| !text.text("").is_empty())
    else {
        return Vec::new();
    };
    vec![match parse_with_placeholders(text.text("")) {
        Ok(node) => layer("`helm.values`", level, Part::new(text.at.inside(), node)),
        Err(problem) => Layer {
            name: named("`helm.values`", &text.at),
            body: Body::Unseen,
            origin: Origin::Broken(problem.at(&text.at)),
        },
    }]
}

/// In a merge patch, `null` removes a key from the map below, and is not passed on to Helm.
fn remove_nulled(value: &mut Value, patch: &Value) {
    let (Some(map), Some(patch)) = (value.as_object_mut(), patch.as_object()) else { return };
    map.retain(|key, _| patch.get(key).is_none_or(|patched| !patched.is_null()));
    for (key, child) in map {
        patch.get(key).into_iter().for_each(|patch| remove_nulled(child, patch));
    }
}

/// Parses values in which a template left `{{name}}`, which YAML would take for a map.
pub(crate) fn parse_with_placeholders(text: &str) -> Result<Node, Problem> {
    const MARKS: [(&str, &str); 2] = [("{{", "\u{e000}"), ("}}", "\u{e001}")];
    let mut pieces = text.split("{{");
    let mut masked = pieces.next().unwrap_or_default().to_owned();
    pieces.for_each(|piece| masked.extend(["\u{e000}", &piece.replacen("}}", "\u{e001}", 1)]));
    let node = documents::parse(&masked)?;
    if masked == text {
        return Ok(node);
    }
    let json = MARKS.iter().fold(node.json.to_string(), |json, (mark, mask)| json.replace(mask, mark));
    Ok(Node { json: serde_json::from_str(&json).unwrap_or_default(), ..node })
}

/// Helm applies every `--set`, then every `--set-string`, then every `--set-file`.
fn entries(scope: &Scope, source: &Source, dialect: Dialect) -> Vec<Layer> {
    let list = dialect.list();
    let mut layers = Vec::new();
    for (level, entry) in source
        .blocks
        .get(list.tool, list.field)
        .iter()
        .flat_map(|(level, list)| list.items("").map(|it| (*level, it)))
    {
        let name = blocks::field(&entry, "name").map(|name| name.text("").to_owned()).unwrap_or_default();
        let written =
            blocks::field(&entry, "value").unwrap_or(Part { at: entry.at.key("value"), json: "".into() });
        let text = written
            .json
            .as_bool()
            .map_or_else(|| variables::expand(written.text(""), scope, source), |it| it.to_string());
        let force = blocks::field(&entry, "forceString");
        let is_string = dialect == Dialect::Plugin || force.as_ref().is_some_and(|force| force.json == true);
        let (key, value, what) = match dialect {
            Dialect::Helm => (Key::parse(&name).ok(), helm::parse_value(&text, is_string), "parameter"),
            Dialect::Plugin => (Some(Key::default().child(&name)), text.into(), "variable"),
        };
        let force = (!is_string).then(|| force.map_or_else(|| entry.at.key("forceString"), |force| force.at));
        let name = named(&format!("the {what} `{name}`"), &entry.at);
        layers.extend(key.map(|key| Layer {
            name,
            body: Body::Set(key, written, value),
            origin: Origin::Entry(level, force),
        }));
    }
    layers.sort_by_key(|layer| matches!(layer.origin, Origin::Entry(_, None)));
    for entry in source.blocks.items("helm", "fileParameters") {
        let [name, path] = ["name", "path"]
            .map(|field| blocks::field(&entry, field).map(|it| it.text("").to_owned()).unwrap_or_default());
        let content = Value::from(format!("the content of {path}"));
        let body =
            |key| Body::Set(key, Part { at: entry.at.clone(), json: content.clone() }, content.clone());
        let layer = |key| Layer {
            name: named(&format!("the file parameter `{name}`"), &entry.at),
            body: body(key),
            origin: Origin::FileParameter,
        };
        layers.extend(Key::parse(&name).map(layer));
    }
    layers
}

fn named(what: &str, at: &Location) -> String {
    files::file_of(at).map_or_else(|| what.to_owned(), |file| format!("{what} in {}", file.name))
}

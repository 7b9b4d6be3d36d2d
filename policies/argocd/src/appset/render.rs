//! From a row of parameters to an Application.

use std::rc::Rc;

use serde_json::{Map, Value};
use tagwright_guest::syntax::pointer;
use tagwright_guest::writer::documents::{self, Node};
use tagwright_guest::{Location, Problem};
use tagwright_template::{self as template, unknown};

use super::inputs::{Inputs, Origin};
use super::set::Set;
use super::{placeholder, tree};

/// The templates that apply to the rows of one generator.
pub(super) struct Templates<'a> {
    set: &'a Set,
    /// The generator's own, if it has one, and then the set's.
    layers: Vec<(Location, Rc<Node>)>,
    patch: (Location, Rc<Node>),
}

pub(super) struct Rendered {
    pub(super) node: Node,
    /// Why Argo CD would render nothing, or why this cannot be relied on.
    pub(super) fault: Option<Problem>,
}

/// The pointer of a top-level generator's own template, if it has one.
pub(super) fn own_template(
    set: &Set,
    inputs: &mut Inputs,
    generator: usize,
) -> Result<Option<String>, Problem> {
    let at = set.document.at("/spec/generators").key(generator);
    let node = inputs.get(&at)?;
    let kind = tree::members(&node.json).find(|(_, body)| !tree::is_blank(&body["template"]));
    Ok(kind.map(|(kind, _)| at.key(kind).key("template").pointer))
}

impl<'a> Templates<'a> {
    pub(super) fn read(set: &'a Set, inputs: &mut Inputs, own: Option<&str>) -> Result<Self, Problem> {
        let mut part = |pointer| {
            let at = set.document.at(pointer);
            inputs.get(&at).map(|node| (at, node))
        };
        let layers = own.into_iter().chain(["/spec/template"]).map(&mut part).collect::<Result<_, _>>()?;
        Ok(Self { set, layers, patch: part("/spec/templatePatch")? })
    }

    /// The template of the Application's part at `pointer`.
    pub(super) fn raw(&self, pointer: &str) -> Value {
        let parts = self.layers.iter().rev().filter_map(|(_, node)| node.json.pointer(pointer));
        parts.fold(Value::Null, overlay)
    }

    /// The whole Application, or with `/metadata` only that.
    pub(super) fn render(&self, parameters: template::Map, within: &str) -> Rendered {
        let (data, mut fault) = (parameters.into(), None);
        let mut json = Value::Object(Map::new());
        if let Some(destination) = tree::make(&mut json, within) {
            *destination = self.set.fill(
                &self.raw(within),
                &self.set.document.at("/spec/template").descend(within),
                &data,
                &mut fault,
            );
        }
        let patch = self.render_patch(&data, &mut fault).unwrap_or_else(|problem| {
            fault.get_or_insert(problem);
            Node::default()
        });
        if patch.json.is_object() {
            let project = json.pointer("/spec/project").cloned();
            merge_patch(&mut json, &patch.json);
            if let Some((destination, project)) = json.pointer_mut("/spec/project").zip(project) {
                *destination = project;
            }
        }
        let sources: Vec<_> =
            [&patch].into_iter().chain(self.layers.iter().map(|(_, node)| &**node)).collect();
        Rendered { node: tree::spelled(json, &sources), fault }
    }

    fn render_patch(&self, data: &template::Value, fault: &mut Option<Problem>) -> Result<Node, Problem> {
        let (at, raw) = &self.patch;
        let text = self.set.fill(&raw.json, at, data, fault);
        let text = tree::text(&text, "");
        if text.trim().is_empty() {
            return Ok(Node::default());
        }
        let invalid =
            |why: &str| self.set.invalid(at, format!("`templatePatch` {why}")).help("correct the patch");
        match (documents::parse(text), unknown::first(text)) {
            (Ok(patch), _) if patch.json.is_object() || patch.json.is_null() => Ok(patch),
            (_, Some(_)) if is_beside_the_point(tree::text(&raw.json, "")) => Ok(Node::default()),
            (_, Some(what)) => Err(placeholder::uncomputable(self.set, "`templatePatch`", what).at(at)),
            (Ok(_), None) => Err(invalid("does not render to a map")),
            (Err(problem), None) => Err(invalid(&format!("does not render to YAML: {}", problem.message))),
        }
    }

    /// Whether a part of the inputs is a template, not a generator's.
    pub(super) fn include(&self, part: &Location) -> bool {
        self.layers.iter().chain([&self.patch]).any(|(at, _)| at == part)
    }

    /// Where a pointer into the Application lies in the template that has most of it.
    pub(super) fn origin(&self, pointer: &str) -> Origin {
        let depth = |node: &Node| {
            let has = |above: &&str| node.json.pointer(above).is_some_and(|found| !tree::is_blank(found));
            tree::ancestors(pointer).take_while(has).count()
        };
        let deepest = self.layers.iter().rev().max_by_key(|(_, node)| depth(node));
        let part = deepest.map_or_else(|| self.set.document.at("/spec/template"), |(at, _)| at.clone());
        Origin { part, pointer: pointer.to_owned() }
    }

    /// The nearest thing to show for a location in the Application.
    pub(super) fn place_of(&self, at: &Location) -> Location {
        let raw = self.raw(&at.pointer);
        let patch = tree::text(&self.patch.1.json, "");
        let is_patched = |key: String| key.parse::<usize>().is_ok() || key == "-" || patch.contains(&key);
        if raw.is_null() && !patch.is_empty() && pointer::keys(&at.pointer).all(is_patched) {
            return self.patch.0.clone();
        }
        let inner = if tree::text(&raw, "").contains("{{") { Vec::new() } else { at.inner.clone() };
        Location { inner, ..self.origin(&at.pointer).at() }
    }
}

/// Whether a patch plainly sets only things like `syncPolicy`, whatever its conditions turn out to be.
fn is_beside_the_point(patch: &str) -> bool {
    let keys: Vec<_> =
        patch.lines().filter_map(|line| line.trim().split_once(':')).map(|(key, _)| key).collect();
    let sets = |key: &str| keys.iter().any(|found| found.starts_with(key));
    (sets("syncPolicy") || sets("ignoreDifferences") || sets("finalizers"))
        && !["source", "annotations", "labels"].into_iter().any(|word| patch.contains(word))
}

/// Fields of `top` that are not empty win; maps merge.
fn overlay(base: Value, top: &Value) -> Value {
    match (base, top) {
        (Value::Object(mut base), Value::Object(top)) => {
            for (key, value) in top {
                let destination = base.entry(key).or_insert(Value::Null);
                *destination = overlay(destination.take(), value);
            }
            Value::Object(base)
        }
        (base, _) if !base.is_null() && tree::is_blank(top) => base,
        _ => top.clone(),
    }
}

pub(super) fn merge_patch(target: &mut Value, patch: &Value) {
    match (target, patch) {
        (Value::Object(target), Value::Object(patch)) => {
            for (key, value) in patch {
                if value.is_null() {
                    target.shift_remove(key);
                } else {
                    merge_patch(target.entry(key).or_insert(Value::Null), value);
                }
            }
        }
        (target, _) => *target = patch.clone(),
    }
}

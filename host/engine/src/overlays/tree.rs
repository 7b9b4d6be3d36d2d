//! A root as kustomize can build it from the inputs alone: without remote bases, charts and Secrets.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::{Map, Value, json};
use tagwright_facts::render::{Kustomize, Tool};
use tagwright_facts::{Blob, Render};
use tagwright_yaml::Document;

use super::step::GENERATOR;
use super::{Kustomization, Member, Overlays, Root, Step};
use crate::documents::{DocumentId, Library, Location};
use crate::rules;

/// A field that tells which input a rendered resource is. Patches replace annotations, and change names.
const MARK: &str = "tagwrightInput";

/// What selectors see the effect of.
const KEPT: [&str; 7] =
    ["apiVersion", "kind", "namespace", "namePrefix", "nameSuffix", "labels", "commonLabels"];

/// Documents to build in the place of those that were read.
pub(crate) type Substitutes = HashMap<DocumentId, Document>;

/// Rendered resources by their input. One that a root includes twice has two.
pub(crate) fn by_input(resources: Vec<Value>) -> HashMap<u32, Vec<Value>> {
    let mut found = HashMap::<_, Vec<_>>::new();
    for mut resource in resources {
        let mark = resource.as_object_mut().and_then(|fields| fields.remove(MARK)?.as_u64());
        if let Some(input) = mark.and_then(|input| input.try_into().ok()) {
            found.entry(input).or_default().push(resource);
        }
    }
    found
}

impl Root<'_> {
    pub(crate) fn render(&self, library: &Library, substitutes: &Substitutes) -> Arc<Render> {
        let mut by_file = HashMap::<_, Vec<_>>::new();
        for (input, resource) in
            self.reached.keys().filter_map(|input| Some((input, library.resource(*input)?)))
        {
            by_file.entry(&*resource.location.document.file).or_default().push((*input, &resource.location));
        }
        let wanted: HashSet<_> = self.reached.values().flatten().copied().collect();
        let has_replacements = wanted.iter().any(|step| step.field == "replacements");
        let tree = Tree { root: self, library, substitutes, by_file, wanted, has_replacements };
        let mut render = Render::new(Tool::Kustomize(Kustomize::default()), folder(self.index));
        for &index in &self.included {
            let files = library.overlays().kustomizations.get(index).map(|it| tree.files(it));
            for (name, text) in files.unwrap_or_default() {
                render.files.insert(format!("{}/{name}", folder(index)), Blob::new(text.into_bytes()));
            }
        }
        Arc::new(render)
    }

    /// The steps of all that it includes.
    pub(crate) fn steps<'o>(&self, overlays: &'o Overlays) -> impl Iterator<Item = &'o Step> {
        self.included.iter().filter_map(|index| overlays.kustomizations.get(*index)).flat_map(|it| &it.steps)
    }

    /// Whether an input holds one of its steps, as a patch or a kustomization does.
    pub(crate) fn has_step_in(&self, id: &DocumentId) -> bool {
        self.met.iter().any(|step| step.document.as_ref().unwrap_or(&step.at.document) == id)
    }
}

struct Tree<'a> {
    root: &'a Root<'a>,
    library: &'a Library,
    substitutes: &'a Substitutes,
    by_file: HashMap<&'a str, Vec<(u32, &'a Location)>>,
    wanted: HashSet<&'a Step>,
    /// Whether a wanted step is a replacement, which may read from any generated ConfigMap.
    has_replacements: bool,
}

impl Tree<'_> {
    /// The names and texts in a kustomization's folder.
    fn files(&self, own: &Kustomization) -> Vec<(String, String)> {
        let kept = KEPT.iter().filter_map(|field| Some(((*field).to_owned(), own.json.get(field)?.clone())));
        let (mut fields, mut files) = (kept.collect::<Map<_, _>>(), Vec::new());
        // kustomize rejects a kustomization that says nothing.
        fields.insert("generatorOptions".to_owned(), json!({"disableNameSuffixHash": true}));
        let mut file = |text: String| {
            let name = format!("{}.yaml", files.len());
            files.push((name.clone(), text));
            Value::from(name)
        };
        let beside = |index| Value::from(format!("../{}", folder(index)));
        for member in &own.members {
            let name = match member {
                Member::Base(base) => Some(beside(*base)),
                Member::File(name) => self.resources(name).map(&mut file),
            };
            name.into_iter().for_each(|name| push(&mut fields, "resources", name));
        }
        own.components.iter().for_each(|index| push(&mut fields, "components", beside(*index)));
        own.configurations
            .iter()
            .for_each(|json| push(&mut fields, "configurations", file(json.to_string())));
        for step in own.steps.iter().filter(|step| self.needs(step)) {
            match (step.field, self.item(step)) {
                ("commonAnnotations", item) => _ = fields.insert(step.field.to_owned(), item),
                ("patchesStrategicMerge", item) => push(&mut fields, step.field, file(text(&item["patch"]))),
                ("transformers", item) => push(&mut fields, step.field, file(item.to_string())),
                (field, item) => push(&mut fields, field, item),
            }
        }
        files.push(("kustomization.yaml".to_owned(), Value::Object(fields).to_string()));
        files
    }

    /// A patch without a target must find its resource, and a replacement its source, which may be out of sight.
    fn needs(&self, step: &Step) -> bool {
        let is_wanted = self.wanted.contains(step);
        match step.field {
            "replacements" => is_wanted,
            GENERATOR => !step.is_unread() && (is_wanted || self.has_replacements),
            _ => is_wanted || self.root.met.contains(step) || step.item.get("target").is_some(),
        }
    }

    /// A file's resources, each with its mark. None: it has none.
    fn resources(&self, file: &str) -> Option<String> {
        let marked = |(input, location): &(u32, &Location)| {
            let mut json = self.value(&location.document, &location.pointer)?;
            json.as_object_mut()?.insert(MARK.to_owned(), json!(input));
            Some(format!("---\n{json}\n"))
        };
        Some(self.by_file.get(file)?.iter().filter_map(marked).collect())
    }

    /// A step with its patch inline.
    fn item(&self, step: &Step) -> Value {
        let is_probed = step.field == "images" && self.substitutes.contains_key(&step.at.document);
        let probed = self.value(&step.at.document, &step.at.pointer).filter(|it| is_probed && it.is_object());
        let mut item = probed.unwrap_or_else(|| step.item.clone());
        let (Some(fields), Some(patch)) = (item.as_object_mut(), &step.patch) else { return item };
        let mut patch =
            step.document.as_ref().and_then(|id| self.value(id, "")).unwrap_or_else(|| patch.clone());
        // The settings of a patch that is a resource are its own.
        let is_resource = step.document.as_ref().is_some_and(|id| !self.library.is_patch(id));
        if let Some(Value::Object(annotations)) = patch.pointer_mut("/metadata/annotations")
            && is_resource
        {
            annotations.retain(|key, _| !rules::mentioned_in(key));
        }
        fields.remove("path");
        let field = if fields.get("kind").is_some_and(|kind| kind == "PatchJson6902Transformer") {
            "jsonOp"
        } else {
            "patch"
        };
        fields.insert(field.to_owned(), patch.to_string().into());
        item
    }

    fn value(&self, id: &DocumentId, pointer: &str) -> Option<Value> {
        let source = self.library.source(&id.file)?;
        let document = self.substitutes.get(id).or_else(|| source.document(id.index))?;
        Some(document.get(pointer, &[]).ok()??.value)
    }
}

/// Each kustomization has a folder beside the others.
fn folder(index: usize) -> String {
    format!("kustomization-{index}")
}

fn push(fields: &mut Map<String, Value>, list: &str, item: Value) {
    if let Value::Array(items) = fields.entry(list).or_insert_with(|| json!([])) {
        items.push(item);
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

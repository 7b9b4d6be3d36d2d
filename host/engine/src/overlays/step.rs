//! The things in a kustomization that change resources: generators, patches, entries, replacements and
//! transformers.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde_json::{Value, json};

use super::{Folder, documents, texts};
use crate::Input;
use crate::documents::{DocumentId, Library, Location};
use crate::{ResourceId, rules};

pub(super) const GENERATOR: &str = "configMapGenerator";

/// Where a kustomization has its entries.
pub(crate) const ENTRIES: &str = "/images/";

pub(crate) struct Step {
    /// Where its kustomization lists it.
    pub(crate) at: Location,
    /// The document that holds a patch, unless that is inline.
    pub(crate) document: Option<DocumentId>,
    /// The kustomization's field that it is in.
    pub(super) field: &'static str,
    /// The item as the kustomization lists it, with file names replaced by the files' contents. A patch's
    /// content is in `patch` instead.
    pub(super) item: Value,
    /// One document of a patch. None: it is no patch, or its file is not among the inputs.
    pub(super) patch: Option<Value>,
    /// The inputs that a generator reads.
    pub(super) files: Vec<Arc<str>>,
    aim: Aim,
}

enum Aim {
    /// The images of a name, which may be a pattern. True if fields beyond containers are configured.
    Image(String, bool),
    /// The resources that fit one of these maps of `kind` and `name`.
    Resources(Vec<Value>),
}

/// A kustomization's steps, in the order in which they apply.
pub(super) fn all(kustomization: &Value, root: &Location, folder: Folder) -> Vec<Step> {
    let is_configured = kustomization.get("configurations").is_some();
    let mut steps = Vec::new();
    let patches = ["patchesStrategicMerge", "patches", "patchesJson6902"];
    for field in [GENERATOR].into_iter().chain(patches).chain(["images", "replacements", "transformers"]) {
        for (index, item) in kustomization[field].as_array().into_iter().flatten().enumerate() {
            let listed = Listed { at: root.descend(&format!("/{field}/{index}")), field, folder };
            match field {
                GENERATOR => steps.push(listed.generator(item)),
                "patchesStrategicMerge" if is_inline(item) => {
                    steps.extend(listed.patches(&json!({"patch": item})))
                }
                "patchesStrategicMerge" => steps.extend(listed.patches(&json!({"path": item}))),
                "images" => {
                    steps.push(listed.step(item, Aim::Image(text(&item["name"]).into(), is_configured)))
                }
                "replacements" => steps.extend(listed.replacements(item)),
                "transformers" => steps.extend(listed.transformers(item)),
                _ => steps.extend(listed.patches(item)),
            }
        }
    }
    if let Some(annotations) = kustomization.get("commonAnnotations") {
        let listed = Listed { at: root.descend("/commonAnnotations"), field: "commonAnnotations", folder };
        steps.push(listed.step(annotations, Aim::Resources(vec![Value::Null])));
    }
    steps
}

/// One item of a kustomization's lists.
struct Listed<'a> {
    at: Location,
    field: &'static str,
    folder: Folder<'a>,
}

impl Listed<'_> {
    fn step(&self, item: &Value, aim: Aim) -> Step {
        Step {
            at: self.at.clone(),
            document: None,
            field: self.field,
            item: item.clone(),
            patch: None,
            files: Vec::new(),
            aim,
        }
    }

    /// Its files become literals, if all are among the inputs.
    fn generator(&self, item: &Value) -> Step {
        let literal = |file: &str| {
            let (key, name) = file.split_once('=').unwrap_or((file.rsplit('/').next()?, file));
            Some(format!("{key}={}", self.folder.input(name)?.text()))
        };
        let literals = texts(item, "literals").map(|it| Some(it.to_owned()));
        let literals: Option<Vec<_>> = literals.chain(texts(item, "files").map(literal)).collect();
        let aim = Aim::Resources(vec![json!({"kind": "ConfigMap", "name": item["name"]})]);
        let mut step = self.step(item, aim);
        let names = texts(item, "files").filter_map(|file| file.rsplit('=').next());
        step.files = names.filter_map(|name| Some(self.folder.input(name)?.name().into())).collect();
        if let (Some(literals), Some(fields)) = (literals, step.item.as_object_mut()) {
            fields.remove("files");
            fields.insert("literals".to_owned(), literals.into());
        }
        step
    }

    fn patches(&self, item: &Value) -> Vec<Step> {
        let (target, name) = (item.get("target"), item["path"].as_str());
        let bodies = name.map_or_else(|| inline(&item["patch"]), |name| self.folder.documents(name));
        if bodies.is_empty() {
            return vec![self.step(item, Aim::Resources(Vec::from_iter(target.cloned())))];
        }
        let step = |(id, body): (DocumentId, Value)| {
            let named = || json!({"kind": body["kind"], "name": body["metadata"]["name"]});
            let aim = Aim::Resources(vec![target.cloned().unwrap_or_else(named)]);
            Step { document: name.map(|_| id), patch: Some(body), ..self.step(item, aim) }
        };
        bodies.into_iter().map(step).collect()
    }

    fn replacements(&self, item: &Value) -> Vec<Step> {
        let read = |name| self.folder.documents(name).into_iter().map(|(_, json)| json).collect();
        let found: Vec<Value> = item["path"].as_str().map_or_else(|| vec![item.clone()], read);
        let each =
            found.iter().flat_map(|json| json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice));
        each.map(|replacement| self.step(replacement, Aim::Resources(selected(replacement)))).collect()
    }

    /// Only kustomize's own are ever run.
    fn transformers(&self, item: &Value) -> Vec<Step> {
        let found = if is_inline(item) { inline(item) } else { self.folder.documents(text(item)) };
        let builtin = found.into_iter().map(|(_, json)| json).filter(|json| json["apiVersion"] == "builtin");
        let steps = |json: Value| match text(&json["kind"]) {
            "PatchTransformer" | "PatchJson6902Transformer" => self.patches(&json),
            "ImageTagTransformer" => {
                let name = text(&json["imageTag"]["name"]).to_owned();
                vec![self.step(&json, Aim::Image(name, json.get("fieldSpecs").is_some()))]
            }
            "ReplacementTransformer" => {
                let targets = json["replacements"].as_array().into_iter().flatten().flat_map(selected);
                vec![self.step(&json, Aim::Resources(targets.collect()))]
            }
            _ => Vec::new(),
        };
        builtin.flat_map(steps).collect()
    }
}

impl Step {
    /// `is_renamed`: the resource may have got a prefix or suffix.
    pub(super) fn may_reach(&self, id: &ResourceId, is_renamed: bool) -> bool {
        self.is_entry() || self.may_patch(id, is_renamed)
    }

    pub(crate) fn may_patch(&self, id: &ResourceId, is_renamed: bool) -> bool {
        let Aim::Resources(selectors) = &self.aim else { return false };
        selectors.iter().any(|selector| {
            let (kind, name) = (text(&selector["kind"]), text(&selector["name"]));
            may_match(kind, &id.kind) && (may_match(name, &id.name) || is_renamed && name.contains(&id.name))
        })
    }

    /// Whether it is an entry of `images`, or works like one.
    pub(crate) fn is_entry(&self) -> bool {
        matches!(self.aim, Aim::Image(..))
    }

    pub(crate) fn is_patch(&self) -> bool {
        !self.is_entry() && !matches!(self.field, GENERATOR | "replacements" | "commonAnnotations")
    }

    /// The name of the ConfigMap that it generates.
    pub(crate) fn generates(&self) -> Option<&str> {
        if self.field == GENERATOR { self.item["name"].as_str() } else { None }
    }

    /// Whether it takes a file that is not among the inputs.
    pub(crate) fn is_unread(&self) -> bool {
        self.patch.is_none() && ["path", "files", "envs", "env"].iter().any(|it| self.item.get(it).is_some())
    }

    /// Where its own text is: in a patch's file, in its kustomization, or in the files that it generates from.
    pub(crate) fn locations(&self) -> impl Iterator<Item = Location> {
        let files = self.files.iter().map(|file| DocumentId { file: Arc::clone(file), index: 0 }.root());
        files.chain([self.document.as_ref().map_or_else(|| self.at.clone(), DocumentId::root)])
    }

    /// The name that an entry is for.
    pub(crate) fn image(&self) -> Option<&str> {
        if let Aim::Image(name, _) = &self.aim { Some(name) } else { None }
    }

    /// The name that an entry gives to an image. None: it keeps its own.
    pub(crate) fn renames(&self, name: &str) -> Option<&str> {
        self.item["newName"].as_str().filter(|new| !new.is_empty() && self.image() == Some(name))
    }

    /// Whether it only adds annotations.
    pub(crate) fn only_annotates(&self) -> bool {
        self.field == "commonAnnotations"
    }

    /// Whether its text suggests that it sets an image's version at a pointer. `image` is a name's last part.
    pub(crate) fn seems_to_set(&self, image: &str, pointer: &str) -> bool {
        let said = self.text();
        if let Aim::Image(name, is_configured) = &self.aim {
            let last = name.rsplit('/').next().and_then(|last| last.split(':').next()).unwrap_or_default();
            return (is_pattern(name) || last == image)
                && (*is_configured || pointer.contains("ontainers/") || pointer.starts_with(ENTRIES))
                && (["newTag", "digest"].iter().any(|field| said.contains(field)) || self.has_tag_in_name());
        }
        // A value is lost with the list that holds it, too.
        let keys: Vec<_> = pointer.split('/').collect();
        let is_index = |key: &str| key == "-" || key.parse::<usize>().is_ok();
        let lists = keys.windows(2).filter_map(|pair| match pair {
            [list, item] if is_index(item) && !list.ends_with("ontainers") => Some(*list),
            _ => None,
        });
        // A replacement may overwrite the map around it.
        let last = keys.iter().rev().take(if self.is_patch() { 1 } else { 2 });
        let mut telling = lists.chain(last.copied().filter(|key| !is_index(key) && !key.is_empty()));
        self.is_unread()
            || telling.any(|key| said.split(|c: char| !c.is_alphanumeric()).any(|word| word == key))
    }

    /// Whether it seems to give settings to what it reaches. Those of a patch that is a resource are its own.
    pub(crate) fn gives_settings(&self, library: &Library) -> bool {
        let said = self.patch.as_ref().unwrap_or(&self.item);
        // In the path of a JSON patch, the `/` of an annotation's name is escaped.
        self.field != GENERATOR
            && rules::mentioned_in(&said.get("metadata").unwrap_or(said).to_string().replace("~1", "/"))
            && self.document.as_ref().is_none_or(|id| library.is_patch(id))
    }

    /// All that it says, as JSON.
    pub(crate) fn text(&self) -> String {
        self.patch.as_ref().unwrap_or(&self.item).to_string()
    }

    pub(super) fn annotations(&self) -> Option<&Value> {
        self.patch.as_ref()?.pointer("/metadata/annotations")
    }

    pub(super) fn has_containers(&self) -> bool {
        let said = self.text();
        said.contains("ontainers\":") && said.contains("\"image\":")
    }

    fn has_tag_in_name(&self) -> bool {
        text(&self.item["newName"]).rsplit('/').next().is_some_and(|last| last.contains(':'))
    }
}

impl std::fmt::Display for Step {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let file = &self.at.document.file;
        match (&self.aim, &self.document, self.field) {
            (Aim::Image(name, _), ..) => write!(f, "the entry for `{name}` in {file}"),
            (_, Some(patch), _) => write!(f, "the patch {}", patch.file),
            (.., GENERATOR) => write!(f, "a ConfigMap generator in {file}"),
            (.., "replacements") => write!(f, "a replacement in {file}"),
            (.., "commonAnnotations") => write!(f, "`commonAnnotations` in {file}"),
            _ => write!(f, "a patch in {file}"),
        }
    }
}

/// Two steps that say the same are still two.
impl PartialEq for Step {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Step {}

impl Hash for Step {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

fn selected(replacement: &Value) -> Vec<Value> {
    replacement["targets"].as_array().into_iter().flatten().map(|target| target["select"].clone()).collect()
}

fn may_match(pattern: &str, text: &str) -> bool {
    pattern.is_empty() || pattern == text || is_pattern(pattern)
}

fn is_pattern(text: &str) -> bool {
    text.contains(['*', '+', '?', '|', '(', '[', '\\', '^', '$'])
}

fn is_inline(item: &Value) -> bool {
    text(item).contains(['\n', '{'])
}

fn inline(item: &Value) -> Vec<(DocumentId, Value)> {
    Input::parse("", text(item)).map(|input| documents(&input)).unwrap_or_default()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

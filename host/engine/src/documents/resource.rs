//! The resources among the inputs.

use serde_json::{Map, Value};
use tagwright_syntax::pointer;
use tagwright_yaml::{Document, Fragment};

use super::{DocumentId, Location, Patched, RENOVATE, Role, TEXT_KIND, text};
use crate::ResourceId;

/// One resource of an input. Values with setter comments or Keel's block count too, and so does each
/// document with a role and each text file with comments for us. Those have no kind.
#[derive(Clone)]
pub(crate) struct Resource {
    pub(crate) location: Location,
    pub(crate) metadata: Metadata,
    /// The kind and name of each of its `ownerReferences`.
    pub(crate) owners: Vec<(String, String)>,
    pub(crate) setters: Vec<Setter>,
    pub(crate) patched: Patched,
    /// Set only in a run that discovers.
    pub(crate) role: Option<Role>,
    /// Set if it is a text file.
    pub(crate) format: Option<&'static str>,
}

/// The word that makes a comment one of Flux's setter comments.
pub(crate) const SETTER: &str = "$imagepolicy";

/// A scalar with such a comment on its line.
#[derive(Clone)]
pub(crate) struct Setter {
    /// From the resource's root.
    pub(crate) pointer: String,
    pub(crate) value: String,
    pub(crate) comment: String,
}

/// What rules are matched by. Values are as written, so an unquoted `1.10` is still `1.10`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Metadata {
    pub(crate) id: ResourceId,
    pub(crate) annotations: Map<String, Value>,
    pub(crate) labels: Map<String, Value>,
}

impl Metadata {
    /// `get` gives the value at a pointer from the resource's root. None: it is no resource.
    pub(crate) fn read(get: impl Fn(&str) -> Option<Value>) -> Option<Self> {
        let text = |pointer| get(pointer).as_ref().and_then(Value::as_str).map(str::to_owned);
        let map = |pointer| match get(pointer) {
            Some(Value::Object(map)) => map,
            _ => Map::new(),
        };
        let id = ResourceId {
            kind: text("/kind")?,
            api_version: text("/apiVersion").unwrap_or_default(),
            namespace: text("/metadata/namespace").filter(|namespace| !namespace.is_empty()),
            name: text("/metadata/name").unwrap_or_default(),
        };
        Some(Self { id, annotations: map("/metadata/annotations"), labels: map("/metadata/labels") })
    }
}

impl Resource {
    /// The resources of a document: itself, the items of a `List`, or none.
    pub(crate) fn all_in(id: &DocumentId, document: &Document) -> Vec<Self> {
        let Some(whole) = Self::at(id, document, String::new()) else {
            let has_keel_block = document.len("/keel/images").is_some();
            return Vec::from_iter(has_keel_block.then(|| Self::bare(id, String::new())));
        };
        match document.len("/items") {
            Some(count) if whole.metadata.id.kind.ends_with("List") => {
                (0..count).filter_map(|item| Self::at(id, document, format!("/items/{item}"))).collect()
            }
            _ => vec![whole],
        }
    }

    /// The same with their setter comments, for which any document counts, such as a values file.
    pub(crate) fn all_with_setters(id: &DocumentId, document: &Document) -> Vec<Self> {
        let mut resources = Self::all_in(id, document);
        for (at, comment) in document.comments().into_iter().filter(|(_, comment)| comment.contains(SETTER)) {
            if resources.is_empty() {
                resources.push(Self::bare(id, String::new()));
            }
            let value = document.get(&at, &[]).ok().flatten().map(Fragment::with_source_text);
            let value = value.as_ref().and_then(Value::as_str).unwrap_or_default().to_owned();
            let holder =
                resources.iter_mut().find_map(|it| Some((pointer::under(&at, &it.location.pointer)?, it)));
            if let Some((pointer, resource)) = holder {
                resource.setters.push(Setter { pointer: pointer.to_owned(), value, comment });
            }
        }
        resources
    }

    /// None: no comment in it concerns this run.
    pub(super) fn of_text(
        id: &DocumentId,
        text: &str,
        format: &'static str,
        discovers: bool,
    ) -> Option<Self> {
        let (setters, role) =
            (text::setters(text), (discovers && text.contains(RENOVATE)).then_some(Role::Other));
        (!setters.is_empty() || role.is_some()).then(|| Self {
            setters,
            role,
            format: Some(format),
            ..Self::bare(id, String::new())
        })
    }

    /// What is left of it if it is a kustomization's patch: its setter comments.
    pub(super) fn into_patch(self) -> Option<Self> {
        let bare = Self::bare(&self.location.document, self.location.pointer);
        (!self.setters.is_empty()).then_some(Self { setters: self.setters, ..bare })
    }

    /// Gives the resources of a document its role, if it has one. One without resources then stands for itself.
    pub(super) fn with_role(mut resources: Vec<Self>, id: &DocumentId, role: Option<Role>) -> Vec<Self> {
        if resources.is_empty() && role.is_some() {
            resources.push(Self::bare(id, String::new()));
        }
        let takes_it = |it: &&mut Self| it.metadata.id.kind.is_empty() || role == Some(Role::Kustomization);
        resources.iter_mut().filter(takes_it).for_each(|it| it.role = role);
        resources
    }

    /// What writers claim it by.
    pub(crate) fn writer_kind(&self) -> String {
        self.format.map_or_else(|| self.metadata.id.group_kind(), |_| TEXT_KIND.to_owned())
    }

    pub(crate) fn holds(&self, location: &Location) -> bool {
        location.document == self.location.document
            && pointer::under(&location.pointer, &self.location.pointer).is_some()
    }

    /// Whether a workload's controller made it, with the workload's own annotations.
    pub(crate) fn is_copy(&self) -> bool {
        !self.owners.is_empty() && matches!(self.metadata.id.kind.as_str(), "Pod" | "ReplicaSet" | "Job")
    }

    pub(crate) fn is_owned_by(&self, other: &Self) -> bool {
        self.owners
            .iter()
            .any(|(kind, name)| *kind == other.metadata.id.kind && *name == other.metadata.id.name)
    }

    fn at(id: &DocumentId, document: &Document, pointer: String) -> Option<Self> {
        let get = |key: &str| {
            let at = [&pointer, key].concat();
            document
                .text(&at, &[])
                .map(Value::String)
                .or_else(|| document.get(&at, &[]).ok()?.map(Fragment::with_source_text))
        };
        let metadata = Metadata::read(get)?;
        let owner =
            |owner: &Value| Some((owner["kind"].as_str()?.to_owned(), owner["name"].as_str()?.to_owned()));
        let references = get("/metadata/ownerReferences").unwrap_or_default();
        let owners = references.as_array().into_iter().flatten().filter_map(owner).collect();
        Some(Self { metadata, owners, ..Self::bare(id, pointer) })
    }

    fn bare(id: &DocumentId, pointer: String) -> Self {
        let location = Location { document: id.clone(), pointer, inner: Vec::new() };
        let (metadata, owners, setters, patched, role, format) = Default::default();
        Self { location, metadata, owners, setters, patched, role, format }
    }
}

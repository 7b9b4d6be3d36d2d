//! What selectors see of a resource, as the build renames and relabels it.

use serde_json::{Map, Value};
use tagwright_guest::syntax::pointer;

use crate::files::Part;

pub(super) const DEFAULT_NAMESPACE: &str = "default";

/// A resource's type, names and metadata at one point of a build. No two resources share one.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Identity {
    pub(super) api_version: String,
    pub(super) id: Id,
    /// The ids that it had before, oldest first.
    pub(super) earlier: Vec<Id>,
    pub(super) labels: Map<String, Value>,
    pub(super) annotations: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Id {
    pub(super) kind: String,
    pub(super) name: String,
    pub(super) namespace: String,
}

impl Identity {
    pub(super) fn of(resource: &Part) -> Self {
        let text = |pointer| resource.text(pointer).to_owned();
        let map = |key| resource.json["metadata"][key].as_object().cloned().unwrap_or_default();
        let namespace = Some(text("/metadata/namespace")).filter(|it| !it.is_empty());
        Self {
            api_version: text("/apiVersion"),
            id: Id {
                kind: text("/kind"),
                name: text("/metadata/name"),
                namespace: namespace.unwrap_or_else(|| DEFAULT_NAMESPACE.to_owned()),
            },
            earlier: Vec::new(),
            labels: map("labels"),
            annotations: map("annotations"),
        }
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = &Id> {
        self.earlier.iter().chain([&self.id])
    }

    /// Follows a kustomization's namespace, prefix, suffix, labels and annotations.
    pub(super) fn after_kustomization(&mut self, kustomization: &Part) {
        let text = |pointer| kustomization.text(pointer);
        self.rename("/metadata/namespace", text("/namespace"));
        self.rename("/metadata/name", &[text("/namePrefix"), &self.id.name].concat());
        self.rename("/metadata/name", &[&self.id.name, text("/nameSuffix")].concat());
        kustomization.items("/labels").for_each(|item| merge(&mut self.labels, &item.json["pairs"]));
        merge(&mut self.labels, &kustomization.json["commonLabels"]);
        merge(&mut self.annotations, &kustomization.json["commonAnnotations"]);
    }

    /// Follows a strategic merge. `patch` is the item that declares it.
    pub(super) fn after_merge(&mut self, patch: &Part, body: &Part) {
        for (option, field) in [("allowNameChange", "/metadata/name"), ("allowKindChange", "/kind")] {
            if patch.json["options"][option] == true {
                self.rename(field, body.text(field));
            }
        }
        for (field, map) in [("labels", &mut self.labels), ("annotations", &mut self.annotations)] {
            let mut changes = body.json["metadata"][field].clone();
            // With a `target`, kustomize turns a null here into text, and deletes nothing.
            let values = changes.as_object_mut().into_iter().flat_map(Map::values_mut);
            values
                .filter(|it| it.is_null() && patch.json.get("target").is_some())
                .for_each(|it| *it = "null".into());
            merge(map, &changes);
        }
    }

    /// Follows an operation of a JSON patch.
    pub(super) fn after_operation(&mut self, operation: &Part) {
        let value = match operation.text("/op") {
            "add" | "replace" => &operation.json["value"],
            "remove" => &Value::Null,
            _ => return,
        };
        let path = operation.text("/path");
        self.rename(path, operation.text("/value"));
        for (at, map) in
            [("/metadata/labels", &mut self.labels), ("/metadata/annotations", &mut self.annotations)]
        {
            match pointer::under(path, at).map(|rest| pointer::keys(rest).next()) {
                Some(Some(key)) => set(map, &key, value),
                Some(None) => *map = value.as_object().cloned().unwrap_or_default(),
                None => {}
            }
        }
    }

    fn rename(&mut self, field: &str, new: &str) {
        let old = self.id.clone();
        let part = match field {
            "/kind" => &mut self.id.kind,
            "/metadata/name" => &mut self.id.name,
            "/metadata/namespace" => &mut self.id.namespace,
            _ => return,
        };
        if !new.is_empty() && part != new {
            new.clone_into(part);
            self.earlier.push(old);
        }
    }
}

fn merge(map: &mut Map<String, Value>, changes: &Value) {
    if matches!(changes["$patch"].as_str(), Some("replace" | "delete")) {
        map.clear();
    }
    changes.as_object().into_iter().flatten().for_each(|(key, value)| set(map, key, value));
}

fn set(map: &mut Map<String, Value>, key: &str, value: &Value) {
    match value {
        Value::Null => map.remove(key),
        _ => map.insert(key.to_owned(), value.clone()),
    };
}

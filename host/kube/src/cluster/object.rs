//! A live object, as it was at one version.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};
use tagwright::{Input, InputError, ResourceId, repositories_named_in};
use tagwright_syntax::pointer;

use super::{Kind, path};
use crate::fingerprint;

/// These change while Argo CD works, and no plan is the worse for it.
const VOLATILE: [&str; 3] = ["metadata", "operation", "status"];
const STABLE_METADATA: [&str; 5] = ["uid", "labels", "annotations", "ownerReferences", "deletionTimestamp"];

/// A kind that the API server has.
#[derive(Debug)]
pub(crate) struct Served {
    pub(crate) kind: Kind,
    pub(super) plural: String,
}

#[derive(Debug)]
pub(crate) struct Object {
    served: Arc<Served>,
    /// What plans call it: `Application.argoproj.io/argocd/shop`.
    pub(crate) key: String,
    pub(crate) metadata: Value,
    /// Of all that its [`guards`](Self::guards) test, but for a request to refresh it.
    pub(crate) essence: String,
    /// Of who last changed the spec, and when. It differs even after a change was undone.
    pub(crate) edits: String,
    /// The normalised URLs in its spec.
    pub(crate) repositories: BTreeSet<String>,
    /// Text takes a fraction of a tree's memory.
    text: String,
}

impl Object {
    pub(super) fn new(served: &Arc<Served>, value: Value) -> Self {
        let mut fields = if let Value::Object(fields) = value { fields } else { Default::default() };
        // The items of a list may come without these.
        fields.insert("apiVersion".into(), served.kind.api_version.clone().into());
        fields.insert("kind".into(), served.kind.name.clone().into());
        let mut value = Value::Object(fields);
        let managers = value.get_mut("metadata").and_then(|it| it.as_object_mut()?.remove("managedFields"));
        let managers = managers.iter().filter_map(Value::as_array).flatten();
        let of_spec: Vec<_> = managers.filter_map(|it| Some((it, it["fieldsV1"].get("f:spec")?))).collect();
        let edits = fingerprint(&Vec::from_iter(
            of_spec.iter().map(|(it, spec)| (&it["manager"], &it["time"], spec)),
        ));
        value.sort_all_objects();
        let metadata = value["metadata"].clone();
        let essence = essence(&served.kind, &value);
        // Who owns a field of these tells whether a change of it would last. Of other kinds it would only take memory.
        if !of_spec.is_empty() && (served.kind.is_application() || served.kind.is_application_set()) {
            value["metadata"]["managedFields"] = of_spec.iter().map(|(entry, _)| trimmed(entry)).collect();
        }
        let key = key(
            &served.kind.api_version,
            &served.kind.name,
            text(&metadata["namespace"]),
            text(&metadata["name"]),
        );
        Self {
            served: Arc::clone(served),
            key,
            metadata,
            essence,
            edits,
            repositories: repositories_named_in(&value),
            text: value.to_string(),
        }
    }

    /// An object that is only read for another's sake. Its annotations could be rules, and are dropped.
    pub(crate) fn to_read(kind: Kind, plural: &str, mut value: Value) -> Self {
        if let Some(Value::Object(metadata)) = value.get_mut("metadata") {
            metadata.remove("annotations");
        }
        Self::new(&Arc::new(Served { kind, plural: plural.to_owned() }), value)
    }

    /// The same kind of object, as the API server gave it later.
    pub(crate) fn successor(&self, value: Value) -> Self {
        Self::new(&self.served, value)
    }

    /// The key that a resource has if it lives in this object's namespace.
    pub(crate) fn neighbour(&self, id: &ResourceId) -> String {
        key(&id.api_version, &id.kind, self.namespace(), &id.name)
    }

    pub(crate) fn kind(&self) -> &Kind {
        &self.served.kind
    }

    pub(crate) fn namespace(&self) -> &str {
        text(&self.metadata["namespace"])
    }

    pub(crate) fn name(&self) -> &str {
        text(&self.metadata["name"])
    }

    pub(crate) fn uid(&self) -> &str {
        text(&self.metadata["uid"])
    }

    pub(crate) fn label(&self, key: &str) -> Option<String> {
        self.metadata["labels"][key].as_str().map(str::to_owned)
    }

    pub(crate) fn owner_uids(&self) -> impl Iterator<Item = &str> {
        self.owners().map(|owner| text(&owner["uid"]))
    }

    pub(crate) fn owner_keys(&self) -> impl Iterator<Item = String> {
        self.owners()
            .map(|it| key(text(&it["apiVersion"]), text(&it["kind"]), self.namespace(), text(&it["name"])))
    }

    fn owners(&self) -> impl Iterator<Item = &Value> {
        self.metadata["ownerReferences"].as_array().into_iter().flatten()
    }

    pub(crate) fn is_owned_by(&self, owner: &Self) -> bool {
        self.namespace() == owner.namespace() && self.owner_uids().any(|uid| uid == owner.uid())
    }

    pub(crate) fn is_being_deleted(&self) -> bool {
        !self.metadata["deletionTimestamp"].is_null()
    }

    pub(crate) fn is_being_refreshed(&self) -> bool {
        self.kind().refresh_annotation().is_some_and(|(key, _)| !self.metadata["annotations"][key].is_null())
    }

    pub(crate) fn path(&self) -> String {
        path(&self.kind().api_version, self.namespace(), &self.served.plural, Some(self.name()))
    }

    pub(crate) fn json(&self) -> &str {
        &self.text
    }

    /// `NAMESPACE/NAME`, by which gates ask for it.
    pub(crate) fn full_name(&self) -> String {
        format!("{}/{}", self.namespace(), self.name())
    }

    pub(crate) fn value(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_default()
    }

    /// An object that is deleted and made again starts with no history, so the uid identifies it.
    pub(crate) fn input(&self) -> Result<Input, InputError> {
        Ok(Input::parse(&self.key, &self.text)?.identity(self.uid()))
    }

    /// Whether this is a later version than `other`. Versions that are no numbers tell nothing.
    pub(crate) fn is_later_than(&self, other: &Self) -> bool {
        let number = |object: &Self| text(&object.metadata["resourceVersion"]).parse::<u128>().ok();
        number(self).zip(number(other)).is_some_and(|(own, other)| own > other)
    }

    /// Whether the two differ in nothing but status and bookkeeping.
    pub(crate) fn has_essence_of(&self, other: &Self) -> bool {
        self.essence == other.essence
    }

    /// JSON Patch tests that pass for exactly the objects that have this one's essence. They stand in
    /// for a test of `resourceVersion`, which an object with a busy status might never pass.
    pub(crate) fn guards(&self) -> Vec<Value> {
        guards(&self.value())
    }

    /// For tests, which give it no API server.
    #[cfg(test)]
    pub(crate) fn sample(kind: &str, name: &str, mut value: Value) -> Arc<Self> {
        let kind = Kind::standard().find(|other| other.name == kind).unwrap_or_else(|| kind.parse().unwrap());
        let (namespace, name) = name.split_once('/').unwrap_or(("argocd", name));
        value["metadata"]["namespace"] = namespace.into();
        value["metadata"]["name"] = name.into();
        value["metadata"]["uid"] = format!("uid-{name}").into();
        Arc::new(Self::new(&Arc::new(Served { kind, plural: "samples".into() }), value))
    }
}

/// An entry of `managedFields` with only its share of the spec, and whether it has the owner references.
fn trimmed(entry: &Value) -> Value {
    let mut fields = json!({"f:spec": entry["fieldsV1"]["f:spec"]});
    if entry["fieldsV1"]["f:metadata"].get("f:ownerReferences").is_some() {
        fields["f:metadata"] = json!({"f:ownerReferences": {}});
    }
    json!({"manager": entry["manager"], "operation": entry["operation"], "fieldsV1": fields})
}

fn essence(kind: &Kind, object: &Value) -> String {
    let mut tests = guards(object);
    for test in tests.iter_mut().filter(|test| test["path"] == "/metadata/annotations") {
        let mut annotations = test["value"].as_object().cloned().unwrap_or_default();
        annotations.retain(|key, _| kind.refresh_annotation().is_none_or(|(refresh, _)| key != refresh));
        test["value"] = annotations.into();
    }
    fingerprint(&tests)
}

/// The API server takes a test for null as one for absence.
fn guards(object: &Value) -> Vec<Value> {
    let fields =
        object.as_object().into_iter().flatten().filter(|(key, _)| !VOLATILE.contains(&key.as_str()));
    let fields = fields.map(|(key, value)| (pointer::join("", key), value));
    let metadata = STABLE_METADATA.map(|key| (format!("/metadata/{key}"), &object["metadata"][key]));
    fields.chain(metadata).map(|(path, value)| json!({"op": "test", "path": path, "value": value})).collect()
}

pub(super) fn key(api_version: &str, kind: &str, namespace: &str, name: &str) -> String {
    let group = api_version.rsplit_once('/').map_or("", |(group, _)| group);
    format!("{kind}{}{group}/{namespace}/{name}", if group.is_empty() { "" } else { "." })
}

/// The namespace in an object's [`key`].
pub(crate) fn namespace_in(key: &str) -> &str {
    key.split('/').nth(1).unwrap_or_default()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_essence_is_all_but_status_and_bookkeeping() {
        let app = |value| Object::sample("Application", "shop", value);
        let plain = app(json!({"spec": {"a": 1, "b": 2}}));
        for (value, is_same) in [
            (json!({"spec": {"b": 2, "a": 1}, "status": {"x": 1}, "operation": {}}), true),
            (json!({"spec": {"a": 1, "b": 2}, "metadata": {"resourceVersion": "9", "generation": 4}}), true),
            (
                json!({"spec": {"a": 1, "b": 2}, "metadata": {"annotations": {"argocd.argoproj.io/refresh": "normal"}}}),
                true,
            ),
            (json!({"spec": {"a": 1, "b": 3}}), false),
            (
                json!({"spec": {"a": 1, "b": 2}, "metadata": {"annotations": {"tagwright.dev/paused": "true"}}}),
                false,
            ),
            (json!({"spec": {"a": 1, "b": 2}, "metadata": {"ownerReferences": [{"uid": "u"}]}}), false),
        ] {
            assert_eq!(app(value.clone()).has_essence_of(&plain), is_same, "{value}");
        }
    }

    #[test]
    fn managed_fields_are_dropped() {
        let object =
            Object::sample("apps/v1/Deployment", "shop/api", json!({"metadata": {"managedFields": [1]}}));
        assert_eq!(object.key, "Deployment.apps/shop/api");
        assert_eq!(object.value()["metadata"], json!({"name": "api", "namespace": "shop", "uid": "uid-api"}));
    }
}

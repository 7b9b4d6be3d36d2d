//! Which objects a shard plans, and which of those are its own.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use tagwright::ResourceId;

use super::selector::Selector;
use crate::cluster::Object;

/// The inputs of one plan.
pub(crate) struct Scope {
    inputs: BTreeMap<String, Arc<Object>>,
    /// The keys of the inputs that are only there to be read, and are another shard's or part's to update.
    foreign: HashSet<String>,
}

impl Scope {
    /// What is generated goes with its owner, so that no two shards write to one place. Rules and parents
    /// are in sight of every shard, since they decide what may be written.
    pub(crate) fn new(mut objects: Vec<Arc<Object>>, selector: Option<&Selector>) -> Self {
        objects.retain(|object| !object.is_being_deleted());
        let by_uid: HashMap<_, _> = objects.iter().map(|object| (object.uid(), object)).collect();
        let is_own = |object: &Arc<Object>| {
            let mut owners = object.owner_uids().filter_map(|uid| by_uid.get(uid).copied());
            let owner = owners.find(|owner| object.is_owned_by(owner));
            !object.kind().serves_automations()
                && selector.is_none_or(|selector| selector.matches(owner.unwrap_or(object)))
        };
        let (own, mut foreign): (Vec<_>, Vec<_>) = objects.iter().cloned().partition(is_own);
        let parents: HashSet<_> = own.iter().flat_map(|object| possible_parents(object)).collect();
        let is_parent = |it: &Object| it.kind().is_application() && parents.contains(it.name());
        foreign.retain(|it| it.kind().is_rule() || it.kind().serves_automations() || is_parent(it));
        Self {
            inputs: own
                .iter()
                .chain(&foreign)
                .map(|object| (object.key.clone(), Arc::clone(object)))
                .collect(),
            foreign: foreign.iter().map(|object| object.key.clone()).collect(),
        }
    }

    pub(crate) fn of_own<'a>(objects: impl Iterator<Item = &'a Arc<Object>>) -> Self {
        Self { inputs: objects.map(|it| (it.key.clone(), Arc::clone(it))).collect(), foreign: HashSet::new() }
    }

    /// Adds an object that is only there to be read. False: it is an input already.
    pub(crate) fn add_foreign(&mut self, object: &Arc<Object>) -> bool {
        let is_new = !self.inputs.contains_key(&object.key);
        if is_new {
            self.inputs.insert(object.key.clone(), Arc::clone(object));
            self.foreign.insert(object.key.clone());
        }
        is_new
    }

    /// The key of the `ImageUpdateAutomation` that it is for.
    pub(crate) fn automation(&self) -> Option<String> {
        self.inputs().find(|it| it.kind().is_automation()).map(|it| it.key.clone())
    }

    pub(crate) fn own_keys(&self) -> BTreeSet<String> {
        self.inputs.keys().filter(|key| !self.foreign.contains(*key)).cloned().collect()
    }

    pub(crate) fn inputs(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.inputs.values()
    }

    pub(crate) fn input(&self, key: &str) -> Option<&Arc<Object>> {
        self.inputs.get(key)
    }

    pub(crate) fn own(&self, key: &str) -> Option<&Arc<Object>> {
        if !self.foreign.contains(key) { self.input(key) } else { None }
    }

    pub(crate) fn application_set_of(&self, object: &Object) -> Option<&Arc<Object>> {
        object
            .owner_keys()
            .filter_map(|key| self.input(&key))
            .find(|it| it.kind().is_application_set() && object.is_owned_by(it))
    }

    /// Where the events of a resource go: to itself if `input` really generated it, and else to `input`.
    /// A template can claim any name.
    pub(crate) fn subject<'a>(
        &'a self,
        input: &'a Arc<Object>,
        resource: Option<&ResourceId>,
    ) -> &'a Arc<Object> {
        let live = resource.and_then(|id| self.input(&input.neighbour(id)));
        live.filter(|live| live.is_owned_by(input)).unwrap_or(input)
    }
}

/// The names in the labels and the annotation by which Argo CD tracks what it syncs.
pub(super) fn possible_parents(object: &Object) -> impl Iterator<Item = &str> {
    let (labels, annotations) = (&object.metadata["labels"], &object.metadata["annotations"]);
    let marks = [
        &annotations["argocd.argoproj.io/tracking-id"],
        &labels["argocd.argoproj.io/instance"],
        &labels["app.kubernetes.io/instance"],
    ];
    marks.into_iter().filter_map(|mark| mark.as_str()?.split(':').next()?.rsplit('_').next())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn objects() -> Vec<Arc<Object>> {
        let object = |kind, name, metadata: Value| Object::sample(kind, name, json!({"metadata": metadata}));
        let owned =
            |uid: &str, shard: &str| json!({"labels": {"shard": shard}, "ownerReferences": [{"uid": uid}]});
        let tracked =
            json!({"argocd.argoproj.io/tracking-id": "argocd_root:argoproj.io/Application:argocd/child"});
        vec![
            object("Application", "child", json!({"labels": {"shard": "a"}, "annotations": tracked})),
            object("Application", "root", json!({"labels": {"shard": "b"}})),
            object("Application", "leaving", json!({"labels": {"shard": "a"}, "deletionTimestamp": "now"})),
            object("ApplicationSet", "set", json!({"labels": {"shard": "a"}})),
            object("Application", "generated", owned("uid-set", "b")),
            object("Application", "elsewhere/claims", owned("uid-set", "b")),
            object("ImageRule", "rule", json!({})),
        ]
    }

    #[test]
    fn each_object_is_one_shards_own() {
        for (selector, own, read) in [
            (None, "child generated root claims set rule", ""),
            (Some("shard=a"), "child generated set", "root rule"),
            (Some("shard!=a"), "root claims rule", ""),
        ] {
            let scope = Scope::new(objects(), selector.map(|text| text.parse().unwrap()).as_ref());
            let names = |is_own| {
                let found = scope.inputs().filter(|object| scope.own(&object.key).is_some() == is_own);
                found.map(|object| object.name()).collect::<Vec<_>>().join(" ")
            };
            assert_eq!((names(true).as_str(), names(false).as_str()), (own, read), "{selector:?}");
        }
    }

    #[test]
    fn events_reach_only_what_an_input_really_generated() {
        let scope = Scope::new(objects(), None);
        let set = scope.own("ApplicationSet.argoproj.io/argocd/set").unwrap();
        for (name, want) in
            [("generated", "generated"), ("root", "set"), ("claims", "set"), ("not-yet", "set")]
        {
            let mut id = ResourceId::default();
            (id.api_version, id.kind, id.name) =
                ("argoproj.io/v1alpha1".into(), "Application".into(), name.into());
            assert_eq!(scope.subject(set, Some(&id)).name(), want);
        }
    }
}

//! How a shard's objects fall into parts that are planned apart, and what each must have in sight.
//!
//! A part is an object with all that it owns, as an ApplicationSet with its Applications. Its key is that object's.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::scope::{Scope, possible_parents};
use crate::cluster::Object;

/// Owners may form a circle.
const MOST_OWNERS: usize = 8;

pub(crate) struct Parts {
    shard: Scope,
    members: BTreeMap<String, Vec<Arc<Object>>>,
    /// By the key of each member.
    part_of: HashMap<String, String>,
}

impl Parts {
    pub(crate) fn new(shard: Scope) -> Self {
        let owner = |object: &&Arc<Object>| {
            let mut owners = object.owner_keys().filter_map(|key| shard.own(&key));
            owners.find(|owner| object.is_owned_by(owner)).filter(|_| !object.kind().is_automation())
        };
        let (mut members, mut part_of) = (BTreeMap::<_, Vec<_>>::new(), HashMap::new());
        for object in shard.inputs().filter(|it| shard.own(&it.key).is_some()) {
            let top = std::iter::successors(Some(object), owner).take(MOST_OWNERS).last().unwrap_or(object);
            members.entry(top.key.clone()).or_default().push(Arc::clone(object));
            part_of.insert(object.key.clone(), top.key.clone());
        }
        Self { shard, members, part_of }
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &String> {
        self.members.keys()
    }

    /// The key of an object's part. An object that is gone stands for itself.
    pub(crate) fn part_of<'a>(&'a self, object: &'a str) -> &'a str {
        self.part_of.get(object).map_or(object, String::as_str)
    }

    pub(crate) fn members<'a>(&'a self, keys: &'a BTreeSet<String>) -> impl Iterator<Item = &'a Arc<Object>> {
        keys.iter().filter_map(|key| self.members.get(key)).flatten()
    }

    pub(crate) fn is_automation(&self, key: &str) -> bool {
        self.shard.own(key).is_some_and(|it| it.kind().is_automation())
    }

    /// Splits parts into those that can share a plan. Each `ImageUpdateAutomation` has one of its own, since the
    /// files of its repository join the inputs.
    pub(crate) fn plans(&self, keys: BTreeSet<String>) -> Vec<BTreeSet<String>> {
        let (automations, others): (BTreeSet<_>, _) =
            keys.into_iter().partition(|key| self.is_automation(key));
        let alone = automations.into_iter().map(|key| BTreeSet::from([key]));
        Some(others).filter(|it| !it.is_empty()).into_iter().chain(alone).collect()
    }

    /// The parts to plan again because some objects have changed: their own, and those that they may deploy.
    pub(crate) fn affected_by(&self, changed: &BTreeSet<String>) -> BTreeSet<String> {
        let names = changed.iter().filter_map(|key| key.rsplit('/').next()).collect();
        let children = self.children_of(&names).map(|child| child.key.as_str());
        changed.iter().map(String::as_str).chain(children).map(|key| self.part_of(key).to_owned()).collect()
    }

    /// The parts that may read one of some repositories, or whose parents may.
    pub(crate) fn readers_of(&self, repositories: &BTreeSet<String>) -> BTreeSet<String> {
        // Flux's objects name a repository by a source, which is not watched.
        let may_read =
            |it: &&Arc<Object>| it.kind().is_of_flux() || !it.repositories.is_disjoint(repositories);
        let readers: Vec<_> = self.shard.inputs().filter(may_read).collect();
        let children = self.children_of(&readers.iter().map(|it| it.name()).collect());
        let own = readers.iter().copied().chain(children).filter_map(|it| self.part_of.get(&it.key));
        own.cloned().collect()
    }

    /// The inputs for a plan of some parts. Those of `guarded` parts are there to be kept as they are.
    pub(crate) fn scope(&self, planned: &BTreeSet<String>, guarded: &BTreeSet<String>) -> Scope {
        let mut scope = Scope::of_own(self.members(planned));
        if scope.automation().is_some() {
            self.shard
                .inputs()
                .filter(|it| it.kind().serves_automations())
                .for_each(|it| _ = scope.add_foreign(it));
            return scope;
        }
        // Whether a rule selects anything is known only with every object in sight.
        let is_about_rules = self.members(planned).any(|it| it.kind().is_rule());
        let namespaces: BTreeSet<_> = self.members(planned).map(|it| it.namespace()).collect();
        for object in self.shard.inputs().filter(|it| !it.kind().is_of_image_automation()) {
            // A writer may look for any object of a further kind in its namespace.
            let may_be_read = !object.kind().is_standard() && namespaces.contains(object.namespace());
            if is_about_rules || object.kind().is_rule() || may_be_read {
                scope.add_foreign(object);
            }
        }
        for object in self.members(guarded).filter(|it| !it.kind().is_automation()) {
            scope.add_foreign(object);
        }
        self.add_ancestors(&mut scope);
        scope
    }

    fn add_ancestors(&self, scope: &mut Scope) {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for application in self.shard.inputs().filter(|it| it.kind().is_application()) {
            by_name.entry(application.name()).or_default().push(application);
        }
        let mut open: Vec<_> = scope.inputs().cloned().collect();
        while let Some(object) = open.pop() {
            let parents = possible_parents(&object).filter_map(|name| by_name.get(name)).flatten().copied();
            let owners = object.owner_keys().filter_map(|key| self.shard.input(&key));
            for ancestor in parents.chain(owners) {
                if scope.add_foreign(ancestor) {
                    open.push(Arc::clone(ancestor));
                }
            }
        }
    }

    fn children_of(&self, parents: &BTreeSet<&str>) -> impl Iterator<Item = &Arc<Object>> + use<'_> {
        let is_child = |it: &&Arc<Object>| possible_parents(it).any(|name| parents.contains(name));
        self.shard.inputs().filter(is_child).collect::<Vec<_>>().into_iter()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parts() -> Parts {
        let owner = json!([{"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "name": "set", "uid": "uid-set"}]);
        let reads = |name: &str| json!({"source": {"repoURL": format!("https://git.example/{name}.git")}});
        let objects = vec![
            Object::sample("ApplicationSet", "set", json!({})),
            Object::sample(
                "Application",
                "row",
                json!({"metadata": {"ownerReferences": owner}, "spec": reads("env")}),
            ),
            Object::sample("Application", "root", json!({"spec": reads("apps")})),
            Object::sample(
                "Application",
                "child",
                json!({"metadata": {"labels": {"argocd.argoproj.io/instance": "root"}}}),
            ),
            Object::sample("Application", "other", json!({"spec": reads("other")})),
            Object::sample("ImageRule", "rule", json!({})),
        ];
        Parts::new(Scope::new(objects, None))
    }

    fn application(name: &str) -> BTreeSet<String> {
        [format!("Application.argoproj.io/argocd/{name}")].into()
    }

    fn names<'a>(keys: impl IntoIterator<Item = &'a String>) -> Vec<&'a str> {
        keys.into_iter().filter_map(|key| key.rsplit('/').next()).collect()
    }

    #[test]
    fn a_change_affects_the_owner_and_the_children() {
        assert_eq!(names(&parts().affected_by(&application("row"))), ["set"]);
        assert_eq!(names(&parts().affected_by(&application("root"))), ["child", "root"]);
    }

    #[test]
    fn a_part_has_its_parents_and_the_rules_in_sight_and_no_stranger() {
        let scope = parts().scope(&application("child"), &BTreeSet::new());
        assert_eq!(names(scope.inputs().map(|it| &it.key)), ["child", "root", "rule"]);
        assert_eq!(names(&scope.own_keys()), ["child"]);
    }

    #[test]
    fn a_repository_is_read_by_who_names_it_and_by_their_children() {
        let readers = |name: &str| parts().readers_of(&[format!("git.example/{name}")].into());
        assert_eq!(names(&readers("env")), ["set"]);
        assert_eq!(names(&readers("apps")), ["child", "root"]);
    }
}

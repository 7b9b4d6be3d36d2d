//! The policies that tenants bring: which version of each serves, and the engine that has them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;
use tagwright::{Engine, PolicyRequest, PolicyState, TenantPolicy};

use crate::cluster::Object;
use crate::decide::policy::{self, Running};

/// It outlasts a term, so that a leader that starts over compiles nothing again.
#[derive(Default)]
pub(crate) struct Policies {
    /// By uid.
    resources: HashMap<String, Resource>,
    /// What each policy was when it was last followed, by its namespace and name. A granted one has no namespace.
    known: BTreeMap<(Option<String>, String), PolicyState>,
    news: BTreeSet<Option<String>>,
}

struct Resource {
    object: Arc<Object>,
    /// The version in its spec.
    wanted: Version,
    /// The last one that was ready.
    fallback: Option<Version>,
}

#[derive(Clone)]
struct Version {
    request: PolicyRequest,
    policy: TenantPolicy,
}

impl Policies {
    /// Follows the objects and the grants of `engine`, and gives that engine with the versions that serve.
    pub(crate) fn follow(&mut self, engine: &Engine, mut objects: Vec<Arc<Object>>) -> Engine {
        objects.retain(|object| !object.is_being_deleted());
        // If a namespace has too many, the oldest go on running.
        objects.sort_by(|a, b| {
            a.metadata["creationTimestamp"].as_str().cmp(&b.metadata["creationTimestamp"].as_str())
        });
        let (mut old, mut counts) = (std::mem::take(&mut self.resources), HashMap::<_, usize>::new());
        for object in &objects {
            let earlier = counts.entry(object.namespace()).or_default();
            let resource = Resource::new(engine, object, *earlier, old.remove(object.uid()));
            self.resources.insert(object.uid().to_owned(), resource);
            *earlier += 1;
        }
        self.note_changes(engine);
        let serving = self.resources.values().map(Resource::serving);
        engine.with_own_policies(serving.map(|it| (&it.request, &it.policy))).without_waiting()
    }

    pub(crate) fn namespaces(&self) -> BTreeSet<String> {
        self.resources.values().map(|it| it.object.namespace().to_owned()).collect()
    }

    /// The namespaces for which a policy has changed since this was last asked. None stands for all.
    pub(crate) fn take_news(&mut self) -> BTreeSet<Option<String>> {
        std::mem::take(&mut self.news)
    }

    fn note_changes(&mut self, engine: &Engine) {
        let own = self.resources.values().map(Resource::serving);
        let own =
            own.map(|it| ((Some(it.request.namespace.clone()), it.request.name.clone()), it.policy.load()));
        let granted = engine.granted_policies().filter_map(|policy| {
            let granted = policy.granted()?;
            Some(((None, format!("{}/{}", granted.tenant, granted.name)), policy.load()))
        });
        let old = std::mem::replace(&mut self.known, own.chain(granted).collect());
        let changed = old.keys().chain(self.known.keys()).filter(|key| old.get(key) != self.known.get(key));
        self.news.extend(changed.map(|(namespace, _)| namespace.clone()));
    }

    /// The objects whose status is out of date, each with its patch.
    pub(crate) fn status_patches(&self, now: Timestamp) -> Vec<(Arc<Object>, Value)> {
        self.resources
            .values()
            .filter_map(|it| Some((Arc::clone(&it.object), it.status_patch(now)?)))
            .collect()
    }
}

impl Resource {
    /// Both versions are judged anew, so that a grant that is withdrawn stops them.
    fn new(engine: &Engine, object: &Arc<Object>, earlier: usize, old: Option<Self>) -> Self {
        let held: Vec<_> =
            old.iter().flat_map(|old| [&old.wanted].into_iter().chain(&old.fallback)).collect();
        let version = |mut request: PolicyRequest| {
            request.earlier = earlier;
            let new = engine.own_policy(&request);
            let policy = held.iter().map(|it| &it.policy).find(|it| **it == new).cloned().unwrap_or(new);
            Version { request, policy }
        };
        let (wanted, in_status) = policy::requests(object);
        let wanted = version(wanted);
        let fallback = match &old {
            _ if wanted.is_ready() => Some(wanted.clone()),
            Some(old) => old.fallback.as_ref().map(|it| version(it.request.clone())),
            // After a restart, only the status knows.
            None => {
                in_status.map(version).map(|it| if it.policy == wanted.policy { wanted.clone() } else { it })
            }
        };
        Self { object: Arc::clone(object), wanted, fallback }
    }

    /// The wanted version, unless only its fallback runs or still may.
    fn serving(&self) -> &Version {
        match &self.fallback {
            Some(fallback) if !matches!(fallback.policy.load(), PolicyState::Failed(_)) => fallback,
            _ => &self.wanted,
        }
    }

    fn status_patch(&self, now: Timestamp) -> Option<Value> {
        let (wanted, fallback) =
            (self.wanted.policy.load(), self.fallback.as_ref().map(|it| (it, it.policy.load())));
        // It has become ready since it was followed, and takes over the next time.
        if matches!(wanted, PolicyState::Ready(_))
            && fallback.as_ref().is_none_or(|(it, _)| it.policy != self.wanted.policy)
        {
            return None;
        }
        let running = fallback.as_ref().map(|(version, state)| Running {
            source: &version.request.source,
            info: if let PolicyState::Ready(info) = state { Some(info) } else { None },
        });
        policy::status_patch(&self.object, &wanted, running, now)
    }
}

impl Version {
    fn is_ready(&self) -> bool {
        matches!(self.policy.load(), PolicyState::Ready(_))
    }
}

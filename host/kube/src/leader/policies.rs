//! A leader's side of tenants' policies: their statuses, and passes that their slowness holds up alone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tagwright::Engine;

use super::Leader;
use super::pass::Pass;
use crate::cluster::namespace_in;
use crate::{Trigger, lock};

const BETWEEN_LOOKS: Duration = Duration::from_millis(250);
const AFTER_A_REFUSED_STATUS: Duration = Duration::from_secs(10);

impl Leader {
    /// The engine with the policies that serve at this moment.
    pub(super) fn engine(&self) -> Engine {
        let mut policies = lock(&self.tools.policies);
        policies.follow(&(self.tools.engine)(), self.policy_store.snapshot())
    }

    /// Follows the policies until `waits`, which pauses for at least the given time, returns false.
    pub(crate) fn follow_policies(&self, trigger: &Trigger, waits: impl Fn(Duration) -> bool) {
        let mut next_statuses = Instant::now();
        while waits(BETWEEN_LOOKS) {
            self.engine();
            self.plan_after_news(trigger);
            if Instant::now() >= next_statuses && !self.write_policy_statuses() {
                next_statuses = Instant::now() + AFTER_A_REFUSED_STATUS;
            }
        }
    }

    fn plan_after_news(&self, trigger: &Trigger) {
        let news = lock(&self.tools.policies).take_news();
        if news.contains(&None) {
            trigger.listing_changed();
        } else if !news.is_empty() {
            let objects = self.store.snapshot();
            let served = objects.iter().filter(|it| news.contains(&Some(it.namespace().to_owned())));
            served.for_each(|object| trigger.plan_again(object));
        }
    }

    /// As for rules, the shard whose selector matches a `Policy` writes its status.
    fn write_policy_statuses(&self) -> bool {
        let (mut patches, settings) =
            (lock(&self.tools.policies).status_patches(Timestamp::now()), &self.tools.settings);
        patches.retain(|(object, _)| {
            !settings.dry_run && settings.selector.as_ref().is_none_or(|it| it.matches(object))
        });
        self.patch_statuses(&self.policy_store, &patches)
    }

    /// Gives the parts of each namespace that brings policies to a task of its own, and returns the others. An
    /// automation goes there too, since it reads a whole folder.
    pub(super) fn set_apart(self: &Arc<Self>, keys: BTreeSet<String>) -> BTreeSet<String> {
        let namespaces = lock(&self.tools.policies).namespaces();
        let is_automation = |key: &str| self.store.get(key).is_some_and(|it| it.kind().is_automation());
        let (apart, others): (BTreeSet<_>, _) =
            keys.into_iter().partition(|key| namespaces.contains(namespace_in(key)) || is_automation(key));
        let mut by_namespace = BTreeMap::<_, Vec<_>>::new();
        apart
            .into_iter()
            .for_each(|key| by_namespace.entry(namespace_in(&key).to_owned()).or_default().push(key));
        for (namespace, keys) in by_namespace {
            let leader = Arc::clone(self);
            self.apart.add(namespace, keys, move |keys| {
                let plans = leader.parts().plans(keys.into_iter().collect());
                leader.note(plans.into_iter().try_for_each(|keys| Pass::in_cluster(&leader, keys)?.run()));
            });
        }
        others
    }
}

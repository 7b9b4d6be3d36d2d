//! What became of a plan.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;
use tagwright::{Plan, Status, Update, UpdateId};
use tagwright_facts::Failure;
use tagwright_syntax::Code;

use super::Automerge;
use super::groups::{Groups, Member};

/// The result of a [`GitDelivery`](crate::GitDelivery).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Delivered {
    /// The report on every image. An update is `updated` only if it has a receipt or is in `rest`.
    pub plan: Plan,
    /// One for each branch that holds updates.
    pub receipts: Vec<Receipt>,
    /// The updates that change no fetched file, with their patches, files and
    /// [`written`](Plan::written) tags. They are the caller's to deliver.
    pub rest: Plan,
    /// Keys and tags to remember, of what was pushed to a branch that sources follow. What waits on
    /// another branch is not among them, since its absence from the base would look like a rollback.
    pub written: Vec<(String, String)>,
    /// The pages of the pull requests that were closed, since the base had overtaken them.
    pub closed: Vec<String>,
    /// Why requests that the plan no longer asks for could not be closed, or kept from being merged.
    pub untidy: Vec<Failure>,
}

impl Delivered {
    /// Corrects the report when the caller could not deliver `rest`. See [`Plan::withdraw`].
    pub fn withdraw_rest(&mut self, status: Status, why: &Failure) {
        let ids =
            |plan: &Plan| plan.updates.iter().map(|update| update.id().clone()).collect::<BTreeSet<_>>();
        self.rest.withdraw(status, why);
        self.plan = self.plan.part(&(&ids(&self.plan) - &ids(&self.rest)));
        self.plan.append(self.rest.clone());
    }
}

/// A commit that a repository has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Receipt {
    /// The repository, without any password.
    pub url: String,
    /// The branch that sources follow.
    pub base: String,
    /// The branch that holds the commit. If it is not `base`, the updates wait to be merged.
    pub branch: String,
    /// Its id.
    pub commit: String,
    /// False: an earlier run pushed it.
    pub pushed: bool,
    /// The web page of its pull request.
    pub pull_request: Option<String>,
    /// Set if one of its updates has `automerge`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub automerge: Option<Automerge>,
    #[serde(skip)]
    pub(super) updates: BTreeSet<UpdateId>,
}

impl Receipt {
    /// Whether the update is in the commit.
    pub fn holds(&self, update: &Update) -> bool {
        self.updates.contains(update.id())
    }
}

/// What becomes of one update.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    /// The update is not delivered through git, and is passed back to the caller.
    Passed,
    Pushed,
    /// It waits on a branch that no source follows.
    Proposed,
    Stopped(Status, Failure),
}

/// The latest word on each update, and the plan that it is from.
pub(super) struct Ledger {
    /// What the first plan said about no update in particular.
    preamble: Plan,
    entries: BTreeMap<UpdateId, (Arc<Plan>, Fate)>,
    groups: Groups,
    pub(super) receipts: Vec<Receipt>,
}

impl Ledger {
    pub(super) fn new(first: &Plan) -> Self {
        Self {
            preamble: first.part(&BTreeSet::new()),
            entries: BTreeMap::new(),
            groups: Groups::of(first),
            receipts: Vec::new(),
        }
    }

    /// A stop is final: an update that missed one of its branches has failed, whatever the others do.
    pub(super) fn record<'a>(
        &mut self,
        ids: impl IntoIterator<Item = &'a UpdateId>,
        plan: &Arc<Plan>,
        fate: &Fate,
    ) {
        for id in ids {
            if !self.is_stopped(id) {
                self.entries.insert(id.clone(), (Arc::clone(plan), fate.clone()));
            }
        }
    }

    /// Stops an update as it was last planned.
    pub(super) fn stop(&mut self, id: &UpdateId, failure: &Failure) {
        if let Some((plan, _)) = self.entries.get(id).cloned() {
            self.record([id], &plan, &Fate::stopped(failure.clone()));
        }
    }

    pub(super) fn is_stopped(&self, id: &UpdateId) -> bool {
        matches!(self.entries.get(id), Some((_, Fate::Stopped(..))))
    }

    /// Holds those of these updates whose group has lost an image.
    pub(super) fn hold_groups(&mut self, ids: &BTreeSet<UpdateId>) {
        for id in ids {
            let lost = self.groups.fellows(id).find(|fellow| self.is_stopped(&fellow.id));
            if let (Some(Member { alias, group, .. }), Some((plan, _))) =
                (lost, self.entries.get(id).cloned())
            {
                let hold = Failure::new(
                    Code::GroupIncomplete,
                    format!("`{alias}` of the group `{group}` was not delivered"),
                )
                .help("the group moves when all its images can");
                self.record([id], &plan, &Fate::Stopped(Status::Held, hold));
            }
        }
    }

    /// Whether the update, or another of its group, is among those that go `first`.
    pub(super) fn waits_for(&self, id: &UpdateId, first: &BTreeSet<UpdateId>) -> bool {
        first.contains(id) || self.groups.fellows(id).any(|fellow| first.contains(&fellow.id))
    }

    /// Describes what was already delivered of a stopped update or its group. A push cannot be taken back, so
    /// the failure's message must mention it.
    fn leftover(&self, id: &UpdateId) -> Option<String> {
        if let Some(Receipt { branch, url, .. }) = self.receipts.iter().find(|it| it.updates.contains(id)) {
            return Some(format!("part of the change is on {branch} of {url}"));
        }
        let went_ahead = |fellow: &&Member| match self.entries.get(&fellow.id) {
            Some((_, Fate::Pushed | Fate::Proposed)) => true,
            Some((plan, Fate::Passed)) => {
                plan.updates.iter().any(|it| *it.id() == fellow.id && it.status == Status::Updated)
            }
            Some((_, Fate::Stopped(..))) | None => false,
        };
        let Member { alias, group, .. } = self.groups.fellows(id).find(went_ahead)?;
        Some(format!("the group `{group}` is split, since `{alias}` went ahead"))
    }

    pub(super) fn forget(&mut self, id: &UpdateId) {
        self.entries.remove(id);
    }

    pub(super) fn close(self) -> Delivered {
        let mut parts = Vec::<(Arc<Plan>, Fate, BTreeSet<UpdateId>)>::new();
        for (id, (plan, mut fate)) in self.entries.clone() {
            if let Fate::Stopped(_, failure) = &mut fate
                && let Some(leftover) = self.leftover(&id)
            {
                failure.message += &format!("; {leftover}");
            }
            match parts.iter_mut().find(|(other, known, _)| Arc::ptr_eq(other, &plan) && *known == fate) {
                Some((_, _, ids)) => _ = ids.insert(id),
                None => parts.push((plan, fate, [id].into())),
            }
        }
        let (mut plan, mut rest, mut written) = (self.preamble.clone(), self.preamble, Vec::new());
        for (source, fate, ids) in parts {
            let mut part = source.part(&ids);
            match fate {
                Fate::Passed => rest.append(part.clone()),
                Fate::Pushed => written.extend_from_slice(part.written()),
                Fate::Proposed => part.forget_written(),
                Fate::Stopped(status, failure) => part.withdraw(status, &failure),
            }
            plan.append(part);
        }
        Delivered { plan, receipts: self.receipts, rest, written, closed: Vec::new(), untidy: Vec::new() }
    }
}

impl Fate {
    pub(super) fn stopped(failure: Failure) -> Self {
        Self::Stopped(if failure.lasting { Status::Refused } else { Status::Failed }, failure)
    }
}

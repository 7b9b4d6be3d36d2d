//! One batch: its commit, its push and its pull request.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tagwright::{FileChange, Plan, Status, Update, UpdateId};
use tagwright_facts::{Answer, Failure, Provider};
use tagwright_syntax::Code;

use super::ledger::{Fate, Receipt};
use super::review::Review;
use super::route::{Batch, Route, files};
use super::words::{self, Change};
use super::{Journal, automation};
use crate::forge::{Project, Proposal, Requests, Standing};
use crate::hash::fingerprint;
use crate::remote::Remotes;
use crate::remote::commit::{Draft, sealed_change};
use crate::remote::connection::PushError;
use crate::remote::snapshot::StandIn;
use crate::remote::tree::Tree;

/// What one plan does to one branch.
struct Payload<'p> {
    updates: Vec<&'p Update>,
    /// By name in the repository.
    files: BTreeMap<String, &'p FileChange>,
}

/// The commit that a branch is at.
struct Landed {
    commit: String,
    pushed: bool,
    /// Whether the branch is known to hold nothing else that the base lacks.
    is_alone: bool,
}

/// What every push needs.
pub(super) struct Sender<'a> {
    pub(super) remotes: Remotes,
    pub(super) goes_on: &'a (dyn Fn() -> bool + Sync),
    pub(super) journal: Option<&'a dyn Journal>,
    pub(super) live: Option<&'a (dyn Provider + Sync)>,
}

/// What became of some updates of a batch.
pub(super) struct Sent {
    pub(super) updates: BTreeSet<UpdateId>,
    pub(super) plan: Arc<Plan>,
    pub(super) fate: Fate,
    pub(super) receipt: Option<Receipt>,
}

pub(super) enum Unsent {
    /// Nothing was written. The batch is sent again with a plan of its own, perhaps on another branch.
    NeedsPlan(Option<StandIn>),
    Rejected(PushError),
}

impl<E: Into<PushError>> From<E> for Unsent {
    fn from(error: E) -> Self {
        Self::Rejected(error.into())
    }
}

impl Sender<'_> {
    /// None: planned on their own, no updates are left.
    pub(super) fn send(
        &self,
        shared: &Arc<Plan>,
        route: &Route,
        batch: &Batch,
    ) -> Result<Option<Sent>, Unsent> {
        self.check_going_on()?;
        let mut others = shared.updates.iter().filter(|update| !batch.updates.contains(update.id()));
        let is_mixed = others.any(|update| files(update).any(|file| batch.files.contains(file)));
        let plan =
            if is_mixed { batch.alone.clone().ok_or(Unsent::NeedsPlan(None))?? } else { Arc::clone(shared) };
        let mut payload = self.payload(&plan, route, batch)?;
        if payload.updates.is_empty() {
            return Ok(None);
        }

        let (remotes, remote) = (&self.remotes, &batch.base.mirror.remote);
        let mut review = None;
        if let Some(wanted) = &route.review {
            let project = Project::open(remotes, remote, wanted.forge)?;
            let requests = Requests { project, base: &route.base, head: &route.branch };
            match requests.standing(&payload.updates)? {
                Standing::Settled(hold) => {
                    let (updates, fate) = (payload.ids(), Fate::Stopped(Status::Held, hold));
                    return Ok(Some(Sent { updates, plan: Arc::clone(&plan), fate, receipt: None }));
                }
                Standing::Wanted { open, turned_down } => {
                    review = Some(Review { requests, open, turned_down, labels: &wanted.labels })
                }
            }
        }
        review.iter_mut().try_for_each(|it| it.prepare_for(&payload.changes()))?;
        let mut landed = self.land(route, batch, &mut payload)?;
        if payload.updates.is_empty() {
            return Ok(None);
        }
        let (mut pull_request, mut automerge) = (None, None);
        if let Some(review) = review {
            let has_template = remotes.message_template.is_some() || route.automation.is_some();
            let proposal =
                Proposal::new(&self.message(route, &payload)?, has_template, &plan, &payload.updates);
            self.check_going_on()?;
            let published =
                review.publish(proposal, &payload.updates, landed.is_alone.then_some(&landed.commit))?;
            if published.is_behind && !landed.pushed {
                landed = self.push(route, batch, &payload, &batch.base.tree, Some(&landed.commit))?;
            }
            (pull_request, automerge) = (Some(published.page), published.automerge);
        }
        let receipt = Receipt {
            url: remote.address.url.clone(),
            base: route.base.clone(),
            branch: route.branch.clone(),
            commit: landed.commit,
            pushed: landed.pushed,
            pull_request,
            automerge,
            updates: payload.ids(),
        };
        let fate = if route.is_direct() { Fate::Pushed } else { Fate::Proposed };
        Ok(Some(Sent { updates: payload.ids(), plan: Arc::clone(&plan), fate, receipt: Some(receipt) }))
    }

    /// Asked again before each write, since fetching, signing and a forge can all take long.
    pub(super) fn check_going_on(&self) -> Answer<()> {
        (self.goes_on)()
            .then_some(())
            .ok_or_else(|| Failure::new(Code::PushFailed, "the delivery was called off"))
    }

    /// Makes the route's branch hold the payload. Updates that it cannot take leave the payload.
    fn land(&self, route: &Route, batch: &Batch, payload: &mut Payload<'_>) -> Result<Landed, Unsent> {
        let (mirror, base) = (&batch.base.mirror, &batch.base.tree);
        if route.is_direct() {
            return self.push(route, batch, payload, base, Some(&base.commit));
        }
        let Some(branch) = mirror.refs.branch(&route.branch) else {
            return self.push(route, batch, payload, base, None);
        };
        let tip = mirror.commit(&branch)?;
        if route.is_ours
            && let Some(change) = sealed_change(&mirror.remote, &tip)?
        {
            if change == payload.fingerprint() {
                return Ok(Landed { commit: tip, pushed: false, is_alone: true });
            }
            return self.push(route, batch, payload, base, Some(&tip));
        }

        // Others may have work on this branch, so the updates are planned anew on top of it.
        let tree = mirror.tree(&branch)?;
        // What the branch has already is only on its way if a merge would still bring it.
        let check_unmerged = || {
            if !mirror.remote.has_merged(&batch.base.revision, &base.commit, &branch, &tip) {
                return Ok(());
            }
            Err(out_of_date(format!(
                "{} was merged into {}, where its change was undone",
                route.branch, route.base
            )))
        };
        if payload.is_in(&tree, batch, |file| Some(&file.after))? {
            check_unmerged()?;
            return Ok(Landed { commit: tip, pushed: false, is_alone: false });
        }
        let (repository, base, branch) = (route.repository.clone(), route.base.clone(), route.branch.clone());
        let stand_in = StandIn { repository, base, branch, inputs: batch.files.clone() };
        let plan = batch.on_branch.clone().ok_or(Unsent::NeedsPlan(Some(stand_in)))??;
        let takes = |update: &&Update| matches!(update.status, Status::Updated | Status::Current);
        let taken: BTreeMap<_, _> = plan.updates.iter().filter(takes).map(|it| (it.id(), it)).collect();
        payload.updates.retain(|update| taken.contains_key(update.id()));
        for (update, there) in payload.updates.iter().filter_map(|it| Some((it, taken.get(it.id())?))) {
            check_same_choice(update, there, &route.branch).map_err(PushError::Declined)?;
        }
        let lacking = self.payload(&plan, route, batch)?;
        if lacking.updates.len() < payload.updates.len() {
            check_unmerged()?;
        }
        if lacking.updates.is_empty() {
            return Ok(Landed { commit: tip, pushed: false, is_alone: false });
        }
        self.push(route, batch, &lacking, &tree, Some(&tip))
    }

    /// `tip` is where the branch is now.
    fn push(
        &self,
        route: &Route,
        batch: &Batch,
        payload: &Payload<'_>,
        parent: &Tree,
        tip: Option<&str>,
    ) -> Result<Landed, Unsent> {
        let (remotes, remote) = (&self.remotes, &batch.base.mirror.remote);
        // Two logins fetch at different moments, and the plan had the text from the first.
        if !payload.is_in(parent, batch, |file| file.before.as_deref())? {
            let message = format!("{} of {} changed while it was read", route.branch, remote.address.url);
            return Err(
                PushError::Overtaken(Failure::new(Code::PushRejected, message).help("run again")).into()
            );
        }
        let builds_on_tip = tip == Some(&parent.commit);
        let change = (route.is_ours && !builds_on_tip).then(|| payload.fingerprint());
        let draft = Draft {
            parent,
            files: payload.files.iter().map(|(name, file)| (name.as_str(), file.after.as_str())).collect(),
            message: &self.message(route, payload)?,
            change: change.as_deref(),
        };
        let commit = draft.commit(remote, &remotes.authorship.under(route.automation.as_ref()))?;
        self.check_going_on()?;
        // An update that its gates no longer admit is planned again, and then held.
        let live = self.live.map(|it| it as &dyn Provider);
        payload.updates.iter().try_for_each(|update| update.recheck(live)).map_err(PushError::Overtaken)?;
        let written: Vec<_> = payload.updates.iter().flat_map(|update| update.written()).cloned().collect();
        let journal = if route.is_direct() { self.journal } else { None };
        journal.map_or(Ok(()), |journal| journal.intend(&written, &parent.commit))?;
        let pushed = remote.push(&commit, &route.branch, tip, change.is_some());
        if let Some(journal) = journal
            && pushed.is_err()
        {
            journal.withdraw(&parent.commit);
        }
        Ok(pushed.map(|()| Landed { commit, pushed: true, is_alone: change.is_some() })?)
    }

    fn message(&self, route: &Route, payload: &Payload<'_>) -> Answer<String> {
        match &route.automation {
            Some(automation) => automation::message(automation, &payload.updates),
            None => words::message(self.remotes.message_template.as_deref(), &payload.changes()),
        }
    }

    fn payload<'p>(&self, plan: &'p Plan, route: &Route, batch: &Batch) -> Answer<Payload<'p>> {
        let is_ours =
            |update: &&Update| update.status == Status::Updated && batch.updates.contains(update.id());
        let updates: Vec<_> = plan.updates.iter().filter(is_ours).collect();
        let prefix = format!("{}@{}:", route.repository, route.base);
        let names: BTreeSet<_> = updates.iter().flat_map(|update| files(update)).collect();
        let changed = plan.files().iter().filter(|file| names.contains(&*file.name));
        let changed = changed.filter_map(|file| Some((file.name.strip_prefix(&prefix)?.to_owned(), file)));
        if let Some(stray) =
            updates.iter().find(|update| !files(update).any(|file| file.starts_with(&prefix)))
        {
            let message = format!("planned again, `{}` no longer changes {prefix}", stray.alias);
            return Err(Failure::new(Code::CommitFailed, message.trim_end_matches(':')));
        }
        Ok(Payload { updates, files: changed.collect() })
    }
}

/// The report is of the base's plan, so a branch with other rules or another current tag must not
/// quietly get something else.
fn check_same_choice(update: &Update, there: &Update, branch: &str) -> Answer<()> {
    match (&update.to, there.to.as_ref().or(there.from.as_ref())) {
        (Some(wanted), Some(got)) if wanted != got => {
            let message = format!("`{}` is to be {wanted}, but on {branch} it would be {got}", update.alias);
            Err(out_of_date(message))
        }
        _ => Ok(()),
    }
}

pub(super) fn out_of_date(message: String) -> Failure {
    Failure::new(Code::CommitFailed, message).help("merge the base into that branch, or delete it")
}

impl Payload<'_> {
    fn ids(&self) -> BTreeSet<UpdateId> {
        self.updates.iter().map(|update| update.id().clone()).collect()
    }

    fn changes(&self) -> Vec<Change> {
        self.updates.iter().map(|update| Change::of(update)).collect()
    }

    /// Equal for as long as the same files go from the same texts to the same texts.
    fn fingerprint(&self) -> String {
        let parts = self
            .files
            .iter()
            .map(|(name, file)| [name, file.before.as_deref().unwrap_or_default(), &file.after]);
        fingerprint(parts.flatten())
    }

    /// Whether a tree has each file with the text that `side` picks.
    fn is_in(&self, tree: &Tree, batch: &Batch, side: fn(&FileChange) -> Option<&str>) -> Answer<bool> {
        let remote = &batch.base.mirror.remote;
        tree.preload(remote, self.files.keys().map(String::as_str))?;
        for (name, file) in &self.files {
            if tree.text(remote, name)?.as_deref() != side(file) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

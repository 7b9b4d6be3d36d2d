//! One batch: its commit, its push and its pull request.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use tagwright::{FileChange, Plan, Status, Update, UpdateId};
use tagwright_facts::{Answer, Failure};

use super::outcome::{Fate, Receipt};
use super::route::{Batch, Route, files};
use super::words::{self, Change};
use super::{Delivery, automation};
use crate::forge::{Proposal, Requests, Standing};
use crate::hash::fingerprint;
use crate::remote::commit::{Draft, sealed_change};
use crate::remote::connection::Rebuff;
use crate::remote::snapshot::StandIn;
use crate::remote::tree::Tree;

/// What one plan does to one branch.
struct Cargo<'p> {
    updates: Vec<&'p Update>,
    /// By name in the repository.
    files: BTreeMap<String, &'p FileChange>,
}

/// The commit that a branch is at.
struct Landed {
    commit: String,
    pushed: bool,
}

impl Delivery<'_> {
    /// Records the fate of the batch's updates, unless it fails.
    pub(super) fn send(&mut self, shared: &Rc<Plan>, route: &Route, batch: &Batch) -> Result<(), Rebuff> {
        self.check_going_on()?;
        let mut others = shared.updates.iter().filter(|update| !batch.updates.contains(update.id()));
        let is_mixed = others.any(|update| files(update).any(|file| batch.files.contains(file)));
        let plan = if is_mixed { self.plan_alone(batch, None)? } else { Rc::clone(shared) };
        let mut cargo = self.cargo(&plan, route, batch)?;
        if cargo.updates.is_empty() {
            return Ok(());
        }

        let (remotes, remote) = (self.planning.remotes, &batch.base.mirror.remote);
        let mut review = None;
        if let Some(wanted) = &route.review {
            let requests = Requests::new(remotes, remote, wanted.forge, &route.base, &route.branch)?;
            match requests.standing(&cargo.changes())? {
                Standing::Settled(hold) => {
                    self.ledger.record(&cargo.ids(), &plan, &Fate::Stopped(Status::Held, hold));
                    return Ok(());
                }
                Standing::Wanted(open) => review = Some((requests, open, &wanted.labels)),
            }
        }
        let landed = self.land(route, batch, &mut cargo)?;
        if cargo.updates.is_empty() {
            return Ok(());
        }
        let mut pull_request = None;
        if let Some((requests, open, labels)) = review {
            let has_template = remotes.message_template.is_some() || route.automation.is_some();
            let proposal = Proposal::new(&self.message(route, &cargo)?, has_template, &cargo.changes());
            self.check_going_on()?;
            pull_request = Some(requests.publish(open, &proposal, labels)?);
        }
        self.ledger.record(
            &cargo.ids(),
            &plan,
            if route.is_direct() { &Fate::Pushed } else { &Fate::Proposed },
        );
        self.ledger.receipts.push(Receipt {
            url: remote.address.url.clone(),
            base: route.base.clone(),
            branch: route.branch.clone(),
            commit: landed.commit,
            pushed: landed.pushed,
            pull_request,
            updates: cargo.ids(),
        });
        Ok(())
    }

    /// Asked again before each write, since fetching, signing and a forge can all take long.
    fn check_going_on(&self) -> Answer<()> {
        (self.goes_on)()
            .then_some(())
            .ok_or_else(|| Failure::new("push-failed", "the delivery was called off"))
    }

    /// Makes the route's branch hold the cargo. Updates that it cannot take leave the cargo.
    fn land(&mut self, route: &Route, batch: &Batch, cargo: &mut Cargo<'_>) -> Result<Landed, Rebuff> {
        let (mirror, base) = (&batch.base.mirror, &batch.base.tree);
        if route.is_direct() {
            return self.push(route, batch, cargo, base, Some(&base.commit));
        }
        let Some(branch) = mirror.refs.branch(&route.branch) else {
            return self.push(route, batch, cargo, base, None);
        };
        let tip = mirror.commit(&branch)?;
        if route.is_ours
            && let Some(change) = sealed_change(&mirror.remote, &tip)?
        {
            if change == cargo.fingerprint() {
                return Ok(Landed { commit: tip, pushed: false });
            }
            return self.push(route, batch, cargo, base, Some(&tip));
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
        if cargo.is_in(&tree, batch, |file| Some(&file.after))? {
            check_unmerged()?;
            return Ok(Landed { commit: tip, pushed: false });
        }
        let (repository, base, branch) = (route.repository.clone(), route.base.clone(), route.branch.clone());
        let stand_in = StandIn { repository, base, branch, inputs: batch.files.clone() };
        let plan = self.plan_alone(batch, Some(stand_in))?;
        let takes = |update: &&Update| matches!(update.status, Status::Updated | Status::Current);
        let taken: BTreeMap<_, _> = plan.updates.iter().filter(takes).map(|it| (it.id(), it)).collect();
        cargo.updates.retain(|update| taken.contains_key(update.id()));
        for (update, there) in cargo.updates.iter().filter_map(|it| Some((it, taken.get(it.id())?))) {
            check_same_choice(update, there, &route.branch).map_err(Rebuff::Declined)?;
        }
        let lacking = self.cargo(&plan, route, batch)?;
        if lacking.updates.len() < cargo.updates.len() {
            check_unmerged()?;
        }
        if lacking.updates.is_empty() {
            return Ok(Landed { commit: tip, pushed: false });
        }
        self.push(route, batch, &lacking, &tree, Some(&tip))
    }

    /// `tip` is where the branch is now.
    fn push(
        &self,
        route: &Route,
        batch: &Batch,
        cargo: &Cargo<'_>,
        parent: &Tree,
        tip: Option<&str>,
    ) -> Result<Landed, Rebuff> {
        let (remotes, remote) = (self.planning.remotes, &batch.base.mirror.remote);
        // Two logins fetch at different moments, and the plan had the text from the first.
        if !cargo.is_in(parent, batch, |file| file.before.as_deref())? {
            let message = format!("{} of {} changed while it was read", route.branch, remote.address.url);
            return Err(Rebuff::Overtaken(Failure::new("push-rejected", message).help("run again")));
        }
        let builds_on_tip = tip == Some(&parent.commit);
        let change = (route.is_ours && !builds_on_tip).then(|| cargo.fingerprint());
        let draft = Draft {
            parent,
            files: cargo.files.iter().map(|(name, file)| (name.as_str(), file.after.as_str())).collect(),
            message: &self.message(route, cargo)?,
            change: change.as_deref(),
        };
        let commit = draft.commit(remote, &remotes.authorship.under(route.automation.as_ref()))?;
        self.check_going_on()?;
        let written: Vec<_> = cargo.updates.iter().flat_map(|update| update.written()).cloned().collect();
        let journal = self.journal.filter(|_| route.is_direct());
        journal.map_or(Ok(()), |journal| journal.intend(&written, &parent.commit))?;
        let pushed = remote.push(&commit, &route.branch, tip, change.is_some());
        journal.filter(|_| pushed.is_err()).into_iter().for_each(|journal| journal.withdraw(&parent.commit));
        pushed.map(|()| Landed { commit, pushed: true })
    }

    fn message(&self, route: &Route, cargo: &Cargo<'_>) -> Answer<String> {
        match &route.automation {
            Some(automation) => automation::message(automation, &cargo.updates),
            None => words::message(self.planning.remotes.message_template.as_deref(), &cargo.changes()),
        }
    }

    /// Plans a batch without the other updates, and records what that says of those it now stops.
    fn plan_alone(&mut self, batch: &Batch, stand_in: Option<StandIn>) -> Answer<Rc<Plan>> {
        let mut options = self.planning.options.clone();
        options.only = Some(batch.updates.clone());
        let branch = stand_in.as_ref().map(|stand_in| stand_in.branch.clone());
        let other = stand_in.map(|stand_in| self.planning.snapshot.with(stand_in));
        let plan =
            Rc::new((self.planning.planner)(other.as_ref().unwrap_or(&self.planning.snapshot), &options)?);
        for id in &batch.updates {
            let update = plan.updates.iter().find(|update| update.id() == id);
            match (update.map(|update| update.status), &branch) {
                (Some(Status::Updated), _) | (Some(Status::Current), Some(_)) => {}
                // The rule works on the base, so the advice of this refusal would mislead.
                (Some(Status::Refused), Some(branch)) => {
                    let reason = update.map_or("", |update| &update.reason);
                    self.ledger.stop(id, &out_of_date(format!("on {branch}, {reason}")));
                }
                (Some(_), _) => self.ledger.record([id], &plan, &Fate::Passed),
                (None, _) => {
                    self.ledger
                        .stop(id, &out_of_date("the image is not configured on the push branch".into()));
                }
            }
        }
        Ok(plan)
    }

    fn cargo<'p>(&self, plan: &'p Plan, route: &Route, batch: &Batch) -> Answer<Cargo<'p>> {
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
            return Err(Failure::new("commit-failed", message.trim_end_matches(':')));
        }
        Ok(Cargo { updates, files: changed.collect() })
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

fn out_of_date(message: String) -> Failure {
    Failure::new("commit-failed", message).help("merge the base into that branch, or delete it")
}

impl Cargo<'_> {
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

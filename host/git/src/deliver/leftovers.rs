//! Open pull requests whose changes a plan no longer makes.

use std::collections::{BTreeMap, HashMap, HashSet};

use tagwright::{Plan, Status, Update};
use tagwright_facts::{Answer, Failure};
use tagwright_syntax::Code;
use tagwright_syntax::write_back::Branches;

use super::ledger::Receipt;
use super::route::{self, OUR_BRANCHES};
use super::send::Sender;
use super::words::Change;
use crate::forge::proposal::Listed;
use crate::forge::{Forge, Project};
use crate::remote::snapshot::{Snapshot, View};

/// What was done about them.
#[derive(Default)]
pub(super) struct Tidied {
    /// The pages of the requests that were closed.
    pub(super) closed: Vec<String>,
    pub(super) failures: Vec<Failure>,
}

/// Closes each request that the base has overtaken, and takes back the merge of one whose update is held, is
/// no longer wanted, or has moved to another request. A failed update tells nothing, so its request stays as it is.
pub(super) fn tidy(sender: &Sender<'_>, snapshot: &Snapshot, plan: &Plan, receipts: &[Receipt]) -> Tidied {
    let (mut by_base, mut tidied) = (BTreeMap::<_, (View, Vec<&Update>)>::new(), Tidied::default());
    let in_use: HashSet<_> = receipts.iter().map(|it| it.branch.as_str()).collect();
    for update in plan.updates.iter().filter(|it| it.status != Status::Failed) {
        let Some((forge, file)) = update.setting("pull-request").zip(update.file.as_deref()) else {
            continue;
        };
        // What cannot be opened for a push is reported once there is something to push.
        let Ok(Some(view)) = route::view(update, file, snapshot) else { continue };
        let has_named_branch =
            update.status != Status::Updated && Branches::parse(update.setting("git-branch")).push.is_some();
        let is_left_over = |branch: &str| branch.starts_with(OUR_BRANCHES) && !in_use.contains(branch);
        if has_named_branch || view.mirror.refs.branches().any(is_left_over) {
            let remote = &view.mirror.remote;
            let key = (
                remote.address.repository.clone(),
                view.revision.label().to_owned(),
                remote.access.clone(),
                forge,
            );
            by_base.entry(key).or_insert((view, Vec::new())).1.push(update);
        }
    }
    for ((.., forge), (view, updates)) in by_base {
        let project = Project::open(&sender.remotes, &view.mirror.remote, Forge::named(forge));
        let done = project
            .and_then(|project| tidy_base(sender, &project, &view, &updates, receipts, &mut tidied.closed));
        tidied.failures.extend(done.err());
    }
    tidied
}

fn tidy_base(
    sender: &Sender<'_>,
    project: &Project<'_>,
    view: &View,
    updates: &[&Update],
    receipts: &[Receipt],
    closed: &mut Vec<String>,
) -> Answer<()> {
    let by_image: HashMap<_, _> = updates.iter().map(|update| (Listed::of(update).image, *update)).collect();
    let mut open = project.open_to(view.revision.label())?;
    open.retain(|request| receipts.iter().all(|it| it.pull_request.as_ref() != Some(&request.page)));
    for mut request in open {
        let listed = Listed::all_in(&request.body);
        let found: Vec<_> = listed.iter().filter_map(|it| Some((it, *by_image.get(&it.image)?))).collect();
        if found.is_empty() {
            continue;
        }
        sender.check_going_on()?;
        project.cancel_merge(&mut request)?;
        let is_overtaken = |(was, now): &(&Listed, &Update)| {
            let has_none_better = now.status == Status::Current
                || now.code.as_ref().is_some_and(|it| *it == Code::WouldDowngrade);
            let base = Listed::of(now).from;
            base == was.to || has_none_better && base != was.from
        };
        if found.len() == listed.len() && found.iter().all(is_overtaken) {
            project.close(&request, &reason(found.iter().map(|(_, update)| Change::of(update))))?;
            closed.push(request.page);
        }
    }
    Ok(())
}

fn reason(current: impl Iterator<Item = Change>) -> String {
    let lines: String =
        current.map(|it| format!("\n- `{}` of `{}` is at `{}`", it.alias, it.application, it.old)).collect();
    format!("Closed by tagwright, since the base branch has overtaken this request:\n{lines}")
}

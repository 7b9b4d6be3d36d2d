//! Which commit each update of a plan belongs in.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use tagwright::{Automation, Plan, Status, Update, UpdateId};
use tagwright_facts::{Answer, Failure};
use tagwright_syntax::Code;
use tagwright_syntax::write_back::{Branches, Method};

use super::automation;
use super::words::{self, Change};
use crate::forge::Forge;
use crate::hash::fingerprint;
use crate::remote::snapshot::{Purpose, Snapshot, View};

/// What the branches that we name start with.
pub(super) const OUR_BRANCHES: &str = "tagwright/";

/// Where a commit goes. Updates with equal routes share one.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Route {
    pub(super) repository: String,
    /// The branch that was read.
    pub(super) base: String,
    /// The branch that is pushed to.
    pub(super) branch: String,
    /// Whether we chose the name of `branch`, so that nothing else follows it.
    pub(super) is_ours: bool,
    pub(super) review: Option<Reviewed>,
    pub(super) automation: Option<Automation>,
    access: String,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Reviewed {
    /// None: it is to be recognised.
    pub(super) forge: Option<Forge>,
    pub(super) labels: BTreeSet<String>,
}

/// The updates of one commit.
pub(super) struct Batch {
    pub(super) base: View,
    pub(super) updates: BTreeSet<UpdateId>,
    /// The files that they change, by their names in the plan.
    pub(super) files: BTreeSet<String>,
    /// Their plan without the other updates, once it was needed.
    pub(super) alone: Option<Answer<Arc<Plan>>>,
    /// The same on top of the branch that they are pushed to.
    pub(super) on_branch: Option<Answer<Arc<Plan>>>,
}

#[derive(Default)]
pub(super) struct Routing {
    pub(super) batches: BTreeMap<Route, Batch>,
    /// Updates that cannot be delivered.
    pub(super) withheld: BTreeMap<UpdateId, Failure>,
}

pub(super) fn route(plan: &Plan, snapshot: &Snapshot) -> Routing {
    let updated = || plan.updates.iter().filter(|update| update.status == Status::Updated);
    let mut by_resource = HashMap::<_, Vec<_>>::new();
    updated().for_each(|update| by_resource.entry(&update.resource).or_default().push(update));
    let mut first_files = HashMap::new();
    for (group, file) in updated().filter_map(|update| update.group().zip(files(update).min())) {
        first_files.entry(group).and_modify(|first| *first = file.min(*first)).or_insert(file);
    }
    let mut routing = Routing::default();
    for update in updated() {
        let siblings = by_resource.get(&update.resource).map_or(&[][..], Vec::as_slice);
        // A group is reviewed together.
        let first_file = update.group().and_then(|group| first_files.get(group).copied());
        let target = first_file.or_else(|| files(update).min()).unwrap_or_default();
        match routes(update, siblings, target, snapshot) {
            Err(failure) => _ = routing.withheld.insert(update.id().clone(), failure),
            Ok(routes) => {
                for (route, base, file) in routes {
                    let empty = || Batch {
                        base,
                        updates: BTreeSet::new(),
                        files: BTreeSet::new(),
                        alone: None,
                        on_branch: None,
                    };
                    let batch = routing.batches.entry(route).or_insert_with(empty);
                    batch.updates.insert(update.id().clone());
                    batch.files.insert(file.to_owned());
                }
            }
        }
    }
    routing
}

pub(super) fn files(update: &Update) -> impl Iterator<Item = &str> {
    update.documents().map(|(file, _)| file)
}

/// The branch that holds a file, opened with an update's login. None: the file was not fetched.
pub(super) fn view(update: &Update, file: &str, snapshot: &Snapshot) -> Answer<Option<View>> {
    let Some(mut path) = snapshot.origin(file, update.grant()) else { return Ok(None) };
    (path.grant, path.method) = (update.grant().map(str::to_owned), update.git_method().map(str::to_owned));
    path.project = update.project().map(str::to_owned);
    snapshot.view(&path, Purpose::Push).map(Some)
}

/// A route for each file of an update. None at all: the update is the caller's to deliver.
fn routes<'u>(
    update: &'u Update,
    siblings: &[&Update],
    target: &str,
    snapshot: &Snapshot,
) -> Answer<Vec<(Route, View, &'u str)>> {
    let (mut routes, mut local) = (Vec::new(), None);
    for file in files(update) {
        let Some(base) = view(update, file, snapshot)? else {
            local = Some(file);
            continue;
        };
        update.automation().map_or(Ok(()), |it| automation::check(it, update, &snapshot.remotes))?;
        routes.push((Route::new(update, siblings, target, &base)?, base, file));
    }
    match (local, routes.first()) {
        (Some(local), Some((_, _, remote))) => {
            let message = format!("the change is split between {local}, which is not pushed, and {remote}");
            Err(Failure::lasting(Code::SplitWrite, message).help("keep all of the image's values in git"))
        }
        (Some(local), None) if update.setting("pull-request").is_some() => {
            let message = format!(
                "the change is to be reviewed in a pull request, but {local} is in no fetched repository"
            );
            Err(Failure::lasting(Code::UnsupportedSetting, message).help(
                "write to a file of a source, or run in a checkout in which that file is as it was pushed",
            ))
        }
        _ => Ok(routes),
    }
}

impl Route {
    /// `target` is the file that a pull request is named after.
    fn new(update: &Update, siblings: &[&Update], target: &str, view: &View) -> Answer<Self> {
        let remote = &view.mirror.remote;
        let branches = Branches::parse(update.setting("git-branch"));
        let base = base(view, branches.base)?.to_owned();
        let review = Reviewed::of(update);
        let repository = remote.address.repository.clone();
        let mut route = Self {
            repository,
            branch: base.clone(),
            base,
            is_ours: false,
            review,
            automation: update.automation().cloned(),
            access: remote.access.clone(),
        };
        if let Some(template) = branches.push {
            let alike =
                siblings.iter().filter(|other| other.setting("git-branch") == update.setting("git-branch"));
            let changes: Vec<_> = alike.map(|update| Change::of(update)).collect();
            route.branch = words::branch(template, &changes)?;
        } else if route.review.is_some() {
            // The name covers the grant and the method. Two logins must not take turns to replace it.
            (route.branch, route.is_ours, route.access) = (head(target, update, &route), true, String::new());
        }
        if route.review.is_some() && route.branch == route.base {
            let message = format!("a pull request cannot go from `{0}` to `{0}`", route.base);
            return Err(
                Failure::lasting(Code::InvalidRule, message).help("remove the push branch from `git-branch`")
            );
        }
        Ok(route)
    }

    /// Whether a commit takes effect as soon as it is pushed.
    pub(super) fn is_direct(&self) -> bool {
        self.branch == self.base
    }
}

impl Reviewed {
    fn of(update: &Update) -> Option<Self> {
        let forge = Forge::named(update.setting("pull-request")?);
        let labels = update.setting("pull-request-labels").unwrap_or_default().split(',').map(str::trim);
        Some(Self { forge, labels: labels.filter(|label| !label.is_empty()).map(str::to_owned).collect() })
    }
}

/// The branch that was read, if it is the one that `git-branch` names.
fn base<'v>(view: &'v View, named: Option<&str>) -> Answer<&'v str> {
    let url = &view.mirror.remote.address.url;
    let not_read = |message: String| Failure::lasting(Code::TargetNotRead, message);
    let Some(branch) = view.revision.branch() else {
        let message =
            format!("the source follows {} of {url}, which no commit can change", view.revision.name);
        return Err(not_read(message).help("make the source follow a branch"));
    };
    if let Some(named) = named
        && named != branch
        && named != view.revision.name
    {
        let message = format!(
            "the commit would go to the branch `{named}` of {url}, but the file is read from `{branch}`"
        );
        return Err(not_read(message).help(format!("remove `git-branch`, or set its base to `{branch}`")));
    }
    Ok(branch)
}

/// The branch of a target's pull request, which is the same whatever the tags are.
fn head(target: &str, update: &Update, route: &Route) -> String {
    let labels = route.review.iter().flat_map(|review| &review.labels).map(String::as_str);
    let secret =
        update.git_method().and_then(Method::parse).and_then(Method::into_secret).map(|it| it.to_string());
    let asker = [update.grant(), secret.as_deref()].map(Option::unwrap_or_default);
    let key = fingerprint([target].into_iter().chain(asker).chain(labels));
    let path = target.rsplit(':').next().unwrap_or(target);
    let words: Vec<_> =
        path.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    format!("{OUR_BRANCHES}{:.60}-{key:.12}", words.join("-"))
}

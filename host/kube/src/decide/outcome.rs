//! What became of one image in a cycle.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use jiff::SignedDuration;
use tagwright::{Checkout, Failure, Plan, Severity, Status, Timestamp, Update, Version};
use tagwright_git::{Automerge, Receipt};
use tagwright_syntax::Code;
use tagwright_syntax::repository::normalize_url;
use tagwright_syntax::write_back::Branches;

use super::reset::{self, Undoer};
use super::rollout;
use super::scope::Scope;
use crate::cluster::Object;
use crate::fingerprint;

const FIRST_LOOK: SignedDuration = SignedDuration::from_secs(5);
const REMOVED: &str = "the value that was written is gone, and it is not known whether a person or the ApplicationSet \
                       removed it; if it was no person, check the ignore rule and the policy of the set's controller";

/// An update of a plan, as far as events, statuses and the history care.
#[derive(Clone, Debug)]
pub(crate) struct Outcome {
    /// Names the image from cycle to cycle.
    pub(crate) id: String,
    /// The key of the object that is its resource, or generates it.
    pub(crate) input: String,
    /// Where its events go.
    pub(crate) subject: Arc<Object>,
    /// The key of its rule resource.
    pub(crate) rule: Option<String>,
    /// As `Application/shop`. It may not exist yet.
    pub(crate) resource: String,
    pub(crate) alias: String,
    pub(crate) image: String,
    /// Whether it writes to git, and the normalised URL that its rule names for that.
    pub(crate) uses_git: bool,
    pub(crate) git_repository: Option<String>,
    pub(crate) status: Status,
    /// Empty if it is updated or current.
    pub(crate) code: String,
    /// Versions, as `tag@digest`. Empty if there is none.
    pub(crate) from: String,
    pub(crate) to: String,
    /// Why, and what to do.
    pub(crate) reason: String,
    /// Other codes, each with its text.
    pub(crate) warnings: Vec<(String, String)>,
    /// When a better version stops waiting.
    pub(crate) next_check: Option<Timestamp>,
    /// The resources that its gates have read, as `NAMESPACE/NAME`.
    pub(crate) follows: Vec<String>,
    /// Where it waits to be merged.
    pub(crate) proposal: Option<String>,
    pub(crate) written: Vec<(String, String)>,
    /// The normalised URLs that it writes to.
    pub(crate) repositories: BTreeSet<String>,
    /// If its value is in a generated Application, the essence of the ApplicationSet that is to spare it.
    pub(crate) spared_by: Option<String>,
    /// Whether it is held as rolled back, although that ApplicationSet did it.
    pub(crate) is_reset: bool,
    /// A fingerprint of the object or repository that the update writes to, which shows whether anyone has
    /// changed it. Empty if the update writes nothing, or waits to be merged.
    pub(crate) witness: String,
    /// Whether `drive-rollout` is on, and whether this change needs it.
    pub(crate) may_drive: bool,
    pub(crate) would_stall: bool,
    /// Whether its Application's last sync has failed in a RollingSync.
    pub(crate) is_halted: bool,
}

impl Outcome {
    /// Those of a plan's updates that are its scope's own, and are not pending.
    pub(crate) fn all<'a>(plan: &'a Plan, scope: &Scope) -> Vec<(&'a Update, Self)> {
        // Of the updates that share one edit, only the one that made it is warned.
        let warned = plan
            .updates
            .iter()
            .filter(|update| update.diagnostics().iter().any(|it| it.code == Code::RollingsyncStall));
        let stalling: HashSet<_> = warned.flat_map(Update::documents).collect();
        let of = |update: &'a Update| {
            let would_stall = update.documents().any(|document| stalling.contains(&document));
            Some((
                update,
                Self { would_stall, witness: witness(update, plan, scope), ..Self::of(update, scope)? },
            ))
        };
        plan.updates.iter().filter_map(of).collect()
    }

    fn of(update: &Update, scope: &Scope) -> Option<Self> {
        if update.is_unused() || update.code.as_ref().is_some_and(|code| *code == Code::Pending) {
            return None;
        }
        let input = scope.own(update.input())?;
        let (code, version) = (update.code.clone().unwrap_or_default(), |it: &Option<Version>| {
            it.iter().map(Version::to_string).collect()
        });
        let set = scope.application_set_of(input).unwrap_or(input);
        let subject = scope.subject(input, update.resource.as_ref());
        let of_owner = || set.metadata["annotations"]["tagwright.dev/drive-rollout"].as_str();
        let may_drive = update
            .setting("drive-rollout")
            .or_else(of_owner)
            .is_some_and(|on| on.trim().eq_ignore_ascii_case("true"));
        let (own, others): (Vec<_>, Vec<_>) = update.diagnostics().iter().partition(|it| it.code == code);
        let warnings = others
            .into_iter()
            .filter(|it| it.severity != Severity::Note && !(may_drive && it.code == Code::RollingsyncStall));
        let mut warnings: Vec<_> =
            warnings.map(|it| (it.code.clone(), with_help(&it.message, it.help.as_deref()))).collect();
        let (spared_by, undoer) = reset::in_generated(update, scope).unzip();
        let undoer = undoer.flatten();
        warnings.extend((undoer == Some(Undoer::Unknown)).then(|| (code.clone(), REMOVED.to_owned())));
        let name = (
            input.uid(),
            update.resource.as_ref().map(|id| (&id.kind, &id.name)),
            &update.alias,
            &update.image,
        );
        let files = update.documents().map(|(file, _)| file).filter(|file| scope.input(file).is_none());
        Some(Self {
            id: if input.kind().is_automation() {
                fingerprint(&(name, &update.resource, &update.file, update.pointer()))
            } else {
                fingerprint(&name)
            },
            repositories: files.filter_map(|file| Some(file.split_once('@')?.0.to_owned())).collect(),
            spared_by,
            is_reset: undoer == Some(Undoer::Set),
            input: input.key.clone(),
            is_halted: rollout::is_halted(subject, set),
            subject: Arc::clone(subject),
            rule: update.rule_resource().map(|id| input.neighbour(id)),
            resource: resource_name(update, input),
            alias: update.alias.clone(),
            image: update.image.clone(),
            uses_git: update.git_method().is_some(),
            git_repository: update.setting("git-repository").map(normalize_url),
            status: update.status,
            from: version(&update.from),
            to: version(&update.to),
            reason: with_help(&update.reason, own.first().and_then(|it| it.help.as_deref())),
            warnings,
            next_check: update.next_check,
            follows: update.resources_read().map(|it| format!("{}/{}", it.namespace, it.name)).collect(),
            proposal: None,
            written: update.written().to_vec(),
            witness: String::new(),
            may_drive,
            would_stall: false,
            code,
        })
    }

    /// Notes that the update is on a branch that no source follows, and has been for `age` milliseconds.
    pub(crate) fn wait_in(&mut self, receipt: &Receipt, age: i64, now: Timestamp) {
        let Receipt { url, branch, pull_request, automerge, .. } = receipt;
        let place = pull_request.clone().unwrap_or_else(|| format!("the branch {branch} of {url}"));
        self.proposal = Some(automerge.iter().fold(place, |place, state| format!("{place}, and {state}")));
        // No forge tells of a merge, so one that is expected is looked for, ever less often.
        if matches!(automerge, Some(Automerge::Requested | Automerge::Waiting(_))) {
            let next = now.checked_add(SignedDuration::from_millis(age / 4).max(FIRST_LOOK)).ok();
            self.next_check = self.next_check.into_iter().chain(next).min();
        }
    }

    /// Takes the update back, as it was not delivered.
    pub(crate) fn stop(&mut self, status: Status, why: &Failure) {
        (self.status, self.code, self.reason) =
            (status, why.code.clone(), with_help(&why.message, Some(&why.help)));
        self.warnings.clear();
    }

    /// Whether the image had this version when it was planned.
    pub(crate) fn shows(&self, version: &str) -> bool {
        self.from == version || self.status == Status::Current && self.to == version
    }

    /// From `STATUS FROM TO`, where `-` is none, and the status may be `held:CODE`.
    #[cfg(test)]
    pub(crate) fn sample(text: &str) -> Self {
        let words: Vec<_> = text.split(' ').map(|word| word.trim_matches('-')).collect();
        let (status, code) = words[0].split_once(':').unwrap_or((words[0], ""));
        Self {
            id: "a1".into(),
            input: String::new(),
            subject: Object::sample("Application", "shop", serde_json::json!({})),
            rule: None,
            resource: "Application/shop".into(),
            alias: "api".into(),
            image: "registry.example/api".into(),
            uses_git: false,
            git_repository: None,
            status: STATUSES.into_iter().find(|it| it.to_string() == status).unwrap(),
            code: code.into(),
            from: words[1].into(),
            to: words[2].into(),
            reason: "why".into(),
            warnings: Vec::new(),
            next_check: None,
            follows: Vec::new(),
            proposal: None,
            written: vec![("place".into(), words[2].into())],
            repositories: BTreeSet::new(),
            spared_by: None,
            is_reset: false,
            is_halted: false,
            witness: "before".into(),
            may_drive: false,
            would_stall: false,
        }
    }
}

/// The files of one automation may hold many resources of one name, and values that are in no resource.
fn resource_name(update: &Update, input: &Object) -> String {
    let file = update
        .file
        .as_deref()
        .and_then(|file| file.rsplit(':').next())
        .filter(|_| input.kind().is_automation());
    match (&update.resource, file) {
        (Some(resource), Some(file)) => format!("{resource} in {file}"),
        (Some(resource), None) => resource.to_string(),
        (None, file) => file.unwrap_or(&input.key).to_owned(),
    }
}

fn witness(update: &Update, plan: &Plan, scope: &Scope) -> String {
    let push_branch = Branches::parse(update.setting("git-branch")).push;
    let is_proposal =
        update.git_method().is_some() && (push_branch.is_some() || update.setting("pull-request").is_some());
    let Some((file, _)) = update.documents().next() else { return String::new() };
    if is_proposal {
        return String::new();
    }
    scope.own(file).map(|object| object.edits.clone()).unwrap_or_else(|| {
        let holds_file = |it: &&Checkout| file.starts_with(&format!("{}@", normalize_url(&it.url)));
        fingerprint(&plan.repositories.iter().filter(holds_file).collect::<Vec<_>>())
    })
}

pub(crate) const STATUSES: [Status; 5] =
    [Status::Updated, Status::Current, Status::Held, Status::Refused, Status::Failed];

pub(crate) fn with_help(message: &str, help: Option<&str>) -> String {
    help.filter(|help| !help.is_empty())
        .map_or_else(|| message.to_owned(), |help| format!("{message}; {help}"))
}

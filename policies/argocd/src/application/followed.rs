//! Whether Argo CD follows the repository and branch that a commit would go to.

use tagwright_guest::Code;
use tagwright_guest::syntax::repository::normalize_url;
use tagwright_guest::{Location, Path, Problem, Rule};
use tagwright_layers::files::{self, Part};

use super::scope::Scope;
use super::source::{Source, is_package};
use super::target::Target;

/// Where a source's files are read and written: what it follows or, with `indirect`, where the commit goes.
pub(super) fn root(spec: &Part, all: &[Part], rule: &Rule, target: &Target) -> Path {
    let (mut repository, mut revision) = (spec.text("/repoURL"), spec.text("/targetRevision"));
    if target.is_git() && rule.is_on("indirect") {
        let named = rule.get("git-repository").filter(|url| !url.is_empty()).unwrap_or(repository);
        let is_named =
            |spec: &Part| !is_package(spec) && files::same_repository(spec.text("/repoURL"), named);
        if is_named(spec) || !all.iter().any(is_named) {
            (repository, revision) = (named, rule.branches().base.unwrap_or(revision));
        }
    }
    Path { repository: repository.to_owned(), revision: revision.to_owned(), name: String::new() }
}

/// Refuses a write to a file if the Application would visibly not see the commit.
pub(super) fn require(scope: &Scope, at: &Location) -> Result<(), Problem> {
    let Some(file) = files::file_of(at) else { return Ok(()) };
    let reads = |source: &&Source| {
        source
            .root
            .as_ref()
            .is_some_and(|root| root.repository == file.repository && root.revision == file.revision)
    };
    first_if_all(scope.sources.iter().filter(reads), scope.rule)
        .map_or(Ok(()), |why| scope.unless_indirect(why))
}

/// Refuses a write to the file of a git generator or a parent, if that would visibly not see the commit.
/// `revision` is what the help calls its field.
pub(crate) fn require_followed(
    app: &super::Application,
    rule: &Rule,
    file: &Path,
    revision: &str,
) -> Result<(), Problem> {
    let json = serde_json::json!({"repoURL": file.repository, "targetRevision": file.revision});
    let Some(why) = mismatch(&Part { at: file.root(), json }, rule, revision) else { return Ok(()) };

    Scope::new(app, rule)?.unless_indirect(why)
}

/// Why the commit reaches none of the Application's sources, if that is so.
pub(super) fn by_no_source(scope: &Scope) -> Option<Problem> {
    let sources = scope.sources.iter().filter(|source| source.root.is_some());
    if !scope.target.is_git() || scope.rule.is_on("indirect") {
        return None;
    }
    let why = first_if_all(sources, scope.rule)?;
    scope.unless_indirect(why).err()
}

fn first_if_all<'a>(sources: impl Iterator<Item = &'a Source>, rule: &Rule) -> Option<Problem> {
    sources
        .map(|source| mismatch(&source.spec, rule, "`targetRevision`"))
        .collect::<Option<Vec<_>>>()?
        .into_iter()
        .next()
}

/// `field` is what the help calls the revision's field.
fn mismatch(spec: &Part, rule: &Rule, field: &str) -> Option<Problem> {
    let (repository, revision) = (spec.text("/repoURL"), spec.text("/targetRevision"));
    let problem = |message: String| Problem::new(Code::TargetNotRead, message);
    let other =
        rule.get("git-repository").filter(|url| !url.is_empty() && !files::same_repository(url, repository));
    if let Some(other) = other {
        let (other, own) = (normalize_url(other), normalize_url(repository));
        let message =
            format!("the commit would go to {other}, but the Application reads this file from {own}");
        return Some(problem(message).help("remove `git-repository`").setting("git-repository"));
    }
    if is_fixed(revision) {
        let message =
            format!("the Application follows `{revision}`, which is no branch, so it would not see a commit");
        return Some(
            problem(message).help(format!("set {field} to a branch")).at(&spec.at.key("targetRevision")),
        );
    }
    // Which branch `HEAD` is, only the repository knows.
    let base = rule
        .branches()
        .base
        .filter(|base| !matches!(revision, "" | "HEAD") && branch(base) != branch(revision))?;
    let message =
        format!("the commit would go to the branch `{base}`, but the Application follows `{revision}`");
    Some(
        problem(message)
            .help(format!("remove `git-branch`, or set its base to `{revision}`"))
            .setting("git-branch"),
    )
}

fn branch(revision: &str) -> &str {
    revision.strip_prefix("refs/heads/").unwrap_or(revision)
}

/// Whether a revision is visibly a commit, a tag or a range of tags.
fn is_fixed(revision: &str) -> bool {
    // A short hash could be a branch's name too, if it were a mere word or number.
    let is_mixed = revision.contains(char::is_numeric) && revision.contains(char::is_alphabetic);
    let is_commit = (matches!(revision.len(), 40 | 64) || revision.len() >= 7 && is_mixed)
        && revision.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_commit
        || revision.starts_with("refs/tags/")
        || revision.contains(['*', '^', '~', ' '])
        || revision.starts_with(['>', '<', '='])
}

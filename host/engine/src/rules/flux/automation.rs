//! `ImageUpdateAutomation`: which marked files may change, and how the change is committed.

use std::collections::BTreeMap;
use std::sync::Arc;

use tagwright_syntax::Code;
use tagwright_syntax::credential::SecretName;
use tagwright_syntax::repository::{normalize_name, normalize_url};
use tagwright_syntax::settings::Key;
use tagwright_syntax::write_back::Method;

use super::Object;
use super::root::Roots;
use crate::documents::{Library, Location, Metadata, Source};
use crate::problem::{Problem, Stop};
use crate::rules::annotations::Annotations;
use crate::rules::field::Field;
use crate::rules::selector::{Selector, only};
use crate::rules::{Draft, Setting};
use crate::{Automation, RepoFile, ResourceId};

/// An automation, with what its `GitRepository` adds.
pub(super) struct Automated {
    pub(super) id: ResourceId,
    spec: Result<Spec, Problem>,
}

/// Where an automation's files are.
#[derive(Clone)]
pub(crate) struct Followed {
    pub(crate) url: String,
    /// Empty: the default branch.
    pub(crate) branch: String,
    pub(crate) folder: String,
    /// With the Secret of the `GitRepository`.
    pub(crate) method: Method,
    /// That of the `GitRepository`.
    pub(crate) namespace: String,
}

struct Spec {
    /// Err: why its files cannot be fetched.
    followed: Result<Followed, Problem>,
    /// From the repository's root.
    folder: String,
    /// The same as the inputs' names spell it, for files in no known repository.
    inferred_folder: Option<String>,
    selector: Selector,
    /// Normalised.
    repository: Option<String>,
    branch: Option<String>,
    push_branch: Option<String>,
    is_suspended: bool,
    /// What it adds to each rule.
    settings: Vec<Setting>,
    commit: Automation,
    /// For its annotations.
    metadata: Metadata,
    root: Location,
}

impl Automated {
    pub(super) fn read(
        object: &Object,
        repository: Option<&Object>,
        library: &Library,
        roots: &Roots,
    ) -> Self {
        let own_file = library.source(&object.location.document.file);
        let spec = Spec::read(object, repository).map(|spec| Spec {
            inferred_folder: own_file.and_then(|file| roots.folder(&file.name, &spec.folder)),
            ..spec
        });
        Self { id: object.metadata.id.clone(), spec: object.doubt.clone().map_or(spec, Err) }
    }

    pub(super) fn followed(&self) -> Result<Followed, Problem> {
        self.spec.as_ref().map_err(Problem::clone)?.followed.clone()
    }

    pub(super) fn selects(&self, policy: &Object) -> bool {
        self.spec.as_ref().is_ok_and(|spec| spec.selector.matches(&policy.metadata))
    }
}

impl Spec {
    fn read(object: &Object, repository: Option<&Object>) -> Result<Self, Problem> {
        let (spec, source) = (object.spec(), repository.map(Object::spec));
        let (git, path) = (spec.get("git"), spec.get("update").get("path"));
        // A misspelled field that was passed over would widen what changes, or skip a review.
        only(&spec, &["git", "interval", "policySelector", "sourceRef", "suspend", "update"])?;
        only(&spec.get("update"), &["path", "strategy"])?;
        only(&git, &["checkout", "commit", "push"])?;
        only(&git.get("checkout"), &["ref"])?;
        only(&git.get("push"), &["branch", "options", "refspec"])?;

        let own_ref = Some(git.get("checkout").get("ref")).filter(Field::is_set);
        let branch =
            own_ref.or_else(|| Some(source.as_ref()?.get("ref"))).map(|it| branch(&it)).transpose()?;
        let (branch, push) = (branch.flatten(), git.get("push").get("branch"));
        let push_branch = filled(push.text()?).filter(|pushed| Some(pushed) != branch.as_ref());
        let route = [branch.clone().unwrap_or_default()].into_iter().chain(push_branch.clone());
        let (suspend, route) = (spec.get("suspend"), route.collect::<Vec<_>>().join(":"));
        let is_suspended = suspend.switch()? == Some(true);
        let paused = is_suspended.then(|| suspend.says("paused", "true"));
        let outside =
            || path.invalid("leaves the repository", "write a folder from its root, such as `./apps`");
        let folder = normalize_name(path.text()?).ok_or_else(outside)?;
        let missing = || {
            let help = "correct the name, and let the controller read GitRepositories in that namespace";
            spec.get("sourceRef").invalid("names a GitRepository that cannot be found", help)
        };
        Ok(Self {
            followed: repository.ok_or_else(missing).and_then(|it| followed(it, branch.as_deref(), &folder)),
            folder,
            inferred_folder: None,
            selector: Selector::new(&spec, &spec.get("name"), &spec.get("policySelector"))?,
            repository: source
                .and_then(|it| filled(it.get("url").text().ok()?))
                .map(|url| normalize_url(&url)),
            branch,
            push_branch,
            is_suspended,
            settings: [git.says("git-branch", &route)].into_iter().chain(paused).collect(),
            commit: commit(&object.metadata.id, &git)?,
            metadata: object.metadata.clone(),
            root: object.root.clone(),
        })
    }

    fn covers(&self, file: &Source) -> bool {
        let is_in = |name: &str, folder: &str| std::path::Path::new(name).starts_with(folder);
        let Some(RepoFile { url, name, .. }) = &file.stored else {
            return self.folder.is_empty() || self.inferred_folder.iter().any(|it| is_in(&file.name, it));
        };
        // A clone of a local copy may be of any repository.
        let own = url.as_deref().filter(|url| !url.starts_with("file:") && url.contains(':'));
        let is_elsewhere = own.zip(self.repository.as_ref()).is_some_and(|(a, b)| normalize_url(a) != *b);
        !is_elsewhere && is_in(name, &self.folder)
    }

    /// The branch that the file is on, if this automation neither reads nor pushes it.
    fn other_branch<'a>(&self, file: &'a Source) -> Option<&'a str> {
        let own = file.stored.as_ref().filter(|stored| !stored.is_topic)?.branch.as_ref()?;
        (own != self.branch.as_ref()? && Some(own) != self.push_branch.as_ref()).then_some(own)
    }
}

fn followed(repository: &Object, branch: Option<&str>, folder: &str) -> Result<Followed, Problem> {
    let (spec, namespace) = (repository.spec(), repository.metadata.id.namespace.clone().unwrap_or_default());
    let secret = filled(spec.get("secretRef").get("name").text()?);
    let secret = secret.map(|name| SecretName { namespace: Some(namespace.clone()), name });
    Ok(Followed {
        url: spec.get("url").required("https://git.example/ops/env.git")?.to_owned(),
        branch: branch.unwrap_or_default().to_owned(),
        folder: folder.to_owned(),
        method: secret.map_or(Method::Git, Method::GitWithSecret),
        namespace,
    })
}

/// None: the default branch.
fn branch(reference: &Field<'_>) -> Result<Option<String>, Problem> {
    let name = reference.get("name").text()?;
    let mut fixed = ["tag", "semver", "commit"].into_iter().map(|kind| reference.get(kind));
    if fixed.any(|it| it.is_set()) || !name.is_empty() && !name.starts_with("refs/heads/") {
        return Err(reference.invalid("is no branch, so no commit can change it", "give it a `branch` alone"));
    }
    Ok(filled(name.strip_prefix("refs/heads/").unwrap_or(reference.get("branch").text()?)))
}

fn commit(id: &ResourceId, git: &Field<'_>) -> Result<Automation, Problem> {
    let (commit, push) = (git.get("commit"), git.get("push"));
    let value = |field: &Field<'_>| Ok((field.name.to_owned(), field.text()?.to_owned()));
    let values = commit.get("messageTemplateValues").entries()?;
    let unsupported = ["refspec", "options"].into_iter().find(|name| push.get(name).is_set());
    Ok(Automation {
        id: id.clone(),
        author_name: commit.get("author").get("name").text()?.to_owned(),
        author_email: commit.get("author").get("email").text()?.to_owned(),
        message_template: filled(commit.get("messageTemplate").text()?),
        message_values: values.iter().map(value).collect::<Result<BTreeMap<_, _>, Problem>>()?,
        signs: commit.get("signingKey").is_set(),
        unsupported: unsupported.map(|name| format!("git.push.{name}")),
    })
}

fn filled(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

/// Puts a draft under the one of a namespace's automations that has Flux write it.
pub(super) fn govern(
    all: &[&Automated],
    policy: &Object,
    file: &Source,
    draft: &mut Draft,
) -> Result<(), Stop> {
    let mut covering = Vec::new();
    for automated in all {
        let spec = automated.spec.as_ref().map_err(|problem| problem.clone().refused())?;
        covering.extend((spec.covers(file) && spec.selector.matches(&policy.metadata)).then_some(spec));
    }
    // Where one names this very repository, those that name another are not about it.
    let own = file.stored.as_ref().and_then(|stored| stored.url.as_deref()).map(normalize_url);
    if own.is_some() && all.iter().flat_map(|it| &it.spec).any(|spec| spec.repository == own) {
        covering.retain(|spec| spec.repository.is_none() || spec.repository == own);
    }
    covering.sort_by_key(|spec| (spec.other_branch(file).is_some(), spec.is_suspended));
    let Some((spec, others)) = covering.split_first() else {
        let message = format!("no ImageUpdateAutomation covers both this file and {}", policy.metadata.id);
        let help = "check their namespace, `sourceRef`, `update.path` and `policySelector`";
        return Err(Problem::new(Code::NotAutomated, message).help(help).held());
    };
    draft.settings.extend(spec.settings.iter().cloned());
    draft.automation = Some(Arc::new(spec.commit.clone()));
    let annotations = Annotations::of(&spec.metadata, &spec.root, None);
    annotations.add_to(draft, &annotations.aliases(std::slice::from_ref(&draft.alias)), true);
    if let Some(followed) = spec.followed.as_ref().ok().filter(|_| file.is_automated) {
        draft.settings.push(Setting::new(Key::WriteBackMethod.name(), &followed.method.to_string(), None));
    }
    let id = &spec.commit.id;
    if let Some(branch) = spec.branch.iter().chain(&spec.push_branch).find(|branch| branch.contains("${")) {
        let message = format!("a substitution fills in the branch `{branch}` of {id}");
        return Err(Problem::new(Code::UnresolvedPlaceholder, message)
            .help("write the branch's name there")
            .refused());
    }
    if let Some((own, wanted)) = spec.other_branch(file).zip(spec.branch.as_ref()) {
        let message = format!("{id} updates the branch {wanted}, but this file is on {own}");
        let help = format!("check out {wanted}, or a new branch from its tip");
        return Err(Problem::new(Code::TargetNotRead, message).help(help).refused());
    }
    let is_rival = |other: &&&Spec| {
        let is_active = !other.is_suspended && other.other_branch(file).is_none();
        is_active && (&other.branch, &other.push_branch) != (&spec.branch, &spec.push_branch)
    };
    others.iter().find(is_rival).map_or(Ok(()), |rival| {
        let message = format!("{id} and {} both cover this file, on different branches", rival.commit.id);
        let help = "give each its own `update.path` or `policySelector`, or give only one of them";
        Err(Problem::new(Code::ConflictingUpdates, message).help(help).refused())
    })
}

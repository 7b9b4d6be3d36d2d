//! The repositories as one run sees them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use tagwright_facts::{
    Answer, Checkout, Facts, Failure, File, Need, Provider, RepoFile, RepoPath, StoredFile, parallel,
};
use tagwright_syntax::Code;
use tagwright_syntax::repository::normalize_url;

use super::Remotes;
use super::address::Address;
use super::connection::{Remote, access, check_transport};
use super::credentials::{Asker, Credential};
use super::mirror::Mirror;
use super::refs::Revision;
use super::tree::Tree;
use crate::{PARALLEL_REPOSITORIES, locked};

/// Answers [`Need::File`], [`Need::Names`] and [`Need::Contents`], fetching each revision of a
/// repository at most once.
///
/// A file is named `git.example/ops/env@main:prod/values.yaml`, however a manifest spells the URL and
/// the branch, and with its symlinks resolved.
pub struct Snapshot {
    pub(crate) remotes: Remotes,
    /// By normalised URL.
    repositories: Mutex<HashMap<String, Arc<Mutex<Repository>>>>,
    /// How each file was asked for, by its name in a plan. The paths have resolved names.
    served: Mutex<HashMap<String, Vec<RepoPath>>>,
    stand_in: Option<StandIn>,
}

#[derive(Default)]
struct Repository {
    credentials: HashMap<Asker, Answer<Credential>>,
    by_asker: HashMap<(Asker, Purpose), Answer<Arc<Mirror>>>,
    /// By access and grant.
    mirrors: HashMap<(String, Option<String>), Arc<Mirror>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Purpose {
    Read,
    Push,
}

/// A branch whose files are served in place of another's.
#[derive(Clone)]
pub(crate) struct StandIn {
    pub(crate) repository: String,
    pub(crate) base: String,
    pub(crate) branch: String,
    /// The inputs to take from it, by their names in the plan. The others hold the base's rules.
    pub(crate) inputs: BTreeSet<String>,
}

/// A revision that is ready to be read.
pub(crate) struct View {
    pub(crate) mirror: Arc<Mirror>,
    pub(crate) revision: Revision,
    pub(crate) tree: Arc<Tree>,
}

impl View {
    /// What a plan calls the file at a resolved name.
    fn name_of(&self, resolved: &str) -> String {
        format!("{}@{}:{resolved}", self.mirror.remote.address.repository, self.revision.label())
    }

    fn contents(&self, name: &str) -> Answer<Vec<StoredFile>> {
        let files = self.tree.contents(&self.mirror.remote, name)?.into_iter();
        Ok(files
            .map(|(it, blob)| StoredFile::new(it.path, self.name_of(&it.resolved), it.resolved, blob))
            .collect())
    }
}

enum Found {
    File(File),
    Names(Vec<String>),
    Contents(Vec<StoredFile>),
}

type Answered<'n> = (&'n Need, Answer<(Found, Checkout)>);

impl Snapshot {
    pub(super) fn new(remotes: &Remotes) -> Self {
        Self {
            remotes: remotes.clone(),
            repositories: Mutex::default(),
            served: Mutex::default(),
            stand_in: None,
        }
    }

    /// Reads one file. An input with this name and text is that file, and its changes are pushed.
    pub fn file(&self, path: &RepoPath) -> Answer<File> {
        let file = self.read(&self.view_with(path, Purpose::Read, None)?, path)?;
        match &self.stand_in {
            Some(stand_in) if stand_in.inputs.contains(&*file.name) => {
                self.read(&self.view(path, Purpose::Read)?, path)
            }
            _ => Ok(file),
        }
    }

    /// This snapshot, with one branch in place of another.
    pub(crate) fn with(&self, stand_in: StandIn) -> Self {
        let repositories = Mutex::new(locked(&self.repositories).clone());
        Self { repositories, stand_in: Some(stand_in), ..Self::new(&self.remotes) }
    }

    /// Lets a repository be fetched again.
    pub(crate) fn forget(&self, repository: &str) {
        locked(&self.repositories).remove(repository);
    }

    /// Where a file of a plan came from, as this grant asked for it if it did. None: not from here.
    pub(crate) fn origin(&self, name: &str, grant: Option<&str>) -> Option<RepoPath> {
        let served = locked(&self.served);
        let paths = served.get(name)?;
        paths.iter().find(|path| path.grant.as_deref() == grant).or(paths.first()).cloned()
    }

    pub(crate) fn view(&self, path: &RepoPath, purpose: Purpose) -> Answer<View> {
        self.view_with(path, purpose, self.stand_in.as_ref())
    }

    fn view_with(&self, path: &RepoPath, purpose: Purpose, stand_in: Option<&StandIn>) -> Answer<View> {
        let mirror = self.mirror(path, purpose)?;
        let revision = mirror.resolve(&path.revision)?;
        let applies = |it: &&StandIn| {
            it.repository == mirror.remote.address.repository && revision.branch() == Some(&it.base)
        };
        let tree = match stand_in.filter(applies) {
            Some(stand_in) => mirror.tree(&mirror.resolve(&format!("refs/heads/{}", stand_in.branch))?)?,
            None => mirror.tree(&revision)?,
        };
        Ok(View { mirror, revision, tree })
    }

    fn mirror(&self, path: &RepoPath, purpose: Purpose) -> Answer<Arc<Mirror>> {
        let repository = Arc::clone(locked(&self.repositories).entry(normalize_url(&path.url)).or_default());
        let Repository { credentials, by_asker, mirrors } = &mut *locked(&repository);
        let mut ask = |asker: Asker| {
            credentials
                .entry(asker)
                .or_insert_with_key(|asker| self.remotes.credentials.credential(asker))
                .clone()
        };
        let open = |(asker, _): &(Asker, Purpose)| {
            let (address, grant) = (Address::parse(&asker.url)?, asker.grant.as_deref());
            check_transport(&address, grant)?;
            let named = Asker { url: address.url.clone(), ..asker.clone() };
            // A rule names a secret for the repository that it writes to, but reads its other sources
            // too. Those must not be sent that secret if they have their own.
            let its_own = (purpose == Purpose::Read && named.secret().is_some())
                .then(|| ask(Asker { method: Some("git".to_owned()), ..named.clone() }));
            let credential = match its_own {
                None | Some(Err(_) | Ok(Credential::Own | Credential::Anonymous)) => ask(named)?,
                Some(Ok(credential)) => credential,
            };
            let credential = match (credential, address.login.clone()) {
                (Credential::Own | Credential::Anonymous, Some((username, Some(password)))) => {
                    Credential::Password { username, password }
                }
                (credential, _) => credential,
            };
            let key = (access(&address, &credential, grant.is_some()), asker.grant.clone());
            if let Some(mirror) = mirrors.get(&key) {
                return Ok(Arc::clone(mirror));
            }
            let opened = Mirror::open(Remote::new(&self.remotes, address, credential, grant)?);
            // A rule that writes no file there goes on without the repository, as it does without a checkout.
            let mirror = Arc::new(opened.map_err(|why| {
                match asker.method.is_some() && asker.is_written {
                    false => Failure::lasting(Code::MissingRepository, why.message)
                        .help(why.help)
                        .outage(why.is_outage),
                    true => why,
                }
            })?);
            mirrors.insert(key, Arc::clone(&mirror));
            Ok::<_, Failure>(mirror)
        };
        let RepoPath { url, method, is_written, project, grant, .. } = path.clone();
        let asker = Asker { url, method, is_written: is_written || purpose == Purpose::Push, project, grant };
        by_asker.entry((asker, purpose)).or_insert_with_key(open).clone()
    }

    fn read(&self, view: &View, path: &RepoPath) -> Answer<File> {
        let mut real = path.clone();
        real.name = view.tree.resolve(&path.name)?;
        let name = view.name_of(&real.name);
        let text = view.tree.text(&view.mirror.remote, &real.name)?;
        let stored = RepoFile::new(
            Some(view.mirror.remote.address.url.clone()),
            Some(view.revision.label().to_owned()),
            &real.name,
        );
        let file = text.map_or_else(|| File::absent(&name), |text| File::new(&name, text));
        let file = file.resolved_to(&real.name).stored_as(stored);
        let mut served = locked(&self.served);
        let paths = served.entry(name).or_default();
        if paths.iter().all(|known| known.grant != real.grant) {
            paths.push(real);
        }
        Ok(file)
    }

    /// Answers the needs of one repository.
    fn answer<'n>(&self, needs: Vec<(&'n Need, &'n RepoPath)>) -> Vec<Answered<'n>> {
        let mut by_view = BTreeMap::<_, Vec<_>>::new();
        for (need, path) in needs {
            by_view
                .entry((&path.url, &path.revision, &path.method, path.is_written, &path.project, &path.grant))
                .or_default()
                .push((need, path));
        }
        let mut answers = Vec::new();
        for needs in by_view.into_values() {
            let Some((_, first)) = needs.first() else { continue };
            let view = self.view(first, Purpose::Read).and_then(|view| {
                let files = needs.iter().filter(|(need, _)| matches!(need, Need::File(_)));
                let names: Vec<_> =
                    files.filter_map(|(_, path)| view.tree.resolve(&path.name).ok()).collect();
                view.tree.preload(&view.mirror.remote, names.iter().map(String::as_str))?;
                Ok(view)
            });
            let find = |need: &Need, path: &RepoPath| {
                let view = view.as_ref().map_err(Failure::clone)?;
                let found = match need {
                    Need::File(_) => Found::File(self.read(view, path)?),
                    Need::Contents(_) => Found::Contents(view.contents(&path.name)?),
                    _ => Found::Names(view.tree.names(&path.name)?),
                };
                Ok((found, Checkout::new(&view.mirror.remote.address.url, Some(view.tree.commit.clone()))))
            };
            answers.extend(needs.iter().map(|(need, path)| (*need, find(need, path))));
        }
        answers
    }
}

impl Provider for Snapshot {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        let mut by_repository = BTreeMap::<_, Vec<_>>::new();
        for need in needs {
            if let Some(path) = need.repo_path() {
                by_repository.entry(normalize_url(&path.url)).or_default().push((need, path));
            }
        }
        let answers =
            parallel::map(PARALLEL_REPOSITORIES, by_repository.into_values(), |needs| self.answer(needs));
        for (need, answer) in answers.into_iter().flatten() {
            let Some(path) = need.repo_path() else { continue };
            match answer {
                Err(failure) => facts.fail(need, failure),
                Ok((found, checkout)) => {
                    facts.add_checkout(checkout);
                    match found {
                        Found::File(file) => facts.set_file(path, Ok(file)),
                        Found::Names(names) => facts.set_names(path, Ok(names)),
                        Found::Contents(files) => facts.set_contents(path, Ok(files)),
                    }
                }
            }
        }
    }
}

impl std::fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Snapshot").finish_non_exhaustive()
    }
}

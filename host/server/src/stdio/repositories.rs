//! The repositories that the parent serves.
//!
//! It is first asked which branch a revision is. That gives each file one name however a source spells the
//! revision, and settles who serves the repository, so that no run mixes the files of two checkouts. Globs and
//! the contents of folders are then worked out here, from listings and single files.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde::de::DeserializeOwned;
use tagwright::{Answer, Blob, Checkout, Code, Facts, Failure, File, Need, Provider, RepoFile, StoredFile};
use tagwright_facts::text::read_text;
use tagwright_syntax::glob::fixed_prefix;
use tagwright_syntax::repository::normalize_url;

use super::Parent;
use super::messages::{Bytes, Question, Reply, Repository, malformed, unanswered};
use crate::api::tree::{self, Origin};

/// The limits of a checkout.
const MAX_FILE_MEBIBYTES: u32 = 32;
const MAX_FOLDER_FILES: usize = 20_000;
const MAX_FOLDER_MEBIBYTES: usize = 128;
/// A folder is read in such steps, so that one past its limit is not read to the end.
const FILES_AT_ONCE: usize = 256;

/// What one run has been told. Nothing is asked twice, so a render sees the same bytes as the edit.
pub(super) struct Repositories<'a> {
    parent: &'a Parent,
    run: u64,
    /// By the revision that a source follows, the same with its branch for a revision. None: it is left.
    branches: Known<Repository, Option<Repository>>,
    /// None: there is no such file.
    files: Known<Path, Option<Blob>>,
    listings: Known<Path, Rc<[String]>>,
}

type Known<K, V> = RefCell<BTreeMap<K, Answer<V>>>;

/// A path on a branch.
type Path = (Repository, String);

impl<'a> Repositories<'a> {
    pub(super) fn new(parent: &'a Parent, run: u64) -> Self {
        Self { parent, run, branches: Known::default(), files: Known::default(), listings: Known::default() }
    }

    pub(super) fn origin(&self, repository: &str) -> Option<Origin> {
        let branches = self.branches.borrow();
        let mut served = branches.values().flatten().flatten();
        let Repository { url, revision, .. } = served.find(|it| it.to_string() == repository)?.clone();
        Some(Origin { url, branch: Some(revision) })
    }

    /// Gives the answer for each key, after asking at once for all that are not known yet.
    fn learn<K: Ord + Clone, T: DeserializeOwned, V: Clone>(
        &self,
        known: &Known<K, V>,
        keys: &[K],
        question: impl Fn(&K) -> Question<'_>,
        judge: impl Fn(&K, &Question<'_>, Answer<Reply<T>>) -> Answer<V>,
    ) -> Vec<Answer<V>> {
        let mut known = known.borrow_mut();
        let new: BTreeSet<_> = keys.iter().filter(|key| !known.contains_key(key)).collect();
        let questions: Vec<_> = new.iter().map(|key| question(key)).collect();
        let lines = self.parent.ask(Some(self.run), questions.iter());
        for ((key, question), line) in new.into_iter().zip(&questions).zip(lines) {
            known.insert(key.clone(), judge(key, question, Reply::read(line.as_deref(), question)));
        }
        keys.iter().filter_map(|key| known.get(key).cloned()).collect()
    }

    fn branches(&self, repositories: &[Repository]) -> Vec<Answer<Option<Repository>>> {
        let judge =
            |repository: &Repository, question: &Question<'_>, reply: Answer<Reply<String>>| match reply
                .map_err(passing)?
            {
                Reply::Value(branch) if tree::check_path(&branch).is_err() => Err(malformed(question)),
                Reply::Value(branch) => {
                    let mut repository = repository.clone();
                    repository.revision = branch;
                    Ok(Some(repository))
                }
                Reply::Absent => {
                    let message = format!(
                        "the source follows {repository}, which is no branch that an edit can change"
                    );
                    Err(Failure::lasting(Code::TargetNotRead, message)
                        .help("make the source follow a branch, or keep the value in a source that does"))
                }
                Reply::Left => Ok(None),
            };
        self.learn(&self.branches, repositories, |repository| Question::Branch { repository }, judge)
    }

    fn files(&self, paths: &[Path]) -> Vec<Answer<Option<Blob>>> {
        let judge = |_: &Path, question: &Question<'_>, reply| {
            Ok(required(question, reply)?.map(|Bytes(bytes)| Blob::new(bytes)))
        };
        self.learn(&self.files, paths, |(repository, path)| Question::File { repository, path }, judge)
    }

    fn listings(&self, folders: &[Path]) -> Vec<Answer<Rc<[String]>>> {
        let judge = |(_, folder): &Path, question: &Question<'_>, reply: Answer<Reply<BTreeSet<String>>>| {
            let paths = required(question, reply)?.unwrap_or_default();
            // Leaving such a path out could hide a file that was only spelled another way.
            if paths.iter().any(|path| tree::check_path(path).is_err() || tree::below(folder, path).is_none())
            {
                return Err(malformed(question)
                    .help("give each file at or below that path, and no other, from the repository's root"));
            }
            Ok(paths.into_iter().filter(|path| !is_in_git(path)).collect())
        };
        self.learn(&self.listings, folders, |(repository, path)| Question::List { repository, path }, judge)
    }

    fn contents(&self, (repository, folder): &Path, listed: &[String]) -> Answer<Vec<StoredFile>> {
        let name = repository.to_string();
        let too_much = |what: String| {
            let message =
                format!("{} is too large to render: it holds {what}", tree::file_name(&name, folder));
            Failure::lasting(Code::RenderUnavailable, message)
                .help("keep the chart or kustomization in a folder that holds only its own files")
        };
        if listed.len() > MAX_FOLDER_FILES {
            return Err(too_much(format!("more than {MAX_FOLDER_FILES} files")));
        }
        let (mut files, mut bytes) = (Vec::new(), 0);
        for step in listed.chunks(FILES_AT_ONCE) {
            let paths: Vec<_> = step.iter().map(|path| (repository.clone(), path.clone())).collect();
            for (path, content) in step.iter().zip(self.files(&paths)) {
                let content = content?.ok_or_else(|| {
                    let message = format!("{} was listed, and then absent", tree::file_name(&name, path));
                    Failure::new(Code::RepositoryError, message).help("answer a whole run from one commit")
                })?;
                bytes += content.bytes().len();
                files.push(tree::stored(&name, folder, path, content));
            }
            if bytes > MAX_FOLDER_MEBIBYTES << 20 {
                return Err(too_much(format!("more than {MAX_FOLDER_MEBIBYTES} MiB")));
            }
        }
        Ok(files)
    }
}

impl Provider for Repositories<'_> {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        let wanted: Vec<_> = needs.iter().filter_map(|need| Some((need, need.repo_path()?))).collect();
        let branches = self.branches(&Vec::from_iter(wanted.iter().map(|(_, path)| Repository::from(*path))));
        let (mut files, mut folders) = ((Vec::new(), Vec::new()), (Vec::new(), Vec::new()));
        for ((need, path), branch) in wanted.into_iter().zip(branches) {
            match branch {
                Err(failure) => facts.fail(need, failure),
                Ok(None) => {}
                // A parent that reads from a checkout would hand a tenant the login in its configuration.
                Ok(Some(_)) if is_in_git(&path.name) => {
                    let failure =
                        Failure::lasting(Code::OutsideRepository, format!("{} lies in .git", path.name));
                    facts.fail(need, failure.help("keep the file among the repository's own files"));
                }
                Ok(Some(branch)) => {
                    facts.add_checkout(Checkout::new(normalize_url(&branch.url), None));
                    match need {
                        Need::File(_) => files.extend([(path, (branch, path.name.clone()))]),
                        Need::Names(_) => {
                            folders.extend([((need, path), (branch, fixed_prefix(&path.name)))])
                        }
                        _ => folders.extend([((need, path), (branch, path.name.clone()))]),
                    }
                }
            }
        }
        for ((path, on_branch), content) in files.0.into_iter().zip(&files.1).zip(self.files(&files.1)) {
            facts.set_file(path, content.and_then(|content| as_text(on_branch, content)));
        }
        for (((need, path), folder), listed) in
            folders.0.into_iter().zip(&folders.1).zip(self.listings(&folders.1))
        {
            match (need, listed) {
                (_, Err(failure)) => facts.fail(need, failure),
                (Need::Names(_), Ok(listed)) => {
                    facts.set_names(path, tree::matching(&path.name, listed.iter().map(String::as_str)));
                }
                (_, Ok(listed)) => facts.set_contents(path, self.contents(folder, &listed)),
            }
        }
    }
}

/// A path of a repository that the parent serves cannot be left. None: it is absent.
fn required<T>(question: &Question<'_>, reply: Answer<Reply<T>>) -> Answer<Option<T>> {
    match reply.map_err(passing)? {
        Reply::Value(value) => Ok(Some(value)),
        Reply::Absent => Ok(None),
        Reply::Left => Err(unanswered(question)),
    }
}

/// After a lasting failure, a writer would go on without the file.
fn passing(failure: Failure) -> Failure {
    Failure::new(failure.code, failure.message).help(failure.help)
}

fn as_text((repository, path): &Path, content: Option<Blob>) -> Answer<File> {
    let name = tree::file_name(&repository.to_string(), path);
    let text = content.map(|content| read_text(content.bytes(), MAX_FILE_MEBIBYTES)).transpose();
    let file = match text {
        Ok(Some(text)) => File::new(name, text),
        Ok(None) => File::absent(name),
        Err(why) => {
            return Err(Failure::lasting(Code::UnreadableValues, format!("cannot read {name}: {why}")));
        }
    };
    Ok(file.stored_as(RepoFile::new(Some(repository.url.clone()), Some(repository.revision.clone()), path)))
}

fn is_in_git(path: &str) -> bool {
    path.split('/').any(|part| part.eq_ignore_ascii_case(".git"))
}

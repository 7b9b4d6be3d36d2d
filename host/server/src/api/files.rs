//! The repositories that a request brings along.
//!
//! A path that the request passes over in silence is unknown. If it counted as absent, a values file that
//! the caller forgot would be written anew, with nothing in it but the tag.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use tagwright::{Answer, Blob, Checkout, Code, Facts, Failure, File, Need, Provider, StoredFile};
use tagwright_syntax::glob::fixed_prefix;
use tagwright_syntax::repository::normalize_url;

use super::rejection::Rejection;
use super::tree::{self, Origin};

/// Texts by URL, then by path.
pub(super) type Texts = BTreeMap<String, BTreeMap<String, String>>;

/// Paths by URL.
pub(super) type Paths = BTreeMap<String, Vec<String>>;

/// By normalised URL. Each serves every revision, as a plain folder does.
pub(super) struct Files(BTreeMap<String, Repository>);

struct Repository {
    /// As the request spells it.
    url: String,
    /// Normalised.
    name: String,
    texts: BTreeMap<String, Arc<str>>,
    /// At and below these paths there is nothing but `texts`.
    complete: HashSet<String>,
}

impl Files {
    pub(super) fn new(given: Texts, complete: Paths, absent: Paths) -> Result<Self, Rejection> {
        let mut files = Self(BTreeMap::new());
        for (url, texts) in given {
            files.add(url, texts).map_err(|why| Rejection::Unreadable(format!("files: {why}")))?;
        }
        for (field, paths, is_absent) in [("complete", complete, false), ("absent", absent, true)] {
            for (url, paths) in paths {
                (files.vouch(&url, paths, is_absent))
                    .map_err(|why| Rejection::Unreadable(format!("{field}: {why}")))?;
            }
        }
        Ok(files)
    }

    fn add(&mut self, url: String, texts: BTreeMap<String, String>) -> Result<(), String> {
        let name = normalize_url(&url);
        texts.keys().try_for_each(|path| tree::check_path(path)).map_err(|why| format!("{name}: {why}"))?;
        let texts = texts.into_iter().map(|(path, text)| (path, text.into())).collect();
        let repository = Repository { url, name: name.clone(), texts, complete: HashSet::new() };
        match self.0.insert(name, repository) {
            Some(Repository { name, .. }) => Err(format!("{name} is given twice; merge its files")),
            None => Ok(()),
        }
    }

    /// Notes that the request has all that is at and below `paths`.
    fn vouch(&mut self, url: &str, paths: Vec<String>, is_absent: bool) -> Result<(), String> {
        let name = normalize_url(url);
        let repository = (self.0.get_mut(&name))
            .ok_or_else(|| format!("{name} is not in `files`; add it there, if need be without any file"))?;
        for path in paths {
            if is_absent || !path.is_empty() {
                tree::check_path(&path).map_err(|why| format!("{name}: {why}"))?;
            }
            if is_absent && repository.at_or_below(&path).next().is_some() {
                return Err(format!("{name}: `{path}` is in `files` too; remove one"));
            }
            repository.complete.insert(path);
        }
        Ok(())
    }

    /// Where the files of the repository with this name in plans belong, if it is one of these.
    pub(super) fn origin(&self, repository: &str) -> Option<Origin> {
        Some(Origin { url: self.0.get(repository)?.url.clone(), branch: None })
    }
}

impl Provider for Files {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        for need in needs {
            let Some(path) = need.repo_path() else { continue };
            let Some(repository) = self.0.get(&normalize_url(&path.url)) else { continue };
            facts.add_checkout(Checkout::new(&repository.name, None));
            match need {
                Need::Names(_) => facts.set_names(path, repository.names(&path.name)),
                Need::Contents(_) => facts.set_contents(path, repository.contents(&path.name)),
                _ => facts.set_file(path, repository.file(&path.name)),
            }
        }
    }
}

impl Repository {
    fn file(&self, path: &str) -> Answer<File> {
        let name = tree::file_name(&self.name, path);
        match self.texts.get(path) {
            Some(text) => Ok(File::new(name, Arc::clone(text))),
            // A folder is no file.
            None if self.is_whole(path) || self.at_or_below(path).next().is_some() => Ok(File::absent(name)),
            None => Err(Failure::new(Code::Unanswered, format!("the request does not give the file {name}"))
                .help(
                    "add it to `files`; if there is none, name it in `absent`, or its folder in `complete`",
                )),
        }
    }

    fn contents(&self, folder: &str) -> Answer<Vec<StoredFile>> {
        self.require_whole(folder)?;
        let stored =
            |(path, text): (&str, &str)| tree::stored(&self.name, folder, path, Blob::new(text.as_bytes()));
        Ok(self.at_or_below(folder).map(stored).collect())
    }

    fn names(&self, pattern: &str) -> Answer<Vec<String>> {
        let folder = fixed_prefix(pattern);
        // One file is enough to show that a folder exists.
        if folder != pattern || self.at_or_below(&folder).next().is_none() {
            self.require_whole(&folder)?;
        }
        tree::matching(pattern, self.at_or_below(&folder).map(|(path, _)| path))
    }

    /// Paths with their texts.
    fn at_or_below(&self, path: &str) -> impl Iterator<Item = (&str, &str)> {
        let folder = if path.is_empty() { String::new() } else { format!("{path}/") };
        let below = self.texts.range(folder.clone()..).take_while(move |(it, _)| it.starts_with(&folder));
        self.texts.get_key_value(path).into_iter().chain(below).map(|(path, text)| (&**path, &**text))
    }

    /// Whether the request has all that is at and below `path`.
    fn is_whole(&self, path: &str) -> bool {
        let folders = path.match_indices('/').filter_map(|(end, _)| path.get(..end));
        folders.chain(["", path]).any(|it| self.complete.contains(it) || self.texts.contains_key(it))
    }

    fn require_whole(&self, path: &str) -> Answer<()> {
        if self.is_whole(path) {
            return Ok(());
        }
        let name = tree::file_name(&self.name, path);
        Err(Failure::new(Code::Unanswered, format!("the request does not say that it gives all of {name}"))
            .help(format!(
                "add all that is there to `files`, and name `{path}` in `complete`; if there is nothing, name it \
                 in `absent`"
            )))
    }
}

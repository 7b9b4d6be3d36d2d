//! The repositories that a request brings along.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tagwright::{Answer, Blob, Checkout, Facts, Failure, File, Need, Provider, StoredFile};
use tagwright_syntax::Code;
use tagwright_syntax::glob::Glob;
use tagwright_syntax::repository::{normalize_name, normalize_url};

use crate::http::reply::Problem;

/// Between a repository and a path, in a file's name. No normalised path holds it.
const SEPARATOR: &str = "//";

/// A path stands for a folder at each `/`, so this bounds the work that one can cause.
const MAX_PATH_BYTES: usize = 1024;

/// Texts by URL, then by path.
pub(super) type Given = BTreeMap<String, BTreeMap<String, String>>;

/// By normalised URL. Each serves every revision, as a plain folder does.
pub(super) struct Files(BTreeMap<String, Repository>);

struct Repository {
    /// As the request spells it.
    url: String,
    texts: BTreeMap<String, Arc<str>>,
}

impl Files {
    pub(super) fn new(given: Given) -> Result<Self, Problem> {
        let mut repositories = BTreeMap::new();
        for (url, texts) in given {
            let name = normalize_url(&url);
            let is_plain = |path: &String| {
                (1..=MAX_PATH_BYTES).contains(&path.len()) && normalize_name(path).as_ref() == Some(path)
            };
            if let Some(path) = texts.keys().find(|path| !is_plain(path)) {
                return Err(Problem::unreadable(format!(
                    "files: write `{path:.200}` of {name} from the repository's root and in at most \
                     {MAX_PATH_BYTES} bytes, as `charts/api/values.yaml`"
                )));
            }
            let texts = texts.into_iter().map(|(path, text)| (path, text.into())).collect();
            if repositories.insert(name.clone(), Repository { url, texts }).is_some() {
                return Err(Problem::unreadable(format!("files: {name} is given twice; merge its files")));
            }
        }
        Ok(Self(repositories))
    }

    /// The URL and path of the file that a plan calls `name`, if it is one of these.
    pub(super) fn origin<'a>(&'a self, name: &'a str) -> Option<(&'a str, &'a str)> {
        let (repository, path) = name.rsplit_once(SEPARATOR)?;
        Some((&self.0.get(repository)?.url, path))
    }
}

impl Provider for Files {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        for need in needs {
            let (Need::File(path) | Need::Names(path) | Need::Contents(path)) = need else { continue };
            let url = normalize_url(&path.url);
            let Some(repository) = self.0.get(&url) else { continue };
            facts.add_checkout(Checkout::new(&url, None));
            match need {
                Need::Names(_) => facts.set_names(path, repository.names(&path.name)),
                Need::Contents(_) => facts.set_contents(path, Ok(repository.contents(&url, &path.name))),
                _ => facts.set_file(path, Ok(repository.file(&url, &path.name))),
            }
        }
    }
}

/// `url` is the normalised one.
impl Repository {
    fn file(&self, url: &str, path: &str) -> File {
        let name = format!("{url}{SEPARATOR}{path}");
        match self.texts.get(path) {
            Some(text) => File::new(name, Arc::clone(text)),
            None => File::absent(name),
        }
    }

    /// The file at `path`, or else every file below it.
    fn contents(&self, url: &str, path: &str) -> Vec<StoredFile> {
        let stored = |below: &str, whole: &str, text: &str| {
            let name = format!("{url}{SEPARATOR}{whole}");
            StoredFile::new(below.to_owned(), name, whole.to_owned(), Blob::new(text.as_bytes()))
        };
        if let Some(text) = self.texts.get(path) {
            return vec![stored("", path, text)];
        }
        let folder = if path.is_empty() { String::new() } else { format!("{path}/") };
        let below = self.texts.range(folder.clone()..);
        below.map_while(|(whole, text)| Some(stored(whole.strip_prefix(&folder)?, whole, text))).collect()
    }

    /// The files that match, and the folders on the way to any file that do.
    fn names(&self, pattern: &str) -> Answer<Vec<String>> {
        let glob = Glob::new(pattern).map_err(|error| {
            Failure::lasting(Code::InvalidRule, format!("the pattern `{pattern}` is not a glob: {error}"))
        })?;
        let paths = || self.texts.keys().map(String::as_str);
        let folders =
            paths().flat_map(|path| path.match_indices('/').filter_map(|(end, _)| path.get(..=end)));
        let names: BTreeSet<_> = paths().chain(folders).collect();
        Ok(names
            .into_iter()
            .filter(|name| glob.matches(name.trim_end_matches('/')))
            .map(str::to_owned)
            .collect())
    }
}

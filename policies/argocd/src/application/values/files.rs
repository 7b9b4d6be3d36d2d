//! The values files that sources read, and which of them a `helmvalues` target names.

use tagwright_guest::Code;
use tagwright_guest::syntax::repository::normalize_name;
use tagwright_guest::{Location, Path, Problem};
use tagwright_layers::files::{self, Part};

use crate::application::scope::Scope;
use crate::application::source::{Kind, Source};
use crate::application::target::{self, Target};
use crate::application::{paths, variables};

/// One values file.
#[derive(Clone, Default)]
pub(super) struct File {
    /// As people know it.
    pub(super) name: String,
    /// None: it is remote, inside a package or nowhere.
    pub(super) path: Option<Path>,
    pub(super) documents: Vec<Part>,
    /// Why it cannot be written. An encrypted file still shows its keys.
    pub(super) problem: Option<Problem>,
    /// The entry of `valueFiles`, if Argo CD insists on the file.
    pub(super) required_by: Option<Location>,
    /// It is copied over the chart's own `values.yaml`.
    pub(super) replaces_defaults: bool,
    /// It is a glob that may match what the source copies in.
    pattern: Option<Path>,
}

/// The files of one source.
pub(super) struct Listed {
    pub(super) files: Vec<File>,
    /// The `helmvalues` target, and whether the source visibly reads it.
    pub(super) aim: Result<Option<(Path, bool)>, Problem>,
}

/// Reads the values files of all sources together.
pub(super) fn load(scope: &Scope, sources: &[(&Source, Kind)]) -> Vec<Listed> {
    let mut all = Vec::new();
    for &(source, kind) in sources {
        let files = if kind == Kind::Helm { expand_globs(scope, source) } else { Vec::new() };
        all.push(Listed { aim: aim_among(scope, source, kind, &files), files });
    }
    // A file that no source visibly reads may still reach one, through a plugin or as `indirect` says.
    if all.iter().all(|listed| listed.aim.is_err()) {
        for (listed, (source, kind)) in all.iter_mut().zip(sources) {
            let is_trusted = *kind != Kind::Helm || scope.rule.is_on("indirect");
            if let (true, Ok(Some(path))) = (is_trusted, target_file(scope, source)) {
                listed.files.push(File {
                    name: path.name.clone(),
                    path: Some(path.clone()),
                    ..File::default()
                });
                listed.aim = Ok(Some((path, false)));
            }
        }
    }
    let mut stored: Vec<_> =
        all.iter_mut().flat_map(|listed| &mut listed.files).filter(|file| file.path.is_some()).collect();
    let read = files::read_values(&stored.iter().filter_map(|file| file.path.clone()).collect::<Vec<_>>());
    for (file, read) in stored.iter_mut().zip(read) {
        match read {
            Ok(documents) => {
                let encrypted = documents.iter().find(|document| document.is_encrypted());
                file.problem = file
                    .problem
                    .take()
                    .or(encrypted.map(|document| unreadable(&file.name, "encrypted").at(&document.at)));
                file.documents = documents;
            }
            Err(problem) => file.problem = file.problem.take().or(Some(problem)),
        }
    }
    all
}

/// The file that a `helmvalues` target names, whether or not anything reads it.
pub(in crate::application) fn target_file(scope: &Scope, source: &Source) -> Result<Option<Path>, Problem> {
    let Target::Values(name) = &scope.target else { return Ok(None) };
    let found = paths::require_known_ref(scope, name).and_then(|()| paths::resolve(scope, source, name));
    let Some(path) = found.map_err(|problem| problem.setting(target::SETTING))? else {
        // A package has no files to write, so the name is from the root of the repository meant for the
        // commit.
        let is_meant = |root: &&Path| {
            scope.rule.get("git-repository").is_none_or(|url| files::same_repository(url, &root.repository))
        };
        let root = scope.sources.iter().filter_map(|source| source.root.as_ref()).find(is_meant).cloned();
        let named =
            |url: &str| Path { repository: url.to_owned(), revision: String::new(), name: String::new() };
        return root
            .or(scope.rule.get("git-repository").map(named))
            .map(|root| files::join(&root, name))
            .transpose();
    };
    Ok(Some(path))
}

fn aim_among(
    scope: &Scope,
    source: &Source,
    kind: Kind,
    listed: &[File],
) -> Result<Option<(Path, bool)>, Problem> {
    let Target::Values(name) = &scope.target else { return Ok(None) };
    let named = target_file(scope, source)?;
    let own_defaults = source
        .folder
        .as_ref()
        .filter(|_| kind == Kind::Helm)
        .map(|folder| files::child(folder, "values.yaml"));
    let read = || own_defaults.iter().chain(listed.iter().filter_map(|file| file.path.as_ref()));
    // Image Updater's way to name a file of a `ref` source: from the root, with `git-repository`.
    let is_from_root = |path: &&Path| {
        normalize_name(name).as_ref() == Some(&path.name)
            && scope
                .rule
                .get("git-repository")
                .map_or(source.root.is_none(), |url| files::same_repository(url, &path.repository))
    };
    let exact = read().find(|path| named.as_ref().is_some_and(|named| files::same_file(named, path)));
    if let Some(path) = read()
        .find(|path| is_from_root(path) && name.starts_with('/'))
        .or(exact)
        .or_else(|| read().find(is_from_root))
    {
        return Ok(Some((path.clone(), true)));
    }
    let problem = not_read(scope, source, named.as_ref().map_or(name, |path| &path.name));
    Err(
        match listed
            .iter()
            .find(|file| file.name == *name || name.contains("://"))
            .and_then(|file| file.problem.clone())
        {
            Some(own) => own,
            None if name.contains("://") => unreadable(name, "encrypted or remote").setting(target::SETTING),
            None => problem,
        },
    )
}

/// A values file that a source does not list.
pub(super) fn not_read(scope: &Scope, source: &Source, file: &str) -> Problem {
    let entry = match &scope.target {
        Target::Values(name) => name,
        _ => file,
    };
    let listed = source.blocks.items("helm", "valueFiles");
    let mut names = listed.iter().map(|item| item.text(""));
    let last = names.rfind(|name| !name.contains("://") && !name.contains(['*', '?', '[']));
    // In a package, only a file of another source can be written.
    let is_writable = |name: &&str| source.root.is_some() || paths::referred(scope, name).is_some();
    let add =
        Some(entry).filter(is_writable).map(|entry| format!("add `- {entry}` to its `helm.valueFiles`"));
    let aim = last
        .filter(is_writable)
        .map(|last| format!("set `tagwright.dev/write-back-target: helmvalues:{last}`"));
    let help = aim.or(add).unwrap_or_else(|| format!("set {}", target::USE_ORIGIN));
    target::not_read(format!("source {} does not read {file}", source.label())).help(help)
}

/// The files of `valueFiles` in order. One that is also listed by name takes that place, not its glob's,
/// and one that is listed twice keeps the first.
fn expand_globs(scope: &Scope, source: &Source) -> Vec<File> {
    let is_optional =
        source.blocks.get("helm", "ignoreMissingValueFiles").is_some_and(|(_, it)| it.json == true);
    let entries = source.blocks.items("helm", "valueFiles");
    let is_glob = |file: &File| {
        file.path.is_some() && file.name.contains(['*', '?', '[']) && !file.name.contains("://")
    };
    let entries: Vec<_> = entries.iter().map(|entry| resolve(scope, source, entry, is_optional)).collect();
    let patterns: Vec<_> =
        entries.iter().filter(|file| is_glob(file)).filter_map(|file| file.path.clone()).collect();
    let mut matches = files::list(&patterns).into_iter();
    let mut found = Vec::from_iter(copied_defaults(scope, source));
    for entry in &entries {
        let by_name = |paths: Vec<Path>| paths.into_iter().map(|path| (path.clone(), path)).collect();
        let listed = is_glob(entry).then(|| matches.next()).flatten().map(|paths| paths.map(by_name));
        let with_copies =
            entry.pattern.as_ref().map(|pattern| paths::matching(scope, source, pattern, &|_| true));
        match with_copies.or(listed) {
            None if entry.path.is_some()
                && found.iter().any(|it| it.path == entry.path && !it.replaces_defaults) => {}
            None => found.push(entry.clone()),
            Some(Err(problem)) => found.push(File { path: None, problem: Some(problem), ..entry.clone() }),
            Some(Ok(paths)) => {
                let mut paths = Vec::from_iter(paths);
                paths.sort_by_cached_key(|(seen, _)| order_in_glob(&seen.name, entry.name.contains("**")));
                for (_, path) in paths.into_iter().filter(|(_, path)| !path.name.ends_with('/')) {
                    if entries.iter().chain(&found).all(|file| file.path.as_ref() != Some(&path)) {
                        found.push(File { name: path.name.clone(), path: Some(path), ..File::default() });
                    }
                }
            }
        }
    }
    found
}

/// Argo CD walks folder by folder, and under `**` takes a folder's own files before its subfolders.
fn order_in_glob(name: &str, is_recursive: bool) -> (Vec<String>, String) {
    let mut parts: Vec<_> = name.split('/').map(str::to_owned).collect();
    let file = if is_recursive { parts.pop().unwrap_or_default() } else { String::new() };
    (parts, file)
}

fn resolve(scope: &Scope, source: &Source, entry: &Part, is_optional: bool) -> File {
    let written = entry.text("");
    let mut file = File {
        name: written.to_owned(),
        required_by: (!is_optional).then(|| entry.at.clone()),
        ..File::default()
    };
    let name = match written.split_once("://") {
        None => written,
        // helm-secrets puts the key, if any, before a `?`.
        Some((scheme, rest)) if scheme.starts_with("secrets") => {
            file.problem = Some(unreadable(written, "encrypted").at(&entry.at));
            rest.rsplit('?').next().unwrap_or(rest)
        }
        Some(_) => return File { problem: Some(unreadable(written, "remote").at(&entry.at)), ..file },
    };
    let start =
        paths::referred(scope, name).and_then(|(_, rest)| name.strip_suffix(rest)).unwrap_or_default();
    let expanded =
        [start, &variables::expand(name.strip_prefix(start).unwrap_or(name), scope, source)].concat();
    let copies_files = source.spec.items("/from").next().is_some();
    if copies_files && start.is_empty() && file.problem.is_none() && expanded.contains(['*', '?', '[']) {
        file.pattern = files::join(&paths::workplace(source), &expanded).ok();
    }
    let known = paths::require_known_ref(scope, name)
        .map_err(|why| Problem::new(Code::InvalidSource, why.message).help(why.help));
    match known.and_then(|()| paths::resolve(scope, source, &expanded)) {
        Ok(path) => file.path = path,
        Err(problem) => {
            let problem = if problem.blame.is_some() { problem } else { problem.at(&entry.at) };
            file.problem = file.problem.or(Some(problem));
        }
    }
    file
}

fn copied_defaults(scope: &Scope, source: &Source) -> Option<File> {
    let own = source.folder.as_ref().map(|folder| files::child(folder, "values.yaml"));
    let file = File { name: "values.yaml".to_owned(), replaces_defaults: true, ..File::default() };
    match paths::resolve(scope, source, "values.yaml") {
        Err(problem) => Some(File { problem: Some(problem), ..file }),
        Ok(path) => {
            let path = path.filter(|path| Some(path) != own.as_ref())?;
            let exists = !matches!(files::read_first(std::slice::from_ref(&path)).pop(), Some(Ok(None)));
            exists.then_some(File { path: Some(path), ..file })
        }
    }
}

fn unreadable(name: &str, why: &str) -> Problem {
    Problem::new(Code::UnreadableValues, format!("{name} is {why}, so its values cannot be seen or written"))
        .help("set the image in a plain values file of the repository, and not in this one")
}

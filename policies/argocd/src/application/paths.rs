//! Where the names in a source lead: through `$ref`, and through the copies of its `from` list.

use std::collections::BTreeMap;

use tagwright_guest::Code;
use tagwright_guest::syntax::glob::Glob;
use tagwright_guest::syntax::repository::normalize_name;
use tagwright_guest::{Path, Problem};
use tagwright_layers::files::{self, Part};
use tagwright_layers::{last_part, manifest};

use super::scope::Scope;
use super::source::Source;

/// Where a file that a source names is kept. None: inside a package.
pub(super) fn resolve(scope: &Scope, source: &Source, name: &str) -> Result<Option<Path>, Problem> {
    let candidates = candidates(scope, source, name)?;
    if candidates.len() < 2 {
        return Ok(candidates.into_iter().next());
    }
    // A later copy of a folder hides only the files that it has.
    let exists = files::read_first(&candidates).iter().position(|read| !matches!(read, Ok(None)));
    Ok(candidates.into_iter().nth(exists.unwrap_or(0)))
}

/// Every place where a name may be kept, the one that wins first.
pub(super) fn candidates(scope: &Scope, source: &Source, name: &str) -> Result<Vec<Path>, Problem> {
    let (source, name) = match referred(scope, name) {
        Some((other, rest)) => (other, format!("/{rest}")),
        None => (source, name.to_owned()),
    };
    let own = files::join(&workplace(source), &name)?;
    let mut found = Vec::new();
    for copy in copies(source).iter().rev() {
        found.extend(origin(scope, source, copy, &own.name)?);
    }
    found.extend(source.root.is_some().then_some(own));
    Ok(found)
}

/// Where the files are kept that match a pattern once a source's copies are made, by their names there.
/// `is_wanted` sees those names too.
pub(super) fn matching(
    scope: &Scope,
    source: &Source,
    pattern: &Path,
    is_wanted: &dyn Fn(&Path) -> bool,
) -> Result<BTreeMap<Path, Path>, Problem> {
    let list = |pattern: Path| files::list(&[pattern]).pop().unwrap_or(Ok(Vec::new()));
    let own = if source.root.is_some() { list(pattern.clone())? } else { Vec::new() };
    let mut found: BTreeMap<_, _> = own.into_iter().map(|path| (path.clone(), path)).collect();
    let glob = Glob::new(&pattern.name).ok();
    for copy in copies(source) {
        let to = destination(source, &copy)?;
        let Some(from) = origin(scope, source, &copy, &to.name)? else { continue };
        let mut copied = Vec::new();
        if manifest::is_file_name(&from.name) {
            let is_renamed = manifest::is_file_name(&to.name);
            copied.push((if is_renamed { to } else { files::child(&to, last_part(&from.name)) }, from));
        } else {
            for stored in list(files::pattern(&from, "**/*"))? {
                copied.extend(
                    files::under(&stored.name, &from.name)
                        .map(|rest| (files::child(&to, rest), stored.clone())),
                );
            }
        }
        found.extend(copied.into_iter().filter(|(name, _)| glob.iter().any(|glob| glob.matches(&name.name))));
    }
    found.retain(|name, _| !name.name.ends_with('/') && is_wanted(name));
    Ok(found)
}

/// What a source copies into its folder, lowest first: each name from that folder, and where it is kept.
pub(super) fn copied(scope: &Scope, source: &Source) -> Result<Vec<(String, Path)>, Problem> {
    let (folder, mut found) = (workplace(source), Vec::new());
    for copy in copies(source) {
        let mut to = destination(source, &copy)?;
        let Some(from) = origin(scope, source, &copy, &to.name)? else { continue };
        if manifest::is_file_name(&from.name) && !manifest::is_file_name(&to.name) {
            to = files::child(&to, last_part(&from.name));
        }
        found.extend(files::under(&to.name, &folder.name).map(|name| (name.to_owned(), from)));
    }
    Ok(found)
}

/// Where a file of a repository is kept, given that a source may copy something over it.
pub(super) fn stored_at(scope: &Scope, file: &Path) -> Result<Path, Problem> {
    let covers = |source: &&Source| {
        source
            .root
            .as_ref()
            .is_some_and(|root| (&root.repository, &root.revision) == (&file.repository, &file.revision))
            && source.renders()
            && is_copied(source, &file.name)
    };
    let Some(source) = scope.sources.iter().find(covers) else { return Ok(file.clone()) };
    Ok(resolve(scope, source, &format!("/{}", file.name))?.unwrap_or_else(|| file.clone()))
}

/// The source that the first part of `$ref/rest` names, and the rest.
pub(super) fn referred<'s, 'n>(scope: &'s Scope, name: &'n str) -> Option<(&'s Source, &'n str)> {
    let name = name.strip_prefix('$')?;
    let (first, rest) = name.split_once('/').unwrap_or((name, ""));
    let source =
        scope.sources.iter().find(|source| !first.is_empty() && source.spec.text("/ref") == first)?;
    Some((source, rest))
}

/// Refuses a name that starts with a `$ref` which no source declares.
pub(super) fn require_known_ref(scope: &Scope, name: &str) -> Result<(), Problem> {
    let first = name.split('/').next().unwrap_or_default();
    match first
        .strip_prefix('$')
        .filter(|first| !first.starts_with(['{', '$']) && !first.starts_with("ARGOCD_"))
    {
        Some(unknown) if referred(scope, name).is_none() => Err(Problem::new(
            Code::TargetNotRead,
            format!("no source has `ref: {unknown}`, so `{name}` leads nowhere"),
        )
        .help(format!("add `ref: {unknown}` to the source that holds the file"))),
        _ => Ok(()),
    }
}

/// The folder in which a source is rendered; for a package, the root of its contents.
pub(super) fn workplace(source: &Source) -> Path {
    let package = || Path {
        repository: source.spec.text("/repoURL").to_owned(),
        revision: String::new(),
        name: String::new(),
    };
    source.folder.clone().or_else(|| source.root.clone()).unwrap_or_else(package)
}

fn copies(source: &Source) -> Vec<Part> {
    source.spec.items("/from").collect()
}

fn is_copied(source: &Source, name: &str) -> bool {
    copies(source)
        .iter()
        .any(|copy| destination(source, copy).is_ok_and(|to| files::under(name, &to.name).is_some()))
}

fn destination(source: &Source, copy: &Part) -> Result<Path, Problem> {
    files::join(&workplace(source), copy.text("/destinationPath")).map_err(|problem| problem.at(&copy.at))
}

/// Where one copy takes a file from. None: the file does not lie under its destination.
fn origin(scope: &Scope, source: &Source, copy: &Part, name: &str) -> Result<Option<Path>, Problem> {
    let to = destination(source, copy)?;
    let Some(rest) = files::under(name, &to.name) else { return Ok(None) };
    let from = match (copy.text("/ref").trim_start_matches('$'), copy.text("/sourcePath")) {
        ("", from) => from.to_owned(),
        (reference, from) => format!("${reference}/{from}"),
    };
    let Some((root, other, from)) =
        referred(scope, &from).and_then(|(other, from)| Some((other.root.as_ref()?, other, from)))
    else {
        return Err(Problem::new(
            Code::InvalidSource,
            format!("`{from}` does not start with the `ref` of a git source"),
        )
        .help("write `sourcePath: $REF/PATH`, where another source has `ref: REF`")
        .at(&copy.at));
    };
    let is_file = manifest::is_file_name(from);
    let rest = match rest {
        // A file that is copied into a folder keeps its name.
        rest if is_file && rest == last_part(from) => "",
        rest if is_file && !rest.is_empty() => return Ok(None),
        rest => rest,
    };
    let stored = files::join(root, &format!("{from}/{rest}")).map_err(|problem| problem.at(&copy.at))?;
    if is_copied(other, &stored.name) {
        let name = normalize_name(from).unwrap_or_default();
        let message =
            format!("`{name}` is copied from source {}, which itself copies it from another", other.label());
        return Err(Problem::new(Code::TransitiveCopy, message)
            .help("copy it straight from the source that holds it")
            .at(&copy.at));
    }
    Ok(Some(stored))
}

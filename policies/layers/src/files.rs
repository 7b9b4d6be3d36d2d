//! Naming and reading files, in batches, since each batch that the host lacks restarts the call.

use serde_json::Value;
use tagwright_guest::Code;
use tagwright_guest::syntax::repository::{normalize_name, normalize_url};
use tagwright_guest::syntax::{glob, pointer};
use tagwright_guest::writer::documents::{self, Node};
use tagwright_guest::{Document, Location, Path, Problem};

use crate::unread;

/// A value and where it stands. Numbers are strings of their source text, so `1.10` is not `1.1`.
#[derive(Clone, Debug)]
pub struct Part {
    /// Where it stands.
    pub at: Location,
    /// What it holds.
    pub json: Value,
}

impl Part {
    /// What was read at a location.
    pub fn new(at: Location, Node { mut json, spellings }: Node) -> Self {
        for (pointer, text) in spellings {
            if let Some(number @ Value::Number(_)) = json.pointer_mut(&pointer) {
                *number = Value::String(text);
            }
        }
        Self { at, json }
    }

    /// The string at a pointer, or else the empty one.
    pub fn text(&self, pointer: &str) -> &str {
        lookup(&self.json, pointer).and_then(Value::as_str).unwrap_or_default()
    }

    /// The items of the list at a pointer.
    pub fn items(&self, pointer: &str) -> impl Iterator<Item = Part> + use<'_> {
        let at = self.at.descend(pointer);
        let items = lookup(&self.json, pointer).and_then(Value::as_array).into_iter().flatten();
        items.enumerate().map(move |(index, json)| Self { at: at.key(index), json: json.clone() })
    }

    /// Whether SOPS encrypted it. Any edit would break its checksum.
    pub fn is_encrypted(&self) -> bool {
        let Some(sops) = self.value_at("/sops") else { return false };
        let has = |mark: &str| sops.get(mark).is_some();
        has("mac")
            || (has("version") || has("lastmodified"))
                && self.read_through().json.to_string().contains("ENC[")
    }
}

/// As [`Value::pointer`], which allocates twice for each key.
pub fn lookup<'a>(mut json: &'a Value, pointer: &str) -> Option<&'a Value> {
    let mut rest = pointer;
    while !rest.is_empty() {
        let Value::Object(map) = json else { return json.pointer(rest) };
        let keys = rest.strip_prefix('/')?;
        let key;
        (key, rest) = keys.split_at(keys.bytes().position(|byte| byte == b'/').unwrap_or(keys.len()));
        let key = pointer::unescape(key);
        // Most maps are so small that comparing their keys is quicker than hashing one.
        json = match map.len() {
            ..16 => map.iter().find(|(name, _)| **name == key)?.1,
            _ => map.get(&*key)?,
        };
    }
    Some(json)
}

/// `name` from `folder`, or from the repository's root if it starts with `/`.
pub fn join(folder: &Path, name: &str) -> Result<Path, Problem> {
    let whole = if name.starts_with('/') { name.to_owned() } else { [&folder.name, name].join("/") };
    let outside = || {
        Problem::new(
            Code::OutsideRepository,
            format!("`{name}` leaves {}", normalize_url(&folder.repository)),
        )
        .help("name a file inside the repository")
    };
    Ok(Path { name: normalize_name(&whole).ok_or_else(outside)?, ..folder.clone() })
}

/// The entry of a folder; `name` holds no `..`.
pub fn child(folder: &Path, name: &str) -> Path {
    let name = if folder.name.is_empty() { name.to_owned() } else { [&folder.name, name].join("/") };
    Path { name, ..folder.clone() }
}

/// A glob pattern from a folder, whose own name is taken literally.
pub fn pattern(folder: &Path, pattern: &str) -> Path {
    child(&Path { name: glob::escape(&folder.name), ..folder.clone() }, pattern)
}

/// The rest of `name` if it is `folder` or lies under it.
pub fn under<'a>(name: &'a str, folder: &str) -> Option<&'a str> {
    let rest = name.strip_prefix(folder)?;
    if folder.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// Whether two URLs name one repository.
pub fn same_repository(one: &str, other: &str) -> bool {
    one == other || normalize_url(one) == normalize_url(other)
}

/// Whether two paths name one file, at whatever revision.
pub fn same_file(one: &Path, other: &Path) -> bool {
    one.name == other.name && same_repository(&one.repository, &other.repository)
}

/// The file that a location lies in, unless it lies in an input.
pub fn file_of(at: &Location) -> Option<&Path> {
    match &at.document {
        Document::File(path, _) => Some(path),
        Document::Input(_) => None,
    }
}

/// The first document of each file. None: no such file.
pub fn read_first(files: &[Path]) -> Vec<Result<Option<Part>, Problem>> {
    read(&files.iter().map(Path::root).collect::<Vec<_>>())
}

/// Every document of each file. Empty: no such file.
pub fn read_whole(files: &[Path]) -> Vec<Result<Vec<Part>, Problem>> {
    every_document(files, read)
}

/// The same for Helm values, which are left [`unread`] if they are large.
pub fn read_values(files: &[Path]) -> Vec<Result<Vec<Part>, Problem>> {
    every_document(files, unread::read_parts)
}

type Read = Result<Option<Part>, Problem>;

fn every_document(files: &[Path], read: fn(&[Location]) -> Vec<Read>) -> Vec<Result<Vec<Part>, Problem>> {
    let rest = |file: &Path, mut next: Read| {
        let mut parts = Vec::new();
        while let Some(part) = next? {
            parts.push(part);
            let index = u32::try_from(parts.len()).unwrap_or(u32::MAX);
            next = read(&[Document::File(file.clone(), index).root()]).pop().unwrap_or(Ok(None));
        }
        Ok(parts)
    };
    let firsts = read(&files.iter().map(Path::root).collect::<Vec<_>>());
    files.iter().zip(firsts).map(|(file, first)| rest(file, first)).collect()
}

fn read(locations: &[Location]) -> Vec<Read> {
    if locations.is_empty() {
        return Vec::new();
    }
    let nodes = locations.iter().zip(documents::read_all(locations));
    nodes.map(|(at, node)| Ok(node?.map(|node| Part::new(at.clone(), node)))).collect()
}

/// For each pattern, the files and folders that match. A folder's name ends in `/`.
pub fn list(patterns: &[Path]) -> Vec<Result<Vec<Path>, Problem>> {
    if patterns.is_empty() {
        return Vec::new();
    }
    let paths = |pattern: &Path, names: Vec<String>| {
        names.into_iter().map(|name| Path { name, ..pattern.clone() }).collect()
    };
    patterns
        .iter()
        .zip(documents::glob(patterns))
        .map(|(pattern, names)| Ok(paths(pattern, names?)))
        .collect()
}

/// Whether a failed read only means that no fitting checkout is at hand.
pub fn lacks_checkout(problem: &Problem) -> bool {
    matches!(
        Code::of(&problem.code),
        Some(Code::MissingRepository | Code::TargetNotRead | Code::PolicyDenied)
    )
}

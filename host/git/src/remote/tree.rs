//! The files of one commit, read from git's objects, so that no name can lead to this machine's.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::sync::{Arc, Mutex};

use tagwright_facts::text::read_text;
use tagwright_facts::{Answer, Blob, Failure};
use tagwright_syntax::Code;
use tagwright_syntax::glob::fixed_prefix;

use super::connection::Remote;
use crate::contents::{self, Listed, Node, Walkable};
use crate::folder::{MAX_FILE_MEBIBYTES, is_git, outside, parse_glob};
use crate::locked;
use crate::name::MAX_LINKS;

const MAX_LINK_BYTES: u64 = 4096;

pub(crate) struct Tree {
    pub(crate) commit: String,
    /// By name from the root, folders included.
    entries: BTreeMap<String, Entry>,
    /// By object id.
    texts: Mutex<HashMap<String, Result<Arc<str>, String>>>,
}

enum Entry {
    File { mode: String, id: String, size: u64 },
    Link(String),
    Folder,
    Submodule,
}

impl Tree {
    pub(crate) fn load(remote: &Remote, commit: String) -> Answer<Self> {
        let listing =
            remote.read(remote.git().args(["ls-tree", "-r", "-t", "-l", "-z", "--full-tree", &commit]))?;
        // A manifest cannot spell a name that is not Unicode.
        let lines = listing.split(|byte| *byte == 0).filter_map(|line| str::from_utf8(line).ok());
        let (mut entries, mut links) = (BTreeMap::new(), Vec::new());
        for (about, name) in lines.filter_map(|line| line.split_once('\t')) {
            let [mode, kind, id, size] = about.split_whitespace().collect::<Vec<_>>()[..] else { continue };
            let entry = match (kind, size.parse()) {
                ("tree", _) => Entry::Folder,
                ("commit", _) => Entry::Submodule,
                (_, Ok(size)) if mode == "120000" && size <= MAX_LINK_BYTES => {
                    links.push((name, id));
                    continue;
                }
                (_, Ok(size)) => Entry::File { mode: mode.to_owned(), id: id.to_owned(), size },
                (_, Err(_)) => {
                    return Err(remote.damaged(&io::Error::other(format!("{name} is missing")).into()));
                }
            };
            entries.insert(name.to_owned(), entry);
        }
        let targets = blobs(remote, &links.iter().map(|(_, id)| *id).collect::<Vec<_>>())?;
        for ((name, _), target) in links.into_iter().zip(targets) {
            entries.insert(name.to_owned(), Entry::Link(String::from_utf8_lossy(&target).into_owned()));
        }
        Ok(Self { commit, entries, texts: Mutex::default() })
    }

    /// Where `name` really is, or would be created.
    pub(crate) fn resolve(&self, name: &str) -> Answer<String> {
        let escapes = || outside(name, "leads out of the repository");
        let (mut done, mut links) = (Vec::new(), 0);
        let mut ahead: Vec<_> = name.rsplit('/').collect();
        while let Some(part) = ahead.pop() {
            match part {
                "" | "." => continue,
                ".." => {
                    done.pop().ok_or_else(escapes)?;
                    continue;
                }
                _ if is_git(part.as_ref()) => return Err(outside(name, "lies in .git")),
                _ => done.push(part),
            }
            match self.entries.get(&done.join("/")) {
                Some(Entry::Link(target)) if target.starts_with('/') => return Err(escapes()),
                Some(Entry::Link(_)) if links == MAX_LINKS => {
                    return Err(outside(name, "is a loop of symlinks"));
                }
                Some(Entry::Link(target)) => {
                    links += 1;
                    done.pop();
                    ahead.extend(target.rsplit('/'));
                }
                Some(Entry::Submodule) => {
                    let message = format!("{name} lies in a submodule, and those are not fetched");
                    return Err(Failure::lasting(Code::MissingRepository, message)
                        .help("name that repository in a source of its own"));
                }
                _ => {}
            }
        }
        Ok(done.join("/"))
    }

    /// Reads the files at these resolved names in one go, for [`text`](Self::text).
    pub(crate) fn preload<'a>(&self, remote: &Remote, names: impl Iterator<Item = &'a str>) -> Answer<()> {
        let mut texts = locked(&self.texts);
        let wanted = names.filter_map(|name| match self.entries.get(name)? {
            Entry::File { id, size, .. } if *size <= u64::from(MAX_FILE_MEBIBYTES) << 20 => Some(id.as_str()),
            _ => None,
        });
        let ids = Vec::from_iter(wanted.filter(|id| !texts.contains_key(*id)).collect::<BTreeSet<_>>());
        for (id, bytes) in ids.iter().zip(blobs(remote, &ids)?) {
            let text =
                read_text(&bytes[..], MAX_FILE_MEBIBYTES).map(Arc::from).map_err(|why| why.to_string());
            texts.insert((*id).to_owned(), text);
        }
        Ok(())
    }

    /// The text at a resolved name. A folder is no file, so it is absent.
    pub(crate) fn text(&self, remote: &Remote, name: &str) -> Answer<Option<Arc<str>>> {
        let Some(Entry::File { id, .. }) = self.entries.get(name) else { return Ok(None) };
        self.preload(remote, [name].into_iter())?;
        let text = locked(&self.texts).get(id).cloned();
        text.unwrap_or_else(|| Err(format!("it is larger than the limit of {MAX_FILE_MEBIBYTES} MiB")))
            .map(Some)
            .map_err(|why| Failure::lasting(Code::UnreadableValues, format!("cannot read {name}: {why}")))
    }

    /// The file `name`, or every file below that folder.
    pub(crate) fn contents(&self, remote: &Remote, name: &str) -> Answer<Vec<(Listed, Blob)>> {
        let with_id = |file: Listed| match self.entries.get(&file.resolved)? {
            Entry::File { id, .. } => Some((file, id.as_str())),
            _ => None,
        };
        let (files, ids): (Vec<_>, Vec<_>) =
            contents::list(self, name)?.into_iter().filter_map(with_id).unzip();
        Ok(files.into_iter().zip(blobs(remote, &ids)?.into_iter().map(Blob::new)).collect())
    }

    /// The mode that a file written at a resolved name is to have.
    pub(crate) fn mode(&self, name: &str) -> &str {
        if let Some(Entry::File { mode, .. }) = self.entries.get(name) { mode } else { "100644" }
    }

    /// The sorted names that match. As in git, wildcards do not descend into symlinks.
    pub(crate) fn names(&self, pattern: &str) -> Answer<Vec<String>> {
        let (glob, prefix) = (parse_glob(pattern)?, fixed_prefix(pattern));
        let (prefix, start) = (prefix.trim_end_matches('/'), self.resolve(&prefix)?);
        let folder = if start.is_empty() { String::new() } else { format!("{start}/") };
        let below = self.entries.range(folder.clone()..).map_while(|(name, _)| name.strip_prefix(&folder));
        let spelled =
            below.map(|rest| if prefix.is_empty() { rest.to_owned() } else { format!("{prefix}/{rest}") });
        let itself = self.entries.contains_key(&start).then(|| prefix.to_owned());
        let is_folder =
            |name: &str| match self.entries.get(&self.resolve(name).unwrap_or_else(|_| name.to_owned())) {
                Some(entry) => matches!(entry, Entry::Folder | Entry::Submodule),
                None => false,
            };
        let matching = spelled.chain(itself).filter(|name| glob.matches(name));
        let mut names: Vec<_> =
            matching.map(|name| if is_folder(&name) { name + "/" } else { name }).collect();
        names.sort();
        Ok(names)
    }
}

impl Walkable for Tree {
    fn resolve(&self, name: &str) -> Answer<String> {
        Tree::resolve(self, name)
    }

    fn node(&self, resolved: &str) -> Answer<Node> {
        let folder = match self.entries.get(resolved) {
            Some(Entry::File { size, .. }) => return Ok(Node::File { size: *size }),
            Some(Entry::Folder) => format!("{resolved}/"),
            _ if resolved.is_empty() => String::new(),
            _ => return Ok(Node::Absent),
        };
        let below = self.entries.range(folder.clone()..).map_while(|(name, _)| name.strip_prefix(&folder));
        Ok(Node::Folder(below.filter(|name| !name.contains('/')).map(str::to_owned).collect()))
    }
}

fn blobs(remote: &Remote, ids: &[&str]) -> Answer<Vec<Vec<u8>>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let git = remote.git().args(["cat-file", "--batch=%(objectsize)"]).input(ids.join("\n") + "\n");
    let output = remote.read(git)?;
    let mut rest = &output[..];
    let mut next = || {
        let (size, after) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')?);
        let (blob, after) = after.get(1..)?.split_at_checked(str::from_utf8(size).ok()?.parse().ok()?)?;
        rest = after.get(1..)?;
        Some(blob.to_vec())
    };
    let blobs: Option<_> = ids.iter().map(|_| next()).collect();
    blobs.ok_or_else(|| remote.damaged(&io::Error::other("a file is missing").into()))
}

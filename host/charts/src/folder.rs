//! A folder of archives and chart folders that stands in for a repository.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use tagwright_facts::{Answer, Blob, Failure};
use walkdir::WalkDir;

use crate::address::Address;
use crate::archive::{LARGEST_ARCHIVE, LARGEST_CHART, MIB, MOST_FILES, too_large, unpack};
use crate::chart::Chart;
use crate::failure::{shown, unavailable, unsafe_chart};
use crate::memo::Weigh;
use crate::{version, yaml};

/// The charts in a folder, as they were when it was read.
pub(crate) struct Folder {
    root: PathBuf,
    offers: Vec<Offer>,
}

struct Offer {
    identity: Identity,
    path: PathBuf,
}

#[derive(Deserialize)]
struct Identity {
    name: String,
    version: String,
}

impl Folder {
    /// Looks at the folder itself and at what is directly in it.
    pub(crate) fn read(folder: &Path) -> Answer<Self> {
        let root = folder.canonicalize().map_err(|error| unreadable(folder, &error))?;
        let entries = fs::read_dir(&root).map_err(|error| unreadable(folder, &error))?;
        let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).chain([root.clone()]).collect();
        paths.retain(|path| is_within(&root, path));
        paths.sort();
        let offer = |path: PathBuf| Some(Offer { identity: identity(&root, &path)?, path });
        let offers = paths.into_iter().filter_map(offer).collect();
        Ok(Self { root, offers })
    }

    pub(crate) fn chart(&self, address: &Address, wanted: &str) -> Answer<Chart> {
        let named: Vec<_> = self.offers.iter().filter(|offer| offer.identity.name == address.name).collect();
        let offer = version::choose(wanted, &named, |offer| &offer.identity.version)?.ok_or_else(|| {
            self.damage(&address.name).unwrap_or_else(|| {
                unavailable("the folder that stands in for the repository lacks this version")
                    .help("put the chart's `.tgz` or its folder into the folder given to --repo")
            })
        })?;
        if offer.path.is_dir() {
            return files(&self.root, &offer.path).map(Chart::loose);
        }
        let archive = read_up_to(&offer.path, LARGEST_ARCHIVE).map_err(|it| unreadable(&offer.path, &it))?;
        Chart::packed(&archive)
    }

    pub(crate) fn versions(&self, name: &str) -> Vec<String> {
        let named = self.offers.iter().map(|offer| &offer.identity).filter(|it| it.name == name);
        named.map(|it| it.version.clone()).collect()
    }

    /// Why the folder with a chart's name offers no chart, if its `Chart.yaml` is to blame.
    fn damage(&self, name: &str) -> Option<Failure> {
        let file = Some(self.root.join(name).join("Chart.yaml")).filter(|it| is_within(&self.root, it))?;
        let error = yaml::parse::<Identity>(&read_up_to(&file, MIB).ok()?).err()?;
        let line = error.location().map_or(1, |at| at.line());
        let message = format!("{}/Chart.yaml gives no name and version: see line {line}", shown(name));
        Some(unavailable(message).help("correct that file in the folder given to --repo"))
    }
}

impl Weigh for Folder {
    fn bytes(&self) -> usize {
        self.offers.iter().map(|offer| size_of::<Offer>() + offer.path.as_os_str().len()).sum()
    }
}

fn identity(root: &Path, path: &Path) -> Option<Identity> {
    if path.is_dir() {
        let file = Some(path.join("Chart.yaml")).filter(|file| is_within(root, file))?;
        return yaml::parse(&read_up_to(&file, MIB).ok()?).ok();
    }
    let stem = path.file_name()?.to_str()?.strip_suffix(".tgz")?;
    match unpack(&read_up_to(path, LARGEST_ARCHIVE).ok()?) {
        Ok(files) => yaml::parse(files.get("Chart.yaml")?.bytes()).ok(),
        // It goes by its file's name, so that whoever asks for it learns what is wrong with it.
        Err(_) => stem.match_indices('-').find_map(|(at, _)| {
            let (name, version) = (stem.get(..at)?.to_owned(), stem.get(at + 1..)?.to_owned());
            version::is_exact(&version).then_some(Identity { name, version })
        }),
    }
}

fn files(root: &Path, chart: &Path) -> Answer<BTreeMap<String, Blob>> {
    let (mut files, mut room) = (BTreeMap::new(), LARGEST_CHART);
    let entries =
        WalkDir::new(chart).follow_links(true).into_iter().filter_entry(|it| it.file_name() != ".git");
    for (count, entry) in entries.enumerate() {
        let entry = entry.map_err(|error| unreadable(chart, &error.into()))?;
        let parts = entry.path().strip_prefix(chart).unwrap_or(entry.path()).iter();
        let name = parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
        if entry.path_is_symlink() && !is_within(root, entry.path()) {
            return Err(unsafe_chart(format!("`{}` in the chart leads out of its folder", shown(&name)))
                .help("replace the link with the file"));
        }
        if count >= MOST_FILES {
            return Err(too_large(&format!("{MOST_FILES} files")));
        }
        if entry.file_type().is_file() {
            let bytes = read_up_to(entry.path(), room).map_err(|error| unreadable(entry.path(), &error))?;
            room = (room.checked_sub(bytes.len()))
                .ok_or_else(|| too_large(&format!("{} MiB", LARGEST_CHART / MIB)))?;
            files.insert(name, Blob::new(bytes));
        }
    }
    Ok(files)
}

fn is_within(root: &Path, path: &Path) -> bool {
    path.canonicalize().is_ok_and(|path| path.starts_with(root) && (path.is_file() || path.is_dir()))
}

/// One byte more than `limit` at most, which shows that there is too much.
fn read_up_to(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn unreadable(path: &Path, error: &io::Error) -> Failure {
    unavailable(format!("cannot read {}: {error}", path.display())).help("check the folder given to --repo")
}

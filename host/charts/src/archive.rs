//! Unpacking a chart's archive in memory.

use std::collections::BTreeMap;
use std::io::{self, Read};

use flate2::read::MultiGzDecoder;
use tagwright_facts::{Answer, Blob, Failure};
use tar::{Archive, EntryType};

use crate::failure::{shown, unavailable, unsafe_chart};

pub(crate) const MIB: usize = 1 << 20;
pub(crate) const LARGEST_ARCHIVE: usize = 20 * MIB;
/// Helm has the same limit.
pub(crate) const LARGEST_CHART: usize = 100 * MIB;
pub(crate) const MOST_FILES: usize = 20_000;
const LONGEST_NAME: usize = 1024;

/// The files of a `.tgz` as `helm package` makes it, by their names from the chart's root.
///
/// # Errors
///
/// `unsafe-chart` if it is too large, or holds a link, a device or a name that leaves its folder. A
/// lasting failure if it is no chart's archive.
pub fn unpack(archive: &[u8]) -> Answer<BTreeMap<String, Blob>> {
    if archive.len() > LARGEST_ARCHIVE {
        return Err(too_large(&format!("{} MiB", LARGEST_ARCHIVE / MIB)));
    }
    // The limit is on the stream, since headers and long names take room too.
    let mut stream = MultiGzDecoder::new(archive).take(LARGEST_CHART as u64);
    let files = read(&mut stream);
    if stream.limit() == 0 {
        return Err(too_large(&format!("{} MiB once it is unpacked", LARGEST_CHART / MIB)));
    }
    files
}

fn read(stream: impl Read) -> Answer<BTreeMap<String, Blob>> {
    let (mut archive, mut files) = (Archive::new(stream), BTreeMap::new());
    for (count, entry) in archive.entries().map_err(damaged)?.enumerate() {
        if count >= MOST_FILES {
            return Err(too_large(&format!("{MOST_FILES} files")));
        }
        let mut entry = entry.map_err(damaged)?;
        let kind = entry.header().entry_type();
        if kind == EntryType::XGlobalHeader {
            continue;
        }
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let name = name_in_chart(&path).ok_or_else(|| refused(&path, "leaves the chart's folder"))?;
        if kind.is_dir() || (kind.is_file() && path.ends_with('/')) {
            continue;
        }
        if !kind.is_file() {
            return Err(refused(&path, "is a link or a device"));
        }
        if name.is_empty() {
            return Err(no_chart(&format!("`{}` is not in a folder", shown(&path))));
        }
        let mut bytes = Vec::new();
        entry.read_to_end(&mut bytes).map_err(damaged)?;
        if bytes.len() as u64 != entry.size() {
            return Err(no_chart("it is cut off"));
        }
        files.insert(name, Blob::new(bytes));
    }
    if files.contains_key("Chart.yaml") { Ok(files) } else { Err(no_chart("it has no Chart.yaml")) }
}

/// A path without the folder that holds the whole chart. None if it could lead out of that folder.
fn name_in_chart(path: &str) -> Option<String> {
    // Helm on Windows once wrote backslashes, and still reads them.
    let parts: Vec<_> = path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
    let is_drive = |part: &str| matches!(part.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    let stays = !path.starts_with(['/', '\\'])
        && path.len() <= LONGEST_NAME
        && !path.contains('\0')
        && !parts.iter().any(|part| *part == ".." || is_drive(part));
    stays.then(|| parts.get(1..).unwrap_or_default().join("/"))
}

pub(crate) fn too_large(limit: &str) -> Failure {
    unsafe_chart(format!("the chart has more than {limit}"))
        .help("leave large files out of the chart with `.helmignore`")
}

fn refused(path: &str, why: &str) -> Failure {
    unsafe_chart(format!("`{}` in the chart's archive {why}", shown(path)))
        .help("use an archive that `helm package` made")
}

fn damaged(error: io::Error) -> Failure {
    no_chart(&shown(&error.to_string()))
}

fn no_chart(why: &str) -> Failure {
    unavailable(format!("the archive is no chart: {why}")).help("use an archive that `helm package` made")
}

//! Answers on disk, by the key of their job. A cache that cannot be used only costs time.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use tagwright_facts::{Answer, Rendered};
use tagwright_syntax::Code;

use crate::failure;
use crate::memo::Key;

/// What the smallest file takes on disk.
const BLOCK: u64 = 4096;

pub(crate) struct Cache {
    pub(crate) folder: PathBuf,
    pub(crate) max_bytes: u64,
}

impl Cache {
    pub(crate) fn get(&self, key: &Key) -> Option<Answer<Rendered>> {
        let (mut file, mut text) = (File::open(self.path(key)).ok()?, String::new());
        file.read_to_string(&mut text).ok()?;
        // The time says what to evict.
        _ = file.set_modified(SystemTime::now());
        decode(&text)
    }

    /// Keeps a result, or a program's refusal. Other failures may pass.
    pub(crate) fn put(&self, key: &Key, answer: &Answer<Rendered>) {
        let Some(text) = encode(answer) else { return };
        if self.write(key, &text).is_ok() && self.is_due(key, text.len() as u64) {
            _ = self.evict();
        }
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.folder.join(key.iter().map(|byte| format!("{byte:02x}")).collect::<String>())
    }

    fn write(&self, key: &Key, text: &str) -> io::Result<()> {
        let mut folder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder.recursive(true).create(&self.folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(text.as_bytes())?;
        file.persist(self.path(key))?;
        Ok(())
    }

    /// About once for each 32nd of the size that is written. The key is the dice, so that short runs
    /// need share no count.
    fn is_due(&self, key: &Key, bytes: u64) -> bool {
        let dice = key.first_chunk().copied().map_or(0, u64::from_le_bytes);
        dice % (self.max_bytes / 32).max(1) < bytes.max(BLOCK)
    }

    /// Keeps the most recently used, with room left for what is written until the next time.
    fn evict(&self) -> io::Result<()> {
        let described = |entry: fs::DirEntry| {
            let (name, metadata) = (entry.file_name().into_string().ok()?, entry.metadata().ok()?);
            let is_entry = name.len() == 64 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
            let found = (metadata.modified().ok()?, metadata.len().max(BLOCK), entry.path());
            (is_entry || name.starts_with(".tmp")).then_some(found)
        };
        let mut files: Vec<_> = fs::read_dir(&self.folder)?.flatten().filter_map(described).collect();
        files.sort();
        let mut total = 0;
        for (_, size, path) in files.into_iter().rev() {
            total += size;
            if total > self.max_bytes / 4 * 3 {
                _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

/// A line with the kind and the lengths of two texts, which follow. The lengths reveal a file that was cut.
fn encode(answer: &Answer<Rendered>) -> Option<String> {
    let (kind, first, second) = match answer {
        Ok(rendered) => ("rendered", &*rendered.manifests, rendered.values.as_deref().unwrap_or_default()),
        Err(why) if why.code == Code::RenderBroken => ("broken", why.message.as_str(), why.help.as_str()),
        Err(_) => return None,
    };
    Some(format!("{kind} {} {}\n{first}{second}", first.len(), second.len()))
}

fn decode(text: &str) -> Option<Answer<Rendered>> {
    let (head, body) = text.split_once('\n')?;
    let [kind, first_length, second_length] = head.split(' ').collect::<Vec<_>>()[..] else { return None };
    let (first, second) = body.split_at_checked(first_length.parse().ok()?)?;
    match kind {
        _ if second_length.parse() != Ok(second.len()) => None,
        "rendered" => Some(Ok(Rendered::new(first, (!second.is_empty()).then(|| second.into())))),
        "broken" => Some(Err(failure::broken(first).help(second))),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_that_was_cut_is_a_miss() {
        let answer = Ok(Rendered::new("kind: Pod\n", Some("{}".into())));
        let text = encode(&answer).unwrap();
        assert_eq!(decode(&text), Some(answer));
        assert!((0..text.len()).all(|end| decode(&text[..end]).is_none()));
    }

    #[test]
    fn the_size_is_bounded_and_other_files_stay() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("notes"), "").unwrap();
        let cache = Cache { folder: folder.path().to_owned(), max_bytes: 8 * BLOCK };
        (0..20).for_each(|byte| cache.put(&[byte; 32], &Err(failure::broken("no"))));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 6 + 1);
        assert!(folder.path().join("notes").exists());
    }
}

//! Checkouts and fetched repositories, against real folders and the real `git`.
#![allow(clippy::unwrap_used, reason = "in a test, a panic is the report")]

#[cfg(unix)]
mod contents;
mod files;
mod revisions;
mod secrets;
#[cfg(unix)]
mod snapshots;

use std::fs;
use std::path::Path;

use tagwright_facts::{Answer, Facts, File, Need, Provider, RepoPath};
use tagwright_git::Checkouts;

const URL: &str = "https://git.example/ops/env.git";

fn write(root: &Path, name: &str, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
    fs::write(root.join(name), bytes).unwrap();
}

fn named(folders: &[&Path]) -> Checkouts {
    let mut checkouts = Checkouts::default();
    folders.iter().for_each(|folder| checkouts.add(URL, folder).unwrap());
    checkouts
}

fn read(checkouts: &Checkouts, revision: &str, name: &str) -> (Answer<File>, Facts) {
    let (path, mut facts) = (RepoPath::new("git@git.example:ops/env", revision, name), Facts::default());
    checkouts.fetch(&[Need::File(path.clone())], &mut facts);
    (facts.file(&path).unwrap().clone(), facts)
}

/// The file's text, `absent`, or the code of a lasting failure.
fn outcome(checkouts: &Checkouts, revision: &str, name: &str) -> String {
    match read(checkouts, revision, name).0 {
        Ok(file) => file.text.as_deref().unwrap_or("absent").to_owned(),
        Err(failure) => {
            assert!(failure.lasting, "{failure}");
            failure.code
        }
    }
}

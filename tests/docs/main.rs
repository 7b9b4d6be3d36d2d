//! The manual stays short and connected.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

mod settings;

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

/// Of the README and the guides, with their code and tables. The generated reference is for looking things up.
const MOST_WORDS: usize = 14_000;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The product's files with an extension, without those of its tests.
fn files(extension: &str) -> Vec<(PathBuf, String)> {
    let left_out = ["target", ".git", "node_modules", "tests", "tests.rs", "benches", "templates"];
    let entries = WalkDir::new(root())
        .into_iter()
        .filter_entry(|entry| !left_out.iter().any(|name| entry.file_name() == *name) || entry.depth() == 0);
    let paths = entries
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.extension().is_some_and(|e| e == extension));
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn every_link_leads_to_a_file_and_heading() {
    let mut broken = Vec::new();
    for (page, text) in files("md") {
        let prose: String = text.split("```").step_by(2).collect();
        let links = prose
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next())
            .filter(|link| !link.contains("://"));
        for link in links {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            if !target.exists()
                || !(anchor.is_empty() || anchors(&target).iter().any(|known| known == anchor))
            {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn the_readme_lists_every_page() {
    let readme = fs::read_to_string(root().join("README.md")).unwrap();
    for (page, _) in files("md").iter().filter(|(page, _)| page.starts_with(root().join("docs"))) {
        let link = format!("({})", page.strip_prefix(root()).unwrap().display());
        assert!(readme.contains(&link), "README.md has no link {link}");
    }
}

#[test]
fn the_manual_stays_short() {
    let is_in_manual =
        |page: &Path| page == root().join("README.md") || page.parent() == Some(&root().join("docs"));
    let pages = files("md").into_iter().filter(|(page, _)| is_in_manual(page));
    let words: usize = pages.map(|(_, text)| text.split_whitespace().count()).sum();
    assert!((1..=MOST_WORDS).contains(&words), "{words} words: move special cases to the reference's notes");
}

/// `cargo xtask install` finds this too, but CI does not run it.
#[test]
fn every_published_crate_has_the_licence() {
    let manifests = files("toml").into_iter().filter(|(_, text)| text.contains("\nlicense.workspace = true"));
    let published: Vec<_> = manifests.filter(|(_, text)| !text.contains("\npublish")).collect();
    assert!(published.len() > 10);
    for (manifest, _) in published {
        assert!(manifest.with_file_name("LICENSE").exists(), "link LICENSE beside {}", manifest.display());
    }
}

fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        words.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).collect()
    };
    fs::read_to_string(page).unwrap().lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

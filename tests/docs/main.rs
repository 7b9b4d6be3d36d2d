//! The manual stays complete and connected.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

mod settings;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use tagwright_syntax::Code;
use walkdir::WalkDir;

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
fn every_code_is_documented_with_its_fix_and_every_documented_one_exists() {
    let page = fs::read_to_string(root().join("docs/diagnostics.md")).unwrap();
    let mut documented = BTreeSet::new();
    for row in page.lines().filter(|line| line.starts_with("| `")) {
        let cells: Vec<_> = row.trim_matches('|').split(" | ").map(str::trim).collect();
        assert!(cells.len() == 4 && cells.iter().all(|cell| !cell.is_empty()), "an incomplete row: {row}");
        documented.insert(cells[0].trim_matches('`'));
    }

    assert_eq!(documented, Code::ALL.iter().map(|code| code.name()).collect());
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
    for page in fs::read_dir(root().join("docs")).unwrap() {
        let link = format!("(docs/{})", page.unwrap().file_name().display());
        assert!(readme.contains(&link), "README.md has no link {link}");
    }
}

fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        words.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).collect()
    };
    fs::read_to_string(page).unwrap().lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

//! A short record of everything that decides a component's bytes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use sha2::{Digest, Sha256};

use crate::{COMPILER, Policy, TARGET, cargo, files, read_text, root};

/// A hash of each thing that a component is built from.
#[derive(Debug)]
pub struct Inputs(BTreeMap<String, String>);

impl Inputs {
    /// Reads the workspace as it is now.
    pub fn of(policy: &Policy) -> Result<Self> {
        // Unlike Cargo.lock, this leaves out what only tests or the host bring in.
        let tree = cargo(&[
            "tree",
            "--edges=normal,build",
            "--prefix=none",
            "--format={f}|{p}",
            &format!("--target={TARGET}"),
            &format!("--package={}", policy.package),
        ])?;
        let mut inputs = BTreeMap::new();
        let mut dependencies = BTreeSet::new();
        for line in tree.lines().map(|line| line.trim_end_matches(" (*)")).collect::<BTreeSet<_>>() {
            let line = line.replace(" (proc-macro)", "");
            let local = line.strip_suffix(')').and_then(|line| line.split_once(" ("));
            match local.filter(|(_, source)| Path::new(source).is_absolute()) {
                Some((package, folder)) => {
                    let name = package.split(['|', ' ']).nth(1).unwrap_or(package);
                    inputs.insert(name.to_owned(), sources(Path::new(folder))?);
                    dependencies.insert(package.to_owned())
                }
                None => dependencies.insert(line),
            };
        }
        let manifest = String::from_utf8(read_text(&root().join("Cargo.toml"))?)?;
        inputs.insert("compiler".to_owned(), COMPILER.to_owned());
        inputs.insert("dependencies".to_owned(), hash(dependencies));
        inputs.insert("profile".to_owned(), hash(build_settings(&manifest)));
        Ok(Self(inputs))
    }

    /// The text of the fingerprint file. It covers the component, so a merge cannot mix the two.
    pub fn fingerprint(&self, component: &[u8]) -> String {
        let lines: String = self.0.iter().map(|(name, hash)| format!("{name} {hash}\n")).collect();
        format!("component {}\n{lines}", hash([component]))
    }
}

/// The names of the lines that two fingerprints do not share.
pub(crate) fn differences(old: &str, new: &str) -> Vec<String> {
    let (old, new): (BTreeSet<_>, BTreeSet<_>) = (old.lines().collect(), new.lines().collect());
    let names = old.symmetric_difference(&new).filter_map(|line| line.split(' ').next());
    names.collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect()
}

fn sources(folder: &Path) -> Result<String> {
    let mut parts = Vec::new();
    for (name, file) in files(folder)?.into_iter().filter(|(name, _)| is_compiled(name)) {
        parts.extend([name.into_bytes(), read_text(&file)?]);
    }
    Ok(hash(parts))
}

fn is_compiled(name: &str) -> bool {
    matches!(name.split('/').next(), Some("Cargo.toml" | "build.rs" | "src" | "wit"))
        && !name.split('/').any(|part| matches!(part, "tests" | "tests.rs" | "testing"))
}

/// The lines of the workspace's manifest that change what the compiler is told.
fn build_settings(manifest: &str) -> impl Iterator<Item = &str> {
    let mut in_profile = false;
    manifest.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).filter(
        move |line| {
            if line.starts_with('[') {
                in_profile = line.starts_with("[profile.policy") || line.starts_with("[profile.release");
            }
            in_profile || line.starts_with("edition")
        },
    )
}

fn hash(parts: impl IntoIterator<Item: AsRef<[u8]>>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().iter().take(12).map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn differences_name_what_changed_whatever_the_line_ends() {
        assert!(differences("a 1\r\nb 2\r\n", "a 1\nb 2\n").is_empty());
        assert_eq!(differences("a 1\nb 2\nc 3\n", "a 1\nb 9\nd 4\n"), ["b", "c", "d"]);
    }

    #[test]
    fn only_the_profiles_that_policies_use_count() {
        let manifest = "edition = 1\n[profile.dev]\na = 1\n# why\n[profile.policy]\nb = 2\n\n[other]\nc = 3";
        assert_eq!(
            build_settings(manifest).collect::<Vec<_>>(),
            ["edition = 1", "[profile.policy]", "b = 2"]
        );
    }

    #[test]
    fn tests_are_no_input() {
        assert!(["Cargo.toml", "src/a/b.rs", "wit/policy.wit"].into_iter().all(is_compiled));
        assert!(
            !["README.md", "src/tests.rs", "tests/a.rs", "src/testing/mod.rs"].into_iter().any(is_compiled)
        );
    }
}

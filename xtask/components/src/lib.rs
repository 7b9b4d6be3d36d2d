//! The built-in components: which exist, what each is built from, and whether it is stale.
//!
//! This is apart from `xtask` so that plain `cargo test`, which has no Wasm compiler, can tell.

mod fingerprint;
mod sdk;
mod wit;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

pub use fingerprint::Inputs;
pub use sdk::{PACKED_SDK, pack_sdk, sdk_is_packed};
pub use wit::{copy_wit, stale_wit};

/// The version of Rust that builds the components.
pub const COMPILER: &str = "1.96.0";
/// What they are compiled for.
pub const TARGET: &str = "wasm32-unknown-unknown";
/// Where they are checked in.
const FOLDER: &str = "host/engine/policies";

/// The root of the workspace.
pub fn root() -> &'static Path {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    folder.ancestors().nth(2).unwrap_or(folder)
}

/// A `cdylib` crate under `policies/`.
#[derive(Debug)]
pub struct Policy {
    /// The name of its folder and of its component.
    pub name: String,
    /// The name that cargo knows it by.
    pub package: String,
}

impl Policy {
    /// Every built-in policy, by name.
    pub fn all() -> Result<Vec<Self>> {
        let metadata: Value =
            serde_json::from_str(&cargo(&["metadata", "--no-deps", "--format-version=1"])?)?;
        let packages = metadata["packages"].as_array().context("`cargo metadata` lists no packages")?;
        let mut all: Vec<Self> = packages.iter().filter_map(Self::from_package).collect();
        all.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(all)
    }

    fn from_package(package: &Value) -> Option<Self> {
        let folder = Path::new(package["manifest_path"].as_str()?).parent()?;
        let mut kinds = package["targets"].as_array()?.iter().filter_map(|t| t["kind"].as_array()).flatten();
        let is_built_in =
            folder.parent()?.ends_with("policies") && !folder.parent()?.ends_with("examples/policies");
        (is_built_in && kinds.any(|kind| kind == "cdylib")).then_some(Self {
            name: folder.file_name()?.to_str()?.to_owned(),
            package: package["name"].as_str()?.to_owned(),
        })
    }

    /// The checked-in component.
    pub fn component_file(&self) -> PathBuf {
        root().join(FOLDER).join(format!("{}.wasm", self.name))
    }

    /// The record of what the component was built from.
    pub fn fingerprint_file(&self) -> PathBuf {
        self.component_file().with_extension("fingerprint")
    }

    /// What has changed since the component was built. Empty: it is fresh.
    pub fn changes(&self) -> Result<Vec<String>> {
        let (Ok(component), Ok(recorded)) =
            (std::fs::read(self.component_file()), std::fs::read_to_string(self.fingerprint_file()))
        else {
            return Ok(vec!["never built".to_owned()]);
        };
        Ok(fingerprint::differences(&recorded, &Inputs::of(self)?.fingerprint(&component)))
    }
}

/// Replaces a file in one step, and only if its bytes differ. Returns whether they did.
pub fn write_if_changed(file: &Path, bytes: &[u8]) -> Result<bool> {
    if std::fs::read(file).is_ok_and(|old| old == bytes) {
        return Ok(false);
    }
    let draft = file.with_extension(format!("{}.tmp", std::process::id()));
    std::fs::create_dir_all(file.parent().unwrap_or(file))
        .and_then(|()| std::fs::write(&draft, bytes))
        .and_then(|()| std::fs::rename(&draft, file))
        .with_context(|| format!("cannot write {}", file.display()))?;
    Ok(true)
}

/// A text file with LF line ends, however it was checked out.
fn read_text(file: &Path) -> Result<Vec<u8>> {
    let mut bytes = std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    bytes.retain(|&byte| byte != b'\r');
    Ok(bytes)
}

/// The files under a folder, each with its name from there, in the same order on every system.
fn files(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let mut found = Vec::new();
    let visible = |entry: &walkdir::DirEntry| !entry.file_name().to_string_lossy().starts_with('.');
    for entry in walkdir::WalkDir::new(folder).min_depth(1).into_iter().filter_entry(visible) {
        let entry = entry?;
        if entry.file_type().is_file() {
            let name = entry.path().strip_prefix(folder)?.to_string_lossy().replace('\\', "/");
            found.push((name, entry.into_path()));
        }
    }
    found.sort();
    Ok(found)
}

/// Asks cargo about the workspace, as the stable release would answer.
fn cargo(arguments: &[&str]) -> Result<String> {
    let output = Command::new(env!("CARGO"))
        .args(arguments)
        .args(["--locked", "--color=never"])
        .current_dir(root())
        .env_remove("RUSTC_BOOTSTRAP")
        .output()
        .context("cannot start cargo")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`cargo {}` failed:\n{complaint}", arguments.join(" "));
    Ok(String::from_utf8(output.stdout)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_components_are_built_from_these_sources() {
        let policies = Policy::all().unwrap();
        assert!(policies.iter().any(|policy| policy.name == "semver"));
        let stale = policies.iter().filter_map(|policy| {
            let changes = policy.changes().unwrap();
            (!changes.is_empty()).then(|| format!("  {}: {}\n", policy.name, changes.join(", ")))
        });
        let stale: String = stale.collect();
        assert!(
            stale.is_empty(),
            "stale components:\n{stale}run `cargo xtask policies` and commit the result"
        );
    }

    #[test]
    fn every_component_has_a_crate() {
        let policies = Policy::all().unwrap();
        for (name, file) in files(&root().join(FOLDER)).unwrap() {
            let owns = |policy: &Policy| file == policy.component_file() || file == policy.fingerprint_file();
            assert!(policies.iter().any(owns), "no crate in policies/ builds {FOLDER}/{name}: delete it");
        }
    }

    #[test]
    fn new_projects_get_the_present_sdk() {
        assert!(sdk_is_packed().unwrap(), "{PACKED_SDK} is stale: run `cargo xtask policies`");
    }

    #[test]
    fn the_copies_of_the_interface_match() {
        let stale = stale_wit().unwrap();
        assert!(stale.is_empty(), "{stale:?} differ from wit/: edit wit/, then run `cargo xtask policies`");
    }
}

//! Policies get through 10,000 versions within the default limits. Fuel does not depend on the machine.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tagwright_tests::json;

use super::tagwright;

const COUNT: usize = 10_000;

/// `0.0.0` to `9.49.19`.
pub(super) fn version(number: usize) -> String {
    format!("{}.{}.{}", number / 1000, number / 20 % 50, number % 20)
}

/// A built policy, and the tags that it is to get through.
pub(super) struct Listing<'a> {
    folder: tempfile::TempDir,
    component: &'a Path,
}

impl<'a> Listing<'a> {
    /// `entry` gives each entry of the tags file.
    pub(super) fn new<T: Into<Value>>(component: &'a Path, entry: impl Fn(usize) -> T) -> Self {
        let mut entries: Vec<Value> = (0..COUNT).map(|number| entry(number).into()).collect();
        // Sorting costs the most where there is no order to begin with.
        fastrand::Rng::with_seed(1).shuffle(&mut entries);
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("tags.json"), json!({"registry.example/api": entries}).to_string())
            .unwrap();
        Self { folder, component }
    }

    /// Selects as a run does, and then ranks every tag for `--explain`.
    pub(super) fn ranks(&self, constraint: Option<&str>, best: &str) -> Value {
        let constraint = constraint.map(|text| format!(" --set constraint={text}")).unwrap_or_default();
        let selection = self.select(&format!("--strategy tried{constraint}"));
        assert_eq!(selection["to"]["tag"], best, "{}", selection["diagnostics"]);
        assert_eq!(selection["rejected"].as_array().unwrap().len(), COUNT - 1);
        selection
    }

    /// The gate must turn down all tags but `taken`.
    pub(super) fn walks(&self, taken: Option<&str>) {
        // A Sunday.
        let selection = self.select("--set gates=tried --now 2026-06-07T00:00:00Z");
        assert_eq!(selection["to"]["tag"].as_str(), taken, "{}", selection["diagnostics"]);
        let is_gated = |it: &&Value| it["reason"].as_str().unwrap().ends_with("(gate tried)");
        let gated = selection["rejected"].as_array().unwrap().iter().filter(is_gated).count();
        assert_eq!(gated, COUNT - taken.iter().len());
    }

    fn select(&self, options: &str) -> Value {
        let arguments = format!("select registry.example/api --tags tags.json --explain {options} --policy");
        let mut command = tagwright(self.folder.path(), &arguments);
        let selection = json(command.arg(format!("tried={}", self.component.display()))).unwrap();
        let is_error = |it: &Value| it["severity"] == "error";
        assert!(
            !selection["diagnostics"].as_array().unwrap().iter().any(is_error),
            "{}",
            selection["diagnostics"]
        );
        selection
    }
}

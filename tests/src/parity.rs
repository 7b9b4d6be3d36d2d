//! The cases that can be put to another way in than the command.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::cases::{self, Template, documents};
use crate::scratch::{Binary, Scratch};

/// The time of every case.
pub const NOW: &str = "2026-06-01T00:00:00Z";

/// A case whose files are written.
pub struct Case<B> {
    /// Where they are.
    pub scratch: Scratch<B>,
    /// Those of `plan` and `apply`.
    pub arguments: String,
    /// The files among them.
    pub inputs: Vec<String>,
    /// Folders by URL.
    pub repositories: Vec<(String, String)>,
}

impl<B: Binary> Case<B> {
    /// None if only the command could take it: it has a folder, another flag, or a file that is no YAML.
    pub fn lay_out(case: &str) -> Option<Self> {
        let mut sections = cases::sections(case);
        let (arguments, scratch) = (sections.remove("args")?, Scratch::new());
        for (name, body) in &sections {
            scratch.write(name, Template::parse(body).ok()?.before());
        }
        let (mut inputs, mut repositories, mut words) =
            (Vec::new(), Vec::new(), arguments.split_whitespace());
        while let Some(word) = words.next() {
            if word == "--repo" {
                let (url, folder) = words.next()?.split_once('=')?;
                repositories.push((url.to_owned(), folder.to_owned()));
            } else if sections.contains_key(word)
                && documents(&scratch.read(word)).is_ok_and(|all| !all.iter().any(Value::is_string))
            {
                inputs.push(word.to_owned());
            } else {
                return None;
            }
        }
        Some(Self { scratch, arguments, inputs, repositories })
    }

    /// The same as a request to the service.
    pub fn request(&self) -> Result<Value> {
        let snapshot = self.scratch.snapshot();
        let files_in = |folder: &str| -> BTreeMap<_, _> {
            let prefix = if folder == "." { String::new() } else { format!("{folder}/") };
            snapshot.iter().filter_map(|(name, text)| Some((name.strip_prefix(&prefix)?, text))).collect()
        };
        let files: BTreeMap<_, _> =
            self.repositories.iter().map(|(url, folder)| (url, files_in(folder))).collect();
        let complete: BTreeMap<_, _> = files.keys().map(|url| (url, [""])).collect();
        let tags = tagwright_yaml::File::parse(&snapshot["tags.yaml"])?.documents()[0].get("", &[])?;
        let texts: Vec<_> = self.inputs.iter().map(|name| &snapshot[name]).collect();
        Ok(
            json!({"documents": texts, "files": files, "complete": complete, "tags": tags.context("no tags")?.with_source_text(), "now": NOW}),
        )
    }
}

//! What the kustomizations among the inputs make of a resource.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;
use tagwright_syntax::Code;
use tagwright_yaml::{Document, Fragment};

use super::{Build, Location, Metadata, Resource};
use crate::problem::{Problem, Stop};

#[derive(Clone, Default)]
pub(crate) struct Patched {
    /// Those that all its overlays agree on.
    pub(crate) changes: Changes,
    /// Empty unless its overlays differ in what writers see.
    pub(crate) variants: Vec<Variant>,
    /// Whether writers see the changes too, and not only rules.
    pub(crate) is_read_whole: bool,
    pub(crate) config_maps: ConfigMaps,
    pub(crate) builds: Vec<Build>,
    /// Its annotations and labels by the root of each build. Empty unless its overlays differ in settings.
    pub(crate) metadata: HashMap<usize, Metadata>,
    pub(crate) doubt: Option<Doubt>,
    /// Where the patches and the generated values stand that it was built with.
    pub(crate) steps: Vec<Location>,
}

/// New values by their pointers from the resource's root. None removes one.
pub(crate) type Changes = BTreeMap<String, Option<Value>>;

/// One way in which a resource is deployed.
#[derive(Clone)]
pub(crate) struct Variant {
    /// The file of the first kustomization that deploys it so.
    pub(crate) root: String,
    /// Those of the others.
    pub(crate) other_roots: Vec<String>,
    pub(crate) changes: Changes,
    pub(crate) config_maps: ConfigMaps,
}

/// The ConfigMaps that a resource takes values from.
#[derive(Clone, PartialEq)]
pub(crate) enum ConfigMaps {
    /// Those that its kustomization builds. Any other is as it is stored.
    Built(Vec<Value>),
    /// They cannot be built, or its overlays differ in them.
    Unknown,
}

impl Default for ConfigMaps {
    fn default() -> Self {
        Self::Built(Vec::new())
    }
}

/// Why it is not known how a resource is deployed.
#[derive(Clone)]
pub(crate) struct Doubt {
    pub(crate) stop: Stop,
    /// Whether that goes for its settings too.
    pub(crate) is_about_settings: bool,
}

impl Resource {
    /// Its document as it is deployed. Edits go to the stored one, so a patch hides them here too.
    /// Without a variant, it is as all its overlays agree.
    pub(crate) fn deployed(&self, stored: Document, variant: Option<&Variant>) -> Document {
        let changes = variant.map_or(&self.patched.changes, |it| &it.changes);
        self.patched.is_read_whole.then(|| self.changed(&stored, changes).ok()).flatten().unwrap_or(stored)
    }

    /// Takes on the patched annotations and labels. It keeps the name that its file gives it.
    pub(super) fn patch(&mut self, patched: Patched, stored: &Document) {
        self.patched = patched;
        if self.patched.changes.is_empty() {
            return;
        }
        match self.changed(stored, &self.patched.changes) {
            Ok(document) => {
                let get = |key: &str| {
                    document
                        .get(&[&self.location.pointer, key].concat(), &[])
                        .ok()?
                        .map(Fragment::with_source_text)
                };
                if let Some(metadata) = Metadata::read(get) {
                    self.metadata = Metadata { id: self.metadata.id.clone(), ..metadata };
                }
            }
            Err(why) => {
                let message = format!("the patches of {} cannot be followed: {why}", self.metadata.id);
                let problem = Problem::new(Code::UnreadableValues, message)
                    .help("give the run the manifests that its kustomization builds")
                    .at(Some(self.location.clone()));
                self.patched.doubt = Some(Doubt { stop: problem.refused(), is_about_settings: true });
            }
        }
    }

    fn changed(&self, stored: &Document, changes: &Changes) -> Result<Document, tagwright_yaml::Error> {
        changes.iter().try_fold(stored.clone(), |document, (pointer, value)| {
            let pointer = [self.location.pointer.as_str(), pointer].concat();
            match value {
                Some(value) => document.set(&pointer, &[], value),
                None => document.remove(&pointer, &[]),
            }
        })
    }
}

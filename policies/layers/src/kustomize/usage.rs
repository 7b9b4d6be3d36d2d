//! One image on its way through a build.

use std::rc::Rc;

use tagwright_guest::Code;
use tagwright_guest::{Location, Path, Problem, writer};

use super::entry::split;
use super::identity::Identity;
use super::{ChartKeySet, Entry, pattern};
use crate::Version;
use crate::files::{self, Part};
use crate::manifest::Container;

/// One container's image, or what an entry says of containers that are out of sight.
#[derive(Clone, Debug)]
pub struct Usage {
    /// Unique in the build, and the same whatever entries are added.
    pub id: String,
    /// The reference so far, and at last the one in effect.
    pub reference: String,
    /// The resource and container, if they are in sight.
    pub owner: Option<(Rc<Part>, Container)>,
    /// What gave it a value, first to last.
    pub setters: Vec<Setter>,
    /// The kustomizations that it went through, innermost first.
    pub passages: Vec<Passage>,
    /// Of its resource, if that is in sight.
    pub(super) identity: Option<Identity>,
}

/// Something that set a reference, or a part of it.
#[derive(Clone, Debug)]
pub struct Setter {
    /// The folder of the kustomization that it belongs to.
    pub folder: Path,
    /// Where it stands.
    pub at: Location,
    /// What it is.
    pub cause: Cause,
}

/// The kinds of [`Setter`].
#[derive(Clone, Debug)]
pub enum Cause {
    /// A manifest, with the reference as written.
    Manifest(String),
    /// A patch, with the reference as written.
    Patch(String),
    /// The values of one of `helmCharts`.
    Values(Rc<ChartKeySet>),
    /// An entry of `images`.
    Entry(Box<Entry>),
    /// One of `replacements`, which run after the entries.
    Replacement,
}

/// An image as it left a kustomization.
#[derive(Clone, Debug)]
pub struct Passage {
    /// The kustomization's folder.
    pub folder: Path,
    /// The image's name then.
    pub name: String,
    /// How many setters it had met by then, that kustomization's entries included.
    pub setters: usize,
}

impl Setter {
    /// Its entry, if it is one.
    pub fn entry(&self) -> Option<&Entry> {
        match &self.cause {
            Cause::Entry(entry) => Some(entry),
            _ => None,
        }
    }

    /// Whether it decides the tag and digest.
    pub fn sets_version(&self) -> bool {
        self.entry().is_none_or(Entry::sets_version)
    }

    /// In a few words, for people.
    pub fn name(&self) -> String {
        let what = match &self.cause {
            Cause::Manifest(_) => "the manifest".to_owned(),
            Cause::Patch(_) => "a patch".to_owned(),
            Cause::Values(_) => "a chart's values".to_owned(),
            Cause::Entry(entry) => format!("the kustomize image `{}`", entry.name),
            Cause::Replacement => "a replacement".to_owned(),
        };
        files::file_of(&self.at).map_or(what.clone(), |file| format!("{what} in {}", file.name))
    }
}

impl Usage {
    /// Stands for the containers out of sight whose image has this name.
    pub fn unseen(name: &str) -> Self {
        let id = format!("image {name}");
        let (setters, passages) = (Vec::new(), Vec::new());
        Self { id, reference: name.to_owned(), owner: None, setters, passages, identity: None }
    }

    /// Stands for whatever `helmCharts` render, and gathers the setters that may reach that.
    pub(super) fn for_charts() -> Self {
        Self::unseen("")
    }

    pub(super) fn stands_for_charts(&self) -> bool {
        self.owner.is_none() && self.reference.is_empty()
    }

    /// The name in effect.
    pub fn name(&self) -> &str {
        split(&self.reference).0
    }

    /// The names that it has had, but for one that only the top kustomization gives it.
    pub fn earlier_names(&self) -> impl Iterator<Item = &str> {
        let set = self.setters.iter().filter_map(|setter| match &setter.cause {
            Cause::Manifest(text) | Cause::Patch(text) => Some(split(text).0),
            Cause::Values(key_set) => Some(split(&key_set.reference).0),
            Cause::Entry(entry) => Some(split(&entry.name).0),
            Cause::Replacement => None,
        });
        let passed = self.passages.iter().rev().skip(1).map(|passage| passage.name.as_str());
        set.chain(passed).chain(self.setters.is_empty().then(|| self.name()))
    }

    /// Whether one of those names is this one, however it is spelled.
    pub fn was_called(&self, wanted: &str) -> bool {
        self.earlier_names().any(|name| super::claim::is_same(name, wanted))
    }

    /// The tag and digest in effect.
    pub fn version(&self) -> Version {
        let rest = self.reference.strip_prefix(self.name()).unwrap_or_default();
        Version::parse(rest.trim_start_matches(':'))
    }

    /// What decides its version.
    pub fn ruler(&self) -> Option<&Setter> {
        self.setters.iter().rfind(|setter| setter.sets_version())
    }

    /// Refuses a version that keeps every entry from applying, as `${TAG}` does.
    pub fn require_reachable(&self) -> Result<(), Problem> {
        let rest = self.reference.strip_prefix(self.name()).unwrap_or_default();
        if pattern::is_version(rest) || self.ruler().is_some_and(|ruler| ruler.entry().is_some()) {
            return Ok(());
        }
        let message = format!("no kustomize entry applies to `{}`, as its version is no tag", self.reference);
        let problem = Problem::new(Code::UnresolvedPlaceholder, message)
            .help("put the rule where that value is set, or write a tag in its place");
        Err(match self.ruler() {
            Some(ruler) => problem.at(&ruler.at),
            None => problem,
        })
    }

    /// Its setters, for `plan --explain`.
    pub fn explain(&self) -> Vec<writer::Layer> {
        let ruler = self.setters.iter().rposition(Setter::sets_version);
        let layer = |(index, setter): (usize, &Setter)| {
            let value = match &setter.cause {
                Cause::Manifest(text) | Cause::Patch(text) => Some(text.clone()),
                Cause::Values(key_set) => Some(key_set.reference.clone()),
                Cause::Entry(entry) => Some(entry.describe()),
                Cause::Replacement => None,
            };
            writer::Layer {
                name: setter.name(),
                at: Some(setter.at.clone()),
                value,
                wins: ruler == Some(index),
            }
        };
        self.setters.iter().enumerate().map(layer).collect()
    }

    pub(super) fn set(&mut self, reference: String, folder: &Path, at: Location, cause: Cause) {
        self.reference = reference;
        self.setters.push(Setter { folder: folder.clone(), at, cause });
    }
}

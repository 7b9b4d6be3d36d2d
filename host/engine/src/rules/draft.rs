//! A rule as a dialect found it, before it is checked.

use std::collections::HashMap;
use std::sync::Arc;

use tagwright_facts::render::Package;
use tagwright_syntax::Code;

use super::field::Field;
use super::help::Dialect;
use super::image_list::Item;
use crate::documents::Location;
use crate::problem::{Problem, Stop};
use crate::{Automation, ResourceId};

#[derive(Clone, Default)]
pub(crate) struct Draft {
    pub(crate) alias: String,
    /// The image's name as it was written.
    pub(crate) name: String,
    /// From the weakest to the strongest.
    pub(crate) settings: Vec<Setting>,
    pub(crate) origin: Option<Location>,
    /// Set if the dialect already knows that it cannot work.
    pub(crate) fault: Option<Stop>,
    pub(super) dialect: Dialect,
    /// The rule resource that it came from.
    pub(super) resource: Option<ResourceId>,
    /// The pointers that setter comments name, each with the part of a reference that it holds.
    pub(super) marks: Vec<(String, String)>,
    /// Regular expressions for tags to leave out.
    pub(super) exclusions: Vec<Setting>,
    /// Whether to add a digest that then stays for as long as its tag does.
    pub(super) pins_once: bool,
    /// Whether it is stamped on many resources, of which only some may use the image.
    pub(super) is_wide: bool,
    pub(super) automation: Option<Arc<Automation>>,
    /// As in [`Image::pod_secrets`](crate::Image::pod_secrets).
    pub(super) pod_secrets: Vec<String>,
    /// Whether its places come from its writer's listing.
    pub(super) is_listed: bool,
    /// Set for a chart, with the Argo CD project that asks.
    pub(super) chart: Option<(Package, Option<String>)>,
}

#[derive(Clone)]
pub(crate) struct Setting {
    pub(super) key: String,
    pub(super) value: String,
    pub(super) origin: Option<Location>,
}

impl Setting {
    pub(crate) fn new(key: &str, value: &str, origin: Option<Location>) -> Self {
        Self { key: key.to_owned(), value: value.trim().to_owned(), origin }
    }
}

impl Draft {
    pub(super) fn new(alias: &str, name: &str, origin: Option<Location>) -> Self {
        Self { alias: alias.to_owned(), name: name.to_owned(), origin, ..Self::default() }
    }

    /// From one item of an image list.
    pub(crate) fn listed(item: &str, origin: Option<Location>) -> Self {
        let Item { alias, name, constraint } = Item::parse(item);
        let settings =
            constraint.map(|text| Setting::new("constraint", text, origin.clone())).into_iter().collect();
        Self { settings, ..Self::new(alias, name, origin) }
    }

    /// From a map with an `alias`, and `NAME[:CONSTRAINT]` in the field `name`.
    pub(super) fn of_entry<'a>(entry: &Field<'a>, name: &'a str) -> Self {
        let image = entry.get(name);
        let mut draft = Self::listed(image.text().unwrap_or_default(), image.origin());
        if let Some(alias) = entry.get("alias").text().ok().filter(|alias| !alias.is_empty()) {
            alias.clone_into(&mut draft.alias);
        }
        draft
    }

    /// Adds stronger settings, or is refused. The first reason stands.
    pub(super) fn take(&mut self, settings: Result<Vec<Setting>, Problem>) {
        match settings {
            Ok(settings) => self.settings.extend(settings),
            Err(problem) => _ = self.fault.get_or_insert(problem.refused()),
        }
    }

    /// Adds settings that yield to its own.
    pub(crate) fn underlay(&mut self, weaker: Vec<Setting>) {
        self.settings.splice(0..0, weaker);
    }

    /// The strongest setting of a key that has a value.
    pub(super) fn setting(&self, key: &str) -> Option<&Setting> {
        self.settings.iter().rfind(|setting| setting.key == key && !setting.value.is_empty())
    }
}

/// Refuses the images of one list that share an alias.
pub(super) fn refuse_namesakes(drafts: &mut [Draft]) {
    let mut counts = HashMap::<String, usize>::new();
    drafts.iter().for_each(|draft| *counts.entry(draft.alias.clone()).or_default() += 1);
    for draft in drafts.iter_mut().filter(|draft| counts.get(&draft.alias) > Some(&1)) {
        let message = format!("two images of the list have the alias `{}`", draft.alias);
        draft.take(Err(Problem::new(Code::InvalidRule, message).help("give each an `alias` of its own")));
    }
}

//! `kustomize.image-name`, with which one alias claims the images of a name for itself.

use tagwright_guest::writer::documents;
use tagwright_guest::{Reference, Rule};

use super::Usage;
use crate::{Image, Spelled};

/// The setting's name.
pub const CLAIM: &str = "kustomize.image-name";

/// The claims that concern one rule.
#[derive(Clone, Copy, Debug)]
pub struct Claims<'a>(pub &'a Rule);

impl<'a> Claims<'a> {
    /// The name that the rule claims.
    pub fn own(&self) -> Option<&'a str> {
        self.0.get(CLAIM).filter(|name| !name.is_empty()).map(name_of)
    }

    /// Whether the rule claims a name.
    pub fn is_own(&self, name: &str) -> bool {
        self.own().is_some_and(|claim| is_same(claim, name))
    }

    /// Whether another alias does.
    pub fn is_others(&self, name: &str) -> bool {
        let others = documents::other_rules();
        let mut claims =
            others.iter().filter_map(|rule| rule.get(CLAIM)).filter(|it| Some(*it) != self.0.get(CLAIM));
        claims.any(|claim| is_same(name_of(claim), name))
    }

    /// Whether a usage is the rule's to update.
    pub fn covers(&self, usage: &Usage) -> bool {
        let mut names = usage.earlier_names();
        match self.own() {
            Some(_) => names.any(|name| self.is_own(name)),
            None => Image::of(self.0).is(usage.name()) && !names.any(|name| self.is_others(name)),
        }
    }
}

/// Image Updater allows a tag in the setting.
fn name_of(claim: &str) -> &str {
    Spelled::parse(claim).map_or(claim, |spelled| spelled.name)
}

pub(super) fn is_same(one: &str, other: &str) -> bool {
    let normalized = |name| Reference::parse(name).ok().map(|name| name.normalized());
    one == other || normalized(one).is_some_and(|one| Some(one) == normalized(other))
}

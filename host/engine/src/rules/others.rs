//! What each rule of a subject knows of the others.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tagwright_syntax::settings::Key;

use super::Rule;

/// The rules of a subject, but for one.
#[derive(Clone, Default)]
pub(crate) struct OtherRules {
    all: Arc<[Rule]>,
    own: usize,
}

impl OtherRules {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Rule> {
        self.all.iter().enumerate().filter(|(index, _)| *index != self.own).map(|(_, rule)| rule)
    }
}

/// Introduces the rules of one subject to each other.
pub(crate) fn introduce(rules: &mut [Rule]) {
    if rules.len() < 2 {
        return;
    }
    let all: Arc<[Rule]> = rules.to_vec().into();
    let mut followed_tags = HashMap::<_, HashSet<_>>::new();
    for rule in all.iter() {
        let tag = rule.get(Key::Constraint).filter(|tag| tagwright_syntax::is_tag(tag));
        followed_tags.entry(&rule.image.name).or_default().extend(tag);
    }
    for (own, rule) in rules.iter_mut().enumerate() {
        let tags = followed_tags.get(&rule.image.name).zip(rule.get(Key::Constraint));
        rule.shares_image = tags.is_some_and(|(tags, own)| tags.iter().any(|tag| *tag != own));
        rule.others = OtherRules { all: Arc::clone(&all), own };
    }
}

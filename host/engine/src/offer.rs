//! The tags that a strategy is offered.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use tagwright_facts::Image;
use tagwright_syntax::settings::Key;
use tagwright_syntax::{chart, is_tag};

use crate::rules::{Filter, Rule};

/// Tags that passed a filter, packed as the interface wants them. They are sorted, so that even a
/// careless strategy cannot depend on the order of a listing.
#[derive(Default)]
pub(crate) struct Offer {
    tags: String,
    /// The bytes of each tag in `tags`.
    spans: Vec<(usize, usize)>,
    keys: Option<String>,
}

/// The offers of a run, each made once.
#[derive(Default)]
pub(crate) struct Offers(Mutex<HashMap<OfferKey, Arc<OnceLock<Arc<Offer>>>>>);

type OfferKey = (Image, [Option<String>; 4], String);

impl Offers {
    /// The tags of a `listing` that pass a rule's filter.
    pub(crate) fn of(&self, rule: &Rule, listing: &[String]) -> Arc<Offer> {
        let glob = if rule.filter.has_glob() { rule.get(Key::Constraint) } else { None };
        let settings = [rule.get(Key::AllowTags), rule.get(Key::IgnoreTags), rule.get(Key::Extract), glob];
        let key =
            (rule.image.clone(), settings.map(|value| value.map(str::to_owned)), rule.filter.exclusions());
        let offer = Arc::clone(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default());
        let make = || match rule.filter.is_for_chart && chart::is_in_registry(&rule.image.name) {
            true => {
                let versions: Vec<_> = listing.iter().map(|tag| chart::version_of(tag)).collect();
                Offer::new(versions.iter().map(String::as_str), &rule.filter)
            }
            false => Offer::new(listing.iter().map(String::as_str), &rule.filter),
        };
        Arc::clone(offer.get_or_init(|| Arc::new(make())))
    }
}

impl Offer {
    pub(crate) fn new<'a>(listing: impl IntoIterator<Item = &'a str>, filter: &Filter) -> Self {
        let is_valid = |tag| is_tag(tag) || filter.is_for_chart && chart::is_version(tag);
        let mut tags: Vec<_> =
            listing.into_iter().filter(|tag| is_valid(*tag) && filter.rejects(tag).is_none()).collect();
        // Most registries list in this order.
        if !tags.is_sorted_by(|one, next| one < next) {
            tags.sort_unstable();
            tags.dedup();
        }
        let mut offer = Self {
            tags: String::with_capacity(tags.iter().map(|tag| tag.len() + 1).sum()),
            spans: Vec::with_capacity(tags.len()),
            keys: filter.extracts().then(String::new),
        };
        for tag in tags {
            offer.spans.push((offer.tags.len(), offer.tags.len() + tag.len()));
            offer.tags.push_str(tag);
            offer.tags.push('\n');
            if let Some(keys) = &mut offer.keys {
                keys.extend([&filter.key(tag).unwrap_or_default(), "\n"]);
            }
        }
        offer
    }

    pub(crate) fn len(&self) -> usize {
        self.spans.len()
    }

    pub(crate) fn packed_tags(&self) -> &str {
        &self.tags
    }

    pub(crate) fn packed_keys(&self) -> Option<&str> {
        self.keys.as_deref()
    }

    /// Empty if there is no such tag.
    pub(crate) fn tag(&self, index: u32) -> &str {
        self.spans.get(index as usize).map_or("", |span| self.text(span))
    }

    pub(crate) fn index_of(&self, tag: &str) -> Option<u32> {
        self.spans.binary_search_by(|span| self.text(span).cmp(tag)).ok()?.try_into().ok()
    }

    fn text(&self, &(start, end): &(usize, usize)) -> &str {
        self.tags.get(start..end).unwrap_or_default()
    }
}

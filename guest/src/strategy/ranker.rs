//! Keeps the best tags of a listing, in one pass.

use std::cmp::Ordering;
use std::fmt::Display;

use super::{Candidate, Current, Query, Ranking, Standing, Tag};

/// Builds a [`Ranking`] from tags and their keys, greatest key first.
///
/// Among equal keys the current tag comes first, then the [preferred](Self::prefer) one, then the
/// greatest name, so the order of the listing never matters. Memory grows with the number of
/// candidates that the host asked for, not with the listing.
pub struct Ranker<'a, K> {
    query: &'a Query,
    current: Option<K>,
    order: Order<'a>,
    best: Vec<Entry<'a, K>>,
    limit: usize,
    /// Where in `best` the worst tag is that was kept when it was last cut.
    bar: Option<usize>,
    total: usize,
    rejected: Vec<(u32, String)>,
}

struct Entry<'a, K> {
    key: K,
    tag: Tag<'a>,
    tied: bool,
}

struct Order<'a> {
    current: Option<&'a str>,
    preference: Box<dyn Fn(Tag<'a>, Tag<'a>) -> Ordering + 'a>,
}

impl<'a> Order<'a> {
    #[inline]
    fn best_first<K: Ord>(&self, a: &Entry<'a, K>, b: &Entry<'a, K>) -> Ordering {
        b.key.cmp(&a.key).then_with(|| self.break_tie(b.tag, a.tag))
    }

    fn break_tie(&self, a: Tag<'a>, b: Tag<'a>) -> Ordering {
        (self.is_current(a).cmp(&self.is_current(b)))
            .then_with(|| (self.preference)(a, b))
            .then_with(|| a.name().cmp(b.name()))
    }

    fn is_current(&self, tag: Tag) -> bool {
        self.current == Some(tag.name())
    }
}

impl<'a, K: Ord> Ranker<'a, K> {
    /// `current` is the key of the tag in use. Without one, no candidate counts as a downgrade.
    pub fn new(query: &'a Query, current: Option<K>) -> Self {
        let preference = Box::new(|_, _| Ordering::Equal);
        let order = Order { current: query.current().map(Current::tag), preference };
        let limit = query.limit.max(1);
        Self { query, current, order, best: Vec::new(), limit, bar: None, total: 0, rejected: Vec::new() }
    }

    /// Orders tags that have equal keys, greatest first. Call it before offering any.
    #[must_use]
    pub fn prefer<P: Ord>(mut self, preference: impl Fn(Tag<'a>) -> P + 'a) -> Self {
        self.order.preference = Box::new(move |a, b| preference(a).cmp(&preference(b)));
        self
    }

    /// Adds a candidate.
    #[inline]
    pub fn offer(&mut self, tag: Tag<'a>, key: K) {
        self.add(Entry { key, tag, tied: false });
    }

    /// Adds a candidate that nothing real puts ahead of the next image, so that the host refuses to
    /// choose it (`ambiguous-order`).
    pub fn offer_tied(&mut self, tag: Tag<'a>, key: K) {
        self.add(Entry { key, tag, tied: true });
    }

    /// Says why a tag is no candidate. The reason is formatted only if somebody asked.
    #[inline]
    pub fn reject(&mut self, tag: Tag<'a>, why: impl Display) {
        if self.query.explain {
            self.rejected.push((tag.index, why.to_string()));
        }
    }

    /// The candidates in order, each with its standing.
    pub fn finish(mut self) -> Ranking {
        self.cut();
        self.best.sort_unstable_by(|a, b| self.order.best_first(a, b));
        let candidate = |Entry { key, tag, tied }: Entry<K>| {
            let standing = match self.current.as_ref().map(|current| key.cmp(current)) {
                _ if self.order.is_current(tag) => Standing::Level,
                Some(Ordering::Greater) => Standing::Above,
                Some(Ordering::Equal) => Standing::Level,
                Some(Ordering::Less) => Standing::Below,
                None => Standing::Unknown,
            };
            let (name, key) = (tag.name().to_owned(), tag.key().to_owned());
            Candidate { index: tag.index, tag: name, key, standing, tied, checks_age: false }
        };
        Ranking::new(self.best.into_iter().map(candidate).collect(), self.total, self.rejected)
    }

    #[inline]
    fn add(&mut self, entry: Entry<'a, K>) {
        self.total += 1;
        let bar = self.bar.and_then(|bar| self.best.get(bar));
        if bar.is_some_and(|bar| self.order.best_first(bar, &entry).is_lt()) {
            return;
        }
        self.best.push(entry);
        // Cutting in batches keeps the work linear even when every tag beats the one before.
        if self.best.len() >= self.limit.saturating_mul(2).max(64) {
            self.cut();
        }
    }

    fn cut(&mut self) {
        if self.best.len() > self.limit {
            self.best.select_nth_unstable_by(self.limit - 1, |a, b| self.order.best_first(a, b));
            self.best.truncate(self.limit);
            self.bar = Some(self.limit - 1);
        }
    }
}

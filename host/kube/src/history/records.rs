//! The one owner of the history, and of the count of an interval's changes. Every task goes through it.

use std::collections::BTreeSet;

use super::{History, Pages, PagesError};
use crate::decide::admission::{Wish, admit};
use crate::decide::lag::Lags;

#[derive(Default)]
pub(crate) struct Records {
    pub(crate) history: History,
    /// None: a dry run, whose history is in memory alone.
    pages: Option<Pages>,
    /// The objects and files that count against this interval's limit.
    changed: BTreeSet<String>,
    intervals: usize,
    pub(crate) lags: Lags,
}

impl Records {
    pub(crate) fn saved((pages, history): (Pages, History)) -> Self {
        Self { history, pages: Some(pages), ..Self::default() }
    }

    pub(crate) fn begin_interval(&mut self) {
        self.changed.clear();
        self.intervals += 1;
    }

    /// The objects and files that fit within the limit. They count from now on.
    pub(crate) fn admit<'a>(&mut self, wishes: &[Wish<'a>], limit: usize) -> BTreeSet<&'a str> {
        let fitting = admit(wishes, &self.changed, limit.saturating_sub(self.changed.len()), self.intervals);
        self.changed.extend(fitting.iter().map(|file| (*file).to_owned()));
        fitting
    }

    pub(crate) fn save(&mut self) -> Result<(), PagesError> {
        if self.pages.as_mut().map(|pages| pages.save(&self.history)).transpose()? == Some(true) {
            tracing::warn!(
                "the history is too large to be kept whole; after a restart, min-age goes by build times, and a soak may start anew"
            );
        }
        Ok(())
    }
}

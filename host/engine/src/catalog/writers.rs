//! Which writer serves a kind of resource.

use std::sync::Arc;

use tagwright_syntax::Code;

use super::Catalog;
use crate::problem::{Problem, Stop};
use crate::sandbox::{Kind, Policy};
use crate::workers;

/// The kind that a writer claims in order to serve whatever no other writer does.
pub(crate) const ANY_KIND: &str = "*";

impl Catalog {
    /// The writer that claims a kind, unless it is one for any kind.
    pub(crate) fn special_writer_for(&self, kind: &str) -> Option<Arc<Policy>> {
        self.writer_for(kind).ok().filter(|it| it.says("kind", kind) && !it.says("kind", ANY_KIND))
    }

    /// The writer that claims a kind, or else any kind. The operator's own come first.
    pub(crate) fn writer_for(&self, kind: &str) -> Result<Arc<Policy>, Stop> {
        let claiming = |kind| self.writers().iter().find(|writer| writer.says("kind", kind));
        if let Some(writer) = claiming(kind) {
            return Ok(Arc::clone(writer));
        }
        // A built-in writer that did not load, as for want of memory, may be the one.
        let built_in =
            self.entries.values().filter(|entry| entry.built_in.is_some_and(|it| it.kind == Kind::Writer));
        built_in.filter_map(|entry| entry.policy.get()).try_for_each(|loaded| loaded.clone().map(drop))?;
        claiming(ANY_KIND).cloned().ok_or_else(|| {
            Problem::new(Code::InvalidRule, format!("no writer serves {kind}"))
                .help("name one in `writer`")
                .refused()
        })
    }

    fn writers(&self) -> &[Arc<Policy>] {
        self.writers.get_or_init(|| {
            let mut entries: Vec<_> = self.of_kind(Kind::Writer).collect();
            entries.sort_by_key(|(_, entry)| entry.built_in.is_some());
            let policies = workers::map(entries, |(name, entry)| self.load(name, entry));
            policies.into_iter().flatten().filter(|policy| policy.kind() == Kind::Writer).collect()
        })
    }
}

//! Which writers serve a kind of resource, and in what order.

use std::sync::Arc;

use tagwright_syntax::Code;

use super::Catalog;
use crate::problem::{Problem, Stop};
use crate::sandbox::{Kind, Policy, Writers};
use crate::workers;

/// The kind that a writer claims in order to serve whatever no other writer does.
pub(crate) const ANY_KIND: &str = "*";

impl Catalog {
    /// The writers that claim a kind, without those for any kind.
    pub(crate) fn special_writers_for(&self, kind: &str) -> Writers {
        self.claiming(kind).filter(|it| !it.says("kind", ANY_KIND)).cloned().collect()
    }

    /// Whether a writer that claims a kind describes it under a key, such as `surveys`.
    pub(crate) fn any_writer_says(&self, key: &str, kind: &str) -> bool {
        self.serving(kind).any(|it| it.says(key, kind))
    }

    /// The writers that claim a kind, or else any kind. The operator's own come first, by their names.
    pub(crate) fn writers_for(&self, kind: &str) -> Result<Writers, Stop> {
        let writers: Writers = self.serving(kind).cloned().collect();
        // A built-in writer that did not load, as for want of memory, may be the one.
        let built_in =
            self.entries.values().filter(|entry| entry.built_in.is_some_and(|it| it.kind == Kind::Writer));
        built_in.filter_map(|entry| entry.policy.get()).try_for_each(|loaded| loaded.clone().map(drop))?;
        if writers.is_empty() {
            let problem = Problem::new(Code::InvalidRule, format!("no writer serves {kind}"));
            return Err(problem.help("name one in `writer`").refused());
        }
        Ok(writers)
    }

    /// The same for a resource that a writer has generated. Those for its own kind may go before that one.
    pub(crate) fn writers_for_generated(&self, kind: &str, generator: &Arc<Policy>) -> Writers {
        let earlier = self.writers().iter().take_while(|it| it.id.name != generator.id.name);
        earlier.filter(|it| it.says("kind", kind)).chain([generator]).cloned().collect()
    }

    fn serving<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Arc<Policy>> {
        self.claiming(if self.claiming(kind).next().is_some() { kind } else { ANY_KIND })
    }

    fn claiming<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Arc<Policy>> {
        self.writers().iter().filter(move |writer| writer.says("kind", kind))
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

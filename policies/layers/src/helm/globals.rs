//! `global`: a subchart sees its own keys there, with those of the charts above it copied over them.

use super::{Body, Chart, Findings, KeySet, Shape, Tree, Values};
use crate::Key;

pub(super) const GLOBAL: &str = "global";

/// The value at a path below `global`, as a template that reads `key` sees it.
pub(super) fn seen_from<'a>(values: &'a Tree, key: &Key, path: &[&str]) -> Option<&'a Tree> {
    (0..key.steps().len()).find_map(|depth| {
        path.iter().try_fold(values.get(&key.prefix(depth))?.field(GLOBAL)?, |tree, name| tree.field(name))
    })
}

/// A null among a chart's own defaults does not reach its subcharts.
fn drop_nulls_over(outer: &mut Tree, inner: &Tree, is_default: &dyn Fn(&Tree) -> bool) {
    let Shape::Map(map) = &mut outer.shape else { return };
    map.retain(|name, value| {
        let Some(inner) = inner.field(name) else { return true };
        drop_nulls_over(value, inner, is_default);
        !(value.is_null() && is_default(value))
    });
}

impl Chart {
    /// Overrides each key in a subchart's `global` with the same key of the charts above it, as Helm does.
    pub fn pass_globals<T>(&self, Values { layers, effective: values }: &mut Values<T>) {
        let is_default =
            |tree: &Tree| layers.get(tree.layer).is_some_and(|it| matches!(it.body, Body::Defaults(..)));
        for member in self.0.iter().skip(1) {
            let own = member.key.child(GLOBAL);
            let Some(inner) = values.get(&own).cloned() else { continue };
            for outer in (0..member.key.steps().len()).map(|depth| member.key.prefix(depth).child(GLOBAL)) {
                let outer = values.get(&outer).is_some().then(|| values.entry(outer.steps(), 0)).flatten();
                outer.into_iter().for_each(|outer| drop_nulls_over(outer, &inner, &is_default));
            }
            let Some(Shape::Map(map)) = values.get(&own).map(|tree| &tree.shape) else { continue };
            let outer = |name: &String| {
                let above = (0..member.key.steps().len()).rev().map(|depth| member.key.prefix(depth));
                let found = above.filter_map(|chart| values.get(&chart.child(GLOBAL).child(name)));
                found.map(|tree| (own.child(name), tree.clone())).collect::<Vec<_>>()
            };
            for (key, tree) in map.iter().map(|(name, _)| name).flat_map(outer).collect::<Vec<_>>() {
                if let Some(lower) = values.entry(key.steps(), tree.layer) {
                    lower.merge(tree);
                }
            }
        }
    }

    /// For a key in a subchart's `global`, the key of a chart above that Helm copies over it.
    pub fn outer_global(&self, key: &Key, values: &Tree) -> Option<Key> {
        let owner = &self.owner(key)?.key;
        let rest = key.under(&owner.child(GLOBAL))?;
        let mut outer = (0..owner.steps().len()).map(|depth| owner.prefix(depth).child(GLOBAL).join(&rest));
        outer.find(|outer| values.get(outer).is_some())
    }

    /// The keys of subcharts that this one of the top chart is copied over.
    pub fn inner_globals(&self, key: &Key, values: &Tree) -> Vec<Key> {
        let is_global = key.under(&Key::default().child(GLOBAL)).is_some();
        let inner = self.0.iter().skip(1).filter(|_| is_global).map(|member| member.key.join(key));
        inner.filter(|inner| values.get(inner).is_some()).collect()
    }

    /// Moves what was found in a subchart's `global` to the keys that decide it.
    pub fn lift_globals(&self, findings: &mut Findings, values: &Tree) {
        let lifted = |key: Key| self.outer_global(&key, values).unwrap_or(key);
        findings.mentions = std::mem::take(&mut findings.mentions).into_iter().map(lifted).collect();
        for key_set in std::mem::take(&mut findings.key_sets) {
            let digest = key_set.digest_key(values).map(lifted);
            findings.add(KeySet { version: lifted(key_set.version.clone()), digest, ..key_set });
        }
    }
}

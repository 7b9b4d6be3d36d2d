//! The keys that a chart's templates try in one expression with a tag, whatever they are called.

use super::chart::below;
use super::reading::{is_tag_of_variable, lines_with, reads, reads_indirectly};
use super::templates::APP_VERSION;
use super::{Chart, Tree, fallbacks};
use crate::{Key, Step};

/// Keys that hold a tag and are tried with another.
#[derive(Debug, Default)]
pub struct Chained {
    /// Those that are tried before it somewhere, or may be through a variable.
    pub before: Vec<Key>,
    /// The one that is taken while it is empty.
    pub fallback: Option<Key>,
}

impl Chained {
    /// Whether any key could be one, so that the templates are worth reading. `is_free` tells that a
    /// key is neither another image's nor written too.
    pub fn is_possible(tag: &Key, values: &Tree, is_free: &dyn Fn(&Key) -> bool) -> bool {
        let (is_empty, mut found) = (values.text_at(tag).is_none(), false);
        values.walk(&mut |path, value, _| {
            found = found
                || matches!(path.last(), Some(Step::Name(name)) if is_name_of_tag(name))
                    && value.text().is_some()
                    && path != tag.steps()
                    && (is_empty || is_free(&Key::from(path)));
        });
        found
    }
}

impl Chart {
    /// What the templates of a `tag`'s chart try before and after it.
    pub fn chained(&self, tag: &Key, values: &Tree) -> Chained {
        let mut found = Chained::default();
        let Some(chart) = self.owner(tag) else { return found };
        let own = chart.word(tag);
        let key_with_tag = |operand: &&str| {
            let path = operand.split_once(".Values.")?.1;
            let of_top = path.starts_with("global.").then(|| below(&Key::default(), path));
            let mut keys = of_top.into_iter().chain([below(&chart.key, path)]);
            keys.find(|key| key.name().is_some_and(is_name_of_tag) && values.text_at(key).is_some())
        };
        let is_reached = |operand: &&&str| !(operand.ends_with(APP_VERSION) && chart.app_version().is_some());
        let (text, mut is_behind_variable) = (chart.reading().for_tag(&own), false);
        for chain in lines_with(text, &own).into_iter().flat_map(fallbacks::chains) {
            let Some(at) = chain.iter().position(|operand| operand.ends_with(&own)) else { continue };
            found.before.extend(chain.iter().take(at).filter_map(key_with_tag));
            is_behind_variable |= chain.iter().take(at).copied().any(is_tag_of_variable);
            let mut after = chain.iter().skip(at + 1).take_while(is_reached);
            found.fallback = found.fallback.or_else(|| after.find_map(key_with_tag));
        }
        let mut merges = lines_with(text, &chart.word(&tag.parent()));
        merges.retain(|line| line.contains("merge"));
        if is_behind_variable || !merges.is_empty() {
            let may_come_first = |key: &Key| {
                is_behind_variable && reads_indirectly(text, &chart.word(key))
                    || merges.iter().any(|line| reads(line, &chart.word(&key.parent())))
            };
            found.before.extend(tags_in(values).into_iter().filter(|key| key != tag && may_come_first(key)));
        }
        found.before.dedup();
        found
    }
}

fn tags_in(values: &Tree) -> Vec<Key> {
    let mut found = Vec::new();
    values.walk(&mut |path, value, _| {
        found.extend(value.field("tag").and_then(Tree::text).map(|_| Key::from(path).child("tag")));
    });
    found
}

pub(super) fn is_name_of_tag(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.starts_with("tag")
        || name == "version"
        || ["tag", "appversion", "imageversion"].iter().any(|end| name.ends_with(end))
}

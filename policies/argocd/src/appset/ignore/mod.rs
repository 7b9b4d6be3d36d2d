//! What an ApplicationSet's controller leaves alone in an Application.

mod jq;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tagwright_guest::syntax::pointer;

use super::set::Set;
use super::tree;

/// Paths that are deleted from both sides before two objects are compared.
#[derive(Default)]
pub(crate) struct Ignored {
    /// Nothing is compared at all.
    everything: bool,
    pointers: Vec<String>,
    expressions: Vec<jq::Expression>,
    /// Expressions that are not understood here, and so are not relied on.
    pub(super) unread: Vec<String>,
}

impl Ignored {
    /// What a set ignores in the Application of this name.
    pub(super) fn by(set: &Set, application: &str) -> Self {
        let applies = |rule: &&Value| ["", application].contains(&tree::text(rule, "/name"));
        Self {
            everything: set.create_policy.is_some(),
            ..Self::from_rules(tree::items(&set.ignore_rules).iter().filter(applies))
        }
    }

    /// From rules with `jsonPointers` and `jqPathExpressions`.
    pub(super) fn from_rules<'a>(rules: impl Iterator<Item = &'a Value>) -> Self {
        let mut ignored = Self::default();
        for rule in rules {
            let texts = |key| tree::items(&rule[key]).iter().filter_map(Value::as_str);
            ignored.pointers.extend(texts("jsonPointers").map(str::to_owned));
            for text in texts("jqPathExpressions") {
                match jq::parse(text) {
                    Some(expression) => ignored.expressions.push(expression),
                    None => ignored.unread.push(text.to_owned()),
                }
            }
        }
        ignored
    }

    pub(super) fn is_any(&self) -> bool {
        self.everything || !self.pointers.is_empty() || !self.expressions.is_empty()
    }

    /// The object without the ignored paths. Each is deleted from what those before it left.
    pub(crate) fn strip(&self, object: &Value) -> Value {
        let mut rest = if self.everything { Value::Null } else { object.clone() };
        for pointer in &self.pointers {
            rest = without(&rest, "", &BTreeSet::from([pointer.clone()]));
        }
        for expression in &self.expressions {
            rest = without(&rest, "", &jq::paths(expression, &rest));
        }
        rest
    }

    /// The stored Application after the controller has compared its spec with the desired one.
    pub(super) fn settle(&self, stored: &Value, desired: &Value) -> Value {
        let spec = match self.is_any() {
            true => patched(&stored["spec"], &self.strip(stored)["spec"], &self.strip(desired)["spec"]),
            false => desired["spec"].clone(),
        };
        let mut settled = stored.clone();
        if let Some(destination) = tree::make(&mut settled, "/spec") {
            *destination = spec;
        }
        settled
    }

    /// How many scalars of an object are ignored.
    pub(super) fn count(&self, object: &Value) -> usize {
        tree::leaves(object).len().saturating_sub(tree::leaves(&self.strip(object)).len())
    }

    /// Whether a list is ignored item by item, whatever the items are, as by `.parameters[]`.
    fn covers_any_item(&self, object: &Value, list: &str) -> bool {
        let mut longer = object.clone();
        if let Some(Value::Array(items)) = longer.pointer_mut(list) {
            items.push(if items.iter().any(Value::is_string) {
                "another".into()
            } else {
                json!({"name": "another"})
            });
        }
        self.strip(&longer).pointer(list).is_some_and(|rest| tree::items(rest).is_empty())
    }

    /// Why an edit at `pointer` that survives today may not for long. `edited` holds it.
    pub(super) fn weakness(&self, edited: &Value, desired: &Value, pointer: &str) -> Option<Weakness> {
        let compared = self.strip(edited);
        let above = |is: fn(&Value) -> bool| {
            let compared = &compared;
            tree::ancestors(pointer).filter(move |above| compared.pointer(above).is_some_and(is))
        };
        let is_new_block = |above: &&str| {
            ["/helm", "/kustomize"].iter().any(|block| above.ends_with(block))
                && desired.pointer(above).is_none_or(tree::is_blank)
        };
        let list = above(Value::is_array).find(|list| !self.covers_any_item(edited, list));
        let list = list.map(|list| Weakness::InList(list.to_owned()));
        list.or_else(|| {
            above(Value::is_object).find(is_new_block).map(|block| Weakness::EmptyBlock(block.to_owned()))
        })
    }
}

#[derive(Debug, PartialEq)]
pub(super) enum Weakness {
    /// Any other difference in this list has it rewritten without the ignored part.
    InList(String),
    /// The template lacks this block, and some releases take what is left of it for a difference.
    EmptyBlock(String),
}

/// `stored` after the merge patch that turns `have` into `want`, in which a list is replaced whole.
fn patched(stored: &Value, have: &Value, want: &Value) -> Value {
    match (stored, want) {
        _ if tree::same(have, want) => stored.clone(),
        (Value::Object(old), Value::Object(new)) => {
            let keys = old.keys().chain(new.keys().filter(|key| !old.contains_key(*key)));
            let entries = keys.map(|key| (key.clone(), patched(&stored[key], &have[key], &want[key])));
            Value::Object(
                entries.filter(|(key, value)| !value.is_null() || want.get(key).is_some()).collect(),
            )
        }
        _ => want.clone(),
    }
}

fn without(json: &Value, at: &str, gone: &BTreeSet<String>) -> Value {
    let kept = tree::members(json).filter_map(|(key, member)| {
        let at = pointer::join(at, &key);
        (!gone.contains(&at)).then(|| (key, without(member, &at, gone)))
    });
    match json {
        Value::Object(_) => Value::Object(kept.collect()),
        Value::Array(_) => kept.map(|(_, item)| item).collect(),
        _ => json.clone(),
    }
}

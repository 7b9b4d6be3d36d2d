//! Label selectors, as `kubectl` takes them.

use std::fmt;
use std::str::FromStr;

use serde_json::{Value, json};

use crate::cluster::Object;

/// A label selector such as `team=shop,tier notin (dev,test),!legacy`.
#[derive(Clone, Debug)]
pub struct Selector {
    text: String,
    structured: Value,
}

/// A text that is no [`Selector`].
#[derive(Debug, thiserror::Error)]
#[error("`{0}` is none of `key=value`, `key!=value`, `key`, `!key`, `key in (a,b)` and `key notin (a,b)`")]
pub struct InvalidSelector(String);

impl Selector {
    pub(crate) fn matches(&self, object: &Object) -> bool {
        tagwright_syntax::selector::matches(&self.structured, |key| object.label(key)) == Ok(true)
    }
}

impl FromStr for Selector {
    type Err = InvalidSelector;

    fn from_str(text: &str) -> Result<Self, InvalidSelector> {
        let mut is_in_list = false;
        let terms = text.split(|c| {
            is_in_list = c == '(' || is_in_list && c != ')';
            c == ',' && !is_in_list
        });
        let expressions =
            terms.map(str::trim).map(|term| expression(term).ok_or_else(|| InvalidSelector(term.to_owned())));
        let expressions: Vec<_> = expressions.collect::<Result<_, _>>()?;
        Ok(Self { text: text.to_owned(), structured: json!({"matchExpressions": expressions}) })
    }
}

fn expression(term: &str) -> Option<Value> {
    let operators = [("!=", "NotIn"), ("==", "In"), ("=", "In"), (" notin", "NotIn"), (" in", "In")];
    let split =
        operators.into_iter().find_map(|(sign, operator)| Some((term.split_once(sign)?, sign, operator)));
    let (key, operator, values) = match split {
        Some(((key, value), sign, operator)) if sign.ends_with('=') => (key, operator, vec![value.trim()]),
        Some(((key, list), _, operator)) => (
            key,
            operator,
            list.trim().strip_prefix('(')?.strip_suffix(')')?.split(',').map(str::trim).collect(),
        ),
        None => term.strip_prefix('!').map_or((term, "Exists", vec![]), |key| (key, "DoesNotExist", vec![])),
    };
    let is_plain = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    let key = Some(key.trim())
        .filter(|key| !key.is_empty() && is_plain(key) && values.iter().all(|it| is_plain(it)))?;
    Some(json!({"key": key, "operator": operator, "values": values}))
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors_read_as_kubectl_reads_them() {
        let app = Object::sample(
            "Application",
            "a",
            json!({"metadata": {"labels": {"team": "shop", "x.io/tier": "prod"}}}),
        );
        for (text, want) in [
            ("team=shop", Some(true)),
            ("team == shop, x.io/tier in (dev, prod),!legacy", Some(true)),
            ("team!=shop", Some(false)),
            ("other!=shop,team", Some(true)),
            ("x.io/tier notin (dev,prod)", Some(false)),
            ("", None),
            ("team in shop", None),
            ("team=a b", None),
            ("team>1", None),
        ] {
            assert_eq!(text.parse::<Selector>().ok().map(|selector| selector.matches(&app)), want, "{text}");
        }
    }
}

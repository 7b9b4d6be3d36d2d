//! Label selectors, as `kubectl` takes them.

use std::fmt;
use std::str::FromStr;

use serde_json::Value;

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
        let structured =
            tagwright_syntax::selector::parse(text).map_err(|term| InvalidSelector(term.to_owned()))?;
        Ok(Self { text: text.to_owned(), structured })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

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

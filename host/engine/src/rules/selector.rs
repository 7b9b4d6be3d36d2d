//! Which resources a rule resource applies to.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;
use tagwright_facts::spelling::did_you_mean;
use tagwright_syntax::Code;
use tagwright_syntax::glob::Glob;
use tagwright_syntax::selector;

use super::field::Field;
use crate::ResourceId;
use crate::documents::{Location, Metadata};
use crate::problem::{Finding, Problem};

/// A name pattern and a label selector, of which both must match.
pub(super) struct Selector {
    name: Option<Glob>,
    /// As it was written.
    pattern: String,
    labels: Value,
    location: Location,
    is_used: AtomicBool,
}

impl Selector {
    /// An absent pattern matches any name, and absent labels any labels.
    pub(super) fn new(holder: &Field<'_>, name: &Field<'_>, labels: &Field<'_>) -> Result<Self, Problem> {
        let (name, pattern) = (pattern(name)?, name.text()?.to_owned());
        // A key that was passed over would select more than was meant.
        only(labels, &["matchLabels", "matchExpressions"])?;
        labels.get("matchLabels").entries()?.iter().try_for_each(|label| label.text().map(drop))?;
        for expression in labels.get("matchExpressions").items()? {
            only(&expression, &["key", "operator", "values"])?;
            expression.get("values").items()?;
        }
        selector::matches(labels.value, |_| None)
            .map_err(|why| labels.invalid("is no label selector", why))?;
        Ok(Self {
            name,
            pattern,
            labels: labels.value.clone(),
            location: holder.location.clone(),
            is_used: false.into(),
        })
    }

    pub(super) fn matches(&self, metadata: &Metadata) -> bool {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        self.name.as_ref().is_none_or(|pattern| pattern.matches(&metadata.id.name))
            && selector::matches(&self.labels, |key| metadata.labels.get(key).map(text)) == Ok(true)
    }

    /// Whether it may match resources other than the one with this name.
    pub(super) fn is_wider_than(&self, name: &str) -> bool {
        self.pattern != name
    }

    pub(super) fn mark_used(&self) {
        self.is_used.store(true, Ordering::Relaxed);
    }

    fn is_used(&self) -> bool {
        self.is_used.load(Ordering::Relaxed)
    }
}

pub(super) fn pattern(field: &Field<'_>) -> Result<Option<Glob>, Problem> {
    let text = field.text()?;
    let invalid =
        |why| field.invalid(&format!("cannot be `{text}`: {why}"), "write a glob, such as `shop-*`");
    field.is_set().then(|| Glob::new(text).map_err(invalid)).transpose()
}

/// Refuses any other field of a map.
pub(super) fn only(map: &Field<'_>, known: &[&str]) -> Result<(), Problem> {
    match map.entries()?.iter().find(|entry| !known.contains(&entry.name)) {
        Some(stray) => {
            let help = did_you_mean(stray.name, known.iter().copied(), "remove it, or correct its name");
            Err(stray.invalid(&format!("is not a field of `{}`", map.name), help))
        }
        None => Ok(()),
    }
}

/// A warning if a rule resource selected nothing, or else a note for each of its selectors that did not.
pub(super) fn unused<'a>(
    rule: &ResourceId,
    what: &str,
    selectors: impl Iterator<Item = &'a Selector> + Clone,
) -> Vec<Finding> {
    let problem = |message, selector: &Selector| {
        let namespace = rule.namespace.as_ref().map(|name| format!(", `{name}`")).unwrap_or_default();
        let help = format!(
            "check its names and labels; it reaches only inputs of its own namespace{namespace}, and under grants only those of its tenant"
        );
        Problem::new(Code::RuleUnused, message).help(help).at(Some(selector.location.clone()))
    };
    let mut idle = selectors.clone().filter(|selector| !selector.is_used());
    if selectors.clone().any(Selector::is_used) {
        idle.map(|idle| problem(format!("this entry of {rule} applies to no {what}"), idle).note()).collect()
    } else {
        Vec::from_iter(
            idle.next().map(|first| problem(format!("{rule} applies to no {what}"), first).warning()),
        )
    }
}

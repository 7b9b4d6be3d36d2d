//! Which resources a patch or a replacement is for.

use regex_lite::Regex;
use serde_json::Value;
use tagwright_guest::syntax::selector;

use super::Usage;
use super::identity::{DEFAULT_NAMESPACE, Id, Identity};
use crate::files::Part;

/// A patch's `target`, or a replacement's `source`, `select` or `reject`.
pub(super) struct Selector {
    group: Pattern,
    version: Pattern,
    kind: Pattern,
    name: Pattern,
    namespace: Pattern,
    labels: String,
    annotations: String,
    /// Whether every name that a resource has had can match. A patch's `target` matches only the original
    /// name and the current one.
    sees_every_name: bool,
}

impl Selector {
    pub(super) fn at(holder: &Part, pointer: &str) -> Self {
        let text = |field| holder.text(&format!("{pointer}/{field}"));
        let pattern = |field| Pattern::new(text(field));
        Self {
            group: pattern("group"),
            version: pattern("version"),
            kind: pattern("kind"),
            name: pattern("name"),
            namespace: pattern("namespace"),
            labels: text("labelSelector").to_owned(),
            annotations: text("annotationSelector").to_owned(),
            sees_every_name: true,
        }
    }

    /// For one document of a patch. Without a `target`, that names its resource itself.
    pub(super) fn of_patch(patch: &Part, body: &Part) -> Self {
        let target = Self::at(patch, "/target");
        if patch.json.get("target").is_some() {
            return Self { sees_every_name: false, ..target };
        }
        let [kind, name, namespace] = ["/kind", "/metadata/name", "/metadata/namespace"]
            .map(|at| Pattern::Exact(body.text(at).to_owned()));
        Self { kind, name, namespace, ..target }
    }

    pub(super) fn selects(&self, usage: &Usage) -> bool {
        usage.identity.as_ref().is_some_and(|it| self.fits_id(it) && self.fits_metadata(it))
    }

    /// Each resource in sight that a patch is for.
    pub(super) fn resources(&self, usages: &[Usage]) -> Vec<Identity> {
        let mut found = Vec::new();
        for identity in usages.iter().filter(|usage| self.selects(usage)).flat_map(|usage| &usage.identity) {
            if !found.contains(identity) {
                found.push(identity.clone());
            }
        }
        // Among namesakes, a patch that names its resource without a namespace means the default one.
        if self.sees_every_name && self.namespace.fits_anything() && found.len() > 1 {
            found.retain(|it| it.ids().any(|id| id.namespace == DEFAULT_NAMESPACE));
        }
        found
    }

    /// Whether this selector, as an item of `reject`, excludes a usage. It is enough that either the
    /// resource's id or its labels and annotations match.
    pub(super) fn rejects(&self, usage: &Usage) -> bool {
        let names_ids = [&self.group, &self.version, &self.kind, &self.name, &self.namespace]
            .iter()
            .any(|pattern| !pattern.fits_anything());
        let names_metadata = !(self.labels.is_empty() && self.annotations.is_empty());
        let is_rejected = |it| names_ids && self.fits_id(it) || names_metadata && self.fits_metadata(it);
        usage.identity.as_ref().is_some_and(is_rejected)
    }

    fn fits_id(&self, resource: &Identity) -> bool {
        let (group, version) = resource.api_version.rsplit_once('/').unwrap_or(("", &resource.api_version));
        let fits = |id: &Id| {
            self.kind.fits(&id.kind) && self.name.fits(&id.name) && self.namespace.fits(&id.namespace)
        };
        let ends = || resource.earlier.first().into_iter().chain([&resource.id]);
        let is_named = match self.sees_every_name {
            true => resource.ids().any(fits),
            false => {
                self.kind.fits(&resource.id.kind)
                    && ends().any(|id| self.name.fits(&id.name))
                    && ends().any(|id| self.namespace.fits(&id.namespace))
            }
        };
        is_named && self.group.fits(group) && self.version.fits(version)
    }

    fn fits_metadata(&self, resource: &Identity) -> bool {
        holds(&self.labels, &|key| resource.labels.get(key))
            && holds(&self.annotations, &|key| resource.annotations.get(key))
    }
}

enum Pattern {
    /// Empty fits anything.
    Exact(String),
    Regex(Regex),
}

impl Pattern {
    /// A regular expression for the whole text. Most are plain names, which need no compiling.
    fn new(text: &str) -> Self {
        let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        let regex = if is_plain { None } else { Regex::new(&format!("^(?:{text})$")).ok() };
        regex.map_or_else(|| Self::Exact(text.to_owned()), Self::Regex)
    }

    fn fits_anything(&self) -> bool {
        matches!(self, Self::Exact(text) if text.is_empty())
    }

    fn fits(&self, text: &str) -> bool {
        match self {
            Self::Exact(own) => own.is_empty() || own == text,
            Self::Regex(regex) => regex.is_match(text),
        }
    }
}

/// An empty selector holds for anything. kustomize fails on one that does not parse, so it holds for nothing.
fn holds<'a>(text: &str, get: &dyn Fn(&str) -> Option<&'a Value>) -> bool {
    let value = |key: &str| Some(get(key)?.as_str()?.to_owned());
    text.trim().is_empty() || selector::parse(text).is_ok_and(|it| selector::matches(&it, value) == Ok(true))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_operator_is_understood() {
        let labels = serde_json::json!({"app": "api", "tier": "web"});
        let holds = |selector| holds(selector, &|key| labels.get(key));
        for yes in
            ["", "app", "!old", "app=api", "app == api", "old!=1", "tier in (db, web),app", "old notin (1)"]
        {
            assert!(holds(yes), "{yes}");
        }
        for no in ["old", "!app", "app=web", "app != api", "tier in (db)", "tier notin (db,web)", "app,old"] {
            assert!(!holds(no), "{no}");
        }
    }
}

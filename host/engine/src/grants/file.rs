//! The grants file. Whatever it does not understand is an error, for a slip here would widen a grant.

use serde_json::Value;
use tagwright_facts::Signer;
use tagwright_facts::spelling::did_you_mean;
use tagwright_syntax::glob::Glob;
use tagwright_syntax::is_kebab_case;
use tagwright_syntax::repository::normalize_url;
use tagwright_syntax::settings::{Key, Owner};
use tagwright_syntax::{is_digest, pointer};
use tagwright_yaml::{Document, Fragment};

use super::policies::{self, OwnPolicies};
use super::{Grant, GrantedPolicy};

use crate::{Input, InputError, Limits, rules};

const LISTED: &str = "use the keys that `tagwright explain --grants` lists";

pub(super) fn parse(name: &str, text: &str) -> Result<Vec<Grant>, InputError> {
    let input = Input::parse(name, text)?;
    let [document] = input.documents() else {
        let (message, help) =
            ("it has several documents".to_owned(), Some("list every grant under one `grants`".to_owned()));
        return Err(InputError { file: name.to_owned(), line: None, message, help });
    };
    if let Some((error, _)) = document.duplicates().next() {
        return Err(InputError::new(name.to_owned(), &error));
    }
    let value = document.get("", &[]).ok().flatten().map(Fragment::with_source_text).unwrap_or_default();
    let root = Node { file: name, document, pointer: String::new(), value: &value };
    root.only(&["grants"])?;
    let mut grants: Vec<Grant> = Vec::new();
    for node in root.required("grants")?.items()? {
        let grant = grant(&node)?;
        if grants.iter().any(|other| other.name == grant.name) {
            return Err(node.error(format!("two grants are named `{}`", grant.name), "rename one"));
        }
        grants.push(grant);
    }
    Ok(grants)
}

const LONGEST_NAMESPACE: usize = 63;
const BOUNDS: [&str; 10] = [
    "policies",
    "ownPolicies",
    "registries",
    "repositories",
    "files",
    "pointers",
    "credentials",
    "resources",
    "require",
    "limits",
];

fn grant(node: &Node<'_>) -> Result<Grant, InputError> {
    node.only(&[&["name", "namespaces", "projects", "trusted"], &BOUNDS[..]].concat())?;
    let globs = |key| node.get(key).map(|list| list.globs(str::to_owned)).transpose();
    let mut grant = Grant::named(node.required("name")?.name()?);
    grant.namespaces = names(node, "namespaces", "-")?;
    grant.projects = names(node, "projects", "-.")?;
    grant.is_trusted = node.get("trusted").map(|on| on.parse(rules::switch)).transpose()?.unwrap_or(false);
    if let Some(bound) = BOUNDS.into_iter().find_map(|key| node.get(key))
        && grant.is_trusted
    {
        return Err(bound.error("a trusted grant is bound by nothing", "remove this, or `trusted`"));
    }
    grant.registries = globs("registries")?;
    grant.files = globs("files")?;
    grant.pointers = globs("pointers")?.unwrap_or_default();
    grant.credentials = globs("credentials")?.unwrap_or_default();
    grant.resources = globs("resources")?.unwrap_or_default();
    grant.required = node.get("require").map(|node| required(&node)).transpose()?.unwrap_or_default();
    if let Some(list) = node.get("repositories") {
        let spelled = |url: &str| if url.contains(':') { normalize_url(url) } else { url.to_lowercase() };
        grant.repositories = Some(list.globs(spelled)?);
    }
    grant.limits = node.get("limits").map(|node| limits(&node)).transpose()?;
    for item in node.get("policies").map(|list| list.items()).transpose()?.unwrap_or_default() {
        let policy = policy(&item, &grant)?;
        if grant.policies.iter().any(|other| other.name == policy.name) {
            return Err(item.error(format!("two policies are named `{}`", policy.name), "rename one"));
        }
        grant.policies.push(policy);
    }
    grant.own_policies = node.get("ownPolicies").map(|node| own_policies(&node, &grant)).transpose()?;
    Ok(grant)
}

/// Patterns for the names of Kubernetes objects. One that can match none would leave its tenant unbound.
fn names(grant: &Node<'_>, key: &str, punctuation: &str) -> Result<Vec<Glob>, InputError> {
    let Some(list) = grant.get(key) else { return Ok(Vec::new()) };
    let is_allowed = |c: char| {
        c.is_ascii_lowercase() || c.is_ascii_digit() || punctuation.contains(c) || "*?[]!^".contains(c)
    };
    let check = |text: &str| {
        let has_ends = !text.is_empty() && !text.starts_with(['-', '.']) && !text.ends_with(['-', '.']);
        let fits = key != "namespaces" || text.len() <= LONGEST_NAMESPACE || text.contains(['*', '[']);
        let help =
            "no such name can exist: give each an item of its own, in lower-case letters, digits and `-`";
        (has_ends && fits && text.chars().all(is_allowed)).then_some(()).ok_or_else(|| help.to_owned())
    };
    list.items()?.iter().try_for_each(|item| item.parse(check))?;
    list.globs(str::to_owned)
}

fn policy(node: &Node<'_>, grant: &Grant) -> Result<GrantedPolicy, InputError> {
    node.only(&["name", "digest", "source"])?;
    let source = node.get("source").map(|source| source.text()).transpose()?;
    let pinned = match (node.get("source"), source.is_some_and(policies::is_in_registry)) {
        (Some(source), true) => source.parse(policies::reference)?.digest(),
        _ => None,
    };
    let help = "write the digest that `tagwright policy push` or `tagwright policy inspect` shows";
    let is_sha256 = |text: &&str| is_digest(text) && text.starts_with("sha256:");
    let given =
        node.get("digest").map(|it| it.parse(|text| Some(text).filter(is_sha256).ok_or(help.to_owned())));
    let digest = given.transpose()?.or(pinned).ok_or_else(|| {
        node.error(
            "this policy has no digest",
            "add `digest`, or give the `source` that `tagwright policy push` prints",
        )
    })?;
    Ok(GrantedPolicy::new(grant, node.required("name")?.name()?, source, digest))
}

fn own_policies(node: &Node<'_>, grant: &Grant) -> Result<OwnPolicies, InputError> {
    let signer_keys = [Key::VerifyKey, Key::VerifyIdentity, Key::VerifyIssuer].map(|key| key.name());
    node.only(&[&["registries", "count"], &signer_keys[..]].concat())?;
    if grant.namespaces.is_empty() || !grant.projects.is_empty() {
        let help = "give this grant `namespaces` and no `projects`, or list its policies under `policies`";
        return Err(node.error("a Policy belongs to a namespace, and has no project", help));
    }
    let given = settings(node, signer_keys.into_iter().filter(|key| node.get(key).is_some()))?;
    let signer = rules::signer_in(&given).map_err(|problem| node.error(problem.message, problem.help))?;
    if matches!(&signer, Some(Signer::Secret(name)) if !name.contains('/')) {
        return Err(node.error("`verify.key` names no namespace", "write `secret:NAMESPACE/NAME`"));
    }
    let whole_number = |text: &str| text.parse().map_err(|_| "write a whole number".to_owned());
    let count = node.get("count").map(|count| count.parse(whole_number)).transpose()?;
    let registries =
        node.required("registries")?.globs(|name| name.trim_start_matches(policies::SCHEME).to_owned())?;
    Ok(OwnPolicies { registries, signer, count: count.unwrap_or(OwnPolicies::DEFAULT_COUNT) })
}

/// Settings by their keys in annotations.
fn required(node: &Node<'_>) -> Result<Vec<(String, String)>, InputError> {
    let of_gates = Key::settable().filter(|key| key.definition().owner == Owner::Gate).map(|key| key.name());
    let given = node.value.as_object().into_iter().flatten().map(|(key, _)| key.as_str());
    node.only(&of_gates.chain(given.clone().filter(|key| key.starts_with("option."))).collect::<Vec<_>>())?;
    let settings = settings(node, given)?;
    rules::check_required(&settings).map_err(|problem| node.error(problem.message, problem.help))?;
    Ok(settings)
}

fn settings<'a>(
    node: &Node<'_>,
    keys: impl Iterator<Item = &'a str>,
) -> Result<Vec<(String, String)>, InputError> {
    keys.map(|key| Ok((key.to_owned(), node.required(key)?.text()?.to_owned()))).collect()
}

fn limits(node: &Node<'_>) -> Result<Limits, InputError> {
    node.only(&Limits::KEYS)?;
    let mut limits = Limits::default();
    for key in Limits::KEYS {
        node.get(key).map(|value| value.parse(|text| limits.set(key, text))).transpose()?;
    }
    Ok(limits)
}

/// A value that knows its line.
struct Node<'a> {
    file: &'a str,
    document: &'a Document,
    pointer: String,
    value: &'a Value,
}

impl<'a> Node<'a> {
    fn error(&self, message: impl Into<String>, help: impl Into<String>) -> InputError {
        let line = Some(self.document.line(&self.pointer, &[]));
        InputError { file: self.file.to_owned(), line, message: message.into(), help: Some(help.into()) }
    }

    fn child(&self, key: &str, value: &'a Value) -> Self {
        Self { pointer: pointer::join(&self.pointer, key), value, ..*self }
    }

    fn get(&self, key: &str) -> Option<Self> {
        Some(self.child(key, self.value.get(key)?))
    }

    fn required(&self, key: &str) -> Result<Self, InputError> {
        self.get(key).ok_or_else(|| self.error(format!("`{key}` is missing"), format!("add `{key}`")))
    }

    fn only(&self, keys: &[&str]) -> Result<(), InputError> {
        let expected = || self.error("a map is expected here", LISTED);
        match self
            .value
            .as_object()
            .ok_or_else(expected)?
            .iter()
            .find(|(key, _)| !keys.contains(&key.as_str()))
        {
            Some((key, value)) => Err(self
                .child(key, value)
                .error(format!("`{key}` is unknown"), did_you_mean(key, keys.iter().copied(), LISTED))),
            None => Ok(()),
        }
    }

    fn items(&self) -> Result<Vec<Self>, InputError> {
        let items = self
            .value
            .as_array()
            .ok_or_else(|| self.error("a list is expected here", "write `[a, b]`, or `[]` for none"))?;
        Ok(items.iter().enumerate().map(|(index, item)| self.child(&index.to_string(), item)).collect())
    }

    fn text(&self) -> Result<&'a str, InputError> {
        self.value.as_str().ok_or_else(|| self.error("text is expected here", "write one value, in quotes"))
    }

    fn name(&self) -> Result<&'a str, InputError> {
        self.parse(|text| {
            is_kebab_case(text).then_some(text).ok_or("use lower-case letters, digits and `-`".to_owned())
        })
    }

    fn parse<T>(&self, parse: impl FnOnce(&'a str) -> Result<T, String>) -> Result<T, InputError> {
        let text = self.text()?;
        parse(text).map_err(|help| self.error(format!("`{text}` cannot be used here"), help))
    }

    fn globs(&self, spelled: impl Fn(&str) -> String) -> Result<Vec<Glob>, InputError> {
        let glob = |text: &str| Glob::new(&spelled(text)).map_err(|why| why.to_string());
        self.items()?.iter().map(|item| item.parse(glob)).collect()
    }
}

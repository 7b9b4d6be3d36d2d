//! From a parsed tags file to its repositories.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Map, Value};
use tagwright_facts::{Build, Signed};
use tagwright_syntax::{Reference, chart, is_digest};

use super::Repository;
use crate::document::{Fault, Fields, flag, list, map, text};
use crate::listing::MOST_TAGS;
use crate::text::printable;

const FIELDS: &[&str] = &[
    "tag",
    "digest",
    "created",
    "platforms",
    "labels",
    "annotations",
    "firstSeen",
    "image",
    "signed",
    "attestations",
];

pub(super) fn repositories(file: Value) -> Result<BTreeMap<String, Repository>, Fault> {
    check_counts(&file)?;
    let file = map(file).map_err(|_| {
        Fault::new("a tags file maps each repository to its tags, as `registry.example/api: [\"1.0.0\"]`")
    })?;
    let mut repositories = BTreeMap::new();
    for (key, tags) in file {
        let name = name(&key).map_err(|fault| fault.under(&key))?;
        let repository = repository(tags).map_err(|fault| fault.under(&key))?;
        if repositories.insert(name.clone(), repository).is_some() {
            return Err(Fault::new(format!("{name} is listed twice; merge the lists")).under(&key));
        }
    }
    Ok(repositories)
}

/// A file may list no more than a registry may.
pub(super) fn check_counts(file: &Value) -> Result<(), Fault> {
    let mut lists = file.as_object().into_iter().flatten();
    match lists.find(|(_, tags)| tags.as_array().is_some_and(|tags| tags.len() > MOST_TAGS)) {
        Some((key, _)) => {
            Err(Fault::new(format!("a repository has more than {MOST_TAGS} tags; leave out old ones"))
                .under(key))
        }
        None => Ok(()),
    }
}

fn name(key: &str) -> Result<String, Fault> {
    if key.contains("://") {
        let invalid = || {
            Fault::new(format!(
                "`{}` is no chart; write it as `https://charts.example/queue`",
                printable(key)
            ))
        };
        return chart::name(key, "").ok_or_else(invalid);
    }
    match Reference::parse(key) {
        Ok(name) if name.name() == key => Ok(name.normalized()),
        Ok(name) => Err(Fault::new(format!("a key names a repository alone; write `{}`", name.name()))),
        Err(why) => Err(Fault::new(format!("`{}` is no repository: {why}", printable(key)))),
    }
}

fn repository(tags: Value) -> Result<Repository, Fault> {
    let (mut repository, mut names) = (Repository::default(), Vec::new());
    for (index, entry) in list(tags)?.into_iter().enumerate() {
        let tag = match entry {
            Value::Object(fields) => detailed(fields, &mut repository),
            bare => text(bare),
        };
        let tag = tag.map_err(|fault| fault.under(index))?;
        // As from a registry: what no image or chart could have is never offered.
        if chart::is_version(&tag) {
            names.push(tag);
        }
    }
    Ok(Repository { tags: names.into(), ..repository })
}

fn detailed(fields: Map<String, Value>, repository: &mut Repository) -> Result<String, Fault> {
    let mut fields = Fields::new(fields, FIELDS)?;
    let tag = fields.required("tag", text)?;
    let digest = fields.optional("digest", digest)?;
    let mut build = Build::default();
    build.created = fields.optional("created", time)?;
    build.first_seen = fields.optional("firstSeen", time)?;
    build.platforms = fields.optional("platforms", platforms)?.unwrap_or_default();
    build.labels = fields.optional("labels", strings)?.unwrap_or_default();
    build.annotations = fields.optional("annotations", strings)?.unwrap_or_default();
    if let Some(signed) = signed(&mut fields)? {
        let digest = digest.clone().ok_or_else(|| Fault::new("what is signed is a digest; add `digest`"))?;
        repository.signed.insert(digest, signed.into());
    }
    let build = match (fields.optional("image", flag)?, digest) {
        (Some(false), _) => None,
        (_, None) if build == Build::default() => return Ok(tag),
        (_, digest) => {
            build.digest = digest.unwrap_or_default();
            Some(build)
        }
    };
    if repository.details.insert(tag.clone(), build).is_some() {
        return Err(Fault::new(format!("the tag `{}` is described twice; remove one", printable(&tag))));
    }
    Ok(tag)
}

/// None: the entry does not say.
fn signed(fields: &mut Fields) -> Result<Option<Signed>, Fault> {
    let predicates = |value| {
        let all = strings(value)?;
        match all.iter().find(|(_, json)| serde_json::from_str::<Value>(json).is_err()) {
            Some((kind, _)) => Err(Fault::new("a predicate is JSON, written as one string").under(kind)),
            None => Ok(all),
        }
    };
    let (has_signature, attestations) =
        (fields.optional("signed", flag)?, fields.optional("attestations", predicates)?);
    Ok((has_signature.is_some() || attestations.is_some()).then(|| {
        let mut signed = Signed::default();
        signed.has_signature = has_signature.unwrap_or_default();
        signed.attestations.extend(attestations.unwrap_or_default());
        signed
    }))
}

fn digest(value: Value) -> Result<String, Fault> {
    Some(text(value)?)
        .filter(|digest| is_digest(digest))
        .ok_or_else(|| Fault::new("a digest is `sha256:` and 64 hexadecimal digits"))
}

fn time(value: Value) -> Result<Timestamp, Fault> {
    text(value)?.parse().map_err(|_| Fault::new("a time is written as `2026-05-01T12:00:00Z`"))
}

fn platforms(value: Value) -> Result<Vec<String>, Fault> {
    let platform = |value| {
        Some(text(value)?)
            .filter(|platform| platform.contains('/'))
            .ok_or_else(|| Fault::new("a platform is written as `linux/amd64` or `linux/arm64/v8`"))
    };
    list(value)?.into_iter().enumerate().map(|(at, it)| platform(it).map_err(|it| it.under(at))).collect()
}

fn strings(value: Value) -> Result<BTreeMap<String, String>, Fault> {
    let entry = |(key, value): (String, Value)| {
        let value = text(value).map_err(|fault| fault.under(&key))?;
        Ok((key, value))
    };
    map(value)?.into_iter().map(entry).collect()
}

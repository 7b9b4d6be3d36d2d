//! Image Updater's `registries.conf`: which server answers for an image, and how to talk to it.

use std::path::PathBuf;
use std::time::Duration;

use jiff::SignedDuration;
use reqwest::Url;
use serde_json::Value;
use tagwright_facts::Image;

use crate::document::{self, Fault, Fields, InvalidFile, flag, list, map, text};
use crate::login::Credential;

pub(crate) const DOCKER_HUB: &str = "docker.io";
pub(crate) const DOCKER_HUB_API: &str = "registry-1.docker.io";

const FIELDS: &[&str] = &[
    "name",
    "api_url",
    "prefix",
    "default",
    "defaultns",
    "credentials",
    "credsexpire",
    "insecure",
    "ca_file",
    "ca_data",
    "limit",
    "timeout",
    "tagsortmode",
    "ping",
];

/// The entries of a `registries.conf`.
#[derive(Clone, Debug, Default)]
pub struct Registries {
    pub(crate) entries: Vec<Entry>,
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) api_url: Url,
    prefix: Option<String>,
    default: bool,
    namespace: Option<String>,
    pub(crate) credential: Option<Credential>,
    pub(crate) credential_lifetime: Option<Duration>,
    pub(crate) insecure: bool,
    pub(crate) ca_file: Option<PathBuf>,
    pub(crate) ca_data: Option<String>,
    /// Requests a second.
    pub(crate) limit: Option<u32>,
    pub(crate) timeout: Option<Duration>,
}

/// Who answers for an image.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Server {
    /// The entry at this index.
    Listed(usize),
    /// The host, with its port.
    Unlisted(String),
}

impl Registries {
    /// Reads the file's text.
    pub fn parse(text: &str) -> Result<Self, InvalidFile> {
        document::read(text, |file| {
            let entries = Fields::new(map(file)?, &["registries"])?.optional("registries", entries)?;
            Ok(Self { entries: entries.unwrap_or_default() })
        })
    }

    pub(crate) fn entry(&self, server: &Server) -> Option<&Entry> {
        match server {
            Server::Listed(index) => self.entries.get(*index),
            Server::Unlisted(_) => None,
        }
    }

    /// The server, and the repository's name there.
    pub(crate) fn route(&self, image: &Image) -> (Server, String) {
        let (host, path) = image.name.split_once('/').unwrap_or((DOCKER_HUB, &image.name));
        let entries = || self.entries.iter().enumerate();
        let longest_prefix = || {
            let covers = |prefix: &String| prefix.contains('/') && image.name.starts_with(prefix);
            entries()
                .filter(|(_, entry)| entry.prefix.as_ref().is_some_and(covers))
                .max_by_key(|(_, entry)| entry.prefix.as_ref().map(String::len))
        };
        let found = entries()
            .find(|(_, entry)| image.unqualified && entry.default)
            .or_else(|| entries().find(|(_, entry)| entry.prefix.as_deref() == Some(host)))
            .or_else(longest_prefix)
            .or_else(|| entries().find(|(_, entry)| entry.prefix.is_none()));
        match found {
            Some((index, entry)) => (Server::Listed(index), entry.path(host, path, image.unqualified)),
            None if host == DOCKER_HUB => (Server::Unlisted(DOCKER_HUB_API.to_owned()), path.to_owned()),
            None => (Server::Unlisted(host.to_owned()), path.to_owned()),
        }
    }
}

impl Entry {
    fn path(&self, host: &str, path: &str, unqualified: bool) -> String {
        // Normalising put `library/` before a Docker Hub name of one part.
        let written = if host == DOCKER_HUB { path.strip_prefix("library/").unwrap_or(path) } else { path };
        let stands_for_hub = self.prefix.as_deref() == Some(DOCKER_HUB) || is_docker_hub(&self.api_url);
        match &self.namespace {
            _ if written.contains('/') => path.to_owned(),
            Some(namespace) => format!("{namespace}/{written}"),
            None if unqualified && self.default && !stands_for_hub => written.to_owned(),
            None => path.to_owned(),
        }
    }
}

fn entries(value: Value) -> Result<Vec<Entry>, Fault> {
    let mut entries: Vec<Entry> = Vec::new();
    for (index, value) in list(value)?.into_iter().enumerate() {
        let entry = entry(value).map_err(|fault| fault.under(index))?;
        let clash = if entry.default && entries.iter().any(|other| other.default) {
            "only one registry can be the `default`"
        } else if entries.iter().any(|other| other.prefix == entry.prefix) {
            "an earlier registry serves the same images; give each its own `prefix`"
        } else {
            entries.push(entry);
            continue;
        };
        return Err(Fault::new(clash).under(index));
    }
    Ok(entries)
}

fn entry(value: Value) -> Result<Entry, Fault> {
    let mut fields = Fields::new(map(value)?, FIELDS)?;
    let filled = |value| text(value).map(|text| Some(text.trim().to_owned()).filter(|text| !text.is_empty()));
    let credential = |value| {
        filled(value)?.map(|text| Credential::parse(&text).map_err(|why| Fault::new(why.help))).transpose()
    };
    let api_url = fields.required("api_url", api_url)?;
    let prefix = fields.optional("prefix", filled)?.flatten().map(|prefix| normalized(&prefix));
    fields.optional("ping", flag)?;
    fields.optional("tagsortmode", text)?;
    Ok(Entry {
        name: fields.required("name", text)?,
        // Docker Hub cannot stand in for other hosts: it would answer with a stranger's tags.
        prefix: prefix.or_else(|| is_docker_hub(&api_url).then(|| DOCKER_HUB.to_owned())),
        api_url,
        default: fields.optional("default", flag)?.unwrap_or(false),
        namespace: fields.optional("defaultns", filled)?.flatten(),
        credential: fields.optional("credentials", credential)?.flatten(),
        credential_lifetime: fields.optional("credsexpire", duration)?.flatten(),
        insecure: fields.optional("insecure", flag)?.unwrap_or(false),
        ca_file: fields.optional("ca_file", filled)?.flatten().map(PathBuf::from),
        ca_data: fields.optional("ca_data", filled)?.flatten(),
        limit: fields.optional("limit", limit)?.flatten(),
        timeout: fields.optional("timeout", duration)?.flatten(),
    })
}

fn normalized(prefix: &str) -> String {
    let (host, path) = prefix.split_once('/').unwrap_or((prefix, ""));
    let host = host.to_ascii_lowercase();
    let host = if names_docker_hub(&host) { DOCKER_HUB } else { &host };
    if path.is_empty() { host.to_owned() } else { format!("{host}/{path}") }
}

pub(crate) fn names_docker_hub(host: &str) -> bool {
    matches!(host, DOCKER_HUB | DOCKER_HUB_API | "index.docker.io")
}

fn is_docker_hub(url: &Url) -> bool {
    url.host_str().is_some_and(names_docker_hub)
}

fn api_url(value: Value) -> Result<Url, Fault> {
    let url = Url::parse(text(value)?.trim())
        .ok()
        .filter(|url| {
            matches!(url.scheme(), "http" | "https") && url.query().is_none() && url.fragment().is_none()
        })
        .ok_or_else(|| Fault::new("`api_url` is written as `https://registry.example`"))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(Fault::new("`api_url` must hold no login; use `credentials`"));
    }
    Ok(url)
}

/// None for zero, which Image Updater reads as unset.
fn duration(value: Value) -> Result<Option<Duration>, Fault> {
    let text = text(value)?;
    let parsed = if text == "0" { Some(SignedDuration::ZERO) } else { text.parse().ok() };
    let duration = parsed
        .filter(|duration| duration.as_hours() < 1_000_000)
        .and_then(|duration| Duration::try_from(duration).ok())
        .ok_or_else(|| Fault::new("a duration is written as `30s`, `90m` or `11h30m`"))?;
    Ok(Some(duration).filter(|duration| !duration.is_zero()))
}

/// None for zero or less, which Image Updater reads as no limit.
fn limit(value: Value) -> Result<Option<u32>, Fault> {
    let limit: i64 =
        text(value)?.parse().map_err(|_| Fault::new("`limit` is a whole number of requests a second"))?;
    Ok(u32::try_from(limit).ok().filter(|limit| *limit > 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn route(entries: &str, name: &str) -> String {
        let registries = Registries::parse(&format!("registries:\n{entries}")).unwrap();
        let reference = tagwright_syntax::Reference::parse(name).unwrap();
        let mut image = Image::new(reference.normalized());
        image.unqualified = reference.host().is_none();
        match registries.route(&image) {
            (Server::Unlisted(host), path) => format!("{host} {path}"),
            (listed, path) => format!("{} {path}", registries.entry(&listed).unwrap().name),
        }
    }

    #[test]
    fn a_host_comes_first_and_then_the_longest_prefix() {
        let entries = "
- {name: host, api_url: 'https://a.example', prefix: A.example}
- {name: hidden, api_url: 'https://a.example', prefix: a.example/team}
- {name: short, api_url: 'https://b.example', prefix: b.example/team}
- {name: long, api_url: 'https://b.example', prefix: b.example/team/shop}";
        for (name, want) in [
            ("a.example/team/api", "host team/api"),
            ("b.example/team/api", "short team/api"),
            ("b.example/team/shop/api", "long team/shop/api"),
            ("b.example/other", "b.example other"),
            ("a.example.example/api", "a.example.example api"),
            ("redis", "registry-1.docker.io library/redis"),
        ] {
            assert_eq!(route(entries, name), want, "{name}");
        }
    }

    #[test]
    fn names_without_a_registry_go_to_the_default() {
        let entry = |more: &str| format!("- {{name: own, api_url: 'https://a.example', {more}}}");
        for (more, name, want) in [
            ("prefix: a.example, default: yes", "redis", "own redis"),
            ("prefix: a.example, default: true", "team/api", "own team/api"),
            ("prefix: a.example, default: true", "docker.io/redis", "registry-1.docker.io library/redis"),
            ("prefix: a.example, default: true, defaultns: ours", "redis", "own ours/redis"),
            ("prefix: a.example, defaultns: ours", "a.example/api", "own ours/api"),
            ("prefix: a.example, defaultns: ours", "a.example/library/api", "own library/api"),
            ("prefix: docker.io, default: true", "redis", "own library/redis"),
            ("prefix: index.docker.io", "redis", "own library/redis"),
            ("ping: no", "b.example/api", "own api"),
        ] {
            assert_eq!(route(&entry(more), name), want, "{more} {name}");
        }
    }

    #[test]
    fn docker_hub_never_answers_for_another_host() {
        let hub = "- {name: hub, api_url: 'https://registry-1.docker.io'}";
        assert_eq!(route(hub, "redis"), "hub library/redis");
        assert_eq!(route(hub, "a.example/team/api"), "a.example team/api");
    }

    #[test]
    fn mistakes_name_their_line_and_hold_no_secret() {
        for (field, line, want) in [
            ("limt: 5", 4, "unknown key `limt`"),
            ("api_url: https://b.example", 4, "api_url"),
            ("limit: many", 4, "whole number"),
            ("credsexpire: soon", 4, "`90m`"),
            ("insecure: maybe", 4, "`true` or `false`"),
            ("credentials: me:hunter2", 4, "env:"),
            ("ping: no\n- {name: b, api_url: 'https://me:hunter2@b.example'}", 5, "no login"),
            ("ping: no\n- {name: b, api_url: b.example}", 5, "https://"),
            ("ping: no\n- {api_url: 'https://b.example'}", 5, "needs `name`"),
            ("ping: no\n- {name: b, api_url: 'https://b.example'}", 5, "own `prefix`"),
            (
                "default: true\n- {name: b, api_url: 'https://b.example', prefix: b, default: true}",
                5,
                "only one",
            ),
        ] {
            let text = format!("registries:\n- name: a\n  api_url: https://a.example\n  {field}\n");
            let error = Registries::parse(&text).unwrap_err();
            assert_eq!(error.line(), Some(line), "{error}");
            assert!(error.message().contains(want) && !error.message().contains("hunter2"), "{error}");
        }
    }
}

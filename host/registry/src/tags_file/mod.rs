//! Tags and their details in a file, in place of any registry.

mod read;
mod snapshot;
mod write;

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, OnceLock};

use serde_json::Value;
use tagwright_facts::{Answer, Build, Facts, Failure, Image, Need, Provider, Signed};
use tagwright_syntax::{Code, chart, is_digest};

use crate::document::{self, InvalidFile};
use crate::source::Source;

/// Repositories and their tags, as a YAML or JSON file gives them.
///
/// ```
/// use tagwright_facts::{Facts, Image, Need, Provider};
/// use tagwright_registry::TagsFile;
///
/// let file = TagsFile::parse("redis: [7.0, 7.10]")?;
/// let (redis, mut facts) = (Image::new("docker.io/library/redis"), Facts::default());
/// file.fetch(&[Need::Tags(redis.clone())], &mut facts);
/// assert_eq!(facts.tags(&redis).unwrap().as_deref().unwrap(), ["7.0", "7.10"]);
/// # Ok::<(), tagwright_registry::InvalidFile>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct TagsFile {
    /// By normalised name.
    repositories: BTreeMap<String, Repository>,
}

#[derive(Clone, Debug, Default)]
struct Repository {
    tags: Arc<[String]>,
    /// None: listed, but gone or no image. A digest that the file does not give is empty.
    details: BTreeMap<String, Option<Build>>,
    /// What counts as verified for any signer, by the digest of its image.
    signed: BTreeMap<String, Arc<Signed>>,
    /// Made on demand, because most runs only list.
    listed: OnceLock<HashSet<String>>,
}

impl TagsFile {
    /// Reads YAML or JSON.
    pub fn parse(text: &str) -> Result<Self, InvalidFile> {
        // Large files are mostly JSON, which is quicker to read when no line has to be named.
        let json = serde_json::from_str(text).ok();
        json.iter().try_for_each(read::check_counts).map_err(document::Fault::without_text)?;
        let json = json.filter(|value| keys_in(value) == keys_written(text));
        let json = json.and_then(|value| read::repositories(value).ok());
        let repositories = json.map_or_else(|| document::read(text, read::repositories), Ok)?;
        Ok(Self { repositories })
    }

    /// Reads what is already parsed. A tag with a fraction must be a string, or `1.10` would be `1.1`.
    pub fn from_value(value: Value) -> Result<Self, InvalidFile> {
        Ok(Self { repositories: read::repositories(value).map_err(document::Fault::without_text)? })
    }

    fn repository(&self, image: &Image) -> Answer<&Repository> {
        self.repositories.get(&image.name).ok_or_else(|| {
            Failure::new(Code::RepositoryNotFound, format!("the tags file does not list {}", image.name))
                .help(format!("add it; `tagwright tags {}` writes the entry", image.name))
        })
    }

    fn build(&self, image: &Image, tag: &str) -> Answer<Option<&Build>> {
        let repository = self.repository(image)?;
        if is_digest(tag) {
            return Ok(repository.details.values().flatten().find(|build| build.digest == tag));
        }
        let in_registry = chart::tag_of(tag);
        let tag =
            if tag.contains('+') && !repository.tags.iter().any(|it| it == tag) { &in_registry } else { tag };
        if let Some(build) = repository.details.get(tag) {
            return Ok(build.as_ref());
        }
        if !repository.listed.get_or_init(|| repository.tags.iter().cloned().collect()).contains(tag) {
            return Ok(None);
        }
        Err(lacking("details", image, tag))
    }

    fn signed(&self, image: &Image, digest: &str) -> Answer<Arc<Signed>> {
        self.repository(image)?.signed.get(digest).cloned().ok_or_else(|| {
            let message = format!("the tags file does not say whether {}@{digest} is signed", image.name);
            Failure::new(Code::MissingDetails, message)
                .help("give its tag `signed: true` or `false`, or ask the registry")
        })
    }

    fn digest(&self, image: &Image, tag: &str) -> Answer<Option<String>> {
        match self.build(image, tag)? {
            Some(build) if build.digest.is_empty() => Err(lacking("digest", image, tag)),
            build => Ok(build.map(|build| build.digest.clone())),
        }
    }
}

fn keys_in(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.iter().map(keys_in).sum(),
        Value::Object(map) => map.len() + map.values().map(keys_in).sum::<usize>(),
        _ => 0,
    }
}

/// The colons outside strings. A key that is written twice counts twice here, and once when parsed.
fn keys_written(json: &str) -> usize {
    let (mut bytes, mut in_string, mut keys) = (json.bytes(), false, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => in_string = !in_string,
            b':' if !in_string => keys += 1,
            _ => {}
        }
    }
    keys
}

fn lacking(what: &str, image: &Image, tag: &str) -> Failure {
    let message = format!("this choice needs the {what} of {}:{tag}, which the tags file lacks", image.name);
    Failure::new(Code::MissingDetails, message).help(format!(
        "write the tag as `{{tag: \"{tag}\", digest: \"sha256:…\", created: …, platforms: […]}}`, \
         or record the details with `tagwright tags`"
    ))
}

impl Provider for TagsFile {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        for need in needs {
            match need {
                Need::Tags(image) => {
                    facts.share_tags(image, self.repository(image).map(|it| Arc::clone(&it.tags)))
                }
                Need::Digest(image, tag) | Need::Build(image, tag) => {
                    facts.set_digest(image, tag, self.digest(image, tag));
                    if matches!(need, Need::Build(..)) {
                        facts.set_build(image, tag, self.build(image, tag).map(Option::<&Build>::cloned));
                    }
                }
                Need::Signatures(image, asked) => {
                    facts.set_signed(image, asked, self.signed(image, &asked.digest))
                }
                _ => {}
            }
        }
    }
}

impl Source for TagsFile {
    fn origin(&self, _: &Image) -> Option<String> {
        None
    }
}

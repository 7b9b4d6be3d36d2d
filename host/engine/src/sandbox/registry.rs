//! The `registry` interface, answered from the run's facts.

use std::sync::Arc;

use tagwright_facts::{Build, Facts, Image, Need};
use tagwright_syntax::{Code, chart, is_digest, is_tag};
use wasmtime::Result;

use super::bindings::registry;
use super::call::{Access, Call};
use crate::offer::Offer;
use crate::problem::{Halt, Problem, known};

pub(super) struct RegistryAccess {
    pub(super) image: Image,
    pub(super) offer: Arc<Offer>,
    /// The current tag and the constraint, which may be asked about although they are not offered.
    pub(super) named: [Option<String>; 2],
    pub(super) read_builds: bool,
    /// Offered tags that turned out to be gone, or no image.
    pub(super) gone: Vec<String>,
}

/// The image that a tag names, as long as it agrees with the tag's digest.
pub(crate) fn build_of<'a>(facts: &'a Facts, image: &Image, tag: &str) -> Result<Option<&'a Build>, Halt> {
    let digest = facts.digest(image, tag).and_then(|answer| answer.as_ref().ok());
    if digest == Some(&None) {
        return Ok(None);
    }
    let build = known(facts.build(image, tag), || Need::Build(image.clone(), tag.to_owned()))?;
    match (build, digest) {
        (Some(build), Some(Some(digest))) if build.digest != *digest => {
            let message = format!("{}:{tag} moved to another image during the run", image.name);
            Err(Problem::new(Code::TagMoved, message).help("run again").failed().into())
        }
        _ => Ok(build.as_ref()),
    }
}

/// What the facts know an image by: its tag, unless that has moved away from `digest`.
pub(crate) fn reference_of<'a>(
    facts: &Facts,
    image: &Image,
    tag: &'a str,
    digest: Option<&'a str>,
) -> Result<&'a str, Halt> {
    let Some(digest) = digest else { return Ok(tag) };
    let present = known(facts.digest(image, tag), || Need::Digest(image.clone(), tag.to_owned()))?;
    Ok(if present.as_deref() == Some(digest) { tag } else { digest })
}

impl Call {
    /// Looks up a tag that the policy may ask about.
    pub(super) fn about<T>(
        &mut self,
        tag: String,
        look_up: impl Fn(&Facts, &Image, &str) -> Result<Option<T>, Halt>,
    ) -> Result<Option<T>, Halt> {
        let not_offered = || Halt::from(self.denied("ask about a tag that it was not offered"));
        let access = match &self.access {
            Access::Registry(access) => access,
            Access::Gate(access) => {
                let (image, (tag, digest)) =
                    (&access.sight.rule.image, access.offered(&tag).ok_or_else(not_offered)?);
                if !chart::is_version(tag) || !digest.is_none_or(is_digest) {
                    return Ok(None);
                }
                return look_up(self.facts()?, image, reference_of(self.facts()?, image, tag, digest)?);
            }
            _ => return Err(self.denied("ask the registry here").into()),
        };
        let is_offered = access.offer.index_of(&tag).is_some();
        if !is_offered && !access.named.iter().flatten().any(|named| *named == tag) {
            return Err(not_offered());
        }
        // What a manifest holds need not be a tag at all, and must not reach a registry's URL.
        let found = if is_tag(&tag) { look_up(self.facts()?, &access.image, &tag)? } else { None };
        if let (Access::Registry(access), None, true) = (&mut self.access, &found, is_offered) {
            access.gone.push(tag);
        }
        Ok(found)
    }
}

impl registry::Host for Call {
    fn digests(&mut self, tags: Vec<String>) -> Result<Vec<Option<String>>> {
        self.batch(tags, |call, tag| {
            call.about(tag, |facts, image, tag| {
                known(facts.digest(image, tag), || Need::Digest(image.clone(), tag.to_owned())).cloned()
            })
        })
    }

    fn builds(&mut self, tags: Vec<String>) -> Result<Vec<Option<registry::Build>>> {
        self.batch(tags, |call, tag| {
            if let Access::Registry(access) = &mut call.access {
                access.read_builds = true;
            }
            let build =
                call.about(tag, |facts, image, tag| Ok(build_of(facts, image, tag)?.map(for_policy)))?;
            call.charge(
                build.iter().flat_map(|build| &build.more).map(|(key, value)| key.len() + value.len()).sum(),
            )?;
            Ok(build)
        })
    }
}

fn for_policy(build: &Build) -> registry::Build {
    let platforms = build.platforms.iter().map(|platform| ("platform".to_owned(), platform.clone()));
    let labels = build.labels.iter().map(|(name, value)| (format!("label.{name}"), value.clone()));
    let annotations =
        build.annotations.iter().map(|(name, value)| (format!("annotation.{name}"), value.clone()));
    registry::Build {
        digest: build.digest.clone(),
        created: build.created.map(jiff::Timestamp::as_millisecond),
        more: platforms.chain(labels).chain(annotations).collect(),
    }
}

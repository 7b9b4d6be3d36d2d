//! The keys under which a place's last write is remembered.

use tagwright_facts::Need;
use tagwright_syntax::repository::normalize_url;

use super::job::Job;
use crate::context::Context;
use crate::documents::{Library, Location};
use crate::problem::{Halt, all, known};
use crate::sandbox::Place;
use crate::{Delivery, Version};

/// The first is the one that is written.
pub(super) fn keys(
    context: &Context,
    library: &Library,
    job: &Job,
    place: &Place,
) -> impl Iterator<Item = String> {
    let rest = (job.rule.alias.clone(), job.rule.image.name.clone(), place.id.clone());
    identities(context, library, job, place.location.as_ref())
        .map(move |identity| serde_json::json!([identity, rest.0, rest.1, rest.2]).to_string())
}

/// What names a job's subject. Where it or its `place` has a repository and a branch, the first goes by those, so
/// that it holds in any clone. The last goes by the input alone, as all history of a place may.
pub(super) fn identities(
    context: &Context,
    library: &Library,
    job: &Job,
    place: Option<&Location>,
) -> impl Iterator<Item = String> + use<> {
    let in_git = |location: &Location| {
        let stored = library.source(&location.document.file)?.stored.clone()?;
        Some(format!(
            "{}@{}:{} {}",
            normalize_url(&stored.url?),
            stored.branch?,
            stored.name,
            job.origin.name
        ))
    };
    let in_git = [&job.origin.root].into_iter().chain(place).find_map(in_git);
    // An object of a cluster is the same one wherever its values are.
    let in_git = if context.options.delivery == Delivery::Files { in_git } else { None };
    in_git.into_iter().chain([job.origin.identity.clone()])
}

pub(super) fn last_written(
    context: &Context,
    library: &Library,
    job: &Job,
    place: &Place,
) -> Result<Option<Version>, Halt> {
    let recall = |key: String| known(context.facts.last_written(&key), || Need::LastWritten(key.clone()));
    let found = all(keys(context, library, job, place).map(recall))?;
    Ok(found.into_iter().flatten().next().map(|text| Version::parse(text)))
}

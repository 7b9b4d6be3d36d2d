//! The image with the latest build time.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use tagwright_guest::Stop;
use tagwright_guest::strategy::registry::{self, Build};
use tagwright_guest::strategy::{Current, Query, Ranker, Ranking, Tag};
use tagwright_ordering::choice;

tagwright_guest::strategy!(
    rank,
    name = "newest-build",
    summary = "The image with the latest build time",
    option = "tie-break",
    constraint = "unread",
);

/// An image, most significant part first. All its names share it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Image<'a> {
    created: i64,
    /// With no tie-break the running image comes last, so a tie is never mistaken for "up to date".
    challenger: bool,
    name: Name<'a>,
    digest: &'a str,
}

/// Any name is better than `latest`.
type Name<'a> = (bool, &'a str);

fn name(tag: &str) -> Name<'_> {
    (tag != "latest", tag)
}

/// A tags file may leave the digest out. Then nothing shows that two tags are one image.
fn identity<'a>(tag: &'a str, build: &'a Build) -> &'a str {
    if build.digest().is_empty() { tag } else { build.digest() }
}

fn rank(query: &Query) -> Result<Ranking, Stop> {
    let by_name = choice(query.rule(), "option.tie-break", &[("name", ())])?.is_some();
    let tags: Vec<_> = query.tags().collect();
    let current = if !tags.is_empty() { query.current() } else { None };
    let (builds, current_build) = fetch(&tags, current);
    let offered = || tags.iter().copied().zip(&builds);

    let mut names = BTreeMap::new();
    for (tag, build) in offered().filter_map(|(tag, build)| Some((name(tag.name()), build.as_ref()?))) {
        names.entry(identity(tag.1, build)).and_modify(|best| *best = tag.max(*best)).or_insert(tag);
    }
    // A tag that was deleted may have left its image behind under another name.
    let pinned = current.and_then(Current::digest);
    let running =
        current_build.as_ref().or_else(|| builds.iter().flatten().find(|b| Some(b.digest()) == pinned));
    let running_image = current.zip(running).map(|(current, build)| identity(current.tag(), build));
    let image = |tag, build| {
        let digest = identity(tag, build);
        Some(Image {
            created: Build::created(build)?,
            challenger: by_name || running_image != Some(digest),
            name: names.get(digest).copied().unwrap_or(name(tag)),
            digest,
        })
    };

    let mut last_of_its_time = BTreeMap::new();
    for image in offered().filter_map(|(tag, build)| image(tag.name(), build.as_ref()?)) {
        last_of_its_time.entry(image.created).and_modify(|last| *last = image.min(*last)).or_insert(image);
    }
    let running = current.zip(running).and_then(|(current, build)| image(current.tag(), build));
    let mut ranker = Ranker::new(query, running).prefer(|tag| name(tag.name()));
    for (tag, build) in offered() {
        match build.as_ref().map(|build| image(tag.name(), build)) {
            None => ranker.reject(tag, "is gone, or is no image"),
            Some(None) => ranker.reject(tag, "states no build time"),
            Some(Some(image)) if by_name || last_of_its_time.get(&image.created) == Some(&image) => {
                ranker.offer(tag, image);
            }
            Some(Some(image)) => ranker.offer_tied(tag, image),
        }
    }

    let moved = pinned.zip(current_build.as_ref()).is_some_and(|(pinned, build)| pinned != build.digest());
    Ok(ranker.finish().describe("newest", "by build time").with_pinned_digest(moved).with_help(format!(
        "reproducible builds have one fixed time, or none: order them with another strategy, or set `{}: name`",
        query.rule().annotation("option.tie-break")
    )))
}

/// The builds of the offered tags and of the current one, in one round.
fn fetch(tags: &[Tag], current: Option<&Current>) -> (Vec<Option<Build>>, Option<Build>) {
    let mut names: Vec<_> = tags.iter().map(|tag| tag.name()).collect();
    let position = current.map(|current| {
        names.iter().position(|name| *name == current.tag()).unwrap_or_else(|| {
            names.push(current.tag());
            tags.len()
        })
    });
    let mut builds = registry::builds(names);
    let current = position.and_then(|position| builds.get(position)?.clone());
    builds.truncate(tags.len());
    (builds, current)
}

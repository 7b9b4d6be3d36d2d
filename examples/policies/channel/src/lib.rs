//! Takes the highest version that its publisher has put in a release channel, by an OCI annotation.

use tagwright_guest::Stop;
use tagwright_guest::strategy::{Current, Query, Ranker, Ranking, TagVersion, registry};

fn rank(query: &Query) -> Result<Ranking, Stop> {
    let annotation = query.rule().get("option.annotation").unwrap_or("com.example.channel");
    let channel = query.rule().get("option.channel").unwrap_or("stable");
    let constraint = query.constraint()?;
    let current = query.current().and_then(Current::key).and_then(TagVersion::parse);
    let mut ranker = Ranker::new(query, current);

    // Each build costs requests, so ask only about tags that could win, and about all at once.
    let mut versions = Vec::new();
    for tag in query.tags() {
        match TagVersion::parse(tag.key()).filter(|version| constraint.admits(version)) {
            Some(version) if Some(version) >= current => versions.push((tag, version)),
            Some(_) => ranker.reject(tag, "is older than the current tag"),
            None => ranker.reject(tag, "is no version within the constraint"),
        }
    }
    let builds = registry::builds(versions.iter().map(|(tag, _)| tag.name()));
    for ((tag, version), build) in versions.into_iter().zip(builds) {
        match build.as_ref().and_then(|build| build.annotation(annotation)) {
            Some(found) if found == channel => ranker.offer(tag, version),
            _ => ranker.reject(tag, format_args!("is not in the channel {channel}")),
        }
    }
    Ok(ranker.finish().describe("highest", &format!("in the channel {channel}")))
}

tagwright_guest::strategy!(
    rank,
    name = "channel",
    summary = "The highest version in a release channel",
    option = "annotation",
    option = "channel",
);

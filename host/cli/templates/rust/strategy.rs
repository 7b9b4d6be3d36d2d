//! Takes the highest of tags such as `build-41` or `build-1.4.2` that the rule's constraint admits.

use tagwright_guest::Stop;
use tagwright_guest::strategy::{Query, Ranker, Ranking, TagVersion};

fn rank(query: &Query) -> Result<Ranking, Stop> {
    let prefix = query.rule().get("option.prefix").unwrap_or("build-");
    let constraint = query.constraint()?;
    // The greatest key wins. The current tag keeps its key outside the constraint too, which prevents a downgrade.
    let current = query.current().and_then(|current| version(current.key()?, prefix));
    let mut ranker = Ranker::new(query, current);
    for tag in query.tags() {
        match version(tag.key(), prefix) {
            Some(version) if constraint.admits(&version) => ranker.offer(tag, version),
            Some(_) => ranker.reject(tag, format_args!("is not within {constraint}")),
            None => ranker.reject(tag, "has no build number"),
        }
    }
    Ok(ranker.finish())
}

fn version<'a>(tag: &'a str, prefix: &str) -> Option<TagVersion<'a>> {
    TagVersion::parse(tag.strip_prefix(prefix)?)
}

tagwright_guest::strategy!(rank, name = "__NAME__", summary = "The highest build", option = "prefix");

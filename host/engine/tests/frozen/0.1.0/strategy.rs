use tagwright_guest::strategy::{Query, Ranking, registry};
use tagwright_guest::{Problem, Stop, host};

/// The latest build that is not from the future.
fn rank(query: &Query) -> Result<Ranking, Stop> {
    if query.rule().is_on("option.wait") {
        return Err(Stop::Held(Problem::new("told-to-wait", "it waits").setting("option.wait")));
    }
    let names: Vec<_> = query.tags().map(|tag| tag.name()).collect();
    let (digests, builds) = (registry::digests(names.clone()), registry::builds(names.clone()));
    host::log(&format!("{} digests", digests.iter().flatten().count()));
    host::warn(Problem::new("a-warning", host::context("delivery").unwrap_or_default()));
    host::note(Problem::new("a-note", query.rule().image()));
    Ok(query.rank_by(|tag| {
        let index = names.iter().position(|name| *name == tag.name());
        let created = index.and_then(|index| builds[index].as_ref()?.created());
        created.filter(|time| *time <= host::now()).ok_or("is not built yet")
    }))
}

tagwright_guest::strategy!(rank, name = "frozen-strategy", option = "wait");

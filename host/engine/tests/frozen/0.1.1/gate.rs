use tagwright_guest::gate::streaks::{self, Observation};
use tagwright_guest::gate::{Query, Verdict, evidence, registry, resources};
use tagwright_guest::{Problem, Stop, host};

/// Logs what each import says, and gives the verdict that a tag ends in.
fn check(query: &Query) -> Result<Vec<Verdict>, Stop> {
    let mut seen = vec![query.subject["metadata"]["name"].to_string()];
    seen.extend(query.current.iter().map(ToString::to_string));
    for stage in resources::find(None, "stage") {
        seen.extend(stage.versions(true)?.into_iter().filter_map(|it| it.tag));
    }
    let observed = [Observation { value: "up".into(), since: Some(host::now() - 5) }];
    seen.extend(streaks::observe(&observed, 5).iter().map(|it| format!("{} {}", it.value, it.has_lasted)));
    if query.rule.get("verify.key").is_some() {
        seen.extend(evidence::verified(query.tags()).iter().flatten().map(|it| it.has_signature.to_string()));
    }
    host::log(&seen.join(" "));
    Ok(query.each(|candidate| match candidate.tag.rsplit('-').next() {
        Some("unfit") => Verdict::unfit("is unfit"),
        Some("flagged") => Verdict::Flagged(Problem::new("a-flag", "it is flagged")),
        Some("wait") => Verdict::Wait { problem: Problem::new("a-wait", "it waits"), until: Some(host::now() + 1000) },
        Some("pin") => Verdict::Pin(registry::digests([&*candidate.tag]).remove(0).unwrap_or_default()),
        _ => Verdict::Pass,
    }))
}

tagwright_guest::gate!(check, name = "frozen-gate");

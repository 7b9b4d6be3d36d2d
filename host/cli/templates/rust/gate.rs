//! Leaves out the first release of each minor version, and waits while `option.hold` gives a reason.

use tagwright_guest::gate::{Query, Verdict};
use tagwright_guest::{Problem, Stop};

fn check(query: &Query) -> Result<Vec<Verdict>, Stop> {
    Ok(query.each(|candidate| match query.rule.get("option.hold") {
        _ if candidate.tag.ends_with(".0") => Verdict::unfit("has had no patch yet"),
        Some(reason) => {
            let problem = Problem::new("on-hold", format!("{} waits for {reason}", candidate.tag));
            // With a time, the controller asks again at that moment.
            Verdict::Wait { problem, until: None }
        }
        None => Verdict::Pass,
    }))
}

tagwright_guest::gate!(check, name = "__NAME__", summary = "Only patched releases", option = "hold");

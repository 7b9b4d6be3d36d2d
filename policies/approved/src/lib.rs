//! Only the version that a person has named.

use tagwright_guest::gate::{Query, Verdict, Version, registry};
use tagwright_guest::syntax::{chart, is_digest};
use tagwright_guest::{Code, Problem, Stop};

tagwright_guest::gate!(check, name = "approved", summary = "Only the tag that `approved` names");

const KEY: &str = "approved";

fn check(query: &Query) -> Result<Vec<Verdict>, Stop> {
    let text = query.rule.get(KEY).unwrap_or("none");
    let approved = Version::parse(text);
    if !chart::is_version(&approved.tag) || !approved.digest.as_deref().is_none_or(is_digest) {
        let problem = Problem::invalid_setting(KEY, format!("`{KEY}` cannot be `{text}`"));
        return Err(problem.help("write one tag without the image's name, `TAG@DIGEST`, or `none`").into());
    }
    let approved = (text != "none").then_some(approved);
    Ok(query.each(|candidate| judge(query, approved.as_ref(), candidate)))
}

fn judge(query: &Query, approved: Option<&Version>, candidate: &Version) -> Verdict {
    let current = query.current.as_ref().filter(|current| current.tag == candidate.tag);
    // A pinned tag that has moved is another image than the one that was approved under its name.
    let has_moved = current.is_some_and(|current| current.digest.is_some());
    match approved.filter(|approved| approved.tag == candidate.tag) {
        Some(Version { digest: None, .. }) if !has_moved => Verdict::Pass,
        Some(approved @ Version { digest: Some(digest), .. })
            if current != Some(approved) && candidate.digest.as_ref().is_none_or(|own| own == digest) =>
        {
            Verdict::Pin(digest.clone())
        }
        _ => {
            let digest = if has_moved { registry::digests([&*candidate.tag]).pop().flatten() } else { None };
            let name =
                digest.map_or_else(|| candidate.tag.clone(), |digest| format!("{}@{digest}", candidate.tag));
            let other = approved.map(|it| format!(", only {it} is")).unwrap_or_default();
            let problem = Problem::new(Code::AwaitingApproval, format!("{name} is not approved{other}"))
                .help(format!("to approve it, set `{}: \"{name}\"`", query.rule.annotation(KEY)));
            Verdict::Wait { problem: problem.setting(KEY), until: None }
        }
    }
}

//! Changes only within a window, and never in a freeze.

mod freeze;
#[cfg(test)]
mod tests;
mod window;
mod words;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use tagwright_guest::gate::{Query, Verdict};
use tagwright_guest::{Code, Problem, Rule, Stop, host};

use crate::freeze::Freeze;
use crate::window::Window;

tagwright_guest::gate!(check, name = "window", summary = "Only within a `window`, and outside a `freeze`");

fn check(query: &Query) -> Result<Vec<Verdict>, Stop> {
    let windows = read(&query.rule, "window", "Mon-Thu 09:00-16:00 Europe/Berlin", window::parse)?;
    let freezes =
        read(&query.rule, "freeze", "2026-12-20..2027-01-03", |text| freeze::parse(text, &windows))?;
    if windows.is_empty() && freezes.is_empty() {
        return Err(Problem::invalid_setting("gates", "the gate `window` has no times")
            .help("set `window` or `freeze`")
            .into());
    }
    let now = Timestamp::from_millisecond(host::now()).unwrap_or_default();
    let opening = next_opening(&windows, &freezes, now);
    if opening == now {
        return Ok(query.each(|_| Verdict::Pass));
    }

    let freeze = freezes.iter().find(|freeze| freeze.time.contains(&now));
    let (key, what) =
        if freeze.is_some() { ("freeze", "the end of the freeze") } else { ("window", "the window") };
    let zone =
        windows.first().map(|it| &it.zone).or(freeze.map(|it| &it.zone)).unwrap_or(&TimeZone::UTC).clone();
    let when = opening.to_zoned(zone).strftime("%a %F %H:%M %Q").to_string();
    Ok(query.each(|candidate| {
        let message = format!("{} waits for {what}; the next opening is {when}", candidate.tag);
        let problem = Problem::new(Code::OutsideWindow, message).help(format!("wait, or change `{key}`"));
        Verdict::Wait { problem: problem.setting(key), until: Some(opening.as_millisecond()) }
    }))
}

/// Empty if the setting is unset. `parse` says what is wrong with its text.
fn read<T>(
    rule: &Rule,
    key: &str,
    example: &str,
    parse: impl Fn(&str) -> Result<Vec<T>, String>,
) -> Result<Vec<T>, Problem> {
    let Some(text) = rule.get(key) else { return Ok(Vec::new()) };
    let parsed =
        parse(text).and_then(|all| if all.is_empty() { Err("it names no time".into()) } else { Ok(all) });
    parsed.map_err(|why| {
        Problem::invalid_setting(key, format!("`{key}` cannot be `{text}`: {why}"))
            .help(format!("write it as `{example}`, with `;` between several"))
    })
}

/// The first moment from `time` on at which a change may ship.
fn next_opening(windows: &[Window], freezes: &[Freeze], mut time: Timestamp) -> Timestamp {
    loop {
        time = windows.iter().map(|window| window.next_opening(time)).min().unwrap_or(time);
        match freezes.iter().find(|freeze| freeze.time.contains(&time)) {
            Some(freeze) => time = freeze.time.end,
            None => return time,
        }
    }
}

use jiff::Timestamp;
use tagwright_guest::gate::{Query, Verdict};
use tagwright_guest::{Rule, testing};

use crate::check;

/// `open`, `refused`, or the next opening. Times are UTC, without their seconds.
fn answer(window: &str, freeze: &str, now: &str) -> String {
    let settings = [("window", window), ("freeze", freeze)].into_iter().filter(|(_, text)| !text.is_empty());
    let rule =
        settings.fold(Rule::new("api", "registry.example/api"), |rule, (key, text)| rule.with(key, text));
    testing::set_now(format!("{now}Z").parse::<Timestamp>().unwrap().as_millisecond());
    match check(&Query::new(rule, ["1.1.0"])).as_deref() {
        Ok([Verdict::Pass]) => "open".to_owned(),
        Ok([Verdict::Wait { until: Some(until), .. }]) => {
            Timestamp::from_millisecond(*until).unwrap().strftime("%FT%H:%M").to_string()
        }
        Err(stop) if stop.problem().code == "invalid-rule" => "refused".to_owned(),
        other => panic!("{other:?}"),
    }
}

/// 2026-06-01 is a Monday.
#[test]
#[rustfmt::skip]
fn a_change_waits_for_the_next_opening() {
    const BERLIN: &str = "Mon-Thu 09:00-16:00 Europe/Berlin";
    for [window, freeze, now, want] in [
        [BERLIN, "", "2026-06-01T06:59", "2026-06-01T07:00"],
        [BERLIN, "", "2026-06-01T07:00", "open"],
        [BERLIN, "", "2026-06-04T13:59", "open"],
        [BERLIN, "", "2026-06-04T14:00", "2026-06-08T07:00"],
        [BERLIN, "", "2026-10-23T00:00", "2026-10-26T08:00"],
        ["monday – THURS  9:00 - 16:00 europe/berlin", "", "2026-06-04T13:59", "open"],
        ["Fri 22:00-02:00", "", "2026-06-06T01:59", "open"],
        ["Fri 22:00-02:00", "", "2026-06-05T01:00", "2026-06-05T22:00"],
        ["Fri-Mon", "", "2026-06-01T23:59", "open"],
        ["Fri-Mon", "", "2026-06-02T00:00", "2026-06-05T00:00"],
        ["20:00-24:00", "", "2026-06-02T00:00", "2026-06-02T20:00"],
        ["Mon, Wed 09:00-10:00, 14:00-15:00", "", "2026-06-01T10:00", "2026-06-01T14:00"],
        ["Mon; Wed 09:00-10:00", "", "2026-06-01T11:00", "open"],
        ["Mon 09:00-10:00, Tue 11:00-12:00", "", "2026-06-01T11:00", "2026-06-02T11:00"],
        ["Mon 09:00-10:00 Asia/Tokyo, Mon 09:00-10:00 UTC", "", "2026-06-01T01:00", "2026-06-01T09:00"],
        ["Sun 02:30-03:00 Europe/Berlin", "", "2026-03-28T00:00", "2026-04-05T00:30"],
        ["", "2026-05-25..2026-06-01", "2026-06-01T23:59", "2026-06-02T00:00"],
        ["", "2026-05-25..2026-06-01", "2026-05-24T23:59", "open"],
        ["", "2026-05-25..9999-12-31", "2026-05-24T23:59", "open"],
        ["", "2026-06-01, 2026-06-02 .. 2026-06-03", "2026-06-01T00:00", "2026-06-04T00:00"],
        ["", "2026-06-01T18:00..2026-06-02T08:00 Asia/Tokyo", "2026-06-01T09:00", "2026-06-01T23:00"],
        [BERLIN, "2026-06-01..2026-06-04", "2026-06-01T08:00", "2026-06-08T07:00"],
        ["00:00-24:00 Asia/Tokyo", "2026-06-02", "2026-06-01T15:00", "2026-06-02T15:00"],
    ] {
        assert_eq!(answer(window, freeze, now), want, "`{window}` and `{freeze}` at {now}");
    }
}

#[test]
fn what_could_mean_two_things_is_refused() {
    let windows = [
        "Mon-Fry",
        "09:00",
        "09:00-09:00",
        "09:00-25:00",
        "9-5",
        "Mon Europe/Berln",
        "UTC",
        "Mon UTC UTC",
        "Mon 09:00-10:00, Tue 09:00-10:00 Asia/Tokyo",
        ";",
    ];
    for window in windows {
        assert_eq!(answer(window, "", "2026-06-01T00:00"), "refused", "{window}");
    }
    for freeze in
        ["2026-02-30", "2027-01-03..2026-12-20", "26-12-20", "12-20..01-03", "2026-12-20..", "UTC", "true"]
    {
        assert_eq!(answer("", freeze, "2026-06-01T00:00"), "refused", "{freeze}");
    }
    assert_eq!(answer("Mon UTC; Tue Asia/Tokyo", "2026-12-24", "2026-06-01T00:00"), "refused");
}

//! The days on which nothing may ship.

use std::ops::Range;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;

use crate::window::Window;
use crate::words;

pub(crate) struct Freeze {
    pub(crate) time: Range<Timestamp>,
    pub(crate) zone: TimeZone,
}

/// Each is a day or a range, and then perhaps a zone. Without one, it is in that of the `windows`.
pub(crate) fn parse(text: &str, windows: &[Window]) -> Result<Vec<Freeze>, String> {
    let (mut ranges, mut named) = (Vec::new(), Vec::new());
    for word in words::phrases(text).concat() {
        match (named.last_mut(), words::zone(&word)) {
            (Some(last @ None), Some(zone)) => *last = Some(zone),
            _ => {
                ranges.push(
                    range(&word)
                        .ok_or_else(|| format!("`{word}` is no day, nor a range from one to a later one"))?,
                );
                named.push(None);
            }
        }
    }
    let of_windows = || match windows.split_first() {
        None => Ok(TimeZone::UTC),
        Some((first, others)) if others.iter().all(|other| other.zone == first.zone) => {
            Ok(first.zone.clone())
        }
        Some(_) => Err("the windows are in several time zones, so name its own".to_owned()),
    };
    let freeze = |(range, zone): (Range<DateTime>, TimeZone)| {
        // Timestamps end a day before the calendar does.
        let moment = |shown| zone.to_timestamp(shown).unwrap_or(Timestamp::MAX);
        Freeze { time: moment(range.start)..moment(range.end), zone }
    };
    Ok(ranges.into_iter().zip(words::zones(named, of_windows)?).map(freeze).collect())
}

/// `2026-12-20..2027-01-03` includes its last day. Either end may have a time, as in `2026-12-20T18:00`.
fn range(word: &str) -> Option<Range<DateTime>> {
    let (first, last) = word.split_once("..").unwrap_or((word, word));
    let read = |text: &str, day: fn(Date) -> Option<Date>| match Date::strptime("%F", text) {
        Ok(date) => day(date).map(DateTime::from),
        Err(_) => DateTime::strptime("%FT%H:%M", text).ok(),
    };
    let range = read(first, Some)?..read(last, |date| date.tomorrow().ok().or(Some(date)))?;
    // A year of two digits would put the freeze in the past.
    (range.start.year() >= 1970 && !range.is_empty()).then_some(range)
}

//! The hours of a week in which changes may ship.

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use crate::words;

const DAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const DAY: i64 = 24 * 60;

pub(crate) struct Window {
    /// The days on which it opens, with Monday as 0. Empty: every day.
    days: Vec<usize>,
    /// Each start and end, in minutes from that day's midnight. An end may lie in the next day.
    hours: Vec<(i64, i64)>,
    pub(crate) zone: TimeZone,
}

/// A window as far as it has been read.
#[derive(Default)]
struct Draft {
    days: Vec<usize>,
    hours: Vec<(i64, i64)>,
    zone: Option<TimeZone>,
}

/// A window is days, then hours, then a zone. A word that belongs further in front starts the next one.
pub(crate) fn parse(text: &str) -> Result<Vec<Window>, String> {
    let mut drafts = Vec::new();
    for phrase in words::phrases(text).into_iter().filter(|words| !words.is_empty()) {
        let mut draft = Draft::default();
        for word in phrase {
            let (days, hours) = (days(&word), hours(&word));
            if days.is_some() && !draft.hours.is_empty()
                || (days.is_some() || hours.is_some()) && draft.zone.is_some()
            {
                drafts.push(std::mem::take(&mut draft));
            }
            match (days, hours) {
                (Some(days), _) => draft.days.extend(days),
                (_, Some(hours)) => draft.hours.push(hours),
                _ if draft.zone.is_some() => return Err(format!("`{word}` follows the time zone")),
                _ => {
                    let unknown = || format!("`{word}` is no day, range of hours or time zone");
                    draft.zone = Some(words::zone(&word).ok_or_else(unknown)?);
                    if draft.days.is_empty() && draft.hours.is_empty() {
                        return Err("the time zone comes after the days and hours".into());
                    }
                }
            }
        }
        drafts.push(draft);
    }
    let zones = words::zones(drafts.iter().map(|it| it.zone.clone()).collect(), || Ok(TimeZone::UTC))?;
    let window = |(Draft { days, hours, .. }, zone)| Window {
        days,
        hours: if hours.is_empty() { vec![(0, DAY)] } else { hours },
        zone,
    };
    Ok(drafts.into_iter().zip(zones).map(window).collect())
}

/// `Mon`, or a range such as `Mon-Thu` or `Fri-Mon`.
fn days(word: &str) -> Option<Vec<usize>> {
    let day =
        |name: &str| DAYS.iter().position(|day| name.len() >= 3 && day.starts_with(&name.to_lowercase()));
    let (first, last) = word.split_once('-').unwrap_or((word, word));
    let (first, last) = (day(first)?, day(last)?);
    Some((0..=(last + 7 - first) % 7).map(|step| (first + step) % 7).collect())
}

/// `09:00-16:00`, or `22:00-02:00` past midnight.
fn hours(word: &str) -> Option<(i64, i64)> {
    let minutes = |text: &str| {
        let (hour, minute) = text.split_once(':').filter(|(_, minute)| minute.len() == 2)?;
        let (hour, minute) = (hour.parse::<u8>().ok()?, minute.parse::<u8>().ok().filter(|it| *it < 60)?);
        Some(i64::from(hour) * 60 + i64::from(minute)).filter(|total| *total <= DAY)
    };
    let (start, end) = word.split_once('-')?;
    let (start, end) = (minutes(start).filter(|it| *it < DAY)?, minutes(end)?);
    (start != end).then_some((start, if end < start { end + DAY } else { end }))
}

impl Window {
    /// The first moment from `time` on at which it is open.
    pub(crate) fn next_opening(&self, time: Timestamp) -> Timestamp {
        let today = time.to_zoned(self.zone.clone()).date();
        // Yesterday's window may still be open. A change to summer time may skip one whole, so look two weeks ahead.
        let dates = std::iter::successors(today.yesterday().ok(), |date| date.tomorrow().ok()).take(16);
        let opens_on = |date: &Date| {
            self.days.is_empty() || self.days.contains(&(date.weekday().to_monday_zero_offset() as usize))
        };
        let spans = dates.filter(opens_on).flat_map(|date| {
            self.hours
                .iter()
                .filter_map(move |&(start, end)| Some((self.at(date, start)?, self.at(date, end)?)))
        });
        let left = spans.map(|(start, end)| (start.max(time), end)).filter(|(start, end)| start < end);
        left.map(|(start, _)| start).min().unwrap_or(Timestamp::MAX)
    }

    /// When the clocks of its zone show so many minutes after a midnight.
    fn at(&self, date: Date, minutes: i64) -> Option<Timestamp> {
        let shown =
            date.to_datetime(Time::midnight()).checked_add(SignedDuration::from_mins(minutes)).ok()?;
        self.zone.to_timestamp(shown).ok()
    }
}

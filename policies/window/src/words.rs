//! What the grammars of windows and freezes share.

use jiff::tz::{TimeZone, TimeZoneDatabase};

/// The words of each phrase. A range is one word, however it is spaced.
pub(crate) fn phrases(text: &str) -> Vec<Vec<String>> {
    let words = |phrase: &str| {
        let mut words = Vec::<String>::new();
        for word in phrase.replace(['–', '—'], "-").replace(',', " ").split_whitespace() {
            match words.last_mut() {
                Some(last) if last.ends_with(['-', '.']) || word.starts_with(['-', '.']) => {
                    last.push_str(word)
                }
                _ => words.push(word.to_owned()),
            }
        }
        words
    };
    text.split([';', '\n']).map(words).collect()
}

pub(crate) fn zone(name: &str) -> Option<TimeZone> {
    TimeZoneDatabase::bundled().get(name).ok()
}

/// The zone of each item. If none names one, all are in `default`. If only some do, the others could be meant
/// in either, which would open a window at the wrong hour.
pub(crate) fn zones(
    named: Vec<Option<TimeZone>>,
    default: impl Fn() -> Result<TimeZone, String>,
) -> Result<Vec<TimeZone>, String> {
    match named.iter().all(Option::is_none) {
        true => named.iter().map(|_| default()).collect(),
        false => named
            .into_iter()
            .collect::<Option<_>>()
            .ok_or("only some name a time zone, so give each its own".into()),
    }
}

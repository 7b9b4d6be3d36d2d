//! Which remembered tags to ask about again. Each costs one HEAD.
//!
//! The engine checks the tags that its choice rests on. This is for the others, one of which may have
//! moved to a newer image.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::cache::Mapping;

const DAY: i64 = 24 * 3600;
/// A mapping lasts between one and two of these, so that those of one scan do not expire together.
const LIFETIME: i64 = DAY / 2;
/// A tag that has moved within this time is expected to move again.
const RESTLESS_FOR: i64 = 30 * DAY;
const MOST_RESTLESS: usize = 20;

/// The tags, of those remembered for one repository, that must not be answered from memory.
pub(crate) fn due<'a>(remembered: &[(&'a str, &Mapping)], now: i64) -> HashSet<&'a str> {
    let (mut due, mut rest): (Vec<_>, Vec<_>) =
        remembered.iter().copied().partition(|(tag, mapping)| has_expired(tag, mapping, now));

    // Names without a digit, such as `main`, mostly float. Among equals, the longest unchecked go first.
    rest.sort_by_key(|(tag, mapping)| (tag.contains(|c: char| c.is_ascii_digit()), mapping.checked, *tag));
    let is_restless =
        |mapping: &Mapping| mapping.moved.is_some_and(|moved| now.saturating_sub(moved) < RESTLESS_FOR);
    let (mut restless, calm): (Vec<_>, Vec<_>) =
        rest.into_iter().partition(|(_, mapping)| is_restless(mapping));
    restless.sort_by_key(|(_, mapping)| mapping.checked);

    due.extend(restless.into_iter().take(MOST_RESTLESS));
    due.extend(calm.into_iter().take(spot_checks(remembered.len())));
    due.into_iter().map(|(tag, _)| tag).collect()
}

/// With its listing, at 100 tags a page, an unchanged repository stays at about ten requests.
fn spot_checks(tags: usize) -> usize {
    10usize.saturating_sub(tags / 100).max(3)
}

fn has_expired(tag: &str, mapping: &Mapping, now: i64) -> bool {
    let mut hasher = DefaultHasher::new();
    tag.hash(&mut hasher);
    let lifetime = LIFETIME + i64::from(hasher.finish() as u32) % LIFETIME;
    // A check that lies well in the future was made by another clock, and proves nothing.
    !(-DAY..lifetime).contains(&now.saturating_sub(mapping.checked))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn due_among_700(others: &[(&str, Mapping)], now: i64) -> HashSet<String> {
        let builds: Vec<_> = (0..700).map(|n| (format!("b{n:03}"), mapping(0, None))).collect();
        let all = builds
            .iter()
            .map(|(tag, it)| (tag.as_str(), it))
            .chain(others.iter().map(|(tag, it)| (*tag, it)));
        due(&all.collect::<Vec<_>>(), now).into_iter().map(str::to_owned).collect()
    }

    fn mapping(checked: i64, moved: Option<i64>) -> Mapping {
        Mapping { digest: String::new(), checked, moved }
    }

    #[test]
    fn mappings_expire_one_by_one_within_a_day() {
        let counts = [11, 15, 21, 24, -48].map(|hours| due_among_700(&[], hours * 3600).len());
        assert!(matches!(counts, [3, 125..225, 475..575, 700, 700]), "{counts:?}");
    }

    #[test]
    fn floating_and_restless_tags_come_first() {
        let others = [
            ("main", mapping(50, None)),
            ("1.2", mapping(50, Some(40))),
            ("1.1", mapping(50, Some(-40 * DAY))),
        ];
        assert_eq!(due_among_700(&others, 60), ["main", "1.2", "b000", "b001"].map(str::to_owned).into());
    }
}

//! What holds for every strategy on any tags.

use fastrand::Rng;
use tagwright::{Query, Status, Update};

use crate::support::{API, ENGINE, Registry, build, options};

const STRATEGIES: [&str; 8] =
    ["semver", "variant", "calver", "alphabetical", "numerical", "newest-build", "digest", "follow"];
const SEEDS: u64 = 60;

struct Case {
    strategy: &'static str,
    /// Names of tags, each with the day on which its image was built.
    tags: Vec<(String, u8)>,
    current: String,
    min_age: &'static str,
}

impl Case {
    fn all() -> impl Iterator<Item = (Self, Rng)> {
        STRATEGIES
            .into_iter()
            .flat_map(|strategy| (0..SEEDS).map(move |seed| Self::new(strategy, Rng::with_seed(seed))))
    }

    fn new(strategy: &'static str, mut rng: Rng) -> (Self, Rng) {
        let mut tags: Vec<_> =
            (0..rng.usize(2..24)).map(|_| (tag(strategy, &mut rng), rng.u8(14..30))).collect();
        tags.push(("stable".to_owned(), tags[0].1));
        tags.sort();
        tags.dedup_by(|a, b| a.0 == b.0);
        let current =
            rng.choice(tags.iter().filter(|(tag, _)| tag != "stable").collect::<Vec<_>>()).unwrap().0.clone();
        (Self { strategy, tags, current, min_age: rng.choice(["0", "0", "5d"]).unwrap() }, rng)
    }

    fn select(&self, current: &str, listing: &[&String]) -> Update {
        let image = |day: u8| build(char::from_digit(u32::from(day - 14), 16).unwrap(), day, &[]);
        let registry = Registry::of(self.tags.iter().map(|(tag, day)| (tag, image(*day)))).with(API, listing);
        let follows = matches!(self.strategy, "digest" | "follow");
        let mut query = Query::new(if follows { format!("{API}:stable") } else { API.to_owned() });
        query.current = Some(current.to_owned());
        query.settings =
            vec![("update-strategy".into(), self.strategy.into()), ("min-age".into(), self.min_age.into())];
        let update = ENGINE.select(&query, &options(), &registry).update;
        assert!(update.status <= Status::Held, "{update:?}");
        update
    }

    fn listing(&self) -> Vec<&String> {
        self.tags.iter().map(|(tag, _)| tag).collect()
    }

    /// How high a tag is, worked out without any strategy. None: the strategy has no order.
    fn height(&self, tag: &str) -> Option<Vec<u64>> {
        let numbers = || tag.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok());
        match self.strategy {
            "alphabetical" => Some(tag.bytes().map(u64::from).collect()),
            "newest-build" => {
                self.tags.iter().find(|(name, _)| name == tag).map(|(_, day)| vec![u64::from(*day)])
            }
            "digest" | "follow" => None,
            _ => Some(numbers().chain([0, 0]).take(3).collect()),
        }
    }
}

/// Few values and several spellings, so that equal tags are common.
fn tag(strategy: &str, rng: &mut Rng) -> String {
    let (v, a, b, c) = (rng.choice(["", "", "v"]).unwrap(), rng.u8(1..4), rng.u8(8..12), rng.u8(0..3));
    match strategy {
        "calver" => format!("{v}202{a}{0}{b:02}{0}1{c}", rng.choice(['.', '-']).unwrap()),
        "numerical" => format!("{}{b}{c}", rng.choice(["", "0"]).unwrap()),
        "variant" => format!("{a}.{b}.{c}{}", rng.choice(["", "-alpine"]).unwrap()),
        _ if rng.bool() => format!("{v}{a}.{b}"),
        _ => format!("{v}{a}.{b}.{c}"),
    }
}

#[test]
fn the_order_of_a_listing_never_changes_the_choice() {
    for (case, mut rng) in Case::all() {
        let mut shuffled = [case.listing(), case.listing()].concat();
        rng.shuffle(&mut shuffled);
        assert_eq!(case.select(&case.current, &shuffled), case.select(&case.current, &case.listing()));
    }
}

#[test]
fn a_second_run_changes_nothing() {
    let mut updated = 0;
    for (case, _) in Case::all() {
        let first = case.select(&case.current, &case.listing());
        if first.status == Status::Updated {
            updated += 1;
            let second = case.select(&first.to.as_ref().unwrap().to_string(), &case.listing());
            assert_ne!(second.status, Status::Updated, "{first:?}, then {second:?}");
        }
    }
    assert!(updated > SEEDS * 4, "only {updated} cases were updated");
}

#[test]
fn nothing_goes_down_however_short_the_listing() {
    let mut held = 0;
    for (case, mut rng) in Case::all() {
        let mut listing = case.listing();
        listing.retain(|_| rng.u8(..3) == 0);
        let update = case.select(&case.current, &listing);
        held += u64::from(update.code.as_deref() == Some("would-downgrade"));
        if let Some(tag) = update.to.as_ref().and_then(|to| to.tag.as_ref()) {
            assert!(case.height(tag) >= case.height(&case.current), "{update:?}");
        }
    }
    assert!(held > SEEDS / 2, "only {held} cases met a downgrade");
}

//! Tables and property tests for the built-in strategies.
//!
//! | Field | Written as |
//! |---|---|
//! | current tag | `1.0`, `1.0@DIGEST`, `!1.0` if it fails the filters, or empty |
//! | settings | `constraint=1.x; option.bump=minor` |
//! | tags | separated by spaces: `NAME`, `NAME=DIGEST` or `NAME=DIGEST@TIME`; `!` first if not offered |
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

pub use fastrand::Rng;
use tagwright_guest::strategy::registry::Build;
use tagwright_guest::strategy::{Current, Query, Ranking};
use tagwright_guest::{Rule, Stop, testing};

/// The function of a strategy.
pub type Strategy = fn(&Query) -> Result<Ranking, Stop>;

/// Makes a query, and puts its images in this thread's registry.
pub fn query(current: &str, settings: &str, tags: &str) -> Query {
    let settings = settings.split("; ").filter_map(|setting| setting.split_once('='));
    let rule =
        settings.fold(Rule::new("api", "registry.example/api"), |rule, (key, value)| rule.with(key, value));
    let names = tags.split_whitespace().map(|tag| {
        let Some((name, image)) = tag.split_once('=') else { return tag };
        let (digest, time) =
            image.split_once('@').map_or((image, None), |(digest, time)| (digest, Some(time)));
        testing::image(
            name.trim_start_matches('!'),
            Build::new(digest, time.map(|time| time.parse().unwrap())),
        );
        name
    });
    let query = Query::new(rule, names.filter(|name| !name.starts_with('!')));
    match current.trim_start_matches('!') {
        "" => query,
        tag => query.with_current(Current::new(tag).with_allowed(tag == current)),
    }
}

/// Checks rows of a label, the current tag, settings, tags and the outcome. That ends in ` pinned`
/// if the ranking asks for the digest.
pub fn table(strategy: Strategy, rows: &[[&str; 5]]) {
    for [label, current, settings, tags, want] in rows {
        let got = with_empty_registry(|| {
            let query = query(current, settings, tags);
            let pinned = strategy(&query).is_ok_and(|ranking| ranking.pins_digest());
            testing::outcome(strategy, &query) + if pinned { " pinned" } else { "" }
        });
        assert_eq!(got, *want, "{label}");
    }
}

/// Checks on random listings that their order, the limit and `explain` never change the ranking, and
/// that a second run changes nothing.
pub fn is_stable(strategy: Strategy, settings: &[&str], make_tag: fn(&mut Rng) -> String) {
    let mut random = Rng::with_seed(7);
    let mut updates = 0;
    for _ in 0..200 {
        let mut tags: Vec<_> = (0..random.usize(1..120)).map(|_| make_tag(&mut random)).collect();
        tags.sort();
        tags.dedup_by(|a, b| name(a) == name(b));
        let current = if random.u8(..5) == 0 { String::new() } else { make_tag(&mut random) };
        let settings = random.choice(settings).unwrap();
        let stable = || check_listing(strategy, name(&current), settings, tags, &mut random);
        updates += usize::from(with_empty_registry(stable));
    }
    assert!(updates >= 20, "only {updates} listings led to an update, which proves little");
}

/// Returns whether the image was updated.
fn check_listing(
    strategy: Strategy,
    current: &str,
    settings: &str,
    mut tags: Vec<String>,
    random: &mut Rng,
) -> bool {
    let order = |query: &Query, limit| {
        let ranking = strategy(query).map_err(|stop| stop.problem().message.clone())?;
        let head = ranking.candidates().iter().take(limit).map(|c| (c.tag.clone(), c.standing, c.tied));
        Ok::<_, String>((head.collect::<Vec<_>>(), ranking.reason().to_owned(), ranking.pins_digest()))
    };
    let listing = tags.join(" ");
    let case = format!("from `{current}` with `{settings}` among {listing}");
    let whole = query(current, settings, &listing);
    for limit in [1, 8, usize::MAX] {
        random.shuffle(&mut tags);
        let shuffled = query(current, settings, &tags.join(" ")).with_limit(limit);
        assert_eq!(order(&shuffled, limit), order(&whole, limit), "{case}");
    }
    let outcome = testing::outcome(strategy, &whole);
    let Some(chosen) = outcome.strip_prefix("updated ") else { return false };
    assert_eq!(testing::outcome(strategy, &query(chosen, settings, &listing)), "current", "{chosen} {case}");
    true
}

/// Joins one of each set of pieces.
pub fn compose(random: &mut Rng, pieces: &[&[&str]]) -> String {
    pieces.iter().map(|choices| *random.choice(*choices).unwrap()).collect()
}

fn name(tag: &str) -> &str {
    tag.split_once('=').map_or(tag, |(name, _)| name)
}

/// Each thread has a registry of its own.
fn with_empty_registry<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| scope.spawn(work).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

use super::registry::{self, Build};
use super::*;
use crate::{Rule, Version, testing};

fn query(tags: impl IntoIterator<Item: AsRef<str>>) -> Query {
    Query::new(Rule::new("api", "registry.example/api"), tags)
}

fn by_number(query: &Query) -> Ranking {
    query.rank_by(|tag| tag.key().parse::<u32>().map_err(|_| "is no number"))
}

fn standings(ranking: &Ranking) -> Vec<(&str, Standing)> {
    ranking.candidates().iter().map(|candidate| (candidate.tag.as_str(), candidate.standing)).collect()
}

#[test]
fn candidates_are_judged_against_the_current_tag() {
    let query = query(["1", "02", "x", "3", "2", "002"]).with_current(Current::new("02"));
    let ranking = by_number(&query);
    use Standing::{Above, Below, Level};
    assert_eq!(
        standings(&ranking),
        [("3", Above), ("02", Level), ("2", Level), ("002", Level), ("1", Below)]
    );
    assert_eq!(ranking.reason(), "best of 5 tags");
    let rejected: Vec<_> =
        query.tags().filter_map(|tag| Some((tag.name(), ranking.rejection(tag)?))).collect();
    assert_eq!(rejected, [("x", "is no number")]);
}

#[test]
fn keys_order_and_names_are_written() {
    let query = query(["b-9", "a-10", "c-"]).with_keys(["9", "10", ""]);
    let ranking = by_number(&query.with_current(Current::new("7").with_key(None)));
    assert_eq!(standings(&ranking), [("a-10", Standing::Unknown), ("b-9", Standing::Unknown)]);
}

#[test]
fn a_limit_keeps_the_head_of_the_whole_ranking() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut tags: Vec<_> = (0..400).flat_map(|n| [format!("{n}"), format!("0{n}")]).collect();
    let whole = by_number(&query(&tags));
    for limit in [1, 2, 8, 31, 32, 33, 399, 800, 801] {
        let cut = by_number(&query(&tags).with_limit(limit));
        assert_eq!(standings(&cut), standings(&whole)[..limit.min(800)], "limit {limit}");
        assert_eq!(cut.reason(), "best of 800 tags");
        random.shuffle(&mut tags);
    }
}

#[test]
fn versions_are_read_leniently() {
    let read = |text| TagVersion::parse(text).map(|version| Version::from(version).to_string());
    for (text, version) in [
        ("v1.02", "1.2.0"),
        ("3", "3.0.0"),
        ("2024-01-05", "2024.0.0-01-05"),
        ("1.2.3-rc.0+b.01", "1.2.3-rc.0"),
        ("18446744073709551615", "18446744073709551615.0.0"),
    ] {
        assert_eq!(read(text).as_deref(), Some(version));
    }
    for text in ["", "v", "V1", "1.", "1..2", "1.2.3.4", "1.0_b", "1-", "1-a..b", "1-01", "1+", "1-é", " 1"]
    {
        assert_eq!(read(text), None, "{text}");
    }
    assert_eq!(read("18446744073709551616"), None);
}

#[test]
fn versions_are_ordered_as_semver_says() {
    let rising =
        ["1-2", "1-10", "1-a", "1-a.1", "1-a.b", "1-rc10", "1-rc9", "1", "1.0.1", "1.9", "1.10", "2-0"];
    assert!(rising.map(|text| TagVersion::parse(text).unwrap()).is_sorted_by(|a, b| a < b));
}

#[test]
fn constraints_admit_what_masterminds_does() {
    for (constraint, within, outside) in [
        ("*", "0 9.9.9", "1.0.0-rc1"),
        ("1.2.3", "v1.2.3", "1.2.4"),
        ("1.2", "1.2 1.2.9", "1.3 1.1.9"),
        ("1.x.3", "1.0.0 1.9.9", "2"),
        ("~1.2.3", "1.2.3 1.2.9", "1.2.2 1.3"),
        ("~> 1", "1.9", "2"),
        ("~0.0.0", "0 5", "1-0"),
        ("~0.0", "0.0.9", "0.1"),
        ("^1.2", "1.2 1.9", "1.1 2"),
        ("^0.2.3", "0.2.9", "0.2.2 0.3"),
        ("^0.0.3", "0.0.3", "0.0.4"),
        ("^0", "0.9", "1"),
        ("^*", "0.0.0", "0.0.1 1"),
        (">1.2", "1.3", "1.2.9"),
        (">1", "2", "1.9"),
        (">*", "0.0.1", "0"),
        ("=<1.2", "1.2.9", "1.3"),
        ("<=*", "0.0.9", "0.1"),
        ("<1.x", "0.9", "1"),
        ("!=1.2", "1.1 1.3", "1.2.5"),
        ("!=1.2 >=1-0", "1.2.5-rc1", "1.2.5"),
        ("!=1.2.3", "1.2.4", "1.2.3"),
        ("1.2 - 1.4 , != 1.3.1", "1.2 1.4.9", "1.1 1.3.1 1.5"),
        ("=>1 <2||3.x", "1.5 3.1", "2 4"),
        (">=1.0.0-0, <2.0.0", "1.5.0-rc1 2.0.0-rc1", "2"),
        ("1.x-0 || 2.x", "1.5.0-rc1 2.1", "2.1.0-rc1"),
    ] {
        let parsed = Constraint::parse(constraint).unwrap();
        let admits = |text| parsed.admits(&TagVersion::parse(text).unwrap());
        assert!(within.split(' ').all(admits), "{constraint} admits {within}");
        assert!(!outside.split(' ').any(admits), "{constraint} admits none of {outside}");
    }
}

#[test]
fn malformed_constraints_are_errors() {
    for text in [
        "", "latest", "1 ||", "1,", ",1", "1,,2", ">", "==1", ">=1<2", "1 -", "1 -2", ">1 - 2", "1.2.3.4",
        "1.é",
    ] {
        assert!(Constraint::parse(text).is_err(), "{text}");
    }
    assert_eq!(Constraint::parse(">=1, <two").unwrap_err().to_string(), "expected a version, found `two`");
}

#[test]
fn builds_are_typed() {
    let build = Build::new("sha256:a", Some(5)).with("platform", "linux/amd64").with("label.team", "shop");
    testing::image("1.0", build);
    let [Some(found), None] = &registry::builds(["1.0", "gone"])[..] else { panic!("one of two exists") };
    assert_eq!((found.label("team"), found.annotation("team")), (Some("shop"), None));
    assert_eq!(found.platforms().collect::<Vec<_>>(), ["linux/amd64"]);
    assert_eq!(registry::digests(["1.0"]), [Some("sha256:a".to_owned())]);
    assert_eq!(testing::lookups(), ["build 1.0", "build gone", "digest 1.0"]);
}

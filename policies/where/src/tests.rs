use tagwright_guest::gate::evidence::{Attestation, Signed};
use tagwright_guest::gate::registry::Build;
use tagwright_guest::gate::{Query, Verdict, Version};
use tagwright_guest::{Rule, Stop, testing};

use crate::check;

const DAY: i64 = 86_400_000;
const VULN: &str = "https://cosign.sigstore.dev/attestation/vuln/v1";

/// Those of three tags that pass.
fn passing(expression: &str) -> Result<String, Stop> {
    testing::set_now(10 * DAY);
    testing::image("2.0.0-rc.1", Build::new("a", Some(9 * DAY)).with("label.channel", "edge"));
    testing::image(
        "1.2.0",
        Build::new("b", Some(DAY)).with("label.channel", "stable").with("annotation.a.b", "c"),
    );
    testing::image("1.1.0", Build::new("c", None));
    for (tag, critical) in [("2.0.0-rc.1", 0), ("1.2.0", 2), ("1.1.0", 0)] {
        let predicate = format!(r#"{{"critical": {critical}}}"#);
        let attestations = vec![Attestation { predicate_type: VULN.into(), predicate }];
        testing::signed(
            tag,
            Signed { digest: tag.into(), has_signature: false, attestations, rejected: Vec::new() },
        );
    }
    let rule =
        Rule::new("api", "registry.example/api").with("where", expression).with("verify.attestation", VULN);
    let mut query = Query::new(rule, ["2.0.0-rc.1", "1.2.0", "1.1.0"]);
    query.current = Some(Version::parse("1.0.0"));
    let passed = query.tags().zip(check(&query)?).filter(|(_, verdict)| *verdict == Verdict::Pass);
    Ok(passed.map(|(tag, _)| tag).collect::<Vec<_>>().join(" "))
}

#[test]
fn an_expression_reads_each_variable() {
    for (expression, want) in [
        ("!tag.contains('-')", "1.2.0 1.1.0"),
        (r"tag.matches('^1\\.[01]')", "1.1.0"),
        ("matches(tag, 'rc')", "2.0.0-rc.1"),
        ("tag.split('.')[0] == current.split('.')[0]", "1.2.0 1.1.0"),
        ("int(tag.split('.')[2]) == 0", "1.2.0 1.1.0"),
        ("labels.channel != 'edge'", "1.2.0"),
        ("labels.?channel.orValue('') != 'edge'", "1.2.0 1.1.0"),
        ("!has(labels.channel)", "1.1.0"),
        ("'a.b' in annotations", "1.2.0"),
        ("now - created > duration('48h')", "1.2.0"),
        ("now.getDayOfWeek('Asia/Tokyo') == 0 && type(tag) == string", "2.0.0-rc.1 1.2.0 1.1.0"),
        (
            "attestations.all(a, a.type.endsWith('/vuln/v1') && a.predicate.critical + 1 < 2)",
            "2.0.0-rc.1 1.1.0",
        ),
    ] {
        assert_eq!(passing(expression).as_deref(), Ok(want), "{expression}");
    }
}

#[test]
fn details_are_fetched_only_for_the_tags_that_they_decide() {
    passing("tag.startsWith('1.')").unwrap();
    assert!(testing::lookups().is_empty());
    passing("labels.channel == 'stable' && tag.startsWith('1.2')").unwrap();
    assert_eq!(testing::lookups(), ["build 1.2.0"]);
}

#[test]
fn a_mistake_is_refused() {
    for (expression, want) in [
        ("tag ==", "character"),
        ("lables.channel == 'stable'", "no variable `lables`"),
        ("labels.channel == stable", "no variable `stable`"),
        ("tag", "bool"),
        ("tag > 5", "overload"),
        ("tag.startswith('1')", "startswith"),
        ("tag.matches('(')", "matches"),
        ("created > 5", "overload"),
        ("attestations.filter(a, a.type == 'vuln').all(a, a.predicate.critical == 0)", "never `vuln`"),
    ] {
        let stop = passing(expression).unwrap_err();
        assert!(matches!(&stop, Stop::Refused(it) if it.message.contains(want)), "{expression}: {stop:?}");
    }
}

//! Changing values that exist.

use serde_json::json;

use crate::{check, edit, first};

#[test]
#[rustfmt::skip]
fn a_scalar_keeps_its_style() {
    check(&[
        ("plain", "a:   «1.0.0→1.2.0»   # é\n", "/a", r#""1.2.0""#),
        ("single", "a: 'it''s «1→2''»'\n", "/a", r#""it's 2'""#),
        ("double", "a: \"\\x41\\u00e9\\/«1→\\\"»\\t\"\n", "/a", r#""Aé/\"\t""#),
        ("surrogates", "{\"a\":\t\"\\ud83d\\ude80 «1→2» \\ud83d\\ude80\"}", "/a", r#""🚀 2 🚀""#),
        ("within a character", "a: «é→è»x\n", "/a", r#""èx""#),
        ("anchor and tag", "a: &x !!str «1→1.10» # c\nb: *x\n", "/a", r#""1.10""#),
        ("unknown tag", "a: !secret «x→z»\n", "/a", r#""z""#),
        ("a tag that no longer fits", "a:« !!int 5→ five»\n", "/a", r#""five""#),
        ("on its own line", "a:\n  # why\n  «x→\"1\"»\n", "/a", r#""1""#),
        ("folded plain", "a: one\n   two «1→2»\n   three\n", "/a", r#""one two 2 three""#),
        ("folded single", "a: 'one\n\n   two «1→2»\n   three'\n", "/a", r#""one\ntwo 2 three""#),
        ("folded double", "a: \"one\\\n  \\ two «1→2»\n  three\"\n", "/a", r#""one two 2 three""#),
        ("literal", "a: | # c\n    x\n  \n    «1→2»\n\nb: 1\n", "/a", r#""x\n\n2\n""#),
        ("literal, stripped", "a: |-\n  img:«1→2»\n", "/a", r#""img:2""#),
        ("literal, kept", "a: |+\n  «1→2»\n\n\nb: 1\n", "/a", r#""2\n\n\n""#),
        ("literal, indentation given", "a: |2\n    x\n  «1→2»\n", "/a", r#""  x\n2\n""#),
        ("literal loses its break", "a: |«→-» # c\n  «1→2»\n", "/a", r#""2""#),
        ("literal gains leading space", "a: |«→2»\n  «→ »x\n", "/a", r#"" x\n""#),
        ("literal gains a leading tab", "a: |«→2»\n  «→\t»x\n", "/a", r#""\tx\n""#),
        ("literal at the very end", "a: |\n  «1→2»", "/a", r#""2""#),
        ("folded block", "a: >-\n  one\n  img:«1→2»\n\n  three\n", "/a", r#""one img:2\nthree""#),
        ("a block cannot hold it", "a: «| # c\n  x→\"\\u0007\" # c»\n", "/a", r#""\u0007""#),
        ("single cannot hold it", "a: «'x'→\"x\\n y\"»\n", "/a", r#""x\n y""#),
        ("null", "a:«→ x»   # c\n", "/a", r#""x""#),
        ("null before a space", "a: «→x»\n", "/a", r#""x""#),
        ("null with an anchor", "a: &n«→ x»\nb: *n\n", "/a", r#""x""#),
        ("null item", "-«→ x»\n- b\n", "/0", r#""x""#),
        ("null in flow", "{a«→: x», b: 1}\n", "/a", r#""x""#),
        ("null under a folded key", "{«→? »a\n b«→: x»}\n", "/a b", r#""x""#),
        ("tilde", "a: «~→x»\n", "/a", r#""x""#),
        ("comma in flow", "[«a→\"a,b\"», c]\n", "/0", r#""a,b""#),
        ("comma in block", "- «a→a,b»\n", "/0", r#""a,b""#),
        ("number in JSON", "{\"a\":«1→\"x\"»}", "/a", r#""x""#),
        ("explicit key", "? a\n: «x→z»\n", "/a", r#""z""#),
        ("explicit key without a value", "? a # c«→\n: z»\nb: 1\n", "/a", r#""z""#),
        ("a bare tag, which PyYAML ignores", "a:« ! x→ \"no\"»\n", "/a", r#""no""#),
        ("directives and markers", "%YAML 1.1\n--- # c\na: «x→z»\n...\n# end\n", "/a", r#""z""#),
    ]);
}

#[test]
fn a_plain_scalar_gets_quotes_only_when_a_reader_would_mistake_it() {
    let quoted = "1.10|1e3|1E-3|0x1F|0o17|0b1|010|08|1_0|+1|.5|1.|12:30|1:2:3.5|2026-01-01|2026-1-1T10:00:00Z|y|N|no|Off|~|\
        null|.inf|-.INF|.NaN|=|<<|1234e567|123456789012345678901234567890|| x|x |a: b|a #b|a:|-|- a|---|*a|&a|!a|@a|%a|{a|#";
    for text in quoted.split('|') {
        assert_eq!(edit("a: old\n", "/a", Some(&json!(text))).unwrap(), format!("a: \"{text}\"\n"));
    }
    let plain = "1.2.0|v1.10|1.25-alpine|3f2a1b|1e|0xyz|2026-01-01-abc|2026.01.01|12:61|a:b|a#b|--flag|nope|inf|r.example/a:1@sha256:00";
    for text in plain.split('|') {
        assert_eq!(edit("a: old\n", "/a", Some(&json!(text))).unwrap(), format!("a: {text}\n"));
    }
}

#[test]
fn a_value_that_is_there_already_changes_nothing() {
    let document = first("a: &n 1.10\nb: *n\nc: {d: [010, x]}\n");
    for (pointer, value) in
        [("/a", json!("1.10")), ("/b", json!("1.10")), ("/a", json!(1.1)), ("/c", json!({"d": ["010", "x"]}))]
    {
        assert!(document.set(pointer, &[], &value).unwrap().is_same(&document), "{pointer}");
    }
    assert!(!document.set("/a", &[], &json!("1.1")).unwrap().is_same(&document));
}

#[test]
#[rustfmt::skip]
fn other_values_replace_what_was_there() {
    check(&[
        ("boolean", "a: «'no'→true» # c\n", "/a", "true"),
        ("large float", "a: «1→1.0e+21»\n", "/a", "1e21"),
        ("map over a scalar", "a:« x→» # c«→\n  b: 1»\nz: 1\n", "/a", r#"{"b": 1}"#),
        ("scalar over a map", "a:«→ x» # c«\n  b: 1\n  d: 2→»\nz: 1\n", "/a", r#""x""#),
        ("map over an item", "- «x→a: 1\n  b: 2»\n- z\n", "/0", r#"{"a": 1, "b": 2}"#),
        ("scalar over an item", "- «a: 1\n  b: 2→x»\n- z\n", "/0", r#""x""#),
        ("a list, entry by entry", "a:\n- x # c\n- «q→r»«→\n- s»\n", "/a", r#"["x", "r", "s"]"#),
        ("a map, entry by entry", "# c\na: 1.10 # d\n«b: 2→c: 3»\n", "", r#"{"a": "1.10", "c": 3}"#),
    ]);
}

#[test]
#[rustfmt::skip]
fn the_other_users_of_an_anchor_keep_their_value() {
    check(&[
        ("an alias is replaced", "a: &t x\nb: «*t→z» # c\n", "/b", r#""z""#),
        ("an anchored map is edited in place", "a: &m\n  t: «x→z»\nb:\n  <<: *m\n", "/a/t", r#""z""#),
        ("beside a merge key", "a: &m {t: x}\nb:\n  <<: *m«→\n  t: z»\n", "/b/t", r#""z""#),
        ("a nested map is copied", "a: &m\n  i: {v: 1.10, t: x}\nb:\n  <<: *m«→\n  i:\n    v: 1.10\n    t: z»\n", "/b/i/t", r#""z""#),
        ("a nested anchor is merged", "a: &m\n  i: &i {v: 1}\nb:\n  <<: *m«→\n  i:\n    <<: *i\n    t: z»\n", "/b/i/t", r#""z""#),
        ("an alias becomes a merge", "a: &m {t: x, u: 1}\nb:« *m→» # c«→\n  <<: *m\n  t: z»\n", "/b/t", r#""z""#),
        ("in flow", "a: &m {t: x}\nb: [«*m→{<<: *m, t: z}»]\n", "/b/0/t", r#""z""#),
        ("an aliased list is copied", "a: &l [x, q]\nb:« *l→\n  - x\n  - z»\n", "/b/1", r#""z""#),
    ]);
}

#[test]
#[rustfmt::skip]
fn yaml_in_a_string_is_edited_in_place() {
    check(&[
        ("literal", "v: |\n  # c\n\n  i:\n    t: «1.8.2→\"1.10\"»  # d\n  m: |\n    x\n", "/v>/i/t", r#""1.10""#),
        ("literal, adding", "v: |\n    i:\n        r: x«→\n        t: z»\n\nw: 1\n", "/v>/i/t", r#""z""#),
        ("stripped literal, adding", "v: |-\n  a: 1«→\n  i:\n    t: z»\n", "/v>/i/t", r#""z""#),
        ("empty literal", "v: |«→\n  t: z»\nw: 1\n", "/v>/t", r#""z""#),
        ("folded", "v: >\n  i:\n    t: «x→z»\n  j: 1\n", "/v>/i/t", r#""z""#),
        ("folded, adding", "v: >\n  a: 1«→\n\n  t: z»\n", "/v>/t", r#""z""#),
        ("double", "v: \"i:\\n  t: «x→'1.10'»\\n\"\n", "/v>/i/t", r#""1.10""#),
        ("double, wrapped", "v: \"i:\\n  r: x\\n\\\n  \\  t: «x→z»\\n\"\n", "/v>/i/t", r#""z""#),
        ("double, adding", "v: \"a: 1\\n«→t: z\\n»\"\n", "/v>/t", r#""z""#),
        ("single", "v: 'a: 1\n\n  t: ''«x→z»'''\n", "/v>/t", r#""z""#),
        ("plain", "v: «x→z»\n", "/v>", r#""z""#),
        ("JSON file", "{\"v\": \"i:\\n  t: «x→z»\\n\"}", "/v>/i/t", r#""z""#),
        ("JSON in a string", "v: '{\"t\":\"x\"«→,\"u\":\"z\"»}'\n", "/v>/u", r#""z""#),
        ("two strings deep", "v: |\n  w: |\n    t: «x→z»\n", "/v>/w>/t", r#""z""#),
        ("a missing string", "h:\n  a: 1«→\n  v: |\n    i:\n      t: z»\n", "/h/v>/i/t", r#""z""#),
        ("removing", "v: |\n  a: 1\n«  t: x\n→»  b: 1\n", "/v>/t", ""),
    ]);
}

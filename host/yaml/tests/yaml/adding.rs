//! Creating what is missing.

use crate::check;

#[test]
#[rustfmt::skip]
fn block_text_follows_its_surroundings() {
    check(&[
        ("after a trailing comment", "a:\n  b: 1 # c«→\n  t: x»\n\n# z\nz: 1\n", "/a/t", r#""x""#),
        ("after the last entry's comments", "a: {}\n  # limits:\n\n  # more«→\nt: x»\n# end\n", "/t", r#""x""#),
        ("indent width", "a:\n    b: 1«→\nc:\n    d:\n        t: x»\n", "/c/d/t", r#""x""#),
        ("flush dashes", "a:\n- 1«→\nl:\n- k: v\n  m: 2»\n", "/l/-", r#"{"k": "v", "m": 2}"#),
        ("indented dashes", "a:\n  - 1«→\nl:\n  - x»\n", "/l/-", r#""x""#),
        ("wide dashes", "-   a: 1«→\n-   b: 2\n    c: 3»\n", "/1", r#"{"b": 2, "c": 3}"#),
        ("in an item", "- a: 1«→\n  t: x»\n- b\n", "/0/t", r#""x""#),
        ("in a nested list", "- - a«→\n  - x»\n", "/0/-", r#""x""#),
        ("flow items", "- { a: 1 }«→\n- { b: \"1\" }»\n", "/-", r#"{"b": "1"}"#),
        ("after a kept block", "a: |+\n  x\n\n«→t: x\n»", "/t", r#""x""#),
        ("after a clipped block", "a: |\n  x«→\nt: x»\n\n", "/t", r#""x""#),
        ("after a null", "a:«→\nt: x»\n", "/t", r#""x""#),
        ("no final line break", "a: 1«→\nt: x»", "/t", r#""x""#),
        ("a block ends the file", "a: 1\n«→t: x\n»b: |\n  x", "/t", r#""x""#),
        ("a block ends the list", "- |«→-»\n  x«→\n- z»", "/-", r#""z""#),
        ("before the end marker", "a: 1«→\nt: x»\n...\n", "/t", r#""x""#),
        ("before the next document", "a: 1«→\nt: x»\n---\nb: 1\n", "/t", r#""x""#),
        ("the habits of another document", "a: 1«→\nb:\n   t: x»\n---\nb:\n   c: 1\n", "/b/t", r#""x""#),
        ("keys that need quotes", "a: 1«→\n\"on\":\n  a/b: x»\n", "/on/a~1b", r#""x""#),
        ("empty collections", "a: 1«→\nb:\n  c: {}\n  d: []\n  e: null»\n", "/b", r#"{"c": {}, "d": [], "e": null}"#),
    ]);
}

#[test]
#[rustfmt::skip]
fn null_and_empty_values_are_filled() {
    check(&[
        ("null", "a: # c«→\n  t: x»\nb: 1\n", "/a/t", r#""x""#),
        ("null with a trailing space", "a: «→\n  t: x»\n", "/a/t", r#""x""#),
        ("spelled null", "a:« null→\n  - x»\n", "/a/-", r#""x""#),
        ("braces", "a:« {}→»  # c«→\n  t: x»\n", "/a/t", r#""x""#),
        ("brackets", "a: &l« []→\n  - x»\n", "/a/0", r#""x""#),
        ("empty file", "«→a:\n  l:\n    - x\n»", "/a/l/-", r#""x""#),
        ("comments only", "# c\n«→t: x\n»", "/t", r#""x""#),
        ("an unended comment", "# c«→\nt: x\n»", "", r#"{"t": "x"}"#),
        ("markers only", "--- # c\n«→t: x\n»...\n", "/t", r#""x""#),
        ("null after the marker", "---« null→\nt: x»\n", "/t", r#""x""#),
        ("braces under a comment", "# c\n«{}→a:\n  t: x»\n", "/a/t", r#""x""#),
    ]);
}

#[test]
#[rustfmt::skip]
fn flow_and_json_stay_so() {
    check(&[
        ("one line", "a: {b: 1«→, c: {t: x}»} # c\n", "/a/c/t", r#""x""#),
        ("padded", "a: { b: 1«→, c: { t: x }» }\n", "/a/c/t", r#""x""#),
        ("list", "a: [b«→, \"c,d\"»]\n", "/a/-", r#""c,d""#),
        ("a pair without braces", "[«→{»a: 1«→, t: x}»]\n", "/0/t", r#""x""#),
        ("trailing comma", "a: [\n  b, # c«→\n  x,»\n]\n", "/a/-", r#""x""#),
        ("comma before the comment", "a: [\n  b«→,» # c«→\n  x»\n]\n", "/a/-", r#""x""#),
        ("minified", r#"{"a":1«→,"b":{"l":["x"],"m":1}»}"#, "/b", r#"{"l": ["x"], "m": 1}"#),
        ("no old line gains a comma", "{\n\t\"a\": 1,«→\n\t\"c\": {\n\t\t\"t\": \"x\"\n\t},»\n\t\"b\": 2\n}\n", "/c/t", r#""x""#),
        ("JSON list", "[\n    {\n        \"a\": 1\n    }«→,\n    {\n        \"b\": 2\n    }»\n]\n", "/-", r#"{"b": 2}"#),
        ("empty in JSON", "{\n  \"a\": «[]→[\n    \"x\"\n  ]»\n}\n", "/a/-", r#""x""#),
        ("null in JSON", "{\"a\": «null→{\"t\": \"x\"}»}\n", "/a/t", r#""x""#),
        ("empty JSON", "{«→\n  \"t\": \"x\"\n»}\n", "/t", r#""x""#),
    ]);
}

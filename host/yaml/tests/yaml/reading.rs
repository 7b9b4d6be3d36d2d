//! Values, lines, spans and comments.

use serde_json::{Value, json};
use tagwright_yaml::{Document, File};

use crate::{first, path, value};

#[test]
fn scalars_resolve_as_in_kubernetes() {
    let rows = [
        (
            "[yes, No, on, OFF, y, n, True, tRue]",
            json!([true, false, true, false, true, false, true, "tRue"]),
        ),
        ("[010, 0o10, 0x1F, -0b11, 1_000, +5, 08]", json!([8, 8, 31, -3, 1000, 5, 8.0])),
        ("[1.10, 1e3, .5, 1., 18446744073709551615]", json!([1.1, 1000.0, 0.5, 1.0, u64::MAX])),
        (
            "[2026-01-01, 12:30, 1.2.3, 1e999, .inf, 0x, _1]",
            json!(["2026-01-01", "12:30", "1.2.3", "1e999", ".inf", "0x", "_1"]),
        ),
        ("[~, null, '', '~', 'yes']", json!([null, null, "", "~", "yes"])),
        ("[!!str 1, !!int '2', !custom 3, !!str , !custom {a: 1}]", json!(["1", 2, "3", "", {"a": 1}])),
        (
            "{1: a, on: b, 1.50: c, 0x10: d, '010': e}",
            json!({"1": "a", "true": "b", "1.5": "c", "16": "d", "010": "e"}),
        ),
        ("[.1_0, ._1, -_1, ! 4]", json!([0.1, "._1", -1, "4"])),
        ("{a: 1, a: 2}", json!({"a": 2})),
        ("a:\n~: b", json!({"a": null, "null": "b"})),
        ("\t{\n\t\"a\"\n\t:\t\"\\ud83d\\ude80\\/\u{7f}\u{85}\"\n}\n", json!({"a": "🚀/\u{7f}\u{85}"})),
    ];
    for (text, expected) in rows {
        assert_eq!(value(&first(text)), expected, "{text}");
    }
}

#[test]
fn merges_resolve_as_in_helm() {
    let document = first(
        "a: &a {p: 1, q: 1}\nb: &b {q: 2, r: 2}\nc: {<<: [*a, *b], p: 3}\nd: {p: 4, <<: *a}\ne: {'<<': 5}\n",
    );
    let whole = value(&document);
    for (pointer, expected) in [("/c/p", 3), ("/c/q", 1), ("/c/r", 2), ("/d/p", 1), ("/e/<<", 5)] {
        assert_eq!(document.get(pointer, &[]).unwrap().unwrap().value, expected, "{pointer}");
        assert_eq!(whole.pointer(pointer).unwrap(), expected, "{pointer}");
    }
}

#[test]
fn documents_are_numbered_with_the_empty_ones() {
    let rows = [
        ("", json!([null])),
        ("# c\n", json!([null])),
        ("# c\n---\n1\n", json!([1])),
        ("---\n---\n1\n---\n", json!([null, 1, null])),
        ("1\n...\n# c\n", json!([1])),
        ("1\n...\n%YAML 1.1\n--- 2\n...\n", json!([1, 2])),
        ("a: |\n  ---\n---a: 1\n", json!([{"a": "---\n", "---a": 1}])),
    ];
    for (text, expected) in rows {
        assert_eq!(
            File::parse(text).unwrap().documents().iter().map(value).collect::<Value>(),
            expected,
            "{text}"
        );
    }
}

#[test]
fn source_text_is_kept_for_numbers_and_booleans() {
    let document = first("m: &m {t: 1.10, s: 1}\na: {<<: *m, s: x, l/m: [yes, ~, '2']}\nv: 't: 010'\n");
    let text =
        |at| document.get(&path(at).0, &path(at).1).unwrap().map(|fragment| fragment.with_source_text());
    assert_eq!(text("/a"), Some(json!({"t": "1.10", "s": "x", "l/m": ["yes", null, "2"]})));
    assert_eq!(text("/v>/t"), Some(json!("010")));
    for absent in ["/b", "/a/l~1m/3", "/a/l~1m/01", "/a/l~1m/-", "/a/s/x", "/a>/t", "/v>/u"] {
        assert_eq!(text(absent), None, "{absent}");
    }
    assert_eq!((document.len("/a/l~1m"), document.len("/a")), (Some(3), None));
}

#[test]
fn lines_and_spans_are_those_of_the_original_file() {
    let text = "\u{feff}é: 1\n---\n# c\na:\n  l:\n  - x\n  - k: 'é'\n  v: |\n    # c\n    i:\n      t: 1\n  q: \"\\n\\nt: 1\"\n";
    let document =
        File::parse(text).unwrap().documents()[1].set("/a/l/0", &[], &json!({"p": 1, "q": 2})).unwrap();
    let rows = [
        ("", 4),
        ("/a", 4),
        ("/a/l/1/k", 7),
        ("/a/l/9", 5),
        ("/a/v>/i/t", 11),
        ("/a/v>/z", 8),
        ("/a/q>/t", 12),
    ];
    for (at, line) in rows {
        assert_eq!(document.line(&path(at).0, &path(at).1), line, "{at}");
    }
    assert_eq!(&text[document.span("/a/l/1/k").unwrap()], "é");
    assert_eq!(document.span("/a/l"), None);
}

#[test]
fn comments_belong_to_the_scalar_before_them() {
    let document = first(
        "a: # map\n  i: 'x #' # one\r\n  # alone\n  e: #two\nl:\n- x # three\n- [p, # four\n  q]\nb: | # five\n  # text\n",
    );
    let expected =
        [("/a/i", " one"), ("/a/e", "two"), ("/l/0", " three"), ("/l/1/0", " four"), ("/b", " five")];
    assert_eq!(document.comments(), expected.map(|(pointer, text)| (pointer.to_owned(), text.to_owned())));
}

#[test]
fn files_and_documents_cross_threads() {
    let file = File::parse("a: 1").unwrap();
    let document: Document =
        std::thread::scope(|scope| scope.spawn(|| file.documents()[0].clone()).join().unwrap());
    assert!(document.is_same(&file.documents()[0]) && !document.is_same(&first("a: 1")));
}

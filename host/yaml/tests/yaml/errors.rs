//! Bad input, refused edits and limits.

use serde_json::json;
use tagwright_yaml::File;
use tagwright_yaml::limits::{MAX_DEPTH, MAX_DOCUMENTS, MAX_INNER_DEPTH};

use crate::{edit, first, value};

#[test]
fn a_syntax_error_has_a_line_and_help() {
    let rows = [
        ("a: 1\n---\nb:\n\tc: 1\n", 4, "spaces"),
        ("a: 1\nb: \"true\n", 2, "closing quote"),
        ("a: 1\nb: 'x\nc: 1\nd: 2\n", 2, "closing quote"),
        ("a: 1\nb: \"x\nc: \"y\"\n", 2, "closing quote"),
        ("a: 1\nb: {{ .Values.b }}\n", 2, "template"),
        ("{{- if .Values.on }}\nkind: A\n{{- end }}\n", 1, "template"),
        ("a:\n  b: 1\n  {{- include \"x\" . }}\n  c: 1\n", 3, "template"),
        ("a: 1\nb: c: d\n", 2, "quotes"),
        ("a:\n    b: 1\n  c: 2\n", 3, "line the entry up"),
        ("a: 1\nb: [c, d\n", 2, "bracket"),
        ("a: 1\nb: 'c'# d\n", 2, "a space"),
        ("{\"a\": 1}\n{\"a\": 2}\n", 2, "`---`"),
        ("a: &x 1\n---\nb: *x\n", 3, "anchor"),
        ("a:\n  b:\u{a0}1\n  c: 2\n", 2, "that space"),
        ("a:\n\u{a0}\u{a0}b: 1\n  c: 2\n", 2, "that space"),
        ("a: 1\nb:\u{3000}1\nc: 2\n", 2, "that space"),
        ("a: x\u{a0}y\nb: c: d\n", 2, "quotes"),
        ("{\n  \"a\": \"b\" // why\n}\n", 2, "the comment"),
        ("{\n  \"a\": [] /* why */,\n  \"b\": 1\n}\n", 2, "the comment"),
        ("a: 1\n---\n\u{feff}b: 1\n", 3, "joining files"),
        ("a: 1\n\u{feff}---\nb: 1\n", 2, "joining files"),
        ("a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> topic\n", 2, "markers"),
    ];
    let explained = |text| {
        File::parse(text).map(drop).map_err(|error| (error.line(), error.help().map(str::to_owned), error))
    };
    let misses: Vec<_> = rows
        .into_iter()
        .filter(|&(text, line, help)| !matches!(explained(text), Err((Some(at), Some(said), _)) if at == line && said.contains(help)))
        .map(|(text, ..)| (text, explained(text)))
        .collect();
    assert!(misses.is_empty(), "{misses:#?}");
}

#[test]
fn what_has_no_json_value_is_an_error() {
    for text in ["&a [*a]", "? [a]\n: 1", "<<: 1", "a: !!int x"] {
        assert!(File::parse(text).is_err_and(|error| error.line() == Some(1) && !error.is_limit()), "{text}");
    }
}

#[test]
fn an_edit_that_cannot_be_exact_is_refused() {
    let rows = [
        ("a: {t: 1}\nb: 1\na: {t: 2}\n", "/a/t", true, 3, "lines 1 and 3"),
        ("z: 1\nv: |\n  t: 1\n  t: 2\n", "/v>/t", true, 4, "lines 3 and 4"),
        ("m: &m {t: 1}\na:\n  t: 2\n  <<: *m\n", "/a/t", true, 3, "later `<<`"),
        ("z: 1\na: text\n", "/a/t", true, 2, "not a map"),
        ("a: [1]\n", "/a/2", true, 1, "no item"),
        ("a: [1]\n", "/a/t", true, 1, "no item"),
        ("a: {b: 1}\n", "/a>/t", true, 1, "string"),
        ("z: 1\nv: |\n  a: 1\n  b: 'x\n", "/v>/t", true, 4, "does not hold YAML"),
        ("v: \"a: 1\\n---\\nb: 1\"\n", "/v>/t", true, 1, "several"),
        ("a: {b: &x 1}\nc: *x\n", "/a", true, 1, "anchor"),
        ("a: &x 1\nc: *x\n", "/a", false, 1, "anchor"),
        ("m: &m {t: 1}\na: *m\n", "/a/t", false, 1, "alias"),
        ("m: &m {t: 1}\na: {<<: *m, t: 2}\n", "/a/t", false, 2, "alias"),
        ("{t: 1, t: 2}", "/t", true, 1, "on line 1"),
        ("a: 1\n", "a", true, 0, "pointer"),
    ];
    for (text, at, sets, line, says) in rows {
        let error = edit(text, at, sets.then_some(&json!("x"))).unwrap_err();
        assert!(error.to_string().contains(says) && error.line().unwrap_or(0) == line, "{text}: {error:?}");
    }
}

#[test]
fn lines_in_errors_do_not_move_with_earlier_edits() {
    let document = first("a:\nt: 1\nt: 2\n").set("/a/b/c", &[], &json!(1)).unwrap();
    assert!(document.set("/t", &[], &json!(3)).unwrap_err().to_string().contains("lines 2 and 3"));
}

#[test]
fn render_takes_only_the_files_own_documents() {
    let file = File::parse("a: 1\n---\nb: 1\n").unwrap();
    for (number, document) in
        [(0, file.documents()[1].clone()), (2, file.documents()[1].clone()), (0, first("c: 1\n"))]
    {
        assert!(file.render(&[(number, document)].into()).is_err());
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let doubling: String = (0..40).map(|i| format!("a{}: &a{0} [*a{i}, *a{i}]\n", i + 1)).collect();
    let deepening: String = (0..MAX_DEPTH).map(|i| format!("a{}: &a{0} {{<<: *a{i}}}\n", i + 1)).collect();
    let rows = [
        ("brackets", "[".repeat(100_000)),
        ("dashes", "- ".repeat(100_000)),
        ("aliases", format!("a0: &a0 x\n{doubling}")),
        ("long strings", format!("a: &a {}\nb: [{}]", "x".repeat(64_000), "*a,".repeat(1_001))),
        ("depth through aliases", format!("a0: &a0 {{}}\n{deepening}")),
        ("documents", "---\n".repeat(MAX_DOCUMENTS + 1)),
    ];
    for (label, text) in rows {
        assert!(File::parse(&text).is_err_and(|error| error.is_limit()), "{label}");
    }
    assert!(first("").set(&"/a".repeat(100_000), &[], &json!(1)).unwrap_err().is_limit());
    assert!(first("a").get("", &vec![String::new(); MAX_INNER_DEPTH + 1]).unwrap_err().is_limit());
}

#[test]
fn a_file_that_is_parsed_on_every_core_fails_like_a_short_one() {
    let good = "a: 1\n---\n".repeat(400);
    let error = File::parse(&format!("{good}b: c: d\n---\n{good}[\n")).unwrap_err();
    assert_eq!(error.line(), Some(801));

    let aliased = format!("a: &a [{}]\nb: [{}]\n---\n", "x,".repeat(60), "*a,".repeat(60));
    assert_eq!(File::parse(&aliased.repeat(260)).unwrap().documents().len(), 261);
    assert!(File::parse(&aliased.repeat(300)).unwrap_err().is_limit());
}

#[test]
fn an_edit_that_lone_carriage_returns_prevent_says_so() {
    let error = edit("a:\r  b: 1\rc: 2\r", "/a/d", Some(&json!([{"e": "x"}]))).unwrap_err();
    assert!(error.to_string().contains("carriage return"), "{error:?}");
}

#[test]
fn the_deepest_document_is_edited_on_a_modest_stack() {
    let work = || {
        let pointer = "/a".repeat(MAX_DEPTH);
        let document = first("").set(&pointer, &[], &json!(1)).unwrap();
        let mut wanted = value(&document);
        *wanted.pointer_mut(&pointer).unwrap() = json!(2);
        assert_eq!(value(&document.set("", &[], &wanted).unwrap()), wanted);
    };
    std::thread::Builder::new().stack_size(512 << 10).spawn(work).unwrap().join().unwrap();
}

//! Large documents, whose items are edited apart, and files of many documents.

use serde_json::json;
use tagwright_yaml::{Document, File};

use crate::{check, first, value};

#[test]
#[rustfmt::skip]
fn an_item_is_edited_like_any_other_value() {
    check(&[
        ("adding", "items:\n- a: 1«→\n  b:\n  - x»\n# c\n- a: 2\nkind: List\n", "/items/0/b/-", r#""x""#),
        ("an anchor that another item uses", "items:\n- a: &t «x→z»\n- a: *t\n", "/items/0/a", r#""z""#),
        ("an anchor around", "a: &l\n- b: «x→z»\nc: *l\n", "/a/0/b", r#""z""#),
        ("an anchor outside", "m: &m {a: 1}\nitems:\n- <<: *m«→\n  a: z»\n", "/items/0/a", r#""z""#),
        ("a tag directive", "%TAG !e! tag:e,2000:\n---\nitems:\n- a: !e!t «x→z»\n", "/items/0/a", r#""z""#),
        ("a new item", "items:\n- a«→\n- z»\n", "/items/1", r#""z""#),
        ("removing an item", "items:\n«- a\n→»- b\n", "/items/0", ""),
        ("JSON", "{\n \"items\": [\n  {«→\n   \"b\": [\n    1\n   ],»\n   \"a\": 1\n  }\n ]\n}", "/items/0/b/-", "1"),
    ]);
}

#[test]
fn edits_inside_and_outside_the_items_see_each_other() {
    let text = "#\n".repeat(5_000) + "items:\n- l: [1]\n- l: [2]\nkind: List\n";
    let document = first(&text).set("/items/1/l/-", &[], &json!(3)).unwrap();
    assert_eq!((document.len("/items"), document.len("/items/1/l")), (Some(2), Some(2)));
    assert_eq!(document.get("/items", &[]).unwrap().unwrap().value, json!([{"l": [1]}, {"l": [2, 3]}]));
    let document = document.remove("/items/0", &[]).unwrap().set("/items/0/l/0", &[], &json!(4)).unwrap();
    assert_eq!(value(&document), json!({"items": [{"l": [4, 3]}], "kind": "List"}));
}

#[test]
fn items_of_several_lists_are_edited_side_by_side() {
    let text =
        |tag| "#\n".repeat(5_000) + &format!("a:\n  b:\n  - t: {tag}\n  c:\n  - t: x\n  - t: {tag}\nd: x\n");
    let file = File::parse(&text("x")).unwrap();
    let set = |document: Document, at| document.set(at, &[], &json!("z")).unwrap();
    let edited = ["/a/c/1/t", "/a/b/0/t"].into_iter().fold(file.documents()[0].clone(), set);
    let get = |at| edited.get(at, &[]).unwrap().unwrap().value;
    assert_eq!(get("/a"), json!({"b": [{"t": "z"}], "c": [{"t": "x"}, {"t": "z"}]}));
    assert_eq!((get("/a/c/0/t"), get("/a/c/1/t"), get("/d")), (json!("x"), json!("z"), json!("x")));
    assert_eq!(file.render(&[(0, edited)].into()).unwrap(), text("z"));
}

#[test]
fn every_item_of_a_long_list_is_edited() {
    let yaml = |tag: &str| {
        format!("items:\n{}kind: List\n", format!("- spec:\n    image: app:{tag} # c\n").repeat(2_000))
    };
    let json = |tag: &str| {
        json!({"items": vec![json!({"spec": {"image": format!("app:{tag}")}}); 2_000]}).to_string()
    };
    for (before, after) in [(yaml("1"), yaml("22")), (json("1"), json("22"))] {
        let file = File::parse(&before).unwrap();
        let edited = (0..2_000).fold(file.documents()[0].clone(), |document, i| {
            document.set(&format!("/items/{i}/spec/image"), &[], &json!("app:22")).unwrap()
        });
        assert_eq!(file.render(&[(0, edited)].into()).unwrap(), after);
    }
}

#[test]
fn every_document_of_a_long_file_is_edited() {
    let file = File::parse(&"--- # c\na: 1\n".repeat(2_000)).unwrap();
    let edited =
        file.documents().iter().map(|document| document.set("/b", &[], &json!(2)).unwrap()).enumerate();
    assert_eq!(file.render(&edited.collect()).unwrap(), "--- # c\na: 1\nb: 2\n".repeat(2_000));
}

//! Finding the entries of a map.

use serde_json::json;
use tagwright_yaml::{File, Query};

use crate::first;

const VALUES: &str = "
base: &base {image: {repository: shop/api, tag: 1.0.0}}
copy: {<<: *base}
gateway: {image: {repository: shop/api-gateway, tag: 2.0.0}}
jobs: [{imageTag: 3.0.0}]
capital: {replicas: 1}
";

fn words(text: &str) -> Query {
    Query::Words(text.to_owned())
}

#[test]
fn words_are_found_whole_and_through_aliases() {
    let search = |text| first(VALUES).search("", &[], &words(text)).unwrap();
    assert_eq!(search("API"), ["base", "copy", "gateway"]);
    assert_eq!(search("api-gateway"), ["gateway"]);
    assert_eq!(search("jobs"), ["jobs"]);
    assert!(search("web").is_empty());
}

#[test]
fn keys_are_found_by_their_ending_unless_beside_a_path() {
    let query = Query::Key { ending: "tag".to_owned(), unless_beside: vec!["repository".to_owned()] };
    assert_eq!(first(VALUES).search("", &[], &query).unwrap(), ["jobs"]);
}

#[test]
fn an_edit_of_a_large_document_is_found() {
    let text: String = (0..500).map(|n| format!("service{n}:\n  tag: old\n")).collect();
    let edited = first(&text).set("/service7/tag", &[], &json!("new")).unwrap();
    assert_eq!(edited.search("", &[], &words("new")).unwrap(), ["service7"]);
}

#[test]
fn a_wave_in_a_literal_block_keeps_every_other_byte() {
    let text = "rows: |  # all\n  - {tag: '1'}  # one\n\n  - tag: x\n  - tag: y\nnext: 1\n";
    let file = File::parse(text).unwrap();
    let inner = ["/0/tag", "/2/tag"].map(|pointer| [pointer.to_owned()]);
    let edited =
        file.documents()[0].set_all(&[("/rows", &inner[0], &json!("2")), ("/rows", &inner[1], &json!("z"))]);
    let expected = text.replace("'1'", "'2'").replace("tag: y", "tag: z");
    assert_eq!(file.render(&[(0, edited.unwrap())].into()).unwrap(), expected);
}

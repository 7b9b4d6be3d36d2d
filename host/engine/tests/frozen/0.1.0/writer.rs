use tagwright_guest::writer::{Change, Edit, Place, Target, Writer, documents};
use tagwright_guest::{Path, Stop, host};

/// Keeps the tag in the YAML that the string `spec.values` holds.
struct Frozen;

impl Writer for Frozen {
    fn locate(target: &Target) -> Result<Vec<Place>, Stop> {
        let at = target.input.at("/spec/values").inside().key("tag");
        let tag = documents::read(&at)?.and_then(|node| node.text(""));
        Ok(vec![Place::new("tag", at, tag, None)])
    }

    fn write(_: &Target, changes: &[Change]) -> Result<Vec<Edit>, Stop> {
        let repository = "https://git.example/env.git".to_owned();
        let path = [Path { repository, revision: String::new(), name: "a.txt".to_owned() }];
        let text = documents::text(&path).remove(0).map_err(|problem| problem.code);
        let names = documents::glob(&path).remove(0).map_err(|problem| problem.code);
        let found = documents::find("frozen.example/Release", Some("shop")).len();
        let parsed = documents::parse("a: 1.10")?.text("/a");
        let span = documents::span("a: 'bc'", "/a");
        let rewritten = documents::rewrite("a: b # c", "/a", &"d".into())?;
        host::log(&format!("{text:?} {names:?} {found} {parsed:?} {span:?} {rewritten:?}"));
        Ok(changes.iter().map(|change| Edit::set(&change.place.at, change.version())).collect())
    }
}

tagwright_guest::writer!(
    Frozen,
    name = "frozen-writer",
    kind = "frozen.example/Release",
    generates = "frozen.example/Release",
);

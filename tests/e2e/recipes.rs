//! Each recipe of the manual is taken from its folder in `examples/recipes`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use tagwright_tests::manual::{blocks, root, sections, shell};
use tagwright_tests::{run, stdout};
use walkdir::WalkDir;

const LINK: &str = "](../examples/recipes/";

/// Whether some file of the folder has these lines, at any one indentation.
fn has_excerpt(folder: &Path, excerpt: &str) -> bool {
    let mut texts =
        WalkDir::new(folder).into_iter().filter_map(|it| fs::read_to_string(it.unwrap().path()).ok());
    let indented =
        |by: usize| excerpt.lines().map(|line| format!("\n{:by$}{line}", "")).collect::<String>() + "\n";
    texts.any(|text| (0..10).any(|by| format!("\n{text}").contains(&indented(by))))
}

/// The manual leaves out the context, and names each file once.
fn changes(diff: &str) -> String {
    let is_change = |line: &&str| line.starts_with(['-', '+']) && !line.starts_with("+++");
    diff.split_inclusive('\n').filter(is_change).collect()
}

#[test]
fn each_recipe_shows_its_own_lines_and_a_proved_change() {
    let (examples, sections) = (root().join("examples/recipes"), sections("recipes.md").unwrap());
    let (_, first_command) = blocks(&sections[0].1).next().unwrap();
    let mut shown = BTreeSet::from(["charts", "tags.yaml"].map(str::to_owned));
    for (heading, text) in &sections[1..] {
        let (name, _) = text.split_once(LINK).unwrap().1.split_once(')').unwrap();
        let [("yaml", configuration), ("diff", diff)] = blocks(text).collect::<Vec<_>>()[..] else {
            panic!("{heading}: a recipe has a block of YAML and then a diff")
        };
        assert!(has_excerpt(&examples.join(name), configuration), "{heading}: no file has\n{configuration}");

        let command = first_command.replace("plan chart ", &format!("plan {name} "));
        let output = run(shell(&examples).unwrap().args(["-c", &command])).unwrap();
        assert!(output.status.success(), "{heading}: {output:?}");
        assert_eq!(changes(&String::from_utf8(output.stdout).unwrap()), diff, "{heading}");

        let report = stdout(shell(&examples).unwrap().args(["-c", &command.replace("-o diff", "")])).unwrap();
        assert!(!report.contains("[unverified]"), "{heading}: {report}");
        shown.insert(name.to_owned());
    }
    let present = fs::read_dir(examples).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
    assert_eq!(shown, present.collect());
}

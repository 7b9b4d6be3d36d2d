//! Versions, constraints and rankings mean in Python and JavaScript what they mean in the Rust SDK.
//!
//! The SDKs run as plain modules, which takes a second where a component would take a minute.

use std::fs;
use std::process::Command;

use fastrand::Rng;
use serde_json::{Value, json};
use tagwright_guest::Rule;
use tagwright_guest::strategy::{Current, Query, Ranker, TagVersion};
use tagwright_tests::stdout;

use super::Project;

/// Few, so that versions and bounds often meet.
const NUMBERS: &[&str] = &["0", "0", "1", "2", "10"];
/// Padded, or near where a JavaScript number rounds, or near the end of 64 bits.
const ODD_NUMBERS: &[&str] = &[
    "00",
    "02",
    "0000000000000000000000001",
    "9007199254740992",
    "9007199254740993",
    "18446744073709551615",
    "18446744073709551616",
    "100000000000000000000",
];
const IDENTIFIERS: &[&str] = &["0", "2", "10", "a", "a-", "-", "A", "z", "rc9", "rc10", "1a", "0a"];
const OPERATORS: &[&str] =
    &["", "", "=", "!=", ">", ">=", "=>", "<", "<=", "=<", "~", "~>", "^", ">= ", "^ "];
const JOINTS: &[&str] = &[" ", ",", ", ", " , ", "||", " || ", " - "];
/// The languages differ on what is a digit, a space or the end of a line.
const STRAYS: &str = ".-+,|x*vV_=0é٣ \t\r\u{1c}\u{85}\u{a0}\u{2028}\u{feff}";

struct Generator(Rng);

impl Generator {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.0.usize(..choices.len())]
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.0.u8(..count) == 0
    }

    fn dotted(&mut self, usual: &[&'static str], has_wildcards: bool) -> String {
        let parts = (0..self.0.usize(1..=3)).map(|_| match self.0.u8(..16) {
            0 => self.pick(ODD_NUMBERS),
            1..=3 if has_wildcards => self.pick(&["x", "X", "*"]),
            _ => self.pick(usual),
        });
        parts.collect::<Vec<_>>().join(".")
    }

    fn version(&mut self, has_wildcards: bool) -> String {
        let mut text = self.pick(&["", "", "v"]).to_owned() + &self.dotted(NUMBERS, has_wildcards);
        for (sign, rarity) in [('-', 3), ('+', 12)] {
            if self.one_in(rarity) {
                text += &format!("{sign}{}", self.dotted(IDENTIFIERS, false));
            }
        }
        text
    }

    fn constraint(&mut self) -> String {
        let mut text = self.pick(OPERATORS).to_owned() + &self.version(true);
        while self.one_in(3) {
            text += &format!("{}{}{}", self.pick(JOINTS), self.pick(OPERATORS), self.version(true));
        }
        self.mistype(text)
    }

    fn tag(&mut self) -> String {
        let text = self.version(false);
        self.mistype(text)
    }

    fn mistype(&mut self, mut text: String) -> String {
        if self.one_in(6) {
            let strays: Vec<_> = STRAYS.chars().collect();
            text.insert(self.0.usize(..=text.len()), strays[self.0.usize(..strays.len())]);
        }
        text
    }
}

/// What `answer.py` and `answer.js` say of each tag, and of how it compares with the version before it.
fn readings(tags: &[String]) -> Vec<Value> {
    let mut previous = TagVersion::parse("0").unwrap();
    let mut read = |tag| {
        let it = TagVersion::parse(tag)?;
        let order = it.cmp(&std::mem::replace(&mut previous, it)) as i8;
        Some(format!(
            "{} {} {} {} {} {order}",
            it.major(),
            it.minor(),
            it.patch(),
            it.parts(),
            it.prerelease()
        ))
    };
    tags.iter().map(|tag| json!(read(tag))).collect()
}

/// What they say of one constraint.
fn answer(tags: &[String], constraint: &str, current: &str, limit: usize) -> Value {
    let rule = Rule::new("api", "registry.example/api").with("constraint", constraint);
    let query = Query::new(rule, tags).with_current(Current::new(current)).with_limit(limit);
    let constraint = match query.constraint() {
        Ok(constraint) => constraint,
        Err(problem) => return json!([problem.code, problem.message, problem.help]),
    };
    let mut ranker = Ranker::new(&query, TagVersion::parse(current));
    for tag in query.tags() {
        if let Some(version) = TagVersion::parse(tag.key()).filter(|it| constraint.admits(it)) {
            ranker.offer(tag, version);
        }
    }
    let versions = tags.iter().filter_map(|tag| TagVersion::parse(tag));
    let ways = versions.flat_map(|it| [constraint.admits(&it), constraint.admits_as_release(&it)]);
    let admitted: String = ways.map(|is_admitted| if is_admitted { 'y' } else { 'n' }).collect();
    let ranking = ranker.finish();
    let ranking =
        ranking.candidates().iter().map(|it| [it.tag.clone(), format!("{:?}", it.standing).to_lowercase()]);
    json!([constraint.names_prerelease(), admitted, ranking.collect::<Vec<_>>()])
}

/// Has `command` answer `questions.json` in a project, and compares.
fn agrees(project: &Project, command: &mut Command) {
    let mut random = Generator(Rng::with_seed(16));
    let mut tags: Vec<_> = (0..300).map(|_| random.tag()).collect();
    tags.sort();
    tags.dedup();
    random.0.shuffle(&mut tags);
    let constraints = (0..1000).map(|_| random.constraint()).collect::<Vec<_>>();
    // The first two rank every release and every version.
    let constraints = [String::new(), ">=0-0".to_owned()].into_iter().chain(constraints).enumerate();
    let queries: Vec<_> = constraints
        .map(|(at, constraint)| (constraint, &tags[at % tags.len()], if at < 2 { tags.len() } else { 8 }))
        .collect();

    let questions = json!({"tags": tags, "queries": queries});
    fs::write(project.folder.join("questions.json"), questions.to_string()).unwrap();
    let output = stdout(command.current_dir(&project.folder)).unwrap();
    let (read, answers): (Vec<Value>, Vec<Value>) = serde_json::from_str(&output).unwrap();
    assert_eq!((read.len(), answers.len()), (tags.len(), queries.len()));
    for ((tag, got), wanted) in tags.iter().zip(read).zip(readings(&tags)) {
        assert_eq!(got, wanted, "{tag:?}");
    }
    for ((constraint, current, limit), got) in queries.iter().zip(&answers) {
        assert_eq!(*got, answer(&tags, constraint, current, *limit), "{constraint:?} from {current:?}");
    }
    let refused = answers.iter().filter(|answer| answer[0] == "invalid-rule").count();
    assert!((100..500).contains(&refused), "{refused} constraints are malformed");
}

#[test]
fn python_agrees_with_rust() {
    let project = Project::new("python", "strategy");
    fs::write(project.folder.join("answer.py"), include_str!("answer.py")).unwrap();
    let arguments = ["--wit-path=wit", "--world=strategy", "bindings", "bindings"];
    stdout(Command::new("componentize-py").args(arguments).current_dir(&project.folder)).unwrap();
    agrees(&project, Command::new("python3").arg("answer.py").env("PYTHONPATH", "bindings"));
}

#[test]
fn javascript_agrees_with_rust() {
    let project = Project::new("js", "strategy");
    fs::write(project.folder.join("answer.js"), include_str!("answer.js")).unwrap();
    fs::write(project.folder.join("package.json"), r#"{"type": "module"}"#).unwrap();
    agrees(&project, Command::new("node").arg("answer.js"));
}

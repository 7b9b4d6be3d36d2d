//! Text files among the inputs. The cases in `text/` show what is written in them.

use serde_json::json;

use crate::support::Scratch;

const COMMENT: &str = "# renovate: datasource=docker depName=registry.example/shop/api";

fn marked(tag: &str) -> String {
    format!("\u{feff}SECRET=hunter2\r\n{COMMENT}\r\nTAG={tag}")
}

#[test]
fn outdated_names_the_line_and_the_newest_version() {
    let scratch = Scratch::with_tags();
    scratch.write(".env", marked("1.0.0")).write("Dockerfile", "FROM registry.example/shop/api:1.0.0\n");
    let inventory = scratch.run("outdated --tags tags.yaml -o json").exits(0).json().unwrap();
    let [row] = &inventory["dependencies"].as_array().unwrap()[..] else { panic!("{inventory:#}") };
    assert_eq!(
        json!([row["file"], row["line"], row["current"], row["minor"]]),
        json!([".env", 3, "1.0.0", "1.2.0"])
    );
}

#[test]
fn a_plan_has_only_the_span_and_its_diff_applies() {
    let scratch = Scratch::with_tags();
    scratch.write(".env", marked("1.0.0"));
    let run = scratch.run("plan . --all --tags tags.yaml -o json").exits(0);
    let (plan, offset) = (run.json().unwrap(), marked("").len());
    assert_eq!(
        plan["textEdits"],
        json!([{"file": ".env", "offset": offset, "line": 3, "old": "1.0.0", "new": "1.2.0"}])
    );
    assert!(plan["patches"] == json!([]) && !run.stdout.contains("hunter2"), "{plan:#}");

    scratch.write("plan.diff", scratch.run("plan . --all --tags tags.yaml -o diff").exits(0).stdout);
    scratch.git("apply plan.diff");
    assert_eq!(scratch.read(".env"), marked("1.2.0"));
    let again = scratch.run("plan . --all --tags tags.yaml -o json").exits(0).json().unwrap();
    assert_eq!((&again["updates"][0]["status"], again.get("textEdits")), (&json!("current"), None));
}

#[test]
fn a_file_that_cannot_be_used_is_named_if_it_marks_versions() {
    let setter = "# {\"$imagepolicy\": \"shop:api:tag\"}\nTAG=1.0.0\n";
    let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let large = "A=b\n".repeat(1 << 18);
    for (bytes, status, says) in [
        (utf16("\u{feff}TAG=1.0.0"), 0, None),
        (large.clone().into(), 0, None),
        (utf16(&marked("1.0.0")), 0, Some("not UTF-8")),
        ((large + COMMENT).into(), 0, Some("at most 1048576 bytes")),
        (marked("1.0.0").replace('\n', "").into(), 0, Some("lone CR")),
        (utf16(&format!("\u{feff}{setter}")), 2, Some("not UTF-8")),
        (setter.repeat(251).into(), 2, Some("at most 250 setter comments")),
    ] {
        let scratch = Scratch::new();
        scratch.write("prod.env", bytes);
        let run = scratch.run("list").exits(status);
        let said = run.stdout + &run.stderr;
        assert_eq!(said.contains("prod.env"), says.is_some(), "{said}");
        assert!(says.is_none_or(|says| said.contains(says)), "{said}");
    }
}

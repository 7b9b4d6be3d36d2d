//! Colour, escapes and pipes.

use std::io;

use crate::support::{Run, Scratch, deployment};

#[test]
fn colour_is_for_terminals_and_yields_to_no_color() {
    let scratch = Scratch::with_tags();
    scratch.write("api.yaml", deployment("api", "1.0.0"));
    let has_colour = |variables: &[&str]| {
        let mut command = scratch.command("plan api.yaml --tags tags.yaml");
        Run::of(command.envs(variables.iter().map(|name| (name, "1")))).exits(0).stdout.contains('\x1b')
    };
    assert_eq!(
        [&[][..], &["CLICOLOR_FORCE"], &["CLICOLOR_FORCE", "NO_COLOR"]].map(has_colour),
        [false, true, false]
    );
}

#[test]
fn text_from_a_manifest_cannot_act_on_a_terminal() {
    let scratch = Scratch::with_tags();
    let odd = r#""a\e[2J\x9b\r\u202e""#;
    let strategy = format!("  annotations:\n    tagwright.dev/update-strategy: {odd}\n");
    scratch.write("api.yaml", deployment(odd, "1.0.0").replace("  annotations:\n", &strategy));
    for arguments in ["plan --explain", "plan -o diff", "plan -o json", "check", "check -o sarif"] {
        let run = scratch.run(&format!("{arguments} api.yaml --tags tags.yaml")).exits(1);
        let all = run.stdout + &run.stderr;
        assert!(
            all.contains("[2J") && !all.contains(['\x1b', '\u{9b}', '\r', '\u{202e}']),
            "{arguments}: {all:?}"
        );
    }
    let plan = scratch.run("plan api.yaml --tags tags.yaml -o json").json().unwrap();
    assert_eq!(plan["updates"][0]["resource"]["name"], "a\x1b[2J\u{9b}\r\u{202e}");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let scratch = Scratch::with_tags();
    scratch.write("api.yaml", deployment("api", "1.0.0"));
    for format in ["text", "json", "diff"] {
        let (_, writer) = io::pipe().unwrap();
        let run =
            Run::of(scratch.command(&format!("plan api.yaml --tags tags.yaml -o {format}")).stdout(writer));
        assert_eq!(run.exits(0).stderr, "");
    }
}

#[test]
fn a_tab_or_line_break_in_a_name_keeps_the_columns() {
    let scratch = Scratch::with_tags();
    scratch.write("api.yaml", deployment(r#""a\tb\nc""#, "1.0.0"));
    let table = scratch.run("plan api.yaml --tags tags.yaml").exits(0).stdout;
    assert!(table.starts_with("RESOURCE            IMAGE"), "{table}");
    assert!(table.contains("\nDeployment/a\\tb\\nc  registry.example"), "{table}");
}

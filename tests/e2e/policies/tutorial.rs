//! The commands of the tutorial print what it shows.

use std::fs;
use std::path::Path;
use std::process::Command;

use tagwright_tests::stdout;

use super::{root, share_builds};
use crate::registry::server::{Guard, Server};

/// Ends the output of each block of commands.
const END: &str = "-- end of block --";

#[test]
fn the_tutorial_works() {
    let (server, folder) = (Server::start(Guard::Nothing), tempfile::tempdir().unwrap());
    let page = fs::read_to_string(root().join("docs/writing-a-policy.md")).unwrap();
    let (mut script, mut shown) = (String::new(), Vec::new());
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", commands) => {
                script += &format!("{}echo '{END}'\n", commands.replace("registry.example", &server.host));
                shown.push("");
            }
            ("text", lines) => *shown.last_mut().unwrap() = lines,
            (other, _) => panic!("a block of `{other}` would go untested"),
        }
    }
    assert!(script.contains("policy new") && script.contains("policy push"));

    let tagwright = tagwright_tests::tagwright(folder.path()).unwrap();
    let mut shell = Command::new("sh");
    shell.envs(tagwright.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.env("BIN", Path::new(tagwright.get_program()).parent().unwrap()).current_dir(folder.path());
    let output =
        stdout(share_builds(&mut shell).args(["-euc", &format!("PATH=$BIN:$PATH\n{script}")])).unwrap();
    assert_eq!(output.matches(END).count(), shown.len());
    for (printed, shown) in output.split(END).zip(shown) {
        for line in shown.lines() {
            assert!(printed.lines().any(|other| other == line), "`{line}` is not in:\n{printed}");
        }
    }
}

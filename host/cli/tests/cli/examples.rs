//! The commands in READMEs print what the READMEs show.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::support::{Run, tagwright};

fn project() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The README with each `console` block's output as it is now, and how many commands ran.
fn replay(folder: &Path, readme: &str) -> (String, usize) {
    let (mut replayed, mut commands, mut in_console) = (String::new(), 0, false);
    for line in readme.lines() {
        let arguments = ["$ tagwright ", "$ cargo run -- "].iter().find_map(|start| line.strip_prefix(start));
        if line.starts_with("```") {
            in_console = line == "```console";
        } else if in_console && arguments.is_none() {
            assert!(!line.starts_with("$ "), "cannot replay {line}");
            continue;
        }
        replayed += &format!("{line}\n");
        if let Some(arguments) = arguments.filter(|_| in_console) {
            assert!(!arguments.starts_with("apply"), "{line} would edit the project");
            let quiet = arguments.strip_suffix(" 2>/dev/null");
            let run = Run::of(tagwright(folder).args(shlex::split(quiet.unwrap_or(arguments)).unwrap()));
            assert!(run.status < 2, "{line}: {run:?}");
            replayed += &(if quiet.is_some() { run.stdout } else { run.stdout + &run.stderr });
            commands += 1;
        }
    }
    (replayed, commands)
}

#[test]
fn readmes_show_real_output() {
    let examples = fs::read_dir(project().join("examples")).unwrap().map(|entry| entry.unwrap().path());
    let mut stale = String::new();
    // The recipes need Helm, and `cargo xtask e2e` runs them.
    let shows_output = |folder: &PathBuf| folder.join("tags.yaml").exists() && !folder.ends_with("recipes");
    for folder in examples.filter(shows_output).chain([project()]) {
        let path = folder.join("README.md");
        let shown = fs::read_to_string(&path).unwrap();
        let (real, commands) = replay(&folder, &shown);
        assert!(commands > 0, "{} shows no command", path.display());
        if shown != real && env::var_os("TAGWRIGHT_BLESS").is_some() {
            fs::write(&path, real).unwrap();
        } else if shown != real {
            let name = path.display().to_string();
            stale +=
                &similar::TextDiff::from_lines(&shown, &real).unified_diff().header(&name, "now").to_string();
        }
    }
    assert!(stale.is_empty(), "\n{stale}\nIf this is right, run the test with TAGWRIGHT_BLESS=1.");
}

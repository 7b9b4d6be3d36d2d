//! The cases that have a Helm or kustomize source, with the real programs.

use std::path::Path;
use std::process::{Command, Stdio};

use tagwright_tests::cases::RENDERERS;
use tagwright_tests::scratch::Binary;

struct WithPrograms;

impl Binary for WithPrograms {
    fn command(folder: &Path) -> Command {
        let mut command = tagwright_tests::tagwright(folder).unwrap();
        command.env("TAGWRIGHT_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("render-cases"));
        command.stdin(Stdio::null());
        command
    }
}

/// Without them most cases would pass, and prove nothing.
#[test]
fn helm_and_kustomize_are_there() -> anyhow::Result<()> {
    for program in RENDERERS {
        tagwright_tests::stdout(Command::new(program).arg("version"))?;
    }
    Ok(())
}

tagwright_tests::cases_with_programs!(WithPrograms);

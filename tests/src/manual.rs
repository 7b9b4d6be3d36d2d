//! Follows the manual as a reader would.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::{stdout, tagwright};

/// Ends the output of each block of commands.
const END: &str = "-- end of block --";

/// The repository's root.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// The parts of a page in `docs/`, by their headings. What comes before the first has an empty one.
pub fn sections(page: &str) -> Result<Vec<(String, String)>> {
    let text = format!("\n{}", fs::read_to_string(root().join("docs").join(page))?);
    let parts = text.split("\n## ").filter_map(|part| part.split_once('\n'));
    Ok(parts.map(|(heading, text)| (heading.to_owned(), text.to_owned())).collect())
}

/// The text under one heading.
pub fn section(page: &str, heading: &str) -> Result<String> {
    let found = sections(page)?.into_iter().find(|(other, _)| other == heading);
    found.map(|(_, text)| text).with_context(|| format!("{page} has no section `{heading}`"))
}

/// The language and the lines of each fenced block.
pub fn blocks(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

/// A shell in `folder`, in which `tagwright` is the command under test.
pub fn shell(folder: &Path) -> Result<Command> {
    let (isolated, mut shell) = (tagwright(folder)?, Command::new("sh"));
    let own = Path::new(isolated.get_program()).parent().context("the command has no folder")?.to_owned();
    let others = std::env::var_os("PATH").unwrap_or_default();
    shell.envs(isolated.get_envs().filter_map(|(name, value)| Some((name, value?)))).current_dir(folder);
    shell.env("PATH", std::env::join_paths([own].into_iter().chain(std::env::split_paths(&others)))?);
    Ok(shell)
}

/// Runs the `sh` blocks of a text as one script. Each line of a `text` block must be in the output of the block
/// before it, but for its spacing. Only a `bash` block of Docker's commands is not run.
pub fn follow(text: &str, shell: &mut Command) -> Result<()> {
    let (mut script, mut shown) = (String::new(), Vec::new());
    for block in blocks(text) {
        match block {
            ("sh", commands) => {
                script += &format!("{commands}echo '{END}'\n");
                shown.push("");
            }
            ("text", lines) => *shown.last_mut().context("output comes before any command")? = lines,
            ("bash", commands) if commands.lines().all(|line| line.starts_with("docker ")) => {}
            (other, _) => bail!("a block of `{other}` would go untested"),
        }
    }
    ensure!(!shown.is_empty(), "there are no commands in:\n{text}");
    let output = stdout(shell.args(["-euc", &script]))?;
    ensure!(output.matches(END).count() == shown.len(), "the script ended early:\n{output}");
    for (printed, shown) in output.split(END).zip(shown) {
        for line in shown.lines() {
            let is_printed =
                printed.lines().any(|other| other.split_whitespace().eq(line.split_whitespace()));
            ensure!(is_printed, "`{line}` is not in:\n{printed}");
        }
    }
    Ok(())
}

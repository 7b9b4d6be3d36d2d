//! `cargo xtask go`: checks the Go modules.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::{process, programs};

const BASELINE: &str = "tests/baseline";
const CLIENT: &str = "host/go";
const EXAMPLE: &str = "host/go/examples/reconciler";

pub(crate) fn check() -> Result<()> {
    let path = std::env::join_paths(programs::path_with(|program| program == "go")?)?;
    let command = |program: &str, module: &str| {
        let mut command = Command::new(program);
        command.current_dir(tagwright_components::root().join(module)).env("PATH", &path);
        command
    };
    for module in [BASELINE, CLIENT, EXAMPLE] {
        let unformatted = process::stdout(command("gofmt", module).args(["-l", "."]))?;
        ensure!(unformatted.is_empty(), "run `gofmt -w {module}` for:\n{unformatted}");
        process::run(command("go", module).args(["vet", "-tags=e2e", "./..."]))?;
    }
    // The example is tested against an API server, by `cargo xtask e2e`.
    process::run(command("go", CLIENT).args(["test", "./..."]))
}

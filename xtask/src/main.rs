//! Development tasks. Run them with `cargo xtask`.

mod bench;
mod compiler;
mod e2e;
mod go;
mod install;
mod policies;
mod process;
mod programs;
mod scripts;
mod tools;

use std::process::ExitCode;

const USAGE: &str = "\
Usage:
  cargo xtask policies [NAME...] [--check]   Rebuild the built-in components, or only compare them
  cargo xtask lint-policies                  Run clippy on them as they are compiled for Wasm
  cargo xtask lint-scripts                   Run ruff, mypy and eslint on templates and examples
  cargo xtask go                             Run gofmt, go vet and the tests of the Go modules
  cargo xtask programs                       Install the programs of the end-to-end tests ahead of them
  cargo xtask install                        Install the last commit from git and from packages, and try it
  cargo xtask bench [PART...]                Measure speed against baselines
  cargo xtask e2e [FILTER]                   Run the tests that need other programs";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let outcome = match arguments.split_first().map(|(task, rest)| (task.as_str(), rest)) {
        Some(("policies", rest)) => policies::run(rest),
        Some(("lint-policies", [])) => policies::lint(),
        Some(("lint-scripts", [])) => scripts::lint(),
        Some(("go", [])) => go::check(),
        Some(("programs", [])) => programs::path_with(|_| true).and_then(|_| programs::helm_3()).map(drop),
        Some(("e2e", rest)) => e2e::run(rest),
        Some(("install", [])) => install::check(),
        Some(("bench", rest)) => bench::run(rest),
        Some(("help" | "--help" | "-h", _)) => {
            println!("{USAGE}");
            Ok(())
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

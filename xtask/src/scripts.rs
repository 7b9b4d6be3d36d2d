//! `cargo xtask lint-scripts`: checks the templates, examples and test programs in Python and JavaScript.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use tagwright_components::root;

use crate::programs::COMPONENTIZE_PY;
use crate::{process, tools};

const PYTHON_LINTERS: &str = "mypy==2.5.0 ruff==0.17.8";
const ESLINT: &str = "eslint@10.17.0 @eslint/js@10.0.1";

const TEMPLATES: &str = "host/cli/templates";
const EXAMPLES: &str = "examples/policies";
const TESTS: &str = "tests/e2e/policies";

pub(crate) fn lint() -> Result<()> {
    let linters = tools::python(PYTHON_LINTERS)?;
    let python = format!("{TEMPLATES}/python");
    let answer = format!("{TESTS}/answer.py");
    for task in [&["check"][..], &["format", "--check"]] {
        let options = ["--no-cache", "--config=xtask/lint/ruff.toml", &python, EXAMPLES, &answer];
        process::run(in_root(&linters.join("ruff")).args(task).args(options))?;
    }

    let compiler = tools::python(COMPONENTIZE_PY)?.join("componentize-py");
    let example = format!("{EXAMPLES}/release-window/policy.py");
    for (world, more) in [("strategy", Some(answer)), ("gate", Some(example)), ("writer", None)] {
        let bindings = root().join("target/bindings").join(world);
        _ = std::fs::remove_dir_all(&bindings);
        process::run(
            in_root(&compiler).args(["--wit-path=wit", "--world", world, "bindings"]).arg(&bindings),
        )?;
        for file in more.into_iter().chain([format!("{python}/{world}.py")]) {
            let mut mypy = in_root(&linters.join("mypy"));
            mypy.env("MYPYPATH", std::env::join_paths([&bindings, &root().join(&python)])?);
            process::run(mypy.args(["--strict", "--cache-dir=target/bindings/cache", &file]))?;
        }
    }

    let programs = tools::npm(ESLINT)?;
    let mut eslint = in_root(&programs.join("eslint"));
    eslint.env("NODE_PATH", programs.join("..")).arg("--config=xtask/lint/eslint.config.cjs");
    process::run(eslint.args([TEMPLATES, EXAMPLES, TESTS]))
}

fn in_root(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(root());
    command
}

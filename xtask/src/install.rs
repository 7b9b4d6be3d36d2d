//! `cargo xtask install`: installs the last commit as users do, and tries it outside the checkout.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tagwright_components::root;

use crate::compiler::Compiler;
use crate::{process, programs};

const COMMAND: &str = "tagwright-cli";
/// It names no Helm key, and its values name no image, so only a render can place it.
const RENDERED_WRITE: &str = "apply umbrella --tags tags.yaml --explain \
    --repo https://charts.example=charts --repo https://git.example/ops/env.git=.";

struct Crate {
    name: String,
    /// `NAME-VERSION`, which names its package and the folder inside.
    folder: String,
}

pub(crate) fn check() -> Result<()> {
    let (compiler, scratch) = (Compiler::find()?, tempfile::tempdir()?);
    let clone = scratch.path().join("clone");
    process::run(Command::new("git").args(["clone", "--quiet"]).arg(root()).arg(&clone))?;

    let from_git = scratch.path().join("from-git");
    process::run(install(&from_git).arg(format!("--git=file://{}", clone.display())).arg(COMMAND))?;
    try_out(&from_git, &clone, &compiler).context("installed from git")?;

    let (unpacked, from_packages) = (scratch.path().join("unpacked"), scratch.path().join("from-packages"));
    let crates = publishable(&clone)?;
    package(&clone, &crates, &unpacked)?;
    join_in_workspace(&clone, &crates, &unpacked)?;
    let command = crates.iter().find(|it| it.name == COMMAND).context("the command is not published")?;
    process::run(install(&from_packages).arg("--path").arg(unpacked.join(&command.folder)))?;
    try_out(&from_packages, &clone, &compiler).context("installed from packages")?;

    println!("The command works when it is installed from git, and from {} packages", crates.len());
    Ok(())
}

/// It reuses the workspace's compiled dependencies, and replaces nothing that the workspace built.
fn install(prefix: &Path) -> Command {
    let mut cargo = process::cargo();
    cargo.args(["install", "--debug", "--locked", "--root"]).arg(prefix);
    cargo.arg("--target-dir").arg(prefix.join("target")).env("CARGO_BUILD_BUILD_DIR", root().join("target"));
    // Cargo would take a clone's crates for the workspace's own. A wrapper gives their files other names.
    cargo.env("RUSTC_WORKSPACE_WRAPPER", "env").env("CARGO_INCREMENTAL", "0");
    cargo
}

fn publishable(workspace: &Path) -> Result<Vec<Crate>> {
    let arguments = ["metadata", "--no-deps", "--format-version=1"];
    let metadata: Value =
        process::stdout(process::cargo().args(arguments).current_dir(workspace))?.parse()?;
    let packages = metadata["packages"].as_array().context("`cargo metadata` lists no packages")?;
    let of = |package: &Value| {
        let field = |key| package[key].as_str().with_context(|| format!("{} has no {key}", package["name"]));
        field("description")?;
        let name = field("name")?.to_owned();
        Ok(Crate { folder: format!("{name}-{}", field("version")?), name })
    };
    packages.iter().filter(|package| package["publish"].is_null()).map(of).collect()
}

/// Makes the packages, and unpacks them in `unpacked`.
fn package(workspace: &Path, crates: &[Crate], unpacked: &Path) -> Result<()> {
    // Installing them is the verification, at a fraction of the cost.
    let mut cargo = process::cargo();
    cargo
        .args(["package", "--quiet", "--locked", "--no-verify", "--target-dir=target"])
        .current_dir(workspace);
    process::run(cargo.args(crates.iter().map(|it| format!("--package={}", it.name))))?;

    fs::create_dir(unpacked)?;
    let licence = fs::read(workspace.join("LICENSE"))?;
    for Crate { name, folder } in crates {
        let archive = workspace.join(format!("target/package/{folder}.crate"));
        // With the archive's fixed times, cargo would take an earlier run's build for fresh.
        process::run(Command::new("tar").arg("-xmzf").arg(archive).current_dir(unpacked))?;
        let has_licence = fs::read(unpacked.join(folder).join("LICENSE")).is_ok_and(|text| text == licence);
        ensure!(has_licence, "the package of {name} lacks the licence: link LICENSE into its folder");
    }
    Ok(())
}

/// Lets the packages find each other without a registry. They get the workspace's versions and profile,
/// or Wasmtime would be built again, unoptimised.
fn join_in_workspace(original: &Path, crates: &[Crate], unpacked: &Path) -> Result<()> {
    let mut manifest = "[workspace]\nresolver = \"3\"\nmembers = [\"*\"]\n\n[patch.crates-io]\n".to_owned();
    manifest.extend(crates.iter().map(|it| format!("{} = {{ path = {:?} }}\n", it.name, it.folder)));
    let settings = fs::read_to_string(original.join("Cargo.toml"))?;
    let profile = settings.split("\n[").filter(|table| table.starts_with("profile.dev"));
    manifest.extend(profile.map(|table| format!("\n[{table}")));
    fs::write(unpacked.join("Cargo.toml"), manifest)?;
    Ok(fs::copy(original.join("Cargo.lock"), unpacked.join("Cargo.lock")).map(drop)?)
}

/// Runs the README's `outdated`, a rendered write and a new policy's cases, beside a copy of the examples alone.
fn try_out(prefix: &Path, clone: &Path, compiler: &Compiler) -> Result<()> {
    let (work, path) = (prefix.join("work"), env::join_paths(programs::path_with(|name| name == "helm")?)?);
    fs::create_dir(&work)?;
    process::run(Command::new("cp").arg("-R").arg(clone.join("examples")).arg(&work))?;
    let tagwright = |folder: &Path, arguments: &str| {
        let mut command = Command::new(prefix.join("bin/tagwright"));
        command.args(arguments.split(' ')).current_dir(folder);
        command.env("PATH", &path).env("TAGWRIGHT_CACHE", prefix.join("cache"));
        // The end-to-end tests build the SDK's dependencies there too.
        compiler.lend(command.env("CARGO_TARGET_DIR", root().join("target/tmp/policy-builds")));
        process::stdout(&mut command)
    };

    let readme = fs::read_to_string(clone.join("README.md"))?;
    let (arguments, shown) = first_run(&readme).context("README.md shows no `cargo run`")?;
    let printed = tagwright(&work, arguments)?;
    ensure!(printed == shown, "`{arguments}` does not print what README.md shows:\n{printed}");

    let recipes = work.join("examples/recipes");
    let report = tagwright(&recipes, RENDERED_WRITE)?;
    ensure!(report.contains("proved by rendering"), "Helm did not prove the write:\n{report}");
    let values = fs::read_to_string(recipes.join("umbrella/chart/values.yaml"))?;
    ensure!(values.contains("tag: 1.2.0"), "the new tag is not in the values:\n{values}");

    tagwright(&work, "policy new builds")?;
    let report = tagwright(&work, "policy test builds")?;
    ensure!(report.ends_with(" passed, 0 failed\n"), "a new policy fails its cases:\n{report}");
    Ok(())
}

/// The arguments of the README's first command, and the output after it.
fn first_run(readme: &str) -> Option<(&str, &str)> {
    let (block, _) = readme.split_once("$ cargo run -- ")?.1.split_once("```")?;
    block.split_once('\n')
}

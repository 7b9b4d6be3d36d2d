//! The pinned compiler, run so that nothing of this machine reaches its output.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tagwright_components::{COMPILER, TARGET, root};

use crate::{process, tools};

const VARIABLE: &str = "TAGWRIGHT_GUEST_TOOLCHAIN";

/// The variables that cargo needs to link build scripts and to fetch crates. None changes the output.
const KEPT: [&str; 9] =
    ["PATH", "HOME", "USERPROFILE", "SYSTEMROOT", "TMPDIR", "TEMP", "TMP", "CARGO_HOME", "CARGO_TERM_COLOR"];
const KEPT_PREFIXES: [&str; 4] = ["CARGO_HTTP_", "CARGO_NET_", "CARGO_REGISTRIES_", "SSL_CERT_"];

pub(crate) struct Compiler {
    prefix: PathBuf,
    commit: String,
}

impl Compiler {
    /// Finds the compiler, or installs it.
    pub(crate) fn find() -> Result<Self> {
        if let Some(prefix) = std::env::var_os(VARIABLE) {
            return Self::at(&std::path::absolute(prefix)?).with_context(|| format!("cannot use {VARIABLE}"));
        }
        let prefix = tools::prefix(&format!("rust-{COMPILER}"));
        if let Some(compiler) = Self::at(&prefix).ok().or_else(Self::from_rustup) {
            return Ok(compiler);
        }
        tools::conda(&prefix, &[&format!("rust={COMPILER}"), &format!("rust-std-{TARGET}={COMPILER}")])
            .with_context(|| {
                format!(
                    "the components are built with Rust {COMPILER}. Get it with `rustup toolchain install \
                     {COMPILER} --profile minimal --target {TARGET}`, or set {VARIABLE} to the folder that \
                     holds its bin/. Installing it from conda-forge failed"
                )
            })?;
        Self::at(&prefix)
    }

    fn from_rustup() -> Option<Self> {
        let mut rustup = Command::new("rustup");
        rustup.args(["which", "--toolchain", COMPILER, "rustc"]).env("RUSTUP_AUTO_INSTALL", "0");
        let rustc = String::from_utf8(rustup.output().ok()?.stdout).ok()?;
        Self::at(Path::new(rustc.trim()).parent()?.parent()?).ok()
    }

    fn at(prefix: &Path) -> Result<Self> {
        let shown = prefix.display();
        let rustc = process::find_in(&prefix.join("bin"), "rustc")
            .with_context(|| format!("{shown} has no bin/rustc"))?;
        let about = process::stdout(Command::new(rustc).arg("-vV").env_remove("LD_LIBRARY_PATH"))?;
        let field = |name| about.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
        ensure!(field("release: ") == COMPILER, "{shown} holds Rust {}, not {COMPILER}", field("release: "));
        ensure!(prefix.join("lib/rustlib").join(TARGET).is_dir(), "{shown} lacks the target {TARGET}");
        Ok(Self { prefix: prefix.to_owned(), commit: field("commit-hash: ").to_owned() })
    }

    /// Has `tagwright policy build` use this compiler, under a command.
    pub(crate) fn lend(&self, command: &mut Command) {
        command.env(VARIABLE, &self.prefix);
    }

    /// Compiles a package to a core module.
    pub(crate) fn build(&self, package: &str) -> Result<Vec<u8>> {
        // One package at a time, or its dependencies would get the features that the others ask for.
        let mut cargo = self.command(&self.prefix.join("bin/cargo"), "build")?;
        process::run(cargo.args(["--quiet", "--profile=policy", "--package", package]))?;
        let file = target_folder().join(TARGET).join("policy").join(package.replace('-', "_") + ".wasm");
        std::fs::read(&file).with_context(|| format!("cannot read {}", file.display()))
    }

    /// Runs this compiler's clippy on packages and on what they use of the workspace.
    pub(crate) fn lint<'a>(&self, packages: impl Iterator<Item = &'a str>) -> Result<()> {
        let bin = self.prefix.join("bin");
        let clippy = process::find_in(&bin, "cargo-clippy").with_context(|| {
            format!("no clippy: run `rustup component add clippy --toolchain {COMPILER}`")
        })?;
        // `cargo clippy` could find the system's first.
        let mut clippy = self.command(&clippy, "clippy")?;
        clippy.env("CARGO", bin.join("cargo")).args(packages.map(|package| format!("--package={package}")));
        // In the profile of the build, so that the macros are compiled once for both.
        process::run(clippy.args(["--profile=policy", "--", "--deny=warnings"]))
    }

    fn command(&self, program: &Path, subcommand: &str) -> Result<Command> {
        let kept = std::env::vars_os().filter(|(name, _)| {
            let name = name.to_string_lossy().to_uppercase();
            KEPT.contains(&name.as_str())
                || name.ends_with("_PROXY")
                || KEPT_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        });
        let mut cargo = Command::new(program);
        cargo
            .args([subcommand, "--locked", "--target", TARGET, "--target-dir"])
            .arg(target_folder())
            .current_dir(root())
            .env_clear()
            .envs(kept)
            // Set, not merely cleared: otherwise PATH and the user's cargo configuration would decide.
            .env("RUSTC", self.prefix.join("bin/rustc"))
            .env("RUSTC_WRAPPER", "")
            .env("RUSTC_WORKSPACE_WRAPPER", "")
            .env("CARGO_INCREMENTAL", "0")
            .env("CARGO_ENCODED_RUSTFLAGS", self.remappings()?.join("\x1f"));
        Ok(cargo)
    }

    /// Panic messages hold the paths of source files. Of those that match, the last one applies.
    fn remappings(&self) -> Result<Vec<String>> {
        let cargo_home = std::env::var_os("CARGO_HOME").map(PathBuf::from);
        let cargo_home = cargo_home.or_else(|| Some(std::env::home_dir()?.join(".cargo")));
        let registries = std::fs::read_dir(cargo_home.context("set CARGO_HOME")?.join("registry/src"));
        let mut registries: Vec<_> = registries.into_iter().flatten().flatten().map(|e| e.path()).collect();
        registries.sort();

        let remap = |from: &Path, to: &str| format!("--remap-path-prefix={}={to}", from.display());
        let library = self.prefix.canonicalize()?.join("lib/rustlib/src/rust");
        let mut flags =
            vec![remap(root(), "/tagwright"), remap(&library, &format!("/rustc/{}", self.commit))];
        flags.extend(registries.iter().map(|registry| remap(registry, "/crates")));
        Ok(flags)
    }
}

fn target_folder() -> PathBuf {
    root().join("target/guest")
}

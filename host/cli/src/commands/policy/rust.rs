//! Compiling a Rust project with whatever toolchain the author has.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use wit_component::ComponentEncoder;

const TOOLCHAIN: &str = "TAGWRIGHT_GUEST_TOOLCHAIN";
/// The first that is installed is used. The second brings in WASI, and makes a component itself.
const TARGETS: [&str; 2] = ["wasm32-unknown-unknown", "wasm32-wasip2"];
const CORE_MODULE: &[u8] = b"\0asm\x01\0\0\0";

pub(super) fn compile(folder: &Path) -> Result<Vec<u8>> {
    let prefix = env::var_os(TOOLCHAIN).filter(|it| !it.is_empty()).map(std::path::absolute).transpose()?;
    let program = |name: &str| prefix.as_ref().map_or_else(|| name.into(), |it| it.join("bin").join(name));
    let rustc = match env::var_os("RUSTC") {
        Some(rustc) if prefix.is_none() => rustc.into(),
        _ => program("rustc"),
    };
    let target = target(&rustc, folder)?;

    let mut cargo = Command::new(program("cargo"));
    cargo.args(["build", "--release", "--message-format=json-render-diagnostics", "--target", target]);
    let output = cargo.env("RUSTC", rustc).current_dir(folder).stderr(Stdio::inherit()).output();
    let output = output.context("cannot start cargo, which comes with Rust")?;
    ensure!(output.status.success(), "cargo ended with {}", output.status);

    let file = artifact(&String::from_utf8_lossy(&output.stdout))
        .context("cargo built no Wasm; put `crate-type = [\"cdylib\"]` under `[lib]` in Cargo.toml")?;
    let bytes = fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
    if !bytes.starts_with(CORE_MODULE) {
        return Ok(bytes);
    }
    let (_, bindings) = wit_component::metadata::decode(&bytes)?;
    ensure!(
        bindings.resolve.worlds.iter().any(|(id, world)| id == bindings.world && !world.exports.is_empty()),
        "the crate exports nothing; call `strategy!`, `gate!` or `writer!` in it"
    );
    ComponentEncoder::default().validate(true).module(&bytes)?.encode()
}

/// It asks in the project's folder, where rustup may choose another toolchain.
fn target(rustc: &Path, folder: &Path) -> Result<&'static str> {
    let (shown, [usual, _]) = (rustc.display(), TARGETS);
    let otherwise =
        format!("or set {TOOLCHAIN} to the folder that holds the bin/ of a toolchain that has it");
    let mut ask = Command::new(rustc);
    let sysroot = ask.arg("--print=sysroot").current_dir(folder).stderr(Stdio::inherit()).output();
    let sysroot = sysroot.ok().filter(|output| output.status.success()).with_context(|| {
        format!(
            "cannot run {shown}; install Rust with rustup and run `rustup target add {usual}`, {otherwise}"
        )
    })?;
    let libraries = Path::new(String::from_utf8_lossy(&sysroot.stdout).trim()).join("lib/rustlib");
    TARGETS.into_iter().find(|target| libraries.join(target).is_dir()).with_context(|| {
        format!("{shown} lacks the target {usual}; run `rustup target add {usual}`, {otherwise}")
    })
}

/// The last Wasm file that cargo's messages name.
fn artifact(messages: &str) -> Option<PathBuf> {
    let mut messages = messages.lines().rev().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    messages.find_map(|message| {
        let mut files = message["filenames"].as_array()?.iter().filter_map(Value::as_str);
        files.find(|file| file.ends_with(".wasm")).map(PathBuf::from)
    })
}

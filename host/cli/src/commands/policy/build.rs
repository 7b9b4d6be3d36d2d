//! `policy build`.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

use super::project::{Language, MANIFEST, Project};
use super::{Exit, done, rust, templates};

const GET_PYTHON: &str = "install it with `pip install componentize-py==0.25.1`";
const GET_JS: &str = "install Node.js, and then `npm install --global @bytecodealliance/jco@1.42.0`";

/// Where compilers write, within the project.
const DRAFT: &str = "target/component.wasm";
/// There only during a build. It is beside `policy.js`, because jco finds no module above the one it is given.
const ENTRY: &str = ".entry.js";

pub(super) fn run(folder: &Path) -> Result<Exit> {
    let project = Project::open(folder)?;
    let bytes = build(&project)?;
    done(format!("Wrote {} ({} KiB)", project.component().display(), bytes.div_ceil(1024)))
}

/// Writes the component, and returns its size.
pub(super) fn build(project: &Project) -> Result<usize> {
    let file = project.component();
    let language = project.language.with_context(|| {
        format!("{MANIFEST} names no `language`, so build {} with your own toolchain", file.display())
    })?;
    // A Rust project may take the SDK from elsewhere.
    let manifest = fs::read_to_string(project.file("Cargo.toml")).unwrap_or_default();
    if language != Language::Rust || manifest.contains("\"tagwright/guest\"") {
        templates::add(project, templates::sdk(project.kind, language))?;
    }
    let component = match language {
        Language::Rust => rust::compile(&project.folder)?,
        Language::Python => python(project)?,
        Language::Js => javascript(project)?,
    };
    fs::write(&file, &component).with_context(|| format!("cannot write {}", file.display()))?;
    Ok(component.len())
}

fn python(project: &Project) -> Result<Vec<u8>> {
    let compiler = |arguments: &[&str]| {
        let mut command = Command::new("componentize-py");
        command.args(["--quiet", "--wit-path=wit", "--world", project.kind.name()]).args(arguments);
        command
    };
    // For editors and type checkers. The compiler will not overwrite them.
    _ = fs::remove_dir_all(project.file("target/bindings"));
    run_in(project, compiler(&["bindings", "target/bindings"]), GET_PYTHON)?;
    run_in(project, compiler(&["componentize", "policy", "--output", DRAFT]), GET_PYTHON)?;
    take_draft(project)
}

/// QuickJS makes a component of an eighth of the default engine's size, which compiles that much faster.
fn javascript(project: &Project) -> Result<Vec<u8>> {
    let name = if cfg!(windows) { "jco.cmd" } else { "jco" };
    let own = env::current_dir()?.join(&project.folder).join("node_modules/.bin").join(name);
    let mut command = if own.exists() { Command::new(own) } else { Command::new(name) };
    command.args(["componentize", ENTRY, "--wit=wit", "--world-name", project.kind.name()]);
    command.args(["--backend=qjs", "--backend-qjs-disable-async", "--out", DRAFT]);
    let entry = project.file(ENTRY);
    fs::write(&entry, templates::javascript_entry(project)?)
        .with_context(|| format!("cannot write {}", entry.display()))?;
    let compiled = run_in(project, command, GET_JS);
    _ = fs::remove_file(entry);
    compiled?;
    take_draft(project)
}

/// All that a compiler prints goes to standard error.
fn run_in(project: &Project, mut command: Command, how_to_get: &str) -> Result<()> {
    let program = command.get_program().display().to_string();
    fs::create_dir_all(project.file("target"))?;
    let status = match command.current_dir(&project.folder).stdout(io::stderr()).status() {
        Err(error) if error.kind() == ErrorKind::NotFound => bail!("{program} is not on PATH; {how_to_get}"),
        status => status.with_context(|| format!("cannot start {program}"))?,
    };
    ensure!(status.success(), "{program} ended with {status}");
    Ok(())
}

fn take_draft(project: &Project) -> Result<Vec<u8>> {
    let draft = project.file(DRAFT);
    let component = fs::read(&draft).context("the compiler wrote no component")?;
    fs::remove_file(draft)?;
    Ok(component)
}

//! `cargo xtask policies`: builds the components that the engine embeds.

use anyhow::{Result, bail, ensure};
use tagwright_components::{
    Inputs, PACKED_SDK, Policy, copy_wit, pack_sdk, sdk_is_packed, stale_wit, write_if_changed,
};
use wit_component::ComponentEncoder;

use crate::compiler::Compiler;

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let (check, names): (Vec<_>, Vec<_>) = arguments.iter().partition(|argument| *argument == "--check");
    let check = !check.is_empty();
    let policies = select(&names)?;
    if check {
        let stale = stale_wit()?;
        ensure!(stale.is_empty(), "{} must match wit/: run `cargo xtask policies`", stale.join(" and "));
        ensure!(sdk_is_packed()?, "{PACKED_SDK} is stale: run `cargo xtask policies`");
    } else {
        copy_wit()?;
        pack_sdk()?;
    }

    let compiler = Compiler::find()?;
    let mut failed = Vec::new();
    for policy in &policies {
        let task = if check { compare } else { rebuild };
        match task(&compiler, policy) {
            Ok(outcome) => println!("{:<14} {outcome}", policy.name),
            Err(error) => {
                eprintln!("{:<14} {error:#}", policy.name);
                failed.push(policy.name.as_str());
            }
        }
    }
    ensure!(failed.is_empty(), "not up to date: {}", failed.join(", "));
    Ok(())
}

/// Natively, what the export macros generate and the SDK's imports are not compiled at all.
pub(crate) fn lint() -> Result<()> {
    Compiler::find()?.lint(Policy::all()?.iter().map(|policy| policy.package.as_str()))
}

fn select(names: &[&String]) -> Result<Vec<Policy>> {
    let mut policies = Policy::all()?;
    let known: Vec<_> = policies.iter().map(|policy| policy.name.as_str()).collect();
    if let Some(unknown) = names.iter().find(|name| !known.contains(&name.as_str())) {
        bail!("there is no policy `{unknown}`; there are {}", known.join(", "));
    }
    policies.retain(|policy| names.is_empty() || names.contains(&&policy.name));
    Ok(policies)
}

fn rebuild(compiler: &Compiler, policy: &Policy) -> Result<String> {
    // Read first: a file that is edited during the build then shows as a change.
    let inputs = Inputs::of(policy)?;
    let component = component(compiler, policy)?;
    let changed = write_if_changed(&policy.component_file(), &component)?;
    write_if_changed(&policy.fingerprint_file(), inputs.fingerprint(&component).as_bytes())?;
    Ok(format!("{} ({} KiB)", if changed { "written" } else { "unchanged" }, component.len() / 1024))
}

fn compare(compiler: &Compiler, policy: &Policy) -> Result<String> {
    let fix = format!("run `cargo xtask policies {}`", policy.name);
    let changes = policy.changes()?;
    ensure!(changes.is_empty(), "is stale ({}): {fix}", changes.join(", "));
    let same = std::fs::read(policy.component_file())? == component(compiler, policy)?;
    ensure!(same, "is not what its sources build: {fix}");
    Ok("identical".to_owned())
}

fn component(compiler: &Compiler, policy: &Policy) -> Result<Vec<u8>> {
    let module = compiler.build(&policy.package)?;
    let (_, bindings) = wit_component::metadata::decode(&module)?;
    let exports = &bindings.resolve.worlds[bindings.world].exports;
    ensure!(!exports.is_empty(), "exports nothing: call `strategy!`, `gate!` or `writer!` in its crate");
    ComponentEncoder::default().validate(true).module(&module)?.encode()
}

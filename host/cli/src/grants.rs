//! `--grants`: the file, and the compiler for the components of its tenants.

use std::path::Path;

use anyhow::{Context, Result};
use tagwright::{Builder, Grants, Signer};

use crate::inputs;
use crate::policy_source::Source;

/// The hidden subcommand that runs [`tagwright::compile_for_parent`].
pub(crate) const COMPILE_COMMAND: &str = "compile-for-parent";

/// `signer` must have signed every tenant's policy.
pub(crate) fn read(file: &Path, signer: Option<Signer>) -> Result<Grants> {
    let text =
        inputs::read_file(file).with_context(|| format!("--grants: cannot read {}", file.display()))?;
    let grants = Grants::parse(&file.to_string_lossy(), &text).context("--grants")?;
    Ok(signer.into_iter().fold(grants, Grants::with_policy_signer))
}

/// Lets the engine fetch and compile tenants' policies.
pub(crate) fn supply(builder: Builder, source: Source) -> Result<Builder> {
    let program =
        std::env::current_exe().context("cannot find this program, which compiles tenants' policies")?;
    Ok(builder.policy_source(source).compiler(program, &[COMPILE_COMMAND]))
}

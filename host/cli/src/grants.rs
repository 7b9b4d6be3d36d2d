//! `--grants`: the file, and the components that it names.

use std::path::Path;

use anyhow::{Context, Result};
use tagwright::{Builder, Grants};

use crate::{component, inputs};

/// The hidden subcommand that runs [`tagwright::compile_for_parent`].
pub(crate) const COMPILE_COMMAND: &str = "compile-for-parent";

pub(crate) fn read(file: &Path) -> Result<Grants> {
    let text =
        inputs::read_file(file).with_context(|| format!("--grants: cannot read {}", file.display()))?;
    Grants::parse(&file.to_string_lossy(), &text).context("--grants")
}

/// Puts the engine under the grants of `file`. `load` gives the component at a file or `oci://` name.
pub(crate) fn apply(
    mut builder: Builder,
    file: &Path,
    load: impl Fn(&str) -> Result<Vec<u8>>,
) -> Result<Builder> {
    let grants = read(file)?;
    for policy in grants.policies() {
        let context = || format!("--grants: cannot load the policy `{}`", policy.name);
        let source = policy.source.as_deref().context("it has no `source`").with_context(context)?;
        let source = match source.starts_with(component::SCHEME) {
            true => source.to_owned(),
            false => file.with_file_name(source).to_string_lossy().into_owned(),
        };
        builder = builder.granted_policy(load(&source).with_context(context)?);
    }
    let program =
        std::env::current_exe().context("cannot find this program, which compiles tenants' policies")?;
    Ok(builder.grants(grants).compiler(program, &[COMPILE_COMMAND]))
}

//! The engine, loaded from the files that flags name.

use anyhow::{Result, bail};
use tagwright::{Builder, Engine};

use super::reload::Load;
use crate::flags::Shared;
use crate::{folders, grants};

/// The operator's policies are compiled here, so that a broken one never replaces one that works. A
/// tenant's is compiled when it is used, and holds up nobody else.
pub(crate) fn load(
    flags: &Shared,
    load: &mut Load,
    adjust: impl FnOnce(Builder) -> Builder,
) -> Result<Engine> {
    flags.policy.iter().for_each(|(_, file)| _ = load.watch(&folders::expand_home(file)));
    if let Some(file) = &flags.grants {
        // A component may arrive after the grant that names it.
        let grants = grants::read(load.watch(file))?;
        let sources = grants.policies().filter_map(|policy| policy.source.as_ref());
        sources.for_each(|source| _ = load.watch(&file.with_file_name(source)));
    }
    let engine = adjust(flags.builder()?).build()?;
    for (name, _) in &flags.policy {
        if let Some(Err(diagnostic)) = engine.inspect(name) {
            bail!("{}", diagnostic.message);
        }
    }
    // The built-in ones cannot fail, so the port need not wait for them. A reload has time.
    let shared = engine.clone();
    let warm = move || shared.policies().for_each(|name| _ = shared.inspect(name));
    match load.is_first {
        true => _ = std::thread::Builder::new().name("warm-up".to_owned()).spawn(warm)?,
        false => warm(),
    }
    Ok(engine)
}

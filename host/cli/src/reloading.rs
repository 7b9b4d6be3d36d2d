//! What `serve` and `controller` load from the files that flags name, at the start and at each change.

use anyhow::{Result, bail};
use tagwright::{Builder, Engine};
use tagwright_charts::ChartsBuilder;
use tagwright_registry::{ClientBuilder, Registries, Source, TagsFile};
use tagwright_server::{Images, Load};
use tagwright_state::State;

use crate::flags::Shared;
use crate::renderer::renderer;
use crate::{folders, grants, providers};

/// The operator's policies are compiled here, so that the process is ready only with them, and a broken
/// one never replaces one that works. A tenant's is compiled when it is used, and holds up nobody else.
pub(crate) fn engine(
    flags: &Shared,
    load: &mut Load,
    adjust: impl FnOnce(Builder) -> Builder,
) -> Result<Engine> {
    flags.policy.iter().for_each(|(_, file)| _ = load.watch(&folders::expand_home(file)));
    flags.signer.policy_key.iter().for_each(|file| _ = load.watch(file));
    if let Some(file) = &flags.grants {
        // A component may arrive after the grant that names it.
        let grants = grants::read(load.watch(file))?;
        let sources = grants.policies().filter_map(|policy| policy.source.as_ref());
        sources.for_each(|source| _ = load.watch(&file.with_file_name(source)));
    }
    let engine = adjust(flags.builder()?).build()?;
    for name in engine.policies() {
        if let Some(Err(diagnostic)) = engine.inspect(name) {
            bail!("{}", diagnostic.message);
        }
    }
    Ok(engine)
}

/// `client` gives the settings for images and for charts alike.
pub(crate) fn images(
    shared: &Shared,
    client: impl Fn() -> ClientBuilder,
    charts: ChartsBuilder,
    state: Option<State>,
    load: &mut Load,
) -> Result<Images> {
    let flags = &shared.registry;
    let registries = match &flags.registries {
        Some(file) if flags.tags.is_none() => {
            providers::load("--registries", load.watch(file), Registries::parse)?
        }
        _ => Registries::default(),
    };
    flags.trusted_root.iter().for_each(|file| _ = load.watch(file));
    let source: Box<dyn Source + Send + Sync> = match &flags.tags {
        Some(file) => Box::new(providers::load("--tags", load.watch(file), TagsFile::parse)?),
        None => {
            Box::new(client().registries(registries.clone()).trusted_root(flags.trusted_root()?).build()?)
        }
    };
    let renderer = renderer(shared, charts.client(client().registries(registries)));
    Ok(Images { source, renderer, state, is_trial: flags.now.is_some() })
}

//! What `serve` and `controller` load from the files that flags name, at the start and at each change.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use tagwright::{Builder, Engine};
use tagwright_charts::ChartsBuilder;
use tagwright_registry::{ClientBuilder, Registries, Source, TagsFile};
use tagwright_server::{Images, Live, Load, PolicyMetrics, Reloader};
use tagwright_state::State;

use crate::flags::Shared;
use crate::renderer::renderer;
use crate::{folders, output, policy_source, providers};

/// Follows the operator's policies and the grants. Each that loads takes effect, whatever becomes of the others.
pub(crate) fn engine(
    flags: Arc<Shared>,
    sandbox: Builder,
    metrics: Arc<PolicyMetrics>,
    reloader: &mut Reloader,
) -> Result<Live<Engine>> {
    let (calls, logs) = (Arc::clone(&metrics), flags.policy_log);
    let sandbox = sandbox.on_fault(move |fault| metrics.count_fault(fault)).on_call(move |call| {
        calls.count_call(call);
        if logs {
            output::policy_log(call);
        }
    });
    let mut engine = sandbox.build()?;
    engine.policies().try_for_each(|name| compile(&engine, name))?;
    let mut names = BTreeSet::new();
    if let Some((name, _)) = flags.policy.iter().find(|(name, _)| !names.insert(name)) {
        bail!(tagwright::Error::PolicyName(name.clone()));
    }
    reloader.follow("policies", move |load| {
        flags.signer.policy_key.iter().for_each(|file| _ = load.watch(file));
        for (name, source) in &flags.policy {
            load.watch(&folders::expand_home(source));
            let changed =
                with_policy(&engine, &flags, name, source).with_context(|| format!("--policy {name}"));
            engine = load.piece(changed)?.unwrap_or_else(|| engine.clone());
        }
        if let Some(file) = &flags.grants {
            load.watch(file);
            let changed =
                flags.read_grants().and_then(|grants| Ok(engine.with_grants(grants.unwrap_or_default())?));
            engine = load.piece(changed)?.unwrap_or_else(|| engine.clone());
            for policy in engine.granted_policies() {
                // A component may arrive after the grant that names it.
                let component = policy.granted().and_then(|granted| policy_source::file_of(granted, file));
                component.iter().for_each(|component| _ = load.watch(component));
                policy.load();
            }
        }
        Ok(engine.clone())
    })
}

/// The operator's policy is compiled here, so that the process is ready only with it, and a broken one never
/// replaces one that works. Until it loads, nobody knows which kinds it would have served.
fn with_policy(engine: &Engine, flags: &Shared, name: &str, source: &str) -> Result<Engine> {
    let engine = engine.with_policy(name, flags.signer.load(source, &flags.registry)?)?;
    compile(&engine, name)?;
    Ok(engine)
}

fn compile(engine: &Engine, name: &str) -> Result<()> {
    engine.inspect(name).transpose().map(drop).map_err(|diagnostic| anyhow!(diagnostic.message))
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

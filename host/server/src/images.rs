//! The sources of tags and renders, loaded from the files that flags name.

use anyhow::Result;
use tagwright::{Facts, Need, Provider};
use tagwright_charts::ChartsBuilder;
use tagwright_registry::{ClientBuilder, Registries, Source, TagsFile};
use tagwright_render::Renderer;
use tagwright_state::State;

use super::log;
use super::reload::{Live, Load};
use crate::flags::Shared;
use crate::providers;
use crate::renderer::renderer;

/// A tags file or the registries, and the renderer. All work shares their connections and limits.
pub(crate) struct Images {
    source: Box<dyn Source + Send + Sync>,
    renderer: Renderer,
    state: Option<State>,
    /// Whether the operator has set the time, which must not change what later runs do.
    is_trial: bool,
}

impl Images {
    /// `client` gives the settings for images and for charts alike.
    pub(crate) fn load(
        shared: &Shared,
        client: impl Fn() -> ClientBuilder,
        charts: ChartsBuilder,
        state: Option<State>,
        load: &mut Load,
    ) -> Result<Self> {
        let flags = &shared.registry;
        let registries = match flags.registries.as_ref().filter(|_| flags.tags.is_none()) {
            Some(file) => providers::load("--registries", load.watch(file), Registries::parse)?,
            None => Registries::default(),
        };
        let source: Box<dyn Source + Send + Sync> = match &flags.tags {
            Some(file) => Box::new(providers::load("--tags", load.watch(file), TagsFile::parse)?),
            None => Box::new(client().registries(registries.clone()).build()?),
        };
        let renderer = renderer(shared, charts.client(client().registries(registries)));
        Ok(Self { source, renderer, state, is_trial: flags.now.is_some() })
    }
}

impl Provider for Images {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        self.renderer.fetch(needs, facts);
        let Some(state) = &self.state else { return self.source.fetch(needs, facts) };
        state.around(&self.source).trial(self.is_trial).fetch(needs, facts);
        state.take_warnings().iter().for_each(log::warning);
    }
}

impl Provider for Live<Images> {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        self.get().fetch(needs, facts);
    }
}

//! The source of tags, loaded from the files that flags name.

use anyhow::Result;
use tagwright::{Facts, Need, Provider, Timestamp};
use tagwright_registry::{ClientBuilder, Registries, Source, TagsFile};
use tagwright_state::State;

use super::log;
use super::reload::{Live, Load};
use crate::flags::RegistryFlags;
use crate::providers;

/// A tags file or the registries. All work shares its connections and rate limits.
pub(crate) struct Images {
    source: Box<dyn Source + Send + Sync>,
    state: Option<State>,
    /// The operator's, never a caller's: it dates what the state remembers for everybody.
    now: Option<Timestamp>,
}

impl Images {
    pub(crate) fn load(
        flags: &RegistryFlags,
        client: ClientBuilder,
        state: Option<State>,
        load: &mut Load,
    ) -> Result<Self> {
        let source: Box<dyn Source + Send + Sync> = match (&flags.tags, &flags.registries) {
            (Some(file), _) => Box::new(providers::load("--tags", load.watch(file), TagsFile::parse)?),
            (None, Some(file)) => {
                let registries = providers::load("--registries", load.watch(file), Registries::parse)?;
                Box::new(client.registries(registries).build()?)
            }
            (None, None) => Box::new(client.build()?),
        };
        Ok(Self { source, state, now: flags.now })
    }
}

impl Provider for Images {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        let Some(state) = &self.state else { return self.source.fetch(needs, facts) };
        state.around(&self.source).at(self.now.unwrap_or_else(Timestamp::now)).fetch(needs, facts);
        state.take_warnings().iter().for_each(log::warning);
    }
}

impl Provider for Live<Images> {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        self.get().fetch(needs, facts);
    }
}

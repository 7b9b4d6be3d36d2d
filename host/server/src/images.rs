//! The sources of tags and renders of a process that runs for long.

use tagwright::{Facts, Need, Provider};
use tagwright_registry::Source;
use tagwright_render::Renderer;
use tagwright_state::State;

use crate::Live;

/// All work shares their connections and limits.
pub struct Images {
    /// A tags file or the registries.
    pub source: Box<dyn Source + Send + Sync>,
    /// Helm and kustomize, and the versions of charts.
    pub renderer: Renderer,
    /// None: nothing is remembered.
    pub state: Option<State>,
    /// Whether the operator has set the time, which must not change what later runs do.
    pub is_trial: bool,
}

impl Provider for Images {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        self.renderer.fetch(needs, facts);
        let needs = &Vec::from_iter(needs.iter().filter(|need| !facts.answers(need)).cloned());
        let Some(state) = &self.state else { return self.source.fetch(needs, facts) };
        state.around(&self.source).trial(self.is_trial).fetch(needs, facts);
        state.take_warnings().iter().for_each(|warning| tracing::warn!("{warning}"));
    }
}

impl Provider for Live<Images> {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        self.get().fetch(needs, facts);
    }
}

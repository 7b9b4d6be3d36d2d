//! Telling the history of a plan's writes before they are made, so that it knows of them after a crash.

use std::collections::HashMap;
use std::path::{Path, PathBuf, absolute};

use anyhow::Result;
use tagwright::Plan;
use tagwright_state::Witness;

use crate::inputs::STDIN;
use crate::providers::Providers;
use crate::write::Journal;

pub(crate) struct Intents<'a> {
    /// None: part of it is piped, and where that ends up is unknown.
    plan: Option<&'a Plan>,
    providers: &'a Providers,
}

impl<'a> Intents<'a> {
    pub(crate) fn new(plan: &'a Plan, providers: &'a Providers) -> Self {
        Self { plan: Some(plan).filter(|plan| plan.files().iter().all(|file| file.name != STDIN)), providers }
    }
}

impl Journal for Intents<'_> {
    fn intend(&self, staged: &HashMap<&str, &Path>) -> Result<()> {
        let (Some(plan), Some(state)) = (self.plan, self.providers.state()?) else { return Ok(()) };
        let mut intents = Vec::new();
        for update in &plan.updates {
            // Files are replaced in the order of their names.
            let Some(last) = update.documents().map(|(file, _)| file).max().and_then(|it| staged.get(it))
            else {
                continue;
            };
            let witness = Witness::File(absolute(last)?);
            intents.extend(update.written().iter().map(|entry| (entry, witness.clone())));
        }
        Ok(state.intend(intents)?)
    }

    fn withdraw(&self, staged: &[PathBuf]) -> Result<()> {
        let Some(state) = self.providers.state()? else { return Ok(()) };
        let witnesses = staged.iter().map(|path| absolute(path).map(Witness::File));
        Ok(state.withdraw(witnesses.collect::<Result<Vec<_>, _>>()?)?)
    }
}

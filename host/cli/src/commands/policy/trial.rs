//! A project's policy in a real engine, with its cases: what `test` and `bench` share.

use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tagwright::{Engine, Limits};

use super::case::{Case, CaseResult};
use super::project::{CASES, Project, read_documents};
use super::{build, inspect};
use crate::{component, flags};

pub(super) struct Trial {
    pub(super) cases: Vec<Case>,
    engine: Engine,
    calls: Receiver<Call>,
}

/// One call of the project's policy.
pub(super) struct Call {
    pub(super) time: Duration,
    pub(super) fuel: u64,
    pub(super) fuel_limit: u64,
    pub(super) memory: usize,
    pub(super) log: Vec<String>,
}

impl Trial {
    pub(super) fn of(folder: &Path, limits: Limits) -> Result<Self> {
        let project = Project::open(folder)?;
        let cases = read_documents(&project.file(CASES))?
            .into_iter()
            .map(|(position, written)| Case::new(&project, position.clone(), written).context(position));
        let cases = cases.collect::<Result<Vec<_>>>()?;
        ensure!(!cases.is_empty(), "{} has no cases", project.file(CASES).display());
        if project.language.is_some() && project.is_stale() {
            build::build(&project)?;
        }

        let (name, (sender, calls)) = (project.name.clone(), mpsc::channel());
        let component = component::load(&project.component().to_string_lossy(), None)?;
        let builder = flags::engine_builder().limits(limits).policy(&name, component).on_call(move |call| {
            if call.policy == name {
                let (time, fuel, fuel_limit, memory) = (call.time, call.fuel, call.fuel_limit, call.memory);
                _ = sender.send(Call { time, fuel, fuel_limit, memory, log: call.log.to_vec() });
            }
        });
        let engine = builder.build()?;
        let (found, wanted) = (inspect::described(&engine, &project.name)?.kind, project.kind.name());
        ensure!(found == wanted, "{} is a {found}, not a {wanted}", project.component().display());
        Ok(Self { cases, engine, calls })
    }

    pub(super) fn run(&self, case: &Case) -> (CaseResult, Vec<Call>) {
        let mut outcome = case.run(&self.engine);
        let calls: Vec<_> = self.calls.try_iter().collect();
        if calls.is_empty() {
            outcome.faults.push("the policy was never called".to_owned());
        }
        (outcome, calls)
    }
}

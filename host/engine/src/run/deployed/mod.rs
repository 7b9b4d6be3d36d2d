//! Inputs as the kustomizations among them deploy them.
//!
//! Before rules are read, [`patched`] gives resources what patches make of them. Once places are known,
//! [`shadows`] refuses those that a kustomization overrides.

mod builds;
mod config_maps;
mod patched;
mod shadows;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;
use tagwright_syntax::Code;

pub(super) use self::patched::is_read_whole;
use super::job::Job;
use super::{Staged, wait_for};
use crate::context::Context;
use crate::documents::{Library, View};
use crate::overlays::{self, Root, Substitutes};
use crate::problem::{Finding, Halt, Problem, Stop};
use crate::workers;

/// Limits the rounds of patching, since a deployer that patches itself might never settle.
const MAX_GENERATIONS: usize = 8;

#[derive(Default)]
pub(super) struct Deployed {
    /// Whether only the steps count that may change what an image or a chart is called. That is enough to list.
    is_for_names: bool,
    is_patched: bool,
    generations: usize,
    /// The jobs that were checked, by index and by whether they had been located again with a render.
    checked: HashSet<(usize, bool)>,
    /// Settings in patches that could not be applied.
    pub(super) findings: Vec<Finding>,
}

/// What a root renders.
pub(super) struct Output {
    by_input: HashMap<u32, Vec<Value>>,
    config_maps: Vec<Value>,
    pub(super) text: Arc<str>,
}

impl Output {
    /// What it makes of an input.
    pub(super) fn of_input(&self, input: u32) -> &[Value] {
        self.by_input.get(&input).map_or(&[], Vec::as_slice)
    }
}

impl Deployed {
    pub(super) fn new(is_for_names: bool) -> Self {
        Self { is_for_names, ..Self::default() }
    }

    /// Puts the patched resources in the place of those that were read.
    pub(super) fn patch(&mut self, context: &Context, original: &mut View) -> Staged {
        while !self.is_patched && !original.library.overlays().is_empty() {
            let (stored, mut findings) = (&original.library, Vec::new());
            let patched =
                stored.with_patched(patched::all(context, stored, self.is_for_names, &mut findings)?);
            // A patch to a Flux Kustomization or an Application changes what that one patches in turn.
            let again = if self.generations < MAX_GENERATIONS {
                stored.overlays().read_again(&patched)
            } else {
                None
            };
            (self.is_patched, self.findings) = (again.is_none(), findings);
            self.generations += 1;
            *original =
                View::new(&Arc::new(again.map_or(patched, |overlays| stored.with_overlays(overlays))));
        }
        Ok(())
    }

    /// Refuses the located jobs whose write a kustomization would hide, or might misplace.
    pub(super) fn check(&mut self, context: &Context, original: &View, jobs: &mut [Job]) -> Staged {
        if original.library.overlays().is_empty() {
            return Ok(());
        }
        let open = jobs.iter_mut().enumerate().map(|(index, job)| ((index, job.must_render), job));
        let (keys, mut open): (Vec<_>, Vec<_>) = open.filter(|(key, _)| !self.checked.contains(key)).unzip();
        if !open.is_empty() {
            shadows::all(context, &original.library, &mut open)?;
        }
        self.checked.extend(keys);
        Ok(())
    }
}

/// A view with its resources patched anew, if it has an edit to a patch or to what one applies to. A patch that
/// repeated the old value changed nothing, and now does.
pub(super) fn repatched(context: &Context, view: &View) -> Staged<View> {
    let patched = view.library.resources().map(|(_, it)| it).filter(|it| !it.patched.steps.is_empty());
    let involved = patched.flat_map(|it| it.patched.steps.iter().chain([&it.location]));
    let involved: HashSet<_> = involved.map(|at| &at.document).collect();
    if !view.edited_documents().any(|id| involved.contains(id)) {
        return Ok(view.clone());
    }
    let mut fresh = View::new(&Arc::new(view.reread()));
    Deployed::default().patch(context, &mut fresh)?;
    Ok(view.over(view.library.patched_like(&fresh.library)))
}

/// Builds roots, all in one round.
pub(super) fn build(
    context: &Context,
    library: &Library,
    roots: &[Root],
    substitutes: &Substitutes,
) -> Staged<Vec<Result<Output, Stop>>> {
    let output = |root: &Root| {
        // A kustomization has no known owner, so it is not allowed to change a tenant's resource.
        if root.reached.iter().any(|(input, steps)| !steps.is_empty() && library.tenant(*input).is_some()) {
            let problem = Problem::new(Code::PolicyDenied, "it is not built for a tenant's resources");
            return Err(problem.help("give the run the manifests that it builds").refused().into());
        }
        let manifests = context.renders.get(&context.facts, &root.render(library, substitutes))?;
        let by_input = overlays::by_input(manifests.of_kinds(&["*".to_owned()])?);
        let config_maps = manifests.of_kinds(&["ConfigMap".to_owned()])?;
        Ok(Output { by_input, config_maps, text: Arc::clone(&manifests.rendered.manifests) })
    };
    let (mut outputs, mut needs) = (Vec::new(), Vec::new());
    for output in workers::map(roots, output) {
        match output {
            Ok(output) => outputs.push(Ok(output)),
            Err(Halt::Stop(stop)) => outputs.push(Err(stop)),
            Err(Halt::Needs(more)) if more.iter().any(|need| context.facts.is_pending(need)) => {
                outputs.push(Err(Stop::pending()));
            }
            Err(Halt::Needs(more)) => needs.push(more),
        }
    }
    wait_for(needs).map(|()| outputs)
}

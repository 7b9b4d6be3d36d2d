//! The renders of a run, each read once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tagwright_facts::render::{Package, Requester, Tool};
use tagwright_facts::{Facts, Need, Render};
use tagwright_syntax::Code;
use tagwright_syntax::pointer;

use super::Manifests;
use crate::problem::{Halt, Stop, known};

type Parsed = Result<Arc<Manifests>, Stop>;

#[derive(Default)]
pub(crate) struct Renders {
    read: Mutex<HashMap<Arc<Render>, Parsed>>,
    /// Why some charts cannot be rendered, whatever their values.
    unavailable: Mutex<HashMap<Chart, Stop>>,
}

/// A package, who pulls it, and whether kustomize is needed too.
type Chart = (Package, Requester, bool);

impl Renders {
    /// A refusal means that this cannot be rendered.
    pub(crate) fn get(&self, facts: &Facts, render: &Arc<Render>) -> Result<Arc<Manifests>, Halt> {
        let manifests = self.get_even_empty(facts, render)?;
        manifests.require_resources()?;
        Ok(manifests)
    }

    /// The same for a chart that may hold nothing but CustomResourceDefinitions.
    pub(crate) fn get_even_empty(&self, facts: &Facts, render: &Arc<Render>) -> Result<Arc<Manifests>, Halt> {
        let answer = facts.rendered(render);
        if answer.is_none()
            && let Some(stop) = chart_of(render).and_then(|it| locked(&self.unavailable).get(&it).cloned())
        {
            return Err(stop.into());
        }
        let rendered = known(answer, || Need::Render(Arc::clone(render)))?;
        let earlier = locked(&self.read).get(render).cloned();
        let manifests = earlier.unwrap_or_else(|| Manifests::read(rendered).map(Arc::new));
        locked(&self.read).insert(Arc::clone(render), manifests.clone());
        Ok(manifests?)
    }

    /// Notes an answer that holds for every render of the same chart.
    pub(crate) fn learn(&self, facts: &Facts, render: &Render) {
        if let (Some(Err(failure)), Some(chart)) = (facts.rendered(render), chart_of(render))
            && failure.code == Code::RenderUnavailable
        {
            locked(&self.unavailable).entry(chart).or_insert_with(|| failure.into());
        }
    }
}

/// None: it is no package, or files are laid over it that may name further charts.
fn chart_of(render: &Render) -> Option<Chart> {
    let Tool::Helm(helm) = &render.tool else { return None };
    if render
        .files
        .keys()
        .any(|name| render.folder.is_empty() || pointer::under(name, &render.folder).is_some())
    {
        return None;
    }
    Some((helm.package.clone()?, render.requester.clone(), !helm.post_renderers.is_empty()))
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

//! Telling charts of the cluster.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use tagwright::render::Cluster;
use tagwright::{Facts, Need, Provider, Render};

use super::Tools;
use crate::Level;
use crate::cluster::capabilities;

/// What the API server said last. It is asked once an interval, if something is rendered.
#[derive(Default)]
pub(super) struct Capabilities {
    known: RefCell<Cluster>,
    is_fresh: Cell<bool>,
}

impl Capabilities {
    pub(super) fn begin_interval(&self) {
        self.is_fresh.set(false);
    }

    fn get(&self, tools: &Tools) -> Cluster {
        if !self.is_fresh.replace(true) {
            match capabilities(&tools.api) {
                Ok(cluster) => *self.known.borrow_mut() = cluster,
                Err(error) => {
                    tools.reporter.log(
                        Level::Warning,
                        &format!("cannot read the cluster's APIs: {error}"),
                        &[],
                    );
                }
            }
        }
        completed(tools.settings.cluster.clone(), &self.known.borrow())
    }
}

/// Passes renders on to the operator's provider, with what they do not say of the cluster.
pub(super) struct Renders<'a> {
    pub(super) tools: &'a Tools,
    pub(super) capabilities: &'a Capabilities,
}

impl Provider for Renders<'_> {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        let asked = needs.iter().filter_map(|need| if let Need::Render(it) = need { Some(it) } else { None });
        let pairs: Vec<_> = asked.map(|asked| (asked, Arc::new(self.for_this_cluster(asked)))).collect();
        let (needs, mut answers): (Vec<_>, _) =
            (pairs.iter().map(|(_, whole)| Need::Render(Arc::clone(whole))).collect(), Facts::default());
        if !needs.is_empty() {
            self.tools.provider.fetch(&needs, &mut answers);
        }
        for (asked, whole) in pairs {
            answers.rendered(&whole).into_iter().for_each(|answer| facts.set_rendered(asked, answer.clone()));
        }
    }
}

impl Renders<'_> {
    fn for_this_cluster(&self, render: &Render) -> Render {
        let mut render = render.clone();
        render.cluster = completed(render.cluster, &self.capabilities.get(self.tools));
        render
    }
}

fn completed(mut cluster: Cluster, fallback: &Cluster) -> Cluster {
    if cluster.kube_version.is_empty() {
        cluster.kube_version.clone_from(&fallback.kube_version);
    }
    if cluster.api_versions.is_empty() {
        cluster.api_versions.clone_from(&fallback.api_versions);
    }
    cluster
}

//! Telling charts of the cluster.

use std::sync::Mutex;

use tagwright::Render;
use tagwright::render::Cluster;

use crate::cluster::capabilities;
use crate::lock;
use crate::tools::Tools;

/// What the API server said last. It is asked once an interval, if something is rendered.
#[derive(Default)]
pub(super) struct Capabilities(Mutex<Known>);

#[derive(Default)]
struct Known {
    cluster: Cluster,
    is_fresh: bool,
}

impl Capabilities {
    pub(super) fn begin_interval(&self) {
        lock(&self.0).is_fresh = false;
    }

    /// A render with what it does not say of the cluster.
    pub(super) fn complete(&self, render: &Render, tools: &Tools) -> Render {
        let mut known = lock(&self.0);
        if !std::mem::replace(&mut known.is_fresh, true) {
            match capabilities(&tools.api) {
                Ok(cluster) => known.cluster = cluster,
                Err(error) => tracing::warn!("cannot read the cluster's APIs: {error}"),
            }
        }
        let mut render = render.clone();
        for fallback in [&tools.settings.cluster, &known.cluster] {
            if render.cluster.kube_version.is_empty() {
                render.cluster.kube_version.clone_from(&fallback.kube_version);
            }
            if render.cluster.api_versions.is_empty() {
                render.cluster.api_versions.clone_from(&fallback.api_versions);
            }
        }
        render
    }
}

//! The renderer that the flags ask for.

use std::num::NonZeroUsize;
use std::time::Duration;

use clap::Args;
use tagwright::render::Cluster;
use tagwright_charts::{Charts, ChartsBuilder};
use tagwright_render::{DEFAULT_KUBE_VERSION, Limits, Renderer};

use crate::flags::Shared;
use crate::folders;

#[derive(Args)]
#[command(next_help_heading = "Rendering")]
pub(crate) struct RenderFlags {
    #[arg(
        long,
        value_name = "VERSION",
        value_parser = kube_version,
        help = format!("The Kubernetes version that charts see, unless a source names one [default: {DEFAULT_KUBE_VERSION}]"),
    )]
    kube_version: Option<String>,
    /// An API that charts find in the cluster, such as monitoring.coreos.com/v1; may be repeated
    #[arg(long, value_name = "API", value_delimiter = ',')]
    api_versions: Vec<String>,
    /// How long one render by Helm or kustomize may take
    #[arg(long, value_name = "SECONDS", default_value_t = Limits::default().time.as_secs(), value_parser = clap::value_parser!(u64).range(1..=3600))]
    render_timeout: u64,
    /// How many renders run at once; each may take 1 GiB of memory [default: one for each core]
    #[arg(long, value_name = "COUNT")]
    render_jobs: Option<NonZeroUsize>,
}

impl RenderFlags {
    pub(crate) fn cluster(&self) -> Cluster {
        let mut cluster = Cluster::default();
        cluster.kube_version = self.kube_version.clone().unwrap_or_default();
        cluster.api_versions.clone_from(&self.api_versions);
        cluster
    }
}

/// The charts of a process that ends after its plan. A range means one version throughout.
pub(crate) fn charts_of_one_run() -> ChartsBuilder {
    Charts::builder().remember_for(Duration::MAX)
}

/// Adds the folders of `--repo` and the cache to `charts`. With `--tags`, nothing is downloaded.
pub(crate) fn renderer(flags: &Shared, mut charts: ChartsBuilder) -> Renderer {
    if flags.registry.tags.is_some() {
        charts = charts.offline(true);
    }
    for (url, folder) in &flags.repo {
        charts = charts.folder(url, folders::expand_home(folder));
    }
    let charts = folders::charts().into_iter().fold(charts, ChartsBuilder::cache_dir).build();
    let mut limits = Limits::default();
    limits.time = Duration::from_secs(flags.render.render_timeout);

    let builder = Renderer::builder().charts(charts).cluster(flags.render.cluster()).limits(limits);
    let builder =
        flags.render.render_jobs.iter().fold(builder, |builder, jobs| builder.parallelism(jobs.get()));
    folders::renders().into_iter().fold(builder, |builder, folder| builder.cache_dir(folder)).build()
}

fn kube_version(text: &str) -> Result<String, &'static str> {
    let numbers = text.strip_prefix('v').unwrap_or(text).split(['-', '+']).next().unwrap_or_default();
    let parts: Vec<_> = numbers.split('.').map(str::parse::<u32>).collect();
    let is_valid = (2..=3).contains(&parts.len()) && parts.iter().all(Result::is_ok);
    is_valid.then(|| text.to_owned()).ok_or("write a version of Kubernetes, as in 1.34.0")
}

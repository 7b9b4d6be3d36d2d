//! The renderer that the flags ask for.

use std::time::Duration;

use clap::Args;
use tagwright::render::Cluster;
use tagwright_charts::Charts;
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
}

/// Whether charts may be downloaded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Network {
    /// Unless `--tags` is given.
    Allowed,
    Never,
}

pub(crate) fn renderer(flags: &Shared, network: Network) -> Renderer {
    let RenderFlags { kube_version, api_versions, render_timeout } = &flags.render;
    let mut cluster = Cluster::default();
    cluster.kube_version = kube_version.clone().unwrap_or_default();
    cluster.api_versions.clone_from(api_versions);
    let mut limits = Limits::default();
    limits.time = Duration::from_secs(*render_timeout);

    let builder = Renderer::builder().charts(charts(flags, network)).cluster(cluster).limits(limits);
    folders::renders().into_iter().fold(builder, |builder, folder| builder.cache_dir(folder)).build()
}

fn charts(flags: &Shared, network: Network) -> Charts {
    let mut builder = Charts::builder().offline(network == Network::Never || flags.registry.tags.is_some());
    for (url, folder) in &flags.repo {
        builder = builder.folder(url, folders::expand_home(folder));
    }
    folders::charts().into_iter().fold(builder, |builder, folder| builder.cache_dir(folder)).build()
}

fn kube_version(text: &str) -> Result<String, &'static str> {
    let numbers = text.strip_prefix('v').unwrap_or(text).split(['-', '+']).next().unwrap_or_default();
    let parts: Vec<_> = numbers.split('.').map(str::parse::<u32>).collect();
    let is_valid = (2..=3).contains(&parts.len()) && parts.iter().all(Result::is_ok);
    is_valid.then(|| text.to_owned()).ok_or("write a version of Kubernetes, as in 1.34.0")
}

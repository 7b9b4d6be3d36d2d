//! `cargo xtask bench`: provides the baselines' programs, and runs the benchmarks.

use anyhow::Result;

use crate::{process, programs, tools};

/// The arguments name the parts to run; none runs them all.
pub(crate) fn run(parts: &[String]) -> Result<()> {
    let wanted = [
        "crane",
        "docker-registry",
        "etcd",
        "go",
        "helm",
        "kube-apiserver",
        "kubectl",
        "argocd",
        "curl",
        "gitea",
        "ip",
        "kube-controller-manager",
        "redis-server",
        "unshare",
    ];
    let mut path = programs::path_with(|program| wanted.contains(&program))?;
    path.insert(0, tools::python("PyYAML==6.0.3")?);
    let mut cargo = process::cargo();
    cargo.env("PATH", std::env::join_paths(path)?);
    process::run(cargo.args(["bench", "--bench=speed", "--bench=tenants", "--"]).args(parts))
}

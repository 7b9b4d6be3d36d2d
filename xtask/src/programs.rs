//! The programs that tests and benchmarks run, and where each comes from.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use crate::{process, tools};

/// Every program that the tests run, and where to get it if it is not on `PATH`.
const PROGRAMS: &[(&str, Source)] = &[
    ("argocd", Source::Conda("argocd-cli=3.4.3")),
    ("componentize-py", Source::Python(COMPONENTIZE_PY)),
    ("cosign", Source::Conda("cosign=3.0.4")),
    ("crane", Source::Conda("crane=0.21.6")),
    ("curl", Source::System),
    ("docker-registry", Source::Debian("docker-registry")),
    ("etcd", Source::Conda("etcd=3.4.16")),
    ("git", Source::System),
    ("go", Source::Conda("go-nocgo=1.26.3")),
    ("gpg", Source::System),
    ("helm", Source::Conda("kubernetes-helm=4.2.0")),
    ("ip", Source::System),
    ("jco", Source::Npm("@bytecodealliance/jco@1.42.0")),
    ("kube-apiserver", KUBERNETES),
    ("kube-controller-manager", KUBERNETES),
    ("kubectl", Source::Conda("kubernetes-client=1.34.3")),
    ("kustomize", Source::Conda("kustomize=5.8.1")),
    ("openssl", Source::System),
    ("oras", Source::Conda("oras=1.2.3")),
    ("redis-server", Source::Conda("redis-server=8.8.0")),
    ("schemathesis", Source::Python("schemathesis==4.32.5")),
    ("ssh", OPENSSH),
    ("ssh-keygen", OPENSSH),
    ("sshd", OPENSSH),
    ("unshare", Source::System),
    // Its folder holds many other programs, so it comes last on the search path.
    ("gitea", Source::Conda("gitea=1.25.5")),
];

pub(crate) const COMPONENTIZE_PY: &str = "componentize-py==0.25.1";
pub(crate) const HELM_3_VARIABLE: &str = "TAGWRIGHT_HELM_3";
const KUBERNETES: Source = Source::Conda("kubernetes-server=1.34.3");
const OPENSSH: Source = Source::Conda("openssh=10.5p1");

#[derive(Clone, Copy)]
enum Source {
    /// A package of conda-forge, as `NAME=VERSION`.
    Conda(&'static str),
    /// A Debian package that needs no others.
    Debian(&'static str),
    /// As `NAME==VERSION`.
    Python(&'static str),
    /// As `NAME@VERSION`.
    Npm(&'static str),
    /// The user installs it.
    System,
}

/// The search path, with the wanted programs that it lacked.
pub(crate) fn path_with(is_wanted: impl Fn(&str) -> bool) -> Result<Vec<PathBuf>> {
    let mut path = process::search_path();
    let mut missing = String::new();
    for &(program, source) in
        PROGRAMS.iter().filter(|(program, _)| is_wanted(program) && !process::exists(program))
    {
        match provide(program, source) {
            Ok(folder) => path.push(folder),
            Err(error) => missing += &format!("\n  {program}: {error:#}"),
        }
    }
    ensure!(missing.is_empty(), "put these programs on PATH, for they could not be installed:{missing}");
    Ok(path)
}

/// The folder of Helm 3. It is not put on the search path, where Helm 4 has the same name.
pub(crate) fn helm_3() -> Result<PathBuf> {
    match std::env::var_os(HELM_3_VARIABLE) {
        Some(folder) => Ok(folder.into()),
        None => provide("helm", Source::Conda("kubernetes-helm=3.19.0"))
            .with_context(|| format!("cannot install Helm 3; name its folder in {HELM_3_VARIABLE}")),
    }
}

/// The folder under `target/tools` that holds a program.
fn provide(program: &str, source: Source) -> Result<PathBuf> {
    let (package, folder) = match source {
        Source::Conda(package) => (package, "bin"),
        Source::Debian(package) => (package, "usr/bin"),
        Source::Python(package) => return tools::python(package),
        Source::Npm(package) => return tools::npm(package),
        Source::System => bail!("use your system's package manager"),
    };
    let prefix = tools::prefix(&package.replace('=', "-"));
    let folder = prefix.join(folder);
    if process::find_in(&folder, program).is_none() {
        match source {
            Source::Conda(_) => tools::conda(&prefix, &[package])?,
            _ => {
                tools::debian(&prefix, package).context("cannot get it from Debian (try `apt-get update`)")?
            }
        }
    }
    process::find_in(&folder, program).with_context(|| format!("{package} does not hold it"))?;
    Ok(folder)
}

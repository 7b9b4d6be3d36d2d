//! A real Argo CD: its repository server and both controllers, with the controllers that make Pods.
//!
//! Its metrics listen on every address and its ports are fixed, so start it [alone](crate::network::alone).

use std::net::TcpStream;
use std::process::Command;

use anyhow::Result;
use serde_json::json;
use tempfile::TempDir;

use crate::cluster::{ADMIN, Cluster};
use crate::daemon::Daemon;
use crate::kubelet::Kubelet;

/// Where it is installed.
pub const NAMESPACE: &str = "argocd";
/// The destination that stands for its own cluster.
pub const IN_CLUSTER: &str = "https://kubernetes.default.svc";

const REDIS: &str = "--redis=127.0.0.1:6379";
const REPOSITORY_SERVER: &str = "127.0.0.1:8081";

const DEPLOYMENT: &str = r#"
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Chart.Name }}}
spec:
  replicas: {{ if eq .Values.image.tag .Values.rejected }}-1{{ else }}1{{ end }}
  selector: {matchLabels: {app: {{ .Chart.Name }}}}
  template:
    metadata: {labels: {app: {{ .Chart.Name }}}}
    spec: {containers: [{name: main, image: "{{ .Values.image.repository }}:{{ .Values.image.tag }}"}]}
"#;

/// The files of a chart with one Deployment of `image` at 1.0.0, by their names after `folder`. The API server
/// turns that Deployment down while its tag is the value `rejected`.
pub fn chart(folder: &str, name: &str, image: &str) -> Vec<(String, String)> {
    let values = format!("rejected: none\nimage:\n  repository: {image}\n  tag: 1.0.0\n");
    let identity = format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n");
    let files =
        [("Chart.yaml", identity), ("values.yaml", values), ("templates/main.yaml", DEPLOYMENT.into())];
    files.map(|(file, text)| (format!("{folder}{file}"), text)).into()
}

/// It polls git once an hour, so a commit that arrives during a test was announced to it.
pub struct ArgoCd {
    programs: Vec<(&'static str, Daemon)>,
    /// Says which Pods become ready.
    pub kubelet: Kubelet,
    folder: TempDir,
}

impl ArgoCd {
    /// `set_flags` go to the controller of ApplicationSets.
    pub fn start(cluster: &Cluster, set_flags: &[&str]) -> Result<Self> {
        install(cluster)?;
        let mut argo =
            Self { programs: Vec::new(), kubelet: Kubelet::start(cluster)?, folder: tempfile::tempdir()? };
        argo.run("redis", Command::new("redis-server").args(["--bind", "127.0.0.1", "--save", ""]))?;
        let mut workloads = Command::new("kube-controller-manager");
        workloads.args(["--controllers=deployment,replicaset", "--leader-elect=false", "--secure-port=0"]);
        argo.run("workloads", workloads.arg("--kubeconfig").arg(cluster.kubeconfig(ADMIN)))?;

        let mut server = argo.component(cluster, "argocd-repo-server");
        server.args([REDIS, "--disable-tls", "--address=127.0.0.1", "--metrics-address=127.0.0.1"]);
        let server = argo.run("repo-server", server.arg("--revision-cache-expiration=1h"))?;
        server.wait_for("the repository server", |_| TcpStream::connect(REPOSITORY_SERVER).ok())?;

        let client = ["--namespace", NAMESPACE, "--repo-server-plaintext"];
        let mut applications = argo.component(cluster, "argocd-application-controller");
        applications.args(client).args([REDIS, "--repo-server", REPOSITORY_SERVER, "--app-resync=3600"]);
        argo.run("application-controller", &mut applications)?;
        let mut sets = argo.component(cluster, "argocd-applicationset-controller");
        sets.args(client).args(["--argocd-repo-server", REPOSITORY_SERVER, "--enable-progressive-syncs"]);
        sets.args(["--metrics-addr=127.0.0.1:0", "--probe-addr=127.0.0.1:0", "--webhook-addr=127.0.0.1:0"]);
        argo.run("applicationset-controller", sets.args(set_flags))?;
        Ok(argo)
    }

    /// One program is every component.
    fn component(&self, cluster: &Cluster, name: &str) -> Command {
        let (mut command, home) = (Command::new("argocd"), self.folder.path());
        crate::git::isolate(&mut command)
            .env("ARGOCD_BINARY_NAME", name)
            .env("KUBECONFIG", cluster.kubeconfig(ADMIN))
            .envs([("ARGOCD_FAKE_IN_CLUSTER", "true"), ("ARGOCD_GPG_ENABLED", "false")])
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .envs(["HOME", "TMPDIR", "ARGOCD_SSH_DATA_PATH", "ARGOCD_TLS_DATA_PATH"].map(|it| (it, home)))
            .env("ARGOCD_PLUGINSOCKFILEPATH", home.join("plugins"))
            .env("ARGOCD_ASK_PASS_SOCK", home.join("ask-pass.sock"));
        command
    }

    fn run(&mut self, name: &'static str, command: &mut Command) -> Result<&mut Daemon> {
        let daemon = Daemon::start(command.current_dir(&self.folder), &self.folder.path().join(name))?;
        Ok(&mut self.programs.push_mut((name, daemon)).1)
    }
}

impl Drop for ArgoCd {
    fn drop(&mut self) {
        for (name, daemon) in self.programs.iter().filter(|_| std::thread::panicking()) {
            let log = daemon.log();
            let faults = log.lines().filter(|line| ["error", "fatal"].iter().any(|word| line.contains(word)));
            eprintln!("--- the last faults of {name}\n{}", Vec::from_iter(faults.rev().take(5)).join("\n"));
        }
    }
}

fn install(cluster: &Cluster) -> Result<()> {
    cluster.define(&["AppProject", "Application", "ApplicationSet"].map(|kind| ["argoproj.io", kind]))?;
    let metadata = |name| json!({"name": name, "namespace": NAMESPACE, "labels": {"app.kubernetes.io/part-of": "argocd"}});
    let project = json!({
        "sourceRepos": ["*"],
        "destinations": [{"server": "*", "namespace": "*"}],
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
    });
    let items = json!([
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}},
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata("argocd-cm")},
        {"apiVersion": "v1", "kind": "Secret", "metadata": metadata("argocd-secret"), "stringData": {"server.secretkey": "test"}},
        {"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "metadata": metadata("default"), "spec": project},
    ]);
    cluster.apply(&json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string())
}

//! A real `kube-apiserver` and `etcd` on loopback, with RBAC. No controllers run, so no Pod ever does.

use std::fs;
use std::io::Write;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};

use crate::daemon::{Daemon, eventually};
use crate::{run, stdout};

/// The user who may do anything.
pub const ADMIN: &str = "admin";

/// It takes a few seconds to start, so let one serve many assertions.
pub struct Cluster {
    api_server: Option<Daemon>,
    _etcd: Daemon,
    etcd_url: String,
    port: u16,
    folder: TempDir,
}

impl Cluster {
    /// Starts with [`ADMIN`] and these users, who may do nothing until a role is bound to them. A user
    /// named `system:serviceaccount:NAMESPACE:NAME` has the roles of that service account.
    pub fn start(users: &[&str]) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let others = users.iter().map(|user| format!("{},{user},{user}\n", token(user)));
        let admin = format!("{},{ADMIN},{ADMIN},system:masters\n", token(ADMIN));
        fs::write(folder.path().join("tokens.csv"), others.chain([admin]).collect::<String>())?;
        stdout(
            Command::new("openssl").args(["genrsa", "-out", "accounts.key", "2048"]).current_dir(&folder),
        )?;

        let [client, peer, port] = free_ports()?;
        let (etcd_url, peer_url) = (format!("http://127.0.0.1:{client}"), format!("http://127.0.0.1:{peer}"));
        let mut etcd = Command::new("etcd");
        etcd.current_dir(&folder).args([
            "--data-dir=etcd".to_owned(),
            format!("--listen-client-urls={etcd_url}"),
            format!("--advertise-client-urls={etcd_url}"),
            format!("--listen-peer-urls={peer_url}"),
            format!("--initial-advertise-peer-urls={peer_url}"),
            format!("--initial-cluster=default={peer_url}"),
        ]);
        let etcd = Daemon::start(&mut etcd, &folder.path().join("etcd.log"))?;

        let mut cluster = Self { api_server: None, _etcd: etcd, etcd_url, port, folder };
        users.iter().chain([&ADMIN]).try_for_each(|user| cluster.write_kubeconfig(user))?;
        cluster.resume()?;
        Ok(cluster)
    }

    /// Kills the API server, as in an outage. The objects stay.
    pub fn interrupt(&mut self) {
        self.api_server = None;
    }

    /// Starts the API server anew, at the same address, and waits until it is ready.
    pub fn resume(&mut self) -> Result<()> {
        self.interrupt();
        let mut command = Command::new("kube-apiserver");
        command.current_dir(&self.folder).args([
            &format!("--etcd-servers={}", self.etcd_url),
            &format!("--secure-port={}", self.port),
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--cert-dir=certificates",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://cluster.example",
            "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key",
            // No controller makes the service accounts that it would ask for.
            "--disable-admission-plugins=ServiceAccount",
        ]);
        let mut server = Daemon::start(&mut command, &self.folder.path().join("api-server.log"))?;
        server.wait_for("the API server to be ready", |_| {
            std::net::TcpStream::connect(("127.0.0.1", self.port)).ok()?;
            run(self.kubectl(ADMIN).args(["get", "--raw=/readyz"])).ok()?.status.success().then_some(())
        })?;
        self.api_server = Some(server);
        Ok(())
    }

    /// The file for `KUBECONFIG` that logs a user in.
    pub fn kubeconfig(&self, user: &str) -> PathBuf {
        self.folder.path().join(format!("{}.kubeconfig", token(user)))
    }

    /// `kubectl`, logged in as a user.
    pub fn kubectl(&self, user: &str) -> Command {
        let mut kubectl = Command::new("kubectl");
        kubectl
            .env("KUBECONFIG", self.kubeconfig(user))
            .env("KUBECACHEDIR", self.folder.path().join("cache"));
        kubectl
    }

    /// Creates or updates the resources of a YAML or JSON text, as [`ADMIN`].
    pub fn apply(&self, manifests: &str) -> Result<()> {
        let mut file = NamedTempFile::new_in(&self.folder)?;
        file.write_all(manifests.as_bytes())?;
        let options = ["apply", "--server-side", "--force-conflicts", "--validate=false", "--filename"];
        stdout(self.kubectl(ADMIN).args(options).arg(file.path())).map(drop)
    }

    /// Installs the CRDs of these groups and kinds: Argo's real ones from the folder in `TAGWRIGHT_E2E_CRDS`, or
    /// else ones that take any fields.
    pub fn define(&self, kinds: &[[&str; 2]]) -> Result<()> {
        for &[group, kind] in kinds {
            let minimal = || Ok(definition([group, kind], &any_object(&json!({}))).to_string());
            let real = std::env::var_os("TAGWRIGHT_E2E_CRDS")
                .filter(|_| group.ends_with("argoproj.io"))
                .map(|folder| Path::new(&folder).join(format!("{}-crd.yaml", kind.to_lowercase())));
            self.apply(&real.map_or_else(minimal, fs::read_to_string)?)?;
        }
        let established =
            || stdout(self.kubectl(ADMIN).args(["wait", "--for=condition=Established", "crd", "--all"])).ok();
        eventually("the CRDs to be served", || Ok(established())).map(drop)
    }

    /// A resource such as `deployment/api`, or a list such as `events`, as [`ADMIN`].
    pub fn get(&self, namespace: &str, what: &str) -> Result<Value> {
        let found = stdout(self.kubectl(ADMIN).args(["get", what, "--namespace", namespace, "-o=json"]))?;
        Ok(serde_json::from_str(&found)?)
    }

    fn write_kubeconfig(&self, user: &str) -> Result<()> {
        let server = json!({
            "server": format!("https://127.0.0.1:{}", self.port),
            "certificate-authority": self.folder.path().join("certificates/apiserver.crt"),
        });
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": token(user)}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        });
        Ok(fs::write(self.kubeconfig(user), config.to_string())?)
    }
}

/// A CRD of one version: `v1` for Flux's groups, and else `v1alpha1`.
pub fn definition([group, kind]: [&str; 2], schema: &Value) -> Value {
    let singular = kind.to_lowercase();
    let plural = singular.strip_suffix('y').map_or(format!("{singular}s"), |stem| format!("{stem}ies"));
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": [{
            "name": if group.ends_with("fluxcd.io") { "v1" } else { "v1alpha1" }, "served": true, "storage": true,
            "subresources": if kind == "Application" { json!({}) } else { json!({"status": {}}) },
            "schema": {"openAPIV3Schema": schema},
        }]},
    })
}

/// The schema of an object that has these properties, and keeps any others.
pub fn any_object(properties: &Value) -> Value {
    json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": properties})
}

fn token(user: &str) -> String {
    format!("token-of-{}", user.replace(':', "."))
}

/// Neither program can be given port 0. All are held at once, so that they differ.
fn free_ports() -> Result<[u16; 3]> {
    let bind = || TcpListener::bind("127.0.0.1:0");
    let (a, b, c) = (bind()?, bind()?, bind()?);
    Ok([a.local_addr()?.port(), b.local_addr()?.port(), c.local_addr()?.port()])
}

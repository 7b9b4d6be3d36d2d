//! A namespace in a shared cluster, and controllers that watch it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError, RwLock, Weak};

use serde_json::{Value, json};
use tagwright_tests::cluster::{ADMIN, Cluster};
use tagwright_tests::daemon::{Daemon, eventually};
use tagwright_tests::git;
use tagwright_tests::service::{Answer, Connection};
use tagwright_tests::{stdout, tagwright};
use tempfile::TempDir;

use super::fixtures::tag;

pub(super) const ACCOUNT: &str = "system:serviceaccount:tagwright:tagwright";

pub(super) const APPLICATION: [&str; 2] = ["argoproj.io", "Application"];
pub(super) const APPLICATION_SET: [&str; 2] = ["argoproj.io", "ApplicationSet"];
pub(super) const IMAGE_UPDATER: [&str; 2] = ["argocd-image-updater.argoproj.io", "ImageUpdater"];

pub(super) struct World {
    pub(super) cluster: Arc<RwLock<Cluster>>,
    pub(super) namespace: &'static str,
    pub(super) folder: TempDir,
}

impl World {
    /// In the cluster that lives for as long as some test uses it.
    pub(super) fn new(namespace: &'static str) -> Self {
        static SHARED: Mutex<Weak<RwLock<Cluster>>> = Mutex::new(Weak::new());
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        let cluster =
            shared.upgrade().unwrap_or_else(|| start(&[APPLICATION, APPLICATION_SET, IMAGE_UPDATER]));
        *shared = Arc::downgrade(&cluster);
        Self::within(cluster, namespace)
    }

    /// In a cluster of its own, which has only these of the others' CRDs.
    pub(super) fn alone(namespace: &'static str, kinds: &[[&str; 2]]) -> Self {
        Self::within(start(kinds), namespace)
    }

    /// Another namespace of the same cluster.
    pub(super) fn beside(&self, namespace: &'static str) -> Self {
        Self::within(Arc::clone(&self.cluster), namespace)
    }

    /// Binds the controller's role in the namespace, as an operator would.
    fn within(cluster: Arc<RwLock<Cluster>>, namespace: &'static str) -> Self {
        let world = Self { cluster, namespace, folder: tempfile::tempdir().unwrap() };
        let binding = json!({
            "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "metadata": {"name": "tagwright"},
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "tagwright"},
            "subjects": [{"kind": "ServiceAccount", "name": "tagwright", "namespace": "tagwright"}],
        });
        world.apply([
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}),
            binding,
        ]);
        world
    }

    pub(super) fn apply(&self, objects: impl IntoIterator<Item = Value>) {
        let mut items: Vec<_> = objects.into_iter().collect();
        items.iter_mut().for_each(|item| item["metadata"]["namespace"] = self.namespace.into());
        let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
        self.cluster.read().unwrap().apply(&list.to_string()).unwrap();
    }

    pub(super) fn get(&self, what: &str) -> Value {
        self.cluster.read().unwrap().get(self.namespace, what).unwrap()
    }

    pub(super) fn items(&self, what: &str) -> Vec<Value> {
        self.get(what)["items"].as_array().unwrap().clone()
    }

    pub(super) fn kubectl(&self) -> Command {
        let mut kubectl = self.cluster.read().unwrap().kubectl(ADMIN);
        kubectl.args(["--namespace", self.namespace]);
        kubectl
    }

    /// The command that merges a patch into an Application.
    pub(super) fn patching(&self, name: &str, patch: &Value) -> Command {
        let mut kubectl = self.kubectl();
        kubectl.args(["patch", "application", name, "--type=merge", "--patch", &patch.to_string()]);
        kubectl
    }

    pub(super) fn patch(&self, name: &str, patch: &Value) {
        stdout(&mut self.patching(name, patch)).unwrap();
    }

    /// The tag of an Application.
    pub(super) fn tag(&self, name: &str) -> String {
        tag(&self.get(&format!("application/{name}"))).to_owned()
    }

    /// Each as `OBJECT REASON`, and then its code or new version. Sorted.
    pub(super) fn events(&self) -> Vec<String> {
        let line = |event: &Value| {
            let notes = &event["metadata"]["annotations"];
            let words = [
                &event["involvedObject"]["name"],
                &event["reason"],
                &notes["tagwright.dev/code"],
                &notes["tagwright.dev/to"],
            ];
            words.iter().filter_map(|word| word.as_str()).collect::<Vec<_>>().join(" ")
        };
        let ours = self.items("events").into_iter().filter(|it| it["source"]["component"] == "tagwright");
        let mut lines: Vec<_> = ours.map(|it| line(&it)).collect();
        lines.sort();
        lines
    }

    pub(super) fn file(&self, name: &str, text: &str) -> PathBuf {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    /// Shared, so that the policies are compiled once.
    pub(super) fn cache(&self) -> PathBuf {
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("controller")
    }

    /// With a short interval, unless `flags` has one. No two controllers share a state folder.
    pub(super) fn command(&self, flags: &str) -> Command {
        let mut command = tagwright(self.folder.path()).unwrap();
        git::isolate(&mut command)
            .env("KUBECONFIG", self.cluster.read().unwrap().kubeconfig(ACCOUNT))
            .env("NO_PROXY", "127.0.0.1")
            .env("TAGWRIGHT_CACHE", self.cache())
            .envs([("GIT_COMMIT_USER", "tagwright"), ("GIT_COMMIT_EMAIL", "tagwright@git.example")])
            .args([
                "controller",
                "--namespace",
                self.namespace,
                "--lease-namespace=tagwright",
                "--listen=127.0.0.1:0",
            ])
            .args(["--log-format=json", "--state", &format!("state-{}", fastrand::u64(..))])
            .args((!flags.contains("--interval")).then_some("--interval=1s"))
            .args(flags.split_whitespace());
        command
    }

    pub(super) fn controller(&self, flags: &str) -> Controller {
        self.spawn(&mut self.command(flags))
    }

    pub(super) fn spawn(&self, command: &mut Command) -> Controller {
        let log = self.folder.path().join(format!("log-{}", fastrand::u64(..)));
        let mut daemon = Daemon::start(command, &log).unwrap();
        let address =
            daemon.wait_for_line("listening on http://").unwrap().split('"').next().unwrap().to_owned();
        Controller { daemon, address }
    }
}

pub(super) struct Controller {
    pub(super) daemon: Daemon,
    address: String,
}

impl Controller {
    pub(super) fn until(&mut self, what: &str, mut holds: impl FnMut(&Self) -> bool) {
        let address = self.address.clone();
        let outcome = eventually(what, || {
            // This fails as soon as the process is gone.
            Connection::to(&address)?;
            Ok(holds(self).then_some(()).or_else(|| {
                std::thread::sleep(std::time::Duration::from_millis(200));
                None
            }))
        });
        outcome.unwrap_or_else(|error| panic!("{what}: {error}"));
    }

    /// Waits for a whole cycle that began after this call.
    pub(super) fn settle(&mut self) {
        let before = self.logged("cycle").len();
        self.until("two more cycles", |it| it.logged("cycle").len() >= before + 2);
    }

    /// The lines whose message has this text.
    pub(super) fn logged(&self, text: &str) -> Vec<Value> {
        let log = self.daemon.log();
        let lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let lines = lines
            .map(|line| serde_json::from_str::<Value>(line).unwrap_or_else(|_| panic!("no JSON: {line}")));
        lines.filter(|line| line["message"].as_str().unwrap().contains(text)).collect()
    }

    pub(super) fn request(&self, method: &str, path: &str, body: &str) -> Answer {
        Connection::to(&self.address).unwrap().request(method, path, "", body).unwrap()
    }

    /// The sum of the series that start with `name`.
    pub(super) fn metric(&self, name: &str) -> u64 {
        let text = self.request("GET", "/metrics", "").text;
        let samples = text.lines().filter(|line| line.starts_with(name));
        samples.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
    }

    pub(super) fn stop(&mut self) {
        self.daemon.signal("TERM").unwrap();
        assert!(self.daemon.exit_status().unwrap().success());
    }
}

impl Drop for Controller {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.daemon.log();
            let mut lines: Vec<_> = log.lines().collect();
            lines.dedup_by(|a, b| [a, b].iter().all(|line| line.contains(r#""message":"cycle""#)));
            eprintln!("--- the controller's log\n{}", lines.join("\n"));
        }
    }
}

fn start(kinds: &[[&str; 2]]) -> Arc<RwLock<Cluster>> {
    let cluster = Cluster::start(&[ACCOUNT]).unwrap();
    cluster.apply("apiVersion: v1\nkind: Namespace\nmetadata: {name: argocd}").unwrap();
    let deploy = Path::new(env!("CARGO_MANIFEST_DIR")).join("../deploy");
    cluster.apply(&stdout(Command::new("kustomize").arg("build").arg(deploy)).unwrap()).unwrap();
    cluster.define(kinds).unwrap();
    Arc::new(RwLock::new(cluster))
}

//! From a push to a real registry until a real Argo CD has changed the Deployment.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tagwright_tests::argo_cd::{self, ArgoCd, IN_CLUSTER, NAMESPACE};
use tagwright_tests::cluster::{ADMIN, Cluster};
use tagwright_tests::daemon::{Daemon, eventually};
use tagwright_tests::gitea::{self, Gitea};
use tagwright_tests::registry::{Access, Artifact, Scripted};
use tagwright_tests::{git, network, stdout};

use crate::layouts::{list, write};
use crate::measure::{in_turns, ratio, real_registry, tagwright};

const SECRET: &str = "a-secret-of-the-benchmark";
/// The network is the benchmark's own, so the registry can be told of it before the controller starts.
const CONTROLLER: &str = "127.0.0.1:8080";
const NAMES: [&str; 3] = ["pushed", "patched", "by-hand"];

pub(crate) fn push_to_deployment() -> Result<()> {
    let printed = network::alone(&["deploy"], measure)?;
    printed.lines().filter(|line| line.starts_with(' ')).for_each(|line| println!("{line}"));
    Ok(())
}

fn measure() -> Result<()> {
    let (folder, cluster, forge) = (tempfile::tempdir()?, Cluster::start(&[])?, Gitea::start()?);
    let _argo = ArgoCd::start(&cluster, &[])?;
    let url = format!("http://{CONTROLLER}/webhook?type=distribution");
    let endpoint = json!({"name": "tagwright", "url": url, "headers": {"Authorization": [SECRET]}, "timeout": "5s", "backoff": "1s"});
    let (_registry, host) = real_registry(folder.path(), &[endpoint])?;
    let login = json!({
        "apiVersion": "v1", "kind": "Secret",
        "metadata": {"name": "env", "namespace": NAMESPACE, "labels": {"argocd.argoproj.io/secret-type": "repository"}},
        "stringData": {"url": gitea::URL, "username": "ops", "password": forge.token},
    });
    let source = Scripted::start(Access::Open);
    source.push("api", "1.0.0", &Artifact::of_day(1));
    for name in NAMES {
        crane(&["copy", &format!("{}:1.0.0", source.name("api")), &format!("{host}/{name}:1.0.0")])?;
    }
    forge.commit(
        NAMES.iter().flat_map(|name| argo_cd::chart(&format!("{name}/"), "api", &format!("{host}/{name}"))),
    )?;
    cluster.apply(&list(NAMES.map(|name| application(name, &host)).into_iter().chain([login])))?;
    let _controller = controller(folder.path(), &cluster)?;

    let (mut minor, mut slowest) = (0, Duration::ZERO);
    let [pushed, patched, by_hand] = in_turns(|| {
        minor += 1;
        let tag = format!("1.{minor}.0");
        let until = |name: &str, act: &dyn Fn() -> Result<()>| {
            until_deployed(&cluster, name, &format!("{host}/{name}:{tag}"), act)
        };
        let push = |name: &str| until(name, &|| crane(&["tag", &format!("{host}/{name}:1.0.0"), &tag]));
        let patch =
            json!({"spec": {"source": {"helm": {"parameters": [{"name": "image.tag", "value": tag}]}}}})
                .to_string();
        let arguments =
            ["patch", "application/by-hand", "--namespace", NAMESPACE, "--type=merge", "--patch", &patch];
        let times = [
            push("pushed")?,
            push("patched")?,
            until("by-hand", &|| stdout(cluster.kubectl(ADMIN).args(arguments)).map(drop))?,
        ];
        slowest = slowest.max(times[0]).max(times[1]);
        Ok(times)
    })?;
    for (how, time) in [("through a commit", pushed), ("through a patch", patched)] {
        println!("  {how}: {time:.1?}, {:.1} times a patch by hand ({by_hand:.1?})", ratio(time, by_hand));
    }
    println!("  the slowest of the ten pushes: {slowest:.1?}");
    Ok(())
}

fn application(name: &str, host: &str) -> Value {
    let annotations = match name {
        "by-hand" => json!({}),
        _ => json!({
            "tagwright.dev/image-list": format!("api={host}/{name}"),
            "tagwright.dev/write-back-method": if name == "pushed" { "git" } else { "argocd" },
        }),
    };
    json!({
        "apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
        "metadata": {"name": name, "namespace": NAMESPACE, "annotations": annotations},
        "spec": {
            "project": "default",
            "destination": {"server": IN_CLUSTER, "namespace": name},
            "source": {"repoURL": gitea::URL, "targetRevision": "main", "path": name},
            "syncPolicy": {"automated": {}, "syncOptions": ["CreateNamespace=true"]},
        },
    })
}

/// Only a webhook can start a cycle after the first.
fn controller(folder: &Path, cluster: &Cluster) -> Result<Daemon> {
    write(folder, "hooks/distribution", SECRET)?;
    let flags =
        format!("controller --listen={CONTROLLER} --webhook-secrets=hooks --interval=1h --log-format=json");
    let mut command = tagwright(folder, &flags);
    git::isolate(&mut command).env("KUBECONFIG", cluster.kubeconfig(ADMIN)).env("NO_PROXY", "127.0.0.1");
    let mut daemon = Daemon::start(&mut command, &folder.join("log"))?;
    daemon.wait_for_line(r#""message":"cycle""#)?;
    Ok(daemon)
}

/// The time from the start of `act` until an Application's Deployment has an image.
fn until_deployed(
    cluster: &Cluster,
    name: &str,
    image: &str,
    act: &dyn Fn() -> Result<()>,
) -> Result<Duration> {
    let is_at_rest = |it: &Value| {
        it["status"]["health"]["status"] == "Healthy" && it["status"]["sync"]["status"] == "Synced"
    };
    eventually("Argo CD to be at rest", || {
        std::thread::sleep(Duration::from_secs(1));
        Ok(cluster.get(NAMESPACE, "applications")?["items"]
            .as_array()
            .filter(|all| all.iter().all(is_at_rest))
            .map(drop))
    })?;
    let condition = format!("--for=jsonpath={{.spec.template.spec.containers[0].image}}={image}");
    let mut wait = cluster.kubectl(ADMIN);
    let mut wait = wait
        .args(["wait", "deployment/api", "--namespace", name, "--timeout=60s", &condition])
        .stdout(Stdio::null())
        .spawn()?;
    let start = Instant::now();
    act()?;
    ensure!(wait.wait()?.success(), "{name} did not get {image}");
    Ok(start.elapsed())
}

fn crane(arguments: &[&str]) -> Result<()> {
    stdout(Command::new("crane").args(arguments).arg("--insecure")).map(drop)
}

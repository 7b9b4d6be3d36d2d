//! Whether work waits for other work that is slow: in the controller, in the service, and in pushes.

use std::net::TcpListener;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tagwright_tests::daemon::eventually;
use tagwright_tests::git::{self, Repository};
use tagwright_tests::registry::{Access, Artifact, Scripted};
use tagwright_tests::service::Service;
use tagwright_tests::stdout;

use crate::controller::{Controller, running};
use crate::layouts::{list, write};
use crate::measure::{in_turns, median, ratio, real_registry, tagwright};

pub(crate) fn webhook_to_patch() -> Result<()> {
    let (folder, silent) = (tempfile::tempdir()?, TcpListener::bind("127.0.0.1:0")?);
    let mut controller = Controller::start(folder.path(), &[])?;
    let (alone, _) = controller.webhook()?;
    let report = |what: &str, (time, objects): (Duration, String)| {
        println!(
            "  {what}: {time:.2?}, and {objects} planned; alone {alone:.2?} (1/{:.1})",
            ratio(time, alone)
        );
    };

    let (address, idle) = (silent.local_addr()?, controller.registry.name("idle"));
    let mut unanswered = Vec::new();
    for (what, neighbour) in [
        ("beside a silent registry", running("other", "a", &format!("{address}/shop/api"), None)),
        (
            "beside a silent git server too",
            running("other", "b", &idle, Some(format!("http://{address}/env.git"))),
        ),
    ] {
        controller.cluster.apply(&neighbour.to_string())?;
        unanswered.push(silent.accept()?);
        report(what, controller.webhook()?);
    }

    controller
        .cluster
        .apply(&list((0..2_000).map(|n| running("argocd", &format!("idle-{n}"), &idle, None))))?;
    let has_all = |cycle: &Value| cycle["current"].as_str().and_then(|it| it.parse().ok()) >= Some(2_000);
    controller
        .daemon
        .wait_for("all to be planned", |it| Controller::cycles(it, "change").into_iter().find(has_all))?;
    report("among 2,000 Applications", controller.webhook()?);
    Ok(())
}

/// Beside a tenant whose policies are being compiled, and then beside one whose gate never ends.
pub(crate) fn webhook_beside_own_policies() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (_registry, host) = real_registry(folder.path(), &[])?;
    let (own, limits) =
        (json!({"registries": [format!("{host}/*")]}), json!({"time": "1h", "fuel": "1000000G"}));
    let grant = json!({"name": "other", "namespaces": ["other"], "ownPolicies": own, "limits": limits});
    write(folder.path(), "grants.json", json!({"grants": [grant]}).to_string())?;
    let mut controller = Controller::start(folder.path(), &["--grants=grants.json"])?;
    let (alone, _) = controller.webhook()?;
    let report = |what: &str, (time, _)| {
        println!("  {what}: {time:.2?}; alone {alone:.2?} (1/{:.1})", ratio(time, alone))
    };

    // The largest built-in policy stands in for a tenant's. An empty custom section gives each copy its own digest.
    let large = include_bytes!("../../../engine/policies/argocd.wasm");
    let policy = |name: char| {
        std::fs::write(folder.path().join("large.wasm"), [large, &[0, 2, 1, name as u8][..]].concat())?;
        let mut push = tagwright(folder.path(), &format!("policy push large.wasm {host}/large:{name}"));
        // It compiles the policy too, and the controller must not find that in its cache.
        let source = stdout(push.env("TAGWRIGHT_CACHE", folder.path()))?;
        let (metadata, spec) =
            (json!({"name": name, "namespace": "other"}), json!({"source": source.trim()}));
        Ok(json!({"apiVersion": "tagwright.dev/v1", "kind": "Policy", "metadata": metadata, "spec": spec}))
    };
    controller.cluster.apply(&list(('a'..='c').map(policy).collect::<Result<Vec<_>>>()?.into_iter()))?;
    let is_loaded = |it: &Controller| {
        let policies = it.cluster.get("other", "twpolicy")?;
        anyhow::Ok(
            policies["items"].as_array().into_iter().flatten().all(|it| it["status"]["digest"].is_string()),
        )
    };
    report("while a tenant's policies are compiled", controller.webhook()?);
    ensure!(!is_loaded(&controller)?, "the policies were compiled before the measurement was over");
    eventually("the policies", || Ok(is_loaded(&controller)?.then_some(())))?;

    let endless =
        (0..12).fold("true".to_owned(), |inner, _| format!("[0,1,2,3,4,5,6,7,8,9].all(x, {inner})"));
    let mut spinning = running("other", "spins", &controller.registry.name("quick"), None);
    spinning["metadata"]["annotations"]["tagwright.dev/where"] = endless.into();
    controller.cluster.apply(&spinning.to_string())?;
    sleep(Duration::from_secs(2));
    report("while its gate never ends", controller.webhook()?);
    ensure!(controller.cluster.get("other", "events")?["items"] == json!([]), "the gate has ended");
    Ok(())
}

pub(crate) fn abandoned_requests() -> Result<()> {
    let (folder, silent) = (tempfile::tempdir()?, TcpListener::bind("127.0.0.1:0")?);
    let (service, registry) =
        (Service::start(&mut tagwright(folder.path(), "serve"))?, Scripted::start(Access::Open));
    registry.push("api", "1.0.0", &Artifact::of_day(1));
    let select =
        || service.post("/v1/select", "", &json!({"image": registry.name("api")}))?.json(200).map(drop);
    let before = median(select)?;
    for n in 0..20 {
        let body = json!({"image": format!("{}/shop/{n}", silent.local_addr()?)}).to_string();
        let mut caller = service.connect()?;
        caller.send(&format!(
            "POST /v1/select HTTP/1.1\r\nHost: a\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        ))?;
        sleep(Duration::from_millis(100));
    }
    let after = median(select)?;
    println!(
        "  after 20 abandoned requests: {after:.2?}, all 200; before {before:.2?} (1/{:.1})",
        ratio(after, before)
    );
    Ok(())
}

pub(crate) fn slow_repositories() -> Result<()> {
    let push = |count: usize| {
        let folder = tempfile::tempdir()?;
        let repositories: Vec<_> =
            (0..count).map(|n| Repository::with_charts(&[format!("app-{n}")])).collect();
        for (n, repository) in repositories.iter().enumerate() {
            repository.hook("pre-receive", "sleep 2");
            let name = format!("app-{n}");
            write(
                folder.path(),
                &format!("apps/{name}.yaml"),
                git::application(&name, &repository.url(), &[]),
            )?;
        }
        write(
            folder.path(),
            "tags.json",
            json!({"registry.example/shop/api": ["1.0.0", "1.1.0"]}).to_string(),
        )?;
        let mut command = tagwright(folder.path(), "apply apps --push --tags tags.json");
        git::isolate(&mut command)
            .envs([("GIT_COMMIT_USER", "tagwright"), ("GIT_COMMIT_EMAIL", "tagwright@git.example")]);
        let start = Instant::now();
        stdout(&mut command)?;
        let time = start.elapsed();
        ensure!(repositories.iter().all(|it| it.commits("main") == 2), "not all were pushed to");
        Ok(time)
    };
    let [one, many] = in_turns(|| Ok([push(1)?, push(16)?]))?;
    println!("  16 slow repositories: {many:.2?}; one takes {one:.2?} (1/{:.1})", ratio(many, one));
    Ok(())
}

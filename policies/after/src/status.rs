//! What the status of each kind says: whether it is healthy, since when, and what it runs.

use jiff::Timestamp;
use tagwright_guest::gate::Version;
use tagwright_guest::serde_json::Value;
use tagwright_guest::syntax::chart;
use tagwright_guest::{Reference, Rule};

/// Each with how it is, in a word or two.
#[derive(PartialEq)]
pub(crate) enum Health {
    Good,
    /// It may be on its way to good.
    Unsettled(String),
    Failed(String),
}

pub(crate) struct Status {
    pub(crate) health: Health,
    /// None: what its manifest holds.
    pub(crate) versions: Option<Vec<Version>>,
    /// Since when it has run those in health, at the latest.
    pub(crate) since: Option<i64>,
    /// When its health last changed.
    pub(crate) epoch: Option<i64>,
}

/// Of several resources with one name, the lowest is meant. None: it can be no stage.
pub(crate) fn precedence(resource: &Value) -> Option<u8> {
    let group = text(&resource["apiVersion"]).split('/').next().unwrap_or_default();
    match (group, text(&resource["kind"])) {
        ("argoproj.io", "Application") | ("helm.toolkit.fluxcd.io", "HelmRelease") => Some(0),
        ("kustomize.toolkit.fluxcd.io", "Kustomization") | ("argoproj.io", "Rollout") => Some(1),
        ("apps", "Deployment" | "StatefulSet" | "DaemonSet") | ("v1", "Pod") => Some(2),
        ("batch", "CronJob" | "Job") => Some(3),
        _ => None,
    }
}

/// Err: what its status lacks.
pub(crate) fn read(resource: &Value, rule: &Rule) -> Result<Status, &'static str> {
    let is_chart = rule.is_on("is-chart");
    match text(&resource["kind"]) {
        "Application" => Ok(application(resource, rule)),
        "HelmRelease" => Ok(release(resource, rule)),
        "Deployment" | "StatefulSet" | "DaemonSet" | "Rollout" | "Pod" if !is_chart => {
            Ok(workload(resource, rule))
        }
        _ => Err("does not tell which version runs in health"),
    }
}

fn application(app: &Value, rule: &Rule) -> Status {
    let status = &app["status"];
    let health = match (text(&status["health"]["status"]), text(&status["sync"]["status"])) {
        ("Degraded", _) => Health::Failed("Degraded".into()),
        ("Healthy", "Synced") => match text(&status["operationState"]["phase"]) {
            // A hook that checks the new version may yet fail, or has.
            "Running" | "Terminating" => Health::Unsettled("still syncing".into()),
            "Failed" | "Error" => Health::Unsettled("left from a sync that failed".into()),
            _ => Health::Good,
        },
        ("", _) | ("Healthy", "") => Health::Unsettled("not reconciled yet".into()),
        ("Healthy", other) | (other, _) => Health::Unsettled(other.into()),
    };
    let versions = match rule.is_on("is-chart") {
        true => synced_charts(app, rule),
        false => versions_among(items(&status["summary"]["images"]).map(text), rule),
    };
    let epoch = time(&status["health"]["lastTransitionTime"]);
    let synced = items(&status["history"]).map(|it| time(&it["deployedAt"])).max().flatten();
    let since = epoch.and(epoch.max(synced).max(time(&status["operationState"]["finishedAt"])));
    Status { health, versions: Some(versions), since, epoch }
}

/// The spec may be ahead of the status, so the sources count as they were compared.
fn synced_charts(app: &Value, rule: &Rule) -> Vec<Version> {
    let sync = &app["status"]["sync"];
    let spec = if sync["comparedTo"].is_object() { &sync["comparedTo"] } else { &app["spec"] };
    let sources: Vec<_> = match spec["sources"].as_array().filter(|sources| !sources.is_empty()) {
        Some(sources) => {
            sources.iter().enumerate().map(|(index, it)| (it, &sync["revisions"][index])).collect()
        }
        None => vec![(&spec["source"], &sync["revision"])],
    };
    let is_ours = |(source, _): &(&Value, _)| {
        chart::name(text(&source["repoURL"]), text(&source["chart"])).as_deref() == Some(rule.image())
    };
    // The revision of an `oci://` source is a digest.
    let version = |(source, revision): (&Value, &Value)| {
        let version =
            [text(revision), text(&source["targetRevision"])].into_iter().find(|it| chart::is_version(it))?;
        Some(Version::parse(&chart::version_of(version)))
    };
    sources.into_iter().filter(is_ours).filter_map(version).collect()
}

fn release(release: &Value, rule: &Rule) -> Status {
    let (status, ready) = (&release["status"], condition(release, "Ready"));
    let health = match text(&ready["status"]) {
        _ if !is_observed(release) => Health::Unsettled("not reconciled yet".into()),
        "True" => Health::Good,
        "False" => Health::Failed(format!("not ready ({})", text(&ready["reason"]))),
        _ => Health::Unsettled("not ready".into()),
    };
    let latest = &status["history"][0];
    let chart = rule.is_on("is-chart").then(|| {
        let version = text(&latest["chartVersion"]);
        // Flux appends the start of an artifact's digest, where the version has no build of its own.
        let is_digest = |build: &str| build.len() == 12 && text(&latest["ociDigest"]).contains(build);
        let version =
            version.rsplit_once('+').filter(|(_, build)| is_digest(build)).map_or(version, |it| it.0);
        Vec::from_iter((latest["chartName"] == chart::split(rule.image()).1).then(|| Version::parse(version)))
    });
    let epoch = time(&ready["lastTransitionTime"]);
    Status { health, versions: chart, since: epoch.and(epoch.max(time(&latest["lastDeployed"]))), epoch }
}

/// Healthy is what `kubectl rollout status` calls finished, with at least one pod.
fn workload(workload: &Value, rule: &Rule) -> Status {
    let (kind, spec, status) = (text(&workload["kind"]), &workload["spec"], &workload["status"]);
    let all_are = |wanted: &Value, keys: &[&str]| keys.iter().all(|key| status[key] == *wanted);
    let replicas = if spec["replicas"].is_null() { &status["replicas"] } else { &spec["replicas"] };
    let (has_rolled_out, ready) = match kind {
        "Pod" => (condition(workload, "Ready")["status"] == "True" && runs_its_spec(workload), "Ready"),
        "Rollout" => {
            (status["phase"] == "Healthy" && status["availableReplicas"].as_i64() > Some(0), "Healthy")
        }
        "DaemonSet" => {
            let wanted = &status["desiredNumberScheduled"];
            (wanted.as_i64() > Some(0) && all_are(wanted, &["updatedNumberScheduled", "numberAvailable"]), "")
        }
        _ => {
            let available =
                if status["availableReplicas"].is_null() { "readyReplicas" } else { "availableReplicas" };
            (
                replicas.as_i64() > Some(0) && all_are(replicas, &["replicas", "updatedReplicas", available]),
                "Available",
            )
        }
    };
    let (ready, progress) = (condition(workload, ready), condition(workload, "Progressing"));
    let health = match () {
        () if kind != "Pod" && !is_observed(workload) => Health::Unsettled("not reconciled yet".into()),
        () if progress["reason"] == "ProgressDeadlineExceeded" || status["phase"] == "Degraded" => {
            Health::Failed("Degraded".into())
        }
        () if kind == "Deployment" && ready["status"] == "False" => Health::Failed("not available".into()),
        () if has_rolled_out => Health::Good,
        () => Health::Unsettled("not fully rolled out and ready".into()),
    };
    let pod = if kind == "Pod" { spec } else { &spec["template"]["spec"] };
    let containers = ["containers", "initContainers"].into_iter().flat_map(|key| items(&pod[key]));
    let versions = versions_among(containers.map(|it| text(&it["image"])), rule);
    // A rollout need not touch the condition of readiness, so only the end of the last one dates the version.
    let (epoch, rolled_out) = (time(&ready["lastTransitionTime"]), time(&progress["lastUpdateTime"]));
    Status {
        health,
        versions: Some(versions),
        since: epoch.and(rolled_out).and(epoch.max(rolled_out)),
        epoch,
    }
}

/// A pod's image can be changed in place, and the pod stays ready until the container restarts.
fn runs_its_spec(pod: &Value) -> bool {
    items(&pod["status"]["containerStatuses"]).all(|status| {
        let spec = items(&pod["spec"]["containers"]).find(|it| it["name"] == status["name"]);
        let tag = |it: &Value| Some(Reference::parse(text(&it["image"])).ok()?.tag()?.to_owned());
        spec.and_then(tag).zip(tag(status)).is_none_or(|(wanted, running)| wanted == running)
    })
}

/// Whether its status is about its present spec. Argo Rollouts writes the number as text.
fn is_observed(resource: &Value) -> bool {
    let number = |value: &Value| value.as_i64().or_else(|| text(value).parse().ok());
    number(&resource["status"]["observedGeneration"]) >= number(&resource["metadata"]["generation"])
}

fn versions_among<'a>(references: impl Iterator<Item = &'a str>, rule: &Rule) -> Vec<Version> {
    let mut versions = Vec::new();
    for reference in
        references.filter_map(|it| Reference::parse(it).ok()).filter(|it| it.normalized() == rule.image())
    {
        let mut version = Version::parse(reference.tag().unwrap_or_default());
        version.digest = reference.digest().map(str::to_owned);
        if !versions.contains(&version) {
            versions.push(version);
        }
    }
    versions
}

fn condition<'a>(resource: &'a Value, name: &str) -> &'a Value {
    items(&resource["status"]["conditions"]).find(|it| it["type"] == name).unwrap_or(&Value::Null)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn time(value: &Value) -> Option<i64> {
    text(value).parse::<Timestamp>().ok().map(|time| time.as_millisecond())
}

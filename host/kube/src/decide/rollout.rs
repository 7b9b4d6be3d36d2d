//! The next step of a RollingSync that Argo CD would not start by itself.
//!
//! Progress is read from the Applications alone: a sync of ours carries a mark, which Argo CD copies into
//! the status. So a new leader goes on where the last one stopped, and starts no sync twice.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tagwright_syntax::selector;

use crate::cluster::Object;
use crate::fingerprint;

/// A change that an Application is still to be synced for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pending {
    /// The Application's key.
    pub(crate) application: String,
    pub(crate) version: String,
    /// The fingerprint of its spec before the change.
    before: String,
    /// The uid of its ApplicationSet.
    pub(crate) set: String,
}

impl Pending {
    pub(crate) fn new(application: &Object, version: &str) -> Self {
        let before = fingerprint(&application.value()["spec"]);
        let set = application.owner_uids().next().unwrap_or_default().to_owned();
        Self { application: application.key.clone(), version: version.to_owned(), before, set }
    }
}

/// What to do about one Application.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Move {
    Wait,
    Sync,
    /// Its sync failed, and later steps wait until somebody has synced it.
    Halted,
    /// It runs the change, or is in no step and so is never synced.
    Done,
}

/// An Application of a set, with the changes that it is waiting for.
pub(crate) struct Member<'a> {
    pub(crate) value: Value,
    pub(crate) pending: Vec<&'a Pending>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// Argo CD has not compared the changed spec yet.
    Unseen,
    Ready,
    Underway,
    Failed,
    Healthy,
    /// It has no change of ours, and is not healthy.
    Unhealthy,
}

/// A move for each member. A step opens once all Applications of earlier steps are healthy.
pub(crate) fn next(set: &Value, members: &[Member<'_>]) -> Vec<Move> {
    let strategy = &set["spec"]["strategy"];
    let steps =
        if strategy["type"] == "RollingSync" { strategy["rollingSync"]["steps"].as_array() } else { None };
    let mut moves = vec![Move::Done; members.len()];
    let mut unplaced: Vec<_> = members.iter().zip(&mut moves).collect();
    let mut is_open = true;
    for step in steps.into_iter().flatten() {
        let placed = unplaced.extract_if(.., |(member, _)| member.is_in(step));
        let placed: Vec<_> = placed.map(|(member, next)| (member.stage(), next)).collect();
        let busy =
            placed.iter().filter(|(stage, _)| matches!(stage, Stage::Underway | Stage::Failed)).count();
        let mut room =
            if is_open { max_update(&step["maxUpdate"], placed.len()).saturating_sub(busy) } else { 0 };
        for (stage, next) in placed {
            is_open &= stage == Stage::Healthy;
            *next = match stage {
                Stage::Ready if room > 0 => Move::Sync,
                Stage::Failed => Move::Halted,
                Stage::Healthy => Move::Done,
                _ => Move::Wait,
            };
            room -= usize::from(*next == Move::Sync);
        }
    }
    moves
}

/// Whether an Application holds up the RollingSync of its `set`, whoever drives that.
pub(super) fn is_halted(application: &Object, set: &Object) -> bool {
    // The texts rule out nearly all, and spare them a parse.
    let may_be =
        [r#""phase":"Failed""#, r#""phase":"Error""#].iter().any(|it| application.json().contains(it));
    may_be && set.json().contains(r#""type":"RollingSync""#) && has_failed(&application.value()["status"])
}

fn has_failed(status: &Value) -> bool {
    matches!(status["operationState"]["phase"].as_str(), Some("Failed" | "Error"))
        && status["sync"]["status"] != "Synced"
}

/// A limit that cannot be read holds the step.
fn max_update(limit: &Value, members: usize) -> usize {
    let text = limit.as_str().map_or_else(|| limit.to_string(), str::to_owned);
    match text.strip_suffix('%').map(str::parse::<usize>) {
        _ if limit.is_null() => members,
        Some(Ok(0) | Err(_)) => 0,
        Some(Ok(percent)) => (members.saturating_mul(percent) / 100).max(1),
        None => text.parse().unwrap_or(0),
    }
}

impl Member<'_> {
    /// Tells this change's sync from all others.
    pub(crate) fn mark(&self) -> String {
        fingerprint(&self.pending)
    }

    /// Starts a sync as RollingSync would, unless any has started since the Application was read.
    pub(crate) fn sync_patch(&self) -> [Value; 3] {
        let policy = &self.value["spec"]["syncPolicy"];
        let operation = json!({
            "initiatedBy": {"username": "tagwright", "automated": true},
            "info": [{"name": "tagwright", "value": self.mark()}],
            "sync": {"syncOptions": policy["syncOptions"].as_array().unwrap_or(&Vec::new())},
            "retry": policy.get("retry").unwrap_or(&json!({"limit": 5})),
        });
        [
            json!({"op": "test", "path": "/operation", "value": null}),
            json!({"op": "test", "path": "/status/operationState", "value": self.value["status"]["operationState"]}),
            json!({"op": "add", "path": "/operation", "value": operation}),
        ]
    }

    fn is_in(&self, step: &Value) -> bool {
        selector::matches(step, |key| self.value["metadata"]["labels"][key].as_str().map(str::to_owned))
            == Ok(true)
    }

    fn stage(&self) -> Stage {
        let (status, last) = (&self.value["status"], &self.value["status"]["operationState"]);
        let time = |value: &Value| value.as_str().and_then(|text| text.parse::<Timestamp>().ok());
        // Right after a sync, the health is still that of the old pods.
        let is_healthy = status["health"]["status"] == "Healthy"
            && time(&status["reconciledAt"]) >= time(&last["finishedAt"]);
        let was_ours = last["operation"]["info"]
            .as_array()
            .into_iter()
            .flatten()
            .any(|info| info["value"] == self.mark());
        // RollingSync may have started that sync itself, and may be about to try again.
        if has_failed(status)
            && !self.pending.is_empty()
            && self.is_compared()
            && (was_ours || self.has_sources_of(&last["syncResult"]))
        {
            Stage::Failed
        } else if !self.value["operation"].is_null()
            || last["phase"] == "Running"
            || last["phase"] == "Terminating"
        {
            Stage::Underway
        } else if self.pending.is_empty() {
            if is_healthy { Stage::Healthy } else { Stage::Unhealthy }
        } else if !self.is_compared() {
            Stage::Unseen
        } else if status["sync"]["status"] == "Synced" || was_ours && last["phase"] == "Succeeded" {
            if is_healthy { Stage::Healthy } else { Stage::Underway }
        } else if status["sync"]["status"] == "OutOfSync" {
            Stage::Ready
        } else {
            Stage::Unseen
        }
    }

    /// Whether the changes have reached the spec, and the status is about that spec.
    fn is_compared(&self) -> bool {
        let (spec, compared) = (&self.value["spec"], &self.value["status"]["sync"]["comparedTo"]);
        let (text, now) = (spec.to_string(), fingerprint(spec));
        let has_arrived = |it: &&Pending| {
            it.before != now && it.version.split('@').any(|part| !part.is_empty() && text.contains(part))
        };
        self.pending.iter().all(has_arrived) && self.has_sources_of(compared)
    }

    /// Whether a part of the status holds the sources of the spec.
    fn has_sources_of(&self, part: &Value) -> bool {
        let spec = &self.value["spec"];
        let key = if essentials(&spec["sources"]).is_some() { "sources" } else { "source" };
        essentials(&spec[key]) == essentials(&part[key])
    }
}

/// A value without the empty parts, which Argo CD drops or adds as it copies a source.
fn essentials(value: &Value) -> Option<Value> {
    let kept = match value {
        Value::Object(fields) => {
            fields.iter().filter_map(|(key, it)| Some((key.clone(), essentials(it)?))).collect()
        }
        Value::Array(items) => items.iter().filter_map(essentials).collect(),
        other => other.clone(),
    };
    Some(kept).filter(|kept| ![json!(null), json!(false), json!(""), json!([]), json!({})].contains(kept))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source(tag: &str) -> Value {
        json!({"helm": {"parameters": [{"name": "image.tag", "value": tag}]}})
    }

    /// An Application in one of the states that it goes through.
    fn member<'a>(env: &str, state: &str, pending: &'a Pending) -> Member<'a> {
        let mut app = json!({
            "metadata": {"labels": {"env": env}},
            "spec": {"source": source("1.1")},
            "status": {
                "sync": {"status": "OutOfSync", "comparedTo": {"source": source("1.1")}},
                "health": {"status": "Healthy"},
                "reconciledAt": "2026-01-01T00:00:10Z",
            },
        });
        app["status"]["sync"]["comparedTo"]["source"]["kustomize"] = json!({});
        let ended = |phase, second| {
            let info = json!([{"name": "tagwright", "value": fingerprint(&[pending])}]);
            json!({"phase": phase, "finishedAt": format!("2026-01-01T00:00:{second}Z"), "operation": {"info": info}})
        };
        let status = &mut app["status"];
        match state {
            "ready" | "unchanged" => {}
            "old" | "uncompared" => {
                status["sync"] = json!({"status": "Synced", "comparedTo": {"source": source("1.0")}})
            }
            "synced" => status["operationState"] = ended("Succeeded", "05"),
            "just-synced" => status["operationState"] = ended("Succeeded", "15"),
            "failed" => status["operationState"] = ended("Failed", "05"),
            "failed-for-argo" | "failed-before" => {
                let tried = source(if state == "failed-before" { "1.0" } else { "1.1" });
                status["operationState"] = json!({"phase": "Failed", "syncResult": {"source": tried}})
            }
            "mended" => {
                (status["operationState"], status["sync"]["status"]) =
                    (ended("Failed", "05"), "Synced".into())
            }
            "starting" | "unchanged-sick" => {
                (status["operationState"], status["health"]["status"]) =
                    (ended("Succeeded", "05"), "Progressing".into())
            }
            "asked" => app["operation"] = json!({"sync": {}}),
            other => panic!("{other}"),
        }
        if state == "old" {
            app["spec"]["source"] = source("1.0");
        }
        Member { value: app, pending: Vec::from_iter((!state.starts_with("unchanged")).then_some(pending)) }
    }

    #[test]
    fn steps_open_in_order_and_within_their_limits() {
        use Move::{Done, Halted, Sync, Wait};
        let pending = Pending::new(
            &Object::sample("Application", "a", json!({"spec": {"source": source("1.0")}})),
            "1.1",
        );
        // The first is in the step `dev`, the others in `prod`, which has the limit.
        for (states, limit, want) in [
            ("old ready", json!(null), vec![Wait, Wait]),
            ("uncompared ready", json!(null), vec![Wait, Wait]),
            ("ready ready", json!(null), vec![Sync, Wait]),
            ("asked ready", json!(null), vec![Wait, Wait]),
            ("just-synced ready", json!(null), vec![Wait, Wait]),
            ("starting ready", json!(null), vec![Wait, Wait]),
            ("failed ready", json!(null), vec![Halted, Wait]),
            ("failed-for-argo ready", json!(null), vec![Halted, Wait]),
            ("failed-before ready", json!(null), vec![Sync, Wait]),
            ("mended ready", json!(null), vec![Done, Sync]),
            ("unchanged-sick ready", json!(null), vec![Wait, Wait]),
            ("unchanged ready ready", json!(null), vec![Done, Sync, Sync]),
            ("synced ready ready", json!(1), vec![Done, Sync, Wait]),
            ("synced ready starting", json!(1), vec![Done, Wait, Wait]),
            ("synced ready failed", json!("1"), vec![Done, Wait, Halted]),
            ("synced synced ready", json!(1), vec![Done, Done, Sync]),
            ("synced ready ready ready", json!("67%"), vec![Done, Sync, Sync, Wait]),
            ("synced ready ready", json!("10%"), vec![Done, Sync, Wait]),
            ("synced ready", json!(0), vec![Done, Wait]),
            ("synced ready", json!("0%"), vec![Done, Wait]),
            ("synced ready", json!("many"), vec![Done, Wait]),
        ] {
            let step = |env, limit| json!({"matchExpressions": [{"key": "env", "operator": "In", "values": [env]}], "maxUpdate": limit});
            let steps = [step("dev", &Value::Null), step("prod", &limit)];
            let set = json!({"spec": {"strategy": {"type": "RollingSync", "rollingSync": {"steps": steps}}}});
            let members = states
                .split(' ')
                .enumerate()
                .map(|(n, state)| member(if n == 0 { "dev" } else { "prod" }, state, &pending));
            assert_eq!(next(&set, &members.collect::<Vec<_>>()), want, "{states} with {limit}");
            assert_eq!(next(&set, &[member("in-no-step", "ready", &pending)]), [Done]);
        }
        assert_eq!(next(&json!({"spec": {}}), &[member("dev", "ready", &pending)]), [Done]);
    }
}

//! What a `Policy` resource asks for, and its status.

use jiff::Timestamp;
use serde_json::{Value, json};
use tagwright::{Failure, PolicyInfo, PolicyRequest, PolicyState};
use tagwright_syntax::Code;

use super::notice::printable;
use super::status::condition;
use crate::cluster::{Object, pull_secret_names};

/// A policy describes itself, and its status must still fit into an object.
const MOST_OPTIONS: usize = 100;

/// The version that serves a `Policy`.
pub(crate) struct Running<'a> {
    pub(crate) source: &'a str,
    /// None: it is not loaded, but is still the one to fall back on.
    pub(crate) info: Option<&'a PolicyInfo>,
}

/// What its spec asks for, and the version that its status says was running.
pub(crate) fn requests(object: &Object) -> (PolicyRequest, Option<PolicyRequest>) {
    let value = object.value();
    let request = |source: &str| {
        let mut request = PolicyRequest::default();
        request.namespace = object.namespace().to_owned();
        request.name = object.name().to_owned();
        request.source = source.trim().to_owned();
        request.pull_secrets = pull_secret_names(&value["spec"]).map(str::to_owned).collect();
        request
    };
    let wanted = request(value["spec"]["source"].as_str().unwrap_or_default());
    let earlier = value["status"]["source"].as_str().map(request);
    (wanted, earlier)
}

/// The merge patch that brings its status up to date. None: it is. `wanted` is the version of its spec.
pub(crate) fn status_patch(
    object: &Object,
    wanted: &PolicyState,
    running: Option<Running<'_>>,
    now: Timestamp,
) -> Option<Value> {
    let (status, reason, mut message) = match wanted {
        PolicyState::Ready(info) => {
            ("True", "Loaded", format!("rules can name this {} as `{}`", info.kind, object.name()))
        }
        PolicyState::Loading => ("Unknown", "Loading", "it is being fetched and compiled".to_owned()),
        PolicyState::Failed(failure @ Failure { code, message, help, .. }) => {
            let help = if help.is_empty() { String::new() } else { format!("; {help}") };
            ("False", reason_for(failure), format!("{code}: {message}{help}"))
        }
    };
    let (source, info) = running.map(|it| (it.source, it.info)).unzip();
    let info = info.flatten();
    if status != "True" && info.is_some() {
        message = format!("the earlier version keeps running; {message}");
    }
    let options =
        info.map(|info| Value::from_iter(info.options.iter().take(MOST_OPTIONS).map(|it| printable(it))));
    let new = json!({
        "observedGeneration": object.metadata["generation"],
        "source": source,
        "digest": source.filter(|_| info.is_some()).and_then(|source| Some(source.split_once('@')?.1)),
        "kind": info.map(|info| &info.kind),
        "summary": info.map(|info| printable(&info.summary)),
        "options": options,
        "conditions": [condition(object, ["Ready", status, reason, &printable(&message)], now)],
    });
    let old = &object.value()["status"];
    let has_changed = new.as_object().into_iter().flatten().any(|(key, value)| old[key] != *value);
    // The uid keeps the status from an object that was made again under the same name.
    has_changed.then(|| json!({"metadata": {"uid": object.uid()}, "status": new}))
}

fn reason_for(failure: &Failure) -> &'static str {
    match &failure.code {
        code if *code == Code::PolicyDenied && failure.lasting => "Denied",
        code if *code == Code::SignatureMissing => "Unsigned",
        code if code.starts_with("policy-") && *code != Code::PolicyNotFound => "Invalid",
        _ => "PullFailed",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KIND: &str = "tagwright.dev/v1/Policy";

    #[test]
    fn a_status_is_written_once_and_remembers_what_to_fall_back_on() {
        let object = |status: &Value| {
            Object::sample(KIND, "shop/mine", json!({"spec": {"source": " oci://new\n"}, "status": status}))
        };
        let failed =
            PolicyState::Failed(Failure::new(Code::PolicyNotFound, "it is \u{1b}gone").help("push it"));
        let patch = |status, second| {
            let running = Running { source: "oci://old@sha256:1", info: None };
            status_patch(&object(status), &failed, Some(running), Timestamp::from_second(second).unwrap())
        };
        let status = patch(&Value::Null, 0).unwrap()["status"].clone();
        let ready = &status["conditions"][0];
        assert_eq!(
            [&ready["reason"], &ready["message"]],
            ["PullFailed", "policy-not-found: it is ?gone; push it"]
        );
        assert_eq!(patch(&status, 60), None);
        let (wanted, earlier) = requests(&object(&status));
        assert_eq!([wanted.source, earlier.unwrap().source], ["oci://new", "oci://old@sha256:1"]);
    }
}

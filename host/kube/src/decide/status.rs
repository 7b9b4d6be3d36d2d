//! The status of an `ImageRule` or an `ImageUpdater`.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::{Value, json};
use tagwright::Status;

use super::notice::printable;
use super::outcome::Outcome;
use crate::cluster::Object;

/// The merge patch that brings a rule's status up to date. None: it is. No field tells the time of the
/// last cycle, since that would cost a write for each rule in every cycle.
pub(crate) fn patch(rule: &Object, outcomes: &[&Outcome], now: Timestamp) -> Option<Value> {
    let resources = outcomes.iter().filter(|it| it.subject.key != rule.key).map(|it| &it.resource);
    let (resources, images) = (resources.collect::<BTreeSet<_>>().len(), outcomes.len());
    let broken: Vec<_> =
        outcomes.iter().filter(|it| matches!(it.status, Status::Refused | Status::Failed)).collect();
    let message = &printable(&match broken.first() {
        Some(Outcome { alias, resource, status, code, .. }) => {
            format!(
                "{} of {images} images cannot be updated; {alias} of {resource} is {status} ({code})",
                broken.len()
            )
        }
        None => format!("images: {images}, resources: {resources}"),
    });
    let is_refused = broken.iter().any(|it| it.status == Status::Refused);
    // Image Updater's own types and reasons, so that health checks for it go on working.
    let wanted = match (rule.kind().is_image_updater(), broken.is_empty()) {
        (true, true) => vec![("Ready", true, "ReconcileSucceeded"), ("Error", false, "NoErrors"), IDLE],
        (true, false) => {
            vec![("Ready", true, "ReconcileCompletedWithErrors"), ("Error", true, "PartialErrors"), IDLE]
        }
        (false, true) if images == 0 => vec![("Ready", false, "NoMatch")],
        (false, true) => vec![("Ready", true, "Succeeded")],
        (false, false) => vec![("Ready", false, if is_refused { "Refused" } else { "Failed" })],
    };

    let (old, generation) = (&rule.value()["status"]["conditions"], &rule.metadata["generation"]);
    let status = |holds| if holds { "True" } else { "False" };
    let conditions = wanted
        .into_iter()
        .map(|(kind, holds, reason)| condition(rule, [kind, status(holds), reason, message], now));
    let conditions: Value = conditions.collect();
    let matched = if rule.kind().is_image_updater() { "applicationsMatched" } else { "resourcesMatched" };
    // Only the conditions are compared, because an older CRD drops the other fields.
    (conditions != *old).then(|| {
        json!({"status": {"observedGeneration": generation, matched: resources, "imagesManaged": images, "conditions": conditions}})
    })
}

/// A condition of an object, which keeps its time for as long as it keeps its status.
pub(super) fn condition(
    object: &Object,
    [kind, status, reason, message]: [&str; 4],
    now: Timestamp,
) -> Value {
    let old = &object.value()["status"]["conditions"];
    let same = old.as_array().into_iter().flatten().find(|it| it["type"] == kind && it["status"] == status);
    let since = same.map_or_else(|| format!("{now:.0}").into(), |it| it["lastTransitionTime"].clone());
    json!({
        "type": kind, "status": status, "reason": reason, "message": message,
        "observedGeneration": object.metadata["generation"], "lastTransitionTime": since,
    })
}

const IDLE: (&str, bool, &str) = ("Reconciling", false, "Idle");

#[cfg(test)]
mod tests {
    use super::*;

    fn status(kind: &str, old: &Value, outcomes: &[&str], second: i64) -> Option<Value> {
        let rule = Object::sample(kind, "rule", json!({"metadata": {"generation": 3}, "status": old}));
        let outcomes: Vec<_> = outcomes.iter().map(|text| Outcome::sample(text)).collect();
        patch(&rule, &Vec::from_iter(&outcomes), Timestamp::from_second(second).unwrap())
            .map(|it| it["status"].clone())
    }

    #[test]
    fn the_first_condition_sums_up() {
        for (kind, outcomes, want) in [
            ("ImageRule", &["updated 1 2", "held:paused 1 -"][..], ("True", "Succeeded")),
            ("ImageRule", &[], ("False", "NoMatch")),
            ("ImageRule", &["failed:a 1 -"], ("False", "Failed")),
            ("ImageRule", &["failed:a 1 -", "refused:b 1 -"], ("False", "Refused")),
            ("ImageUpdater", &[], ("True", "ReconcileSucceeded")),
            ("ImageUpdater", &["failed:a 1 -"], ("True", "ReconcileCompletedWithErrors")),
        ] {
            let ready = &status(kind, &Value::Null, outcomes, 0).unwrap()["conditions"][0];
            assert_eq!((ready["status"].as_str().unwrap(), ready["reason"].as_str().unwrap()), want);
        }
    }

    #[test]
    fn a_status_is_written_only_when_it_changes() {
        let first = status("ImageRule", &Value::Null, &["updated 1 2"], 0).unwrap();
        assert_eq!(status("ImageRule", &first, &["current 2 2"], 60), None);
        let since = |outcomes| {
            status("ImageRule", &first, outcomes, 60).unwrap()["conditions"][0]["lastTransitionTime"].clone()
        };
        assert_eq!(since(&["current 2 2", "current 2 2"]), "1970-01-01T00:00:00Z");
        assert_eq!(since(&["failed:a 2 -"]), "1970-01-01T00:01:00Z");
    }
}

//! The labels and selectors of a rendered resource, as far as a new tag can break them.

use serde_json::{Map, Value};

/// The API server rejects a change to the selector of these.
const FIXED_SELECTORS: [&str; 4] = ["DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"];

#[derive(Debug, Default)]
pub(super) struct Labels {
    /// The keys and values of labels that the API server would reject.
    pub(super) invalid: Vec<(String, String)>,
    /// The labels that its pods must have.
    pub(super) selector: Map<String, Value>,
    pub(super) is_selector_fixed: bool,
    /// The labels of its pods. None: it makes no pods.
    pub(super) of_pods: Option<Map<String, Value>>,
}

impl Labels {
    pub(super) fn of(resource: &Value) -> Self {
        let kind = resource["kind"].as_str().unwrap_or_default();
        let map = |pointer| resource.pointer(pointer).and_then(Value::as_object).cloned();
        let is_selector_fixed = FIXED_SELECTORS.contains(&kind);
        let selector = match kind {
            "Service" => map("/spec/selector"),
            "PodDisruptionBudget" | "Rollout" => map("/spec/selector/matchLabels"),
            _ if is_selector_fixed => map("/spec/selector/matchLabels"),
            _ => None,
        };
        let of_pods = map(if kind == "Pod" { "/metadata/labels" } else { "/spec/template/metadata/labels" });
        let mut labels =
            Self { selector: selector.unwrap_or_default(), is_selector_fixed, of_pods, invalid: Vec::new() };
        labels.invalid.extend(labels.selector.iter().filter_map(invalid));
        find_invalid(resource, &mut labels.invalid);
        labels
    }

    pub(super) fn selects(&self, other: &Self) -> bool {
        let has_all =
            |labels: &Map<_, _>| self.selector.iter().all(|(key, value)| labels.get(key) == Some(value));
        !self.selector.is_empty() && other.of_pods.as_ref().is_some_and(has_all)
    }
}

/// The parser bounds the depth.
fn find_invalid(value: &Value, found: &mut Vec<(String, String)>) {
    value.as_array().into_iter().flatten().for_each(|item| find_invalid(item, found));
    for (key, child) in value.as_object().into_iter().flatten() {
        match child.as_object().filter(|_| key == "labels" || key == "matchLabels") {
            Some(labels) => found.extend(labels.iter().filter_map(invalid)),
            None => find_invalid(child, found),
        }
    }
}

fn invalid((key, value): (&String, &Value)) -> Option<(String, String)> {
    let is_valid = value.is_null() || value.as_str().is_some_and(is_label_value);
    (!is_valid).then(|| (key.clone(), value.to_string()))
}

fn is_label_value(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric();
    text.is_empty()
        || text.len() <= 63
            && text.starts_with(is_plain)
            && text.ends_with(is_plain)
            && text.chars().all(|c| is_plain(c) || "-_.".contains(c))
}

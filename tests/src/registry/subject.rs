//! A manifest to point at a registry, and what became of it.

use serde_json::Value;

/// A Pod that runs `image` at `current`, with these `KEY=VALUE` settings, separated by spaces.
pub fn pod(image: &str, current: &str, settings: &str) -> String {
    let name = image.rsplit('/').next().unwrap_or(image);
    let settings = settings.split_whitespace().filter_map(|setting| setting.split_once('='));
    let annotations: String =
        settings.map(|(key, value)| format!("    tagwright.dev/{key}: '{value}'\n")).collect();
    format!(
        "---
apiVersion: v1
kind: Pod
metadata:
  name: {name}
  annotations:
    tagwright.dev/image-list: {name}={image}
{annotations}spec:
  containers:
    - name: {name}
      image: {image}:{current} # stays
"
    )
}

/// The updates of a plan, separated by commas: `updated TAG[@DIGEST]`, `current`, or a status and its code.
pub fn outcome(plan: &Value) -> String {
    let describe = |update: &Value| {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let digest = update["to"]["digest"].as_str().map(|digest| format!("@{digest}")).unwrap_or_default();
        match text(&update["status"]).as_str() {
            "updated" => format!("updated {}{digest}", text(&update["to"]["tag"])),
            "current" => "current".to_owned(),
            status => format!("{status} {}", text(&update["code"])),
        }
    };
    plan["updates"].as_array().into_iter().flatten().map(describe).collect::<Vec<_>>().join(", ")
}

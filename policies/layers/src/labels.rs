//! Version labels, from which tools such as Keptn learn of a release.

use serde_json::Value;
use tagwright_guest::Code;
use tagwright_guest::syntax::pointer;
use tagwright_guest::writer::Change;
use tagwright_guest::{Location, Problem, Rule, host};

use crate::files::Part;
use crate::manifest::{containers, pod_template};
use crate::{Edits, Image, Spelled, last_part};

/// The labels and annotations that show a version.
pub const KEYS: [&str; 2] = ["app.kubernetes.io/version", "keptn.sh/version"];

/// The kinds that find a workload's pods by their labels.
pub const SELECTING: [&str; 2] = ["Service", "policy/PodDisruptionBudget"];

const MAX_LABEL_LENGTH: usize = 63;

struct Label<'a> {
    key: &'static str,
    at: Location,
    shown: &'a str,
    is_annotation: bool,
    is_on_pods: bool,
}

/// Moves a workload's version labels with its changed images, and warns of those that stay.
/// `neighbours` gives other resources in sight, whose selectors may pin a label too.
pub fn follow(
    workload: &Part,
    neighbours: &dyn Fn() -> Vec<Part>,
    changes: &[&Change],
    rule: &Rule,
    edits: &mut Edits,
) {
    let (mut pinned, mut has_moved) = (Vec::new(), false);
    for label in labels(workload) {
        let followed = changes.iter().find(|change| shows(label.shown, change.place.tag.as_deref()));
        let Some(change) = followed.or(changes.first()) else { return };
        let new = respell(label.shown, &change.tag);
        if new == label.shown || edits.touches(&label.at) {
            continue;
        }
        let is_selectable = label.is_on_pods && !label.is_annotation;
        let others = if is_selectable { neighbours() } else { Vec::new() };
        if let Some(other) =
            [workload].into_iter().chain(&others).find(|it| is_selectable && pins(it, &label))
        {
            let why =
                format!("the selector of {} {} pins it", other.text("/kind"), other.text("/metadata/name"));
            drift(&label, &why, "take the version out of the selector");
            pinned.push(label);
        } else if !label.is_annotation && !is_label_value(&new) {
            let why = format!("`{new}` is no valid label value");
            drift(&label, &why, "show the version in an annotation, which holds any text");
        } else if let Some(other) = shown_container(workload, label.shown, rule)
            && (followed.is_none() || is_sidecar(workload, rule))
        {
            let why = format!("it shows the tag of the container {other}");
            drift(&label, &why, "nothing needs doing if the label is meant for that container");
        } else if followed.is_none() && !rule.is_on("sync-version-label") {
            let help = format!("to set it anyway, add `{}: \"true\"`", rule.annotation("sync-version-label"));
            drift(&label, "it did not show the old tag", &help);
        } else {
            edits.set(&label.at, new);
            has_moved = true;
        }
    }
    if has_moved {
        pinned.iter().for_each(|label| hold(workload, label, edits));
    }
}

/// Sets a pinned label to its current value. This matters only if the label is a YAML alias of one that
/// moves, which it would otherwise follow.
fn hold(workload: &Part, label: &Label, edits: &mut Edits) {
    let in_selector = pointer::join("/spec/selector/matchLabels", label.key);
    if workload.text(&in_selector) == label.shown {
        edits.set(&workload.at.descend(&in_selector), label.shown);
    }
    edits.set(&label.at, label.shown);
}

/// Warns of a workload's labels that showed the old tag, when its manifest is not what changes.
pub fn left_behind(workload: &Part, change: &Change, help: &str) {
    for label in labels(workload) {
        if is_left_behind(label.shown, change) {
            drift(&label, "the tag is set outside this manifest", help);
        }
    }
}

/// Whether a label shows a change's old tag, and not its new one.
pub fn is_left_behind(label: &str, change: &Change) -> bool {
    shows(label, change.place.tag.as_deref()) && !shows(label, Some(&change.tag))
}

/// Warns that a label stays as it is shown.
pub fn warn(key: &str, shown: &str, why: &str, help: &str, at: &Location) {
    host::warn(
        Problem::new(Code::VersionLabelDrift, format!("{key} stays `{shown}`: {why}")).help(help).at(at),
    );
}

/// The container of another image whose tag a label shows. A sidecar must not take that label over.
fn shown_container(workload: &Part, label: &str, rule: &Rule) -> Option<String> {
    let is_shown = |it: Spelled| !Image::of(rule).is(it.name) && shows(label, it.version().tag.as_deref());
    let found = containers(workload).into_iter().find(|it| Spelled::parse(&it.image).is_some_and(is_shown));
    found.map(|container| container.name)
}

/// Whether another image runs in the container that is named like the workload.
fn is_sidecar(workload: &Part, rule: &Rule) -> bool {
    let main =
        containers(workload).into_iter().find(|it| !it.is_init && it.name == workload.text("/metadata/name"));
    main.is_some_and(|main| Image::of(rule).in_reference(&main.image).is_none())
}

/// The resources among these whose selectors may pin a label.
pub fn selecting<'a>(resources: impl IntoIterator<Item = &'a Part>) -> Vec<Part> {
    let selects = |resource: &&Part| SELECTING.iter().any(|kind| last_part(kind) == resource.text("/kind"));
    resources.into_iter().filter(selects).cloned().collect()
}

/// The tag as a label that shows `old` would spell it: with its `v`, or without.
pub fn respell(old: &str, tag: &str) -> String {
    match (number(old), number(tag)) {
        (Some(_), Some(number)) if old.starts_with('v') => format!("v{number}"),
        (Some(_), Some(number)) => number.to_owned(),
        _ => tag.to_owned(),
    }
}

/// Whether a label shows a tag, a leading `v` aside.
pub fn shows(label: &str, tag: Option<&str>) -> bool {
    tag.is_some_and(|tag| number(label).unwrap_or(label) == number(tag).unwrap_or(tag))
}

/// Whether Kubernetes takes this as a label's value.
pub fn is_label_value(text: &str) -> bool {
    let plain = |c: char| c.is_ascii_alphanumeric();
    text.len() <= MAX_LABEL_LENGTH && text.starts_with(plain) && text.ends_with(plain)
}

fn number(version: &str) -> Option<&str> {
    Some(version.strip_prefix('v').unwrap_or(version))
        .filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

fn labels(workload: &Part) -> Vec<Label<'_>> {
    let Some(template) = pod_template(workload) else { return Vec::new() };
    let mut owners = vec!["", "/spec/jobTemplate", template];
    owners.retain(|owner| template.starts_with(owner));
    owners.dedup();
    let mut found = Vec::new();
    for owner in owners {
        for (map, is_annotation) in [("labels", false), ("annotations", true)] {
            for key in KEYS {
                let pointer = pointer::join(&format!("{owner}/metadata/{map}"), key);
                if let Some(shown) = workload.json.pointer(&pointer).and_then(Value::as_str) {
                    let at = workload.at.descend(&pointer);
                    found.push(Label { key, at, shown, is_annotation, is_on_pods: owner == template });
                }
            }
        }
    }
    found
}

fn pins(resource: &Part, label: &Label) -> bool {
    let selector = &resource.json["spec"]["selector"];
    let lists_it = |expression: &Value| {
        expression["key"] == label.key
            && expression["operator"] == "In"
            && expression["values"].as_array().is_some_and(|values| values.iter().any(|v| v == label.shown))
    };
    // A Service's selector is the map of labels itself.
    [selector, &selector["matchLabels"]].iter().any(|labels| labels[label.key] == label.shown)
        || selector["matchExpressions"].as_array().is_some_and(|all| all.iter().any(lists_it))
}

fn drift(label: &Label, why: &str, help: &str) {
    warn(label.key, label.shown, why, help, &label.at);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_keeps_its_v() {
        for (old, tag, want) in [
            ("1.0.0", "1.2.0", "1.2.0"),
            ("v1.0.0", "1.2.0", "v1.2.0"),
            ("1.0.0", "v1.2.0", "1.2.0"),
            ("v1.0.0", "v1.2.0", "v1.2.0"),
            ("vivid", "1.2.0", "1.2.0"),
            ("v1.0.0", "main-7", "main-7"),
        ] {
            assert_eq!(respell(old, tag), want, "{old} to {tag}");
        }
    }
}

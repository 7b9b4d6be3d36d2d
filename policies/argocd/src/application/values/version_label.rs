//! Version labels that a chart takes from its values or from `appVersion`, which Keptn reads to tell a new
//! release.

use tagwright_guest::Code;
use tagwright_guest::writer::documents::Query;
use tagwright_guest::writer::{Change, rendering};
use tagwright_guest::{Problem, host};
use tagwright_layers::helm::{self, KeySet, Rendered, Setting, Tree};
use tagwright_layers::{Edits, Key, Step, labels};

use super::stack::Stack;

/// Warns of labels in the values that show the old tag, and are not among the `assigned` keys.
pub(super) fn warn_of_values(stack: &Stack, change: &Change, assigned: &[Key]) {
    for label in labels::KEYS {
        warn_of_label(stack, label, change, assigned);
    }
}

fn warn_of_label(stack: &Stack, label: &str, change: &Change, assigned: &[Key]) {
    stack.values.effective.walk_matching(Query::Words(label), &mut |path, value, _| {
        let Some(shown) = value.text().filter(|shown| labels::is_left_behind(shown, change)) else { return };
        let key = Key::from(path);
        if key.name() == Some(label) && !assigned.contains(&key) {
            let at = stack.values.layers.get(value.layer).and_then(|layer| layer.body.location(&key));
            let (help, at) = (stack.scope.also_set_help(&key), at.as_ref().unwrap_or(&stack.source.spec.at));
            labels::warn(label, shown, "the values set it apart from the tag", &help, at);
        }
    });
}

/// Moves `appVersion` with the tag if asked to, or else warns that the label stays behind.
pub(super) fn follow_app_version(
    stack: &Stack,
    rendered: Option<&Rendered>,
    written: &[(KeySet, Vec<Setting>)],
    change: &Change,
    edits: &mut Edits,
) {
    let (scope, values) = (stack.scope, &stack.values.effective);
    let syncs = scope.rule.is_on("sync-version-label");
    let uses_keptn = || mentions_keptn(values) || mentions_keptn(&Tree::of(&scope.app, 0));
    if stack.chart.0.is_empty() || !stack.has_templates() || !(syncs || uses_keptn()) {
        return;
    }
    let key_sets: Vec<_> = written.iter().map(|(key_set, _)| key_set).collect();
    let settings: Vec<_> = written.iter().flat_map(|(_, settings)| settings).cloned().collect();
    let sets_label =
        settings.iter().any(|(key, _)| key.name().is_some_and(|name| labels::KEYS.contains(&name)));
    for key_set in &key_sets {
        let Some(chart) = stack.chart.owner(&key_set.version) else { continue };
        let (Some(old), Some(manifest)) = (chart.app_version(), &chart.manifest) else { continue };
        let new = labels::respell(old, &change.tag);
        if new == old || sets_label && !syncs {
            continue;
        }
        let message = match rendered.map(|rendered| label_that_stays(rendered, &settings, old)) {
            Some(None) => continue,
            Some(Some(label)) => {
                format!("{label} stays `{old}`, as `appVersion` does, so Keptn will see no new version")
            }
            None => format!(
                "`appVersion` stays `{old}`, so Keptn will see no new version if the version label comes from it"
            ),
        };
        let bystanders = helm::default_tags(values, &key_sets);
        let bystander =
            bystanders.iter().find(|key| stack.chart.owner(key).is_some_and(|it| it.folder == chart.folder));
        let sync = scope.annotation("sync-version-label", "\"true\"");
        let help = match bystander {
            Some(key) => {
                format!("`{key}` is empty, so that image would move with `appVersion`; give it a tag first")
            }
            None if !labels::is_label_value(&new) => format!("`{new}` is no valid label value"),
            None if !scope.target.is_git() => {
                format!(
                    "take the label from `{}` in the template, or use the git method with {sync}",
                    key_set.version
                )
            }
            None if !syncs => format!("add {sync} to move `appVersion` with the tag"),
            None => {
                edits.set(&manifest.at.key("appVersion"), new);
                continue;
            }
        };
        host::warn(
            Problem::new(Code::VersionLabelDrift, message).help(help).at(&manifest.at.key("appVersion")),
        );
    }
}

/// A version label that still shows `appVersion` with the new values in place.
fn label_that_stays(rendered: &Rendered, settings: &[Setting], app_version: &str) -> Option<&'static str> {
    let mut trial = rendered.trial(settings);
    trial.kinds.push("*".to_owned());
    let resources = rendering::render(trial).ok()?.resources;
    let metadata = resources.iter().flat_map(|it| [&it["metadata"], &it["spec"]["template"]["metadata"]]);
    let mut maps = metadata.flat_map(|it| [&it["labels"], &it["annotations"]]);
    maps.find_map(|map| {
        labels::KEYS.into_iter().find(|label| labels::shows(app_version, map[label].as_str()))
    })
}

fn mentions_keptn(tree: &Tree) -> bool {
    let mut found = false;
    tree.walk_matching(Query::Words("keptn"), &mut |path, value, _| {
        found |= matches!(path.last(), Some(Step::Name(name)) if name == "keptn" || name.contains("keptn.sh"))
            || value.text().is_some_and(|text| text.contains("keptn.sh"));
    });
    found
}

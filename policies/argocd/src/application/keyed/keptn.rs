//! Version labels that a chart takes from its values or from `appVersion`, which Keptn reads to tell a new release.

use tagwright_guest::writer::Change;
use tagwright_guest::{Problem, host};
use tagwright_layers::helm::{self, Site, Tree};
use tagwright_layers::{Edits, Key, Step, labels};

use super::Keyed;

impl Keyed<'_> {
    /// Warns of labels in the values that show the old tag, and are not among the `assigned` keys.
    pub(super) fn warn_of_labels(&self, change: &Change, assigned: &[Key]) {
        self.values.effective.walk(&mut |path, value, _| {
            let Some(shown) = value.text().filter(|shown| labels::is_left_behind(shown, change)) else {
                return;
            };
            let key = Key::from(path);
            let label = key.name().filter(|name| labels::KEYS.contains(name) && !assigned.contains(&key));
            let at = self.values.layers.get(value.layer).and_then(|layer| layer.body.location(&key));
            if let Some(label) = label {
                let help = self.scope.also_set_help(&key);
                labels::warn(
                    label,
                    shown,
                    "the values set it apart from the tag",
                    &help,
                    at.as_ref().unwrap_or(&self.source.spec.at),
                );
            }
        });
    }

    /// Moves `appVersion` with the tag if asked to, or else warns that the label stays behind.
    /// `assigned` are all the keys that take the change.
    pub(super) fn follow_app_version(
        &self,
        changed: &[(&Site, &Change)],
        assigned: &[Key],
        edits: &mut Edits,
    ) {
        let (scope, values) = (self.scope, &self.values.effective);
        let syncs = scope.rule.is_on("sync-version-label");
        if self.chart.0.is_empty()
            || !(syncs || mentions_keptn(values) || mentions_keptn(&Tree::new(&scope.app.json, 0)))
        {
            return;
        }
        let sets_label =
            assigned.iter().any(|key| key.name().is_some_and(|name| labels::KEYS.contains(&name)));
        for (site, change) in changed {
            let Some(chart) = self.chart.owner(&site.version) else { continue };
            let (Some(old), Some(manifest)) = (chart.app_version(), &chart.manifest) else { continue };
            let new = labels::respell(old, &change.tag);
            if new == old || sets_label && !syncs {
                continue;
            }
            let Some((label, template)) = chart.label_from_app_version(assigned) else { continue };
            let sites: Vec<_> = changed.iter().map(|(site, _)| *site).collect();
            let riders = helm::default_tags(values, &sites);
            let rider = riders
                .iter()
                .find(|key| self.chart.owner(key).is_some_and(|owner| owner.folder == chart.folder));
            let sync = scope.annotation("sync-version-label", "\"true\"");
            let help = match rider {
                Some(key) => format!(
                    "`{key}` is empty, so that image would move with `appVersion`; give it a tag first"
                ),
                None if !labels::is_label_value(&new) => format!("`{new}` is no valid label value"),
                None if !scope.target.is_git() => format!(
                    "take the label from `{}` in that template, or use the git method with {sync}",
                    site.version
                ),
                None if !syncs => format!("add {sync} to move `appVersion` with the tag"),
                None => {
                    edits.set(&manifest.at.key("appVersion"), new);
                    continue;
                }
            };
            let message = format!(
                "{label} stays `{old}`: {template} takes it from `appVersion`, so Keptn will see no new version"
            );
            host::warn(
                Problem::new("version-label-drift", message).help(help).at(&manifest.at.key("appVersion")),
            );
        }
    }
}

fn mentions_keptn(tree: &Tree) -> bool {
    let mut found = false;
    tree.walk(&mut |path, value, _| {
        found |= matches!(path.last(), Some(Step::Name(name)) if name == "keptn" || name.contains("keptn.sh"))
            || value.text().is_some_and(|text| text.contains("keptn.sh"));
    });
    found
}

//! The steps of a RollingSync, read as a way to write `after`: each Application follows those of earlier steps.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::{Value, json};
use tagwright_syntax::selector;
use tagwright_syntax::settings::Key;

use super::expand::Expanded;
use super::job::Job;
use crate::documents::{Library, Metadata, Resource};
use crate::sandbox::Subject;

/// For each Application in a later step, the names in the earlier ones, with commas between them.
#[derive(Default)]
pub(super) struct Steps {
    /// By the Application's input.
    of_inputs: HashMap<u32, Arc<str>>,
    /// By the input of the ApplicationSet, and the name that it generates.
    of_generated: HashMap<(u32, String), Arc<str>>,
}

impl Steps {
    /// `expanded` has an item for each input.
    pub(super) fn read(library: &Library, expanded: &[Expanded]) -> Self {
        let mut steps = Self::default();
        for ((input, set), expanded) in library.resources().zip(expanded) {
            if set.metadata.id.group_kind() == "argoproj.io/ApplicationSet" {
                steps.add(library, input, set, expanded);
            }
        }
        steps
    }

    pub(super) fn before(&self, input: u32, subject: &Subject) -> Option<Arc<str>> {
        match &subject.metadata {
            Some(generated) => self.of_generated.get(&(input, generated.id.name.clone())).cloned(),
            None => self.of_inputs.get(&input).cloned(),
        }
    }

    fn add(&mut self, library: &Library, input: u32, set: &Resource, expanded: &Expanded) {
        let at = set.location.descend("/spec/strategy").pointer;
        let strategy = library.document(set).and_then(|it| set.deployed(it, None).get(&at, &[]).ok()?);
        let Some(strategy) = strategy.map(|it| it.value).filter(|it| it["type"] == "RollingSync") else {
            return;
        };
        let owned: HashMap<_, _> = library.owned_by(set).map(|it| (&it.1.metadata.id.name, it)).collect();
        let generated = expanded.subjects.iter().filter(|(it, _)| it.stop.is_none());
        // As for Argo CD, the labels of the template count over those of the live Application.
        let members =
            owned.values().map(|(_, it)| &it.metadata).chain(generated.flat_map(|(it, _)| &it.metadata));
        let mut unplaced: BTreeMap<_, _> = members.map(|it| (&it.id.name, it)).collect();
        let mut earlier = Vec::<&str>::new();
        for step in strategy["rollingSync"]["steps"].as_array().into_iter().flatten() {
            let before = (!earlier.is_empty()).then(|| Arc::<str>::from(earlier.join(",")));
            for (name, _) in unplaced.extract_if(.., |_, member| is_in(step, member)) {
                earlier.push(name);
                self.of_inputs.extend(owned.get(name).map(|(input, _)| *input).zip(before.clone()));
                self.of_generated.extend(before.clone().map(|before| ((input, name.clone()), before)));
            }
        }
    }
}

fn is_in(step: &Value, member: &Metadata) -> bool {
    // Kubernetes rejects `NotIn` without values. For Argo CD it excludes nothing.
    let counts = |it: &&Value| it["operator"] != "NotIn" || !it["values"][0].is_null();
    let expressions: Vec<_> =
        step["matchExpressions"].as_array().into_iter().flatten().filter(counts).collect();
    selector::matches(&json!({"matchExpressions": expressions}), |key| {
        member.labels.get(key)?.as_str().map(str::to_owned)
    }) == Ok(true)
}

impl Job {
    /// The way out when it shares a value with a job that wants another version.
    pub(super) fn how_to_part_from(&self, other: &Self) -> &'static str {
        let follows = |later: &Self, earlier: &Self| {
            later
                .rule
                .get(Key::EarlierSteps)
                .is_some_and(|names| names.split(',').any(|it| it == earlier.origin.id.name))
        };
        match follows(self, other) || follows(other, self) {
            true => {
                "give each step of the RollingSync a value of its own, since Argo CD may sync a later step first; \
                     to accept that, set `ignore-steps`"
            }
            false => "give each a value of its own, or the same settings",
        }
    }
}

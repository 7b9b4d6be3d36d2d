//! Rendering a source with made-up values for its `helmCharts`.
//!
//! kustomize has no `--set`, so each chart gets them as one more of its `additionalValuesFiles`.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tagwright_guest::writer::documents;
use tagwright_guest::writer::rendering::{Mount, Source};
use tagwright_guest::{Path, Problem};

use super::{FILE_NAMES, Given, HelmChart, charts, mounts};
use crate::Key;
use crate::files::{self, Part};
use crate::helm::{Carrier, Rendered};

/// The kustomizations of some charts, by their names among the mounts.
#[derive(Debug, Default)]
struct Kustomizations(BTreeMap<String, Kustomization>);

#[derive(Debug)]
struct Kustomization {
    json: Value,
    /// The charts by their index in `helmCharts`, each with the key under which its values stand.
    charts: Vec<(usize, Key)>,
}

/// Prepares a declared source for experiments with the values of some charts. Each chart's values go under
/// its key, like a subchart's, so that one render tries them all. Err: why it cannot be rendered.
pub fn inflate(source: &Source, charts: &[(Key, &HelmChart)]) -> Result<Rendered, Problem> {
    let (mut kustomizations, mut values) = (Kustomizations::default(), json!({}));
    for (key, chart) in charts {
        let Some(file) = files::file_of(&chart.item.at) else { continue };
        let stored = unedited(file);
        let item = Part { json: stored["helmCharts"][chart.index].clone(), at: chart.item.at.clone() };
        let Some(own) = key.make(&mut values) else { continue };
        for given in charts::given_values(&item, &chart.folder) {
            let layer = match given {
                Given::Inline(part) => part.json,
                Given::File(file) => mounted(source, &mounts::name_of(&file)).unwrap_or_default(),
            };
            if layer.is_object() {
                merge(own, layer);
            }
        }
        let names = FILE_NAMES.map(|name| mounts::name_of(&files::child(&chart.folder, name)));
        let Some((name, mut json)) =
            names.into_iter().find_map(|it| Some((it.clone(), mounted(source, &it)?)))
        else {
            continue;
        };
        // An amended kustomization holds this run's edits.
        json.get_mut("helmCharts").into_iter().for_each(|items| items.clone_from(&stored["helmCharts"]));
        let entry = kustomizations.0.entry(name).or_insert(Kustomization { json, charts: Vec::new() });
        entry.charts.push((chart.index, key.clone()));
    }
    Rendered::carried(&source.name, values, Box::new(kustomizations))
}

impl Carrier for Kustomizations {
    fn mounts(&self, values: &Value) -> Vec<Mount> {
        let mut mounts = Vec::new();
        for (name, Kustomization { json, charts }) in &self.0 {
            let (folder, mut json) = (name.rsplit_once('/').unwrap_or_default().0, json.clone());
            for (index, key) in charts {
                let item = json.pointer_mut(&format!("/helmCharts/{index}")).and_then(Value::as_object_mut);
                let Some((item, own)) = item.zip(values.pointer(&key.pointer())) else { continue };
                let file = format!("tagwright-trial-{index}.yaml");
                mounts.push(Mount::Text(format!("{folder}/{file}"), own.to_string()));
                let list = item.entry("additionalValuesFiles").or_insert(Value::Null);
                *list = list.as_array().into_iter().flatten().cloned().chain([file.into()]).collect();
            }
            mounts.push(Mount::Text(name.clone(), json.to_string()));
        }
        mounts
    }
}

/// What a source has under a name.
fn mounted(source: &Source, wanted: &str) -> Option<Value> {
    source.mounts.iter().find_map(|mount| match mount {
        Mount::Stored(name, file) => (name == wanted).then(|| unedited(file)),
        Mount::Text(name, text) => (name == wanted).then(|| serde_json::from_str(text).unwrap_or_default()),
        Mount::Value(..) => None,
    })
}

/// A file as renders see it, so that all images of a source make the same trials.
fn unedited(file: &Path) -> Value {
    let text = documents::text(std::slice::from_ref(file)).pop().and_then(Result::ok).flatten();
    text.and_then(|text| documents::parse(&text).ok()).unwrap_or_default().json
}

fn merge(lower: &mut Value, higher: Value) {
    match (lower, higher) {
        (Value::Object(lower), Value::Object(higher)) => {
            for (name, value) in higher {
                merge(lower.entry(name).or_insert(Value::Null), value);
            }
        }
        (lower, higher) => *lower = higher,
    }
}

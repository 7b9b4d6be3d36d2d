//! What the charts of a render say of themselves.

use std::collections::BTreeSet;

use serde_json::Value;
use tagwright_facts::render::ChartFacts;

use super::dependencies::read;
use crate::files::{self, Files, text_at};

/// Those of a chart that is whole. The top one counts only if it was pulled: otherwise its values are the user's.
pub(crate) fn describe(chart: &Files, was_pulled: bool) -> Vec<ChartFacts> {
    let mut all = Vec::new();
    add(chart, Vec::new(), &mut all);
    all.split_off(usize::from(!was_pulled))
}

fn add(chart: &Files, key: Vec<String>, all: &mut Vec<ChartFacts>) {
    let manifest = read(chart, "Chart.yaml");
    let mut facts = ChartFacts::default();
    text_at(&manifest, "name").clone_into(&mut facts.name);
    facts.defaults = read(chart, "values.yaml").to_string().into();
    facts.link = manifest["sources"][0].as_str().or(manifest["home"].as_str()).map(str::to_owned);
    facts.key.clone_from(&key);
    all.push(facts);

    let (vendored, requirements) = (files::below(chart, "charts"), read(chart, "requirements.yaml"));
    let declared: Vec<&Value> = [&manifest, &requirements]
        .into_iter()
        .filter_map(|it| it["dependencies"].as_array())
        .flatten()
        .collect();
    let folders: BTreeSet<_> = vendored.keys().filter_map(|name| Some(name.split_once('/')?.0)).collect();
    for subchart in folders.into_iter().map(|folder| files::below(&vendored, folder)) {
        let name = text_at(&read(&subchart, "Chart.yaml"), "name").to_owned();
        let aliases =
            declared.iter().filter(|it| it["name"] == name).map(|it| it["alias"].as_str().unwrap_or(&name));
        let aliases: BTreeSet<_> = aliases.collect();
        for alias in if aliases.is_empty() { BTreeSet::from([name.as_str()]) } else { aliases } {
            add(&subchart, [&key[..], &[alias.to_owned()]].concat(), all);
        }
    }
}

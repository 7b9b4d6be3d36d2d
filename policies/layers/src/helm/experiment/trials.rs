//! Rendering a chart with made-up values.

use serde_json::{Value, json};
use tagwright_guest::writer::rendering::{self, ImageUse, Mount, Trial};

use crate::helm::Rendered;
use crate::{Key, Step};

/// Into how many parts a rejected trial is cut. The parts are rendered at once, so more save rounds.
const PARTS: usize = 4;
/// A chart that rejects more than this is not worth the renders.
const MOST_PARTS: usize = 24;
const LISTS_FILE: &str = "trial/lists.yaml";

/// A key, and the text that it gets on trial.
pub type Setting = (Key, String);

/// Renders the chart with the settings, leaving out those that the chart rejects. Returns the rendered images
/// and the rejected keys.
pub(super) fn run(rendered: &Rendered, settings: &[Setting]) -> (Vec<ImageUse>, Vec<Key>) {
    if let Ok(output) = rendering::render(rendered.trial(settings)) {
        return (output.uses, Vec::new());
    }
    let rejected = rejected_among(rendered, settings);
    let rest: Vec<_> = settings.iter().filter(|(key, _)| !rejected.contains(key)).cloned().collect();
    (rendering::render(rendered.trial(&rest)).unwrap_or_default().uses, rejected)
}

fn rejected_among(rendered: &Rendered, settings: &[Setting]) -> Vec<Key> {
    let (mut failing, mut rejected) = (vec![settings], Vec::new());
    while !failing.is_empty() {
        let is_final = |part: &mut &[Setting]| part.len() <= 1;
        rejected.extend(failing.extract_if(.., is_final).flatten());
        let parts: Vec<_> = failing.iter().flat_map(|part| part.chunks(part.len().div_ceil(PARTS))).collect();
        if parts.len() > MOST_PARTS {
            rejected.extend(parts.into_iter().flatten());
            break;
        }
        let outputs = rendering::render_all(parts.iter().map(|part| rendered.trial(part)).collect());
        failing =
            parts.into_iter().zip(outputs).filter(|(_, output)| output.is_err()).map(|it| it.0).collect();
    }
    rejected.into_iter().map(|(key, _)| key.clone()).collect()
}

impl Rendered {
    /// The source with some keys set over all its layers.
    pub fn trial(&self, settings: &[Setting]) -> Trial {
        let mut trial = Trial::of(&self.source);
        let mut lists = Value::Null;
        settings.iter().for_each(|(key, _)| self.repeat_list(key, &mut lists));
        if let Some(carrier) = &self.carrier {
            let mut values = lists;
            for (key, text) in settings {
                key.make(&mut values).into_iter().for_each(|destination| *destination = text.as_str().into());
            }
            trial.mounts = carrier.mounts(&values);
            return trial;
        }
        // A schema has no say in what a key does, and the proof of the real write checks it.
        trial.options.push(("skip-schema".to_owned(), "true".to_owned()));
        trial
            .options
            .extend(settings.iter().map(|(key, text)| ("set-string".to_owned(), format!("{key}={text}"))));
        if !lists.is_null() {
            trial.mounts.push(Mount::Text(LISTS_FILE.to_owned(), lists.to_string()));
            trial.options.push(("values".to_owned(), LISTS_FILE.to_owned()));
        }
        trial
    }

    /// An index goes into a list only if the user gave that list. It would replace one of the chart's.
    fn repeat_list(&self, key: &Key, lists: &mut Value) {
        let Some(depth) = key.steps().iter().position(|step| matches!(step, Step::Index(_))) else { return };
        let list = key.prefix(depth);
        if let Some(destination) = list.make(lists) {
            *destination = self.json.pointer(&list.pointer()).cloned().unwrap_or(json!([]));
        }
    }
}

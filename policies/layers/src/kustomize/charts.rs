//! The values that an item of `helmCharts` gives to Helm.

use std::rc::Rc;

use tagwright_guest::writer::Change;
use tagwright_guest::{Path, Problem};

use super::library::resolve;
use super::{Cause, Library, Usage};
use crate::files::{self, Part};
use crate::helm::{Body, KeySet, Layer, Reached, Rendered, Values, find};
use crate::{Edits, Image, Key};

/// An item of `helmCharts`.
#[derive(Clone, Debug)]
pub struct HelmChart {
    /// That of its kustomization.
    pub(super) folder: Path,
    pub(super) index: usize,
    pub(super) item: Part,
}

/// One source of a chart's values.
#[derive(Clone, Debug)]
pub enum Given {
    /// `valuesInline`.
    Inline(Part),
    /// `valuesFile`, or one of `additionalValuesFiles`.
    File(Path),
}

/// The values that a chart gets beside those of one file, lowest first.
#[derive(Clone, Debug)]
pub struct ChartValues {
    /// The chart.
    pub chart: HelmChart,
    /// Those that the file beats.
    pub below: Vec<Given>,
    /// Those that beat it.
    pub above: Vec<Given>,
}

/// Where a chart's values give an image its version.
#[derive(Debug)]
pub struct ChartKeySet {
    pub(super) values: Rc<Values<()>>,
    /// The layer that takes the tag.
    pub(super) layer: usize,
    pub(super) finding: Finding,
    /// The reference that they give.
    pub(super) reference: String,
}

/// How the keys are known.
#[derive(Debug)]
pub(super) enum Finding {
    /// The values or the rule name them.
    Named(KeySet),
    /// An experiment, in which the chart's values stood under `chart`. The rule may name a `digest` key.
    Tried { rendered: Rc<Rendered>, reached: Rc<Reached>, chart: Key, digest: Option<Key> },
}

impl HelmChart {
    /// The values that the chart is given. If it has none, an empty `valuesInline` layer is added, so that a
    /// first key has a destination.
    pub(super) fn values(&self, library: &Library) -> Rc<Values<()>> {
        let part = |given| match given {
            Given::Inline(part) => Some(part),
            Given::File(file) => library.manifests(&file).ok()?.first().map(|part| Part::clone(part)),
        };
        let mut given = given_values(&self.item, &self.folder);
        if given.is_empty() {
            given.push(Given::Inline(inline(&self.item)));
        }
        let layer = |part| Layer { name: String::new(), body: Body::Values(part), origin: () };
        let parts = given.into_iter().filter_map(part).filter(|part| !part.is_encrypted());
        Rc::new(Values::new(parts.map(layer).collect()))
    }
}

impl ChartValues {
    /// None: the chart takes nothing from the file.
    pub(super) fn around(file: &Path, chart: HelmChart) -> Option<Self> {
        let mut below = given_values(&chart.item, &chart.folder);
        let own =
            below.iter().rposition(|it| matches!(it, Given::File(path) if files::same_file(path, file)))?;
        let above = below.split_off(own + 1);
        below.pop();
        Some(Self { chart, below, above })
    }
}

impl ChartKeySet {
    /// Makes the values give the change's version.
    pub fn write(&self, image: Image, change: &Change, edits: &mut Edits) -> Result<(), Problem> {
        let settings = match &self.finding {
            Finding::Named(key_set) => key_set.assignments(&self.values.effective, image, change),
            Finding::Tried { rendered, reached, chart, digest } => {
                let settings = rendered.settings(image, reached, digest.as_ref(), change)?;
                settings.into_iter().filter_map(|(key, text)| Some((key.under(chart)?, text))).collect()
            }
        };
        for (key, text) in settings {
            // A further key goes beside the tag, unless a higher layer decides it.
            let layer = self.values.ruler(&key).unwrap_or_default().max(self.layer);
            if let Some(at) = self.values.layers.get(layer).and_then(|layer| layer.body.location(&key)) {
                edits.replace(&at, self.values.effective.text_at(&key), &text);
            }
        }
        Ok(())
    }
}

fn inline(chart: &Part) -> Part {
    Part { at: chart.at.key("valuesInline"), json: chart.json["valuesInline"].clone() }
}

/// The values of an item of `helmCharts` in a folder's kustomization, lowest first.
pub fn given_values(chart: &Part, folder: &Path) -> Vec<Given> {
    let named = |name: &str| resolve(folder, name).ok().flatten().map(Given::File);
    let main = named(chart.text("/valuesFile"));
    let inline = inline(chart);
    let inline = inline.json.as_object().is_some_and(|map| !map.is_empty()).then_some(Given::Inline(inline));
    let first = match chart.text("/valuesMerge") {
        "replace" => [inline.or(main), None],
        "merge" => [inline, main],
        _ => [main, inline],
    };
    let additional = chart.items("/additionalValuesFiles").map(|item| named(item.text("")));
    first.into_iter().chain(additional).flatten().collect()
}

/// One for each place where a chart's values name the image with a version.
pub(super) fn usages(chart: &HelmChart, library: &Library, image: Image) -> Vec<Usage> {
    let values = chart.values(library);
    find(&values.effective, image)
        .key_sets
        .into_iter()
        .filter_map(|key_set| usage(chart, &values, key_set, image))
        .collect()
}

/// None: the key set shows no tag.
pub(super) fn usage(
    chart: &HelmChart,
    values: &Rc<Values<()>>,
    key_set: KeySet,
    image: Image,
) -> Option<Usage> {
    let (shown, layer) = (key_set.shown(&values.effective)?, layer_for(values, &key_set.version));
    let at = values.layers.get(layer)?.body.location(&key_set.version)?;
    let name = key_set.reference(&values.effective).map(|it| it.name).filter(|name| image.is(name));
    let mut usage = Usage::unseen(name.unwrap_or(image.written));
    let pin = shown.digest.or_else(|| key_set.shown_digest(&values.effective));
    let pin = pin.map(|digest| format!("@{digest}")).unwrap_or_default();
    let reference = format!("{}:{}{pin}", usage.name(), shown.tag?);
    let key_set = ChartKeySet {
        values: values.clone(),
        layer,
        finding: Finding::Named(key_set),
        reference: reference.clone(),
    };
    usage.set(reference, &chart.folder, at, Cause::Values(Rc::new(key_set)));
    Some(usage)
}

/// The layer that decides a key or the list around it, or else the highest.
pub(super) fn layer_for(values: &Values<()>, key: &Key) -> usize {
    let of_list = || values.list_around(key).map(|(_, list)| list.layer);
    values.ruler(key).or_else(of_list).unwrap_or(values.layers.len().saturating_sub(1))
}

//! The values that an item of `helmCharts` gives to Helm.

use std::rc::Rc;

use tagwright_guest::writer::Change;
use tagwright_guest::{Location, Path};

use super::library::resolve;
use super::{Cause, Library, Usage};
use crate::files::{self, Part};
use crate::helm::{Body, Layer, Site, Values, find};
use crate::{Edits, Image, Key};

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
    /// Those that the file beats.
    pub below: Vec<Given>,
    /// Those that beat it.
    pub above: Vec<Given>,
}

/// Where a chart's values name an image together with its version.
#[derive(Debug)]
pub struct ChartSite {
    values: Rc<Values<()>>,
    site: Site,
    /// The reference that they spell.
    pub(super) reference: String,
}

impl ChartValues {
    /// None: the chart, whose kustomization is in `folder`, takes nothing from the file.
    pub(super) fn around(file: &Path, chart: &Part, folder: &Path) -> Option<Self> {
        let mut below = given(chart, folder);
        let own =
            below.iter().rposition(|it| matches!(it, Given::File(path) if files::same_file(path, file)))?;
        let above = below.split_off(own + 1);
        below.pop();
        Some(Self { below, above })
    }
}

impl ChartSite {
    /// Makes the values give the change's version.
    pub fn write(&self, image: Image, change: &Change, edits: &mut Edits) {
        for (key, text) in self.site.assignments(&self.values.effective, image, change) {
            if let Some(at) = location(&self.values, &key) {
                edits.replace(&at, self.values.effective.text_at(&key), &text);
            }
        }
    }
}

/// Lowest first.
pub(super) fn given(chart: &Part, folder: &Path) -> Vec<Given> {
    let named = |name: &str| resolve(folder, name).ok().flatten().map(Given::File);
    let main = named(chart.text("/valuesFile"));
    let inline = Part { at: chart.at.key("valuesInline"), json: chart.json["valuesInline"].clone() };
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
pub(super) fn usages(chart: &Part, folder: &Path, library: &Library, image: Image) -> Vec<Usage> {
    let part = |given| match given {
        Given::Inline(part) => Some(part),
        Given::File(file) => library.manifests(&file).ok()?.first().map(|part| Part::clone(part)),
    };
    let layer = |part| Layer { name: String::new(), body: Body::Values(part), origin: () };
    let parts = given(chart, folder).into_iter().filter_map(part).filter(|part| !part.is_encrypted());
    let values = Rc::new(Values::new(parts.map(layer).collect()));
    let usage = |site: Site| {
        let (shown, at) = (site.shown(&values.effective)?, location(&values, &site.version)?);
        let name = site.reference(&values.effective).map(|it| it.name).filter(|name| image.is(name));
        let mut usage = Usage::unseen(name.unwrap_or(image.written));
        let pin = shown.digest.or_else(|| site.shown_digest(&values.effective));
        let pin = pin.map(|digest| format!("@{digest}")).unwrap_or_default();
        let reference = format!("{}:{}{pin}", usage.name(), shown.tag?);
        let site = ChartSite { values: values.clone(), site, reference: reference.clone() };
        usage.set(reference, folder, at, Cause::Values(Rc::new(site)));
        Some(usage)
    };
    find(&values.effective, image).sites.into_iter().filter_map(usage).collect()
}

/// In the layer that decides the key.
fn location(values: &Values<()>, key: &Key) -> Option<Location> {
    values.layers.get(values.ruler(key)?)?.body.location(key)
}

//! The order in which an item of `helmCharts` gives values to Helm.

use tagwright_guest::Path;

use super::library::resolve;
use crate::files::{self, Part};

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

impl ChartValues {
    /// None: the chart, whose kustomization is in `folder`, takes nothing from the file.
    pub(super) fn around(file: &Path, chart: &Part, folder: &Path) -> Option<Self> {
        let named = |name: &str| resolve(folder, name).ok().flatten().map(Given::File);
        let main = named(chart.text("/valuesFile"));
        let inline = Part { at: chart.at.key("valuesInline"), json: chart.json["valuesInline"].clone() };
        let inline =
            inline.json.as_object().is_some_and(|map| !map.is_empty()).then_some(Given::Inline(inline));
        let first = match chart.text("/valuesMerge") {
            "replace" => [inline.or(main), None],
            "merge" => [inline, main],
            _ => [main, inline],
        };
        let additional = chart.items("/additionalValuesFiles").map(|item| named(item.text("")));
        let mut below: Vec<_> = first.into_iter().chain(additional).flatten().collect();
        let own =
            below.iter().rposition(|it| matches!(it, Given::File(path) if files::same_file(path, file)))?;
        let above = below.split_off(own + 1);
        below.pop();
        Some(Self { below, above })
    }
}

//! The dependencies of a chart.

use tagwright_guest::writer::{Dependency, documents};
use tagwright_guest::{Code, Problem};
use tagwright_layers::files::{self, Part};
use tagwright_layers::helm::Chart;

use crate::{chart_at, child, declare, values};

/// Those of a `Chart.yaml` or `requirements.yaml`, but for the ones that are kept beside it.
pub fn dependencies(manifest: &Part) -> Vec<Dependency> {
    let is_pulled =
        |it: &Part| !it.text("/repository").is_empty() && !it.text("/repository").starts_with("file:");
    let chart = |it: Part| chart_at(it.text("/repository"), it.text("/name"), &child(&it, "/version"));
    manifest.items("/dependencies").filter(is_pulled).filter_map(chart).collect()
}

/// The same, and the images of its own values, with the chart declared as it renders with those.
pub(crate) fn of_own_file(manifest: &Part) -> Vec<Dependency> {
    let folder = documents::own_file().and_then(|file| files::join(&file, "..").ok());
    let chart = Chart::load(&Vec::from_iter(folder)).pop().unwrap_or_default();
    let source = match chart.source("chart") {
        _ if manifest.text("/type") == "library" => Err("Helm renders no library chart"),
        source => source.ok_or("the chart's other files cannot be read"),
    };
    let source = source.map(|mut source| {
        source.option("release", "release-name");
        source
    });
    let mut images = Vec::new();
    let charts = declare(source.map_err(|why| Problem::new(Code::RenderUnavailable, why)), |source| {
        let defaults = chart.0.first().and_then(|it| it.defaults.clone().ok()?);
        images = values::in_layers(&values::layers(defaults), source);
        dependencies(manifest)
    });
    // The render only names the images. It need not show each, since the chart's users may switch more on.
    [charts, images].concat()
}

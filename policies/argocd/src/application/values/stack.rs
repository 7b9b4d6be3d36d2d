//! One source's layers of values, and what they say without a render.

use serde_json::Value;
use tagwright_guest::writer::{Layer, rendering};
use tagwright_guest::{Location, Problem};
use tagwright_layers::files::{Part, lacks_checkout};
use tagwright_layers::helm::{self, Body, Chart, KeySet, Naming, Rendered, Umbrella, Values};
use tagwright_layers::kustomize::{ChartValues, inflate};
use tagwright_layers::{Key, Version};

use super::dialect::Dialect;
use super::files::{self, File};
use super::layers::{self, Origin, Stored};
use crate::application::paths;
use crate::application::scope::Scope;
use crate::application::source::{Kind, Source};
use crate::application::target::Target;

pub(super) struct Stack<'a> {
    pub(super) scope: &'a Scope<'a>,
    pub(super) source: &'a Source,
    pub(super) kind: Kind,
    pub(super) dialect: Dialect,
    pub(super) chart: Chart,
    /// Those of `valueFiles`, in order.
    pub(super) files: Vec<File>,
    pub(super) values: Values<Origin>,
    /// The keys of the subcharts that the values switch off.
    pub(super) switched_off: Vec<Key>,
    /// The `helmvalues` target among the layers, and whether the source visibly reads it.
    pub(super) aim: Result<Option<(usize, bool)>, Problem>,
}

/// What a kustomization does to the charts in it that read the `helmvalues` target.
#[derive(Clone)]
pub(in crate::application) struct Inflation {
    /// How the kustomization is built. None: it is not declared.
    pub(in crate::application) source: Option<rendering::Source>,
    pub(in crate::application) charts: Vec<ChartValues>,
    /// What sets the image after they are rendered.
    pub(in crate::application) shadow: Option<Problem>,
}

impl Inflation {
    /// The target is one file for all its charts, so they get the same values on trial.
    pub(super) fn render(&self) -> Option<Result<Rendered, Problem>> {
        let charts: Vec<_> = self.charts.iter().map(|it| (Key::default(), &it.chart)).collect();
        Some(inflate(self.source.as_ref()?, &charts))
    }
}

/// Reads the files of all sources together.
pub(super) fn load<'a>(
    scope: &'a Scope<'a>,
    sources: &[(&'a Source, Kind)],
    inflated: &[(usize, Inflation)],
) -> Vec<Stack<'a>> {
    let has_chart = |(source, kind): &(&Source, Kind)| {
        if *kind == Kind::Helm && source.listing.is_ok() { source.folder.clone() } else { None }
    };
    let mut charts = Chart::load(&sources.iter().filter_map(has_chart).collect::<Vec<_>>()).into_iter();
    let mut stacks = Vec::new();
    for (entry @ &(source, kind), listed) in sources.iter().zip(files::load(scope, sources)) {
        let chart = has_chart(entry).and_then(|_| charts.next()).unwrap_or_default();
        let is_variables = kind == Kind::Plugin && !matches!(scope.target, Target::Values(_));
        let dialect = if is_variables { Dialect::Plugin } else { Dialect::Helm };
        let inflation = inflated.iter().find(|(index, _)| *index == source.index).map(|(_, it)| it);
        let charts = inflation.map_or(&[][..], |inflation| &inflation.charts);
        let (values, switched_off) =
            layers::merge(scope, source, kind, dialect, &chart, &listed.files, charts);
        let layer = |(path, is_read)| match layers::last_of(&values, &path) {
            Some(layer) => Ok((layer, is_read)),
            None => Err(files::not_read(scope, source, &path.name)),
        };
        let shadow = inflation.and_then(|inflation| inflation.shadow.clone());
        let aim = shadow.map_or(listed.aim, Err).and_then(|aim| aim.map(layer).transpose());
        stacks.push(Stack {
            scope,
            source,
            kind,
            dialect,
            chart,
            files: listed.files,
            values,
            switched_off,
            aim,
        });
    }
    stacks
}

impl Stack<'_> {
    /// The same above the defaults of packaged charts, which only a render shows.
    pub(super) fn with_packaged(&self, defaults: Value) -> Self {
        let packaged = helm::Layer {
            name: "the defaults of a packaged chart".to_owned(),
            body: Body::Defaults(Key::default(), Part { at: self.source.spec.at.clone(), json: defaults }),
            origin: Origin::File(Stored { is_shared: true, ..Stored::default() }),
        };
        // For a package, the first layer was a stand-in for these defaults, so they replace it.
        let replaced = usize::from(self.chart.0.is_empty());
        let above = self.values.layers.iter().skip(replaced).cloned();
        let mut values = Values::new([packaged].into_iter().chain(above).collect());
        self.chart.pass_globals(&mut values);
        let aim = self.aim.clone().map(|aim| aim.map(|(layer, is_read)| (layer + 1 - replaced, is_read)));
        Self { chart: self.chart.clone(), files: Vec::new(), values, switched_off: Vec::new(), aim, ..*self }
    }

    pub(super) fn naming(&self, key_set: &KeySet) -> Naming {
        key_set.naming(&self.values.effective, self.scope.image)
    }

    /// Where the layer that decides a key has it.
    pub(super) fn ruling(&self, key: &Key) -> Option<Location> {
        self.values.layers.get(self.values.ruler(key)?)?.body.location(key)
    }

    /// Why layers could not be read, from the lowest.
    pub(super) fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.values.layers.iter().filter_map(|layer| layer.origin.problem())
    }

    /// The problem of the lowest layer above `layer` that is unread because its checkout is missing.
    pub(super) fn unseen_above(&self, layer: Option<usize>) -> Option<&Problem> {
        let above = self.values.layers.iter().skip(layer.map_or(0, |layer| layer + 1));
        above.filter_map(|layer| layer.origin.problem()).find(|problem| lacks_checkout(problem))
    }

    /// The version at a key set, as the values and the status show it. If something other than the values
    /// supplies the version, it is added to `layers`.
    pub(super) fn version(&self, key_set: &KeySet, layers: &mut Vec<Layer>) -> Version {
        let (naming, values) = (self.naming(key_set), &self.values.effective);
        let ruler = self.values.ruler(&key_set.version);
        let running = |layers: &mut Vec<Layer>| self.scope.running.version(self.scope.image, layers);
        let of_subchart = |version| KeySet { version, ..key_set.clone() }.shown(values);
        let inner = || self.chart.inner_globals(&key_set.version, values).into_iter().find_map(of_subchart);
        let found = match (key_set.shown(values).or_else(inner), self.unseen_above(ruler)) {
            // The tag of another image says nothing about this one.
            _ if key_set.may_rename() && matches!(naming, Naming::Other(_) | Naming::Namesake(_)) => None,
            (Some(shown), None) => Some(shown),
            (shown, Some(_)) => running(layers).or(shown),
            (None, None) => {
                let is_empty_tag = !key_set.is_whole && (ruler.is_some() || naming == Naming::This);
                // Templates need not take `appVersion` for an empty tag, so the pods know better.
                let seen = self.has_templates().then(|| running(layers)).flatten();
                seen.or_else(|| is_empty_tag.then(|| self.app_version(&key_set.version, layers)).flatten())
                    .or_else(|| running(layers))
            }
        };
        let version = found.unwrap_or_default();
        Version { digest: key_set.shown_digest(values).or(version.digest), ..version }
    }

    fn app_version(&self, key: &Key, layers: &mut Vec<Layer>) -> Option<Version> {
        let chart = self.chart.owner(key)?;
        let (text, at) =
            (chart.app_version()?, chart.manifest.as_ref().map(|manifest| manifest.at.key("appVersion")));
        layers.iter_mut().for_each(|layer| layer.wins = false);
        layers.push(Layer {
            name: "appVersion, for an empty tag".to_owned(),
            at,
            value: Some(text.to_owned()),
            wins: true,
        });
        Some(Version::parse(text))
    }

    /// None: the chart has templates of its own, or may get some from the source's copies.
    pub(super) fn umbrella(&self) -> Option<Umbrella> {
        let is_template = |name: &str| matches!(name.split('/').next(), Some("" | "templates" | "charts"));
        let copies = paths::copied(self.scope, self.source).ok()?;
        if !copies.iter().any(|(to, _)| is_template(to)) { Umbrella::of(&self.chart) } else { None }
    }

    /// Whether Helm would have anything to render. A chart of values alone means what its values say.
    pub(super) fn has_templates(&self) -> bool {
        let names = self.source.listing.as_deref().unwrap_or_default();
        self.source.root.is_none()
            || names.iter().any(|name| matches!(name.as_str(), "templates/" | "charts/"))
            || self.chart.has_dependencies()
    }
}

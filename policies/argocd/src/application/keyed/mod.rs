//! A source whose image stands under keys: Helm values, or a plugin's variables.

mod files;
mod keptn;
mod keys;
mod layers;
mod riders;
mod rivals;
mod slot;

use tagwright_guest::writer::{Change, Edit, Layer, Place};
use tagwright_guest::{Location, Problem, host};
use tagwright_layers::files::lacks_checkout;
use tagwright_layers::helm::{self, Body, Chart, Findings, Naming, Site, Values};
use tagwright_layers::kustomize::ChartValues;
use tagwright_layers::{Edits, Key, Version, also_set};

pub(super) use self::files::target_file;
use self::keys::Dialect;
use self::layers::Origin;
pub(crate) use self::layers::parse_with_placeholders;
use self::slot::Goal;
use super::scope::Scope;
use super::source::{Kind, Source};
use super::target::Target;
use super::tool::{self, ConfiguredKey, Rider, Survey, Tool};

pub(super) struct Keyed<'a> {
    scope: &'a Scope<'a>,
    source: &'a Source,
    kind: Kind,
    dialect: Dialect,
    chart: Chart,
    values: Values<Origin>,
    /// The rule's own keys.
    configured: Vec<Site>,
    findings: Findings,
    /// The `helmvalues` target among the layers, and whether the source visibly reads it.
    aim: Result<Option<(usize, bool)>, Problem>,
}

/// What a kustomization does to the charts in it that read the `helmvalues` target.
pub(super) struct Inflation {
    pub(super) charts: Vec<ChartValues>,
    /// What sets the image after they are rendered.
    pub(super) shadow: Option<Problem>,
}

/// `inflated` is by the source's index.
pub(super) fn open<'a>(
    scope: &'a Scope<'a>,
    sources: &[(&'a Source, Kind)],
    inflated: &[(usize, Inflation)],
) -> Result<Vec<Keyed<'a>>, Problem> {
    let has_chart = |(source, kind): &(&Source, Kind)| {
        source.folder.clone().filter(|_| *kind == Kind::Helm && source.listing.is_ok())
    };
    let mut charts = Chart::load(&sources.iter().filter_map(has_chart).collect::<Vec<_>>()).into_iter();
    let mut opened = Vec::new();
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
        let configured = dialect.configured(scope.rule, &values.effective)?;
        let mut findings = helm::find(&values.effective, scope.image);
        chart.lift_globals(&mut findings, &values.effective);
        // A parent's template may read those values, and a file out of sight may switch the subchart on.
        if !scope.vouches() && values.layers.iter().all(|layer| layer.origin.problem().is_none()) {
            switched_off.iter().for_each(|subchart| findings.leave_out(subchart));
        }
        opened.push(Keyed { scope, source, kind, dialect, chart, values, configured, findings, aim });
    }
    Ok(opened)
}

impl Keyed<'_> {
    fn naming(&self, site: &Site) -> Naming {
        site.naming(&self.values.effective, self.scope.image)
    }

    /// Where the layer that decides a key has it.
    fn ruling(&self, key: &Key) -> Option<Location> {
        self.values.layers.get(self.values.ruler(key)?)?.body.location(key)
    }

    /// Why layers could not be read, from the lowest.
    fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.values.layers.iter().filter_map(|layer| layer.origin.problem())
    }

    /// The lowest problem of a missing checkout among the layers above one.
    fn unseen_above(&self, layer: Option<usize>) -> Option<&Problem> {
        let above = self.values.layers.iter().skip(layer.map_or(0, |layer| layer + 1));
        above.filter_map(|layer| layer.origin.problem()).find(|problem| lacks_checkout(problem))
    }

    fn place(&self, site: &Site, goal: Goal) -> Result<Place, Problem> {
        let values = &self.values.effective;
        let at = self.slot(&site.version, site, goal)?.at();
        helm::require_no_template(values, &site.version).map_err(|problem| problem.at(&at))?;
        let renamed = site.renaming(values, self.scope.image).into_iter().map(|(key, _)| key);
        let digest = site.digest_key(values).filter(|key| values.text_at(key).is_some());
        for key in renamed.chain(digest).chain(self.also_set()?) {
            self.slot(&key, site, goal)?;
        }
        let mut layers = self.values.explain(&site.version);
        let mut version = self.version(site, &mut layers);
        version.digest = site.shown_digest(values).or(version.digest);
        let mut place = version.place(self.source.place_id(&site.version), at);
        place.layers = layers;
        Ok(place)
    }

    fn version(&self, site: &Site, layers: &mut Vec<Layer>) -> Version {
        let naming = self.naming(site);
        // The tag of another image says nothing about this one.
        if site.may_rename() && matches!(naming, Naming::Other(_) | Naming::Namesake(_)) {
            return Version::default();
        }
        let ruler = self.values.ruler(&site.version);
        let running = |layers: &mut Vec<Layer>| self.scope.running.version(self.scope.image, layers);
        let values = &self.values.effective;
        let of_subchart = |version| Site { version, ..site.clone() }.shown(values);
        let inner = || self.chart.inner_globals(&site.version, values).into_iter().find_map(of_subchart);
        let found = match (site.shown(values).or_else(inner), self.unseen_above(ruler)) {
            (Some(shown), None) => self.rival_version(site, layers).or(Some(shown)),
            (shown, Some(_)) => running(layers).or(shown),
            (None, None) => {
                let is_empty_tag = !site.is_whole && (ruler.is_some() || naming == Naming::This);
                is_empty_tag
                    .then(|| {
                        self.rival_version(site, layers).or_else(|| self.app_version(&site.version, layers))
                    })
                    .flatten()
                    .or_else(|| running(layers))
            }
        };
        found.unwrap_or_default()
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

    /// For a plugin, a path of one step is a variable, and a longer one leads into the Application.
    fn also_set(&self) -> Result<Vec<Key>, Problem> {
        let mut keys = Key::of_setting(self.scope.rule, also_set::SETTING)?;
        keys.retain(|key| self.dialect == Dialect::Helm || key.steps().len() == 1);
        Ok(keys)
    }

    fn report(&self, sites: &[Site], places: &[Place]) {
        self.source.blocks.report();
        for problem in self.source.listing.as_ref().err().into_iter().chain(self.problems()) {
            if lacks_checkout(problem) {
                tool::unverified_files(self.source, problem)
            } else {
                host::warn(problem.clone())
            }
        }
        for layer in &self.values.layers {
            let (Origin::File(file), Body::Values(part)) = (&layer.origin, &layer.body) else { continue };
            if let Some(entry) = file
                .missing
                .as_ref()
                .filter(|_| places.iter().all(|place| place.at.document != part.at.document))
            {
                host::warn(
                    Problem::new(
                        "missing-values-file",
                        format!("{} does not exist, so Argo CD cannot render the source", layer.name),
                    )
                    .help("create it, take it out of `valueFiles`, or set `ignoreMissingValueFiles: true`")
                    .at(entry),
                );
            }
        }
        self.doubt_configured_keys();
        self.doubt_shown_tags(sites);
        self.doubt_last_resort(sites);
        self.warn_of_shared_globals(sites);
        self.doubt_packaged_imports(sites);
        // A package is never in sight, which matters only if it may hide the key, or not know it.
        let is_packaged = |layer: &helm::Layer<Origin>| {
            matches!(layer.body, Body::Unseen) && layer.origin.problem().is_none()
        };
        let rests_on_package = |site: &Site| {
            self.values.layers.iter().skip(self.values.ruler(&site.version).unwrap_or(0)).any(is_packaged)
        };
        if let Some(site) = sites.iter().find(|site| rests_on_package(site)) {
            tool::unverified(
                self.source,
                &format!("what the packaged chart says of `{}` is out of sight", site.version),
                "",
            );
        }
    }
}

impl Tool for Keyed<'_> {
    fn source(&self) -> &Source {
        self.source
    }

    fn survey(&self) -> Survey {
        let sites = self.likely_sites();
        let namings: Vec<_> = sites.iter().map(|site| self.naming(site)).collect();
        let is_named = namings.contains(&Naming::This);
        Survey {
            names_image: is_named || !self.findings.sites.is_empty() || !self.findings.mentions.is_empty(),
            names_other: !is_named && namings.iter().any(|naming| *naming != Naming::Nothing),
            defines_key: is_named
                || sites.iter().any(|site| self.values.effective.get(&site.version).is_some()),
            could_take: !sites.is_empty()
                && self.scope.may_be_for(self.dialect.list().tool)
                && !matches!(self.scope.target, Target::Kustomization(_)),
            misses_target: self.aim.is_err(),
        }
    }

    fn configured_keys(&self) -> Vec<ConfiguredKey> {
        let describe = |site: &Site| {
            let is_defined = match self.naming(site) {
                Naming::This => true,
                Naming::Nothing => self.values.effective.get(&site.version).is_some(),
                Naming::Namesake(_) | Naming::Other(_) => return None,
            };
            Some(ConfiguredKey { name: self.dialect.spell(&site.version), is_defined })
        };
        self.configured.iter().filter_map(describe).collect()
    }

    fn blind_spot(&self) -> Option<Problem> {
        let matters = |problem: &&Problem| {
            if lacks_checkout(problem) { self.scope.target.is_git() } else { is_fatal(problem) }
        };
        self.problems().find(matters).cloned()
    }

    fn places(&self) -> Result<Vec<Place>, Problem> {
        self.problems().find(|problem| is_fatal(problem)).cloned().map_or(Ok(()), Err)?;
        let goal = self.goal()?;
        // The image may well stand in a file that could not be read.
        let sites = self.sites().map_err(|mut problem| {
            for unreadable in self.problems().filter(|problem| !lacks_checkout(problem)) {
                problem.message.extend(["; ", &unreadable.message]);
            }
            problem
        })?;
        self.prefetch_templates(&sites);
        let places = sites.iter().map(|site| self.place(site, goal)).collect::<Result<Vec<_>, _>>()?;
        self.report(&sites, &places);
        Ok(places)
    }

    fn write(&self, changes: &[&Change], edits: &mut Edits) -> Result<(), Problem> {
        let (goal, sites, values) = (self.goal()?, self.sites()?, &self.values.effective);
        self.prefetch_templates(&sites);
        let change_of = |site| {
            let id = self.source.place_id(&(site as &Site).version);
            Some((site, *changes.iter().find(|change| change.place.id == id)?))
        };
        let changed: Vec<_> = sites.iter().filter_map(change_of).collect();
        let Some(&(first_site, first)) = changed.first() else { return Ok(()) };
        let mut assignments = Vec::new();
        for (site, change) in &changed {
            assignments.extend(
                site.assignments(values, self.scope.image, change)
                    .into_iter()
                    .map(|(key, text)| (key, text, *site)),
            );
        }
        for key in self.also_set()? {
            let text = also_set::value(values.text_at(&key), first, self.scope.image)?;
            assignments.push((key, text, first_site));
        }
        let assigned: Vec<_> = assignments.iter().map(|(key, ..)| key).collect();
        changed.iter().try_for_each(|(site, _)| self.require_no_rival(site, &assigned))?;
        self.warn_of_followers(&changed.iter().map(|(site, _)| &site.version).collect::<Vec<_>>());
        let mut done = Vec::new();
        for (key, text, site) in assignments {
            let is_there =
                values.text_at(&key) == Some(&text) && self.unseen_above(self.values.ruler(&key)).is_none();
            if !is_there && !done.contains(&key) {
                self.assign(&self.slot(&key, site, goal)?, &key, text, edits);
            }
            done.push(key);
        }
        if self.dialect == Dialect::Plugin {
            let paths = Key::of_setting(self.scope.rule, also_set::SETTING)?
                .into_iter()
                .filter(|key| !done.contains(key));
            also_set::write_paths(
                &self.scope.app,
                &paths.collect::<Vec<_>>(),
                first,
                self.scope.image,
                edits,
            )?;
        }
        self.follow_app_version(&changed, &done, edits);
        self.warn_of_labels(first, &done);
        Ok(())
    }

    fn riders(&self, edit: &Edit, is_written: bool) -> Vec<Rider> {
        self.riders_of(edit, is_written)
    }
}

/// Whether a problem with a layer stops Argo CD from rendering the source at all.
fn is_fatal(problem: &Problem) -> bool {
    !lacks_checkout(problem) && problem.code != "unreadable-values"
}

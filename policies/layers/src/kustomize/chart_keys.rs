//! The keys in the values of a kustomization's own `helmCharts` that give an image its tag.

use std::rc::Rc;

use tagwright_guest::Code;
use tagwright_guest::writer::rendering::{self, ImageUse, Source};
use tagwright_guest::{Location, Path, Problem, Rule, host};

use super::charts::{self, Finding};
use super::entry::split;
use super::witness::is_in_container;
use super::{Build, Cause, ChartKeySet, Claims, HelmChart, Library, Usage, inflate};
use crate::helm::{self, KeySet, Reached, Rendered, Values};
use crate::{Image, Key, files};

/// The charts of one kustomization, for one rule.
pub struct ChartKeys<'a> {
    rule: &'a Rule,
    charts: Vec<Member>,
}

struct Member {
    chart: HelmChart,
    /// Where its values stand in an experiment.
    key: Key,
    values: Rc<Values<()>>,
    configured: Vec<KeySet>,
}

/// Where a key of an experiment is written.
struct Destination<'a> {
    member: &'a Member,
    /// Within the chart's values.
    key: Key,
    layer: usize,
    at: Location,
}

impl<'a> ChartKeys<'a> {
    /// None: the kustomization has no charts, or the rule asks for an entry.
    pub fn of(library: &Library, folder: &Path, rule: &'a Rule) -> Result<Option<Self>, Problem> {
        let mut charts: Vec<Member> = Vec::new();
        for chart in library.charts(folder) {
            let mut name = chart.item.text("/name").to_owned();
            while charts.iter().any(|other| other.key.name() == Some(&name)) {
                name.push('+');
            }
            let values = chart.values(library);
            let keys = |part: &str| Key::of_setting(rule, &format!("helm.image-{part}"));
            let configured = helm::configured(rule, "helm", keys, &values.effective)?;
            charts.push(Member { chart, key: Key::default().child(&name), values, configured });
        }
        Ok((!charts.is_empty() && Claims(rule).own().is_none()).then_some(Self { rule, charts }))
    }

    /// Without a render: the keys that the rule names, if they can be meant for one chart only.
    pub fn configured(&self) -> Vec<Usage> {
        let usages = |Member { chart, values, configured, .. }: &Member| {
            let fits = |key_set: &&KeySet| helm::objection(key_set, self.rule, &values.effective).is_none();
            let usage = |key_set: &KeySet| {
                let usage = charts::usage(chart, values, key_set.clone(), Image::of(self.rule))?;
                Some(Usage { id: format!("values {}", key_set.version), ..usage })
            };
            Some(configured.iter().filter(fits).filter_map(usage).collect::<Vec<_>>())
                .filter(|it| !it.is_empty())
        };
        let mut found: Vec<_> = self.charts.iter().filter_map(usages).collect();
        let only = if found.len() == 1 { found.pop() } else { None }.unwrap_or_default();
        only.into_iter()
            .filter(|usage| usage.setters.iter().all(|it| is_inside(&it.at, &it.folder)))
            .collect()
    }

    /// The rule's usages in a rendered source. None: no key of these charts stands for any.
    pub fn witnessed(&self, source: &Source, build: &Build, uses: &[ImageUse]) -> Option<Vec<Usage>> {
        let charts: Vec<_> = self.charts.iter().map(|it| (it.key.clone(), &it.chart)).collect();
        let rendered = Rc::new(inflate(source, &charts).ok()?);
        if !rendered.shows(Image::of(self.rule)) {
            return None;
        }
        let named = self.usages(&rendered, self.named(&rendered));
        if !named.is_empty() {
            rendering::narrow(&source.name, &[]);
            return Some(named.into_iter().map(|(usage, _)| usage).collect());
        }
        self.warn_of_idle_key();
        let (mut usages, reached): (Vec<_>, Vec<_>) =
            self.usages(&rendered, self.found(&rendered)).into_iter().unzip();
        if usages.is_empty() {
            return None;
        }
        let is_left = |found: &&ImageUse| !reached.iter().flat_map(|it| it.uses()).any(|it| it == *found);
        let left: Vec<_> = uses.iter().filter(is_left).cloned().collect();
        usages.extend(build.without_values().witnessed(self.rule, &left));
        Some(usages)
    }

    fn named(&self, rendered: &Rendered) -> Vec<Reached> {
        let of_chart =
            |chart: &Member| Vec::from_iter(chart.configured.iter().map(|it| chart.key.join(&it.version)));
        let keys: Vec<_> = self.charts.iter().flat_map(of_chart).collect();
        if keys.is_empty() { Vec::new() } else { rendered.reached_by(Image::of(self.rule), &keys) }
    }

    /// An entry is preferred to a new or a shared key, but it reaches only containers.
    fn found(&self, rendered: &Rendered) -> Vec<Reached> {
        let (image, may_share) = (Image::of(self.rule), crate::may_share(self.rule));
        let mut held = rendered.reached_by_held(image);
        // Two charts may read one file.
        let at = |key: &Key| Some(self.destination(key)?.at);
        let taken: Vec<_> = rendered.held_by_others(image).iter().map(at).collect();
        held.retain(|it| may_share || !it.is_shared && !taken.contains(&at(&it.key)));
        let is_served = |found: &&ImageUse| {
            is_in_container(found) || held.iter().flat_map(Reached::uses).any(|it| it == *found)
        };
        if rendered.required_uses(image).iter().all(is_served) {
            return held;
        }
        let mut any = rendered.reached_by_any(image, may_share);
        any.retain(|it| !it.uses().all(is_in_container) || held.iter().any(|held| held.key == it.key));
        any
    }

    /// Makes a usage for each reached key whose destination is in the kustomization's own folder.
    fn usages(&self, rendered: &Rc<Rendered>, reached: Vec<Reached>) -> Vec<(Usage, Rc<Reached>)> {
        let usage = |reached: Rc<Reached>| {
            let Destination { member, key, layer, at } = self
                .destination(&reached.key)
                .filter(|destination| is_inside(&destination.at, &destination.member.chart.folder))?;
            let Member { chart, values, configured, .. } = member;
            let name = split(&reached.uses().next()?.reference).0;
            let parts = [(':', &reached.version.tag), ('@', &reached.version.digest)];
            let version = parts.iter().filter_map(|(mark, part)| Some(format!("{mark}{}", part.as_ref()?)));
            let reference = format!("{name}{}", version.collect::<String>());
            let mut usage =
                Usage { id: format!("values {} {reference}", reached.key), ..Usage::unseen(name) };
            let digest = configured
                .iter()
                .find(|key_set| key_set.version == key)
                .and_then(|key_set| key_set.digest.as_ref());
            let finding = Finding::Tried {
                rendered: rendered.clone(),
                reached: reached.clone(),
                chart: member.key.clone(),
                digest: digest.map(|digest| member.key.join(digest)),
            };
            let key_set =
                ChartKeySet { values: values.clone(), layer, finding, reference: reference.clone() };
            usage.set(reference, &chart.folder, at, Cause::Values(Rc::new(key_set)));
            Some((usage, reached))
        };
        reached.into_iter().map(Rc::new).filter_map(usage).collect()
    }

    fn destination(&self, key: &Key) -> Option<Destination<'_>> {
        let (member, key) = self.charts.iter().find_map(|it| Some((it, key.under(&it.key)?)))?;
        let layer = charts::layer_for(&member.values, &key);
        let at = member.values.layers.get(layer)?.body.location(&key)?;
        Some(Destination { member, key, layer, at })
    }

    fn warn_of_idle_key(&self) {
        let Some((chart, key_set)) =
            self.charts.iter().find_map(|it| Some((&it.chart, it.configured.first()?)))
        else {
            return;
        };
        let message = format!(
            "`{}` in this kustomization's own chart values does not decide the tag of {}, so it is not written",
            key_set.version,
            Image::of(self.rule).written
        );
        let help = "correct or remove the setting that names it";
        host::warn(Problem::new(Code::UndefinedKey, message).help(help).at(&chart.item.at));
    }
}

/// Values from outside the folder may be shared.
fn is_inside(at: &Location, folder: &Path) -> bool {
    files::file_of(at).is_some_and(|file| files::under(&file.name, &folder.name).is_some())
}

//! Keys that a chart may prefer to the one that was found.

use tagwright_guest::writer::Layer;
use tagwright_guest::{Location, Problem, host};
use tagwright_layers::helm::{Chained, Naming, Preference, Rival, Site};
use tagwright_layers::{Key, Version};

use super::Keyed;

/// What the templates and the pods together say of a rival.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Verdict {
    /// It gives the tag whatever the site holds.
    Rules,
    /// It takes part, and may beat the site.
    Contends,
    /// It gives the tag only while the site is empty.
    StandsIn,
    /// It gives the tag to some uses of the image, and the site to the others.
    Pins,
    /// Nothing speaks for or against it.
    Doubtful,
}

impl Keyed<'_> {
    pub(super) fn rival(&self, site: &Site) -> Option<Rival> {
        self.rivals(site).next().map(|(rival, _)| rival)
    }

    /// The tag that a rival gives in place of the site's.
    pub(super) fn rival_version(&self, site: &Site, layers: &mut Vec<Layer>) -> Option<Version> {
        let is_empty = self.values.effective.text_at(&site.version).is_none();
        let gives_it = |(rival, verdict): &(Rival, Verdict)| match verdict {
            Verdict::Rules => true,
            Verdict::StandsIn => is_empty,
            // Pods at the site's own version must not pass for current on the strength of a rival.
            Verdict::Contends => is_empty && self.own_tag_that_runs(site).is_none_or(|own| own == rival.tag),
            Verdict::Pins | Verdict::Doubtful => false,
        };
        let (rival, verdict) = self.rivals(site).find(gives_it)?;
        if verdict == Verdict::Contends {
            self.note_possible_lag(&rival, site);
        }
        let Rival { key, tag } = rival;
        let ruling = self.values.explain(&key).into_iter().find(|layer| layer.wins)?;
        let why = if is_empty { "for an empty tag" } else { "which the templates prefer" };
        layers.iter_mut().for_each(|layer| layer.wins = false);
        layers.push(Layer { name: format!("`{key}` of {}, {why}", ruling.name), ..ruling });
        Some(Version::parse(&tag))
    }

    /// With no pods to confirm a rival, an image at the `appVersion` would pass for current unremarked.
    fn note_possible_lag(&self, rival: &Rival, site: &Site) {
        let app_version = self.chart.owner(&site.version).and_then(|chart| chart.app_version());
        if let Some(app_version) = app_version.filter(|version| *version != rival.tag)
            && !self.scope.running.shows(self.scope.image, &rival.tag)
        {
            host::note(rival.lag(site, self.scope.rule, app_version).at(&self.place_of(rival)));
        }
    }

    /// A tag that needs no write would otherwise pass for current unremarked, while a rival gives another.
    pub(super) fn doubt_shown_tags(&self, sites: &[Site]) {
        for site in sites.iter().filter(|_| self.configured.is_empty()) {
            let Some(own) = self.values.effective.text_at(&site.version) else { continue };
            let is_unrefuted = |(rival, verdict): &(Rival, Verdict)| match verdict {
                Verdict::Contends => true,
                Verdict::Doubtful => {
                    self.own_tag_that_runs(site).is_none()
                        && self.chart.preference(&site.version, &rival.key) == Preference::Either
                }
                Verdict::Rules | Verdict::StandsIn | Verdict::Pins => false,
            };
            for (rival, _) in self.rivals(site).filter(|(rival, _)| rival.tag != own).filter(is_unrefuted) {
                host::note(rival.doubt(site, self.scope.rule).at(&self.place_of(&rival)));
            }
        }
    }

    fn place_of(&self, rival: &Rival) -> Location {
        self.ruling(&rival.key).unwrap_or_else(|| self.source.spec.at.clone())
    }

    /// For writing, not locating: until the pods follow, they would speak against a write that is right.
    pub(super) fn require_no_rival(&self, site: &Site, assigned: &[&Key]) -> Result<(), Problem> {
        let (rule, is_found) = (self.scope.rule, self.configured.is_empty());
        for (rival, verdict) in self.rivals(site).filter(|(rival, _)| !assigned.contains(&&rival.key)) {
            let at = self.place_of(&rival);
            match verdict {
                Verdict::Rules => return Err(rival.proof(site, rule).at(&at)),
                Verdict::Contends if is_found => return Err(rival.refusal(site, rule).at(&at)),
                Verdict::Doubtful if is_found => host::note(rival.doubt(site, rule).at(&at)),
                Verdict::Pins => host::note(rival.pin(site, rule).at(&at)),
                _ => {}
            }
        }
        self.doubt_configured_global(site, assigned);
        Ok(())
    }

    /// Notes the image's own tags that the templates in sight may prefer to a configured `global` key.
    fn doubt_configured_global(&self, site: &Site, assigned: &[&Key]) {
        if !self.is_configured_global(site) {
            return;
        }
        let may_come_first = |own: &&Site| {
            !own.is_whole
                && !assigned.contains(&&own.version)
                && self.chart.owner(&own.version).is_some()
                && matches!(
                    self.chart.preference(&own.version, &site.version),
                    Preference::Own | Preference::Either | Preference::Unknown
                )
        };
        let with_tag = |own: &Site| Rival::at(own.version.clone(), &self.values.effective);
        for rival in self.findings.sites.iter().filter(may_come_first).filter_map(with_tag) {
            host::note(rival.over_global(site, self.scope.rule).at(&self.place_of(&rival)));
        }
    }

    pub(super) fn prefetch_templates(&self, sites: &[Site]) {
        let has_rival = |site: &&Site| {
            !Rival::all(site, &self.values.effective, self.scope.image, &|| None).is_empty()
                || self.may_be_chained(site, sites)
        };
        if sites.len() > 1 {
            self.chart.prefetch_templates(sites.iter().filter(has_rival).map(|site| &site.version));
        }
    }

    fn rivals(&self, site: &Site) -> impl Iterator<Item = (Rival, Verdict)> {
        let (values, image) = (&self.values.effective, self.scope.image);
        let running = move || self.scope.running.reference(image)?.version().tag;
        let mut rivals = Rival::all(site, values, image, &running);
        let Chained { mut before, fallback } = self.chained(site);
        before.extend(
            self.suspects(site, running())
                .into_iter()
                .filter(|key| !before.contains(key))
                .collect::<Vec<_>>(),
        );
        let new = |key: Key| rivals.iter().all(|it| it.key != key).then(|| Rival::at(key, values))?;
        let stand_in = fallback.filter(|_| values.text_at(&site.version).is_none()).and_then(new);
        rivals.extend(before.into_iter().filter_map(new).collect::<Vec<_>>());
        let judged = rivals.into_iter().filter_map(move |rival| {
            let preference = match self.chart.preference(&site.version, &rival.key) {
                // A digest beats either tag.
                Preference::Other if site.shown_digest(values).is_some() => Preference::Either,
                preference => preference,
            };
            let own = values.text_at(&site.version);
            let verdict = match preference {
                Preference::Partly if self.runs_only(&rival, site) => Verdict::Contends,
                Preference::Either if self.runs_both(&rival, site) => Verdict::Pins,
                _ => judge(preference, own, &rival.tag, running().as_deref())?,
            };
            Some((rival, verdict))
        });
        let own = self.own_tag_over(site).map(|rival| (rival, Verdict::Rules));
        own.into_iter().chain(stand_in.map(|rival| (rival, Verdict::StandsIn))).chain(judged)
    }

    /// Whether pods run a rival's tag, and none the site's.
    fn runs_only(&self, rival: &Rival, site: &Site) -> bool {
        self.scope.running.shows(self.scope.image, &rival.tag) && self.own_tag_that_runs(site).is_none()
    }

    /// Whether some pods run a rival's tag and others the one that the site holds.
    fn runs_both(&self, rival: &Rival, site: &Site) -> bool {
        let runs = |tag: &str| self.scope.running.shows(self.scope.image, tag);
        runs(&rival.tag)
            && self.values.effective.text_at(&site.version).is_some_and(|own| own != rival.tag && runs(own))
    }

    /// The site's tag, or the `appVersion` for an empty one, if pods run it.
    fn own_tag_that_runs(&self, site: &Site) -> Option<&str> {
        let own = self.values.effective.text_at(&site.version);
        own.or_else(|| self.chart.owner(&site.version)?.app_version())
            .filter(|tag| self.scope.running.shows(self.scope.image, tag))
    }

    /// Keys that hold the tag which pods run in place of the site's, however the templates get at them.
    fn suspects(&self, site: &Site, running: Option<String>) -> Vec<Key> {
        let values = &self.values.effective;
        let is_off = |own| !site.is_whole && !self.scope.running.shows(self.scope.image, own);
        let Some(tag) = running.filter(|_| values.text_at(&site.version).is_some_and(is_off)) else {
            return Vec::new();
        };
        let (mut keys, sites) = (Rival::holding(&tag, values), self.likely_sites());
        keys.retain(|key| self.is_free(key, &sites) && self.chart.may_be_for_an_image(key, &site.version));
        keys
    }

    fn chained(&self, site: &Site) -> Chained {
        let sites = self.likely_sites();
        if !self.may_be_chained(site, &sites) {
            return Chained::default();
        }
        let mut chained = self.chart.chained(&site.version, &self.values.effective);
        chained.before.retain(|key| self.is_free(key, &sites));
        chained
    }

    fn may_be_chained(&self, site: &Site, sites: &[Site]) -> bool {
        !site.is_whole
            && self.chart.owner(&site.version).is_some()
            && Chained::is_possible(&site.version, &self.values.effective, &|key| self.is_free(key, sites))
    }

    /// Whether a key is neither another image's nor one of the sites.
    fn is_free(&self, key: &Key, sites: &[Site]) -> bool {
        sites.iter().all(|site| site.version != *key)
            && matches!(self.naming(&Site::tag(key.clone())), Naming::This | Naming::Nothing)
    }

    fn is_configured_global(&self, site: &Site) -> bool {
        site.version.prefix(1).name() == Some("global") && self.configured.contains(site)
    }

    /// For a configured `global` key: the image's own tag, if each use of the image has one that comes first.
    fn own_tag_over(&self, site: &Site) -> Option<Rival> {
        let (values, found) = (&self.values.effective, &self.findings.sites);
        let is_set_apart = |own: &Site| {
            !own.is_whole
                && own.shown(values).is_some()
                && self.configured.iter().all(|it| it.version != own.version)
        };
        let comes_first = |own: &Site| self.chart.preference(&own.version, &site.version) == Preference::Own;
        let takes_it = |key: &Key| {
            matches!(key.name(), Some("repository" | "name")) && self.chart.takes_tag_from(key, &site.version)
        };
        let rules = self.is_configured_global(site)
            && !self.findings.mentions.iter().any(takes_it)
            && found.iter().all(is_set_apart)
            && {
                self.chart.prefetch_templates(found.iter().map(|own| &own.version));
                found.iter().all(comes_first)
            };
        Rival::at(found.first().filter(|_| rules)?.version.clone(), values)
    }
}

/// None: it has no say.
fn judge(preference: Preference, own: Option<&str>, rival: &str, running: Option<&str>) -> Option<Verdict> {
    match preference {
        Preference::Other => Some(Verdict::Rules),
        Preference::Partly => Some(Verdict::Pins),
        _ if own.is_some() && running == Some(rival) && running != own => Some(Verdict::Contends),
        Preference::Own => own.is_none().then_some(Verdict::StandsIn),
        Preference::Unread => None,
        _ if own.is_none() && running == Some(rival) => Some(Verdict::Contends),
        Preference::Either if running.is_none() && own.is_none() => Some(Verdict::Contends),
        Preference::Unknown if running.is_some_and(|running| running != rival) => None,
        _ => Some(Verdict::Doubtful),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn templates_and_pods_decide_together() {
        use {Preference::*, Verdict::*};
        for (preference, own, running, want) in [
            (Other, Some("rival"), Some("rival"), Some(Rules)),
            (Other, None, Some("old"), Some(Rules)),
            (Own, None, Some("rival"), Some(StandsIn)),
            (Own, Some("own"), None, None),
            (Own, Some("own"), Some("rival"), Some(Contends)),
            (Unread, None, Some("rival"), None),
            (Either, None, None, Some(Contends)),
            (Either, Some("own"), None, Some(Doubtful)),
            (Unknown, Some("own"), Some("rival"), Some(Contends)),
            (Unknown, Some("own"), Some("own"), None),
            (Unknown, Some("rival"), Some("rival"), Some(Doubtful)),
            (Unknown, None, None, Some(Doubtful)),
        ] {
            assert_eq!(judge(preference, own, "rival", running), want, "{preference:?} {own:?} {running:?}");
        }
    }
}

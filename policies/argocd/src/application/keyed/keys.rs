//! Which keys take the image: the configured ones, those that name it, or the last resort.

use tagwright_guest::{Problem, Rule, host};
use tagwright_layers::Key;
use tagwright_layers::helm::{self, Body, Layer, Naming, Shape, Site, Subchart, Tree, default_tag};

use super::Keyed;
use super::layers::Origin;
use crate::application::blocks::List;
use crate::application::tool;

/// What the keys are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    /// Paths into Helm values.
    Helm,
    /// Names of a plugin's variables.
    Plugin,
}

impl Dialect {
    /// The list of the source that sets single keys.
    pub(super) fn list(self) -> List {
        match self {
            Self::Helm => List { tool: "helm", field: "parameters" },
            Self::Plugin => List { tool: "plugin", field: "env" },
        }
    }

    /// A key as an entry of that list names it.
    pub(super) fn spell(self, key: &Key) -> String {
        key.name().filter(|_| self == Self::Plugin).map_or_else(|| key.to_string(), str::to_owned)
    }

    /// The sites that the rule's settings name.
    pub(super) fn configured(self, rule: &Rule, values: &Tree) -> Result<Vec<Site>, Problem> {
        helm::configured(rule, self.list().tool, |part| self.keys(rule, part), values)
    }

    fn setting(self, part: &str) -> String {
        format!("{}.image-{part}", self.list().tool)
    }

    fn keys(self, rule: &Rule, part: &str) -> Result<Vec<Key>, Problem> {
        let setting = self.setting(part);
        let variables =
            rule.get(&setting).unwrap_or_default().split(',').map(str::trim).filter(|name| !name.is_empty());
        match self {
            Self::Helm => Key::of_setting(rule, &setting),
            Self::Plugin => Ok(variables.map(|name| Key::default().child(name)).collect()),
        }
    }
}

impl Keyed<'_> {
    /// The sites that would be written, before asking whether anything vouches for them.
    pub(super) fn likely_sites(&self) -> Vec<Site> {
        if !self.configured.is_empty() {
            return self.configured.clone();
        }
        let mut sites = self.found();
        if sites.is_empty() && self.dialect == Dialect::Helm {
            // A map that names the image but shows no tag is still better than any other.
            let is_map_of_image = |site: &Site| self.naming(site) == Naming::This;
            let named =
                self.findings.mentions.iter().filter(|key| matches!(key.name(), Some("repository" | "name")));
            sites = named.map(|key| Site::tag(key.parent().child("tag"))).filter(is_map_of_image).collect();
            if sites.is_empty() {
                sites.push(Site::tag(default_tag()));
            }
        }
        let digests = self.dialect.keys(self.scope.rule, "digest").unwrap_or_default();
        for site in &mut sites {
            let beside = digests.iter().find(|digest| digest.parent() == site.version.parent());
            let configured = beside.or(digests.first().filter(|_| self.findings.sites.len() < 2));
            site.digest = configured.cloned().or(site.digest.take());
        }
        sites
    }

    /// The sites to write.
    pub(super) fn sites(&self) -> Result<Vec<Site>, Problem> {
        let (scope, sites) = (self.scope, self.likely_sites());
        let is_last_resort = self.configured.is_empty() && self.found().is_empty();
        let is_configured = !self.configured.is_empty();
        // Whoever names both the source and its key has said all there is to say.
        for site in sites.iter().filter(|_| !(is_configured && scope.rule.get("source").is_some())) {
            let objection = helm::objection(site, !is_last_resort, scope.rule, &self.values.effective)
                .filter(|_| !(is_configured && self.is_insisted_on(site)));
            if let Some(message) =
                objection.or_else(|| self.evidence_against(site).filter(|_| is_last_resort))
            {
                return Err(self.not_found(message, site));
            }
        }
        if let ([site], false) = (sites.as_slice(), is_configured || is_last_resort)
            && let Some(message) = self.unread(site)
        {
            return Err(self.not_found(message, site));
        }
        match sites.first() {
            None => {
                let message = format!(
                    "no variable of the plugin of source {} holds {}",
                    self.source.label(),
                    scope.image.written
                );
                let help = format!(
                    "name one with {}, or the file that the plugin reads with `tagwright.dev/write-back-target: helmvalues:FILE` under the git method",
                    scope.annotation("plugin.image-tag", "IMAGE_TAG")
                );
                Err(Problem::new("image-not-found", message).help(help).at(&self.source.spec.at))
            }
            Some(site)
                if is_last_resort
                    && !(scope.vouches() && sites.iter().all(|site| self.could_be_tag(site))) =>
            {
                let (image, mention) = (scope.image.written, self.findings.mentions.first());
                if let (None, Some(chart)) = (mention, &self.findings.disabled) {
                    let message =
                        format!("only the subchart `{chart}` names {image}, and it is switched off");
                    return Err(self.not_found(message, site).help(format!(
                        "switch it on, or drop the image's rule; if another template reads those values, add {}",
                        scope.annotation("force-update", "\"true\"")
                    )));
                }
                let message = match mention {
                    Some(key) => format!("`{key}` names {image}, but no `tag` stands beside it"),
                    None => {
                        format!("the values in sight of source {} do not name {image}", self.source.label())
                    }
                };
                Err(self.not_found(message, site))
            }
            Some(_) => Ok(sites),
        }
    }

    /// Warns of configured keys that nothing defines while the image stands at another: likely a typo.
    pub(super) fn doubt_configured_keys(&self) {
        let is_known = |site: &Site| {
            self.values.ruler(&site.version).is_some()
                || self.naming(site) == Naming::This
                || !self.chart.inner_globals(&site.version, &self.values.effective).is_empty()
        };
        let (Some(site), Some(found)) = (self.configured.first(), self.findings.sites.first()) else {
            return;
        };
        if !self.configured.iter().any(is_known) {
            let message = format!(
                "no values in sight have `{}`, while the image's version is at `{}`",
                site.version, found.version
            );
            let setting = self.dialect.setting(if site.is_whole { "spec" } else { "tag" });
            let help = format!(
                "check that the source reads this key, or remove `{setting}` to have the image found"
            );
            host::warn(Problem::new("undefined-key", message).help(help).setting(&setting));
        }
    }

    /// Warns of a last resort that a chart in sight has no map for, as where a subchart runs the image.
    pub(super) fn doubt_last_resort(&self, sites: &[Site]) {
        let is_foreign =
            |site: &&Site| self.naming(site) != Naming::This && !self.has_default(&site.version.parent());
        let is_guessed = !self.chart.0.is_empty() && self.configured.is_empty() && self.found().is_empty();
        if let Some(site) = sites.iter().find(is_foreign).filter(|_| is_guessed) {
            let (key, label) = (&site.version, self.source.label());
            let message =
                format!("`{key}` is a guess: the chart of source {label} has no `{}`", key.parent());
            let help = format!(
                "name the key that the chart reads with {}",
                self.scope.annotation("helm.image-tag", "KEY")
            );
            host::warn(Problem::new("undefined-key", message).help(help).at(&self.source.spec.at));
        }
    }

    /// Warns of a `global` tag that a subchart takes for another image.
    pub(super) fn warn_of_shared_globals(&self, sites: &[Site]) {
        let inner =
            sites.iter().flat_map(|site| self.chart.inner_globals(&site.version, &self.values.effective));
        for key in inner {
            let Naming::Other(other) = self.naming(&Site::tag(key.clone())) else { continue };
            let message = format!("Helm copies the tag to `{key}` too, and {other} may lack the new one");
            let help = "set each subchart's tag under its own key, and none in the `global` above them";
            host::warn(Problem::new("shared-tag", message).help(help).at(&self.source.spec.at));
        }
    }

    /// Notes a site that `import-values` copies out of a package. The copy does not follow what users give.
    pub(super) fn doubt_packaged_imports(&self, sites: &[Site]) {
        for (from, to) in self.chart.0.iter().flat_map(Subchart::imports) {
            if self.chart.owner(&from).is_none()
                && sites.iter().any(|site| site.version.under(&from).is_some())
            {
                let what =
                    format!("`import-values` copies `{from}` out of a package, and may keep the old tag");
                tool::unverified(self.source, &what, &format!("set the image under `{to}` too"));
            }
        }
    }

    /// Whether the rule insists on a key beside another name, and no pod shows that to be another image.
    fn is_insisted_on(&self, site: &Site) -> bool {
        let Naming::Other(name) = self.naming(site) else { return false };
        self.scope.rule.is_on("force-update")
            && !self.scope.running.references().any(|it| it.name.ends_with(&name))
    }

    /// The sites that name the image. A name alone is no whole reference if pods show that it gets a tag.
    fn found(&self) -> Vec<Site> {
        let runs_tagged = self
            .scope
            .running
            .reference(self.scope.image)
            .is_some_and(|it| !matches!(it.rest, "" | ":latest"));
        let is_bare = |site: &Site| site.is_whole && site.shown(&self.values.effective).is_none();
        self.findings.sites.iter().filter(|site| !(runs_tagged && is_bare(site))).cloned().collect()
    }

    /// What shows that a guessed key is not the image's.
    fn evidence_against(&self, site: &Site) -> Option<String> {
        let (image, key) = (self.scope.image, &site.version);
        let is_of_tag = |key: &Key| key.name().is_some_and(|name| name.to_ascii_lowercase().ends_with("tag"));
        if let Some(apart) = self.version_keys_by_name().find(is_of_tag).filter(|apart| apart != key) {
            return Some(format!(
                "{} is named beside `{apart}`, which may or may not be its tag",
                image.written
            ));
        }
        if self.naming(site) == Naming::This {
            return self.unread(site);
        }
        if let Some(apart) = self.findings.apart_from(site) {
            return Some(format!(
                "`{apart}` seems to name {}, so `{key}` may be another's tag",
                image.written
            ));
        }
        let other = self.scope.running.other_with(self.values.effective.text_at(key)?, image)?;
        Some(format!("by the status, `{key}` is the tag of {other}, not of {}", image.written))
    }

    /// What shows that a `tag`, which the chart's defaults lack, has no effect.
    fn unread(&self, Site { version: key, is_whole, .. }: &Site) -> Option<String> {
        let is_unread = !is_whole
            && !self.has_default(key)
            && self.chart.reads_only_the_name_beside(key, &self.values.effective);
        is_unread.then(|| format!("the chart's templates read the name beside `{key}`, but no `tag`"))
    }

    fn has_default(&self, key: &Key) -> bool {
        let has_it = |layer: &Layer<Origin>| {
            matches!(layer.body, Body::Defaults(..)) && layer.body.written(key).is_some()
        };
        self.values.layers.iter().any(has_it)
    }

    /// Keys such as `imageTag` or `version` beside a mention of the image.
    fn version_keys_by_name(&self) -> impl Iterator<Item = Key> {
        let beside =
            |name: &Key| Some(name.parent().child(self.values.effective.get(&name.parent())?.version_key()?));
        self.findings.mentions.iter().filter_map(beside)
    }

    /// Whether a guessed key lies in a map, or where nothing is, with no other key for the version.
    fn could_be_tag(&self, site: &Site) -> bool {
        let Some(holder) = self.values.effective.get(&site.version.parent()) else {
            return self.findings.mentions.is_empty();
        };
        matches!(holder.shape, Shape::Map(_))
            && (holder.field("tag").is_some() || holder.version_key().is_none())
    }

    fn not_found(&self, message: String, site: &Site) -> Problem {
        let (scope, near) = (self.scope, self.findings.sites.first().unwrap_or(site));
        let help = if self.configured.is_empty() {
            let checkout = if self.unseen_above(None).is_some() {
                ", or give a checkout with `--repo URL=DIR`"
            } else {
                ""
            };
            let may_be_it = self.findings.apart_from(site).is_none() && self.naming(site) == Naming::Nothing;
            let likely = self.version_keys_by_name().next().or_else(|| Some(self.rival(site)?.key));
            let key = likely
                .or(may_be_it.then(|| site.version.clone()))
                .map_or("KEY".into(), |key| key.to_string());
            format!(
                "name the key that takes its tag, as in {}{checkout}",
                scope.annotation("helm.image-tag", &key)
            )
        } else if near != site {
            format!("the image is at `{}`; remove the configured keys to have it found", near.version)
        } else {
            format!(
                "correct the key; to replace that image, add {}; if it is a copy of this one, confirm with {}",
                scope.annotation(&self.dialect.setting("name"), "KEY"),
                scope.annotation("source", &self.source.label())
            )
        };
        let at = self.ruling(&site.version);
        Problem::new("image-not-found", message).help(help).at(at.as_ref().unwrap_or(&self.source.spec.at))
    }
}

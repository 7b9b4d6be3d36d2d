//! Drafts for what a writer has listed: the matches of a glob, the charts of a list, and what has no rule.

use tagwright_facts::spelling::did_you_mean;
use tagwright_syntax::settings::{Key, Owner};
use tagwright_syntax::{Code, Reference};

use super::annotations::Annotations;
use super::help::Dialect;
use super::name_pattern::last_part;
use super::{Draft, NamePattern, Setting};
use crate::documents::{Location, Metadata, Resource};
use crate::problem::Problem;
use crate::sandbox::Dependency;

/// Of the writers' settings, these say nothing of where an image is.
const NOT_PLACING: [Key; 4] = [Key::ForceUpdate, Key::Indirect, Key::Shared, Key::SyncVersionLabel];

/// Where a subject's annotations are.
#[derive(Clone, Copy)]
pub(crate) struct Annotated<'a> {
    pub(crate) metadata: &'a Metadata,
    pub(crate) root: &'a Location,
    pub(crate) generator: Option<&'a Resource>,
}

/// What a subject's lists ask of its writer.
#[derive(Default)]
pub(crate) struct Listable {
    /// The first item of its chart list. Its settings for delivery decide how the subject is read.
    pub(crate) chart: Option<Draft>,
    pub(crate) has_glob: bool,
}

impl<'a> Annotated<'a> {
    pub(super) fn read(self) -> Annotations<'a> {
        Annotations::of(self.metadata, self.root, self.generator)
    }

    pub(crate) fn listable(self) -> Listable {
        // Most resources have neither, and are spared a reading of all their annotations.
        let holders = self.generator.map(|it| &it.metadata).into_iter().chain([self.metadata]);
        let may_ask = |(key, value): (&String, &serde_json::Value)| {
            key.ends_with("/chart-list")
                || key.ends_with("/image-list") && value.as_str().is_some_and(NamePattern::has_wildcard)
        };
        if !holders.flat_map(|it| &it.annotations).any(may_ask) {
            return Listable::default();
        }
        let annotations = self.read();
        Listable {
            chart: annotations.chart_drafts(&[], &[]).into_iter().next(),
            has_glob: annotations.has_glob(),
        }
    }

    /// Whether any of them holds an image back, with or without an alias.
    pub(crate) fn may_restrain(self) -> bool {
        self.read().has_any(is_restraint)
    }

    /// A draft that names no image, with only the settings that hold back the one with this alias.
    pub(crate) fn restraints(self, alias: &str) -> Draft {
        let mut draft = Draft::new(alias, "restrained", None);
        self.read().only(is_restraint).add_to_unlisted(&mut draft);
        draft
    }

    /// The draft for a dependency that no list names. `weaker` are the settings of `tagwright.yaml`. If the subject
    /// `has_rules`, most of its keys without an alias are meant for those.
    pub(crate) fn draft(
        self,
        dependency: &Dependency,
        name: &str,
        weaker: Vec<Setting>,
        has_rules: bool,
    ) -> Draft {
        let mut annotations = self.read();
        if has_rules {
            annotations.retain_general(|key| is_restraint(key) || key.definition().owner == Owner::Delivery);
        }
        let mut draft = Draft {
            settings: weaker,
            dialect: Dialect::Config,
            ..Draft::new(last_part(name), name, dependency.place.location.clone())
        };
        annotations.add_to_unlisted(&mut draft);
        if dependency.package.is_none() {
            draft.take(require_no_place(&draft).map(|()| Vec::new()));
        }
        draft.add_defaults(dependency);
        draft.bound_to(dependency)
    }
}

impl Draft {
    /// The same about a dependency, whose place is known.
    fn bound_to(mut self, dependency: &Dependency) -> Self {
        self.is_listed = true;
        if let Some(package) = &dependency.package {
            self.name.clone_from(&dependency.name);
            self.chart = Some((package.clone(), dependency.project().map(str::to_owned)));
            // A resource's keys for all of its list may be about images alone.
            let is_for_images = |key: Key| {
                is_placing(key) && key != Key::Source || matches!(key, Key::Platforms | Key::RequirePlatforms)
            };
            self.settings.retain(|it| !Key::of(&it.key).is_some_and(is_for_images));
        }
        self
    }

    /// Without a word on how to choose, a version stays within its major version and keeps its form.
    fn add_defaults(&mut self, dependency: &Dependency) {
        let has_constraint = self.get(Key::Constraint).is_some();
        let defaults = match (self.get(Key::UpdateStrategy).unwrap_or("auto"), &dependency.place.version.tag)
        {
            ("auto" | "semver", _) if has_constraint => vec![("option.parts", "same")],
            ("auto" | "semver", _) => vec![("option.parts", "same"), ("option.bump", "minor")],
            ("digest", Some(tag)) => vec![("constraint", tag.as_str())],
            _ => Vec::new(),
        };
        self.underlay(defaults.into_iter().map(|(key, value)| Setting::new(key, value, None)).collect());
    }

    /// Whether it may move a dependency that no list names. A range stays, and so does a tag without a number,
    /// unless a strategy is named that needs none.
    pub(crate) fn may_move(&self, dependency: &Dependency) -> bool {
        let has_own_way = self.get(Key::UpdateStrategy).is_some_and(|it| !matches!(it, "auto" | "semver"));
        !dependency.is_range() && (dependency.place.version.has_number() || has_own_way)
    }

    /// The same with only the settings that say which tags there are, for the newest version within a step.
    pub(crate) fn for_step(&self, bump: &str) -> Self {
        let mut draft = Self { fault: None, ..self.clone() };
        draft.settings.retain(|it| {
            matches!(
                Key::of(&it.key),
                Some(Key::AllowTags | Key::Extract | Key::IgnoreTags | Key::PullSecret)
            )
        });
        draft
            .settings
            .extend([Setting::new("option.parts", "same", None), Setting::new("option.bump", bump, None)]);
        draft
    }

    /// The rule that a writer lists with: it names no image, and has only settings for delivery.
    pub(crate) fn for_listing(chart: Option<Self>) -> Self {
        let mut settings = chart.map(|it| it.settings).unwrap_or_default();
        settings.retain(|it| {
            matches!(
                Key::of(&it.key),
                Some(Key::WriteBackMethod | Key::GitRepository | Key::GitBranch | Key::Indirect)
            )
        });
        Self { settings, is_listed: true, ..Self::new("", "listing", None) }
    }

    /// For an item of a chart list: a draft for each chart that it names, with the places of that chart.
    pub(crate) fn for_charts<'d>(
        &self,
        listed: &'d [Dependency],
    ) -> Result<Vec<(Self, Vec<&'d Dependency>)>, Problem> {
        let pattern = pattern_of(self)?;
        let charts = listed.iter().filter(|it| it.package.is_some());
        let is_meant = |it: &&Dependency| {
            pattern.matches(&it.name) && self.get(Key::Source).is_none_or(|name| it.is_in_source(name))
        };
        let mut found: Vec<(Self, Vec<_>)> = Vec::new();
        for chart in charts.clone().filter(is_meant) {
            match found.iter_mut().find(|(draft, _)| draft.name == chart.name) {
                Some((_, places)) => places.push(chart),
                None => found.push((self.named_after(&chart.name).bound_to(chart), vec![chart])),
            }
        }
        if found.is_empty() {
            let help = match charts.clone().next() {
                Some(_) => did_you_mean(
                    &self.name,
                    charts.map(|it| last_part(&it.name)),
                    "use a name that `tagwright list` shows",
                ),
                None => {
                    "put the list on the resource that sets the version: for a `chartRef`, that is the source"
                        .to_owned()
                }
            };
            return Err(Problem::new(
                Code::ImageNotFound,
                format!("no version of a chart `{}` is set here", self.name),
            )
            .help(help));
        }
        Ok(found)
    }

    /// The match of a glob goes by its own last part.
    fn named_after(&self, name: &str) -> Self {
        let alias = if NamePattern::has_wildcard(&self.name) { last_part(name) } else { &self.alias };
        Self { alias: alias.to_owned(), name: name.to_owned(), ..self.clone() }
    }

    pub(crate) fn normalized_name(&self) -> String {
        match Reference::parse(&self.name) {
            Ok(reference) if self.chart.is_none() => reference.normalized(),
            _ => self.name.clone(),
        }
    }

    /// Whether the same settings count for both.
    pub(crate) fn has_settings_of(&self, other: &Self) -> bool {
        let value = |draft: &Self, key| draft.setting(key).map(|it| it.value.clone());
        self.settings.iter().chain(&other.settings).all(|it| value(self, &it.key) == value(other, &it.key))
    }

    pub(crate) fn is_chart(&self) -> bool {
        self.chart.is_some()
    }

    fn get(&self, key: Key) -> Option<&str> {
        self.setting(key.name()).map(|it| it.value.as_str())
    }
}

/// A draft for each image that a glob matches and that has none among `named` yet. If it matches nothing,
/// one that says so.
pub(super) fn matches_of(glob: Draft, used: &[Dependency], named: &[Draft]) -> Vec<Draft> {
    let pattern = match pattern_of(&glob) {
        Ok(pattern) => pattern,
        Err(problem) => return vec![Draft { fault: Some(problem.refused()), ..glob }],
    };
    let matching: Vec<_> =
        used.iter().filter(|it| it.package.is_none() && pattern.matches(&it.name)).collect();
    if matching.is_empty() {
        let problem = Problem::new(
            Code::ImageNotUsed,
            format!("no image that this resource is known to use matches `{}`", glob.name),
        );
        let help =
            "`*` stays within one part of a name, and `**` does not; a chart's images show only in a render";
        return vec![Draft { fault: Some(problem.help(help).held()), ..glob }];
    }
    let mut seen: std::collections::HashSet<_> = named.iter().map(Draft::normalized_name).collect();
    let new = matching.into_iter().filter(|it| seen.insert(it.name.clone()));
    new.map(|it| glob.named_after(&it.written)).collect()
}

/// The items of a chart list, with one for each chart that a glob matches and that no other item names.
pub(super) fn with_globs_matched(mut items: Vec<Draft>, listed: &[Dependency]) -> Vec<Draft> {
    let globs: Vec<_> = items.extract_if(.., |it| NamePattern::has_wildcard(&it.name)).collect();
    let names = |item: &Draft, chart: &Dependency| pattern_of(item).is_ok_and(|it| it.matches(&chart.name));
    for glob in globs {
        let charts: Vec<_> = listed.iter().filter(|it| it.package.is_some() && names(&glob, it)).collect();
        for chart in &charts {
            if !items.iter().any(|item| names(item, chart)) {
                items.push(glob.named_after(&chart.name));
            }
        }
        items.extend(charts.is_empty().then_some(glob));
    }
    items
}

fn pattern_of(draft: &Draft) -> Result<NamePattern, Problem> {
    NamePattern::new(&draft.name).map_err(|why| {
        Problem::new(Code::InvalidRule, format!("`{}` is no glob: {why}", draft.name)).help("correct it")
    })
}

fn is_restraint(key: Key) -> bool {
    matches!(key, Key::Paused | Key::MinAge) || key.definition().owner == Owner::Gate
}

fn is_placing(key: Key) -> bool {
    key.definition().owner == Owner::Writer && !NOT_PLACING.contains(&key)
}

/// A dependency is written where it was found.
fn require_no_place(draft: &Draft) -> Result<(), Problem> {
    let says_where = |key: &Key| {
        is_placing(*key) && draft.get(*key).is_some_and(|it| (*key, it) != (Key::WriteBackTarget, "origin"))
    };
    let Some(key) = Key::settable().find(says_where).map(Key::name) else { return Ok(()) };
    Err(Problem::new(Code::InvalidRule, format!("`{key}` says where to write, but this image is written where it was found"))
        .help("narrow the rule, or name the image in an `image-list` or an ImageRule, which then takes that setting")
        .setting(key))
}

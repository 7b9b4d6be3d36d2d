//! Rules from annotations, ours and Argo CD Image Updater's.

use serde_json::Value;
use tagwright_facts::spelling::did_you_mean;
use tagwright_syntax::Code;
use tagwright_syntax::pointer;

use tagwright_syntax::settings::Key;

use super::{Draft, NamePattern, Setting, image_list, keys, listed, near_miss};
use crate::documents::{Location, Metadata, Resource};
use crate::problem::{Finding, Problem};
use crate::sandbox::Dependency;

/// The later one wins.
const PREFIXES: [&str; 2] = ["argocd-image-updater.argoproj.io/", "tagwright.dev/"];
const IMAGE_LIST: &str = "image-list";
const CHART_LIST: &str = "chart-list";

pub(super) fn mentioned_in(text: &str) -> bool {
    PREFIXES.iter().any(|prefix| text.contains(prefix))
}

/// The annotations under either prefix, with their values.
pub(super) fn ours(metadata: &Metadata) -> Vec<(String, Value)> {
    metadata.annotations.clone().into_iter().filter(|(name, _)| mentioned_in(name)).collect()
}

struct Annotation<'a> {
    name: &'a str,
    /// The name without its prefix.
    key: &'a str,
    value: &'a Value,
    location: Location,
    is_inherited: bool,
}

/// The annotations of a subject, and those that it inherits from its generator.
pub(super) struct Annotations<'a> {
    lists: Vec<Annotation<'a>>,
    chart_lists: Vec<Annotation<'a>>,
    settings: Vec<Annotation<'a>>,
    /// Keys that would be settings under the right prefix or among the annotations, each with its warning.
    astray: Vec<(&'a str, Problem)>,
}

impl<'a> Annotations<'a> {
    pub(super) fn of(metadata: &'a Metadata, root: &'a Location, generator: Option<&'a Resource>) -> Self {
        let of_generator = generator.map(|generator| (&generator.metadata, &generator.location, true));
        let holders = of_generator.into_iter().chain([(metadata, root, false)]);
        let under =
            |((metadata, root, is_inherited), prefix): ((&'a Metadata, &'a Location, bool), &'static str)| {
                metadata.annotations.iter().filter_map(move |(name, value)| {
                    let key = name.strip_prefix(prefix)?;
                    Some(Annotation { name, key, value, location: location_of(name, root), is_inherited })
                })
            };
        let (lists, mut settings): (_, Vec<_>) = holders
            .flat_map(|holder| PREFIXES.map(|prefix| (holder, prefix)))
            .flat_map(under)
            .partition(|a| a.key == IMAGE_LIST);
        let misspelled = metadata.annotations.keys().filter_map(|name| misspelled_prefix(name, root));
        let astray = misspelled.chain(metadata.labels.keys().filter_map(|name| among_labels(name, root)));
        let chart_lists = settings.extract_if(.., |it| it.key == CHART_LIST).collect();
        Self { lists, chart_lists, settings, astray: astray.collect() }
    }

    pub(super) fn has_list(&self) -> bool {
        !self.lists.is_empty()
    }

    /// Whether a list has a glob, which is matched against the images that the subject uses.
    pub(super) fn has_glob(&self) -> bool {
        items(&self.lists).iter().any(|it| NamePattern::has_wildcard(&it.name))
    }

    /// The drafts of its image list. `others` are the aliases that the subject has from other dialects, and
    /// `used` are the images that a glob may match.
    pub(super) fn drafts(&self, others: &[String], used: &[Dependency]) -> Vec<Draft> {
        let aliases = self.aliases(others);
        let mut drafts = items(&self.lists);
        drafts.iter_mut().for_each(|draft| self.add_to(draft, &aliases, true));
        let globs: Vec<_> =
            drafts.extract_if(.., |it| it.fault.is_none() && NamePattern::has_wildcard(&it.name)).collect();
        for glob in globs {
            let mut matched = listed::matches_of(glob, used, &drafts);
            matched.iter_mut().for_each(|draft| self.add_to(draft, &aliases, true));
            drafts.append(&mut matched);
        }
        drafts
    }

    /// The drafts of its chart list. A glob that matches none of the charts among `listed` stays as it is.
    pub(super) fn chart_drafts(&self, others: &[String], listed: &[Dependency]) -> Vec<Draft> {
        let (items, aliases) = (items(&self.chart_lists), self.aliases(others));
        let mut drafts = listed::with_globs_matched(items, listed);
        drafts.iter_mut().for_each(|draft| self.add_to(draft, &aliases, true));
        drafts
    }

    /// Those of its lists and of `others`, as keys spell them.
    pub(super) fn aliases(&self, others: &[String]) -> Vec<String> {
        let own = [&self.lists, &self.chart_lists].into_iter().flat_map(|lists| items(lists));
        own.map(|draft| draft.alias)
            .chain(others.iter().cloned())
            .map(|alias| alias.replace('/', "_"))
            .collect()
    }

    /// Forgets the keys without an alias that `keeps` does not take.
    pub(super) fn retain_general(&mut self, keeps: impl Fn(Key) -> bool) {
        self.settings.retain(|it| match scope(it.key, &[]) {
            (None, key) => Key::of(key).map_or(!keys::is_known(key), &keeps),
            _ => true,
        });
    }

    pub(super) fn has_any(&self, is_wanted: impl Fn(Key) -> bool) -> bool {
        self.settings.iter().any(|it| Key::of(scope(it.key, &[]).1).is_some_and(&is_wanted))
    }

    /// The same with only some settings, and the options that their policies may read.
    pub(super) fn only(mut self, keeps: impl Fn(Key) -> bool) -> Self {
        self.settings.retain(|it| {
            let (_, key) = scope(it.key, &[]);
            Key::of(key).map_or(key.starts_with(keys::OPTION), &keeps)
        });
        self
    }

    /// Gives its settings to a draft that is in none of its lists.
    pub(super) fn add_to_unlisted(&self, draft: &mut Draft) {
        self.add_to(draft, &self.aliases(std::slice::from_ref(&draft.alias)), false);
    }

    /// Gives a draft its settings. With `yields`, those without an alias are weaker than the draft's own.
    pub(super) fn add_to(&self, draft: &mut Draft, aliases: &[String], yields: bool) {
        let alias = draft.alias.replace('/', "_");
        let scoped = self.settings.iter().map(|annotation| (scope(annotation.key, aliases), annotation));
        let within = |wanted| scoped.clone().filter(move |((alias, _), _)| *alias == wanted);
        // What is inherited for the image yields to the constraint in a list of the subject's own.
        let has_own_list = self.lists.last().is_some_and(|list| !list.is_inherited);
        let (below, above): (Vec<_>, Vec<_>) =
            within(Some(alias.as_str())).partition(|(_, annotation)| annotation.is_inherited && has_own_list);
        let own = if yields { std::mem::take(&mut draft.settings) } else { Vec::new() };
        within(None).chain(below).for_each(|((_, key), annotation)| set(draft, key, annotation));
        draft.settings.extend(own);
        above.into_iter().for_each(|((_, key), annotation)| set(draft, key, annotation));

        let slip = self.unread(aliases).find(|(key, _)| may_restrain(key, draft, aliases));
        draft.take(slip.map_or(Ok(Vec::new()), |(_, problem)| Err(near_miss::refusal(problem))));
    }

    /// The warnings for the keys that have no effect, but for those that refuse one of the drafts.
    pub(super) fn warnings(&self, aliases: &[String], drafts: &[Draft]) -> Vec<Finding> {
        let refuses = |key| drafts.iter().any(|draft| may_restrain(key, draft, aliases));
        self.unread(aliases).filter(|(key, _)| !refuses(key)).map(|(_, problem)| problem.warning()).collect()
    }

    fn unread(&self, aliases: &[String]) -> impl Iterator<Item = (&'a str, Problem)> {
        let unknown = self.settings.iter().filter_map(move |annotation| {
            let problem = match scope(annotation.key, aliases) {
                (Some(alias), _) if !aliases.iter().any(|known| known == alias) => {
                    unknown_alias(alias, annotation, aliases)
                }
                (_, key) => keys::unknown_key(key, annotation.name)?,
            };
            Some((annotation.key, problem.at(Some(annotation.location.clone()))))
        });
        self.astray.iter().cloned().chain(unknown)
    }
}

/// Whether a key that has no effect seems meant to hold this image back.
fn may_restrain(key: &str, draft: &Draft, aliases: &[String]) -> bool {
    let (alias, setting) = match scope(key, aliases) {
        (None, key) => key.rsplit_once('.').map_or((None, key), |(alias, setting)| (Some(alias), setting)),
        scoped => scoped,
    };
    let (own, name) = (draft.alias.replace('/', "_"), draft.name.rsplit('/').next().unwrap_or_default());
    let is_meant = |alias: &str| match aliases.iter().any(|known| known == alias) {
        true => alias == own,
        false => near_miss::is_near(alias, &own) || alias == name,
    };
    near_miss::is_restraint(setting) && alias.is_none_or(is_meant)
}

fn among_labels<'a>(name: &'a str, root: &Location) -> Option<(&'a str, Problem)> {
    let key = PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix))?;
    let problem = Problem::new(Code::MisplacedSetting, format!("the label `{name}` has no effect"))
        .help("move it to `metadata.annotations`")
        .at(Some(root.descend(&pointer::join("/metadata/labels", name))));
    keys::is_known(scope(key, &[]).1).then_some((key, problem))
}

fn location_of(name: &str, root: &Location) -> Location {
    root.descend(&pointer::join("/metadata/annotations", name))
}

/// The warning for an annotation such as `tagwright.io/image-list`.
fn misspelled_prefix<'a>(name: &'a str, root: &Location) -> Option<(&'a str, Problem)> {
    let (prefix, key) = name.split_once('/')?;
    if PREFIXES.iter().any(|ours| name.starts_with(ours)) {
        return None;
    }
    let prefix = prefix.to_ascii_lowercase();
    let is_meant = |(ours, word): &(&str, &str)| {
        prefix.contains(word) || strsim::osa_distance(&prefix, ours.trim_end_matches('/')) <= 3
    };
    let is_setting = [IMAGE_LIST, CHART_LIST].contains(&key) || keys::is_known(scope(key, &[]).1);
    let (meant, _) =
        PREFIXES.into_iter().zip(["image-updater", "tagwright"]).filter(|_| is_setting).find(is_meant)?;
    let problem = keys::no_setting(name).help(format!("did you mean `{meant}{key}`?"));
    Some((key, problem.at(Some(location_of(name, root)))))
}

/// The items of the list that counts, without their settings.
fn items(lists: &[Annotation<'_>]) -> Vec<Draft> {
    let Some(list) = lists.last() else { return Vec::new() };
    match text(list) {
        Ok(text) => image_list::split(text)
            .iter()
            .map(|item| Draft::listed(item, Some(list.location.clone())))
            .collect(),
        Err(fault) => {
            vec![Draft {
                fault: Some(fault.refused()),
                ..Draft::listed(list.key, Some(list.location.clone()))
            }]
        }
    }
}

fn set(draft: &mut Draft, key: &str, annotation: &Annotation<'_>) {
    match text(annotation) {
        Ok(value) => draft.settings.push(Setting::new(key, value, Some(annotation.location.clone()))),
        Err(fault) => draft.fault = Some(fault.refused()),
    }
}

fn text<'a>(annotation: &Annotation<'a>) -> Result<&'a str, Problem> {
    match annotation.value {
        Value::String(text) => Ok(text),
        Value::Null => Ok(""),
        _ => Err(Problem::new(
            Code::InvalidRule,
            format!("`{}` is a list or a map, not text", annotation.name),
        )
        .help("write the value in quotes, and several values with commas between them")
        .at(Some(annotation.location.clone()))),
    }
}

/// The alias that a key is for, if any, and the setting. Both may hold dots.
fn scope<'a>(key: &'a str, aliases: &[String]) -> (Option<&'a str>, &'a str) {
    let splits =
        || key.match_indices('.').filter_map(|(dot, _)| Some((key.get(..dot)?, key.get(dot + 1..)?)));
    let is_listed = |(alias, _): &(&str, &str)| aliases.iter().any(|known| known == alias);
    let is_setting = |(_, setting): &(&str, &str)| keys::is_known(setting);
    let split = match splits().filter(is_listed).find(is_setting) {
        None if keys::is_known(key) => None,
        None => splits().find(is_setting).or_else(|| splits().rfind(is_listed)),
        exact => exact,
    };
    split.map_or((None, key), |(alias, setting)| (Some(alias), setting))
}

fn unknown_alias(alias: &str, annotation: &Annotation<'_>, aliases: &[String]) -> Problem {
    let message = format!("`{}` has no effect: the image list has no alias `{alias}`", annotation.name);
    Problem::new(Code::UnknownAlias, message).help(match aliases {
        [] => format!("add `tagwright.dev/image-list: {alias}=IMAGE`"),
        _ => did_you_mean(alias, aliases.iter().map(String::as_str), "use an alias from the image list"),
    })
}

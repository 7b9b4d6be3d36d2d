//! Rules from annotations, ours and Argo CD Image Updater's.

use serde_json::Value;
use tagwright_syntax::pointer;

use super::{Candidate, Draft, Setting, image_list, keys};
use crate::documents::{Metadata, Spot};
use crate::problem::{Finding, Problem, did_you_mean};

/// The later one wins.
const PREFIXES: [&str; 2] = ["argocd-image-updater.argoproj.io/", "tagwright.dev/"];
const IMAGE_LIST: &str = "image-list";

pub(super) fn mentioned_in(text: &str) -> bool {
    PREFIXES.iter().any(|prefix| text.contains(prefix))
}

struct Annotation<'a> {
    name: &'a str,
    /// The name without its prefix.
    key: &'a str,
    value: &'a Value,
    spot: Spot,
    is_inherited: bool,
}

/// The drafts of a subject, and what is amiss in its annotations. It inherits those of its generator.
pub(super) fn from_annotations<'a>(candidate: &Candidate<'a>) -> (Vec<Draft>, Vec<Finding>) {
    let Candidate { metadata, root, generator, .. } = *candidate;
    let of_generator = generator.map(|generator| (&generator.metadata, &generator.spot, true));
    let holders = of_generator.into_iter().chain([(metadata, root, false)]);
    let under = |((metadata, root, is_inherited), prefix): ((&'a Metadata, &'a Spot, bool), &'static str)| {
        metadata.annotations.iter().filter_map(move |(name, value)| {
            let key = name.strip_prefix(prefix)?;
            Some(Annotation { name, key, value, spot: spot_of(name, root), is_inherited })
        })
    };
    let (lists, annotations): (Vec<_>, Vec<_>) = holders
        .flat_map(|holder| PREFIXES.map(|prefix| (holder, prefix)))
        .flat_map(under)
        .partition(|a| a.key == IMAGE_LIST);
    let mut drafts = lists.last().map(listed).unwrap_or_default();
    let aliases: Vec<_> = drafts.iter().map(|draft| draft.alias.replace('/', "_")).collect();

    let mut findings: Vec<_> =
        metadata.annotations.keys().filter_map(|name| misspelled_prefix(name, root)).collect();
    let scoped: Vec<_> =
        annotations.iter().map(|annotation| (scope(annotation.key, &aliases), annotation)).collect();
    for ((alias, key), annotation) in &scoped {
        let problem = match alias {
            Some(alias) if !aliases.iter().any(|known| known == alias) => {
                Some(unknown_alias(alias, annotation, &aliases))
            }
            _ => keys::unknown_key(key, annotation.name),
        };
        findings.extend(problem.map(|problem| problem.at(Some(annotation.spot.clone())).warning()));
    }
    for (draft, alias) in drafts.iter_mut().zip(&aliases) {
        // From the weakest: the resource's keys, the list's constraint, the image's keys. But what is
        // inherited for the image yields to the constraint in a list of the subject's own.
        let in_list = std::mem::take(&mut draft.settings);
        let within = |wanted| scoped.iter().filter(move |((alias, _), _)| *alias == wanted);
        let has_own_list = lists.last().is_some_and(|list| !list.is_inherited);
        let (below, above): (Vec<_>, Vec<_>) =
            within(Some(alias.as_str())).partition(|(_, annotation)| annotation.is_inherited && has_own_list);
        within(None).chain(below).for_each(|((_, key), annotation)| set(draft, key, annotation));
        draft.settings.extend(in_list);
        above.into_iter().for_each(|((_, key), annotation)| set(draft, key, annotation));
    }
    (drafts, findings)
}

fn spot_of(name: &str, root: &Spot) -> Spot {
    root.descend(&pointer::join("/metadata/annotations", name))
}

/// The warning for an annotation such as `tagwright.io/image-list`.
fn misspelled_prefix(name: &str, root: &Spot) -> Option<Finding> {
    let (prefix, key) =
        name.split_once('/').filter(|_| !PREFIXES.iter().any(|ours| name.starts_with(ours)))?;
    let prefix = prefix.to_ascii_lowercase();
    let is_meant =
        |(ours, word): &(&str, &str)| prefix.contains(word) || strsim::osa_distance(&prefix, ours) <= 3;
    let is_setting = key == IMAGE_LIST || keys::is_known(scope(key, &[]).1);
    let (meant, _) =
        PREFIXES.into_iter().zip(["image-updater", "tagwright"]).filter(|_| is_setting).find(is_meant)?;
    let problem = keys::no_setting(name).help(format!("did you mean `{meant}{key}`?"));
    Some(problem.at(Some(spot_of(name, root))).warning())
}

fn listed(list: &Annotation<'_>) -> Vec<Draft> {
    match text(list) {
        Ok(text) => {
            image_list::split(text).iter().map(|item| Draft::listed(item, Some(list.spot.clone()))).collect()
        }
        Err(fault) => {
            vec![Draft { fault: Some(fault.refused()), ..Draft::listed(IMAGE_LIST, Some(list.spot.clone())) }]
        }
    }
}

fn set(draft: &mut Draft, key: &str, annotation: &Annotation<'_>) {
    match text(annotation) {
        Ok(value) => draft.settings.push(Setting::new(key, value, Some(annotation.spot.clone()))),
        Err(fault) => draft.fault = Some(fault.refused()),
    }
}

fn text<'a>(annotation: &Annotation<'a>) -> Result<&'a str, Problem> {
    match annotation.value {
        Value::String(text) => Ok(text),
        Value::Null => Ok(""),
        _ => Err(Problem::new("invalid-rule", format!("`{}` is a list or a map, not text", annotation.name))
            .help("write the value in quotes, and several values with commas between them")
            .at(Some(annotation.spot.clone()))),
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
    Problem::new("unknown-alias", message).help(match aliases {
        [] => format!("add `tagwright.dev/image-list: {alias}=IMAGE`"),
        _ => did_you_mean(alias, aliases.iter().map(String::as_str)),
    })
}

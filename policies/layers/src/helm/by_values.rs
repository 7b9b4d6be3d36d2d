//! The keys of an image in a chart that cannot be rendered. Nothing is guessed.

use tagwright_guest::Code;
use tagwright_guest::Problem;
use tagwright_guest::writer::documents::Query;

use super::experiment::is_tag_name;
use super::settings::is_only_implied;
use super::{KeySet, Naming, Search};
use crate::{Key, Step, Version, last_part};

/// The configured keys, else those that name the image, else the one that the pods point to.
pub(super) fn key_sets(search: &Search) -> Result<Vec<KeySet>, Problem> {
    let named = search.named_key_sets();
    if let Some(key_set) = search.configured.iter().find(|it| is_only_implied(it, search.rule, search.values))
    {
        let message = "the rule names the key of the image's name, but no value shows which takes its tag";
        let help = format!("name that key too, as in {}", search.key_setting(Some(&key_set.version)));
        return Err(Problem::new(Code::ImageNotFound, message).help(help));
    }
    if !named.is_empty() {
        return require_no_rival(search, &named).map(|()| named);
    }
    let mut key_set =
        KeySet::tag(running_key(search).or_else(|| pending_key(search)).ok_or_else(|| not_found(search))?);
    key_set.digest = search.named_digest_key(&key_set.version, true);
    Ok(vec![key_set])
}

/// Refuses a write unless the key is certain: the rule or the values name it, or it holds the running tag and
/// no other key may be waiting for a rollout.
pub(super) fn require_certain(search: &Search) -> Result<(), Problem> {
    // Until the pods follow a write, the next run can recognise an unnamed key only by its tag, which no pod
    // runs. That fails if another key is in the same state.
    let is_certain = !search.named_key_sets().is_empty()
        || running_key(search).is_some() && pending_keys(search).is_empty();
    if is_certain { Ok(()) } else { Err(not_found(search)) }
}

/// The one tag key that holds a tag which the pods show for this image alone.
fn running_key(search: &Search) -> Option<Key> {
    let is_only_ours = |tag: &String| {
        let mut pods = search.running.iter().filter(|it| it.version().tag.as_ref() == Some(tag)).peekable();
        pods.peek().is_some() && pods.all(|it| search.image().is(it.name))
    };
    let running: Vec<_> = search.own_pods().filter_map(|it| it.version().tag).collect();
    let queries: Vec<_> = running.iter().map(|tag| Query::Words(tag)).collect();
    only(tag_keys(search, &queries).into_iter().filter(|(_, tag)| is_only_ours(tag)))
        .filter(|key| is_unclaimed(search, key))
}

/// The only key whose tag no pod runs. This finds the running key again after a write, until the pods follow.
fn pending_key(search: &Search) -> Option<Key> {
    search.own_pods().next()?;
    only(pending_keys(search).into_iter())
}

/// The keys that may be this image's, with the tags in them that no pod runs.
pub(super) fn pending_keys(search: &Search) -> Vec<(Key, String)> {
    let is_pending = |(key, tag): &(Key, String)| {
        is_unclaimed(search, key) && search.running.iter().all(|it| it.version().tag.as_ref() != Some(tag))
    };
    // A key beside the path of an image is that image's, so it counts only where this one is named.
    let unnamed = |ending| Query::Key { ending, unless_beside: &["repository", "image"] };
    let queries =
        [Query::Words(last_part(search.image().normalized)), unnamed("tag"), unnamed("tagoverride")];
    tag_keys(search, &queries).into_iter().filter(is_pending).collect()
}

/// Refuses found keys if the pods visibly take their tag from another.
fn require_no_rival(search: &Search, key_sets: &[KeySet]) -> Result<(), Problem> {
    let tag_of = |key_set: &KeySet| key_set.shown(search.values).and_then(|version| version.tag);
    let runs = |key_set: &KeySet| {
        tag_of(key_set).is_some_and(|tag| search.own_pods().any(|it| it.version().tag.as_ref() == Some(&tag)))
    };
    let may_have_rival = search.configured.is_empty() && !key_sets.iter().any(runs);
    let Some((rival, key_set)) = may_have_rival.then(|| running_key(search)).flatten().zip(key_sets.first())
    else {
        return Ok(());
    };
    let message =
        format!("the pods run the tag of `{rival}`, so a write to `{}` may have no effect", key_set.version);
    let help = format!(
        "have the chart rendered, or name the key that it reads, as in {}",
        search.key_setting(Some(&rival))
    );
    Err(Problem::new(Code::Shadowed, message).help(help))
}

/// The keys that hold a tag, with that tag: all of them in small maps, and elsewhere those that a query
/// finds.
fn tag_keys(search: &Search, queries: &[Query]) -> Vec<(Key, String)> {
    let mut found = Vec::new();
    for &query in queries {
        search.values.walk_matching(query, &mut |path, value, holder| {
            let (Some(text), Some(Step::Name(name))) = (value.text(), path.last()) else { return };
            let name = name.to_ascii_lowercase();
            let names_image =
                || search.findings.mentions.iter().any(|it| it.parent() == Key::from(path).parent());
            if is_tag_name(&name)
                || name.ends_with("version") && holder.field("tag").is_none() && names_image()
            {
                let entry = Version::parse(text).tag.map(|tag| (Key::from(path), tag));
                found.extend(entry.filter(|entry| !found.contains(entry)));
            }
        });
    }
    found
}

/// Whether no other image is named beside a key.
fn is_unclaimed(search: &Search, key: &Key) -> bool {
    matches!(KeySet::tag(key.clone()).naming(search.values, search.image()), Naming::This | Naming::Nothing)
}

fn only(mut keys: impl Iterator<Item = (Key, String)>) -> Option<Key> {
    let (key, _) = keys.next()?;
    keys.next().is_none().then_some(key)
}

fn not_found(search: &Search) -> Problem {
    let (image, label, findings) = (search.image().written, search.label, search.findings);
    let mention = findings.mentions.first();
    let message = match (mention, &findings.disabled) {
        (Some(key), _) => format!("`{key}` names {image}, but no `tag` stands beside it"),
        (None, Some(chart)) => format!("only the subchart `{chart}` names {image}, and it is switched off"),
        (None, None) => format!("the values of {label} that could be read do not name {image}"),
    };
    let beside = |name: &Key| Some(name.parent().child(search.values.get(&name.parent())?.version_key()?));
    let likely = mention.and_then(beside).or_else(|| pending_key(search));
    let help = format!("name the key that takes its tag, as in {}", search.key_setting(likely.as_ref()));
    Problem::new(Code::ImageNotFound, message).help(help)
}

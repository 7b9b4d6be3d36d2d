//! The keys of an image in a chart that Helm has rendered.
//!
//! Each version that the render shows is a place. The values may settle which key stands for it, but a
//! write to found keys always rests on an experiment.

use tagwright_guest::Code;
use tagwright_guest::Problem;
use tagwright_guest::writer::Change;
use tagwright_guest::writer::rendering::{self, ImageUse};

use super::experiment::{self, Experiment, Reach, Reaches, Setting, is_part_of, is_tag_name};
use super::rendered::split;
use super::{Holder, KeySet, Naming, Rendered, Search, Tree, as_digest, find};
use crate::{Image, Key, Step, Version, last_part};

pub(super) fn holders(
    search: &Search,
    rendered: &Rendered,
    can_take: &dyn Fn(&KeySet) -> bool,
) -> Result<Vec<Holder>, Problem> {
    let image = search.image();
    if !search.configured.is_empty() {
        rendering::narrow(&rendered.source, &other_names(search, rendered));
        let holder =
            |key_set: &KeySet| Holder::new(key_set.clone(), configured_version(search, rendered, key_set));
        return Ok(search.configured.iter().map(holder).collect());
    }
    let mut holders: Vec<Holder> = Vec::new();
    for version in rendered.versions(image) {
        let settled = settled_key_sets(search, rendered, &version).into_iter().next();
        let tried = || {
            let uses = uses_with(&rendered.uses_of(image), &version);
            let reaches = Experiment::new(rendered, image).tag_keys(&uses, true);
            reaches.into_iter().flatten().next().map(|reach| KeySet::tag(reach.key().clone()))
        };
        let key_set = settled
            .clone()
            .filter(can_take)
            .or_else(tried)
            .or(settled)
            .or_else(|| digest_key_set(search, rendered, &version));
        let key_set = key_set.ok_or_else(|| hard_coded(search, rendered, &version))?;
        let version = with_hidden_tag(rendered, &key_set, version);
        require_tag(search, &key_set, &version)?;
        let mut holder = Holder::new(key_set, Some(version));
        while holders.iter().any(|other| other.id == holder.id) {
            holder.id.push('+');
        }
        holders.push(holder);
    }
    if holders.is_empty() {
        let message = format!("nothing that {} renders uses {}", search.label, image.written);
        let help = format!(
            "check the image's name, and that its part of the chart is switched on; if the chart hands on only its tag, name that key in {}",
            search.key_setting(search.findings.key_sets.first().map(|key_set| &key_set.version))
        );
        return Err(Problem::new(Code::ImageNotFound, message).help(help));
    }
    Ok(holders)
}

pub(super) fn settings(
    search: &Search,
    rendered: &Rendered,
    changes: &[(&str, &Change)],
) -> Result<Vec<(KeySet, Vec<Setting>)>, Problem> {
    let mut experiment = Experiment::new(rendered, search.image());
    if search.configured.is_empty() {
        return found_settings(search, rendered, &mut experiment, changes);
    }
    let mut all = Vec::new();
    for key_set in search.configured {
        if let Some((_, change)) = changes.iter().find(|(id, _)| *id == key_set.version.to_string()) {
            all.push((
                key_set.clone(),
                configured_settings(search, rendered, &mut experiment, key_set, change)?,
            ));
        }
    }
    Ok(all)
}

fn found_settings(
    search: &Search,
    rendered: &Rendered,
    experiment: &mut Experiment,
    changes: &[(&str, &Change)],
) -> Result<Vec<(KeySet, Vec<Setting>)>, Problem> {
    let all_uses = rendered.uses_of(search.image());
    let mut wanted: Vec<(&ImageUse, &Change)> = Vec::new();
    for (_, change) in changes {
        let unseen = uses_with(&all_uses, &version_of(change)).into_iter();
        let unseen: Vec<_> = unseen.filter(|found| wanted.iter().all(|(other, _)| other != found)).collect();
        wanted.extend(unseen.into_iter().map(|found| (found, *change)));
    }
    let uses: Vec<_> = wanted.iter().map(|(found, _)| *found).collect();
    let tags = experiment.tag_keys(&uses, crate::may_share(search.rule));
    let named =
        tags.iter().flatten().find_map(|reach| search.named_digest_key(reach.key(), changes.len() == 1));
    let digests =
        digest_keys(experiment, &uses, named.as_ref(), changes.iter().any(|(_, it)| it.digest.is_some()));

    let (required, mut all) = (rendered.required_uses(search.image()), Vec::new());
    for (((found, change), tag), digest) in wanted.into_iter().zip(&tags).zip(&digests) {
        let settings = experiment::settings(found, (tag.as_ref(), digest.as_ref()), change);
        let settings = if required.contains(&found) { settings? } else { settings.unwrap_or_default() };
        if let Some((key, _)) = settings.first() {
            all.push((KeySet::tag(key.clone()), settings));
            all.extend(hidden_tag_setting(search, rendered, found, change));
        } else if required.contains(&found) {
            // The chart may have rejected the sentinel. The host will tell what the real version does.
            let key_sets = settled_key_sets(search, rendered, &version_of(change));
            let key_set = key_sets
                .into_iter()
                .next()
                .ok_or_else(|| hard_coded(search, rendered, &version_of(change)))?;
            all.push((key_set.clone(), key_set.assignments(&rendered.values, search.image(), change)));
        }
    }
    Ok(all)
}

/// The setting for a tag that the chart hides by printing only the digest. That tag records which version
/// runs, so it is updated even though it does not reach the render.
fn hidden_tag_setting(
    search: &Search,
    rendered: &Rendered,
    found: &ImageUse,
    change: &Change,
) -> Option<(KeySet, Vec<Setting>)> {
    let (_, version) = split(&found.reference);
    let key_set = settled_key_sets(search, rendered, &version).into_iter().next()?;
    let held = rendered.values.text_at(&key_set.version)?;
    let is_hidden = version.tag.is_none() && change.place.tag.as_deref() == Some(held);
    is_hidden.then(|| (key_set.clone(), vec![(key_set.version, change.tag.clone())]))
}

fn configured_settings(
    search: &Search,
    rendered: &Rendered,
    experiment: &mut Experiment,
    key_set: &KeySet,
    change: &Change,
) -> Result<Vec<Setting>, Problem> {
    let is_name_right = rendered.shows(search.image()) && !is_renaming(search, rendered, key_set);
    let name = if !is_name_right { key_set.name.clone() } else { None };
    let plain = || {
        KeySet { name: name.clone(), ..key_set.clone() }.assignments(&rendered.values, search.image(), change)
    };
    let uses = uses_with(&rendered.required_uses(search.image()), &version_of(change));
    let holds_the_tag = key_set.shown(&rendered.values).is_some_and(|shown| shown.tag == change.place.tag);
    if uses.is_empty() || is_renaming(search, rendered, key_set) || holds_the_tag && change.digest.is_none() {
        return Ok(plain());
    }
    let tags = experiment.reaches_of(key_set, &uses);
    let digests = digest_keys(experiment, &uses, key_set.digest.as_ref(), change.digest.is_some());
    let is_own = |(tag, digest): &(&Option<Reach>, &Option<Reach>)| {
        tag.is_some() || digest.as_ref().is_some_and(|reach| *reach.key() == key_set.version)
    };
    match uses.iter().zip(tags.iter().zip(&digests)).find(|(_, reaches)| is_own(reaches)) {
        Some((found, (tag, digest))) => experiment::settings(found, (tag.as_ref(), digest.as_ref()), change),
        None => Ok(plain()),
    }
}

pub(super) fn digest_keys(
    experiment: &mut Experiment,
    uses: &[&ImageUse],
    named: Option<&Key>,
    is_wanted: bool,
) -> Reaches {
    if is_wanted { experiment.digest_keys(uses, named) } else { vec![None; uses.len()] }
}

/// The version of the uses that a configured key is about. None: the render does not tell.
fn configured_version(search: &Search, rendered: &Rendered, key_set: &KeySet) -> Option<Version> {
    let versions = rendered.versions(search.image());
    let held = key_set.shown(&rendered.values).and_then(|shown| shown.tag);
    let tried = || {
        let uses = rendered.required_uses(search.image());
        let reaches = Experiment::new(rendered, search.image()).reaches_of(key_set, &uses);
        uses.iter()
            .zip(reaches)
            .find(|(_, reach)| reach.is_some())
            .map(|(found, _)| split(&found.reference).1)
    };
    let version = match &versions[..] {
        _ if is_renaming(search, rendered, key_set) => None,
        [] => None,
        [only] => Some(only.clone()),
        several => several.iter().find(|it| it.tag.is_some() && it.tag == held).cloned().or_else(tried),
    };
    Some(with_hidden_tag(rendered, key_set, version?))
}

/// Whether a write to a key set puts the image in the place of another.
fn is_renaming(search: &Search, rendered: &Rendered, key_set: &KeySet) -> bool {
    let image = search.image();
    let (Naming::Other(own) | Naming::Namesake(own)) = key_set.naming(&rendered.values, image) else {
        return false;
    };
    // A template may complete that name to the image's.
    let mut names = rendered.uses.iter().map(|found| split(&found.reference).0);
    key_set.may_rename()
        && (!rendered.shows(image) || names.any(|name| name.ends_with(&own) && !image.is(name)))
}

/// The rendered names under which configured keys run a copy of the image.
fn other_names(search: &Search, rendered: &Rendered) -> Vec<String> {
    let image = search.image();
    let is_copy = |name: &&str| {
        search.configured.iter().any(|key_set| match key_set.naming(&rendered.values, image) {
            Naming::Other(own) | Naming::Namesake(own) => !key_set.may_rename() && name.ends_with(&own),
            _ => !rendered.shows(image) && last_part(name) == last_part(image.normalized),
        })
    };
    rendered.uses.iter().map(|found| split(&found.reference).0).filter(is_copy).map(str::to_owned).collect()
}

/// The keys that visibly hold a version of the image, the likeliest first.
fn settled_key_sets(search: &Search, rendered: &Rendered, version: &Version) -> Vec<KeySet> {
    let values = &rendered.values;
    let holds = |key_set: &KeySet| {
        let shown = key_set.shown(values).unwrap_or_default();
        let is_pinned_here =
            version.digest.is_some() && key_set.shown_digest(values).or(shown.digest) == version.digest;
        is_pinned_here || shown.tag.zip(version.tag.as_ref()).is_some_and(|(own, tag)| is_part_of(&own, tag))
    };
    let (mut key_sets, others): (Vec<_>, Vec<_>) =
        find(values, search.image()).key_sets.into_iter().partition(holds);
    if key_sets.is_empty() {
        let mut shown = rendered.uses.iter().map(|it| split(&it.reference));
        let is_only_its_tag = shown.all(|(name, it)| it.tag != version.tag || search.image().is(name));
        let (named, nameless): (Vec<_>, Vec<_>) = version_keys(values, search.image())
            .into_iter()
            .filter(holds)
            .partition(|key_set| key_set.naming(values, search.image()) == Naming::This);
        key_sets = if named.is_empty() && nameless.len() == 1 && is_only_its_tag { nameless } else { named };
    }
    key_sets.extend(others.into_iter().filter(|key_set| key_set.shown(values).is_none()));
    key_sets
}

/// The keys that may hold the image's version: keys named like a tag with no other image named beside them,
/// and keys named like a version with this image named beside them.
fn version_keys(values: &Tree, image: Image) -> Vec<KeySet> {
    let mut found = Vec::new();
    values.walk(&mut |path, value, _| {
        let Some(Step::Name(name)) = path.last() else { return };
        if value.text().is_none() {
            return;
        }
        let name = name.to_ascii_lowercase();
        let fits = |key_set: &KeySet| match key_set.naming(values, image) {
            Naming::This => true,
            Naming::Nothing => is_tag_name(&name),
            Naming::Namesake(_) | Naming::Other(_) => false,
        };
        found.extend(
            (is_tag_name(&name) || name.ends_with("version")).then(|| KeySet::tag(path.into())).filter(fits),
        );
    });
    found
}

/// The key of an image that the chart runs by its digest alone.
fn digest_key_set(search: &Search, rendered: &Rendered, version: &Version) -> Option<KeySet> {
    let uses = uses_with(&rendered.uses_of(search.image()), version);
    let reaches =
        digest_keys(&mut Experiment::new(rendered, search.image()), &uses, None, version.digest.is_some());
    reaches.into_iter().flatten().next().map(|reach| KeySet::tag(reach.key().clone()))
}

/// Adds the tag from the values to a version that the chart renders with only a digest.
pub(super) fn with_hidden_tag(rendered: &Rendered, key_set: &KeySet, version: Version) -> Version {
    let hidden = || {
        key_set
            .shown(&rendered.values)?
            .tag
            .filter(|tag| version.digest.is_some() && as_digest(tag).is_none())
    };
    Version { tag: version.tag.clone().or_else(hidden), ..version }
}

/// Refuses a digest without a tag, because no strategy could recognise a downgrade from it. A rule that
/// follows digests or allows downgrades is exempt.
fn require_tag(search: &Search, key_set: &KeySet, version: &Version) -> Result<(), Problem> {
    let rule = search.rule;
    let follows_digests = rule.get("update-strategy") == Some("digest") || rule.is_on("pin-digest");
    if version.tag.is_some() || version.digest.is_none() || follows_digests || rule.is_on("allow-downgrade") {
        return Ok(());
    }
    let message = format!(
        "{} runs {} by the digest in `{}`, and has no tag for it",
        search.label,
        search.image().written,
        key_set.version
    );
    let help = format!(
        "to write the digest of the chosen tag there, add `{}: \"true\"`",
        rule.annotation("pin-digest")
    );
    Err(Problem::new(Code::Unwritable, message).help(help))
}

fn version_of(change: &Change) -> Version {
    Version { tag: change.place.tag.clone(), digest: change.place.digest.clone() }
}

fn uses_with<'a>(uses: &[&'a ImageUse], version: &Version) -> Vec<&'a ImageUse> {
    let has_it = |found: &&ImageUse| {
        let (_, own) = split(&found.reference);
        own.digest == version.digest && (own.tag == version.tag || own.tag.is_none() && own.digest.is_some())
    };
    uses.iter().copied().filter(has_it).collect()
}

fn hard_coded(search: &Search, rendered: &Rendered, version: &Version) -> Problem {
    let uses = uses_with(&rendered.required_uses(search.image()), version);
    let (reference, id) = uses.first().map(|found| (&*found.reference, &*found.id)).unwrap_or_default();
    let message =
        format!("{} renders {reference} in {id}, and no value was found that sets its version", search.label);
    let help = format!(
        "if this use may stay as it is, name the key of the other uses in {}",
        search.key_setting(None)
    );
    Problem::new(Code::ImageNotFound, message).help(help)
}

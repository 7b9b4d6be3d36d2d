//! A release's `postRenderers`, which run kustomize over what the chart renders.

use std::collections::BTreeSet;

use tagwright_guest::Code;
use tagwright_guest::{Problem, Rule};
use tagwright_layers::files::Part;
use tagwright_layers::kustomize::{Claims, Entry};
use tagwright_layers::{Image, Spelled, last_part};

/// What the post-renderers leave of an image's version.
pub(super) struct Rulers {
    /// The entries that have the last word on some use of it.
    pub(super) entries: Vec<Entry>,
    /// Whether one of them overwrites what the values say.
    pub(super) hide_values: bool,
    /// The other names that they give the image.
    pub(super) new_names: Vec<String>,
}

pub(super) fn rulers(release: &Part, rule: &Rule) -> Result<Rulers, Problem> {
    let (image, claims) = (Image::of(rule), Claims(rule));
    let (mut entries, mut last_patch) = (Vec::new(), None);
    for renderer in release.items("/spec/postRenderers") {
        let lists = ["patches", "patchesStrategicMerge", "patchesJson6902"];
        let mut patches = lists.iter().flat_map(|list| renderer.items(&format!("/kustomize/{list}")));
        last_patch = patches.find(|patch| names(patch, image)).map(|it| (entries.len(), it)).or(last_patch);
        entries.extend(renderer.items("/kustomize/images").map(|item| Entry::of_map(&item)));
    }
    let (mut ruling, mut hide_values) = (BTreeSet::new(), false);
    if claims.own().is_some() {
        ruling.extend(entries.iter().rposition(|entry| claims.is_own(&entry.name)));
        hide_values = !ruling.is_empty();
    } else {
        let mut replaced = None;
        for first in entries.iter().filter(|entry| !claims.is_others(&entry.name)) {
            let (start, (end, ruler)) = (&first.name, follow(&first.name, &entries));
            // A mirror keeps the tag or the name's last part. Anything else is another image.
            if image.is(start) && ruler.is_some() && last_part(end) != last_part(start) {
                replaced = Some((end, &first.at));
                continue;
            }
            if image.is(start) || image.is(end) {
                ruling.extend(ruler);
            }
            hide_values |= ruler.is_some() && image.is(start);
        }
        if let Some((other, at)) = replaced
            && ruling.is_empty()
        {
            let message = format!("a post-renderer renames {} to {other}", image.written);
            return Err(Problem::new(Code::ImageNotFound, message)
                .help(format!("list {other} as the image"))
                .at(at));
        }
        hide_values |= replaced.is_some();
    }
    if let Some((_, patch)) = last_patch.filter(|(before, _)| ruling.last().is_none_or(|last| last < before))
    {
        let message = format!("a post-renderer's patch sets {} after the values have applied", image.written);
        let help = "set the tag with the post-renderer's `images`, or in the values";
        return Err(Problem::new(Code::Shadowed, message).help(help).at(&patch.at));
    }
    let renamed = entries.iter().filter(|entry| image.is(&entry.name) && !entry.new_name.is_empty());
    Ok(Rulers {
        entries: ruling.into_iter().filter_map(|index| entries.get(index).cloned()).collect(),
        hide_values,
        new_names: renamed.map(|entry| follow(&entry.name, &entries).0.to_owned()).collect(),
    })
}

/// The name that an image ends up with, and the last entry to set its version.
fn follow<'a>(mut name: &'a str, entries: &'a [Entry]) -> (&'a str, Option<usize>) {
    let mut ruler = None;
    for (index, entry) in entries.iter().enumerate() {
        if entry.name == name {
            ruler = entry.sets_version().then_some(index).or(ruler);
            name = if entry.new_name.is_empty() { name } else { &entry.new_name };
        }
    }
    (name, ruler)
}

/// Whether a patch, in whichever form, holds a reference to the image with a version.
fn names(patch: &Part, image: Image) -> bool {
    let text = patch.json.to_string();
    let mut words = text.split(|c: char| c.is_whitespace() || "\"'\\,[]}".contains(c));
    words.any(|word| Spelled::parse(word).is_some_and(|it| image.is(it.name) && !it.rest.is_empty()))
}

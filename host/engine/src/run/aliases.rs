//! Values that follow an edit through a YAML alias, though no rule asked for them.

use std::collections::HashSet;

use serde_json::Value;
use tagwright_syntax::Code;
use tagwright_syntax::settings::Key;
use tagwright_syntax::{Reference, key, pointer};

use super::job::Job;
use super::writes::Write;
use crate::documents::{DocumentId, Edit, Location, View};
use crate::patch;
use crate::problem::{Finding, Problem};

/// The keys that name the image beside a version.
const NAME_KEYS: [&str; 3] = ["repository", "image", "newName"];

/// The values of other images that the edits change through a YAML alias, apart from the job's own places.
/// Each is returned with its inner pointers joined to the outer one. Any other value that changes through an
/// alias gets a warning.
pub(super) fn followers(
    job: &Job,
    before: &View,
    after: &View,
    edits: &[Edit],
    findings: &mut Vec<Finding>,
) -> Vec<Location> {
    let own: Vec<_> = edits
        .iter()
        .map(|edit| &edit.location)
        .chain(job.places().iter().flat_map(|place| &place.location))
        .collect();
    if job.rule.is_on(Key::Shared) {
        return Vec::new();
    }
    let (mut seen, mut images) = (HashSet::new(), Vec::new());
    for edit in edits.iter().filter(|edit| before.may_share(&edit.location)) {
        let Some(reach) = Some(edit.location.whole()).filter(|reach| seen.insert(reach.clone())) else {
            continue;
        };
        let (root, new) = (reach.path(), after.fragment(&reach).value);
        let is_own = |changed: &&str| own.iter().any(|location| covers(location, &reach.document, changed));
        // What is added or filled in is the edit itself; an alias shows as a replaced string.
        let operations = patch::diff(&root, &before.fragment(&reach).value, &new);
        let replaced = operations
            .iter()
            .filter(|operation| operation["op"] == "replace" && operation["value"].is_string());
        let changed = replaced.filter_map(|operation| operation["path"].as_str()).filter(|it| !is_own(it));
        let (of_images, others): (Vec<_>, Vec<_>) =
            changed.partition(|at| is_another_image(job, &new, at.strip_prefix(&root).unwrap_or(at)));
        let location = |at: &str| Location {
            document: reach.document.clone(),
            pointer: at.to_owned(),
            inner: Vec::new(),
        };
        images.extend(of_images.into_iter().map(location));
        findings.extend((!others.is_empty()).then(|| {
            let message = format!("through a YAML alias, this change also sets {}", others.join(", "));
            let help = "if it must not follow, write its value in place of the alias";
            Problem::new(Code::SharedAnchor, message).help(help).at(Some(edit.location.clone())).warning()
        }));
    }
    images
}

fn covers(location: &Location, document: &DocumentId, changed: &str) -> bool {
    location.document == *document && pointer::under(changed, &location.path()).is_some()
}

/// Whether the value at a pointer is the version of an image that the job's rule does not name.
fn is_another_image(job: &Job, root: &Value, at: &str) -> bool {
    let (above, key) = at.rsplit_once('/').unwrap_or_default();
    let holder = root.pointer(above).unwrap_or(&Value::Null);
    let is_own = |text: &str| {
        let name = Reference::parse(text).map(|it| it.normalized());
        name.is_ok_and(|name| name == job.rule.image.name)
            || text.contains('/') && job.rule.image.name.ends_with(&format!("/{text}"))
    };
    if root.pointer(at).and_then(Value::as_str).is_some_and(is_own) {
        // Another use of the same image counts only if the rule is limited to certain containers.
        return job.rule.get(Key::Container).is_some() && key == "image";
    }
    // Another version of a chart brings other images.
    if key == "targetRevision" || at.ends_with("/chart/spec/version") {
        return true;
    }
    match NAME_KEYS.iter().filter(|name| **name != key).find_map(|name| holder[name].as_str()) {
        Some(name) => !is_own(name) && (key::is_of_image(key) || key == "version"),
        None if key == "value" => holder["name"].as_str().is_some_and(key::is_of_image),
        None => key::is_of_image(at),
    }
}

/// Refuses each write that moves an image for which no rule speaks. True if there were any.
pub(super) fn refuse(writes: &[Write], jobs: &mut [Job]) -> bool {
    let mut leading = writes.iter().filter(|write| !write.followers.is_empty()).peekable();
    if leading.peek().is_none() {
        return false;
    }
    let locations = jobs.iter().flat_map(Job::places).flat_map(|place| &place.location);
    let ruled: HashSet<_> = locations.map(|location| (location.document.clone(), location.path())).collect();
    let mut any = false;
    for write in leading {
        let is_ruled = |it: &&Location| ruled.contains(&(it.document.clone(), it.pointer.clone()));
        let (Some(follower), Some(job)) =
            (write.followers.iter().find(|it| !is_ruled(it)), jobs.get_mut(write.job))
        else {
            continue;
        };
        let effect =
            format!("through a YAML alias that would also set {}, which has no rule", follower.pointer);
        job.end(job.moves_another(&effect, "write that value in place of the alias", write.edits.first()));
        any = true;
    }
    any
}

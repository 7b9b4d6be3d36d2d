//! What a tenant's edit for a chart may do: replace a version with the chosen one, and keep the lock in step.

use tagwright_syntax::{chart, is_digest, pointer};

use super::{Tenant, text_edits};
use crate::Version;
use crate::documents::{Edit, Location, View};
use crate::problem::Stop;

/// A key with one of these words holds a version.
const VERSION_WORDS: [&str; 4] = ["chart", "revision", "tag", "version"];

/// `changes` are the old and new version of each place.
pub(crate) fn check_chart_edits(
    tenant: &Tenant,
    changes: &[(&Version, &Version)],
    view: &View,
    edits: &[Edit],
) -> Result<(), Stop> {
    let is_allowed = |location: &Location, path: &str, old: &str, new: &str| {
        let key = pointer::keys(path).last().unwrap_or_default().to_lowercase();
        let is_version_key =
            VERSION_WORDS.iter().any(|word| key.contains(word)) || tenant.is_granted_pointer(path);
        match key.as_str() {
            "digest" if location.document.file.ends_with(".lock") => is_digest(old) && is_digest(new),
            "digest" => changes.iter().any(|(_, to)| to.digest.as_deref() == Some(new)),
            _ => is_version_key && changes.iter().any(|(from, to)| is_replaced(old, new, from, to)),
        }
    };
    for edit @ Edit { location, value, .. } in edits {
        if location.span().is_some() {
            text_edits::check(tenant, view, edit, |it| is_allowed(location, &it.pointer, &it.old, &it.new))?;
            continue;
        }
        let (old, path) = (view.fragment(location).with_source_text(), location.path());
        let new = value.as_ref().and_then(|it| it.as_str());
        if !new.is_some_and(|new| is_allowed(location, &path, old.as_str().unwrap_or_default(), new)) {
            let act = format!("make this change to {path} in {}", location.document.file);
            return Err(tenant.denial(act, "pointers").at(Some(location.clone())).refused());
        }
    }
    Ok(())
}

/// A template may add a `v`, and a digest may stand after the version.
fn is_replaced(old: &str, new: &str, from: &Version, to: &Version) -> bool {
    let shows = |text: &str, version: &Version| {
        let shown = Version::parse(text);
        let plain = |tag: &Option<String>| {
            tag.as_deref().map(|it| chart::version_of(it.trim().trim_start_matches('v')))
        };
        plain(&shown.tag) == plain(&version.tag) && (shown.digest.is_none() || shown.digest == version.digest)
    };
    shows(old, from) && shows(new, to)
}

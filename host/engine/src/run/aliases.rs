//! Values that follow an edit through a YAML alias, though no rule asked for them.

use std::collections::HashSet;

use tagwright_syntax::pointer;

use super::job::Job;
use crate::documents::{Edit, Spot, View};
use crate::patch;
use crate::problem::{Finding, Problem};

/// A warning for each document in which something changed that is neither an edit nor a place of the job.
pub(super) fn followers(job: &Job, before: &View, after: &View, edits: &[Edit]) -> Vec<Finding> {
    let path = |spot: &Spot| [spot.pointer.as_str(), &spot.inner.concat()].concat();
    let own: Vec<_> = edits
        .iter()
        .map(|edit| &edit.spot)
        .chain(job.places().iter().flat_map(|place| &place.spot))
        .collect();
    let may_be_anchored = |Edit { spot, .. }: &&Edit| {
        let source = before.library.source(&spot.document.file).filter(|source| source.may_have_aliases());
        let document = source.as_ref().and_then(|source| source.document(spot.document.index));
        document.is_some_and(|document| !spot.inner.is_empty() || document.has_aliases())
    };
    let mut seen = HashSet::new();
    let warn = |edit: &Edit| {
        let reach = Some(edit.spot.whole()).filter(|reach| seen.insert(reach.clone()))?;
        let is_own = |changed: &str| {
            let covers = |spot: &&Spot| {
                spot.document == reach.document && pointer::under(changed, &path(spot)).is_some()
            };
            own.iter().any(covers)
        };
        // What is added or filled in is the edit itself; an alias shows as a replaced string.
        let operations =
            patch::diff(&path(&reach), &before.fragment(&reach).value, &after.fragment(&reach).value);
        let replaced = operations
            .iter()
            .filter(|operation| operation["op"] == "replace" && operation["value"].is_string());
        let changed = replaced.filter_map(|operation| operation["path"].as_str());
        let others: Vec<_> = changed.filter(|changed| !is_own(changed)).collect();
        (!others.is_empty()).then(|| {
            Problem::new(
                "shared-anchor",
                format!("through a YAML alias, this change also sets {}", others.join(", ")),
            )
            .help("if that is another image's tag, write its value in place of the alias")
            .at(Some(edit.spot.clone()))
            .warning()
        })
    };
    edits.iter().filter(may_be_anchored).filter_map(warn).collect()
}

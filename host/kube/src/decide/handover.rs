//! Which branch's task takes each part that writes to git.

use std::collections::{BTreeMap, BTreeSet};

use tagwright::{Plan, Status, UpdateId};

use super::admission::{Wish, bundles};
use super::parts::Parts;
use super::scope::Scope;

/// A part that has something to write to git.
#[derive(Default)]
pub(crate) struct Handover {
    pub(crate) key: String,
    /// The normalised URLs that it writes to, and the images that it writes there.
    pub(crate) repositories: BTreeSet<String>,
    pub(crate) images: BTreeSet<String>,
}

/// By branch, as in `git.example/ops/env@main`. Parts that write one file go to one task, whatever else they write.
/// The updates of `to_review` write nothing, but may have a pull request to close.
pub(crate) fn by_branch(
    plan: &Plan,
    to_review: &BTreeSet<UpdateId>,
    scope: &Scope,
    parts: &Parts,
) -> BTreeMap<String, Vec<Handover>> {
    let mut by_part = BTreeMap::<_, (Handover, Vec<&str>)>::new();
    for update in plan.updates.iter().filter(|it| it.status == Status::Updated || to_review.contains(it.id()))
    {
        // The task refuses a review of what is in no repository.
        let wants_review = update.setting("pull-request").is_some();
        let unwritten = update.file.as_deref().filter(|_| update.status != Status::Updated);
        let files = update.documents().map(|(file, _)| file).chain(unwritten);
        for file in files.filter(|file| wants_review || scope.input(file).is_none()) {
            let (handover, files) = by_part.entry(parts.part_of(update.input())).or_default();
            handover.repositories.extend(file.split_once('@').map(|(repository, _)| repository.to_owned()));
            handover.images.insert(update.image.clone());
            files.push(file);
        }
    }
    let wish = |(key, (_, files)): (&&str, &(_, Vec<_>))| Wish {
        files: files.clone(),
        group: Some((*key).to_owned()),
        was_tried: false,
    };
    let mut branches = BTreeMap::new();
    for bundle in bundles(&by_part.iter().map(wish).collect::<Vec<_>>()) {
        let first = bundle.files.iter().copied().map(branch_of).min().unwrap_or_default();
        branches.extend(bundle.files.into_iter().map(|file| (file, first)));
    }
    let mut by_branch = BTreeMap::<_, Vec<_>>::new();
    for (key, (handover, files)) in by_part {
        let branch = files.first().and_then(|file| branches.get(file)).copied().unwrap_or_default();
        by_branch.entry(branch.to_owned()).or_default().push(Handover { key: key.to_owned(), ..handover });
    }
    by_branch
}

/// A file is named `git.example/ops/env@main:values.yaml`, and its host may have a port.
fn branch_of(file: &str) -> &str {
    let end = file.find('@').and_then(|at| Some(at + file.get(at..)?.find(':')?));
    end.and_then(|end| file.get(..end)).unwrap_or(file)
}

//! Stands in for the `registry` interface.

use std::cell::RefCell;
use std::collections::BTreeMap;

use crate::bindings::strategy::tagwright::policy::registry as wit;
use crate::strategy::registry::Build;

thread_local! {
    static IMAGES: RefCell<BTreeMap<String, Build>> = const { RefCell::new(BTreeMap::new()) };
    static LOOKUPS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// Points a tag at an image. Every other tag is gone.
pub fn image(tag: &str, build: Build) {
    IMAGES.with_borrow_mut(|images| images.insert(tag.to_owned(), build));
}

/// Takes what the registry was asked so far, each as `digest TAG` or `build TAG`.
pub fn lookups() -> Vec<String> {
    LOOKUPS.take()
}

pub(crate) fn digests(tags: &[String]) -> Vec<Option<String>> {
    tags.iter().map(|tag| Some(look_up("digest", tag)?.digest)).collect()
}

pub(crate) fn builds(tags: &[String]) -> Vec<Option<wit::Build>> {
    tags.iter().map(|tag| look_up("build", tag)).collect()
}

fn look_up(what: &str, tag: &str) -> Option<wit::Build> {
    LOOKUPS.with_borrow_mut(|lookups| lookups.push(format!("{what} {tag}")));
    let build = IMAGES.with_borrow(|images| images.get(tag).cloned())?;
    Some(wit::Build { digest: build.digest().to_owned(), created: build.created(), more: build.more })
}

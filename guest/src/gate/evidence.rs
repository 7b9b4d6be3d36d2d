//! What is signed, by the signer that the rule's `verify.` settings name.

#[cfg(target_arch = "wasm32")]
use crate::bindings::gate::tagwright::policy::evidence as imports;
use crate::bindings::gate::tagwright::policy::evidence as wit;
#[cfg(not(target_arch = "wasm32"))]
use crate::testing::gate as imports;

pub use wit::{Attestation, Signed};

/// What the host has verified of each tag, in the order asked. None: the tag is gone. It costs several
/// requests a tag, so ask about all at once.
pub fn verified<'a>(tags: impl IntoIterator<Item = &'a str>) -> Vec<Option<Signed>> {
    imports::verified(&tags.into_iter().map(str::to_owned).collect::<Vec<_>>())
}

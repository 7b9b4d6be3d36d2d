//! What every policy may use.

use crate::Problem;
#[cfg(target_arch = "wasm32")]
use crate::bindings::shared::tagwright::policy::host as imports;
#[cfg(not(target_arch = "wasm32"))]
use crate::testing::host as imports;

/// Adds a line to the call's log, which survives a panic.
pub fn log(line: &str) {
    imports::log(line);
}

/// Attaches a warning to the image.
pub fn warn(warning: Problem) {
    imports::warn(&warning.into());
}

/// Attaches something that needs no action to the image.
pub fn note(note: Problem) {
    imports::note(&note.into());
}

/// The time of this run in Unix milliseconds, the same in every call.
pub fn now() -> i64 {
    imports::now()
}

/// A fact about this run: `argocd-namespace`, `delivery` (`files` or `cluster`), or `render` (`required`).
pub fn context(key: &str) -> Option<String> {
    imports::context().into_iter().find(|(other, _)| other == key).map(|(_, value)| value)
}

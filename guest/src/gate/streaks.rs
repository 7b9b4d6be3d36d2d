//! For how long something has been true. The host keeps this for each image and gate, from run to run.

#[cfg(target_arch = "wasm32")]
use crate::bindings::gate::tagwright::policy::streaks as imports;
use crate::bindings::gate::tagwright::policy::streaks as wit;
#[cfg(not(target_arch = "wasm32"))]
use crate::testing::gate as imports;

pub use wit::{Observation, Streak};

/// Notes what is true now, and ends every other streak. Gives the running streaks and the last that ended,
/// oldest first. One `has_lasted` once it was observed for `goal` milliseconds.
pub fn observe(now_true: &[Observation], goal: i64) -> Vec<Streak> {
    imports::observe(now_true, goal)
}

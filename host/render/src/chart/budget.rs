//! Bounds on making one render's charts whole. That happens in our own process, before any other limit holds.

use std::cell::Cell;

use tagwright_facts::Answer;

use crate::failure;

const MAX_DEPTH: usize = 16;
const MAX_CHARTS: usize = 500;
/// Files count when they are loaded and again when they are placed, so these are twice what fits.
const MAX_FILES: usize = 50_000;
const MAX_BYTES: usize = 256 << 20;

#[derive(Default)]
pub(super) struct Budget {
    charts: Cell<usize>,
    files: Cell<usize>,
    bytes: Cell<usize>,
}

impl Budget {
    pub(super) fn check_depth(depth: usize) -> Answer<()> {
        ensure(depth <= MAX_DEPTH, || format!("are nested more than {MAX_DEPTH} deep, or form a circle"))
    }

    pub(super) fn check_charts(count: usize) -> Answer<()> {
        ensure(count <= MAX_CHARTS, || format!("are more than {MAX_CHARTS}"))
    }

    pub(super) fn add_chart(&self) -> Answer<()> {
        Self::check_charts(add(&self.charts, 1))
    }

    pub(super) fn spend(&self, files: usize, bytes: usize) -> Answer<()> {
        let fits = add(&self.files, files) <= MAX_FILES && add(&self.bytes, bytes) <= MAX_BYTES;
        ensure(fits, || "are too large".to_owned())
    }
}

fn add(total: &Cell<usize>, more: usize) -> usize {
    total.set(total.get().saturating_add(more));
    total.get()
}

fn ensure(holds: bool, excess: impl FnOnce() -> String) -> Answer<()> {
    if holds { Ok(()) } else { Err(failure::limit(format!("the chart and its dependencies {}", excess()))) }
}

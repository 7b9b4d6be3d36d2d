//! The command against real programs. Run with `cargo xtask e2e [FILTER]`.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "a panic fails the test")]

mod cases;
mod chart_updates;
mod charts;
#[cfg(unix)]
mod controller;
mod embedding;
mod git;
mod policies;
mod recipes;
mod registry;
mod render;
mod signatures;

//! The engine through its public interface, with the real components in the real sandbox.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "a panic fails the test")]

mod choosing;
mod declining;
mod dialects;
mod embedding;
mod frozen;
mod gates;
mod grants;
mod guests;
mod memo;
mod misbehaving;
mod parents;
mod pending;
mod properties;
mod rendering;
mod rules;
mod sandbox;
mod support;
mod tenant_policies;
mod wasi;
mod writing;

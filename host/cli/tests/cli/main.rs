//! Tests of the real binary, with the real policies in their sandbox.
#![allow(clippy::unwrap_used, clippy::panic, reason = "in a test, a panic is the report")]

mod acceptance;
mod apply;
mod checkouts;
mod config;
mod engine;
mod examples;
mod explain;
mod function;
mod gates;
mod grants;
mod inputs;
mod inventory;
mod policy;
mod providers;
#[cfg(unix)]
mod push;
mod registry;
mod reports;
mod saved;
mod serve;
mod support;
mod terminal;
mod text;
mod usage;

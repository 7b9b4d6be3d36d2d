//! Generated from the WIT.
#![allow(unreachable_pub, missing_docs)]

pub(super) mod strategy {
    wasmtime::component::bindgen!({
        world: "strategy",
        imports: { default: trappable },
        additional_derives: [Hash],
    });
}

pub(super) mod gate {
    wasmtime::component::bindgen!({
        world: "gate",
        imports: { default: trappable },
        additional_derives: [Hash],
        with: {
            "tagwright:policy/types": super::types,
            "tagwright:policy/host": super::host,
            "tagwright:policy/registry": super::registry,
        },
    });
}

pub(super) mod writer {
    wasmtime::component::bindgen!({
        world: "listing-writer",
        imports: { default: trappable },
        additional_derives: [Hash],
        with: { "tagwright:policy/types": super::types, "tagwright:policy/host": super::host },
    });
}

pub(super) use gate::exports::tagwright::policy::admission;
pub(super) use gate::tagwright::policy::{evidence, resources, streaks};
pub(super) use strategy::exports::tagwright::policy::ordering;
pub use strategy::tagwright::policy::{host, registry, types};
pub(super) use writer::exports::tagwright::policy::{about, inventory, mapping};
pub(super) use writer::tagwright::policy::{documents, rendering};

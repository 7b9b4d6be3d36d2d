//! The policies that every engine has.

use crate::sandbox::Kind;

pub(super) struct BuiltIn {
    pub(super) kind: Kind,
    pub(super) name: &'static str,
    pub(super) component: &'static [u8],
    pub(super) compiled: &'static [u8],
}

macro_rules! built_in {
    ($($kind:ident $name:literal,)*) => {
        [$(BuiltIn {
            kind: Kind::$kind,
            name: $name,
            component: include_bytes!(concat!("../../policies/", $name, ".wasm")),
            compiled: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".cwasm")),
        },)*]
    };
}

/// The kinds are listed so that a run loads only the strategies and gates that it uses.
pub(super) static BUILT_IN: &[BuiltIn] = &built_in![
    Strategy "alphabetical",
    Strategy "auto",
    Strategy "calver",
    Strategy "digest",
    Strategy "follow",
    Strategy "newest-build",
    Strategy "numerical",
    Strategy "semver",
    Strategy "variant",
    Gate "after",
    Gate "approved",
    Gate "verify",
    Gate "where",
    Gate "window",
    Writer "argocd",
    Writer "flux",
    Writer "text",
    Writer "workload",
];

pub(crate) fn is_built_in(name: &str) -> bool {
    BUILT_IN.iter().any(|built_in| built_in.name == name)
}

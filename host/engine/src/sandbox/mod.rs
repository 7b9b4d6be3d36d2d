//! Running policies. Nothing of wasmtime is seen outside this module.

mod bindings;
mod call;
mod compiler;
mod config;
mod documents;
mod faults;
mod interface;
mod inventory;
mod limits;
mod logins;
mod memo;
mod outage;
mod policy;
mod pool;
mod registry;
mod rendering;
mod runtime;
mod strategy;
mod wasi;
mod writer;

pub(crate) use compiler::Compiler;
pub use compiler::compile_for_parent;
pub(crate) use inventory::Dependency;
pub use limits::Limits;
pub(crate) use memo::Memo;
pub(crate) use policy::{Compilation, Kind, Policy, digest_of};
pub(crate) use registry::build_of;
pub(crate) use runtime::Runtime;
pub(crate) use strategy::{Candidate, Question, Ranking, Standing};
pub(crate) use writer::{Called, Change, Declared, Place, Subject, Target};

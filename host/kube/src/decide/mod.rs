//! What to do, apart from doing it. Nothing here does I/O or reads a clock.

pub(crate) mod admission;
pub(crate) mod board;
pub(crate) mod companions;
pub(crate) mod election;
pub(crate) mod handover;
pub(crate) mod lag;
pub(crate) mod notice;
pub(crate) mod outcome;
pub(crate) mod parts;
pub(crate) mod policy;
mod reset;
pub(crate) mod rollout;
pub(crate) mod scope;
pub(crate) mod selector;
pub(crate) mod status;

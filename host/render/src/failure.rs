//! The ways in which a render fails. A lasting one leaves a source unproved; any other fails its images.

use std::fmt::Display;

use tagwright_facts::Failure;
use tagwright_syntax::Code;

/// The program says no, or is sure to.
pub(crate) fn broken(message: impl Into<String>) -> Failure {
    Failure::lasting(Code::RenderBroken, message)
}

/// The source may be sound, but it cannot be rendered here.
pub(crate) fn unavailable(message: impl Into<String>, help: impl Into<String>) -> Failure {
    Failure::lasting(Code::RenderUnavailable, message).help(help)
}

pub(crate) fn limit(message: impl Into<String>) -> Failure {
    Failure::new(Code::RenderLimit, message)
}

/// The source asks for something that could reach beyond its own files.
pub(crate) fn unsafe_source(message: impl Into<String>) -> Failure {
    Failure::new(Code::UnsafeChart, message)
}

pub(crate) fn leaves_its_folder(file: &str, path: &str) -> Failure {
    unsafe_source(format!("{file} names `{path}`, which lies outside the source's files"))
        .help("use a relative path that stays inside the repository")
}

/// This machine is at fault.
pub(crate) fn error(what: &str, why: impl Display) -> Failure {
    Failure::new(Code::RenderError, format!("cannot {what}: {why}"))
}

//! Stands in for the `rendering` interface, as a host without Helm and kustomize does.

use tagwright_syntax::Code;

use crate::Problem;
use crate::bindings::types;
use crate::bindings::writer::tagwright::policy::rendering::{Output, Source, Trial};

pub(crate) fn declare(_source: &Source) {}

pub(crate) fn narrow(_source: &str, _names: &[String]) {}

pub(crate) fn render(trials: &[Trial]) -> Vec<Result<Output, types::Problem>> {
    let unavailable = || Problem::new(Code::RenderUnavailable, "a native test renders nothing");
    trials.iter().map(|_| Err(unavailable().into())).collect()
}

pub(crate) fn lookup(_kind: &str, _namespace: &str, _name: &str) -> Option<String> {
    None
}

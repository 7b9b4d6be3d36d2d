//! The cases under `tests/cases` that need neither Helm nor kustomize.

mod parity;

tagwright_tests::cases_without_programs!(crate::support::Isolated);

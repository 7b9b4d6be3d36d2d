//! The cases under `tests/cases` that need neither Helm nor kustomize.

mod parity;

use tagwright_tests::cases;

use crate::support::Isolated;

#[test]
fn every_case_holds() -> anyhow::Result<()> {
    cases::run::<Isolated>(|file| !file.needs_programs())
}

//! Stands for `confine` on systems other than Linux, where only the checks before a run hold.

use std::io;
use std::path::Path;

use super::Confinement;
use crate::programs::Program;

pub(super) fn available() -> Confinement {
    Confinement::default()
}

pub(super) fn this_thread(_scratch: &Path, _programs: &[&Program]) -> io::Result<()> {
    Ok(())
}

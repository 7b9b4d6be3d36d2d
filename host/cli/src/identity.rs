//! What names an input from run to run, so that a rollback of it is recognised.

use std::path::{Path, PathBuf, absolute};

use tagwright::Input;
use tagwright_git::file_name;

use crate::inputs::STDIN;

/// An input goes by its absolute path, since checkouts that share a state folder may be of different
/// branches. But a state folder inside a checkout moves with it, so there paths count from its root.
pub(crate) struct Identities {
    checkout_of_state: Option<PathBuf>,
}

impl Identities {
    pub(crate) fn new(state_folder: Option<PathBuf>) -> Self {
        let real = state_folder.and_then(|folder| file_name(&folder).and_then(absolute).ok());
        let root = real.iter().flat_map(|it| it.ancestors()).find(|folder| folder.join(".git").exists());
        Self { checkout_of_state: root.map(Path::to_owned) }
    }

    pub(crate) fn of(&self, name: &str) -> String {
        let path = match absolute(name) {
            Ok(path) if name != STDIN => path,
            _ => return name.to_owned(),
        };
        let inside = self.checkout_of_state.as_ref().and_then(|root| path.strip_prefix(root).ok());
        inside.unwrap_or(&path).to_str().unwrap_or(name).to_owned()
    }

    pub(crate) fn assign(&self, inputs: Vec<Input>) -> Vec<Input> {
        let identified = |input: Input| {
            let identity = self.of(input.name());
            input.identity(identity)
        };
        inputs.into_iter().map(identified).collect()
    }
}

//! Whether keys are paths into Helm values, or the names of a plugin's variables.

use tagwright_guest::{Problem, Rule};
use tagwright_layers::Key;
use tagwright_layers::helm::{self, KeySet, Tree};

use crate::application::blocks::List;

/// What the keys are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    /// Paths into Helm values.
    Helm,
    /// Names of a plugin's variables.
    Plugin,
}

impl Dialect {
    /// The list of the source that sets single keys.
    pub(super) fn list(self) -> List {
        match self {
            Self::Helm => List { tool: "helm", field: "parameters" },
            Self::Plugin => List { tool: "plugin", field: "env" },
        }
    }

    /// A key as an entry of that list names it.
    pub(super) fn spell(self, key: &Key) -> String {
        match key.name() {
            Some(name) if self == Self::Plugin => name.to_owned(),
            _ => key.to_string(),
        }
    }

    /// The key sets that the rule's settings name.
    pub(super) fn configured(self, rule: &Rule, values: &Tree) -> Result<Vec<KeySet>, Problem> {
        helm::configured(rule, self.list().tool, |part| self.keys(rule, part), values)
    }

    pub(super) fn setting(self, part: &str) -> String {
        format!("{}.image-{part}", self.list().tool)
    }

    pub(super) fn keys(self, rule: &Rule, part: &str) -> Result<Vec<Key>, Problem> {
        let setting = self.setting(part);
        let variables =
            rule.get(&setting).unwrap_or_default().split(',').map(str::trim).filter(|name| !name.is_empty());
        match self {
            Self::Helm => Key::of_setting(rule, &setting),
            Self::Plugin => Ok(variables.map(|name| Key::default().child(name)).collect()),
        }
    }
}

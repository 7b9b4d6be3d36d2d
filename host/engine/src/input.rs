//! The documents that a run starts from.

use std::sync::Arc;

use crate::{RepoFile, rules};

/// A parsed YAML or JSON text of any number of resources. `kind: List` is opened.
#[derive(Clone)]
pub struct Input {
    pub(crate) name: String,
    pub(crate) identity: String,
    pub(crate) stored: Option<RepoFile>,
    pub(crate) file: tagwright_yaml::File,
    /// Set if it is a chart's template, whose `file` is empty.
    pub(crate) template: Option<Arc<str>>,
}

impl Input {
    /// Parses a text. `name` is what the plan calls it: each input needs its own, and a repository's
    /// [`File`](crate::File) with the same name is the same file.
    pub fn parse(name: impl Into<String>, text: &str) -> Result<Self, InputError> {
        let name = name.into();
        match tagwright_yaml::File::parse(text) {
            Ok(file) => Ok(Self { identity: name.clone(), name, stored: None, file, template: None }),
            Err(error) => Err(InputError::new(name, &error)),
        }
    }

    /// A template of a Helm chart, which holds no resources. If it mentions settings, the plan warns that
    /// they were not read, unless an Application among the inputs renders it.
    pub fn template(name: impl Into<String>, text: &str) -> Result<Self, InputError> {
        Ok(Self { template: Some(text.into()), ..Self::parse(name, "")? })
    }

    /// Whether [`template`](Self::template) made it.
    pub fn is_template(&self) -> bool {
        self.template.is_some()
    }

    /// What the plan calls it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Sets what identifies this input from run to run, such as its absolute path. It is part of the
    /// keys of [`Plan::written`](crate::Plan::written). The default is the name.
    #[must_use]
    pub fn identity(self, identity: impl Into<String>) -> Self {
        Self { identity: identity.into(), ..self }
    }

    /// Says where in git it is. Its history then goes by repository and branch, and Flux's paths count from
    /// that root.
    #[must_use]
    pub fn stored_as(self, file: RepoFile) -> Self {
        Self { stored: Some(file), ..self }
    }

    /// Whether a text seems to configure images, so that it must not be passed over if it does not parse.
    pub fn mentions_settings(text: &str) -> bool {
        rules::mentioned_in(text)
    }
}

impl std::fmt::Debug for Input {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Input").field("name", &self.name).finish_non_exhaustive()
    }
}

/// A text that is not YAML or JSON, or is past a limit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}{}: {message}", line.map(|line| format!(":{line}")).unwrap_or_default())]
#[non_exhaustive]
pub struct InputError {
    /// The input's name.
    pub file: String,
    /// Counted from 1.
    pub line: Option<usize>,
    /// What is wrong.
    pub message: String,
    /// What to do.
    pub help: Option<String>,
}

impl InputError {
    pub(crate) fn new(file: String, error: &tagwright_yaml::Error) -> Self {
        Self { file, line: error.line(), message: error.to_string(), help: error.help().map(str::to_owned) }
    }
}

//! What a call's repositories may be read with.

use std::collections::HashMap;
use std::sync::OnceLock;

use tagwright_facts::RepoPath;
use tagwright_syntax::repository::normalize_url;
use tagwright_syntax::settings::Key;

use crate::rules::Rule;

#[derive(Default)]
pub(super) struct Logins {
    method: Option<String>,
    /// The normalised URL of the repository that is written: the rule's own word, or for a writer that
    /// introduces none, the first that is read.
    written: OnceLock<String>,
    /// By normalised URL: the project, and whether the writer would write there.
    introduced: HashMap<String, (Option<String>, bool)>,
    /// That of the first introduction, which is the resource's own.
    pub(super) project: Option<String>,
}

impl Logins {
    pub(super) fn of(rule: Option<&Rule>) -> Self {
        let written = rule.and_then(|rule| rule.get(Key::GitRepository)).map(normalize_url);
        let method = rule.and_then(Rule::git_method);
        Self { method, written: written.map(OnceLock::from).unwrap_or_default(), ..Self::default() }
    }

    pub(super) fn introduce(&mut self, repository: &str, project: Option<String>, is_written: bool) {
        self.project = self.project.take().or(project.clone());
        self.introduced.entry(normalize_url(repository)).or_insert((project, is_written));
    }

    pub(super) fn add_to(&self, path: &mut RepoPath) {
        let repository = normalize_url(&path.url);
        let (project, is_written) = self.introduced.get(&repository).cloned().unwrap_or_default();
        if self.introduced.is_empty() {
            self.written.get_or_init(|| repository.clone());
        }
        let is_written = self.written.get().map_or(is_written, |written| *written == repository);
        // Without a method it makes no difference, and one answer serves all who ask.
        (path.project, path.is_written) = (project, is_written || self.method.is_none());
        path.method.clone_from(&self.method);
    }
}

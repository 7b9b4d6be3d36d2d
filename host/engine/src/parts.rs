//! Taking plans apart and joining them, for a caller that delivers updates to several places.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use tagwright_facts::{Failure, ResourceName};

use crate::{Automation, Diagnostic, Plan, Severity, Status, Update};

/// Names one configured image in every plan of the same inputs.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct UpdateId(pub(crate) Arc<str>);

/// What a plan holds on account of one update.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Share {
    pub(crate) id: UpdateId,
    /// Its place among all the updates of the inputs.
    pub(crate) rank: usize,
    pub(crate) input: String,
    pub(crate) is_unused: bool,
    pub(crate) grant: Option<String>,
    pub(crate) group: Option<String>,
    pub(crate) git_method: Option<String>,
    pub(crate) project: Option<String>,
    pub(crate) labels: Vec<(String, String)>,
    pub(crate) written: Vec<(String, String)>,
    pub(crate) resources_read: BTreeSet<ResourceName>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// The file and line of its rule.
    pub(crate) position: (Option<String>, Option<usize>),
}

impl Update {
    /// Its name for [`Options::only`](crate::Options::only), [`Options::withheld`](crate::Options::withheld)
    /// and [`Plan::part`].
    pub fn id(&self) -> &UpdateId {
        &self.provenance.share.id
    }

    /// The name of the input that is its resource, or generates it.
    pub fn input(&self) -> &str {
        &self.provenance.share.input
    }

    /// Its part of [`Plan::diagnostics`].
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.provenance.share.diagnostics
    }

    /// A text that the members of its `group` have in common, and no other update.
    pub fn group(&self) -> Option<&str> {
        self.provenance.share.group.as_deref()
    }

    /// The grant that it is under, as in [`RepoPath::grant`](crate::RepoPath::grant).
    pub fn grant(&self) -> Option<&str> {
        self.provenance.share.grant.as_deref()
    }

    /// Its method, as in [`RepoPath::method`](crate::RepoPath::method).
    pub fn git_method(&self) -> Option<&str> {
        self.provenance.share.git_method.as_deref()
    }

    /// Its Argo CD project, as in [`RepoPath::project`](crate::RepoPath::project).
    pub fn project(&self) -> Option<&str> {
        self.provenance.share.project.as_deref()
    }

    /// The Flux automation that it is under.
    pub fn automation(&self) -> Option<&Automation> {
        self.provenance.automation.as_deref()
    }

    /// What each of its setter comments marks: `image`, `name`, `tag` or `digest`.
    pub fn marked_parts(&self) -> &[String] {
        &self.provenance.marked_parts
    }

    /// Whether it only stands for one of a wide rule's many resources that do not use the image. One
    /// diagnostic of the plan counts those.
    pub fn is_unused(&self) -> bool {
        self.provenance.share.is_unused
    }

    /// The labels of the chosen image, if the choice needed its details.
    pub fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        self.provenance.share.labels.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// The [live objects](crate::Need::Resources) that its gates have read. Plan again when one of them changes.
    pub fn resources_read(&self) -> impl Iterator<Item = &ResourceName> {
        self.provenance.share.resources_read.iter()
    }

    /// Its part of [`Plan::written`].
    pub fn written(&self) -> &[(String, String)] {
        &self.provenance.share.written
    }
}

impl Plan {
    /// Some of the updates, with all that is said about them or about none in particular. Its patches
    /// and files are those that they touch, and so hold the changes of any other update that does.
    #[must_use]
    pub fn part(&self, ids: &BTreeSet<UpdateId>) -> Self {
        let mut part = Self::new(self.repositories.clone());
        part.updates.extend(self.updates.iter().filter(|update| ids.contains(update.id())).cloned());
        let documents: HashSet<_> = part.updates.iter().flat_map(Update::documents).collect();
        let files: HashSet<_> = documents.iter().map(|(file, _)| *file).collect();
        let patches = self.patches.iter().filter(|patch| documents.contains(&(&*patch.file, patch.document)));
        part.patches.extend(patches.cloned());
        part.text_edits.extend(self.text_edits.iter().filter(|edit| files.contains(&*edit.file)).cloned());
        part.files.extend(self.files.iter().filter(|file| files.contains(&*file.name)).cloned());
        part.pending.clone_from(&self.pending);
        part.diagnostics.extend(self.diagnostics.iter().filter(|it| it.alias.is_none()).cloned());
        part.gather();
        part
    }

    /// Adds other updates of the same inputs.
    pub fn append(&mut self, other: Self) {
        self.updates.extend(other.updates);
        self.updates.sort_by_key(|update| update.provenance.share.rank);
        self.patches.extend(other.patches);
        self.patches.sort_by(|a, b| (&a.file, a.document).cmp(&(&b.file, b.document)));
        self.patches.dedup();
        self.text_edits.extend(other.text_edits);
        self.text_edits.sort();
        self.text_edits.dedup();
        self.files.extend(other.files);
        self.files.sort_by(|a, b| a.name.cmp(&b.name));
        self.files.dedup();
        self.repositories.extend(other.repositories);
        self.repositories.sort();
        self.repositories.dedup();
        self.pending.extend(other.pending);
        self.diagnostics.extend(other.diagnostics);
        self.gather();
    }

    /// Takes back every change, as it was not delivered. Each `updated` becomes `status`, which is
    /// held, refused or failed.
    pub fn withdraw(&mut self, status: Status, why: &Failure) {
        for update in self.updates.iter_mut().filter(|update| update.status == Status::Updated) {
            (update.status, update.code, update.to) = (status, Some(why.code.clone()), None);
            update.reason.clone_from(&why.message);
            update.provenance.documents.clear();
            let (file, line) = update.provenance.share.position.clone();
            update.provenance.share.diagnostics.push(Diagnostic {
                severity: if status == Status::Held { Severity::Warning } else { Severity::Error },
                code: why.code.clone(),
                message: why.message.clone(),
                help: Some(why.help.clone()).filter(|help| !help.is_empty()),
                file,
                line,
                resource: update.resource.clone(),
                alias: Some(update.alias.clone()),
            });
        }
        self.patches.clear();
        self.text_edits.clear();
        self.files.clear();
        self.forget_written();
    }

    /// Empties [`written`](Self::written), for changes that are not in effect yet.
    pub fn forget_written(&mut self) {
        self.updates.iter_mut().for_each(|update| update.provenance.share.written.clear());
        self.gather();
    }

    /// Makes the plan's lists agree with its updates.
    fn gather(&mut self) {
        let shares = self.updates.iter().map(|update| &update.provenance.share);
        self.written = shares.clone().flat_map(|share| &share.written).cloned().collect();
        self.diagnostics.retain(|diagnostic| diagnostic.alias.is_none());
        self.diagnostics.extend(shares.flat_map(|share| &share.diagnostics).cloned());
        self.drop_repeated_diagnostics();
    }

    pub(crate) fn drop_repeated_diagnostics(&mut self) {
        let mut seen = HashSet::new();
        let are_new: Vec<_> = self.diagnostics.iter().map(|diagnostic| seen.insert(diagnostic)).collect();
        let mut are_new = are_new.into_iter();
        self.diagnostics.retain(|_| are_new.next() == Some(true));
    }
}

//! Which logins an Application's repositories may be read with.

use tagwright_guest::writer::documents;
use tagwright_layers::files::{Part, same_repository};

use super::source::Source;
use super::target::Target;

/// Argo CD's project of an Application.
pub(super) fn project(app: &Part) -> &str {
    Some(app.text("/spec/project")).filter(|project| !project.is_empty()).unwrap_or("default")
}

/// Tells the host of each source's repository. If several could be the one that is written, none is marked as
/// written.
pub(super) fn introduce(app: &Part, sources: &[Source], target: &Target) {
    let repositories = |test: &dyn Fn(&Source) -> bool| -> Vec<&str> {
        sources.iter().filter(|it| test(it)).filter_map(|it| Some(&*it.root.as_ref()?.repository)).collect()
    };
    let has_values = |source: &Source| !source.spec.text("/ref").is_empty();
    let candidates = match target {
        Target::Application => Vec::new(),
        Target::Values(name) | Target::Kustomization(name) | Target::Override(Some(name))
            if let Some(name) = name.strip_prefix('$') =>
        {
            repositories(&|source| name.split('/').next() == Some(source.spec.text("/ref")))
        }
        Target::Values(_) | Target::Origin if sources.iter().any(has_values) => repositories(&has_values),
        Target::Values(_) | Target::Origin => repositories(&|_| true),
        Target::Override(_) | Target::Kustomization(_) => repositories(&Source::renders),
    };
    for repository in repositories(&|_| true) {
        let is_written =
            !candidates.is_empty() && candidates.iter().all(|it| same_repository(it, repository));
        documents::introduce(repository, Some(project(app)), is_written);
    }
}

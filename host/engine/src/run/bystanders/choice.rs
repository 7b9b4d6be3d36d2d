//! Picks the bystanders that the writes could change. Surveying the others would fetch their repositories for
//! nothing.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tagwright_facts::RepoPath;
use tagwright_syntax::repository::normalize_url;
use tagwright_syntax::{Reference, pointer};

use super::survey::Bystander;
use crate::context::Context;
use crate::documents::{DocumentId, Library, Location, View};
use crate::rules::{GIT_REPOSITORY, Rule};
use crate::run::job::{Job, Origin};
use crate::run::writes::Write;

/// What an input's text names, normalised.
#[derive(Default)]
struct Mentions<'a> {
    /// How the first edited file of that repository was asked for.
    repository: Option<&'a RepoPath>,
    images: HashSet<String>,
}

pub(super) fn within_reach<'a>(
    context: &Context,
    original: &View,
    writes: &[&Write],
    surveyed: &HashSet<&DocumentId>,
    jobs: &'a [Job],
    unruled: &'a [Arc<Origin>],
) -> Vec<Bystander<'a>> {
    let library = &original.library;
    let edits = || writes.iter().filter_map(|it| Some((jobs.get(it.job)?, &it.edits)));
    let edited: HashSet<_> =
        edits().flat_map(|(_, edits)| edits).map(|edit| &edit.location.document).collect();
    let files: HashSet<_> = edited.difference(surveyed).map(|id| &*id.file).collect();
    let mut paths: Vec<_> =
        context.facts.files().filter(|(_, it)| files.contains(&*it.name)).map(|it| it.0).collect();
    paths.sort_by_key(|path| (path.method.is_some(), *path));
    let mut repositories: HashMap<_, _> =
        paths.into_iter().map(|path| (normalize_url(&path.url), path)).collect();
    // Flux's resources name a repository by a source.
    for (_, source) in library.of_kind(GIT_REPOSITORY) {
        let path = library.stored(source)["spec"]["url"]
            .as_str()
            .and_then(|url| repositories.get(&normalize_url(url)).copied());
        repositories.extend(path.map(|path| (source.metadata.id.name.clone(), path)));
    }
    let images: HashSet<_> = edits().map(|(job, _)| job.rule.image.name.as_str()).collect();
    let mut in_templates = HashMap::<_, HashSet<_>>::new();
    for (job, edits) in edits() {
        let root = &job.origin.root;
        let is_below = |at: &Location| {
            at.document == root.document && pointer::under(&at.pointer, &root.pointer).is_some()
        };
        if job.origin.subject.metadata.is_some() && edits.iter().any(|edit| is_below(&edit.location)) {
            in_templates.entry(job.origin.input).or_default().insert(job.rule.image.name.as_str());
        }
    }

    let has_owners = library.resources().any(|(_, resource)| !resource.owners.is_empty());
    let has_generated =
        jobs.iter().map(|job| &job.origin).chain(unruled).any(|it| it.subject.metadata.is_some());
    if repositories.is_empty() && !has_owners && !has_generated {
        return Vec::new();
    }
    let ruled = jobs.chunk_by(|a, b| Arc::ptr_eq(&a.origin, &b.origin)).filter_map(|jobs| {
        Some((&jobs.first()?.origin, jobs.iter().map(|job| job.rule.image.name.as_str()).collect()))
    });
    let (mut mentions, mut found) = (HashMap::new(), Vec::new());
    for (origin, ruled) in unruled.iter().map(|origin| (origin, HashSet::new())).chain(ruled) {
        let kinds = [origin.input_kind(library), origin.id.group_kind()];
        let writers = origin.writers(context, library).unwrap_or_default();
        let writers = writers.only(|it| kinds.iter().any(|kind| it.says("surveys", kind)));
        if writers.is_empty() {
            continue;
        }
        let Mentions { repository, images } = &*mentions
            .entry(origin.input)
            .or_insert_with(|| Mentions::of(library, origin.input, &repositories, &images));
        let is_generated = origin.subject.metadata.is_some();
        let is_child = origin.lineage.as_ref().is_some_and(|lineage| lineage.is_child);
        let follows_owner = !is_child && is_owner_edited(library, origin, &edited);
        let lacks_rule = |image: &str| !ruled.contains(image);
        let is_at_risk = match is_generated {
            _ if ruled.is_empty() => true,
            true => in_templates.get(&origin.input).is_some_and(|it| it.iter().copied().any(lacks_rule)),
            false => images.iter().map(String::as_str).any(lacks_rule),
        };
        if is_at_risk && (follows_owner || repository.is_some()) {
            let rule = Rule::survey(*repository, library.tenant(origin.input), &context.options);
            found.push(Bystander { origin, ruled, writers, rule, follows_owner });
        }
    }
    found
}

/// Whether what generates a subject has an edit.
fn is_owner_edited(library: &Library, origin: &Origin, edited: &HashSet<&DocumentId>) -> bool {
    let Some(own) = library.resource(origin.input) else { return false };
    let named = own.owners.iter().flat_map(|(_, name)| library.named(name)).map(|(_, owner)| owner);
    let generator = origin.subject.metadata.as_ref().map(|_| own);
    named
        .filter(|owner| own.is_owned_by(owner))
        .chain(generator)
        .any(|it| edited.contains(&it.location.document))
}

impl<'a> Mentions<'a> {
    fn of(
        library: &Library,
        input: u32,
        repositories: &HashMap<String, &'a RepoPath>,
        images: &HashSet<&str>,
    ) -> Self {
        let Some(resource) = library.resource(input) else { return Self::default() };
        let text = library.stored(resource).to_string();
        let is_edge = |c: char| !c.is_alphanumeric() && !"./:@_-+~%".contains(c);
        let words = || text.split(is_edge).filter(|word| word.len() > 1);
        let named = words()
            .filter(|word| word.contains(['/', ':']))
            .filter_map(|word| Some(Reference::parse(word).ok()?.normalized()));
        Self {
            repository: words()
                .find_map(|word| repositories.get(word).or(repositories.get(&normalize_url(word))))
                .copied(),
            images: named.filter(|name| images.contains(name.as_str())).collect(),
        }
    }
}

//! Who uses a version, apart from the subject that lists it.

use std::collections::{HashMap, HashSet};

use super::{Found, Lister, Listing};
use crate::User;
use crate::documents::{DocumentId, Library, Location, Resource};
use crate::run::job::{Job, Origin};

pub(super) struct Users<'a> {
    library: &'a Library,
    /// The resources that read a document other than their own, or are patched by one.
    readers: HashMap<&'a DocumentId, Vec<(&'a Listing, Option<&'a Location>)>>,
    resources: HashMap<&'a DocumentId, Vec<(u32, &'a Resource)>>,
}

impl<'a> Users<'a> {
    pub(super) fn of(library: &'a Library, listers: &'a [Lister]) -> Self {
        let (mut readers, mut resources) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for listing in listers.iter().filter_map(Lister::listing).filter(|it| it.role.is_none()) {
            let others = listing.first.reads.documents().filter(|id| **id != listing.origin.root.document);
            others.for_each(|id| readers.entry(id).or_default().push((&**listing, None)));
            let steps = library.resource(listing.origin.input).into_iter().flat_map(|it| &it.patched.steps);
            steps.for_each(|at| readers.entry(&at.document).or_default().push((&**listing, Some(at))));
        }
        library
            .resources()
            .for_each(|(input, it)| resources.entry(&it.location.document).or_default().push((input, it)));
        Self { library, readers, resources }
    }

    /// The subjects that list it, read it or are patched by it.
    pub(super) fn subjects(&self, found: &'a Found) -> impl Iterator<Item = &'a Origin> {
        // A subject that deploys a source lists all that it takes from there, so others only read its neighbours.
        let is_passive = found.listing.origin.subject.metadata.is_none()
            && found.dependency.source().is_none()
            && found.dependency.why_undeclared().is_none();
        let readers = self
            .readers
            .get(&found.location.document)
            .filter(|_| is_passive || found.listing.role.is_some())
            .into_iter()
            .flatten();
        let readers = readers.filter(|(_, step)| step.is_none_or(|at| found.location.is_within(at)));
        let own = Some(&*found.listing).filter(|it| it.role.is_none());
        own.into_iter().chain(readers.map(|(listing, _)| *listing)).map(|listing| &*listing.origin)
    }

    /// The Applications and Flux Kustomizations whose builds have it.
    fn deployers(&self, found: &'a Found) -> impl Iterator<Item = (u32, &'a Resource)> {
        let holders = |at: &'a Location| {
            self.resources.get(&at.document).into_iter().flatten().filter(move |(_, it)| it.holds(at))
        };
        found.roots.iter().flat_map(holders).copied().filter(|(_, it)| it.role.is_none())
    }

    pub(super) fn all(&self, found: &'a Found) -> Vec<User> {
        let subjects = self
            .subjects(found)
            .map(|it| User { resource: it.resource().cloned(), file: it.root.document.file.to_string() });
        let deployers: HashMap<_, _> =
            self.deployers(found).map(|(_, it)| (&it.location.document, &it.metadata.id)).collect();
        let roots = found.roots.iter().map(|at| User {
            resource: deployers.get(&at.document).copied().cloned(),
            file: at.document.file.to_string(),
        });
        subjects.chain(roots).collect()
    }

    /// The locations that are left to a rule: it has them among its places, a setter comment marks them, or one
    /// of their users has a rule for the same image or chart.
    pub(super) fn with_rules(&self, found: &'a [Found], ruled: &[Job]) -> HashSet<Location> {
        let places = ruled.iter().flat_map(Job::places);
        let layers =
            places.clone().flat_map(|place| &place.layers).filter(|it| it.wins).map(|it| &it.location);
        let mut taken: HashSet<_> =
            places.map(|place| &place.location).chain(layers).flatten().cloned().collect();
        taken.extend(
            self.library
                .resources()
                .flat_map(|(_, it)| it.setters.iter().map(|setter| it.location.descend(&setter.pointer))),
        );

        let whole = ruled.iter().filter(|job| job.rule.marks.is_empty());
        let by_input: HashSet<_> =
            whole.clone().map(|job| (job.origin.input, job.rule.image.name.as_str())).collect();
        let by_subject: HashSet<_> = whole
            .clone()
            .map(|job| (std::ptr::from_ref(&*job.origin), job.rule.image.name.as_str()))
            .collect();
        // A chart list that could not be matched has no more than its items.
        let unmatched: HashSet<_> = whole
            .filter(|job| job.rule.is_chart() && job.listed.is_none())
            .map(|job| job.origin.input)
            .collect();
        let has_rule = |found: &&'a Found| {
            let name = found.name();
            let own = Some(found.listing.origin.input).filter(|_| found.listing.is_own_text());
            self.subjects(found).any(|it| by_subject.contains(&(std::ptr::from_ref(it), &*name)))
                || self
                    .deployers(found)
                    .map(|(input, _)| input)
                    .chain(own)
                    .any(|input| by_input.contains(&(input, &*name)))
                || found.dependency.package.is_some() && unmatched.contains(&found.listing.origin.input)
        };
        taken.extend(found.iter().filter(has_rule).map(|it| it.location.clone()));
        taken
    }
}

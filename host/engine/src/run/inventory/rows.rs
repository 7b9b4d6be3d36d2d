//! The rows of an inventory: each version once, with all who use it.

use std::collections::HashMap;

use super::newest::Inquiry;
use super::{Found, Lister, Users};
use crate::context::Context;
use crate::documents::Library;
use crate::rules::{Draft, Patterns};
use crate::run::job::Job;
use crate::run::templates::Literal;
use crate::run::{Staged, wait_for};
use crate::{Dependency, DependencyType, Diagnostic, Newest, workers};

#[derive(Default)]
pub(in crate::run) struct Rows(Vec<Row>);

struct Row {
    dependency: Dependency,
    /// None: nothing is newer than a range, or than a tag without a number.
    inquiry: Option<Inquiry>,
}

impl Rows {
    /// In the order of their files and lines. `ruled` are the jobs that rules ask for, whose logins serve.
    pub(in crate::run) fn of(
        context: &Context,
        library: &Library,
        found: &[Found],
        listers: &[Lister],
        ruled: &[Job],
        literals: &[Literal],
    ) -> Self {
        let (users, patterns) = (Users::of(library, listers), Patterns::default());
        let ruled: HashMap<_, _> =
            ruled.iter().map(|job| ((job.origin.input, &*job.rule.image.name), &job.rule)).collect();
        let (mut rows, mut by_location) = (Vec::<Row>::new(), HashMap::new());
        for found in found {
            let (name, input) = (found.name(), found.listing.origin.input);
            let index = *by_location.entry((&found.location, name.clone())).or_insert(rows.len());
            if index == rows.len() {
                let version = &found.dependency.place.version;
                let has_newer = version.has_number() && !found.dependency.is_range();
                let drafts = if has_newer { found.drafts(context, library, false) } else { Vec::new() };
                let draft = drafts.into_iter().next().map(|it| it.draft);
                let logins = ruled.get(&(input, &*name)).map(|rule| &rule.image);
                let namespace = found.listing.origin.id.namespace.as_deref();
                let inquiry = draft.map(|it| {
                    Inquiry::new(context, &patterns, &it, version).on_behalf_of(
                        context,
                        namespace,
                        library.tenant(input),
                        logins,
                    )
                });
                let kind = DependencyType::of(found.dependency.package.is_some());
                let dependency = Dependency::new(
                    kind,
                    name,
                    version,
                    &found.location.document.file,
                    library.line(&found.location),
                );
                rows.push(Row { dependency, inquiry });
            }
            rows[index].dependency.used_by.extend(users.all(found));
        }
        rows.extend(literals.iter().map(|literal| Row::of_literal(context, &patterns, literal)));
        for Row { dependency, .. } in &mut rows {
            dependency.used_by.sort_by(|a, b| {
                (a.resource.is_none(), &a.file, &a.resource).cmp(&(
                    b.resource.is_none(),
                    &b.file,
                    &b.resource,
                ))
            });
            dependency.used_by.dedup();
        }
        rows.sort_by(|a, b| {
            (&a.dependency.file, a.dependency.line).cmp(&(&b.dependency.file, b.dependency.line))
        });
        Self(rows)
    }

    /// Finds the newest versions of each.
    pub(in crate::run) fn inquire(&mut self, context: &Context) -> Staged {
        wait_for(workers::map(self.0.iter_mut().filter_map(|row| row.inquiry.as_mut()), |inquiry| {
            inquiry.advance(context)
        }))
    }

    /// With a diagnostic for each whose versions could not be had.
    pub(in crate::run) fn finish(self) -> (Vec<Dependency>, Vec<Diagnostic>) {
        let mut diagnostics = Vec::new();
        let finish = |Row { mut dependency, inquiry }| {
            match inquiry.and_then(Inquiry::outcome) {
                Some(Ok(newest)) => dependency.newest = Some(newest),
                Some(Err(stop)) => {
                    dependency.newest =
                        Some(Newest { code: Some(stop.problem.code.clone()), ..Newest::default() });
                    let plain = crate::run::diagnostic(&stop.into());
                    diagnostics.push(Diagnostic {
                        file: Some(dependency.file.clone()),
                        line: dependency.line,
                        ..plain
                    });
                }
                None => {}
            }
            dependency
        };
        (self.0.into_iter().map(finish).collect(), diagnostics)
    }
}

impl Row {
    fn of_literal(
        context: &Context,
        patterns: &Patterns,
        Literal { file, line, name, version }: &Literal,
    ) -> Self {
        let draft = Draft::listed(name, None);

        Self {
            dependency: Dependency::new(
                DependencyType::Image,
                draft.normalized_name(),
                version,
                file,
                Some(*line),
            ),
            inquiry: version.has_number().then(|| Inquiry::new(context, patterns, &draft, version)),
        }
    }
}

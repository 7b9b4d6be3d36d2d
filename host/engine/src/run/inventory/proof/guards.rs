//! The writes that must not stand whatever a render would show.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use tagwright_syntax::Code;
use tagwright_syntax::settings::Key;

use super::{Cause, Verdict};
use crate::context::Context;
use crate::documents::{Edit, Library};
use crate::problem::Problem;
use crate::run::inventory::{Listing, own};
use crate::run::job::Job;
use crate::run::writes::Write;

/// How generators ask that their output be left alone.
const GENERATED: &str = "DO NOT EDIT";

/// Holds the discovered versions whose edits land in a file that is not for them. True if there were any.
pub(super) fn hold_misplaced(
    context: &Context,
    library: &Library,
    writes: &[Write],
    jobs: &mut [Job],
) -> bool {
    let mut any = false;
    for write in writes {
        let job = &mut jobs[write.job];
        let objection = |edit: &Edit| {
            Some(
                objection(context, library, job, &edit.location.document.file)?
                    .at(Some(edit.location.clone())),
            )
        };
        if job.listed.as_ref().is_some_and(|it| it.is_discovered)
            && let Some(problem) = write.edits.iter().find_map(objection)
        {
            job.end(problem.held());
            any = true;
        }
    }
    any
}

fn objection(context: &Context, library: &Library, job: &Job, file: &str) -> Option<Problem> {
    if own::is_excluded(&context.options, library, file) {
        let message = format!("the change would go into {file}, which is excluded");
        return Some(Problem::new(Code::NotListed, message).help("exclude the resource too, or neither"));
    }
    // Such a file, as Flux's own components, has definitions and roles that must move with its images.
    let text = library.source(file)?.text.clone()?;
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    let mut header = lines.take_while(|line| {
        line.is_empty() || line.starts_with('#') || line.starts_with("//") || *line == "---"
    });
    (header.any(|line| line.contains(GENERATED)) && !job.rule.is_on(Key::ForceUpdate)).then(|| {
        let help = format!(
            "run its generator for the new version, exclude it, or set `{}: \"true\"`",
            job.rule.annotation("force-update")
        );
        Problem::new(Code::Unwritable, format!("the file says `{GENERATED}`")).help(help)
    })
}

/// Refuses each cause whose value another resource lists as its own too, for which nobody asked.
pub(super) fn unasked(
    context: &Context,
    library: &Library,
    causes: &[Cause],
    listings: &[&Listing],
) -> Vec<(usize, Verdict)> {
    let (mut written, mut asked) = (HashMap::new(), HashSet::new());
    for cause in causes {
        for (_, job) in &cause.jobs {
            asked.extend(cause.locations.iter().map(|at| (Arc::as_ptr(&job.origin), *at)));
        }
        let speaks_for_all = |job: &Job| job.listed.as_ref().is_some_and(|it| it.listing.is_own_text());
        if !cause.jobs.iter().any(|(_, job)| speaks_for_all(job)) {
            written.extend(cause.locations.iter().map(|at| (*at, cause)));
        }
    }
    let mut refusals = BTreeMap::new();
    for listing in listings.iter().filter(|it| it.role.is_none() && !it.is_own_text()) {
        let own = listing
            .dependencies()
            .iter()
            .filter(|it| it.place.version.is_known())
            .filter_map(|it| it.place.location.as_ref());
        for cause in own
            .filter(|at| !asked.contains(&(Arc::as_ptr(&listing.origin), *at)))
            .filter_map(|at| written.get(at))
            .filter(|cause| {
                !cause.jobs.iter().any(|(_, job)| job.may_move(context, library, &listing.origin))
            })
        {
            let effect = format!("{}, which has no rule for it, reads that value too", listing.origin.id);
            for (index, job) in &cause.jobs {
                refusals.entry(*index).or_insert_with(|| {
                    Err(job.moves_another(&effect, "give each a value of its own, or the same rule", None))
                });
            }
        }
    }
    refusals.into_iter().collect()
}

//! The writes that must not stand whatever a render would show.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use tagwright_syntax::Code;
use tagwright_syntax::settings::Key;

use super::{Cause, Verdict};
use crate::context::Context;
use crate::documents::Library;
use crate::problem::Problem;
use crate::run::inventory::{Listing, own};
use crate::run::job::Job;
use crate::run::writes::Write;

/// Where a write lands may be known only once it is made. True if any was held.
pub(super) fn hold_excluded(
    context: &Context,
    library: &Library,
    writes: &[Write],
    jobs: &mut [Job],
) -> bool {
    let mut any = false;
    for write in writes {
        let (job, mut edited) = (&mut jobs[write.job], write.edits.iter().map(|edit| &edit.location));
        if job.listed.as_ref().is_some_and(|it| it.is_discovered)
            && let Some(at) = edited.find(|at| own::is_excluded(&context.options, library, &at.document.file))
        {
            let problem = Problem::new(
                Code::NotListed,
                format!("the change would go into {}, which is excluded", at.document.file),
            );
            job.end(problem.help("exclude the resource too, or neither").at(Some(at.clone())).held());
            any = true;
        }
    }
    any
}

/// Refuses each cause whose value another resource lists as its own too, for which nobody asked.
pub(super) fn unasked(causes: &[Cause], listings: &[&Listing]) -> Vec<(usize, Verdict)> {
    let (mut written, mut asked) = (HashMap::new(), HashSet::new());
    for cause in causes {
        for (_, job) in &cause.jobs {
            asked.extend(cause.locations.iter().map(|at| (Arc::as_ptr(&job.origin), *at)));
        }
        let speaks_for_all = |job: &Job| {
            job.rule.is_on(Key::Shared) || job.listed.as_ref().is_some_and(|it| it.listing.is_own_text())
        };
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

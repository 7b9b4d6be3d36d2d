//! Rules that select many resources, most of which have nothing to do with the image.

use std::collections::BTreeMap;

use tagwright_syntax::Code;

use super::job::Job;
use crate::problem::{Finding, Problem};

/// One line for each image of such a rule, in place of one for each resource that does not use it.
pub(super) fn summaries(jobs: &[Job]) -> Vec<Finding> {
    let mut by_rule = BTreeMap::<_, Vec<&Job>>::new();
    for job in jobs.iter().filter(|job| !job.is_left_out) {
        by_rule.entry(job.rule.resource.as_ref().map(|id| (id, &job.rule.alias))).or_default().push(job);
    }
    let summary = |(rule, jobs): (Option<(_, _)>, Vec<&Job>)| {
        let ((id, _), mut unused) = (rule?, jobs.iter().filter(|job| job.is_unused()));
        let first = unused.next()?;
        let (count, image) = (unused.count() + 1, &first.rule.image.name);
        let message = format!(
            "no readable file names {image} in {count} of the {} resources that {id} selects, such as {}",
            jobs.len(),
            first.origin.id
        );
        let problem = Problem::new(Code::ImageNotUsed, message).at(first.rule.origin.clone());
        Some(match count == jobs.len() {
            true => problem.help("check the image's name, and that the charts can be rendered").warning(),
            false => problem.help("if one runs it all the same, give it a rule of its own to see why").note(),
        })
    };
    by_rule.into_iter().filter_map(summary).collect()
}

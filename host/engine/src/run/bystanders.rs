//! Generated resources without a rule, which must not move along with those that have one.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::job::{Job, Origin};
use crate::problem::Problem;

/// Each bystander is searched for each of these. A set with more gives every row an image of its own.
const MOST_IMAGES: usize = 16;

/// Jobs that only keep as they are the bystanders' uses of their siblings' most common images.
pub(super) fn guard(bystanders: &[Arc<Origin>], jobs: &[Job]) -> Vec<Job> {
    let generator = |origin: &Origin| origin.lineage.as_ref().map(|lineage| lineage.generator);
    let mut images = HashMap::<_, BTreeMap<_, _>>::new();
    for job in jobs.iter().filter(|job| job.stop.is_none() && generator(&job.origin).is_some()) {
        let siblings = images.entry(generator(&job.origin)).or_default();
        siblings.entry((&job.rule.image.name, &job.rule.alias)).or_insert((0, job)).0 += 1;
    }
    let most_common = |(generator, images): (_, BTreeMap<_, (usize, _)>)| {
        let mut counted: Vec<_> = images.into_values().collect();
        counted.sort_by_key(|(count, _)| std::cmp::Reverse(*count));
        counted.truncate(MOST_IMAGES);
        (generator, counted)
    };
    let models: HashMap<_, _> = images.into_iter().map(most_common).collect();
    let guard = |origin: &Arc<Origin>, model: &Job| {
        let mut job = Job::new(origin, model.rule.clone());
        job.is_left_out = true;
        job.end(Problem::new("image-not-used", "no rule names it").held());
        job
    };
    let guards = bystanders.iter().flat_map(|origin| {
        models.get(&generator(origin)).into_iter().flatten().map(|(_, model)| guard(origin, model))
    });
    guards.collect()
}

//! Naming new jobs, and applying what the caller says about them by name.

use std::collections::HashMap;

use tagwright_syntax::settings::Key;

use super::job::Job;
use crate::documents::Library;
use crate::{Options, UpdateId};

pub(super) fn all(options: &Options, library: &Library, mut jobs: Vec<Job>) -> Vec<Job> {
    let mut namesakes = HashMap::<_, usize>::new();
    for job in &mut jobs {
        let name = serde_json::json!([job.origin.identity, job.rule.alias, job.rule.image.name]).to_string();
        let count = namesakes.entry(name.clone()).or_default();
        *count += 1;
        job.id = UpdateId(format!("{name}{count}").into());
        job.is_left_out |= options.only.as_ref().is_some_and(|only| !only.contains(&job.id));
        let input = library.input_name(&job.origin.root.document.file, options);
        job.is_left_out |= options.only_inputs.as_ref().is_some_and(|only| !only.contains(input));
        if let Some(failure) = options.withheld.get(&job.id) {
            job.end(failure.into());
        }
        job.rule.place_in(job.origin.id.namespace.as_ref().unwrap_or(&options.argocd_namespace));
        job.group = group_of(options, job);
    }
    jobs
}

/// A group reaches no further than its subject, unless `tagwright.yaml` names it.
fn group_of(options: &Options, job: &Job) -> Option<String> {
    let named_in = job.rule.origin_of(Key::Group.name()).map(|at| &*at.document.file);
    let spans = options.config.as_ref().is_some_and(|config| named_in == Some(&config.file().name));
    let scope = if spans { "" } else { &job.origin.identity };
    job.rule.get(Key::Group).map(|name| serde_json::json!([scope, name]).to_string())
}

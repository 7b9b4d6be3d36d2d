//! Naming new jobs, and applying what the caller says about them by name.

use std::collections::HashMap;

use super::job::Job;
use crate::{Options, UpdateId};

pub(super) fn all(options: &Options, mut jobs: Vec<Job>) -> Vec<Job> {
    let mut namesakes = HashMap::<_, usize>::new();
    for job in &mut jobs {
        let name = serde_json::json!([job.origin.identity, job.rule.alias, job.rule.image.name]).to_string();
        let count = namesakes.entry(name.clone()).or_default();
        *count += 1;
        job.id = UpdateId(format!("{name}{count}").into());
        job.is_left_out |= options.only.as_ref().is_some_and(|only| !only.contains(&job.id));
        let input = &*job.origin.root.document.file;
        job.is_left_out |= options.only_inputs.as_ref().is_some_and(|only| !only.contains(input));
        if let Some(failure) = options.withheld.get(&job.id) {
            job.end(failure.into());
        }
        let namespace = job.origin.id.namespace.as_ref().unwrap_or(&options.argocd_namespace);
        let secret = job.rule.git_method.as_deref().and_then(|method| method.strip_prefix("git:secret:"));
        if let Some(name) = secret.filter(|name| !name.contains('/')) {
            job.rule.git_method = Some(format!("git:secret:{namespace}/{name}"));
        }
    }
    jobs
}

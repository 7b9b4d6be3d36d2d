//! Naming new jobs, and applying what the caller says about them by name.

use std::collections::HashMap;

use tagwright_syntax::write_back::Method;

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
        if let Method::GitWithSecret(secret) = &mut job.rule.method {
            secret.default_to(namespace);
        }
    }
    jobs
}

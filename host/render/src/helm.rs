//! The job for `helm template`, called as Argo CD calls it.

use serde_json::{Map, Value};
use tagwright_facts::render::{Helm, Kustomize, Parameter};
use tagwright_facts::{Answer, Blob, Render};

use crate::files::{self, Files};
use crate::job::{Context, Job, Step};
use crate::programs::Name;
use crate::{failure, kustomize, manifests};

/// The folder of the chart in a job.
pub(crate) const CHART: &str = "chart";

pub(crate) fn job(render: &Render, helm: &Helm, context: &Context<'_>) -> Answer<Job> {
    let mut given = Files::new();
    if let Some(package) = &helm.package {
        files::mount(&mut given, &render.folder, context.charts.pull(package)?);
    }
    given.extend(render.files.clone());

    let mut chart = context.charts.assemble(&given, &render.folder)?;
    if helm.skips_schema {
        chart.retain(|name, _| !crate::chart::is_schema(name));
    }
    chart.insert(manifests::VALUES_TEMPLATE_NAME.to_owned(), files::text(manifests::VALUES_TEMPLATE));
    let mut job = Job::default();
    files::mount(&mut job.files, CHART, chart);

    let arguments = arguments(helm, context, &given, &mut job)?;
    job.steps.push(Step::new(Name::Helm, CHART, arguments));
    for (index, kustomization) in helm.post_renderers.iter().enumerate() {
        post_render(&format!("post-renderer-{}", index + 1), kustomization, context, &mut job)?;
    }
    Ok(job)
}

/// Each is one `--flag=value`, so that no value is taken for a flag.
fn arguments(helm: &Helm, context: &Context<'_>, given: &Files, job: &mut Job) -> Answer<Vec<String>> {
    let mut arguments = ["template", ".", "--skip-tests"].map(String::from).to_vec();
    let named = [
        ("name-template", &helm.release),
        ("namespace", &helm.namespace),
        ("kube-version", &context.cluster.kube_version),
    ];
    let apis = context.cluster.api_versions.iter().map(|api| ("api-versions", api));
    let flags = named.into_iter().chain(apis).filter(|(_, value)| !value.is_empty());
    arguments.extend(flags.map(|(flag, value)| format!("--{flag}={value}")));

    let missing = |name: &str| failure::broken(format!("open {name}: no such file or directory"));
    for file in &helm.values {
        match given.get(&file.name) {
            Some(blob) => arguments.push(format!("--values={}", pass(job, &file.name, blob))),
            None if file.is_optional => {}
            None => return Err(missing(&file.name)),
        }
    }
    for parameter in &helm.parameters {
        arguments.push(match parameter {
            Parameter::Typed(setting) => format!("--set={setting}"),
            Parameter::Text(setting) => format!("--set-string={setting}"),
            // Helm would read what follows the `=` as the name of another file.
            Parameter::File(key, _) if key.contains('=') => {
                return Err(failure::unsafe_source(format!(
                    "the file parameter `{key}` has `=` in its name"
                )));
            }
            Parameter::File(key, name) => {
                format!("--set-file={key}={}", pass(job, name, given.get(name).ok_or_else(|| missing(name))?))
            }
        });
    }
    Ok(arguments)
}

/// Copies a file to a name of ours, since Helm splits names at commas and takes some for URLs.
fn pass(job: &mut Job, name: &str, blob: &Blob) -> String {
    let ours = format!("passed-{}.yaml", job.renamed.len());
    job.files.insert(ours.clone(), blob.clone());
    job.renamed.push((format!("../{ours}"), name.to_owned()));
    format!("../{ours}")
}

fn post_render(folder: &str, kustomization: &str, context: &Context<'_>, job: &mut Job) -> Answer<()> {
    const INPUT: &str = "manifests.yaml";
    let mut kustomization: Map<_, _> = serde_json::from_str(kustomization)
        .map_err(|why| failure::broken(format!("a post-renderer is no kustomization: {why}")))?;
    kustomization.insert("resources".to_owned(), Value::from([INPUT]));
    let text = Value::Object(kustomization).to_string();
    job.files.insert(files::join(folder, "kustomization.yaml"), files::text(&text));
    let steps = kustomize::steps(&mut job.files, folder, &Kustomize::default(), context)?;
    job.steps.extend(steps.into_iter().map(|step| Step { input: Some(files::join(folder, INPUT)), ..step }));
    Ok(())
}

//! Puts the charts of `helmCharts` where kustomize looks, so that it never pulls one.

use serde_json::Value;
use tagwright_facts::Answer;
use tagwright_facts::render::Package;

use super::{FILE_NAMES, Kustomization, fields};
use crate::failure;
use crate::files::{self, Files};
use crate::job::Context;

/// kustomize gives these to Helm as arguments of their own.
const ARGUMENTS: [&str; 8] =
    ["name", "version", "repo", "releaseName", "nameTemplate", "namespace", "kubeVersion", "apiVersions"];

/// These decide where a chart lies.
const PLACING: [&str; 6] = ["helmGlobals", "chartHome", "helmCharts", "name", "version", "repo"];

pub(super) fn provide(kustomization: &Kustomization, files: &mut Files, context: &Context<'_>) -> Answer<()> {
    let globals = fields::maps(&kustomization.content, "helmGlobals");
    let home = globals.flat_map(|it| fields::texts(it, "chartHome")).last().filter(|home| !home.is_empty());
    let home = home.unwrap_or("charts");
    for entry in fields::maps(&kustomization.content, "helmCharts") {
        check(kustomization, entry)?;
        let [name, version, repository] =
            ["name", "version", "repo"].map(|field| fields::texts(entry, field).last().unwrap_or_default());
        let folder = kustomization.follow(&match version.is_empty() || repository.is_empty() {
            true => format!("{home}/{name}"),
            false => format!("{home}/{name}-{version}/{name}"),
        })?;
        if !repository.is_empty() && files::below(files, &folder).is_empty() {
            let mut pulled = context.charts.pull(&Package::new(repository, name, version))?;
            pulled.retain(|name, _| !is_kustomization(name));
            files::mount(files, &folder, pulled);
        }
        let mut chart = context.charts.assemble(files, &folder)?;
        chart.retain(|name, _| !is_kustomization(name));
        // The rest stays, even if Helm ignores it: the kustomization may name a values file there.
        let replaced = ["templates/", "charts/", ".helmignore", "values.schema.json"];
        let replaced = replaced.map(|start| files::join(&folder, start));
        files.retain(|name, _| !replaced.iter().any(|start| name.starts_with(start)));
        files::mount(files, &folder, chart);
    }
    Ok(())
}

/// One that comes with a chart has not been checked.
fn is_kustomization(name: &str) -> bool {
    name.rsplit('/').next().is_some_and(|last| FILE_NAMES.contains(&last))
}

fn check(kustomization: &Kustomization, entry: &Value) -> Answer<()> {
    let refuse = |text: &str, why: &str| {
        Err(failure::unsafe_source(format!(
            "{} has `{text}` in `helmCharts`, which {why}",
            kustomization.name
        )))
    };
    if let Some(flag) =
        ARGUMENTS.iter().flat_map(|field| fields::texts(entry, field)).find(|it| it.starts_with('-'))
    {
        return refuse(flag, "Helm would take for a flag");
    }
    // Go merges fields that differ only in case, so kustomize could look for another chart than we do.
    let globals = kustomization.content.get("helmGlobals").unwrap_or(&Value::Null);
    let mut keys =
        [&kustomization.content, globals, entry].into_iter().filter_map(Value::as_object).flatten();
    let is_misspelled = |key: &str| PLACING.iter().any(|field| key != *field && fields::is_named(key, field));
    if let Some((key, _)) = keys.find(|(key, _)| is_misspelled(key)) {
        return refuse(key, "is spelled in the wrong case");
    }
    for path in fields::texts(entry, "valuesFile").chain(fields::texts(entry, "additionalValuesFiles")) {
        if kustomization.follow(path)?.contains([',', '"', '\n']) {
            return refuse(path, "Helm would take for several files");
        }
    }
    Ok(())
}

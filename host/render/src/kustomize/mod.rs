//! The steps for `kustomize edit` and `kustomize build`, once every kustomization that they reach is checked.

mod edits;
mod fields;
mod helm_charts;

use std::collections::BTreeSet;

use serde_json::Value;
use tagwright_facts::Answer;
use tagwright_facts::render::Kustomize;

use crate::failure;
use crate::files::{self, Files};
use crate::job::{Context, Step};
use crate::programs::Name;

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// A kustomization that the build reaches.
struct Kustomization {
    folder: String,
    /// Its file.
    name: String,
    content: Value,
}

impl Kustomization {
    /// Where one of its paths leads.
    fn follow(&self, path: &str) -> Answer<String> {
        follow(&self.name, &self.folder, path)
    }
}

/// Adds to `files` the charts that kustomizations name.
pub(crate) fn steps(
    files: &mut Files,
    folder: &str,
    options: &Kustomize,
    context: &Context<'_>,
) -> Answer<Vec<Step>> {
    let (mut steps, mut roots) = (Vec::new(), vec![folder.to_owned()]);
    for edit in &options.edits {
        let edit = edits::check(edit)?;
        for component in &edit.components {
            roots.push(follow("the source", folder, component)?);
        }
        steps.push(Step::new(Name::Kustomize, folder, edit.arguments));
    }

    let reached = reach(files, roots)?;
    let calls_helm = reached.iter().any(|it| fields::maps(&it.content, "helmCharts").next().is_some());
    for kustomization in &reached {
        check_plugins(kustomization, calls_helm, options, context)?;
        helm_charts::provide(kustomization, files, context)?;
    }
    // Two YAML readers may differ, so kustomize gets exactly what was checked.
    files.extend(reached.into_iter().map(|it| (it.name, files::text(&format!("{}\n", it.content)))));

    let mut arguments = vec!["build".to_owned(), ".".to_owned()];
    if options.reads_outside_root {
        arguments.push("--load-restrictor=LoadRestrictionsNone".to_owned());
    }
    if calls_helm {
        arguments.push("--enable-helm".to_owned());
        arguments.push(format!("--helm-kube-version={}", context.cluster.kube_version));
        arguments.extend(context.cluster.api_versions.iter().map(|api| format!("--helm-api-versions={api}")));
    }
    steps.push(Step { calls_helm, ..Step::new(Name::Kustomize, folder, arguments) });
    Ok(steps)
}

/// The kustomizations in these folders and in all that they name. None of their paths leaves `files`.
fn reach(files: &Files, mut folders: Vec<String>) -> Answer<Vec<Kustomization>> {
    let (mut reached, mut seen) = (Vec::new(), BTreeSet::new());
    while let Some(folder) = folders.pop() {
        if !seen.insert(folder.clone()) {
            continue;
        }
        for name in FILE_NAMES.map(|name| files::join(&folder, name)) {
            let Some(file) = files.get(&name) else { continue };
            let parsed =
                files::yaml(file.bytes()).map_err(|why| failure::broken(format!("{name}: {why}")))?;
            let content = parsed.map(|parsed| parsed.value).unwrap_or_default();
            let kustomization = Kustomization { folder: folder.clone(), name, content };
            for path in fields::files(&kustomization.content) {
                kustomization.follow(path)?;
            }
            for path in fields::files_or_folders(&kustomization.content) {
                folders.push(kustomization.follow(path)?);
            }
            reached.push(kustomization);
        }
    }
    Ok(reached)
}

fn follow(file: &str, folder: &str, path: &str) -> Answer<String> {
    if is_remote(path) {
        // A URL may hold a login.
        let shown = tagwright_syntax::repository::normalize_url(path.split('?').next().unwrap_or(path));
        let message = format!("{file} names {shown}, and rendering does not use the network");
        return Err(failure::unavailable(message, "keep a copy of it in the repository"));
    }
    let is_url = path.to_ascii_lowercase().trim_start_matches("git::").starts_with("file:");
    let inside = if is_url { None } else { files::follow(folder, path) };
    inside.ok_or_else(|| failure::leaves_its_folder(file, path))
}

/// As kustomize tells URLs from paths. A patch that is given in place has spaces, and is neither.
fn is_remote(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    let path = path.trim_start_matches("git::");
    let first = path.split(char::is_whitespace).next().unwrap_or_default();
    let is_scp = first.split_once(':').is_some_and(|(host, _)| host.contains('@') && !host.contains('/'));
    is_scp
        || ["http://", "https://", "ssh://", "github.com/", "github.com:"]
            .iter()
            .any(|it| path.starts_with(it))
}

/// The settings of built-in plugins name files too, and can be the output of another kustomization, so
/// they cannot be checked beforehand. They run only where kustomize or the kernel holds them in.
fn check_plugins(
    it: &Kustomization,
    calls_helm: bool,
    options: &Kustomize,
    context: &Context<'_>,
) -> Answer<()> {
    let has = |field: &&str| fields::values(&it.content, field).next().is_some();
    let is_held_in =
        context.confinement.network && (context.confinement.files || !options.reads_outside_root);
    let refused = [
        ("helmChartInflationGenerator", true, "use `helmCharts`"),
        // A generator could give Helm any flag.
        ("generators", calls_helm, "keep `helmCharts` and `generators` in separate sources"),
    ];
    let plugins = fields::PLUGINS.map(|field| (field, !is_held_in, "run on Linux with Landlock"));
    match refused.into_iter().chain(plugins).find(|(field, applies, _)| *applies && has(field)) {
        Some((field, _, help)) => Err(failure::unavailable(
            format!("{} has `{field}`, which cannot be confined here", it.name),
            help,
        )),
        None => Ok(()),
    }
}

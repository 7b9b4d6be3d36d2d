//! Runs Helm and kustomize as Argo CD's repository server does. It shares no code with the writers.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde_json::Value;
use tagwright_tests::stdout;
use tempfile::TempDir;

/// The first document of a file.
pub(super) fn read(file: &Path) -> Value {
    let file = tagwright_yaml::File::parse(&fs::read_to_string(file).unwrap()).unwrap();
    file.documents()[0].get("", &[]).unwrap().unwrap().value
}

/// RFC 7386.
pub(super) fn merge_patch(target: &mut Value, patch: &Value) {
    let Some(fields) = patch.as_object() else { return target.clone_from(patch) };
    if !target.is_object() {
        *target = Value::Object(Default::default());
    }
    for (name, value) in fields {
        match value {
            Value::Null => _ = target.as_object_mut().unwrap().remove(name),
            value => merge_patch(&mut target[name], value),
        }
    }
}

/// The manifests of all sources, which are all in one repository.
pub(super) fn render(app: &Value, repository: &Path) -> Result<String> {
    let spec = &app["spec"];
    let sources = spec["sources"].as_array().cloned().unwrap_or_else(|| vec![spec["source"].clone()]);
    let mut rendered = String::new();
    for mut source in sources.into_iter().filter(|source| source["path"].is_string()) {
        let scratch = copy_of(repository)?;
        let folder = scratch.path().join(text(&source["path"]));
        for name in [".argocd-source.yaml", ".argocd-source-shop.yaml"] {
            if folder.join(name).exists() {
                merge_patch(&mut source, &read(&folder.join(name)));
            }
        }
        rendered += &if folder.join("kustomization.yaml").exists() {
            kustomize(&source["kustomize"], &folder)?
        } else if folder.join("Chart.yaml").exists() {
            helm(&source["helm"], &folder, scratch.path())?
        } else {
            files(&folder).iter().map(fs::read_to_string).collect::<Result<String, _>>()?
        };
    }
    Ok(rendered)
}

fn helm(options: &Value, chart: &Path, root: &Path) -> Result<String> {
    let mut command = Command::new("helm");
    command.args(["template", "shop", "."]).current_dir(chart);
    for name in items(&options["valueFiles"]).map(text) {
        let from_root = name.strip_prefix("$values").unwrap_or(name).strip_prefix('/');
        command.arg("--values").arg(from_root.map_or_else(|| chart.join(name), |name| root.join(name)));
    }
    let inline = match &options["valuesObject"] {
        Value::Null => text(&options["values"]).to_owned(),
        object => object.to_string(),
    };
    fs::write(root.join("inline.yaml"), inline)?;
    command.arg("--values").arg(root.join("inline.yaml"));
    for parameter in items(&options["parameters"]) {
        let flag = if parameter["forceString"] == true { "--set-string" } else { "--set" };
        command.args([flag, &format!("{}={}", text(&parameter["name"]), text(&parameter["value"]))]);
    }
    stdout(&mut command)
}

fn kustomize(options: &Value, folder: &Path) -> Result<String> {
    let images: Vec<_> = items(&options["images"]).map(text).collect();
    if !images.is_empty() {
        stdout(Command::new("kustomize").args(["edit", "set", "image"]).args(images).current_dir(folder))?;
    }
    stdout(Command::new("kustomize").arg("build").current_dir(folder))
}

/// `kustomize edit` writes into the repository.
fn copy_of(repository: &Path) -> Result<TempDir> {
    let scratch = TempDir::new()?;
    for file in files(repository) {
        let copy = scratch.path().join(file.strip_prefix(repository)?);
        fs::create_dir_all(copy.parent().unwrap())?;
        fs::copy(file, copy)?;
    }
    Ok(scratch)
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

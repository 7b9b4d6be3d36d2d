//! Folders of a given size, in the layouts whose cost must grow in step with them.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

pub(crate) const REPOSITORY: &str = "https://git.example/ops/env.git";

/// Writes `apps/` and the repository `env/` into a folder, and says how many images are to be updated.
pub(crate) type Layout = fn(&Path, usize) -> Result<usize>;

pub(crate) fn image(number: usize) -> String {
    format!("registry.example/shop/service-{number}")
}

pub(crate) fn write(folder: &Path, name: &str, text: impl AsRef<[u8]>) -> Result<()> {
    let file = folder.join(name);
    fs::create_dir_all(file.parent().unwrap_or(folder))?;
    Ok(fs::write(file, text)?)
}

/// An Application of the chart in [`REPOSITORY`].
pub(crate) fn application(name: &str, annotations: Value, helm: Value) -> Value {
    json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": name, "namespace": "argocd", "annotations": annotations},
        "spec": {
            "project": "default",
            "destination": {"name": "in-cluster"},
            "source": {"repoURL": REPOSITORY, "path": "chart", "targetRevision": "main", "helm": helm},
        },
    })
}

pub(crate) fn list(items: impl Iterator<Item = Value>) -> String {
    format!("{:#}", json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter(items)}))
}

fn to_origin(images: &str) -> Value {
    json!({
        "tagwright.dev/image-list": images,
        "tagwright.dev/write-back-method": "git",
        "tagwright.dev/write-back-target": "origin",
    })
}

fn values(number: usize) -> String {
    format!("service{number}:\n  image:\n    repository: {}\n    tag: 1.0.0\n", image(number))
}

fn chart(folder: &Path, values: &str) -> Result<()> {
    write(folder, "env/chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}\n")?;
    write(folder, "env/chart/values.yaml", values)
}

fn applications_reading(folder: &Path, count: usize, file: impl Fn(usize) -> String) -> Result<usize> {
    let one = |n| application(&format!("app-{n}"), to_origin(&image(n)), json!({"valueFiles": [file(n)]}));
    write(folder, "apps/all.json", list((0..count).map(one)))?;
    Ok(count)
}

pub(crate) fn one_values_file(folder: &Path, count: usize) -> Result<usize> {
    chart(folder, "replicas: 1\n")?;
    write(folder, "env/versions.yaml", (0..count).map(values).collect::<String>())?;
    applications_reading(folder, count, |_| "/versions.yaml".to_owned())
}

pub(crate) fn one_application(folder: &Path, count: usize) -> Result<usize> {
    chart(folder, "replicas: 1\n")?;
    let images = Vec::from_iter((0..count).map(image)).join(",");
    let values: Value = serde_yaml_ng::from_str(&(0..count).map(values).collect::<String>())?;
    let one =
        application("shop", json!({"tagwright.dev/image-list": images}), json!({"valuesObject": values}));
    write(folder, "apps/shop.yaml", serde_yaml_ng::to_string(&one)?)?;
    Ok(count)
}

pub(crate) fn rows_of_elements_yaml(folder: &Path, count: usize) -> Result<usize> {
    chart(folder, "image: {repository: '', tag: ''}\n")?;
    let row = |n| format!("- name: app-{n}\n  image: {}\n  tag: 1.0.0\n", image(n));
    write(folder, "env/rows.yaml", format!("rows:\n{}", (0..count).map(row).collect::<String>()))?;
    let parameters = json!([
        {"name": "image.repository", "value": "{{ .image }}"},
        {"name": "image.tag", "value": "{{ .tag }}", "forceString": true},
    ]);
    let template =
        application("{{ .name }}", to_origin("app={{ .image }}"), json!({"parameters": parameters}));
    let generators = json!([
        {"git": {"repoURL": REPOSITORY, "revision": "main", "files": [{"path": "rows.yaml"}]}},
        {"list": {"elements": [], "elementsYaml": "{{ .rows | toJson }}"}},
    ]);
    let set = json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "ApplicationSet",
        "metadata": {"name": "shop", "namespace": "argocd"},
        "spec": {
            "goTemplate": true,
            "generators": [{"matrix": {"generators": generators}}],
            "template": {"metadata": template["metadata"], "spec": template["spec"]},
        },
    });
    write(folder, "apps/set.yaml", serde_yaml_ng::to_string(&set)?)?;
    Ok(count)
}

/// 500 Applications, on a chart with so many lines of values.
pub(crate) fn large_chart(folder: &Path, lines: usize) -> Result<usize> {
    let five_lines =
        |n| format!("part{n}:\n  ## Where it listens\n  service:\n    port: 80\n    type: ClusterIP\n");
    chart(folder, &(0..lines / 5).map(five_lines).collect::<String>())?;
    (0..500).try_for_each(|n| write(folder, &format!("env/apps/{n}.yaml"), values(n)))?;
    applications_reading(folder, 500, |n| format!("/apps/{n}.yaml"))
}

/// One Application beside so many MB: half of them CRDs, and half JSON data.
pub(crate) fn unrelated_files(folder: &Path, megabytes: usize) -> Result<usize> {
    let fields: String =
        (0..20_000).map(|n| format!("  field{n:05}: {{type: string, description: A field}}\n")).collect();
    let rows = Value::from_iter((0..25_000).map(|n| json!({"id": n, "name": format!("row {n:09}")})));
    for n in 0..megabytes / 2 {
        write(
            folder,
            &format!("apps/crds/{n}.yaml"),
            format!("kind: CustomResourceDefinition\nspec:\n{fields}"),
        )?;
        write(folder, &format!("apps/data/{n}.json"), rows.to_string())?;
    }
    one_application(folder, 1)
}

//! How often Helm really runs for a source that is updated.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;
use tagwright::{Engine, Input, Options, Plan, Status};
use tagwright_git::Checkouts;
use tagwright_registry::TagsFile;
use tagwright_render::Renderer;

use crate::layouts::REPOSITORY;

const PARTS: [&str; 4] = ["api", "worker", "web", "proxy"];
const MOST_RENDERS: usize = 3;

/// How charts spell an image: one part's values, and what its template makes of them. `NAME` stands
/// for the image's name, and `$own` for those values.
const SHAPES: [(&str, &str); 7] = [
    ("{image: {repository: NAME, tag: 1.0.0}}", "{{ $own.image.repository }}:{{ $own.image.tag }}"),
    (
        "{image: {repository: NAME, tag: ''}}",
        "{{ $own.image.repository }}:{{ $own.image.tag | default $.Chart.AppVersion }}",
    ),
    (
        "{image: {repository: NAME}}",
        "{{ $own.image.repository }}:{{ $own.image.tag | default $.Chart.AppVersion }}",
    ),
    ("{image: 'NAME:1.0.0'}", "{{ $own.image }}"),
    ("{image: NAME, imageTag: 1.0.0}", "{{ $own.image }}:{{ $own.imageTag }}"),
    ("{image: {name: NAME, version: 1.0.0}}", "{{ $own.image.name }}:{{ $own.image.version }}"),
    ("{release: 1.0.0}", "NAME:{{ $own.release }}"),
];

fn image(part: &str) -> String {
    format!("registry.example/shop/{part}")
}

fn write_chart(root: &Path, (values, reference): (&str, &str)) -> Result<()> {
    let (mut all_values, mut template) = (String::new(), String::new());
    for part in PARTS {
        all_values += &format!("{part}: {}\n", values.replace("NAME", &image(part)));
        template += &format!(
            "{{{{ $own := .Values.{part} }}}}\n---\napiVersion: v1\nkind: Pod\nmetadata: {{name: {part}}}\nspec:\n  containers:\n  - name: main\n    image: {}\n",
            reference.replace("NAME", &image(part)),
        );
    }
    fs::create_dir_all(root.join("chart/templates"))?;
    fs::write(
        root.join("chart/Chart.yaml"),
        "{apiVersion: v2, name: shop, version: 1.0.0, appVersion: 1.0.0}",
    )?;
    fs::write(root.join("chart/values.yaml"), all_values)?;
    fs::write(root.join("chart/templates/pods.yaml"), template)?;
    Ok(fs::write(root.join("prod.yaml"), "replicas: 2\n")?)
}

/// A plan as a new process would make it, and the renders that it ran.
fn plan(engine: &Engine, folder: &Path, moving: &[&str]) -> Result<(Plan, usize)> {
    let list: Vec<_> = moving.iter().map(|part| format!("{part}={}", image(part))).collect();
    let application = json!({
        "apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
        "metadata": {"name": "shop", "namespace": "argocd", "annotations": {
            "tagwright.dev/image-list": list.join(","),
            "tagwright.dev/write-back-method": "git",
            "tagwright.dev/write-back-target": "helmvalues:/prod.yaml",
        }},
        "spec": {"source": {"repoURL": REPOSITORY, "path": "chart", "helm": {"valueFiles": ["/prod.yaml"]}}},
    });
    let tags = BTreeMap::from(PARTS.map(|part| (image(part), ["1.0.0", "1.1.0"])));
    let mut checkouts = Checkouts::default();
    checkouts.add(REPOSITORY, &folder.join("env"))?;
    let renderer = Renderer::builder().cache_dir(folder.join("cache")).build();
    let provider = (checkouts, (&renderer, TagsFile::parse(&serde_json::to_string(&tags)?)?));
    let inputs = vec![Input::parse("shop.json", &application.to_string())?];
    Ok((engine.plan(inputs, &Options::default(), &provider), renderer.runs()))
}

/// The renders of a first run, of the same run again, and of two runs after its files are written.
fn count(engine: &Engine, shape: (&str, &str), moving: &[&str]) -> Result<[usize; 4]> {
    let folder = tempfile::tempdir()?;
    write_chart(&folder.path().join("env"), shape)?;
    let run = |want: Status| {
        let (plan, renders) = plan(engine, folder.path(), moving)?;
        let right = plan.updates.iter().filter(|update| update.status == want).count();
        ensure!(right == moving.len(), "{}: {:?}", shape.0, plan.updates);
        Ok((plan, renders))
    };
    let ((plan, first), (_, again)) = (run(Status::Updated)?, run(Status::Updated)?);
    ensure!(first > 0, "{}: nothing was rendered: {:?}", shape.0, plan.diagnostics);
    plan.files().iter().try_for_each(|file| fs::write(&file.name, &file.after))?;
    Ok([first, again, run(Status::Current)?.1, run(Status::Current)?.1])
}

pub(crate) fn for_each_source() -> Result<()> {
    let engine = Engine::builder().build()?;
    for moving in [&PARTS[..1], &PARTS[..]] {
        let counts = SHAPES.iter().map(|shape| count(&engine, *shape, moving)).collect::<Result<Vec<_>>>()?;
        let mut first: Vec<_> = counts.iter().map(|count| count[0]).collect();
        first.sort_unstable();
        let median = first[first.len() / 2];
        let [again, after, settled] =
            [1, 2, 3].map(|run| counts.iter().map(|count| count[run]).sum::<usize>());
        println!(
            "  {} of {} images moving: {median} renders for a source in the median, of {first:?}; all sources together take {again} in a second run, {after} once the files are written, and then {settled}",
            moving.len(),
            PARTS.len(),
        );
        ensure!(median <= MOST_RENDERS && again + settled == 0, "there are too many renders");
    }
    Ok(())
}

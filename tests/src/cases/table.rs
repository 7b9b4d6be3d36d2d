//! One `.table` file: each row becomes a Deployment, and one `plan` decides them all.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{check_codes, check_update, invoke, items};
use crate::scratch::{Binary, Scratch};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    about: Option<String>,
    current: Option<String>,
    #[serde(default)]
    set: BTreeMap<String, String>,
    tags: Vec<Value>,
    want: String,
}

pub(super) fn run<B: Binary>(table: &str) -> Result<()> {
    let rows: Vec<Row> = serde_yaml_ng::from_str(table)?;
    let (mut manifests, mut tags) = (String::new(), Map::new());
    for (index, row) in rows.iter().enumerate() {
        let image = format!("registry.example/row/r{index}");
        manifests += &format!("---\n{}\n", deployment(&format!("r{index}"), &image, row));
        tags.insert(image, json!(row.tags));
    }
    let scratch = Scratch::<B>::new();
    scratch.write("apps.yaml", manifests).write("tags.yaml", json!(tags).to_string());
    let run = invoke(&scratch, "plan", "apps.yaml")?;
    let plan = run.json()?;
    check_codes(&plan, run.status)?;

    let (updates, mut misses) = (items(&plan, "updates")?, String::new());
    for (index, row) in rows.iter().enumerate() {
        let name = format!("r{index}");
        let update = updates.iter().find(|update| update["resource"]["name"] == *name).context("no update");
        if let Err(miss) = update.and_then(|update| check_update(update, &row.want)) {
            let about = row.about.clone().unwrap_or_else(|| format!("{:?}", row.set));
            misses += &format!("\n  [{index}] {about}: {miss}");
        }
    }
    ensure!(misses.is_empty(), "{misses}");
    Ok(())
}

fn deployment(name: &str, image: &str, row: &Row) -> Value {
    let mut annotations = json!({"tagwright.dev/image-list": format!("app={image}")});
    for (key, value) in &row.set {
        annotations[format!("tagwright.dev/app.{key}")] = json!(value);
    }
    let image = row.current.as_ref().map_or(image.to_owned(), |tag| format!("{image}:{tag}"));
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "annotations": annotations},
        "spec": {"template": {"spec": {"containers": [{"name": "app", "image": image}]}}},
    })
}

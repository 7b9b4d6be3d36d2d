//! Secrets as `kubectl get secrets -o yaml` prints them.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::Value;
use tagwright_git::Secrets;

use crate::inputs::read_file;

/// The same Secrets, for both kinds of repository.
#[derive(Default)]
pub(crate) struct Logins {
    pub(crate) git: Secrets,
    pub(crate) charts: tagwright_charts::Secrets,
}

/// No error quotes the file.
pub(super) fn read(file: &Path, argocd_namespace: &str, secrets: &mut Logins) -> Result<()> {
    let broken =
        |error: tagwright_yaml::Error| anyhow!("line {} is not valid YAML", error.line().unwrap_or(1));
    let mut found = Vec::new();
    for document in tagwright_yaml::File::parse(&read_file(file)?).map_err(broken)?.documents() {
        let Some(value) = document.get("", &[]).map_err(broken)?.map(|it| it.with_source_text()) else {
            continue;
        };
        found.extend(value.get("items").and_then(Value::as_array).cloned().unwrap_or_else(|| vec![value]));
    }
    found.retain(|resource| resource["kind"] == "Secret");
    ensure!(!found.is_empty(), "it holds no Secret");
    for secret in found {
        let metadata = &secret["metadata"];
        let name = metadata["name"].as_str().unwrap_or_default();
        let namespace = metadata["namespace"].as_str().unwrap_or(argocd_namespace);
        let fields = fields(&secret).with_context(|| format!("in the Secret {name}"))?;
        if let Some(kind) = if namespace == argocd_namespace {
            metadata["labels"][Secrets::TYPE_LABEL].as_str()
        } else {
            None
        } {
            secrets.git.add_argocd(kind, fields.clone());
            secrets.charts.add_argocd(kind, fields.clone());
        }
        secrets.git.add_named(namespace, name, fields.clone());
        secrets.charts.add_named(namespace, name, fields);
    }
    Ok(())
}

fn fields(secret: &Value) -> Result<BTreeMap<String, String>> {
    let entries = |key: &str| {
        let entries = secret[key].as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        entries.map(|(key, value)| {
            (key.clone(), value.as_str().map_or_else(|| value.to_string(), str::to_owned))
        })
    };
    let decode = |(key, text): (String, String)| {
        let bytes = BASE64_STANDARD.decode(text.replace(char::is_whitespace, ""));
        let bytes =
            bytes.map_err(|_| anyhow!("`data.{key}` is not base64; put plain text under `stringData`"))?;
        Ok((key, String::from_utf8_lossy(&bytes).into_owned()))
    };
    entries("data").map(decode).chain(entries("stringData").map(Ok)).collect()
}

//! Writing a tags file.

use serde_json::{Map, Value, json};

use super::{Repository, TagsFile};

impl TagsFile {
    /// As JSON, which [`from_value`](Self::from_value) reads back.
    pub fn to_value(&self) -> Value {
        self.repositories.iter().map(|(name, it)| (name.as_str(), entries(it).collect::<Value>())).collect()
    }

    /// As YAML with one tag a line, which [`parse`](Self::parse) reads back.
    pub fn to_yaml(&self) -> String {
        if self.repositories.is_empty() {
            return "{}\n".to_owned();
        }
        let mut yaml = String::new();
        for (name, repository) in &self.repositories {
            push_flow(&mut yaml, &name.as_str().into());
            yaml.push_str(if repository.tags.is_empty() { ": []\n" } else { ":\n" });
            for entry in entries(repository) {
                yaml.push_str("  - ");
                push_flow(&mut yaml, &entry);
                yaml.push('\n');
            }
        }
        yaml
    }
}

fn entries(repository: &Repository) -> impl Iterator<Item = Value> {
    repository.tags.iter().map(|tag| match repository.details.get(tag) {
        None => json!(tag),
        Some(None) => json!({"tag": tag, "image": false}),
        Some(Some(build)) => {
            let signed = repository.signed.get(&build.digest);
            let attestations = signed.map(|it| &it.attestations).filter(|all| !all.is_empty());
            let fields = [
                ("tag", Some(json!(tag))),
                ("digest", (!build.digest.is_empty()).then(|| json!(build.digest))),
                ("created", build.created.map(|time| json!(time))),
                ("firstSeen", build.first_seen.map(|time| json!(time))),
                ("platforms", (!build.platforms.is_empty()).then(|| json!(build.platforms))),
                ("labels", (!build.labels.is_empty()).then(|| json!(build.labels))),
                ("annotations", (!build.annotations.is_empty()).then(|| json!(build.annotations))),
                ("signed", signed.map(|it| json!(it.has_signature))),
                ("attestations", attestations.map(|all| all.iter().cloned().collect())),
            ];
            let present = fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?)));
            present.collect::<Map<_, _>>().into()
        }
    })
}

/// JSON is YAML, once the characters that only JSON may hold raw are escaped.
fn push_flow(yaml: &mut String, value: &Value) {
    for c in value.to_string().chars() {
        if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}') {
            yaml.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            yaml.push(c);
        }
    }
}

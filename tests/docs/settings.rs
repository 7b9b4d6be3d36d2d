//! The JSON Schemas and the CRD follow the table of settings.

use std::fs;

use serde_json::{Value, json};
use tagwright_syntax::settings::{Definition, Key, Type, camel_case};

use crate::root;

const SCHEMA: &str = "schemas/imagerule.json";
const OPTIONS: &str = "Passes values to the strategy, the gates and the writer";
/// The line of the CRD from which on it repeats the schema.
const CRD_SPEC: &str = "\n            spec:\n";

fn read(file: &str) -> String {
    fs::read_to_string(root().join(file)).unwrap()
}

fn definitions() -> impl Iterator<Item = Definition> {
    Key::settable().map(Key::definition)
}

fn field(definition: &Definition) -> Value {
    let mut field = match definition.holds {
        Type::Switch => json!({"type": "boolean"}),
        Type::Text | Type::Paths | Type::Phrases => json!({"type": "string"}),
        Type::OneOf(words) => json!({"type": "string", "enum": words}),
        Type::List => json!({"type": "array", "items": {"type": "string"}}),
        Type::TextOrNumber => {
            json!({"x-kubernetes-int-or-string": true, "anyOf": [{"type": "integer"}, {"type": "string"}]})
        }
    };
    field["description"] = format!("{}.", definition.summary).into();
    field
}

/// The stored schema, with the fields of an image made anew.
fn schema() -> Value {
    let mut schema: Value = serde_json::from_str(&read(SCHEMA)).unwrap();
    let fields = schema.pointer_mut("/properties/spec/properties/images/items/properties").unwrap();
    *fields = json!({
        "alias": fields["alias"],
        "image": fields["image"],
        "options": {"type": "object", "x-kubernetes-preserve-unknown-fields": true, "description": format!("{OPTIONS}.")},
    });
    for definition in definitions() {
        let name = camel_case(definition.name);
        match name.split_once('.') {
            Some((tool, name)) => {
                fields[tool]["type"] = "object".into();
                fields[tool]["properties"][name] = field(&definition);
            }
            None => fields[name] = field(&definition),
        }
    }
    schema
}

/// The schema of `tagwright.yaml`, whose rules have the fields of an `ImageRule`'s image.
fn config_schema() -> Value {
    let globs = |description: &str| {
        let list = json!({"type": "array", "items": {"type": "string"}});
        json!({"description": description, "anyOf": [{"type": "string"}, list]})
    };
    let closed = |fields: Value, required: &[&str]| json!({"type": "object", "additionalProperties": false, "required": required, "properties": fields});
    let mut fields = schema().pointer("/properties/spec/properties/images/items/properties").unwrap().clone();
    fields.as_object_mut().unwrap().retain(|name, _| !matches!(name.as_str(), "alias" | "image"));
    let selection = json!({
        "name": globs("Globs of the names that `tagwright list` shows. One without a `/` is about the last part."),
        "type": {"enum": ["image", "chart"]},
        "paths": globs("Globs of the file that sets the version, of the resource that reads it, or of a kustomization that builds it."),
    });
    fields["match"] = closed(selection, &[]);
    let top = json!({
        "apiVersion": {"const": "tagwright.dev/v1"},
        "kind": {"const": "Config"},
        "exclude": globs("Globs of files and folders to leave alone."),
        "rules": {"description": "A later rule overrides an earlier one.", "type": "array", "items": closed(fields, &["match"])},
    });
    let mut config = closed(top, &["apiVersion", "kind"]);
    (config["$schema"], config["title"]) = (schema()["$schema"].clone(), "tagwright.yaml".into());
    config
}

fn crd(stored: &str) -> String {
    let spec = serde_yaml_ng::to_string(&schema()["properties"]["spec"]).unwrap();
    let indented: Vec<_> = spec.lines().map(|line| format!("{:14}{line}\n", "")).collect();
    [stored.split_once(CRD_SPEC).unwrap().0, CRD_SPEC, &indented.concat()].concat()
}

#[test]
fn the_generated_files_follow_the_table() {
    for (file, wanted) in [
        (SCHEMA, format!("{:#}\n", schema())),
        ("schemas/config.json", format!("{:#}\n", config_schema())),
        ("deploy/crd.yaml", crd(&read("deploy/crd.yaml"))),
    ] {
        if std::env::var_os("TAGWRIGHT_REGENERATE").is_some() {
            fs::write(root().join(file), &wanted).unwrap();
        }
        assert!(read(file) == wanted, "{file} is stale: run `TAGWRIGHT_REGENERATE=1 cargo test generated`");
    }
}

/// What the API server asks of a CRD's schema.
#[test]
fn the_schema_is_structural() {
    let schema = schema();
    let mut open = vec![&schema];
    while let Some(node) = open.pop() {
        let has = |key| node.get(key).is_some();
        assert!(has("type") || has("x-kubernetes-int-or-string"), "{node}");
        assert!(!(has("properties") && has("additionalProperties")), "{node}");
        assert!(
            !["$ref", "const", "oneOf", "patternProperties", "uniqueItems"].into_iter().any(has),
            "{node}"
        );
        open.extend(node["properties"].as_object().into_iter().flat_map(|map| map.values()));
        open.extend(["items", "additionalProperties"].into_iter().filter_map(|key| node.get(key)));
    }
}

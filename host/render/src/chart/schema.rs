//! Finds the values schemas for which Helm would download or open something.

use serde_json::Value;

pub(super) const NAME: &str = "values.schema.json";

/// The dialects that Helm has built in.
const DIALECTS: [&str; 6] = [
    "schema",
    "draft-04/schema",
    "draft-06/schema",
    "draft-07/schema",
    "draft/2019-09/schema",
    "draft/2020-12/schema",
];

/// Whether a name from a chart's root is its schema, or a subchart's.
pub(crate) fn is_schema(mut name: &str) -> bool {
    while let Some((_, rest)) = name.strip_prefix("charts/").and_then(|rest| rest.split_once('/')) {
        name = rest;
    }
    name == NAME
}

/// Whether a schema refers to anything but itself. One that cannot be read here might.
pub(super) fn loads_others(schema: &[u8]) -> bool {
    let schema = schema.strip_prefix("\u{feff}".as_bytes()).unwrap_or(schema);
    serde_json::from_slice(schema).map_or(true, |schema| refers_out(&schema))
}

fn refers_out(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(refers_out),
        Value::Object(map) => map.iter().any(|(key, value)| match (key.as_str(), value.as_str()) {
            ("$ref" | "$dynamicRef" | "$recursiveRef", Some(target)) => !target.starts_with('#'),
            ("$schema", Some(url)) => !is_built_in(url),
            _ => refers_out(value),
        }),
        _ => false,
    }
}

fn is_built_in(url: &str) -> bool {
    let rest = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"));
    let dialect = rest.and_then(|rest| rest.strip_prefix("json-schema.org/"));
    dialect.is_some_and(|dialect| DIALECTS.contains(&dialect.trim_end_matches('#')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_schema_that_stands_alone_is_kept() {
        let alone = r##"{"$schema": "http://json-schema.org/draft-07/schema#", "items": {"$ref": "#/$defs/a"},
            "properties": {"$ref": {"type": "string"}}}"##;
        assert!(!loads_others(alone.as_bytes()));
        for schema in [
            r#"{"allOf": [{"$ref": "https://schemas.example/pod.json"}]}"#,
            r#"{"\u0024ref": "file:///a.json"}"#,
            r#"{"$ref": "other.json#/a"}"#,
            r#"{"$schema": "https://schemas.example/dialect"}"#,
            "{",
        ] {
            assert!(loads_others(schema.as_bytes()), "{schema}");
        }
    }
}

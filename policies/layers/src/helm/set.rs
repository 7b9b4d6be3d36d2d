//! The values of `--set` and `--set-string`.

use serde_json::Value;

/// Whether `--set` would read this as something other than a string.
pub fn retypes(text: &str) -> bool {
    ["true", "false", "null", "0"].iter().any(|word| text.eq_ignore_ascii_case(word))
        || !text.starts_with('0') && text.parse::<i64>().is_ok()
}

/// What a key is set to. Numbers stay the text that they render as.
pub fn parse_value(text: &str, force_string: bool) -> Value {
    let scalar = |text: &str| {
        match text.to_ascii_lowercase().as_str() {
            _ if force_string => {}
            "null" => return Value::Null,
            word @ ("true" | "false") => return Value::Bool(word == "true"),
            _ => {}
        }
        let mut chars = text.chars();
        let unescaped =
            std::iter::from_fn(|| chars.next().and_then(|c| if c == '\\' { chars.next() } else { Some(c) }));
        Value::String(unescaped.collect())
    };
    match text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
        // `{{name}}` is a placeholder that a template left behind, not a list.
        Some(items) if !items.starts_with('{') => items.split(',').map(scalar).collect(),
        _ => scalar(text),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_integers_booleans_and_null_are_retyped() {
        for text in ["1234567", "0", "True", "NULL", "false"] {
            assert!(retypes(text), "{text}");
        }
        for text in ["1.10", "007", "1e3", "yes", "9223372036854775808", "v1"] {
            assert!(!retypes(text), "{text}");
        }
    }

    #[test]
    fn values_parse_as_in_helm() {
        assert_eq!(parse_value("null", false), Value::Null);
        assert_eq!(parse_value("null", true), "null");
        assert_eq!(parse_value("False", false), false);
        assert_eq!(parse_value("false", true), "false");
        assert_eq!(parse_value("{a,b}", true), json!(["a", "b"]));
        assert_eq!(parse_value(r"a\,b", false), "a,b");
        assert_eq!(parse_value("{{tag}}", false), "{{tag}}");
    }
}

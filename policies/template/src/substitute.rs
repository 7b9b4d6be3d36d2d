//! The default syntax: `{{key}}`, with no functions.

use crate::{Error, MAX_OUTPUT, Map, Value};

/// Replaces each `{{key}}` whose key holds a string. Any other stays as it is.
pub fn substitute(template: &str, parameters: &Map) -> Result<String, Error> {
    let mut output = String::new();
    let mut rest = template;
    while let Some((before, tail)) = rest.split_once("{{") {
        let Some((key, after)) = tail.split_once("}}") else { break };
        output.push_str(before);
        match parameters.get(key.trim()) {
            Some(Value::Text(text)) if !key.trim().is_empty() => output.push_str(&text),
            _ => output.extend(["{{", key, "}}"]),
        }
        if output.len() > MAX_OUTPUT {
            return Err(Error::too_large());
        }
        rest = after;
    }
    output.push_str(rest);
    Ok(output)
}

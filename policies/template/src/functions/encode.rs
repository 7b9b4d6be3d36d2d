//! Encodings, with JSON and YAML written as Go writes them.

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use super::{CallResult, Failure, string};
use crate::{Options, Value};

pub(super) fn call(name: &str, arguments: &[Value], options: Options) -> CallResult {
    let parse = |text: &Value| {
        (options.parse_yaml)(string(text)?).ok_or_else(|| Failure::Invalid("the text does not parse".into()))
    };
    Ok(match (name, arguments) {
        ("b64enc", [text]) => BASE64_STANDARD.encode(string(text)?).into(),
        ("b64dec", [text]) => {
            let bytes = BASE64_STANDARD.decode(string(text)?).map_err(|_| Failure::Unknown)?;
            String::from_utf8(bytes).map_err(|_| Failure::Unknown)?.into()
        }
        ("sha256sum", [text]) => format!("{:x}", Sha256::digest(string(text)?)).into(),
        ("toRawJson", [value]) => json(value)?.into(),
        ("toJson", [value]) => {
            json(value)?.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026").into()
        }
        ("toYaml", [value]) => yaml(value)?.join("\n").into(),
        ("fromYaml" | "fromYamlArray" | "fromJson", [text]) => parse(text)?,
        _ => return Err(Failure::Unknown),
    })
}

fn json(value: &Value) -> CallResult<String> {
    Ok(match value {
        Value::Nil => "null".into(),
        Value::Text(text) => json_string(text),
        Value::Float(number, None) => number.to_string(),
        Value::List(items) => {
            format!("[{}]", items.iter().map(json).collect::<CallResult<Vec<_>>>()?.join(","))
        }
        Value::Map(map) if map.open => return Err(Failure::Unknown),
        Value::Map(map) => {
            let entries =
                map.entries.iter().map(|(key, value)| Ok(format!("{}:{}", json_string(key), json(value)?)));
            format!("{{{}}}", entries.collect::<CallResult<Vec<_>>>()?.join(","))
        }
        _ => value.to_string(),
    })
}

fn json_string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// The lines of a value. Where Go folds or single-quotes a string this quotes it, which reads the same.
fn yaml(value: &Value) -> CallResult<Vec<String>> {
    let mut lines = Vec::new();
    match value {
        Value::List(items) if !items.is_empty() => {
            for item in items.iter() {
                let margins = ["- "].into_iter().chain(std::iter::repeat("  "));
                lines.extend(margins.zip(yaml(item)?).map(|(margin, line)| format!("{margin}{line}")));
            }
        }
        Value::Map(map) if !map.entries.is_empty() && !map.open => {
            for (key, item) in &map.entries {
                let key = yaml_string(key);
                let margin = match item {
                    Value::Map(_) if item.is_true() => "  ",
                    Value::List(_) if item.is_true() => "",
                    _ => {
                        lines.push(format!("{key}: {}", yaml(item)?.concat()));
                        continue;
                    }
                };
                lines.push(format!("{key}:"));
                lines.extend(yaml(item)?.into_iter().map(|line| format!("{margin}{line}")));
            }
        }
        Value::Text(text) => lines.push(yaml_string(text)),
        _ => lines.push(json(value)?),
    }
    Ok(lines)
}

fn yaml_string(text: &str) -> String {
    const WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let bare = text.replace('_', "");
    let is_number =
        bare.parse::<f64>().is_ok() || ["0x", "0o", "0b"].iter().any(|base| bare.starts_with(base));
    let is_time =
        bare.contains([':', '-']) && bare.chars().all(|c| c.is_ascii_digit() || ":-.TZ ".contains(c));
    let is_plain = text.starts_with(|c: char| c.is_alphanumeric() || c == '/')
        && text.chars().all(|c| c.is_alphanumeric() || " ._-/:@+=".contains(c))
        && !text.ends_with([' ', ':'])
        && !text.contains(": ");
    let is_typed = is_number || is_time || WORDS.contains(&text.to_lowercase().as_str());
    if is_plain && !is_typed { text.to_owned() } else { json_string(text) }
}

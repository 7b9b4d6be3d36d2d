//! Reading a YAML or JSON file into types, with the line of whatever is wrong.

use serde_json::{Map, Value};
use tagwright_facts::spelling::did_you_mean;

use crate::text::printable;

/// Why a tags file or a `registries.conf` cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{message}", line.map(|line| format!("line {line}: ")).unwrap_or_default())]
pub struct InvalidFile {
    line: Option<usize>,
    message: String,
}

impl InvalidFile {
    /// The line, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    /// What is wrong and what to write, without the line.
    pub fn message(&self) -> &str {
        &self.message
    }
}

/// Something wrong with a value, and where the value is.
pub(crate) struct Fault {
    pointer: String,
    message: String,
}

impl Fault {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { pointer: String::new(), message: message.into() }
    }

    /// The same fault, seen from the parent that has the value at this key or index.
    pub(crate) fn under(self, key: impl ToString) -> Self {
        let key = key.to_string().replace('~', "~0").replace('/', "~1");
        Self { pointer: format!("/{key}{}", self.pointer), ..self }
    }

    pub(crate) fn without_text(self) -> InvalidFile {
        let place = if self.pointer.is_empty() {
            String::new()
        } else {
            format!("at {}: ", printable(&self.pointer))
        };
        InvalidFile { line: None, message: format!("{place}{}", self.message) }
    }
}

/// Converts the file's one document, in which every number is its source text.
pub(crate) fn read<T>(text: &str, convert: impl FnOnce(Value) -> Result<T, Fault>) -> Result<T, InvalidFile> {
    let unreadable = |error: tagwright_yaml::Error| {
        let help = error.help().map(|help| format!("; {help}")).unwrap_or_default();
        InvalidFile { line: error.line(), message: format!("{error}{help}") }
    };
    let file = tagwright_yaml::File::parse(text).map_err(unreadable)?;
    let mut only = None;
    for document in file.documents() {
        if let Some((error, _)) = document.duplicates().next() {
            return Err(unreadable(error));
        }
        if let Some(root) = document.get("", &[]).map_err(unreadable)?.filter(|root| !root.value.is_null())
            && only.replace((document, root)).is_some()
        {
            let message = "this file has more than one document; merge them".to_owned();
            return Err(InvalidFile { line: Some(document.line("", &[])), message });
        }
    }
    let Some((document, root)) = only else { return convert(Value::Null).map_err(Fault::without_text) };
    convert(root.with_source_text()).map_err(|fault| InvalidFile {
        line: Some(document.line(&fault.pointer, &[])),
        message: fault.message,
    })
}

/// The fields of a map, each taken once.
pub(crate) struct Fields(Map<String, Value>);

impl Fields {
    pub(crate) fn new(fields: Map<String, Value>, known: &[&str]) -> Result<Self, Fault> {
        match fields.keys().find(|key| !known.contains(&key.as_str())) {
            None => Ok(Self(fields)),
            Some(key) => {
                let help = did_you_mean(key, known.iter().copied(), "remove it, or correct its name");
                let message = format!("unknown key `{}`; {help}", printable(key));
                Err(Fault::new(message).under(key))
            }
        }
    }

    pub(crate) fn optional<T>(
        &mut self,
        key: &str,
        convert: impl FnOnce(Value) -> Result<T, Fault>,
    ) -> Result<Option<T>, Fault> {
        let value = self.0.get_mut(key).map(Value::take).filter(|value| !value.is_null());
        value.map(convert).transpose().map_err(|fault| fault.under(key))
    }

    pub(crate) fn required<T>(
        &mut self,
        key: &str,
        convert: impl FnOnce(Value) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        self.optional(key, convert)?.ok_or_else(|| Fault::new(format!("this entry needs `{key}`")))
    }
}

pub(crate) fn text(value: Value) -> Result<String, Fault> {
    match value {
        Value::String(text) => Ok(text),
        Value::Bool(flag) => Ok(flag.to_string()),
        Value::Number(number) if !number.is_f64() => Ok(number.to_string()),
        Value::Number(_) | Value::Null => Err(Fault::new("expected a string; put the value in quotes")),
        _ => Err(Fault::new("expected a string")),
    }
}

/// With YAML 1.1's spellings, which files written for Go programs use.
pub(crate) fn flag(value: Value) -> Result<bool, Fault> {
    match text(value).unwrap_or_default().to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "y" => Ok(true),
        "false" | "no" | "off" | "n" => Ok(false),
        _ => Err(Fault::new("expected `true` or `false`")),
    }
}

pub(crate) fn list(value: Value) -> Result<Vec<Value>, Fault> {
    match value {
        Value::Array(items) => Ok(items),
        Value::Null => Ok(Vec::new()),
        _ => Err(Fault::new("expected a list")),
    }
}

pub(crate) fn map(value: Value) -> Result<Map<String, Value>, Fault> {
    match value {
        Value::Object(fields) => Ok(fields),
        Value::Null => Ok(Map::new()),
        _ => Err(Fault::new("expected a map")),
    }
}

//! From a request's `documents` to inputs.

use serde_json::Value;
use tagwright::{Input, InputError};
use tagwright_yaml::as_document;

use super::rejection::Rejection;

/// The input that holds all objects, each on the line and as the document of its place in the request.
/// Each text is an input of its own, named by its place too.
pub(super) const OBJECTS: &str = "documents";

pub(super) fn inputs(documents: Vec<Value>) -> Result<Vec<Input>, Rejection> {
    let (mut objects, mut texts) = (String::new(), Vec::new());
    for (index, document) in documents.into_iter().enumerate() {
        match document {
            Value::Object(_) => objects += &as_document(&document),
            Value::String(text) => {
                objects += "--- {}\n";
                let input = Input::parse(format!("{OBJECTS}/{index}"), &text);
                // What is remembered of a resource must not depend on its place in the request.
                texts.push(input.map_err(|error| unreadable(&error.to_string(), &error))?.identity(OBJECTS));
            }
            _ => {
                return Err(Rejection::Malformed(format!(
                    "{OBJECTS}/{index} is neither an object nor a text"
                )));
            }
        }
    }
    let objects = Input::parse(OBJECTS, &objects).map_err(|error| {
        let index = error.line.map(|line| format!("/{}", line.saturating_sub(1))).unwrap_or_default();
        unreadable(&format!("{OBJECTS}{index}: {}", error.message), &error)
    })?;
    Ok([objects].into_iter().chain(texts).collect())
}

fn unreadable(what: &str, error: &InputError) -> Rejection {
    Rejection::Unreadable(
        error.help.as_ref().map_or_else(|| what.to_owned(), |help| format!("{what}; {help}")),
    )
}

//! Tests of the public interface.
#![cfg(test)]

mod adding;
mod errors;
mod generate;
mod lists;
mod properties;
mod reading;
mod removing;
mod searching;
mod setting;

use serde_json::Value;
use tagwright_yaml::{Document, Error, File};

/// `/a>/b` is the pointer `/a` with the inner pointer `/b`.
fn path(path: &str) -> (String, Vec<String>) {
    let mut pointers = path.split('>').map(str::to_owned);
    (pointers.next().unwrap(), pointers.collect())
}

fn first(text: &str) -> Document {
    File::parse(text).unwrap().documents()[0].clone()
}

fn value(document: &Document) -> Value {
    document.get("", &[]).unwrap().unwrap().value
}

/// Sets or removes a value in the first document.
///
/// A large document is edited item by item, so this also checks that padding it changes nothing else.
fn edit(text: &str, at: &str, new: Option<&Value>) -> Result<String, Error> {
    let edited = edit_as_it_is(text, at, new);
    let (bom, body) = text.split_at(if text.starts_with('\u{feff}') { 3 } else { 0 });
    if let Ok(edited) = &edited
        && value(&first(text)).as_object().is_some_and(|map| !map.is_empty())
    {
        let is_crlf = body.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r'));
        let padding = " ".repeat(10_000) + if is_crlf { "\r\n" } else { "\n" };
        let padded = edit_as_it_is(&[bom, &padding, body].concat(), at, new);
        let unpadded = padded.map(|padded| padded.replacen(&padding, "", 1));
        assert_eq!(unpadded.as_ref().map_err(Error::to_string), Ok(edited), "{at} in {text:?}, padded");
    }
    edited
}

fn edit_as_it_is(text: &str, at: &str, new: Option<&Value>) -> Result<String, Error> {
    let (file, (pointer, inner)) = (File::parse(text)?, path(at));
    let document = &file.documents()[0];
    let edited =
        new.map_or_else(|| document.remove(&pointer, &inner), |new| document.set(&pointer, &inner, new))?;
    file.render(&[(0, edited)].into())
}

/// The text before and after, from a template that marks each change as `«old→new»`.
fn sides(template: &str) -> (String, String) {
    let side = |keep| {
        template
            .split(['«', '→', '»'])
            .enumerate()
            .filter(|(i, _)| [0, keep].contains(&(i % 3)))
            .map(|(_, part)| part)
            .collect()
    };
    (side(1), side(2))
}

/// Runs rows of label, template, path and JSON value (empty to remove), also with CRLF and with a BOM.
fn check(rows: &[(&str, &str, &str, &str)]) {
    let mut misses = Vec::new();
    for (label, template, at, new) in rows {
        let new: Option<Value> = (!new.is_empty()).then(|| serde_json::from_str(new).unwrap());
        let crlf = sides(template).0.contains('\n').then(|| template.replace('\n', "\r\n"));
        for template in [template.to_string(), format!("\u{feff}{template}")].into_iter().chain(crlf) {
            let (before, after) = sides(&template);
            let got = edit(&before, at, new.as_ref()).map_err(|error| error.to_string());
            if got.as_ref() != Ok(&after) {
                misses.push(format!("{label}:\n  want {after:?}\n  got  {got:?}"));
                break;
            }
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

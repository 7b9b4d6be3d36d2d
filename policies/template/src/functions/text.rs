//! Functions on strings.

use super::{CallResult, Failure, count, integer, printf, room_for, string};
use crate::{Map, Value};

pub(super) fn call(name: &str, arguments: &[Value]) -> CallResult {
    let present = || arguments.iter().filter(|value| **value != Value::Nil).map(Value::to_string);
    Ok(match (name, arguments) {
        ("print", _) => printf::print(arguments).into(),
        ("println", _) => (join(arguments.iter().map(Value::to_string), " ") + "\n").into(),
        ("printf", [format, rest @ ..]) => printf::printf(string(format)?, rest)?.into(),
        ("toString", [value]) => value.to_string().into(),
        ("cat", _) => join(present(), " ").into(),
        ("quote", _) => join(present().map(|text| printf::quote(&text)), " ").into(),
        ("squote", _) => join(present().map(|text| format!("'{text}'")), " ").into(),
        ("upper", [text]) => string(text)?.to_uppercase().into(),
        ("lower", [text]) => string(text)?.to_lowercase().into(),
        ("title", [text]) => title(string(text)?).into(),
        ("kebabcase", [text]) => words(string(text)?)?.join("-").into(),
        ("snakecase", [text]) => words(string(text)?)?.join("_").into(),
        ("camelcase", [text]) if !string(text)?.contains(char::is_uppercase) => {
            words(string(text)?)?.iter().map(|word| title(word)).collect::<String>().into()
        }
        ("trim", [text]) => string(text)?.trim().into(),
        ("nospace", [text]) => string(text)?.replace(char::is_whitespace, "").into(),
        ("trimAll" | "trimall", [cut, text]) => {
            let cut = string(cut)?;
            string(text)?.trim_matches(|c| cut.contains(c)).into()
        }
        ("trimPrefix", [cut, text]) => {
            string(text)?.strip_prefix(string(cut)?).map_or(text.clone(), Value::from)
        }
        ("trimSuffix", [cut, text]) => {
            string(text)?.strip_suffix(string(cut)?).map_or(text.clone(), Value::from)
        }
        ("contains", [part, text]) => string(text)?.contains(string(part)?).into(),
        ("hasPrefix", [part, text]) => string(text)?.starts_with(string(part)?).into(),
        ("hasSuffix", [part, text]) => string(text)?.ends_with(string(part)?).into(),
        ("replace", [old, new, text]) => replace(string(text)?, string(old)?, string(new)?)?.into(),
        ("repeat", [times, text]) => {
            room_for(string(text)?.len(), count(times)?)?;
            string(text)?.repeat(count(times)?).into()
        }
        ("indent" | "nindent", [width, text]) => {
            room_for(1, count(width)?)?;
            let margin = format!("\n{}", " ".repeat(count(width)?));
            let lines = replace(&format!("\n{}", string(text)?), "\n", &margin)?;
            match lines.strip_prefix('\n') {
                Some(rest) if name == "indent" => rest.into(),
                _ => lines.into(),
            }
        }
        ("trunc", [length, text]) => match (integer(length)?, string(text)?) {
            (length @ 0.., text) => substring(text, 0, length)?,
            (length, text) => substring(text, length + text.len() as i64, -1)?,
        },
        ("substr", [start, end, text]) => substring(string(text)?, integer(start)?, integer(end)?)?,
        ("splitList", [separator, text]) => split(separator, text, usize::MAX)?.collect(),
        ("split", [separator, text]) => numbered(split(separator, text, usize::MAX)?),
        ("splitn", [separator, parts, text]) => {
            numbered(split(separator, text, count(parts).unwrap_or(usize::MAX))?)
        }
        ("join", [separator, items]) => {
            let items = strings(items);
            room_for(string(separator)?.len(), items.len())?;
            items.join(string(separator)?).into()
        }
        ("toStrings", [items]) => strings(items).into_iter().collect(),
        ("sortAlpha", [items]) => {
            let mut items = strings(items);
            items.sort_unstable();
            items.into_iter().collect()
        }
        ("base", [path]) => base(string(path)?).into(),
        ("dir", [path]) => clean(string(path)?.trim_end_matches(|c| c != '/')).into(),
        ("clean", [path]) => clean(string(path)?).into(),
        ("ext", [path]) => {
            let file = string(path)?.rsplit('/').next().unwrap_or_default();
            file.rsplit_once('.').map(|(_, end)| format!(".{end}")).unwrap_or_default().into()
        }
        ("normalize", [text]) => normalize(string(text)?).into(),
        ("slugify", [text]) => slugify(string(text)?, 50, true)?,
        ("slugify", [length, text]) => slugify(string(text)?, count(length)?, true)?,
        ("slugify", [length, Value::Bool(smart), text]) => slugify(string(text)?, count(length)?, *smart)?,
        _ => return Err(Failure::Unknown),
    })
}

/// Argo CD's `normalize`, which makes a DNS name.
pub fn normalize(name: &str) -> String {
    let valid = |c: char| if c.is_ascii_alphanumeric() || c == '.' { c } else { '-' };
    name.to_lowercase().chars().map(valid).take(253).collect::<String>().trim_matches(['-', '.']).to_owned()
}

fn join(items: impl Iterator<Item = String>, separator: &str) -> String {
    items.collect::<Vec<_>>().join(separator)
}

fn strings(value: &Value) -> Vec<String> {
    let items = if let Value::List(items) = value { items } else { std::slice::from_ref(value) };
    items.iter().filter(|item| **item != Value::Nil).map(Value::to_string).collect()
}

fn replace(text: &str, old: &str, new: &str) -> CallResult<String> {
    room_for(new.len(), text.matches(old).count())?;
    Ok(text.replace(old, new))
}

fn title(text: &str) -> String {
    let capitalize = |word: &str| {
        let mut chars = word.chars();
        chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect::<String>()
    };
    text.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_').map(capitalize).collect()
}

/// The words of a plain name, in lower case. Sprig has rules of its own for digits and acronyms.
fn words(name: &str) -> CallResult<Vec<String>> {
    let mut words = Vec::new();
    for part in name.split(['-', '_', ' ']) {
        let spaced: String =
            part.chars().flat_map(|c| c.is_uppercase().then_some(' ').into_iter().chain([c])).collect();
        words.extend(spaced.trim_start().split(' ').map(str::to_lowercase));
    }
    let is_plain = |word: &String| word.len() > 1 && word.chars().all(|c| c.is_ascii_lowercase());
    if words.iter().all(is_plain) { Ok(words) } else { Err(Failure::Unknown) }
}

fn substring(text: &str, start: i64, end: i64) -> CallResult {
    let end = usize::try_from(end).map_or(text.len(), |end| end.min(text.len()));
    text.get(usize::try_from(start).unwrap_or(0)..end).map(Value::from).ok_or(Failure::Unknown)
}

fn split<'a>(
    separator: &'a Value,
    text: &'a Value,
    parts: usize,
) -> CallResult<impl Iterator<Item = &'a str>> {
    match string(separator)? {
        "" => Err(Failure::Unknown),
        separator => Ok(string(text)?.splitn(parts, separator)),
    }
}

fn numbered<'a>(parts: impl Iterator<Item = &'a str>) -> Value {
    parts.enumerate().map(|(index, part)| (format!("_{index}"), part.into())).collect::<Map>().into()
}

fn base(path: &str) -> &str {
    path.rsplit('/').find(|part| !part.is_empty()).unwrap_or(if path.is_empty() { "." } else { "/" })
}

fn clean(path: &str) -> String {
    let rooted = path.starts_with('/');
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." || (parts.pop_if(|last| *last != "..").is_none() && !rooted) {
            parts.push(part);
        }
    }
    match parts.join("/") {
        joined if rooted => format!("/{joined}"),
        joined if joined.is_empty() => ".".into(),
        joined => joined,
    }
}

/// After `normalize`, only dots and runs of dashes are left to deal with.
fn slugify(text: &str, length: usize, whole_words: bool) -> CallResult {
    let name = normalize(text);
    let slug = name.split(['-', '.']).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let Some((head, tail)) = slug.split_at_checked(length).filter(|(_, tail)| !tail.is_empty()) else {
        return Ok(slug.into());
    };
    if length == 0 {
        return Err(Failure::Unknown);
    }
    let cut = if whole_words && !tail.starts_with('-') { head.rsplit_once('-') } else { None };
    Ok(cut.map_or(head, |(words, _)| words).into())
}

//! Functions on lists and maps.

use super::{CallResult, Failure, count, list, mistyped, room_for, string};
use crate::{Map, Value, unknown};

pub(super) fn call(name: &str, arguments: &[Value]) -> CallResult {
    let length = |length: usize| Value::Int(length as i64);
    Ok(match (name, arguments) {
        ("len", [Value::Text(text)]) => length(text.len()),
        ("len", [Value::Map(map)]) => length(map.entries.len()),
        ("len", [items]) => length(list(items)?.len()),
        ("index", [value, keys @ ..]) => {
            keys.iter().try_fold(value.clone(), |value, key| index(&value, key))?
        }
        ("slice", [items, bounds @ ..]) => slice(list(items)?, bounds)?,
        ("list" | "tuple", _) => arguments.iter().cloned().collect(),
        ("first", [items]) => list(items)?.first().cloned().unwrap_or_default(),
        ("last", [items]) => list(items)?.last().cloned().unwrap_or_default(),
        ("rest", [items]) => list(items)?.iter().skip(1).cloned().collect(),
        ("initial", [items]) => list(items)?.iter().rev().skip(1).rev().cloned().collect(),
        ("reverse", [items]) => list(items)?.iter().rev().cloned().collect(),
        ("append" | "push", [items, item]) => list(items)?.iter().chain([item]).cloned().collect(),
        ("prepend", [items, item]) => [item].into_iter().chain(list(items)?).cloned().collect(),
        ("concat", _) => {
            arguments.iter().map(list).collect::<CallResult<Vec<_>>>()?.concat().into_iter().collect()
        }
        ("compact", [items]) => list(items)?.iter().filter(|item| item.is_true()).cloned().collect(),
        ("without", [items, gone @ ..]) => {
            list(items)?.iter().filter(|item| !gone.contains(item)).cloned().collect()
        }
        ("has", [_, Value::Nil]) => false.into(),
        ("has", [item, items]) => list(items)?.contains(item).into(),
        ("uniq", [items]) => {
            let items = list(items)?;
            let is_first = |(at, item): &(usize, &Value)| !items.iter().take(*at).any(|other| other == *item);
            items.iter().enumerate().filter(is_first).map(|(_, item)| item.clone()).collect()
        }
        ("until", [end]) => {
            room_for(count(end)?, 16)?;
            (0..count(end)?).map(length).collect()
        }
        ("deepCopy", [value]) => value.clone(),
        _ => return on_maps(name, arguments),
    })
}

fn on_maps(name: &str, arguments: &[Value]) -> CallResult {
    let keeping = |value: &Value, keys: &[Value], listed: bool| -> CallResult {
        let entries = map(value)?.entries.into_iter();
        Ok(entries.filter(|(key, _)| keys.contains(&key.as_str().into()) == listed).collect::<Map>().into())
    };
    Ok(match (name, arguments) {
        ("dict", _) => {
            let entry =
                |pair: &[Value]| Some((pair.first()?.to_string(), pair.get(1).cloned().unwrap_or("".into())));
            arguments.chunks(2).filter_map(entry).collect::<Map>().into()
        }
        ("get", [Value::Nil, _]) => "".into(),
        ("get", [value, key]) => member(value, string(key)?)?.unwrap_or("".into()),
        ("hasKey", [value, key]) => map(value)?.entries.contains_key(string(key)?).into(),
        ("dig", [keys @ .., fallback, value]) => {
            let mut found = value.clone();
            for key in keys {
                let Some(next) = member(&found, string(key)?)? else { return Ok(fallback.clone()) };
                found = next;
            }
            found
        }
        // Sprig's order is random; templates that work sort it or do not care.
        ("keys", [value]) => map(value)?.entries.into_keys().collect(),
        ("values", [value]) => map(value)?.entries.into_values().collect(),
        ("pluck", [key, maps @ ..]) => {
            let found = maps.iter().map(|value| Ok(map(value)?.get(string(key)?)));
            found.filter_map(Result::transpose).collect::<CallResult>()?
        }
        ("pick", [value, keys @ ..]) => keeping(value, keys, true)?,
        ("omit" | "unset", [value, keys @ ..]) => keeping(value, keys, false)?,
        ("set", [value, key, item]) => {
            let mut map = map(value)?;
            map.set(string(key)?, item.clone());
            map.into()
        }
        ("merge" | "mergeOverwrite", [first, others @ ..]) => {
            let replaces: fn(&Value) -> bool =
                if name == "merge" { |ours| !ours.is_true() } else { |_| true };
            let mut merged = map(first)?;
            for other in others {
                merged.merge(&map(other)?, replaces);
            }
            merged.into()
        }
        _ => return Err(Failure::Unknown),
    })
}

/// The value under a key. Every member of something unknown is unknown.
pub(crate) fn member(value: &Value, key: &str) -> CallResult<Option<Value>> {
    match (value, value.unknown()) {
        _ if unknown::first(key).is_some() => Ok(Some(unknown::mark(&format!("index({key})")).into())),
        (Value::Map(map), _) => Ok(map.get(key)),
        (_, Some(name)) => Ok(Some(unknown::mark(&format!("{name}.{key}")).into())),
        _ => mistyped(value, "a map"),
    }
}

fn map(value: &Value) -> CallResult<Map> {
    match value {
        Value::Map(map) => Ok(Map::clone(map)),
        Value::Nil => Ok(Map::default()),
        _ => mistyped(value, "a map"),
    }
}

fn index(value: &Value, key: &Value) -> CallResult {
    match value {
        _ if value.unknown().or(key.unknown()).is_some() => {
            Ok(member(value, &key.to_string())?.unwrap_or_default())
        }
        Value::List(items) => items.get(count(key)?).cloned().ok_or_else(out_of_range),
        Value::Text(_) => Err(Failure::Unknown),
        _ => Ok(member(value, string(key)?)?.unwrap_or_default()),
    }
}

fn slice(items: &[Value], bounds: &[Value]) -> CallResult {
    let bound = |at: usize, default: usize| bounds.get(at).map_or(Ok(default), count);
    Ok(items.get(bound(0, 0)?..bound(1, items.len())?).ok_or_else(out_of_range)?.iter().cloned().collect())
}

fn out_of_range() -> Failure {
    Failure::Invalid("an index is out of range".into())
}

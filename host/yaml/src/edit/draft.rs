//! A value on its way to becoming text.

use serde_json::Value;

use crate::read;
use crate::text;
use crate::tree::{Id, Kind, Tag, Tree};

/// Unlike a JSON value, it can keep a number's spelling and hold an alias or a merge key.
#[derive(Clone)]
pub(super) enum Draft {
    Verbatim(String),
    Text(String),
    List(Vec<Draft>),
    Map(Vec<(Draft, Draft)>),
}

impl Draft {
    pub(super) fn of(value: &Value) -> Self {
        match value {
            Value::String(text) => Self::Text(text.clone()),
            Value::Array(items) => Self::List(items.iter().map(Self::of).collect()),
            Value::Object(map) => {
                Self::Map(map.iter().map(|(key, value)| (Self::Text(key.clone()), Self::of(value))).collect())
            }
            other => {
                // YAML 1.1 wants a dot and a signed exponent in a float.
                let text = other.to_string();
                Self::Verbatim(match text.split_once('e') {
                    Some((digits, power)) if other.is_number() => {
                        let dot = if digits.contains('.') { "" } else { ".0" };
                        let sign = if power.starts_with(['+', '-']) { "" } else { "+" };
                        format!("{digits}{dot}e{sign}{power}")
                    }
                    _ => text,
                })
            }
        }
    }

    pub(super) fn is_filled_collection(&self) -> bool {
        match self {
            Self::List(items) => !items.is_empty(),
            Self::Map(entries) => !entries.is_empty(),
            _ => false,
        }
    }

    /// What `base` holds, with `value` at `keys`. It leaves `base` itself to its other users: an anchored
    /// map is merged, and anything else is copied.
    pub(super) fn overriding(tree: &Tree, base: Option<Id>, keys: &[String], value: &Value) -> Self {
        let Some((key, rest)) = keys.split_first() else { return Self::of(value) };
        let child =
            Self::overriding(tree, base.and_then(|id| tree.child(id, key)).map(|(_, id)| id), rest, value);
        let name = Self::Text(key.clone());
        let Some(base) = base.map(|id| tree.target(id)).filter(|&id| tree[id].form().is_some()) else {
            return if key == "-" { Self::List(vec![child]) } else { Self::Map(vec![(name, child)]) };
        };
        let anchor = if tree[base].is_map() && !tree[base].children().is_empty() {
            tree.property(base, '&')
        } else {
            None
        };
        if let Some(anchor) = anchor {
            let alias = format!("*{}", text::slice(&tree.text, anchor.start + 1..anchor.end));
            return Self::Map(vec![(Self::Verbatim("<<".into()), Self::Verbatim(alias)), (name, child)]);
        }
        let mut copy = Self::copy(tree, base);
        match &mut copy {
            Self::List(items) => match read::index(key).and_then(|index| items.get_mut(index)) {
                Some(item) => *item = child,
                None => items.push(child),
            },
            Self::Map(entries) => {
                match entries.iter_mut().find(|(name, _)| matches!(name, Self::Text(name) if name == key)) {
                    Some(entry) => entry.1 = child,
                    None => entries.push((name, child)),
                }
            }
            _ => {}
        }
        copy
    }

    fn copy(tree: &Tree, id: Id) -> Self {
        match &tree[id].kind {
            Kind::Alias(target) => Self::copy(tree, *target),
            Kind::List(list) => {
                Self::List(list.children.iter().map(|&item| Self::copy(tree, item)).collect())
            }
            Kind::Map(_) => {
                let entries = tree.effective(id).into_iter();
                Self::Map(
                    entries.map(|(key, value)| (Self::Text(key.into()), Self::copy(tree, value))).collect(),
                )
            }
            Kind::Scalar(scalar)
                if scalar.tag == Tag::None && tree.typed(id).is_some() && !tree.is_null(id) =>
            {
                Self::Verbatim(tree.content(id).into())
            }
            Kind::Scalar(_) => Self::of(&tree.value(id)),
        }
    }
}

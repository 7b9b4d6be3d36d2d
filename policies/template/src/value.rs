//! The data that templates work on.

use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

use serde_json::Value as Json;

use crate::{MAX_DEPTH, MAX_OUTPUT, unknown};

/// A value as Go holds it after reading JSON. Cloning is cheap.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    /// Null, or a missing key.
    #[default]
    Nil,
    /// A boolean.
    Bool(bool),
    /// Only literals and functions make integers.
    Int(i64),
    /// A number, with the text to print for it if that is not Go's.
    Float(f64, Option<Rc<str>>),
    /// A string, which may hold [`unknown`] marks.
    Text(Rc<str>),
    /// A list.
    List(Rc<[Value]>),
    /// A map.
    Map(Rc<Map>),
}

/// A map with string keys.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Map {
    /// What is known to be in it.
    pub entries: BTreeMap<String, Value>,
    /// Whether it has more entries, which are unknown.
    pub open: bool,
    /// Set if it stands for a Go struct that prints as this.
    pub printed: Option<String>,
    /// What `range` gives for those keys that stand for structs.
    pub struct_keys: BTreeMap<String, Value>,
}

impl Map {
    /// The value of a key, which in an open map may be an unknown mark.
    pub fn get(&self, key: &str) -> Option<Value> {
        self.entries.get(key).cloned().or_else(|| self.open.then(|| unknown::mark(key).into()))
    }

    /// Sets a key.
    pub fn set(&mut self, key: impl Into<String>, value: impl Into<Value>) {
        self.entries.insert(key.into(), value.into());
    }

    /// Takes the entries of `other`, merging maps deeply. `replaces` is asked about a value of ours
    /// that stands in the way.
    pub fn merge(&mut self, other: &Self, replaces: fn(&Value) -> bool) {
        self.open |= other.open;
        for (key, theirs) in &other.entries {
            match (self.entries.get_mut(key), theirs) {
                (Some(Value::Map(ours)), Value::Map(theirs)) => Rc::make_mut(ours).merge(theirs, replaces),
                (Some(ours), _) if !replaces(ours) => {}
                _ => self.set(key, theirs.clone()),
            }
        }
    }
}

impl Value {
    /// Converts JSON. `spelling` gives the source text of the number at a pointer, which is kept
    /// where Go would print something else: `1.10`, not `1.1`.
    pub fn from_json(json: &Json, spelling: &dyn Fn(&str) -> Option<String>) -> Self {
        Self::convert(json, &mut String::new(), spelling)
    }

    fn convert(json: &Json, at: &mut String, spelling: &dyn Fn(&str) -> Option<String>) -> Self {
        let mut child = |key: &str, json: &Json| {
            let length = at.len();
            at.extend(["/", &key.replace('~', "~0").replace('/', "~1")]);
            let value = Self::convert(json, at, spelling);
            at.truncate(length);
            value
        };
        match json {
            Json::Null => Self::Nil,
            Json::Bool(value) => Self::Bool(*value),
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => {
                items.iter().enumerate().map(|(i, item)| child(&i.to_string(), item)).collect()
            }
            Json::Object(entries) => {
                entries.iter().map(|(key, value)| (key.clone(), child(key, value))).collect::<Map>().into()
            }
            Json::Number(number) => {
                let number = number.as_f64().unwrap_or_default();
                Self::Float(number, spelling(at).filter(|text| *text != print_float(number)).map(Rc::from))
            }
        }
    }

    /// The string, if it is one.
    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// Whether `if` takes it as true.
    pub fn is_true(&self) -> bool {
        match self {
            Self::Nil => false,
            Self::Bool(value) => *value,
            Self::Int(value) => *value != 0,
            Self::Float(value, _) => *value != 0.0,
            Self::Text(text) => !text.is_empty(),
            Self::List(items) => !items.is_empty(),
            Self::Map(map) => !map.entries.is_empty(),
        }
    }

    /// The name of something unknown that this very value, not one of its members, depends on.
    pub(crate) fn unknown(&self) -> Option<&str> {
        match self {
            Self::Text(text) => unknown::first(text),
            Self::Map(map) if map.open => Some("parameters"),
            _ => None,
        }
    }

    /// Whether anything in it is unknown.
    pub(crate) fn holds_unknown(&self) -> bool {
        self.unknown().is_some() || self.members().any(Self::holds_unknown)
    }

    /// Whether it is small and shallow enough to print. Members can be shared, so a short template
    /// can build a huge value.
    pub(crate) fn is_bounded(&self) -> bool {
        fn room_after(value: &Value, room: usize, depth: usize) -> Option<usize> {
            let room = room.checked_sub(1 + value.as_text().map_or(0, str::len))?;
            value.members().try_fold(room, |room, member| room_after(member, room, depth.checked_sub(1)?))
        }
        room_after(self, MAX_OUTPUT, MAX_DEPTH).is_some()
    }

    fn members(&self) -> Box<dyn Iterator<Item = &Self> + '_> {
        match self {
            Self::List(items) => Box::new(items.iter()),
            Self::Map(map) => Box::new(map.entries.values()),
            _ => Box::new(std::iter::empty()),
        }
    }

    /// The name of its type in Go.
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Nil => "invalid",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Float(..) => "float64",
            Self::Text(_) => "string",
            Self::List(_) => "slice",
            Self::Map(_) => "map",
        }
    }
}

/// Go's `%v`.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nil => f.write_str("<nil>"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value, None) => f.write_str(&print_float(*value)),
            Self::Text(text) | Self::Float(_, Some(text)) => f.write_str(text),
            Self::List(items) => {
                write!(f, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(" "))
            }
            Self::Map(map) if map.open => f.write_str(&unknown::mark("parameters")),
            Self::Map(map) if let Some(printed) = &map.printed => f.write_str(printed),
            Self::Map(map) => {
                let entries: Vec<_> =
                    map.entries.iter().map(|(key, value)| format!("{key}:{value}")).collect();
                write!(f, "map[{}]", entries.join(" "))
            }
        }
    }
}

fn print_float(value: f64) -> String {
    let scientific = format!("{value:e}");
    match scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((digits, power)) if !(-4..6).contains(&power) => format!("{digits}e{power:+03}"),
        _ => value.to_string(),
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<Map> for Value {
    fn from(map: Map) -> Self {
        Self::Map(Rc::new(map))
    }
}

impl<T: Into<Self>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

impl FromIterator<(String, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (String, Value)>>(entries: I) -> Self {
        let mut map = Self::default();
        map.entries.extend(entries);
        map
    }
}

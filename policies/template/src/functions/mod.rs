//! Go's own functions, the common ones of Sprig, and Argo CD's.

mod collections;
mod encode;
mod logic;
mod patterns;
mod printf;
mod text;

use std::sync::LazyLock;

pub(crate) use collections::member;
pub use text::normalize;

use crate::{Options, Value, unknown};

/// Those that change their first argument.
pub(crate) const EDITING: [&str; 6] =
    ["set", "unset", "merge", "mustMerge", "mergeOverwrite", "mustMergeOverwrite"];

/// Those that pass unknown parts of their arguments on unchanged, or check for them themselves.
const TRANSPARENT: [&str; 16] = [
    "quote",
    "squote",
    "toString",
    "print",
    "printf",
    "cat",
    "indent",
    "nindent",
    "list",
    "dict",
    "index",
    "get",
    "dig",
    "toYaml",
    "toJson",
    "toRawJson",
];

pub(crate) enum Failure {
    /// An argument is nil and may not be.
    Nil,
    Invalid(String),
    TooLarge,
    /// This function, or this use of it, is not implemented.
    Unknown,
}

type CallResult<T = Value> = Result<T, Failure>;

/// Whether Argo CD has a function, implemented here or not.
pub(crate) fn exists(name: &str) -> bool {
    static NAMES: LazyLock<Vec<&str>> =
        LazyLock::new(|| include_str!("names.txt").split_ascii_whitespace().collect());
    NAMES.binary_search(&name).is_ok()
}

/// The result of a function, which is an unknown mark if it cannot be computed.
pub(crate) fn call(name: &str, arguments: &[Value], options: Options) -> CallResult {
    if !TRANSPARENT.contains(&name) && arguments.iter().any(Value::holds_unknown) {
        let arguments: Vec<_> = arguments.iter().map(Value::to_string).collect();
        return Ok(unknown::mark(&format!("{name}({})", arguments.join(" "))).into());
    }
    // `mustFirst` differs from `first` only in how it fails.
    let plain = name.strip_prefix("must").and_then(|rest| rest.split_at_checked(1));
    let plain = plain.map_or_else(|| name.to_owned(), |(initial, rest)| initial.to_lowercase() + rest);
    let families = [text::call, logic::call, collections::call, patterns::call];
    let mut outcomes = families.iter().map(|family| family(&plain, arguments));
    let found = outcomes.find(|outcome| !matches!(outcome, Err(Failure::Unknown)));
    match found.unwrap_or_else(|| encode::call(&plain, arguments, options)) {
        Err(Failure::Unknown) => Ok(unknown::mark(&format!("{name}()")).into()),
        outcome => outcome,
    }
}

fn mistyped<T>(value: &Value, wanted: &str) -> CallResult<T> {
    match value {
        Value::Nil => Err(Failure::Nil),
        _ => Err(Failure::Invalid(format!("it needs {wanted}, and `{value}` is a {}", value.kind()))),
    }
}

fn string(value: &Value) -> CallResult<&str> {
    value.as_text().map_or_else(|| mistyped(value, "a string"), Ok)
}

fn integer(value: &Value) -> CallResult<i64> {
    if let Value::Int(value) = value { Ok(*value) } else { mistyped(value, "an integer") }
}

fn count(value: &Value) -> CallResult<usize> {
    usize::try_from(integer(value)?).map_err(|_| Failure::Invalid(format!("{value} is out of range")))
}

fn list(value: &Value) -> CallResult<&[Value]> {
    if let Value::List(items) = value { Ok(items) } else { mistyped(value, "a list") }
}

/// Fails before a result of `size` times `times` bytes is built.
fn room_for(size: usize, times: usize) -> CallResult<()> {
    if size.saturating_mul(times) > crate::MAX_OUTPUT { Err(Failure::TooLarge) } else { Ok(()) }
}

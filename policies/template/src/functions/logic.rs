//! Comparisons, defaults and arithmetic.

use std::cmp::Ordering;

use tagwright_guest::strategy::{Constraint, TagVersion};

use super::{CallResult, Failure, mistyped, string};
use crate::Value;

pub(super) fn call(name: &str, arguments: &[Value]) -> CallResult {
    let integers = || arguments.iter().map(to_integer);
    let by_zero = || Failure::Invalid("it divides by zero".into());
    Ok(match (name, arguments) {
        ("not" | "empty", [value]) => (!value.is_true()).into(),
        ("eq", [first, others @ ..]) if !others.is_empty() => {
            others.iter().try_fold(false, |found, other| Ok(found || equal(first, other)?))?.into()
        }
        ("ne", [a, b]) => (!equal(a, b)?).into(),
        ("lt", [a, b]) => order(a, b)?.is_lt().into(),
        ("le", [a, b]) => order(a, b)?.is_le().into(),
        ("gt", [a, b]) => order(a, b)?.is_gt().into(),
        ("ge", [a, b]) => order(a, b)?.is_ge().into(),
        ("default", [fallback, given @ ..]) => {
            given.first().filter(|value| value.is_true()).unwrap_or(fallback).clone()
        }
        ("coalesce", _) => arguments.iter().find(|value| value.is_true()).cloned().unwrap_or_default(),
        ("all", _) => arguments.iter().all(Value::is_true).into(),
        ("any", _) => arguments.iter().any(Value::is_true).into(),
        ("ternary", [yes, _, Value::Bool(true)]) => yes.clone(),
        ("ternary", [_, no, Value::Bool(false)]) => no.clone(),
        ("ternary", [_, _, other]) => return mistyped(other, "a boolean"),
        ("fail", [why]) => return Err(Failure::Invalid(string(why)?.to_owned())),
        ("semverCompare", [constraint, version]) => {
            let constraint = Constraint::parse(string(constraint)?).map_err(|_| Failure::Unknown)?;
            constraint.admits(&TagVersion::parse(string(version)?).ok_or(Failure::Unknown)?).into()
        }
        ("deepEqual", [a, b]) => (a == b).into(),
        ("kindOf", [value]) => value.kind().into(),
        ("kindIs", [kind, value]) => (string(kind)? == value.kind()).into(),
        ("int" | "int64", [value]) => Value::Int(to_integer(value)?),
        ("atoi", [text]) => Value::Int(string(text)?.parse().unwrap_or(0)),
        ("float64", [value @ (Value::Int(_) | Value::Text(_))]) => {
            Value::Float(value.to_string().parse().unwrap_or(0.0), None)
        }
        ("float64", [Value::Float(number, _)]) => Value::Float(*number, None),
        ("add", _) => fold(integers(), i64::wrapping_add)?,
        ("add1", [value]) => Value::Int(to_integer(value)?.wrapping_add(1)),
        ("sub", [_, _]) => fold(integers(), i64::wrapping_sub)?,
        ("mul", _) => fold(integers(), i64::wrapping_mul)?,
        ("max", _) => fold(integers(), i64::max)?,
        ("min", _) => fold(integers(), i64::min)?,
        ("div", [a, b]) => Value::Int(to_integer(a)?.checked_div(to_integer(b)?).ok_or_else(by_zero)?),
        ("mod", [a, b]) => Value::Int(to_integer(a)?.checked_rem(to_integer(b)?).ok_or_else(by_zero)?),
        _ => return Err(Failure::Unknown),
    })
}

fn equal(a: &Value, b: &Value) -> CallResult<bool> {
    match (a, b) {
        (Value::Nil, _) | (_, Value::Nil) | (Value::Bool(_), Value::Bool(_)) => Ok(a == b),
        _ => Ok(order(a, b)?.is_eq()),
    }
}

/// Go compares only like with like; numbers in data are floats, and `1` is an integer.
fn order(a: &Value, b: &Value) -> CallResult<Ordering> {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => Ok(a.cmp(b)),
        (Value::Float(a, _), Value::Float(b, _)) => Ok(a.total_cmp(b)),
        (Value::Text(a), Value::Text(b)) => Ok(a.cmp(b)),
        (Value::Nil, _) | (_, Value::Nil) => Err(Failure::Nil),
        _ => Err(Failure::Invalid(format!("it cannot compare a {} with a {}", a.kind(), b.kind()))),
    }
}

fn to_integer(value: &Value) -> CallResult<i64> {
    match value {
        Value::Int(number) => Ok(*number),
        Value::Float(number, _) => Ok(*number as i64),
        Value::Bool(value) => Ok(i64::from(*value)),
        // Sprig reads other bases and some fractions too.
        Value::Text(text) if text.contains(|c: char| c.is_ascii_digit()) => {
            text.parse().ok().filter(|number: &i64| number.to_string() == **text).ok_or(Failure::Unknown)
        }
        _ => Ok(0),
    }
}

fn fold(mut numbers: impl Iterator<Item = CallResult<i64>>, step: fn(i64, i64) -> i64) -> CallResult {
    let first = numbers.next().ok_or(Failure::Unknown)??;
    numbers.try_fold(first, |total, number| Ok(step(total, number?))).map(Value::Int)
}

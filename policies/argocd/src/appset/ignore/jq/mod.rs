//! The part of jq that ignore rules are written in: paths, `select`, and tests on strings.

mod parse;

use std::collections::BTreeSet;

use regex_lite::Regex;
use serde_json::Value;
use tagwright_guest::syntax::pointer;

pub(super) use self::parse::parse;
use crate::appset::tree;

/// The most values that one step may give.
const MAX_RESULTS: usize = 10_000;

pub(super) enum Expression {
    Identity,
    /// `..`
    Descendants,
    Literal(Value),
    /// `.key` or `.[0]`
    Index(Value),
    /// `.[]`
    Members,
    /// `?`
    Try(Box<Self>),
    Binary(Operator, Box<Self>, Box<Self>),
    Not,
    Select(Box<Self>),
    Test(Test, Box<Self>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operator {
    Pipe,
    Comma,
    Alternative,
    Or,
    And,
    Equal,
    Unequal,
}

#[derive(Clone, Copy)]
pub(super) enum Test {
    StartsWith,
    EndsWith,
    Contains,
    Matches,
    Has,
    In,
}

#[derive(Clone)]
struct Found<'a> {
    /// None: a computed value, which cannot be deleted.
    at: Option<String>,
    value: &'a Value,
}

/// What `del(expression)` deletes. If jq would fail, that is nothing: Argo CD goes on in silence.
pub(super) fn paths(expression: &Expression, root: &Value) -> BTreeSet<String> {
    let found = run(expression, &Found { at: Some(String::new()), value: root });
    found.and_then(|found| found.into_iter().map(|found| found.at).collect()).unwrap_or_default()
}

/// None: jq fails.
fn run<'a>(expression: &'a Expression, input: &Found<'a>) -> Option<Vec<Found<'a>>> {
    let below = |key: &str, value| Found { at: input.at.as_ref().map(|at| pointer::join(at, key)), value };
    let members = || tree::members(input.value).map(|(key, value)| below(&key, value));
    let found = match expression {
        Expression::Identity => vec![input.clone()],
        Expression::Literal(value) => vec![Found { at: None, value }],
        Expression::Descendants => {
            let deeper = members().map(|member| run(expression, &member)).collect::<Option<Vec<_>>>()?;
            [vec![input.clone()], deeper.concat()].concat()
        }
        Expression::Members if input.value.is_array() || input.value.is_object() => members().collect(),
        Expression::Members => return None,
        Expression::Index(key) => match (input.value, key) {
            (Value::Object(_) | Value::Null, Value::String(key)) => vec![below(key, &input.value[key])],
            (Value::Array(_) | Value::Null, Value::Number(index)) => {
                let (index, length) =
                    (isize::try_from(index.as_i64()?).ok()?, tree::items(input.value).len());
                let index = usize::try_from(index).ok().or_else(|| length.checked_add_signed(index))?;
                vec![below(&index.to_string(), &input.value[index])]
            }
            _ => return None,
        },
        Expression::Try(inner) => run(inner, input).unwrap_or_default(),
        Expression::Not => vec![boolean(!is_true(input))],
        Expression::Select(test) => {
            run(test, input)?.iter().filter(|found| is_true(found)).map(|_| input.clone()).collect()
        }
        Expression::Test(test, arguments) => {
            let results =
                run(arguments, input)?.into_iter().map(|argument| passes(*test, input.value, argument.value));
            vec![boolean(results.collect::<Option<Vec<_>>>()?.contains(&true))]
        }
        Expression::Binary(operator, left, right) => binary(*operator, left, right, input)?,
    };
    (found.len() <= MAX_RESULTS).then_some(found)
}

fn binary<'a>(
    operator: Operator,
    left: &'a Expression,
    right: &'a Expression,
    input: &Found<'a>,
) -> Option<Vec<Found<'a>>> {
    match operator {
        Operator::Comma => return Some([run(left, input)?, run(right, input)?].concat()),
        Operator::Alternative => {
            let found: Vec<_> = run(left, input).unwrap_or_default().into_iter().filter(is_true).collect();
            return if found.is_empty() { run(right, input) } else { Some(found) };
        }
        _ => {}
    }
    let mut found = Vec::new();
    for first in run(left, input)? {
        match operator {
            Operator::Pipe => found.extend(run(right, &first)?),
            Operator::And | Operator::Or if is_true(&first) == (operator == Operator::Or) => {
                found.push(boolean(is_true(&first)))
            }
            Operator::And | Operator::Or => {
                found.extend(run(right, input)?.iter().map(|second| boolean(is_true(second))))
            }
            _ => {
                let compare =
                    |second: Found| boolean((first.value == second.value) == (operator == Operator::Equal));
                found.extend(run(right, input)?.into_iter().map(compare));
            }
        }
        if found.len() > MAX_RESULTS {
            return None;
        }
    }
    Some(found)
}

fn passes(test: Test, input: &Value, argument: &Value) -> Option<bool> {
    Some(match test {
        Test::StartsWith => input.as_str()?.starts_with(argument.as_str()?),
        Test::EndsWith => input.as_str()?.ends_with(argument.as_str()?),
        Test::Contains => input.as_str()?.contains(argument.as_str()?),
        Test::Matches => Regex::new(argument.as_str()?).ok()?.is_match(input.as_str()?),
        Test::Has => input.as_object()?.contains_key(argument.as_str()?),
        Test::In => input == argument,
    })
}

fn is_true(found: &Found) -> bool {
    !matches!(found.value, Value::Null | Value::Bool(false))
}

fn boolean(value: bool) -> Found<'static> {
    static TRUE: Value = Value::Bool(true);
    static FALSE: Value = Value::Bool(false);
    Found { at: None, value: if value { &TRUE } else { &FALSE } }
}

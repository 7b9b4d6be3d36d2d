//! The part of Go's `fmt` that templates use.

use super::{CallResult, Failure, room_for};
use crate::Value;

/// Spaces go between operands of which neither is a string.
pub(super) fn print(values: &[Value]) -> String {
    let mut output = String::new();
    let mut after_text = true;
    for value in values {
        let is_text = value.as_text().is_some();
        if !after_text && !is_text {
            output.push(' ');
        }
        output.push_str(&value.to_string());
        after_text = is_text;
    }
    output
}

pub(super) fn quote(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' | '\n' | '\r' | '\t' => c.escape_default().to_string(),
        c if c.is_ascii_control() => format!("\\x{:02x}", u32::from(c)),
        c => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

pub(super) fn printf(mut format: &str, values: &[Value]) -> CallResult<String> {
    let mut values = values.iter();
    let mut output = String::new();
    while let Some((before, directive)) = format.split_once('%') {
        output.push_str(before);
        let mut after =
            directive.trim_start_matches(|c: char| c.is_ascii_digit() || ".-".contains(c)).chars();
        let flags = directive.strip_suffix(after.as_str()).unwrap_or_default();
        match after.next().ok_or(Failure::Unknown)? {
            '%' => output.push('%'),
            verb => output.push_str(&one(flags, verb, values.next().ok_or(Failure::Unknown)?)?),
        }
        room_for(output.len(), 1)?;
        format = after.as_str();
    }
    if values.next().is_some() { Err(Failure::Unknown) } else { Ok(output + format) }
}

fn one(flags: &str, verb: char, value: &Value) -> CallResult<String> {
    let small = |digits: &str| digits.parse::<u8>().map(usize::from).map_err(|_| Failure::Unknown);
    let (width, precision) = match flags.split_once('.') {
        Some((width, precision)) => (width, Some(small(precision)?)),
        None => (flags, None),
    };
    let text = match (verb, value, precision) {
        ('f', Value::Float(number, _), precision) => format!("{number:.*}", precision.unwrap_or(6)),
        ('s' | 'v', Value::Text(text), Some(length)) => text.chars().take(length).collect(),
        (_, _, Some(_)) => return Err(Failure::Unknown),
        ('v', _, _) | ('s', Value::Text(_), _) | ('d', Value::Int(_), _) | ('t', Value::Bool(_), _) => {
            value.to_string()
        }
        ('q', Value::Text(text), _) => quote(text),
        ('s' | 'd' | 'q', Value::Nil, _) => format!("%!{verb}(<nil>)"),
        ('s' | 'd' | 'q', Value::Float(..), _) => format!("%!{verb}(float64={value})"),
        _ => return Err(Failure::Unknown),
    };
    Ok(match width.split_at_checked(1) {
        None => text,
        Some(_) if value.holds_unknown() => return Err(Failure::Unknown),
        Some(("-", width)) => format!("{text:<0$}", small(width)?),
        Some(("0", _)) if text.starts_with('-') => return Err(Failure::Unknown),
        Some(("0", _)) => format!("{text:0>0$}", small(width)?),
        Some(_) => format!("{text:>0$}", small(width)?),
    })
}

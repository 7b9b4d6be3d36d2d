//! What a plain scalar means, and which strings can be written plain.

use serde_json::{Number, Value};

use crate::text::{self, BLANK};

/// The value of a plain scalar as go-yaml v2 reads it, or `None` for a string.
///
/// `.inf` and `.nan` have no JSON form and stay strings.
pub(crate) fn typed(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Some(true.into())
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Some(false.into())
        }
        _ if starts_like_number(text) && !text.starts_with("._") => {
            let digits = text.replace('_', "");
            integer(&digits).or_else(|| Number::from_f64(float(&digits)?)).map(Value::Number)
        }
        _ => None,
    }
}

fn starts_like_number(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.'))
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn prefixed_radix(text: &str) -> Option<(u32, &str)> {
    let radix = match text.get(..2)? {
        "0x" | "0X" => 16,
        "0o" | "0O" => 8,
        "0b" | "0B" => 2,
        _ => return None,
    };
    Some((radix, text::from(text, 2)))
}

fn integer(text: &str) -> Option<Number> {
    let digits = unsigned(text);
    let (radix, digits) =
        prefixed_radix(digits).unwrap_or((if digits.starts_with('0') { 8 } else { 10 }, digits));
    if digits.starts_with('+') {
        return None;
    }
    let size = u64::from_str_radix(digits, radix).ok()?;
    if text.starts_with('-') { 0_i64.checked_sub_unsigned(size).map(Number::from) } else { Some(size.into()) }
}

fn float(text: &str) -> Option<f64> {
    // Rust would also take `inf` and `nan`.
    unsigned(text).starts_with(|c: char| c.is_ascii_digit() || c == '.').then(|| text.parse().ok())?
}

/// Whether some reader of YAML 1.1 or 1.2 takes this plain scalar for anything but a string.
pub(crate) fn is_ambiguous(text: &str) -> bool {
    if typed(text).is_some() || matches!(text, "=" | "<<") {
        return true;
    }
    if !starts_like_number(text) {
        return false;
    }
    let digits = unsigned(text).replace('_', "");
    matches!(digits.as_str(), ".inf" | ".Inf" | ".INF" | ".nan" | ".NaN" | ".NAN" | "." | "")
        || prefixed_radix(&digits).is_some_and(|(radix, rest)| rest.chars().all(|c| c.is_digit(radix)))
        || float(&digits).is_some()
        || is_sexagesimal(&digits)
        || is_timestamp(text)
}

fn is_digits(text: &str, lengths: std::ops::RangeInclusive<usize>) -> bool {
    lengths.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_sexagesimal(text: &str) -> bool {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    whole.split_once(':').is_some_and(|(first, rest)| {
        is_digits(first, 1..=usize::MAX)
            && is_digits(fraction, 0..=usize::MAX)
            && rest.split(':').all(|part| is_digits(part, 1..=2) && (part.len() == 1 || part < "60"))
    })
}

fn is_timestamp(text: &str) -> bool {
    let (date, time) =
        text.split_once(['T', 't', ' ']).map_or((text, None), |(date, time)| (date, Some(time)));
    let is_date = matches!(date.splitn(3, '-').collect::<Vec<_>>()[..],
        [year, month, day] if is_digits(year, 4..=4) && is_digits(month, 1..=2) && is_digits(day, 1..=2));
    is_date
        && time.is_none_or(|time| {
            time.trim_start().split_once(':').is_some_and(|(hour, _)| is_digits(hour, 1..=2))
        })
}

/// Whether only an escape can spell this character for every reader.
pub(crate) fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// Whether the text, unquoted, is one scalar with these very characters.
pub(crate) fn fits_plain(text: &str, in_flow: bool) -> bool {
    let broken = text.is_empty()
        || text.starts_with(|c| "?:,[]{}#&*!|>'\"%@` ".contains(c))
        || ["-", "---", "..."].iter().any(|marker| text::starts_with_marker(text, marker))
        || text.ends_with(BLANK)
        || text.ends_with(':')
        || text.contains(": ")
        || text.contains(" #")
        || text.contains(needs_escape)
        || (in_flow && text.contains([',', '[', ']', '{', '}', '?']));
    !broken
}

//! Splits a Go template into text and the tokens of its actions.

use crate::{Error, Value};

pub(crate) enum Item<'a> {
    Text(&'a str),
    Action(Vec<Token<'a>>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Token<'a> {
    /// A keyword or a function.
    Word(&'a str),
    /// With its `$`.
    Variable(&'a str),
    /// A field of the dot: ` .name`.
    Field(&'a str),
    /// A field of what stands right before it: `$x.name`.
    Member(&'a str),
    Dot,
    Literal(Value),
    /// One of `| ( ) , = :=`.
    Sign(&'a str),
}

const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];

pub(crate) fn lex(template: &str) -> Result<Vec<Item<'_>>, Error> {
    let mut items = Vec::new();
    let mut rest = template;
    while let Some((text, inside)) = rest.split_once("{{") {
        let trimmed = inside.strip_prefix('-').and_then(|inside| inside.strip_prefix(SPACE));
        items.push(Item::Text(if trimmed.is_some() { text.trim_end_matches(SPACE) } else { text }));
        rest = trimmed.unwrap_or(inside);
        if let Some(comment) = rest.strip_prefix("/*") {
            let after = comment.split_once("*/").and_then(|(_, after)| close(after));
            rest = after.ok_or_else(|| Error::invalid("a comment is not closed"))?;
        } else {
            items.push(Item::Action(action(&mut rest)?));
        }
    }
    items.push(Item::Text(rest));
    Ok(items)
}

/// The text after the end of an action, if one ends here.
fn close(text: &str) -> Option<&str> {
    let trimming = text.strip_prefix(SPACE).and_then(|text| text.strip_prefix("-}}"));
    trimming.map(|after| after.trim_start_matches(SPACE)).or_else(|| text.strip_prefix("}}"))
}

fn action<'a>(rest: &mut &'a str) -> Result<Vec<Token<'a>>, Error> {
    let mut tokens = Vec::new();
    let mut attached = false;
    loop {
        if let Some(after) = close(rest) {
            *rest = after;
            return Ok(tokens);
        }
        if let Some(after) = rest.strip_prefix(SPACE) {
            (*rest, attached) = (after, false);
            continue;
        }
        let token = token(rest, attached)?;
        attached =
            matches!(token, Token::Variable(_) | Token::Field(_) | Token::Member(_) | Token::Sign(")"));
        tokens.push(token);
    }
}

fn token<'a>(rest: &mut &'a str, attached: bool) -> Result<Token<'a>, Error> {
    let mut chars = rest.chars();
    let first = chars.next().ok_or_else(|| Error::invalid("a `{{` is not closed"))?;
    let (after, second) = (chars.as_str(), chars.next());
    let in_name = |c: char| c.is_alphanumeric() || c == '_';
    // The first character and all that follow while they pass.
    let mut take = |passes: &dyn Fn(char) -> bool| {
        let remaining = after.trim_start_matches(passes);
        let taken = rest.strip_suffix(remaining).unwrap_or_default();
        *rest = remaining;
        taken
    };
    let starts_number =
        first.is_ascii_digit() || "+-.".contains(first) && second.is_some_and(|c| c.is_ascii_digit());
    Ok(match first {
        '-' if attached => {
            return Err(Error::invalid("a key with `-` needs `index`: `{{ index . \"a-b\" }}`"));
        }
        _ if starts_number => Token::Literal(number(take(&|c| in_name(c) || c == '.'))?),
        '|' | '(' | ')' | ',' | '=' => Token::Sign(take(&|_| false)),
        ':' if second == Some('=') => Token::Sign(take(&|c| c == '=')),
        '$' => Token::Variable(take(&in_name)),
        '.' => match take(&in_name).trim_start_matches('.') {
            "" => Token::Dot,
            name if attached => Token::Member(name),
            name => Token::Field(name),
        },
        '"' | '`' => {
            let raw = || after.split_once('`').map(|(text, remaining)| (text.to_owned(), remaining));
            let (text, remaining) = if first == '`' { raw() } else { quoted(after) }
                .ok_or_else(|| Error::invalid("a string is not closed, or has a bad escape"))?;
            *rest = remaining;
            Token::Literal(text.into())
        }
        '\'' => return Err(Error::Unknown("a character constant".into())),
        _ if in_name(first) => match take(&in_name) {
            "true" => Token::Literal(true.into()),
            "false" => Token::Literal(false.into()),
            "nil" => Token::Literal(Value::Nil),
            word => Token::Word(word),
        },
        _ => return Err(Error::invalid(format!("`{first}` cannot stand in an action"))),
    })
}

fn number(text: &str) -> Result<Value, Error> {
    let digits = text.trim_start_matches(['+', '-']);
    let decimal = !digits.starts_with('0') || digits == "0" || digits.starts_with("0.");
    let value = text.parse().map(Value::Int).ok().or_else(|| Some(Value::Float(text.parse().ok()?, None)));
    match value {
        Some(value) if decimal => Ok(value),
        _ => Err(Error::Unknown(format!("the number {text}"))),
    }
}

/// A string whose opening quote is already read, and what follows it.
fn quoted(text: &str) -> Option<(String, &str)> {
    let mut chars = text.chars();
    let mut value = String::new();
    loop {
        value.push(match chars.next().filter(|c| *c != '\n')? {
            '"' => return Some((value, chars.as_str())),
            '\\' => match chars.next()? {
                'n' => '\n',
                't' => '\t',
                'r' => '\r',
                same @ ('"' | '\\') => same,
                base @ ('x' | 'u') => {
                    let digits: String = chars.by_ref().take(if base == 'x' { 2 } else { 4 }).collect();
                    char::from_u32(u32::from_str_radix(&digits, 16).ok()?)?
                }
                _ => return None,
            },
            c => c,
        });
    }
}

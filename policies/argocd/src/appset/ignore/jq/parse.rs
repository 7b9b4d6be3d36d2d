//! Reads a jq expression.

use serde_json::Value;

use super::{Expression, Operator, Test};

/// The most operators and steps in one expression, which bounds every recursion over it.
const MAX_PARTS: usize = 128;

/// From the loosest to the tightest.
const OPERATORS: [(&str, Operator); 7] = [
    ("|", Operator::Pipe),
    (",", Operator::Comma),
    ("//", Operator::Alternative),
    ("or", Operator::Or),
    ("and", Operator::And),
    ("==", Operator::Equal),
    ("!=", Operator::Unequal),
];

/// None: it is not jq, or uses more of jq than is implemented.
pub(in crate::appset::ignore) fn parse(text: &str) -> Option<Expression> {
    let mut parser = Parser { rest: text, parts: 0 };
    let expression = parser.binary(0)?;
    parser.rest.trim().is_empty().then_some(expression)
}

struct Parser<'a> {
    rest: &'a str,
    parts: usize,
}

impl<'a> Parser<'a> {
    fn binary(&mut self, level: usize) -> Option<Expression> {
        let Some((sign, operator)) = OPERATORS.get(level) else { return self.path() };
        let mut left = self.binary(level + 1)?;
        while self.eat(sign) {
            left = Expression::Binary(*operator, left.into(), self.binary(level + 1)?.into());
        }
        Some(left)
    }

    /// A term and the steps that follow it.
    fn path(&mut self) -> Option<Expression> {
        let mut path = self.term()?;
        loop {
            self.count()?;
            let mut step = if self.eat(".[") || self.eat("[") {
                if self.eat("]") {
                    Expression::Members
                } else {
                    Expression::Index(self.literal().filter(|_| self.eat("]"))?)
                }
            } else if let Some(after) = self.rest.strip_prefix('.') {
                self.rest = after;
                Expression::Index(if after.starts_with('"') { self.literal()? } else { self.word()?.into() })
            } else {
                return Some(if self.eat("?") { Expression::Try(path.into()) } else { path });
            };
            if self.eat("?") {
                step = Expression::Try(step.into());
            }
            path = Expression::Binary(Operator::Pipe, path.into(), step.into());
        }
    }

    fn term(&mut self) -> Option<Expression> {
        self.count()?;
        if self.eat("..") {
            return Some(Expression::Descendants);
        }
        if let Some(after) = self.rest.strip_prefix('.') {
            // The dot of a first step belongs to that step.
            if !after.starts_with(|c: char| c.is_alphabetic() || "_\"[".contains(c)) {
                self.rest = after;
            }
            return Some(Expression::Identity);
        }
        if self.rest.starts_with('(') {
            return self.group().map(|group| *group);
        }
        let Some(word) = self.word() else { return self.literal().map(Expression::Literal) };
        let test = match word {
            "true" | "false" | "null" => return word.parse().ok().map(Expression::Literal),
            "not" => return Some(Expression::Not),
            "select" => return self.group().map(Expression::Select),
            "startswith" => Test::StartsWith,
            "endswith" => Test::EndsWith,
            "contains" => Test::Contains,
            "test" => Test::Matches,
            "has" => Test::Has,
            "IN" => Test::In,
            _ => return None,
        };
        Some(Expression::Test(test, self.group()?))
    }

    fn group(&mut self) -> Option<Box<Expression>> {
        self.eat("(").then(|| self.binary(0))?.filter(|_| self.eat(")")).map(Box::new)
    }

    /// A string or an integer.
    fn literal(&mut self) -> Option<Value> {
        let digits = self.rest.find(|c: char| !c.is_ascii_digit() && c != '-').unwrap_or(self.rest.len());
        let mut values = serde_json::Deserializer::from_str(
            self.rest.get(..digits).filter(|d| !d.is_empty()).unwrap_or(self.rest),
        )
        .into_iter::<Value>();
        let value = values.next()?.ok().filter(|value| value.is_string() || value.is_i64())?;
        self.rest = self.rest.get(values.byte_offset()..)?;
        Some(value)
    }

    fn word(&mut self) -> Option<&'a str> {
        let after = self.rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let word =
            self.rest.strip_suffix(after).filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()))?;
        self.rest = after;
        Some(word)
    }

    fn eat(&mut self, sign: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(sign).map(|after| self.rest = after).is_some()
    }

    fn count(&mut self) -> Option<()> {
        self.parts += 1;
        (self.parts <= MAX_PARTS).then_some(())
    }
}

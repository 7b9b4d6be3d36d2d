//! Globs as Go's `path.Match` reads them, plus `**` as a whole part for any number of parts.

use std::fmt;

/// A compiled pattern. Matching takes at most the pattern's length times the name's.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Glob {
    parts: Vec<Part>,
    /// The plain text that every match starts and ends with, which rules out most names at once.
    ends: [String; 2],
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Part {
    AnyParts,
    Name(Vec<Token>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Token {
    AnyText,
    Class { negated: bool, ranges: Vec<(char, char)> },
}

/// A pattern with an unfinished `[…]` or `\`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InvalidGlob;

impl fmt::Display for InvalidGlob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("it has an empty or unclosed `[`, or ends in `\\`")
    }
}

impl std::error::Error for InvalidGlob {}

impl Glob {
    /// Compiles `*`, `?`, `[a-z]`, `[^a]`, `\` and `**`.
    pub fn new(pattern: &str) -> Result<Self, InvalidGlob> {
        let part = |text| if text == "**" { Some(Part::AnyParts) } else { tokens(text).map(Part::Name) };
        let parts = pattern.split('/').map(part).collect::<Option<_>>().ok_or(InvalidGlob)?;
        // A slash beside `**` need not be in the name.
        let plain = || pattern.split(['*', '?', '[', ']', '\\', '/']);
        let ends = [plain().next(), plain().next_back()].map(|end| end.unwrap_or_default().to_owned());
        Ok(Self { parts, ends })
    }

    /// Whether the whole of `name` matches.
    #[inline]
    pub fn matches(&self, name: &str) -> bool {
        let [start, end] = &self.ends;
        name.bytes().rev().zip(end.bytes().rev()).chain(name.bytes().zip(start.bytes())).all(|(a, b)| a == b)
            && self.fits(name)
    }

    fn fits(&self, name: &str) -> bool {
        let fits = |token: &Token, c: char| match token {
            Token::AnyText => true,
            Token::Class { negated, ranges } => {
                ranges.iter().any(|&(low, high)| low <= c && c <= high) != *negated
            }
        };
        let part_fits = |part: &Part, text: &str| match part {
            Part::AnyParts => true,
            Part::Name(tokens) => wildcard(tokens, text.chars(), |t| matches!(t, Token::AnyText), fits),
        };
        wildcard(&self.parts, name.split('/'), |part| matches!(part, Part::AnyParts), part_fits)
    }
}

/// The pattern that matches only `name`.
pub fn escape(name: &str) -> String {
    name.chars().flat_map(|c| "*?[\\".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

/// The leading parts of a pattern that hold no wildcard, which bound where its matches can be.
pub fn fixed_prefix(pattern: &str) -> String {
    pattern.split('/').take_while(|part| !part.contains(['*', '?', '[', '\\'])).collect::<Vec<_>>().join("/")
}

fn tokens(text: &str) -> Option<Vec<Token>> {
    let mut chars = text.chars().peekable();
    let mut tokens = Vec::new();
    while let Some(c) = chars.next() {
        tokens.push(match c {
            '*' => Token::AnyText,
            '?' => Token::Class { negated: true, ranges: Vec::new() },
            '[' => {
                let negated = chars.next_if_eq(&'^').is_some();
                let mut ranges = Vec::new();
                while ranges.is_empty() || chars.next_if_eq(&']').is_none() {
                    let low = literal(chars.next().filter(|c| *c != ']')?, &mut chars)?;
                    let ranged = chars.next_if_eq(&'-').is_some();
                    ranges.push((low, if ranged { literal(chars.next()?, &mut chars)? } else { low }));
                }
                Token::Class { negated, ranges }
            }
            c => literal(c, &mut chars).map(|c| Token::Class { negated: false, ranges: vec![(c, c)] })?,
        });
    }
    Some(tokens)
}

fn literal(c: char, rest: &mut impl Iterator<Item = char>) -> Option<char> {
    if c == '\\' { rest.next() } else { Some(c) }
}

/// Only the latest star is ever retried, which is enough and keeps hostile patterns cheap.
fn wildcard<P, T>(
    pattern: &[P],
    mut items: impl Iterator<Item = T> + Clone,
    is_star: impl Fn(&P) -> bool,
    fits: impl Fn(&P, T) -> bool,
) -> bool {
    let (mut at, mut retry) = (0, None);
    loop {
        if pattern.get(at).is_some_and(&is_star) {
            at += 1;
            retry = Some((at, items.clone()));
            continue;
        }
        match (pattern.get(at), items.next()) {
            (None, None) => return true,
            (Some(_), None) => return false,
            (wanted, Some(item)) => {
                if wanted.is_some_and(|wanted| fits(wanted, item)) {
                    at += 1;
                    continue;
                }
            }
        }
        let Some((after_star, rest)) = &mut retry else { return false };
        rest.next();
        (at, items) = (*after_star, rest.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_as_in_go() {
        for (pattern, name, want) in [
            ("*", "1.2", true),
            ("1.2.*", "1.20.1", false),
            ("*-rc?", "1-rc-rc1", true),
            ("[^a-c]x", "dx", true),
            ("[^a-c]x", "bx", false),
            ("\\*", "*", true),
            ("env/*.yaml", "env/a/b.yaml", false),
            ("env/**/*.yaml", "env/b.yaml", true),
            ("env/**/*.yaml", "env/a/c/b.yaml", true),
            ("**/b", "a/b/c", false),
            ("**/b", "b", true),
            ("a/**", "a", true),
            ("a[bc]d\\e", "acde", true),
        ] {
            assert_eq!(Glob::new(pattern).unwrap().matches(name), want, "{pattern} on {name}");
        }
    }

    #[test]
    fn unfinished_patterns_are_rejected() {
        for pattern in ["[", "[]", "[a-", "a\\"] {
            assert!(Glob::new(pattern).is_err(), "{pattern}");
        }
    }

    #[test]
    fn an_escaped_name_matches_only_itself() {
        let glob = Glob::new(&escape("a[1]*")).unwrap();
        assert!(glob.matches("a[1]*") && !glob.matches("a1"));
        assert_eq!(fixed_prefix("apps/dev/*/x"), "apps/dev");
    }
}

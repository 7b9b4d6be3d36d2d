//! Which text of a line is its value. A line that leaves a doubt has none.

use std::ops::Range;

use tagwright_guest::Reference;

use crate::lines::{Line, Syntax};

const KEYWORDS: [&str; 5] = ["arg", "env", "export", "local", "readonly"];

/// A literal that is all of a value, and is joined to nothing.
#[derive(Clone)]
pub(crate) struct Value<'a> {
    /// What it is assigned to. Empty: the line is no single assignment.
    pub(crate) key: &'a str,
    pub(crate) text: &'a str,
    /// In the file.
    pub(crate) bytes: Range<usize>,
}

/// The value of a line that is one assignment, as `ARG TAG=1.0`, `tag = "1.0"` or `local tag = '1.0';`.
pub(crate) fn assigned<'a>(line: &Line<'a>, syntax: Syntax) -> Option<Value<'a>> {
    let code = line.code.trim_end_matches([' ', '\t', '\\']);
    let (bytes, before, after) = match line.strings.last() {
        Some(it) => (it.clone(), code.get(..it.start - 1)?, code.get(it.end + 1..)?),
        None if syntax.has_bare_words() => {
            let start = code.rfind(['=', ' ', '\t'])? + 1;
            (start..code.len(), code.get(..start)?, "")
        }
        None => return None,
    };
    // Without a separator, the next line of Jsonnet may go on with `+`.
    let is_complete = match syntax {
        Syntax::Jsonnet => matches!(after.trim_start(), "," | ";"),
        Syntax::Tfvars => matches!(after.trim_start(), "" | ","),
        Syntax::Dockerfile | Syntax::Env => after.is_empty(),
    };
    let (keyword, rest) = match before.trim_start().split_once([' ', '\t']) {
        Some((word, rest)) if KEYWORDS.iter().any(|it| it.eq_ignore_ascii_case(word)) => (word, rest.trim()),
        _ => ("", before.trim()),
    };
    let key = match rest.strip_suffix('=') {
        // Make also assigns with `?=` and `:=`.
        Some(key) => key.trim_end_matches(['?', ':']),
        None if syntax.has_bare_words() => keyword.eq_ignore_ascii_case("env").then_some(rest)?,
        None => rest.strip_suffix(':')?.trim_end_matches(':'),
    };
    let key = key.trim_end().trim_matches(['"', '\'']);
    let is_key = !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c));
    let text = code.get(bytes.clone())?;
    (is_complete && is_key).then(|| Value { key, text, bytes: in_file(line, &bytes) })
}

/// The one whole word or string of a line that `fits`, as the reference in `FROM api:1.0 AS build`.
pub(crate) fn only<'a>(line: &Line<'a>, syntax: Syntax, fits: impl Fn(&str) -> bool) -> Option<Value<'a>> {
    let literals = if syntax.has_bare_words() { words(line.code) } else { whole_strings(line, syntax) };
    let value = |bytes: Range<usize>| {
        Some(Value { key: "", text: line.code.get(bytes.clone())?, bytes: in_file(line, &bytes) })
    };
    let mut fitting = literals.into_iter().filter_map(value).filter(|it| fits(it.text));
    fitting.next().filter(|_| fitting.next().is_none())
}

/// The name in a reference with a tag.
pub(crate) fn name_in(text: &str) -> Option<&str> {
    Reference::parse(text).ok().filter(|it| it.tag().is_some()).map(|it| it.name())
}

/// Each without its quotes, and without the `--from=` before it.
fn words(code: &str) -> Vec<Range<usize>> {
    let mut start = 0;
    let word = |piece: &str| {
        let whole = piece.trim_end();
        let value = whole.rsplit('=').next().unwrap_or_default();
        let unquoted = ['"', '\''].into_iter().find_map(|it| value.strip_prefix(it)?.strip_suffix(it));
        let (end, quote) = (start + whole.len(), usize::from(unquoted.is_some()));
        start += piece.len();
        end - value.len() + quote..end - quote
    };
    code.split_inclusive([' ', '\t']).map(word).collect()
}

/// Those that no operator joins to something else.
fn whole_strings(line: &Line, syntax: Syntax) -> Vec<Range<usize>> {
    let is_whole = |it: &&Range<usize>| {
        let before = line.code.get(..it.start - 1).unwrap_or_default().trim_end();
        let after = line.code.get(it.end + 1..).unwrap_or_default().trim_start();
        (before.is_empty() || before.ends_with(['(', '[', ',', ':', '=']) && !before.ends_with("=="))
            && (after.starts_with([',', ';', ')', ']', '}']) || after.is_empty() && syntax == Syntax::Tfvars)
    };
    line.strings.iter().filter(is_whole).cloned().collect()
}

fn in_file(line: &Line, bytes: &Range<usize>) -> Range<usize> {
    line.start + bytes.start..line.start + bytes.end
}

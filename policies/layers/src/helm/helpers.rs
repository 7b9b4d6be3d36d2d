//! Helpers that only compute an image or a tag, put in place of their calls.

use super::plain::is_in_path;

const MAX_HELPERS: usize = 16;
const MAX_HELPER_LENGTH: usize = 800;
/// Helpers that call each other could otherwise multiply the text.
const MAX_GROWTH: usize = 64 << 10;
const BLOCKS: [&str; 7] = ["if", "else", "with", "range", "define", "block", "break"];

/// Names with the expressions that they stand for.
type Bindings<'a> = Vec<(&'a str, String)>;

/// `text` has its actions in their plain spelling.
pub(super) fn inline(mut text: String) -> String {
    let (limit, mut tried) = (text.len() + MAX_GROWTH, Vec::new());
    while tried.len() < MAX_HELPERS {
        let Some(helper) = helpers(&text).find(|helper| !tried.contains(&helper.quoted_name)) else { break };
        text = helper.inline(&text, limit).unwrap_or(text);
        tried.push(helper.quoted_name);
    }
    text
}

struct Helper {
    quoted_name: String,
    expression: String,
    definition: String,
}

fn helpers(text: &str) -> impl Iterator<Item = Helper> {
    text.split("{{ define ").skip(1).filter_map(|from| {
        let (head, _) = from.split_once("{{ end }}").filter(|(head, _)| head.len() <= MAX_HELPER_LENGTH)?;
        let (name, body) = head.split_once(" }}")?;
        let expression = (body.contains(".tag") || body.contains("Tag")).then(|| expression(body))??;
        let definition = ["{{ define ", head, "{{ end }}"].concat();
        Some(Helper { quoted_name: name.to_owned(), expression, definition })
    })
}

/// What a body prints, unless it branches or holds more than the parts of a reference.
fn expression(body: &str) -> Option<String> {
    let is_glue = |text: &str| text.chars().all(|c| c.is_whitespace() || ":/@\"'".contains(c));
    let (mut variables, mut printed, mut pieces) = (Bindings::new(), Vec::new(), body.split("{{ "));
    pieces.next().filter(|text| is_glue(text))?;
    for piece in pieces {
        let (action, _) = piece.split_once(" }}").filter(|(_, text)| is_glue(text))?;
        let (first, rest) = action.split_once(' ').unwrap_or((action, ""));
        if BLOCKS.contains(&first) || rest.starts_with("= ") {
            return None;
        }
        let declared = rest.strip_prefix(":= ");
        let value = replace_paths(declared.unwrap_or(action), &|path| bound(&variables, path));
        match declared {
            _ if value.len() > MAX_HELPER_LENGTH => return None,
            Some(_) => variables.push((first, operand(value))),
            None => printed.push(value),
        }
    }
    if printed.len() < 2 {
        return printed.pop();
    }
    Some(printed.into_iter().fold("print".to_owned(), |all, value| all + " " + &operand(value)))
}

fn operand(expression: String) -> String {
    if expression.chars().all(is_in_path) { expression } else { ["(", &expression, ")"].concat() }
}

impl Helper {
    /// None: nothing calls it in a way that can be followed, or the text would grow past `limit`.
    fn inline(&self, text: &str, limit: usize) -> Option<String> {
        let others = text.replace(&self.definition, "");
        let mut pieces = others.split(&self.quoted_name);
        let (mut inlined, mut calls, mut is_still_needed) = (pieces.next()?.to_owned(), 0, false);
        for piece in pieces {
            let start = inlined.strip_suffix("include ").or(inlined.strip_suffix("template ")).map(str::len);
            match start.zip(self.call(piece)) {
                Some((start, (expression, after))) => {
                    inlined.truncate(start);
                    inlined.extend(["(", &expression, ")", after]);
                    calls += 1;
                }
                None => {
                    inlined.extend([&self.quoted_name, piece]);
                    is_still_needed = true;
                }
            }
            if inlined.len() > limit {
                return None;
            }
        }
        if is_still_needed {
            inlined.extend([&self.definition, "\n"]);
        }
        (calls > 0).then_some(inlined)
    }

    /// Its expression for the argument that `text` starts with, and the text after that.
    fn call<'t>(&self, text: &'t str) -> Option<(String, &'t str)> {
        let (argument, after) = term(text).filter(|(argument, _)| argument.len() <= MAX_HELPER_LENGTH)?;
        let expression = match argument.strip_prefix("(dict ") {
            Some(entries) => {
                let entries = dictionary(entries.strip_suffix(')')?)?;
                replace_paths(&self.expression, &|path| bound(&entries, from_dot(path)?.strip_prefix('.')?))
            }
            None if argument.starts_with(['.', '$']) => {
                replace_paths(&self.expression, &|path| Some(below(argument, from_dot(path)?)))
            }
            None => return None,
        };
        Some((expression, after))
    }
}

fn dictionary(mut entries: &str) -> Option<Bindings<'_>> {
    let mut found = Bindings::new();
    while !entries.trim_start().is_empty() {
        let (name, rest) = term(entries)?;
        let (value, rest) = term(rest)?;
        found.push((name.strip_prefix('"')?.strip_suffix('"')?, value.to_owned()));
        entries = rest;
    }
    Some(found)
}

/// The word, string or expression in parentheses that a text starts with, and the rest.
fn term(text: &str) -> Option<(&str, &str)> {
    let (text, mut depth, mut is_quoted) = (text.trim_start_matches(' '), 0, false);
    let end = text.find(|c| {
        is_quoted ^= c == '"';
        match c {
            '\n' => return true,
            _ if is_quoted => {}
            ' ' | ')' | '|' if depth == 0 => return true,
            '(' => depth += 1,
            ')' => depth -= 1,
            _ => {}
        }
        false
    });
    text.split_at_checked(end.unwrap_or(text.len())).filter(|(term, _)| !term.is_empty() && depth == 0)
}

/// The steps of a path from a helper's argument, each with its dot.
fn from_dot(path: &str) -> Option<&str> {
    match path {
        "." | "$" => Some(""),
        _ => Some(path.strip_prefix('$').unwrap_or(path)).filter(|steps| steps.starts_with('.')),
    }
}

/// A path with its first name replaced by what that stands for.
fn bound(bindings: &Bindings, path: &str) -> Option<String> {
    let (name, steps) = path.split_at_checked(path.find('.').unwrap_or(path.len()))?;
    bindings.iter().rfind(|(it, _)| *it == name).map(|(_, value)| below(value, steps))
}

fn below(value: &str, steps: &str) -> String {
    let is_root = matches!(value, "." | "$") && !steps.is_empty();
    [if is_root { "" } else { value }, steps].concat()
}

fn replace_paths(expression: &str, replacement: &dyn Fn(&str) -> Option<String>) -> String {
    let (mut replaced, mut is_quoted) = (String::new(), false);
    for piece in expression.split_inclusive(|c| !is_in_path(c)) {
        let (path, end) = piece.split_at(piece.trim_end_matches(|c| !is_in_path(c)).len());
        let is_path = !is_quoted && !path.is_empty() && !replaced.ends_with(')');
        replaced.extend([is_path.then(|| replacement(path)).flatten().as_deref().unwrap_or(path), end]);
        is_quoted ^= end == "\"";
    }
    replaced
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inlined(body: &str, call: &str) -> String {
        inline(format!(r#"{{{{ define "t" }}}}{body}{{{{ end }}}}{{{{ include "t" {call} }}}}"#))
    }

    #[test]
    fn a_call_becomes_what_the_helper_prints() {
        for (body, argument, want) in [
            ("{{ .Values.a.tag }}", "$", ".Values.a.tag"),
            ("{{ .Values.a.tag }}", ".context", ".context.Values.a.tag"),
            (r#"{{ f .tag . " .b" (g).c }}"#, ".Values.a", r#"f .Values.a.tag .Values.a " .b" (g).c"#),
            ("{{ $t := .a.tag | default .b }}\n{{ $t }}", ".", "(.a.tag | default .b)"),
            ("{{ $i := .Values.a }}{{ $i.name }}:{{ $i.tag }}", ".", "print .Values.a.name .Values.a.tag"),
            (
                "{{ coalesce .a.tag .b .root.Values.tag .unset }}",
                r#"(dict "a" .Values.é "b" (f ") " 1) "root" $)"#,
                r#"coalesce .Values.é.tag (f ") " 1) .Values.tag .unset"#,
            ),
        ] {
            assert_eq!(inlined(body, argument), ["{{ (", want, ") }}"].concat(), "{body}");
        }
    }

    #[test]
    fn what_cannot_be_followed_stays() {
        for (body, argument) in [
            ("{{ if .a }}{{ .tag }}{{ end }}", "."),
            ("{{ $t := .tag }}{{ $t = .a }}{{ $t }}", "."),
            ("version: {{ .tag }}", "."),
            ("{{ .tag }}", "(merge .a .b)"),
            ("{{ .tag }}", r#"(dict "tag")"#),
            ("{{ .tag }}", r#"(dict "tag" (é"#),
        ] {
            let text = inlined(body, argument);
            assert!(text.contains(body) && text.contains(r#"include "t""#), "{text}");
        }
    }

    #[test]
    fn a_helper_stays_for_the_calls_that_remain() {
        let text = inlined("{{ .tag }}", r#".a }}{{ include "t" (f)"#);
        assert_eq!(text, "{{ (.a.tag) }}{{ include \"t\" (f) }}{{ define \"t\" }}{{ .tag }}{{ end }}\n");
    }

    #[test]
    fn helpers_that_call_each_other_do_not_multiply_the_text() {
        let define = |n: usize| {
            let calls = format!(r#" (include "t{}" .)"#, n + 1).repeat(4);
            format!(r#"{{{{ define "t{n}" }}}}{{{{ or .tag{calls} }}}}{{{{ end }}}}"#)
        };
        let text = (0..12).map(define).collect::<String>() + r#"{{ include "t0" . }}"#;
        assert!(inline(text).len() < 2 * MAX_GROWTH);
    }
}

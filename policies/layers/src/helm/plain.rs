//! Templates rewritten so that a key has one spelling, and stands where it is used.

use super::helpers;

/// Each action becomes `{{ … }}` on one line. Comments go, `(.Values.a).b` and `.b` under `with .Values.a`
/// become `.Values.a.b`, an `if` that means `default` becomes one, and helpers for a tag replace their
/// calls.
pub(super) fn text<'a>(templates: impl IntoIterator<Item = &'a str>) -> String {
    let mut text = String::new();
    templates.into_iter().for_each(|template| append(template, &mut text));
    helpers::inline(with_defaults(&text))
}

fn with_defaults(text: &str) -> String {
    let mut pieces = text.split("{{ if ");
    let mut rewritten = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match as_default(piece) {
            Some((key, fallback, after)) => {
                rewritten.extend(["{{ ", key, " | default (", fallback, ") }}", after])
            }
            None => rewritten.extend(["{{ if ", piece]),
        }
    }
    rewritten
}

/// For a block that prints a key if it is set and else a fallback: those two, and the text after it.
fn as_default(after_if: &str) -> Option<(&str, &str, &str)> {
    fn action(text: &str) -> Option<(&str, &str)> {
        text.trim_start().strip_prefix("{{ ")?.split_once(" }}")
    }
    let (key, rest) = after_if.split_once(" }}").filter(|(key, _)| key.chars().all(is_in_path))?;
    let (_, rest) = action(rest).filter(|(printed, _)| *printed == key)?;
    let (fallback, rest) = action(rest.trim_start().strip_prefix("{{ else }}")?)?;
    Some((key, fallback, rest.trim_start().strip_prefix("{{ end }}")?))
}

fn append(template: &str, text: &mut String) {
    let (mut rest, mut dots) = (template, Vec::new());
    while let Some((before, after)) = rest.split_once("{{") {
        let is_comment = after.trim_start_matches(['-', ' ']).starts_with("/*");
        let after = if is_comment { after.split_once("*/").map_or("", |(_, after)| after) } else { after };
        let Some((action, after)) = after.split_once("}}") else { break };
        text.push_str(before);
        if !is_comment {
            text.extend(["{{ ", &follow_dot(action.trim_matches('-').trim(), &mut dots), " }}"]);
        }
        rest = after;
    }
    text.extend([rest, "\n"]);
}

/// `dots` has, for each open block, the key that `.` stands for; an empty one leaves paths as they are.
fn follow_dot(action: &str, dots: &mut Vec<String>) -> String {
    let keyword = action.split_whitespace().next().unwrap_or_default();
    if matches!(keyword, "end" | "else") {
        dots.pop();
    }
    let dot = dots.last().map_or("", String::as_str);
    let action = spell(action, dot);
    let key =
        action.strip_prefix("with ").filter(|key| key.contains(".Values") && key.chars().all(is_in_path));
    match (keyword, key) {
        (_, Some(key)) => {
            dots.push(key.to_owned());
            return keyword.to_owned();
        }
        ("if" | "else", _) if !action.starts_with("else with") => dots.push(dot.to_owned()),
        ("else" | "with" | "range" | "define" | "block", _) => dots.push(String::new()),
        _ => {}
    }
    action
}

fn spell(action: &str, dot: &str) -> String {
    let (mut spelled, mut is_quoted) = (String::with_capacity(action.len()), false);
    let mut chars = action.chars().peekable();
    while let Some(c) = chars.next() {
        is_quoted ^= c == '"';
        let next = chars.peek().copied().unwrap_or(' ');
        match c {
            '\n' | '\r' => spelled.push(' '),
            '.' if !is_quoted
                && !dot.is_empty()
                && (spelled.is_empty() || spelled.ends_with([' ', '(', '|'])) =>
            {
                spelled.extend([dot, if is_in_path(next) { "." } else { "" }]);
            }
            ')' if next == '.' && spelled.trim_end_matches(is_in_path).ends_with('(') => {
                spelled.remove(spelled.trim_end_matches(is_in_path).len() - 1);
            }
            c => spelled.push(c),
        }
    }
    spelled
}

pub(super) fn is_in_path(c: char) -> bool {
    c.is_alphanumeric() || "._$".contains(c)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_has_one_spelling() {
        let helper = r#"{{ define "t" }} {{ .Values.a.tag }} {{ end }}"#;
        for (template, want) in [
            ("{{- ((.Values.a).b).c\n| f -}}", "{{ .Values.a.b.c | f }}"),
            ("{{ (f .a).b }}", "{{ (f .a).b }}"),
            ("a{{- /* {{ .b }} */ -}}c", "ac"),
            (
                r#"{{with .Values.a}}{{f .b . $.c " .d"}}{{else}}{{.e}}{{end}}{{.g}}"#,
                r#"{{ with }}{{ f .Values.a.b .Values.a $.c " .d" }}{{ else }}{{ .e }}{{ end }}{{ .g }}"#,
            ),
            (
                "{{with .Values.a}}{{if .b}}{{.c}}{{end}}{{range .d}}{{.e}}{{end}}{{.f}}",
                "{{ with }}{{ if .Values.a.b }}{{ .Values.a.c }}{{ end }}{{ range .Values.a.d }}{{ .e }}{{ end }}{{ .Values.a.f }}",
            ),
            (r#"HELPER{{ .b | default (include "t" .) }}"#, "{{ .b | default ((.Values.a.tag)) }}"),
            ("{{ if .a }}\n{{ .a }}\n{{ else }} {{ f .b }}{{ end }}c", "{{ .a | default (f .b) }}c"),
            ("{{if .a}}{{.b}}{{else}}{{.c}}{{end}}", "{{ if .a }}{{ .b }}{{ else }}{{ .c }}{{ end }}"),
            ("HELPER", "HELPER"),
            ("{{ end }}{{ é). }}{{ (", "{{ end }}{{ é). }}{{ ("),
        ] {
            let got = text([template.replace("HELPER", helper).as_str()]);
            assert_eq!(got.trim_end(), want.replace("HELPER", helper), "{template}");
        }
    }
}

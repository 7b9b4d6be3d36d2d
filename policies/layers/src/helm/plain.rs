//! Templates rewritten so that a key has one spelling, and stands where it is used.

const MAX_HELPERS: usize = 16;
const MAX_HELPER_LENGTH: usize = 400;

/// Each action becomes `{{ … }}` on one line. Comments go, `(.Values.a).b` and `.b` under `with .Values.a`
/// become `.Values.a.b`, and a helper that is one expression for a tag replaces its calls.
pub(super) fn text<'a>(templates: impl IntoIterator<Item = &'a str>) -> String {
    let mut text = String::new();
    templates.into_iter().for_each(|template| append(template, &mut text));
    let helpers: Vec<_> = helpers(&text).take(MAX_HELPERS).collect();
    helpers.iter().fold(text, |text, helper| helper.inline(&text).unwrap_or(text))
}

fn append(template: &str, text: &mut String) {
    let (mut rest, mut dots) = (template, Vec::new());
    while let Some((before, after)) = rest.split_once("{{") {
        let is_comment = after.trim_start_matches(['-', ' ']).starts_with("/*");
        let after = after.split_once("*/").filter(|_| is_comment).map_or(after, |(_, after)| after);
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

struct Helper {
    quoted_name: String,
    expression: String,
    definition: String,
}

fn helpers(text: &str) -> impl Iterator<Item = Helper> {
    text.match_indices("{{ define ").filter_map(|(at, start)| {
        let from = text.get(at..)?;
        let (name, body) = from.get(start.len()..)?.split_once(" }}")?;
        let (expression, after) = body.trim_start().strip_prefix("{{ ")?.split_once(" }}")?;
        let definition = from.get(..from.len() - after.trim_start().strip_prefix("{{ end }}")?.len())?;
        let is_for_a_tag = expression.contains(".tag") || expression.contains("Tag");
        (is_for_a_tag && expression.contains(".Values.") && expression.len() <= MAX_HELPER_LENGTH).then(
            || Helper {
                quoted_name: name.to_owned(),
                expression: expression.to_owned(),
                definition: definition.to_owned(),
            },
        )
    })
}

impl Helper {
    /// None: nothing calls it, or something gives it other values than the chart's.
    fn inline(&self, text: &str) -> Option<String> {
        let others = text.replace(&self.definition, "");
        let mut pieces = others.split(&self.quoted_name);
        let (mut inlined, mut calls) = (pieces.next()?.to_owned(), 0);
        for piece in pieces {
            let after = piece.strip_prefix(" .").or(piece.strip_prefix(" $"));
            let after = after.filter(|after| !after.starts_with(is_in_path))?;
            let before = inlined.strip_suffix("include ").or(inlined.strip_suffix("template "))?;
            inlined.truncate(before.len());
            inlined.extend(["(", &self.expression, ")", after]);
            calls += 1;
        }
        (calls > 0).then_some(inlined)
    }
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
            (r#"HELPER{{ include "t" .b }}"#, r#"HELPER{{ include "t" .b }}"#),
            ("HELPER", "HELPER"),
            ("{{ end }}{{ é). }}{{ (", "{{ end }}{{ é). }}{{ ("),
        ] {
            let got = text([template.replace("HELPER", helper).as_str()]);
            assert_eq!(got.trim_end(), want.replace("HELPER", helper), "{template}");
        }
    }
}

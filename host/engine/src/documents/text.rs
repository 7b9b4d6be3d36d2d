//! The inputs that are neither YAML nor JSON, and the lines that their setter comments mark.

use tagwright_syntax::pointer;

use super::resource::{SETTER, Setter};

/// What writers claim such an input by.
pub(crate) const TEXT_KIND: &str = "text";
/// The word that makes a file worth listing.
pub(crate) const RENOVATE: &str = "renovate:";

/// As the setting `holds` has it. None: the name is not that of such a file.
pub(crate) fn text_format(path: &str) -> Option<&'static str> {
    let name = path.rsplit(['/', '\\']).next()?.to_ascii_lowercase();
    let (first, last) = (name.split('.').next()?, name.rsplit('.').next()?);
    let is_dockerfile = |part| matches!(part, "dockerfile" | "containerfile");
    match last {
        "md" | "dockerignore" => None,
        _ if is_named_as_data(&name) => None,
        "jsonnet" | "libsonnet" if first != name => Some("jsonnet"),
        "tfvars" | "tf" | "hcl" if first != name => Some("tfvars"),
        "sh" | "bash" | "mk" | "envrc" if first != name => Some("env"),
        "makefile" => Some("env"),
        _ if name.ends_with(".env") || name.starts_with(".env.") => Some("env"),
        _ if first == name => name.split(['-', '_']).any(is_dockerfile).then_some("dockerfile"),
        _ => (is_dockerfile(first) || is_dockerfile(last)).then_some("dockerfile"),
    }
}

/// Whether a name is that of YAML or JSON.
pub(crate) fn is_named_as_data(path: &str) -> bool {
    let is_known =
        |(_, end): (_, &str)| ["yaml", "yml", "json"].iter().any(|it| end.eq_ignore_ascii_case(it));
    path.rsplit_once('.').is_some_and(is_known) || crate::overlays::is_kustomization(path)
}

/// A comment marks the code before it. Alone on its line it marks the next one, since a Dockerfile or a
/// file of variables may take a comment after a value for a part of it.
pub(super) fn setters(text: &str) -> Vec<Setter> {
    let (mut found, mut end) = (Vec::new(), 0);
    let mut lines = text.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        let start = end;
        end += line.len();
        let Some((code, comment)) = split(line) else { continue };
        let (start, marked) = match code.trim_start_matches('\u{feff}').trim() {
            "" => (end, lines.peek().map_or("", |next| next.trim_end())),
            code if code.starts_with('#') || code.starts_with("//") => continue,
            _ => (start, code),
        };
        let pointer = pointer::span(start..start + marked.len());
        found.push(Setter { pointer, value: String::new(), comment: comment.trim().to_owned() });
    }
    found
}

/// What stands before a setter comment, and its text.
fn split(line: &str) -> Option<(&str, &str)> {
    let before = line.get(..line.find(SETTER)?)?;
    let opener = before.rfind('#').max(before.rfind("//"))?;
    let (code, comment) = line.split_at_checked(opener)?;
    Some((code.trim_end_matches(['#', '/']), comment.trim_start_matches(['#', '/'])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_tells_the_format() {
        for (want, names) in [
            (
                Some("dockerfile"),
                &["a/Dockerfile", "Dockerfile.dev", "api.dockerfile", "Containerfile-dev"][..],
            ),
            (Some("env"), &[".env", "a/.env.prod", "prod.env", ".envrc", "up.sh", "a/Makefile"]),
            (Some("tfvars"), &["prod.auto.tfvars", "main.tf"]),
            (Some("jsonnet"), &["main.jsonnet", "a.env/versions.libsonnet"]),
            (
                None,
                &[
                    "env",
                    "jsonnet",
                    "dockerfile_test.go",
                    ".env.yaml",
                    "a.tfvars.json",
                    "Dockerfile.md",
                    "Dockerfile/a",
                ],
            ),
        ] {
            names.iter().for_each(|name| assert_eq!(text_format(name), want, "{name}"));
        }
    }

    #[test]
    fn a_comment_marks_its_own_line_or_else_the_next() {
        let text =
            "\u{feff}# MARK\r\nA=é\r\nb: 'https://b', // MARK\n# C=1 # MARK\nD=$imagepolicy\n  ## MARK";
        let text = text.replace("MARK", r#"{"$imagepolicy": "a:b"}"#);
        let marked = |it: Setter| text.get(pointer::as_span(&it.pointer).unwrap()).unwrap();
        assert_eq!(Vec::from_iter(setters(&text).into_iter().map(marked)), ["A=é", "b: 'https://b', ", ""]);
    }
}

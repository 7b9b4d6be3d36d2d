//! The runs of `kustomize edit` that are allowed, which are those of Argo CD.

use tagwright_facts::Answer;

use crate::failure;

/// Each with the flags that it may have.
const VERBS: [(&str, &str, &[&str]); 8] = [
    ("set", "image", &[]),
    ("set", "nameprefix", &[]),
    ("set", "namesuffix", &[]),
    ("set", "namespace", &[]),
    ("set", "replicas", &[]),
    ("add", "label", &["--force", "--without-selector", "--include-templates"]),
    ("add", "annotation", &["--force"]),
    ("add", "component", &[]),
];

pub(super) struct Edit {
    /// For kustomize, with `--` before all that is no allowed flag.
    pub(super) arguments: Vec<String>,
    /// The paths that it adds.
    pub(super) components: Vec<String>,
}

pub(super) fn check(edit: &[String]) -> Answer<Edit> {
    let refuse = |why: &str| {
        let start = edit.get(..2).unwrap_or(edit).join(" ");
        failure::unsafe_source(format!("`kustomize edit {start}` {why}"))
    };
    let [verb, noun, rest @ ..] = edit else { return Err(refuse("is not allowed")) };
    let known = VERBS.iter().find(|known| (known.0, known.1) == (verb, noun));
    let (_, _, allowed) = known.ok_or_else(|| refuse("is not allowed"))?;

    let mut parts = rest.splitn(2, |argument| argument == "--");
    let (flags, mut operands): (Vec<_>, Vec<_>) =
        parts.next().unwrap_or_default().iter().cloned().partition(|it| allowed.contains(&it.as_str()));
    operands.extend_from_slice(parts.next().unwrap_or_default());

    let components = if noun == "component" { operands.clone() } else { Vec::new() };
    // A pattern would add folders that were not checked.
    if components.iter().any(|path| path.contains(['*', '?', '[', '\\'])) {
        return Err(refuse("is not allowed with a pattern"));
    }
    let start = ["edit", verb, noun].map(String::from);
    let arguments = start.into_iter().chain(flags).chain(["--".to_owned()]).chain(operands).collect();
    Ok(Edit { arguments, components })
}

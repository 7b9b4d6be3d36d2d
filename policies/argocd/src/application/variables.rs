//! The variables that Argo CD expands in parameters, kustomize images and names of values files.

use super::scope::Scope;
use super::source::Source;

/// Expands a text of a source. What only Argo CD knows, such as the commit, stays as written.
pub(super) fn expand(text: &str, scope: &Scope, source: &Source) -> String {
    substitute(text, |name| {
        Some(match name {
            "ARGOCD_APP_NAME" => &scope.instance,
            "ARGOCD_APP_NAMESPACE" => scope.app.text("/spec/destination/namespace"),
            "ARGOCD_APP_PROJECT_NAME" => scope.app.text("/spec/project"),
            "ARGOCD_APP_SOURCE_PATH" => source.spec.text("/path"),
            "ARGOCD_APP_SOURCE_REPO_URL" => source.spec.text("/repoURL"),
            "ARGOCD_APP_SOURCE_TARGET_REVISION" => source.spec.text("/targetRevision"),
            name if name.starts_with("ARGOCD_") || name.starts_with("KUBE_") => return None,
            _ => "",
        })
    })
}

/// `new` in the place of `old`, keeping the variables with which `written` spells the name in `old`.
pub(super) fn keep(written: &str, old: &str, new: String) -> String {
    let Some(name) = tagwright_layers::Spelled::in_tag(old) else { return new };
    if written == old {
        return new;
    }
    match (written.strip_suffix(name.rest), new.strip_prefix(name.name)) {
        (Some(start), Some(version)) if version.starts_with(':') => [start, version].concat(),
        _ => new,
    }
}

fn substitute<'a>(text: &str, value: impl Fn(&str) -> Option<&'a str>) -> String {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('$') {
        expanded.push_str(before);
        let word = after.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default();
        let (name, length) = match after.strip_prefix('{').and_then(|inner| inner.split_once('}')) {
            Some((name, _)) => (name, name.len() + 2),
            None if after.starts_with('$') => ("", 1),
            None => (word, word.len()),
        };
        let (written, tail) = after.split_at_checked(length).unwrap_or((after, ""));
        match (name, value(name)) {
            ("", _) => expanded.push('$'),
            (_, Some(value)) => expanded.push_str(value),
            (_, None) => expanded.extend(["$", written]),
        }
        rest = tail;
    }
    expanded + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_expand_as_in_argo_cd() {
        for (text, want) in
            [("$A/${A}x", "a/ax"), ("$$A", "$A"), ("1$", "1$"), ("${LATER}-$LATER", "${LATER}-$LATER")]
        {
            assert_eq!(substitute(text, |name| (name == "A").then_some("a")), want, "{text}");
        }
    }

    #[test]
    fn a_variable_in_a_name_survives_a_new_tag() {
        assert_eq!(keep("shop/$NAME:1", "shop/api:1", "shop/api:2".into()), "shop/$NAME:2");
        assert_eq!(keep("$TAG", "1", "2".into()), "2");
    }
}

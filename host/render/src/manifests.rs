//! What is taken out of a program's output: the values that Helm was made to print, and Secrets.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::files;

/// Helm runs a folder's templates in reverse order, so this one runs before its neighbours can put
/// generated passwords among the values.
pub(crate) const VALUES_TEMPLATE_NAME: &str = "templates/~tagwright-values.yaml";
pub(crate) const VALUES_TEMPLATE: &str = "tagwrightValues: \"{{ toJson .Values | b64enc }}\"\n";
const VALUES_START: &str = "\ntagwrightValues: \"";

/// Secrets must not reach a cache, and definitions are large and name no image that runs.
const LEFT_OUT: [&str; 2] = ["Secret", "CustomResourceDefinition"];

/// Helm's output without the document of our template, and the JSON in it.
pub(crate) fn take_values(output: &str) -> (String, Option<String>) {
    let (mut rest, mut values) = (Vec::new(), None);
    for document in documents(output) {
        let ours = document.split_once(VALUES_START).filter(|(head, _)| head.ends_with(VALUES_TEMPLATE_NAME));
        match ours {
            Some((_, encoded)) => values = decode(encoded),
            None => rest.push(document),
        }
    }
    (rest.into_iter().map(with_separator).collect(), values)
}

fn decode(encoded: &str) -> Option<String> {
    let json = String::from_utf8(STANDARD.decode(encoded.split('"').next()?).ok()?).ok()?;
    // `toJson` gives nothing for values that JSON cannot hold.
    (!json.is_empty()).then_some(json)
}

/// The documents that may be kept.
pub(crate) fn without_secrets(output: &str) -> String {
    let keep = |document: &str| match plain_kind(document) {
        Some(kind) if LEFT_OUT.contains(&kind) => None,
        Some(kind) if !kind.ends_with("List") => Some(with_separator(document)),
        _ => match files::yaml(document.as_bytes()) {
            Ok(Some(mut parsed)) => {
                prune(&mut parsed.value).then(|| with_separator(&parsed.value.to_string()))
            }
            Ok(None) => None,
            Err(_) => Some(with_separator(document)),
        },
    };
    documents(output).filter_map(keep).collect()
}

/// Takes what is left out from a list's items, and says whether the resource itself stays.
fn prune(resource: &mut Value) -> bool {
    if let Some(Value::Array(items)) = resource.get_mut("items") {
        items.retain_mut(prune);
    }
    let kind = files::text_at(resource, "kind");
    !LEFT_OUT.contains(&kind.strip_suffix("List").unwrap_or(kind))
}

/// The kind, if it is spelled as nearly all are. That saves parsing the document.
fn plain_kind(document: &str) -> Option<&str> {
    let mut kinds = document.lines().filter_map(|line| line.strip_prefix("kind: ")).map(str::trim);
    let is_word = |kind: &&str| !kind.is_empty() && kind.bytes().all(|byte| byte.is_ascii_alphanumeric());
    match (kinds.next(), kinds.next()) {
        (Some(only), None) if is_word(&only) => Some(only),
        _ => None,
    }
}

/// Both programs put `---` on a line of its own. Documents of nothing but comments are passed over.
fn documents(output: &str) -> impl Iterator<Item = &str> {
    let has_content = |line: &str| !line.is_empty() && !line.starts_with('#') && line != "---";
    let parts = output.strip_prefix("---\n").unwrap_or(output).split_inclusive("\n---\n");
    parts
        .map(|part| part.strip_suffix("---\n").filter(|rest| rest.ends_with('\n')).unwrap_or(part))
        .filter(move |part| part.lines().map(str::trim).any(has_content))
}

fn with_separator(document: &str) -> String {
    format!("---\n{document}{}", if document.ends_with('\n') { "" } else { "\n" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_values_are_cut_out() {
        let ours = format!("---\n# Source: api/{VALUES_TEMPLATE_NAME}\ntagwrightValues: \"eyJhIjoxfQ==\"\n");
        assert_eq!(take_values(&ours), (String::new(), Some(r#"{"a":1}"#.to_owned())));
        let pod = "---\n# Source: api/templates/pod.yaml\nkind: Pod\n";
        assert_eq!(take_values(&format!("{pod}{ours}{pod}")).0, pod.repeat(2));
    }

    #[test]
    fn secrets_are_left_out_however_they_are_spelled() {
        for secret in [
            "kind: Secret\ndata: {a: hidden}",
            "kind: \"Secret\" # quoted\ndata: {a: hidden}",
            "  kind: Secret\n  data: {a: hidden}",
            r#"{"kind": "Secret", "data": {"a": "hidden"}}"#,
            "kind: SecretList\nitems:\n- data: {a: hidden}",
            "kind: CustomResourceDefinition",
            "# nothing",
        ] {
            assert_eq!(
                without_secrets(&format!("{secret}\n---\nkind: Pod\n")),
                "---\nkind: Pod\n",
                "{secret}"
            );
        }
        let list = "kind: List\nitems:\n- {kind: Secret, data: {a: hidden}}\n- {kind: Pod}\n";
        assert_eq!(without_secrets(list), "---\n{\"kind\":\"List\",\"items\":[{\"kind\":\"Pod\"}]}\n");
    }
}

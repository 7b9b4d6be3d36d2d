//! Names that Kubernetes allows.

/// Reads the name of a namespace or the like.
pub fn kubernetes_name(text: &str) -> Result<String, &'static str> {
    let is_label = text.bytes().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == b'-');
    let is_valid = is_label && (1..=63).contains(&text.len()) && text.trim_matches('-') == text;
    is_valid.then(|| text.to_owned()).ok_or("a name has up to 63 lower-case letters, digits and inner `-`")
}

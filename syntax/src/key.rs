//! What the name of a key says about its value.

/// Whether a key, a parameter or a pointer is named like a part of an image's reference, as `sidecar.tag`,
/// `workerImage` and `DB_IMAGE` are. A label or an annotation only describes one.
pub fn is_of_image(name: &str) -> bool {
    let words = words(name);
    let has = |wanted: &[&str]| words.split(' ').any(|word| wanted.contains(&word));
    has(&["tag", "image", "images", "digest"]) && !has(&["labels", "annotations"])
}

/// Whether a key holds nothing but a version, as `image.tag` and `IMAGE_DIGEST` do. A tenant may write these.
pub fn names_a_version(label: &str) -> bool {
    let ends_in = |word: &str, capitalised: &str| {
        let rest = label.strip_suffix(word).or_else(|| label.strip_suffix(&word.to_uppercase()));
        label.ends_with(capitalised)
            || rest.is_some_and(|rest| rest.is_empty() || rest.ends_with(['.', '_', '-']))
    };
    ends_in("tag", "Tag")
        || ends_in("digest", "Digest")
        || ends_in("tagOverride", "TagOverride")
        || matches!(label, "appVersion" | "imageVersion" | "IMAGE_VERSION")
        || label.ends_with("/version")
}

/// In lower case, with spaces between them.
fn words(name: &str) -> String {
    let (mut words, mut was_lower) = (String::new(), false);
    for c in name.chars() {
        words.extend((was_lower && c.is_uppercase()).then_some(' '));
        words.push(if c.is_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
        was_lower = c.is_lowercase();
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_words_count() {
        for name in ["sidecar.tag", "workerImage", "DB_IMAGE", "/kustomize/images/1", "tagOverride"] {
            assert!(is_of_image(name), "{name}");
        }
        for name in ["stage", "/podLabels/tag", "APP_VERSION", "imagery"] {
            assert!(!is_of_image(name), "{name}");
        }
    }
}

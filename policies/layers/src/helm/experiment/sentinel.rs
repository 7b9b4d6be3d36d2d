//! Made-up versions that can be told apart in a render, and what they show of the template between.

/// No real version is likely to hold these numbers.
const FIRST_MARKER: usize = 7_310_000;

/// The number that marks one key's sentinel.
pub(super) fn marker(index: usize) -> String {
    (FIRST_MARKER + index).to_string()
}

/// A tag like `model` but for its last version number. Charts compare versions, so a word would not do.
pub(super) fn tag_like(model: &str, marker: &str) -> String {
    let Some((start, end)) = last_number(model) else { return format!("99.0.{marker}") };
    [model.get(..start).unwrap_or_default(), marker, model.get(end..).unwrap_or_default()].concat()
}

/// A tag without what follows its version, which a template may have added.
pub(super) fn without_suffix(tag: &str) -> &str {
    last_number(tag).and_then(|(_, end)| tag.get(..end)).unwrap_or_default()
}

/// A digest with its algorithm.
pub(super) fn digest(marker: &str) -> String {
    format!("sha256:{marker:d>64}")
}

/// Where the last of up to three leading numbers is. None: the tag holds no version, as a hash does not.
fn last_number(tag: &str) -> Option<(usize, usize)> {
    let digits = |from: usize| from + tag.bytes().skip(from).take_while(u8::is_ascii_digit).count();
    let mut start = tag.find(|c: char| c.is_ascii_digit())?;
    let is_after_word = tag.get(..start)?.ends_with(|c: char| c.is_ascii_alphabetic() && c != 'v');
    for _ in 0..2 {
        let end = digits(start);
        if tag.get(end..)?.starts_with('.') && digits(end + 1) > end + 1 {
            start = end + 1;
        }
    }
    let end = digits(start);
    (!is_after_word && !tag.get(end..)?.starts_with(char::is_alphabetic)).then_some((start, end))
}

/// What a key must hold for the template to give `wanted`, if `sentinel` there gave `rendered`. Err: the
/// text that the template adds and `wanted` lacks.
pub(super) fn value_for(
    wanted: &str,
    sentinel: &str,
    rendered: &str,
    marker: &str,
) -> Result<String, String> {
    let ((key_start, key_end), (start, end)) =
        sentinel.split_once(marker).zip(rendered.split_once(marker)).unwrap_or_default();
    let shared = key_start.bytes().rev().zip(start.bytes().rev()).take_while(|(a, b)| a == b).count();
    let [dropped_start, added_start] = [key_start, start].map(|it| it.get(..it.len() - shared).unwrap_or(it));
    let shared = key_end.bytes().zip(end.bytes()).take_while(|(a, b)| a == b).count();
    let [dropped_end, added_end] = [key_end, end].map(|it| it.get(shared..).unwrap_or(it));

    let rest = wanted.strip_prefix(added_start).ok_or(added_start)?;
    let rest = rest.strip_suffix(added_end).filter(|rest| !rest.is_empty()).ok_or(added_end)?;
    Ok([dropped_start, rest, dropped_end].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentinel_has_the_shape_of_its_model() {
        for (model, want) in [
            ("1.2.3", "1.2.N"),
            ("v1.2.3-debian-12-r0", "v1.2.N-debian-12-r0"),
            ("7.2.5.880", "7.2.N.880"),
            ("16", "N"),
            ("release-1.2", "release-1.N"),
            ("latest", "99.0.N"),
            ("f33bacd", "99.0.N"),
            ("3f3bacd", "99.0.N"),
            ("", "99.0.N"),
        ] {
            assert_eq!(tag_like(model, "N"), want, "{model}");
        }
    }

    #[test]
    fn what_a_template_adds_or_drops_is_respected() {
        for (sentinel, rendered, wanted, want) in [
            ("1.N", "api:1.N", "api:2.0", Ok("2.0")),
            ("1.N", "api:v1.N-ga", "api:v2.0-ga", Ok("2.0")),
            ("1.N-slim", "api:1.N-slim", "api:2.0-alpine", Ok("2.0-alpine")),
            ("v1.N", "api:1.N", "api:2.0", Ok("v2.0")),
            ("shop/api:1.N", "r.example/shop/api:1.N", "r.example/shop/api:2.0", Ok("shop/api:2.0")),
            ("--image=shop/api:1.N", "shop/api:1.N", "shop/api:2.0", Ok("--image=shop/api:2.0")),
            ("sha256:ddN", "api:1@sha256:sha256:ddN", "api:1@sha256:abc", Ok("abc")),
            ("1.N", "api:1.N-ga", "api:2.0-ea", Err("-ga")),
            ("1.N", "api:v1.N", "api:2.0", Err("api:v")),
        ] {
            let found = value_for(wanted, sentinel, rendered, "N");
            assert_eq!(found.as_deref().map_err(String::as_str), want, "{sentinel} as {rendered}");
        }
    }
}

//! Which part of a marked value the comment is about, as the `1.0.0` of `VERSION=1.0.0`.

use std::ops::Range;

use tagwright_guest::Reference;
use tagwright_guest::syntax::is_tag;
use tagwright_layers::Image;
use tagwright_layers::helm::as_digest;

const CLOSERS: [char; 8] = [' ', '\n', '"', '\'', ',', ';', ')', '}'];
const OPENERS: [char; 6] = [' ', '\n', '"', '\'', '(', '='];
const TELLING_KEYS: [&str; 7] = ["digest", "image", "ref", "release", "repo", "tag", "version"];

/// The bytes that hold the `image`, `name`, `tag` or `digest`. None: nothing tells which they are.
pub(crate) fn find(text: &str, part: &str, image: Image) -> Option<Range<usize>> {
    let end = text.trim_end_matches(CLOSERS).len();
    let is_named = |word: &&str| part == "image" && image.is_under_any_registry(word);
    let named = text.rsplit(|c| OPENERS.contains(&c) || c != '}' && CLOSERS.contains(&c)).find(is_named);
    let word = match named {
        Some(word) => text.rfind(word).map(|start| start..start + word.len())?,
        None => last_value(text.get(..end)?)?..end,
    };
    let value = text.get(word.clone())?;
    // A scheme, or the name before a tag, stays as it is.
    let start = match (part, value.split('@').next()?.rsplit_once(':')) {
        ("tag", Some((name, _))) if image.is_under_any_registry(value) => name.len() + 1,
        ("digest", _) => value.find('@').map_or(0, |at| at + 1),
        _ => value.find("://").map_or(0, |at| at + "://".len()),
    };
    let (value, is_whole) = (value.get(start..)?, start == 0 && word.len() == text.len());
    let fits = match part {
        "tag" => value.split('@').next().is_some_and(is_tag) || as_digest(value).is_some(),
        "digest" => is_whole || as_digest(value).is_some(),
        // Alone, it may be a placeholder or a former name, which is replaced. A version is neither.
        _ => {
            image.is_under_any_registry(value)
                || is_whole && Reference::parse(value).is_ok() && !is_version(value)
        }
    };
    (fits || value.is_empty()).then_some(word.start + start..word.end)
}

/// Where the last word starts, if it is the whole text or the one value that the comment can mean.
fn last_value(text: &str) -> Option<usize> {
    let Some(start) = text.rfind(OPENERS).map(|at| at + 1) else { return Some(0) };
    let (before, value) = text.split_at(start);
    let key = before.trim_end_matches([' ', '"', '\'']).strip_suffix(['=', ':'])?.trim_end();
    let (others, key) = key.rsplit_once([' ', '\n', ',', '&', ';']).unwrap_or(("", key));
    // YAML joins the lines of a file of variables with spaces, and the comment is on the last of them.
    let is_line = before.get(others.len()..)?.starts_with([' ', '\n']) && !key.starts_with('-');
    let is_telling = is_version(value) || TELLING_KEYS.iter().any(|it| key.to_lowercase().contains(it));
    (!others.contains('=') || is_line && is_telling).then_some(start)
}

pub(crate) fn is_version(word: &str) -> bool {
    let (major, rest) = word.trim_start_matches('v').split_once('.').unwrap_or_default();
    major.parse::<u64>().is_ok() && rest.starts_with(|c: char| c.is_ascii_digit()) && !word.contains('/')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_marked_part_is_found() {
        let image = Image { normalized: "registry.example/api", written: "registry.example/api" };
        for (part, text, want) in [
            ("tag", "1.0.0", Some("1.0.0")),
            ("tag", "", Some("")),
            ("tag", "UI_VERSION=1.0.0", Some("1.0.0")),
            ("tag", r#"region = "eu" tag = "main""#, Some("main")),
            ("tag", "PORT=80 API=1.0.0", Some("1.0.0")),
            ("tag", "--set=image.tag=1.0.0", Some("1.0.0")),
            ("tag", "https://git.example/api?ref=v1.0.0", Some("v1.0.0")),
            ("tag", "${TAG:=1.0.0}", Some("1.0.0")),
            ("tag", "registry.example/api:1.0.0", Some("1.0.0")),
            ("tag", "registry.example/other:1.0.0", None),
            ("tag", "${TAG}", None),
            ("tag", "version 1.0.0 of it", None),
            ("tag", "--tag=1.0.0 --api-version=2", None),
            ("tag", "a=1.0.0,b=2.0.0", None),
            ("tag", "TAG=1.0.0 PORT=80", None),
            ("tag", "https://git.example/download/v1.0.0/crds.yaml", None),
            ("image", "--image=registry.example/api:1.0.0 --port=80", Some("registry.example/api:1.0.0")),
            ("image", "docker://registry.example/api:1.0.0", Some("registry.example/api:1.0.0")),
            ("image", "${REGISTRY}/api:1.0.0", Some("${REGISTRY}/api:1.0.0")),
            ("image", "placeholder", Some("placeholder")),
            ("image", "1.0.0", None),
            ("image", "IMAGE=registry.example/other:1", None),
            ("name", "REPOSITORY=registry.example/api", Some("registry.example/api")),
            ("digest", "DIGEST=", Some("")),
        ] {
            assert_eq!(find(text, part, image).map(|span| text.get(span).unwrap()), want, "{text}");
        }
    }
}

//! RFC 6901 JSON pointers.

use std::borrow::Cow;
use std::ops::Range;

/// The text of a file that is not YAML or JSON. No key is spelled so, since its `~` would be escaped.
pub const TEXT: &str = "/~text";

/// The pointer to some bytes of that text.
pub fn span(bytes: Range<usize>) -> String {
    format!("{TEXT}/{}-{}", bytes.start, bytes.end)
}

/// The bytes that such a pointer names.
pub fn as_span(pointer: &str) -> Option<Range<usize>> {
    let (start, end) = pointer.strip_prefix(TEXT)?.strip_prefix('/')?.split_once('-')?;
    Some(start.parse().ok()?..end.parse().ok()?).filter(|bytes| bytes.start <= bytes.end)
}

/// The pointer to a key or index under `parent`.
pub fn join(parent: &str, key: &str) -> String {
    if key.bytes().any(|byte| byte == b'~' || byte == b'/') {
        format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
    } else {
        [parent, "/", key].concat()
    }
}

/// The keys of a pointer, unescaped.
pub fn keys(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|key| unescape(key).into_owned())
}

/// The key that one part of a pointer stands for.
pub fn unescape(part: &str) -> Cow<'_, str> {
    if part.contains('~') { part.replace("~1", "/").replace("~0", "~").into() } else { part.into() }
}

/// The rest of `pointer` if it is `ancestor` or lies under it.
pub fn under<'a>(pointer: &'a str, ancestor: &str) -> Option<&'a str> {
    pointer.strip_prefix(ancestor).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_survive_escaping() {
        let pointer = join(&join("", "a/b"), "~1");
        assert_eq!(pointer, "/a~1b/~01");
        assert_eq!(keys(&pointer).collect::<Vec<_>>(), ["a/b", "~1"]);
    }

    #[test]
    fn no_key_is_taken_for_a_span() {
        assert_eq!(as_span(&span(3..8)), Some(3..8));
        for pointer in [TEXT, "/~text/8-3", "/~text/3-", "/~text/3-8/a", &join(&join("", "~text"), "3-8")] {
            assert_eq!(as_span(pointer), None, "{pointer}");
        }
    }

    #[test]
    fn an_ancestor_ends_at_a_key() {
        assert_eq!(under("/items/1/x", "/items/1"), Some("/x"));
        assert_eq!(under("/items/10", "/items/1"), None);
    }
}

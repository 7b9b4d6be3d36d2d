//! RFC 6901 JSON pointers.

use std::borrow::Cow;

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
    fn an_ancestor_ends_at_a_key() {
        assert_eq!(under("/items/1/x", "/items/1"), Some("/x"));
        assert_eq!(under("/items/10", "/items/1"), None);
    }
}

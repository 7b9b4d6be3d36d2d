//! Taking entries out.

use crate::check;

#[test]
#[rustfmt::skip]
fn an_entry_goes_with_its_lines() {
    check(&[
        ("key", "a: 1\n# stays\n«b:\n  c: 1 # goes\n→»\nd: 1\n", "/b", ""),
        ("item", "- a\n«- b: 1\n  c: 2\n→»- d\n", "/1", ""),
        ("first key of an item", "- «a: 1\n  →»b: 2\n", "/0/a", ""),
        ("first key, before a comment", "-« a: 1→»\n  # c\n  b: 2\n", "/0/a", ""),
        ("only key", "a:«→ {}» # c«\n  b: 1→»\n", "/a/b", ""),
        ("only item", "a:«\n- b→ []»\nc: 1\n", "/a/0", ""),
        ("only key of the document", "# c\n«a: 1→{}»\n", "/a", ""),
        ("no final line break", "a: 1«\nb: 2→»", "/b", ""),
        ("under a kept block", "a: |+\n  x\n«b: 1\n\n→»c: 1\n", "/b", ""),
        ("absent", "a: 1\n", "/b/c", ""),
        ("first in flow", "[«a, →»b]\n", "/0", ""),
        ("last in flow", "{ a: 1«, b: 2→» }\n", "/b", ""),
        ("only one in flow", "a: [«b→»]\n", "/a/0", ""),
        ("first in JSON", "{\n«  \"a\": 1,\n→»  \"b\": 2\n}\n", "/a", ""),
        ("last in JSON", "{\n  \"a\": 1«,\n  \"b\": 2→»\n}\n", "/b", ""),
    ]);
}

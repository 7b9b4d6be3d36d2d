//! A reference is its parts and nothing more, is safe in a URL, and stays the same image when it is
//! normalised or given another tag.
#![no_main]

use tagwright_syntax::{Reference, is_tag};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (text, tag) = input.split_once('\n').unwrap_or((input, "1"));
    let Ok(reference) = Reference::parse(text) else { return };
    let part = |sign, part: Option<&str>| part.map(|part| format!("{sign}{part}")).unwrap_or_default();
    assert_eq!(
        [reference.name(), &part(':', reference.tag()), &part('@', reference.digest())].concat(),
        text
    );
    assert!(text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-/:@[]".contains(&byte)));
    assert!(reference.path().split('/').all(|part| !matches!(part, "" | "." | "..")));

    let normal = reference.normalized();
    // The implied registry counts towards the 255 bytes of a name.
    if normal.len() <= 255 {
        let again = Reference::parse(&normal).unwrap();
        assert!(again.host().is_some() && again.tag().is_none());
        assert_eq!(again.normalized(), normal);
    }
    if is_tag(tag) {
        let updated = reference.with(tag, reference.digest());
        let updated = Reference::parse(&updated).unwrap();
        assert_eq!(updated.name(), reference.name());
        assert_eq!((updated.tag(), updated.digest()), (Some(tag), reference.digest()));
    }
});

//! Helm's keys and JSON pointers survive printing, file names stay inside their repository, and globs
//! match only under their fixed prefix.
#![no_main]

use tagwright_layers::{Key, Step};
use tagwright_syntax::glob::{self, Glob};
use tagwright_syntax::pointer;
use tagwright_syntax::repository::normalize_name;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (text, name) = input.split_once('\n').unwrap_or((input, ""));
    if let Ok(key) = Key::parse(text) {
        assert_eq!(Key::parse(&key.to_string()).as_ref(), Ok(&key));
        let steps = key.steps().iter().map(|step| match step {
            Step::Name(name) => name.clone(),
            Step::Index(index) => index.to_string(),
        });
        assert!(pointer::keys(&key.pointer()).eq(steps));
    }
    if let Some(normal) = normalize_name(text) {
        assert!(normal.is_empty() || normal.split('/').all(|part| !matches!(part, "" | "." | "..")));
        assert_eq!(
            normalize_name(&format!("a/{text}")).unwrap(),
            normalize_name(&format!("a/{normal}")).unwrap()
        );
    }
    let exact = Glob::new(&glob::escape(text)).unwrap();
    assert!(exact.matches(text));
    assert_eq!(exact.matches(name), name == text);
    if Glob::new(text).is_ok_and(|glob| glob.matches(name)) {
        assert!(name.starts_with(&glob::fixed_prefix(text)));
    }
});

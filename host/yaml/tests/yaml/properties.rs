//! What holds for every edit of generated documents.

use serde_json::{Value, json};
use tagwright_yaml::{File, LeaveOut};

use crate::generate::{Generator, pointers};
use crate::{edit, first, value};

const SEEDS: u64 = 500;

struct Case {
    generator: Generator,
    text: String,
    value: Value,
    pointer: String,
}

/// Generated files, each with the pointer of a value that `suits`.
fn cases(suits: fn(&Value) -> bool) -> impl Iterator<Item = Case> {
    (0..SEEDS).filter_map(move |seed| {
        let mut generator = Generator::new(seed);
        let (text, value) = generator.file();
        let suitable: Vec<_> =
            pointers(&value).into_iter().filter(|at| suits(value.pointer(at).unwrap())).collect();
        let pointer = generator.rng.choice(suitable)?;
        Some(Case { generator, text, value, pointer })
    })
}

/// Edits, and checks the value, the line ends, and that JSON stays JSON.
fn checked(text: &str, pointer: &str, new: Option<&Value>, expected: &Value) -> String {
    let context = format!("{pointer} = {new:?} in\n{text}");
    let after = edit(text, pointer, new).unwrap_or_else(|error| panic!("{error}: {context}"));
    assert_eq!(&value(&first(&after)), expected, "{context}");
    assert!(!text.contains('\r') || !after.replace("\r\n", "").contains('\n'), "{context}");
    let is_json = |text: &str| serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')).is_ok();
    assert!(!is_json(text) || is_json(&after), "{context}");
    if new.is_some() {
        assert_eq!(edit(&after, pointer, new).unwrap(), after, "{context}");
    }
    after
}

#[test]
fn generated_documents_read_as_their_value() {
    for case in cases(|_| true) {
        assert_eq!(value(&first(&case.text)), case.value, "{}", case.text);
    }
}

#[test]
fn setting_a_string_changes_no_byte_outside_its_scalar() {
    for Case { mut generator, text, mut value, pointer } in cases(Value::is_string) {
        let new = generator.string();
        *value.pointer_mut(&pointer).unwrap() = new.clone();
        let after = checked(&text, &pointer, Some(&new), &value);
        let span = first(&text).span(&pointer).unwrap();
        let before = &text[..span.start];
        let header = if before.ends_with('\n') { before.trim_end().rfind(['|', '>']) } else { None };
        let before = header.map_or(before.trim_end_matches(['\'', '"']), |at| &text[..at]);
        let rest = text[span.end..].trim_start_matches(['\'', '"']);
        assert!(after.starts_with(before) && after.ends_with(rest), "{pointer}\n{text}\n{after}");
    }
}

#[test]
fn changing_one_character_changes_one_byte() {
    for Case { mut generator, text, mut value, pointer } in cases(Value::is_string) {
        let place = value.pointer_mut(&pointer).unwrap();
        let mut new = place.as_str().unwrap().to_owned();
        let letters: Vec<_> =
            new.match_indices(|c: char| c.is_ascii_alphanumeric()).map(|(at, _)| at).collect();
        let Some(at) = generator.rng.choice(letters) else { continue };
        new.replace_range(at..=at, "Z");
        *place = json!(new);
        let after = checked(&text, &pointer, Some(&json!(new)), &value);
        let differing = text.bytes().zip(after.bytes()).filter(|(old, new)| old != new).count();
        assert_eq!((after.len(), differing), (text.len(), 1), "{pointer}\n{text}\n{after}");
    }
}

#[test]
fn any_value_replaces_any_other() {
    for Case { mut generator, text, mut value, pointer } in cases(|_| true) {
        let new = generator.value();
        *value.pointer_mut(&pointer).unwrap() = new.clone();
        checked(&text, &pointer, Some(&new), &value);
    }
}

#[test]
fn adding_only_inserts() {
    for Case { mut generator, text, mut value, pointer } in cases(|value| !value.is_string()) {
        let (new, parent) = (generator.value(), value.pointer_mut(&pointer).unwrap());
        let was_empty = pointers(parent).is_empty();
        let key = if let Value::Array(items) = parent {
            items.push(new.clone());
            (items.len() - 1).to_string()
        } else {
            parent["new"] = new.clone();
            "new".into()
        };
        let after = checked(&text, &format!("{pointer}/{key}"), Some(&new), &value);
        let mut bytes = after.bytes();
        assert!(
            was_empty || text.bytes().all(|old| bytes.any(|new| new == old)),
            "{pointer}\n{text}\n{after}"
        );
    }
}

#[test]
fn any_entry_can_be_removed() {
    for Case { text, mut value, pointer, .. } in cases(|_| true) {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        match value.pointer_mut(parent).unwrap() {
            Value::Array(items) => drop(items.remove(key.parse().unwrap())),
            map => drop(map.as_object_mut().unwrap().remove(key)),
        }
        checked(&text, &pointer, None, &value);
    }
}

#[test]
fn damaged_text_is_refused_or_edited_correctly() {
    for Case { mut generator, text, pointer, .. } in cases(|_| true) {
        let mut characters: Vec<char> = text.chars().collect();
        for _ in 0..generator.rng.usize(1..4) {
            let at = generator.rng.usize(..characters.len());
            characters[at] =
                generator.pick(&"\n\r\t -?:,[]{}#&*!|>'\"%\\é\u{feff}\0".chars().collect::<Vec<_>>());
        }
        let (text, new) = (String::from_iter(characters), generator.string());
        if let Err(error) = File::parse(&text) {
            assert!(error.line().is_some(), "{error} in {text:?}");
        } else if let Ok(after) = edit(&text, &pointer, Some(&new)) {
            assert_eq!(
                first(&after).get(&pointer, &[]).unwrap().unwrap().with_source_text(),
                new,
                "{text:?}"
            );
        }
    }
}

#[test]
fn a_wave_gives_the_value_of_its_edits_one_by_one() {
    for Case { mut generator, text, value: old, .. } in cases(|_| true) {
        let mut edits = Vec::new();
        for _ in 0..generator.rng.usize(2..6) {
            let pointer = generator.rng.choice(pointers(&old)).unwrap();
            edits.push(match old.pointer(&pointer).unwrap() {
                Value::Array(_) => (pointer + "/-", generator.value()),
                Value::Object(_) => {
                    (pointer + ["/new", "/new/a", "/new/b"][generator.rng.usize(..3)], generator.value())
                }
                _ => (pointer, generator.string()),
            });
        }
        let file = File::parse(&text).unwrap();
        let original = &file.documents()[0];
        let in_turn = edits.iter().try_fold(original.clone(), |it, (at, new)| it.set(at, &[], new));
        let at_once =
            original.set_all(&edits.iter().map(|(at, new)| (&**at, &[][..], new)).collect::<Vec<_>>());
        let written = |it| value(&first(&file.render(&[(0, it)].into()).unwrap()));
        assert_eq!(at_once.ok().map(written), in_turn.ok().map(written), "{edits:?} in\n{text}");
    }
}

#[test]
fn a_wave_of_replacements_gives_the_bytes_of_its_edits_one_by_one() {
    for Case { mut generator, text, value, .. } in cases(Value::is_string) {
        let strings = pointers(&value).into_iter().filter(|at| value.pointer(at).unwrap().is_string());
        let edits: Vec<_> = strings.map(|at| (at, json!(format!("1.{}", generator.rng.u8(..))))).collect();
        let file = File::parse(&text).unwrap();
        let original = &file.documents()[0];
        let in_turn = edits.iter().fold(original.clone(), |it, (at, new)| it.set(at, &[], new).unwrap());
        let at_once =
            original.set_all(&edits.iter().map(|(at, new)| (&**at, &[][..], new)).collect::<Vec<_>>());
        let [at_once, in_turn] =
            [at_once.unwrap(), in_turn].map(|it| file.render(&[(0, it)].into()).unwrap());
        assert_eq!(at_once, in_turn);
    }
}

#[test]
fn an_excerpt_is_the_value_without_what_is_left_out() {
    for Case { text, mut value, pointer, .. } in cases(|_| true) {
        let leave_out = LeaveOut { pointers: std::slice::from_ref(&pointer), above_bytes: 0 };
        let excerpt = first(&text).excerpt("", &[], leave_out).unwrap().unwrap();
        let is_left_out = !pointers(value.pointer(&pointer).unwrap()).is_empty();
        match value.pointer_mut(&pointer).unwrap() {
            Value::Array(items) => items.clear(),
            Value::Object(map) => map.clear(),
            _ => {}
        }
        assert_eq!(serde_json::from_str::<Value>(&excerpt.json).unwrap(), value, "{pointer} in\n{text}");
        assert_eq!(excerpt.left_out.contains(&pointer), is_left_out);
    }
}

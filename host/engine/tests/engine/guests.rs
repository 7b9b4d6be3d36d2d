//! Components made from a few lines of WAT, for behaviour that the SDK would never allow.

use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};
use wit_parser::Resolve;

const WIT: &str = include_str!("../../wit/policy.wit");

/// A strategy whose `rank` runs `body`, which leaves the address of its result. Memory starts out
/// zeroed, so address 0 is an empty ranking; the first two pages are the body's own.
pub(crate) fn strategy(fields: &str, body: &str) -> Vec<u8> {
    let rank = format!(
        r#"(func $rank (export "tagwright:policy/ordering@0.1.1#rank") (param i32) (result i32) {body})"#
    );
    component(WIT, "strategy", &format!("{fields} {rank}"))
}

/// A strategy that ranks the tags with these indexes, as better than the current one.
pub(crate) fn ranking(indexes: &[u32]) -> Vec<u8> {
    let stores = indexes
        .iter()
        .enumerate()
        .map(|(n, index)| format!("(i32.store (i32.const {}) (i32.const {index}))", 128 + 8 * n));
    let list = format!(
        "(i32.store (i32.const 68) (i32.const 128)) (i32.store (i32.const 72) (i32.const {}))",
        indexes.len()
    );
    strategy("", &format!("{} {list} i32.const 64", stores.collect::<String>()))
}

/// A gate whose `check` runs `body`, which leaves the address of its result. Address 0 is no verdicts.
pub(crate) fn gate(body: &str) -> Vec<u8> {
    gate_with("", body)
}

pub(crate) fn gate_with(fields: &str, body: &str) -> Vec<u8> {
    let check = format!(
        r#"(func (export "tagwright:policy/admission@0.1.1#check") (param i32) (result i32) {body})"#
    );
    component(WIT, "gate", &format!("{fields} {check}"))
}

/// A strategy that does nothing wrong but to be built for another version of the interface.
pub(crate) fn for_version(version: &str) -> Vec<u8> {
    let rank = format!(
        r#"(func (export "tagwright:policy/ordering@{version}#rank") (param i32) (result i32) i32.const 0)"#
    );
    component(&WIT.replace("@0.1.1;", &format!("@{version};")), "strategy", &rank)
}

/// A writer that finds the tag `1.0.0`, and answers every change with one edit.
pub(crate) fn writer(document: Document, pointer: &str, json: &str) -> Vec<u8> {
    editing(&[], &[(document, pointer, json)])
}

/// The same with a description, and any number of edits.
pub(crate) fn editing(description: &[(&str, &str)], edits: &[(Document, &str, &str)]) -> Vec<u8> {
    let mut memory = Memory::default();
    let place = [
        memory.text("place"),
        memory.location(Document::Input(0), ""),
        vec![1],
        memory.text("1.0.0"),
        vec![0; 5],
    ];
    let edit = |&(document, pointer, json): &(Document, &str, &str)| {
        [memory.location(document, pointer), vec![1], memory.text(json)].concat()
    };
    let all: Vec<_> = edits.iter().flat_map(edit).collect();
    let [located, written] = [(place.concat(), 1), (all, edits.len())].map(|(records, count)| {
        let list = memory.words(&records);
        memory.words(&[0, list, count as u32])
    });
    let fields = memory.describe(description) + &memory.segment();
    writer_of(&fields, &format!("i32.const {located}"), &format!("i32.const {written}"))
}

/// The cases of a stop.
pub(crate) const HELD: u32 = 0;
pub(crate) const REFUSED: u32 = 1;
pub(crate) const FAILED: u32 = 2;

/// A listing writer that answers every call with one stop.
pub(crate) fn stopping(description: &[(&str, &str)], stop: u32, code: &str, message: &str) -> Vec<u8> {
    let mut memory = Memory::default();
    let body = memory.stop(stop, code, message);
    answering(&(memory.describe(description) + &memory.segment()), &body)
}

/// A listing writer that crashes in every call.
pub(crate) fn crashing(description: &[(&str, &str)]) -> Vec<u8> {
    let mut memory = Memory::default();
    answering(&(memory.describe(description) + &memory.segment()), "unreachable")
}

fn answering(fields: &str, body: &str) -> Vec<u8> {
    let export = |(interface, name)| {
        format!(
            r#"(func (export "tagwright:policy/{interface}@0.1.1#{name}") (param i32) (result i32) {body})"#
        )
    };
    let exports =
        [("mapping", "expand"), ("mapping", "locate"), ("mapping", "write"), ("inventory", "dependencies")];
    component(WIT, "listing-writer", &format!("{fields} {}", exports.map(export).concat()))
}

/// A writer with these bodies for `locate` and `write`.
pub(crate) fn writer_of(fields: &str, locate: &str, write: &str) -> Vec<u8> {
    let export = |(name, body)| {
        format!(r#"(func (export "tagwright:policy/mapping@0.1.1#{name}") (param i32) (result i32) {body})"#)
    };
    let exports = [("expand", "i32.const 0"), ("locate", locate), ("write", write)].map(export).concat();
    component(WIT, "writer", &format!("{fields} {exports}"))
}

#[derive(Clone, Copy)]
pub(crate) enum Document {
    Input(u32),
    /// A repository and a name.
    File(&'static str, &'static str),
}

/// Values laid out as the canonical ABI reads them, from address 64.
#[derive(Default)]
pub(crate) struct Memory(Vec<u8>);

impl Memory {
    fn bytes(&mut self, bytes: &[u8]) -> u32 {
        let address = 64 + self.0.len() as u32;
        self.0.extend(bytes);
        self.0.resize(self.0.len().next_multiple_of(4), 0);
        address
    }

    pub(crate) fn words(&mut self, words: &[u32]) -> u32 {
        self.bytes(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
    }

    pub(crate) fn text(&mut self, text: &str) -> Vec<u32> {
        vec![self.bytes(text.as_bytes()), text.len() as u32]
    }

    pub(crate) fn location(&mut self, document: Document, pointer: &str) -> Vec<u32> {
        let document = match document {
            Document::Input(input) => vec![0, input, 0, 0, 0, 0, 0, 0],
            Document::File(url, name) => {
                [vec![1], self.text(url), self.text(""), self.text(name), vec![0]].concat()
            }
        };
        [document, self.text(pointer), vec![0, 0]].concat()
    }

    /// The body of a function that returns a stop.
    pub(crate) fn stop(&mut self, stop: u32, code: &str, message: &str) -> String {
        let result = [vec![1, stop], self.text(code), self.text(message), vec![0; 16]].concat();
        format!("i32.const {}", self.words(&result))
    }

    /// The function that gives a description.
    fn describe(&mut self, pairs: &[(&str, &str)]) -> String {
        let texts: Vec<_> =
            pairs.iter().flat_map(|(key, value)| [key, value]).flat_map(|it| self.text(it)).collect();
        let list = self.words(&texts);
        describe("0.1.1", self.words(&[list, pairs.len() as u32]))
    }

    pub(crate) fn segment(&self) -> String {
        format!(
            r#"(data (i32.const 64) "{}")"#,
            self.0.iter().map(|byte| format!("\\{byte:02x}")).collect::<String>()
        )
    }
}

fn describe(version: &str, address: u32) -> String {
    format!(r#"(func (export "tagwright:policy/about@{version}#describe") (result i32) i32.const {address})"#)
}

pub(crate) fn component(wit: &str, world: &str, fields: &str) -> Vec<u8> {
    let version = wit.split_once("tagwright:policy@").unwrap().1.split_once(';').unwrap().0;
    let describe = if fields.contains("#describe") { String::new() } else { describe(version, 0) };
    let mut module = wat::parse_str(format!(
        r#"(module {fields}
            (memory (export "memory") 8)
            (global $next (mut i32) (i32.const 131072))
            (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32)
                global.get $next
                (global.set $next (i32.and (i32.add (global.get $next) (i32.add (local.get 3) (i32.const 7))) (i32.const -8))))
            {describe})"#
    ))
    .unwrap();
    let mut resolve = Resolve::new();
    let package = resolve.push_str("policy.wit", wit).unwrap();
    let world = resolve.select_world(&[package], Some(world)).unwrap();
    embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8).unwrap();
    ComponentEncoder::default().module(&module).unwrap().validate(true).encode().unwrap()
}

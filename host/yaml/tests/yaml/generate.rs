//! Random documents in mixed styles, each with the value that it must read as.

use fastrand::Rng;
use serde_json::{Map, Value, json};

const INLINE: &[(&str, &str)] = &[
    ("1.2.3", "1.2.3"),
    ("app:v1", "app:v1"),
    ("é 配置", "é 配置"),
    ("'it''s'", "it's"),
    ("''", ""),
    ("\"a\\tb\\u00e9\\n\"", "a\tbé\n"),
    ("!!str 1.10", "1.10"),
    ("&s x", "x"),
    ("one\n^two", "one two"),
    ("'one\n\n^two'", "one\ntwo"),
    ("\"one\\\n^\\ two\n^three\"", "one two three"),
];
const BLOCK: &[(&str, &str, &str)] = &[
    ("|", "^a: 1\n\n^  b\n", "a: 1\n\n  b\n"),
    ("|-", "^# text\n", "# text"),
    ("|+", "^x\n\n", "x\n\n"),
    (">", "^one\n^two\n\n^three\n^ four\n", "one two\nthree\n four\n"),
    (">-", "\n^x\n", "\nx"),
];
const STRINGS: &str = "2.0.0|1.10|no||a, b|it's \"so\"|x: y #z|é🚀|one too|one\ntwo\n|one\n\n two| lead|tail |\n|x\n\n\n|\ttab|\u{7}\r|- [";

pub(crate) struct Generator {
    pub(crate) rng: Rng,
    step: usize,
}

impl Generator {
    pub(crate) fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self { step: rng.usize(2..5), rng }
    }

    pub(crate) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.rng.choice(choices).unwrap().clone()
    }

    pub(crate) fn string(&mut self) -> Value {
        self.pick(&STRINGS.split('|').collect::<Vec<_>>()).into()
    }

    pub(crate) fn value(&mut self) -> Value {
        match self.rng.u8(..8) {
            0 => json!({"p": self.value(), "q r": self.string()}),
            1 => json!([self.value(), self.string()]),
            2 => self.pick(&[json!(null), json!(true), json!(7), json!({}), json!([])]),
            _ => self.string(),
        }
    }

    /// A text and the value of its first document.
    pub(crate) fn file(&mut self) -> (String, Value) {
        let (body, value) = self.block(true, 0, 3);
        let mut text = match self.rng.u8(..8) {
            0 => {
                serde_json::to_string_pretty(&value).unwrap().replace("  ", "\t").replace("\\n\tb", "\\n  b")
            }
            1 => value.to_string(),
            _ => {
                let head = self.pick(&["", "", "# é\n", "--- # c\n", "%YAML 1.1\n---\n"]);
                [head, &body, self.pick(&["", "", "# end\n", "...\n", "---\nnext: 1\n"])].concat()
            }
        };
        if !text.contains(['|', '>']) && self.rng.bool() {
            text.truncate(text.trim_end().len());
        }
        if self.rng.u8(..4) == 0 {
            text = text.replace('\n', "\r\n");
        }
        (self.pick(&["", "", "\u{feff}"]).to_owned() + &text, value)
    }

    fn comment(&mut self) -> &'static str {
        self.pick(&["", "", "", " # c: [é", "  "])
    }

    fn block(&mut self, is_map: bool, column: usize, depth: usize) -> (String, Value) {
        let (mut text, mut entries) = (String::new(), Map::new());
        for key in ["items", "b", "c"].into_iter().take(self.rng.usize(1..4)) {
            let (rest, value) = self.after_indicator(is_map, column, depth);
            text += &format!("{:column$}{}{rest}", "", if is_map { format!("{key}:") } else { "-".into() });
            if !rest.ends_with("\n\n") {
                text += self.pick(&["", "", "", "\n", "# between\n"]);
            }
            entries.insert(key.into(), value);
        }
        (text, if is_map { entries.into() } else { entries.into_values().collect() })
    }

    fn after_indicator(&mut self, after_key: bool, column: usize, depth: usize) -> (String, Value) {
        let (comment, deeper) = (self.comment(), " ".repeat(column + self.step));
        match self.rng.u8(..if depth == 0 { 5 } else { 10 }) {
            0 => (format!("{comment}\n"), Value::Null),
            1 => {
                let (header, lines, value) = self.pick(BLOCK);
                (format!(" {header}{comment}\n{}", lines.replace('^', &deeper)), value.into())
            }
            2..6 => {
                let (text, value) = self.flow(depth.min(2), &deeper);
                (format!(" {text}{comment}\n"), value)
            }
            _ => {
                let is_map = self.rng.bool();
                let offset = if after_key && !is_map && self.rng.bool() { 0 } else { self.step };
                let (text, value) = self.block(is_map, column + offset, depth - 1);
                let is_compact = !after_key && self.rng.bool();
                (if is_compact { text[column + 1..].to_owned() } else { format!("{comment}\n{text}") }, value)
            }
        }
    }

    fn flow(&mut self, depth: usize, indentation: &str) -> (String, Value) {
        if depth == 0 || self.rng.u8(..3) > 0 {
            let (text, value) = self.pick(INLINE);
            return (text.replace('^', indentation), value.into());
        }
        let (is_map, is_spread) = (self.rng.bool(), self.rng.bool());
        let (mut text, mut entries) = (String::new(), Map::new());
        let count = self.rng.usize(..4);
        for (i, key) in ["a", "b", "c"].into_iter().take(count).enumerate() {
            let (entry, value) = self.flow(depth - 1, indentation);
            let comma = if i + 1 < count || self.rng.u8(..4) == 0 { "," } else { "" };
            let space = if is_spread { format!("{}\n{indentation}", self.comment()) } else { " ".into() };
            text +=
                &format!("{space}{}{entry}{comma}", if is_map { format!("{key}: ") } else { String::new() });
            entries.insert(key.into(), value);
        }
        text += &if is_spread { format!("\n{indentation}") } else { String::new() };
        if is_map {
            (format!("{{{text}}}"), entries.into())
        } else {
            (format!("[{text}]"), entries.into_values().collect())
        }
    }
}

/// The pointer of every value below the root.
pub(crate) fn pointers(value: &Value) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(map) => map.iter().map(|(key, child)| (format!("/{key}"), child)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(i, child)| (format!("/{i}"), child)).collect(),
        _ => Vec::new(),
    };
    let with_descendants = |(at, child): (String, &Value)| {
        pointers(child)
            .into_iter()
            .chain([String::new()])
            .map(|rest| format!("{at}{rest}"))
            .collect::<Vec<_>>()
    };
    children.into_iter().flat_map(with_descendants).collect()
}

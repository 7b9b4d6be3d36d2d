//! Paths in the syntax of Helm's `--set`: `a.b[1].c\.d`.

use std::fmt;

use serde_json::{Value, json};
use tagwright_guest::syntax::pointer;
use tagwright_guest::{Problem, Rule};

// Helm's own limits.
const MAX_DEPTH: usize = 30;
const MAX_INDEX: usize = 65_536;

/// A path from the root of a document. The default is the root.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Key(Vec<Step>);

/// One part of a [`Key`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// Into a map.
    Name(String),
    /// Into a list.
    Index(usize),
}

impl Key {
    /// Parses one path. The error says what is wrong with it.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let mut steps = Vec::new();
        let mut chars = text.chars().peekable();
        loop {
            let mut name = String::new();
            while let Some(c) = chars.next_if(|c| !matches!(c, '.' | '[')) {
                name.push(match c {
                    '\\' => chars.next().ok_or("it ends in `\\`")?,
                    '=' | ',' => return Err("`=` and `,` in a name need a `\\` before them"),
                    c => c,
                });
            }
            if name.is_empty() {
                return Err("a name in it is empty");
            }
            steps.push(Step::Name(name));
            while chars.next_if_eq(&'[').is_some() {
                let digits: String = std::iter::from_fn(|| chars.next_if(char::is_ascii_digit)).collect();
                let index = digits.parse().ok().filter(|i| *i <= MAX_INDEX && chars.next() == Some(']'));
                steps.push(Step::Index(index.ok_or("an index is a number up to 65536 between `[` and `]`")?));
            }
            match chars.next() {
                _ if steps.len() > MAX_DEPTH => return Err("it is more than 30 levels deep"),
                None => return Ok(Self(steps)),
                Some('.') => {}
                Some(_) => return Err("an index is followed by `.`, `[` or the end"),
            }
        }
    }

    /// The comma-separated paths of a setting; none if it is unset.
    pub fn of_setting(rule: &Rule, setting: &str) -> Result<Vec<Self>, Problem> {
        let mut escaped = false;
        let separates = |c| {
            let separates = c == ',' && !escaped;
            escaped = c == '\\' && !escaped;
            separates
        };
        let parse = |text| {
            Self::parse(text).map_err(|why| {
                Problem::invalid_setting(setting, format!("`{text}` in `{setting}` is no path: {why}"))
                    .help("write it as for Helm's --set, such as `jobs[1].example\\.com/tag`")
            })
        };
        let mut keys = Vec::new();
        for text in rule.get(setting).unwrap_or_default().split(separates).map(str::trim) {
            if !text.is_empty() {
                keys.push(parse(text)?);
            }
        }
        Ok(keys)
    }

    /// The key under this one.
    #[must_use]
    pub fn child(&self, name: &str) -> Self {
        self.then(Step::Name(name.to_owned()))
    }

    /// One step further.
    #[must_use]
    pub fn then(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    /// The key that `rest` leads to from this one.
    #[must_use]
    pub fn join(&self, rest: &Self) -> Self {
        Self([self.steps(), rest.steps()].concat())
    }

    /// The value at this key, with maps made on the way. None: a list lacks the item.
    pub fn make<'a>(&self, json: &'a mut Value) -> Option<&'a mut Value> {
        self.0.iter().try_fold(json, |json, step| match step {
            Step::Index(index) => json.get_mut(index),
            Step::Name(name) => {
                if !json.is_object() {
                    *json = json!({});
                }
                Some(json.as_object_mut()?.entry(name).or_insert(Value::Null))
            }
        })
    }

    /// The first `depth` steps.
    #[must_use]
    pub fn prefix(&self, depth: usize) -> Self {
        Self(self.0.iter().take(depth).cloned().collect())
    }

    /// The map or list that holds this.
    #[must_use]
    pub fn parent(&self) -> Self {
        self.prefix(self.0.len().saturating_sub(1))
    }

    /// The rest of this key if it lies under `ancestor`.
    pub fn under(&self, ancestor: &Self) -> Option<Self> {
        self.0.strip_prefix(ancestor.0.as_slice()).map(Self::from)
    }

    /// Its parts, from the root.
    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    /// Its last part, unless that is an index.
    pub fn name(&self) -> Option<&str> {
        match self.0.last()? {
            Step::Name(name) => Some(name),
            Step::Index(_) => None,
        }
    }

    /// The same path as a JSON pointer.
    pub fn pointer(&self) -> String {
        self.0.iter().fold(String::new(), |parent, step| match step {
            Step::Name(name) => pointer::join(&parent, name),
            Step::Index(index) => format!("{parent}/{index}"),
        })
    }
}

impl From<&[Step]> for Key {
    fn from(steps: &[Step]) -> Self {
        Self(steps.to_vec())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (depth, step) in self.0.iter().enumerate() {
            match step {
                Step::Index(index) => write!(f, "[{index}]")?,
                Step::Name(name) => {
                    f.write_str(if depth == 0 { "" } else { "." })?;
                    for c in name.chars() {
                        write!(f, "{}{c}", if ".[=,\\".contains(c) { "\\" } else { "" })?;
                    }
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_parse_and_print_as_for_set() {
        for (text, pointer) in [
            ("image.tag", "/image/tag"),
            ("a[1].b", "/a/1/b"),
            ("a[0][2]", "/a/0/2"),
            (r"pod.acme\.io/rev", "/pod/acme.io~1rev"),
            (r"a\[0]\,\=\\", r"/a[0],=\"),
        ] {
            let key = Key::parse(text).unwrap();
            assert_eq!((key.pointer().as_str(), key.to_string().as_str()), (pointer, text));
        }
    }

    #[test]
    fn broken_paths_are_rejected() {
        let deep = ["a"; 31].join(".");
        for text in
            ["", "a.", ".a", "a..b", "a[", "a[x]", "a[-1]", "a[65537]", "a[0]b", "[0]", "a=b", "a\\", &deep]
        {
            assert!(Key::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_setting_splits_at_unescaped_commas() {
        let rule = Rule::new("a", "registry.example/a").with("path", r"a.b, c\,d,e\\,f,");
        let keys = Key::of_setting(&rule, "path").unwrap();
        assert_eq!(keys.iter().map(Key::pointer).collect::<Vec<_>>(), ["/a/b", "/c,d", r"/e\", "/f"]);
    }
}

//! A Helm repository's `index.yaml`, read as a stream of events, since a tree of it would take
//! twenty times its size.

use std::borrow::Cow;
use std::collections::BTreeMap;

use granit_parser::{Event, Parser, ScalarStyle, StrInput};
use serde::{Deserialize, Serialize};

/// The versions of each chart.
pub(crate) type Entries = BTreeMap<String, Vec<Entry>>;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) version: String,
    /// The first of its `urls`, which is the one that Helm takes.
    pub(crate) url: String,
    /// Empty if the index gives none.
    pub(crate) digest: String,
    /// When it was added, in RFC 3339. Empty if the index does not say.
    pub(crate) created: String,
}

/// None if this is no index.
pub(crate) fn parse(text: &str) -> Option<Entries> {
    let options = granit_parser::options! { emit_comments: false };
    let mut reader = Reader(Parser::new_from_str_with_options(text.trim_start_matches('\u{feff}'), options));
    let (mut entries, mut is_index) = (Entries::new(), false);
    let root = reader.node()?;
    reader.fields(root, |reader, key, value| {
        if key != "entries" {
            return reader.skip(value);
        }
        is_index = true;
        reader.fields(value, |reader, name, versions| {
            let known = entries.entry(name.to_owned()).or_default();
            reader.items(versions, |reader, version| {
                known.extend(Some(reader.entry(version)?).filter(|entry| !entry.url.is_empty()));
                Some(())
            })
        })
    })?;
    is_index.then_some(entries)
}

/// The start of a value, or the end of a list or map.
enum Node<'a> {
    Text(Cow<'a, str>),
    Map,
    List,
    End,
}

/// Each method takes a node that has begun, and reads to its end. None means broken YAML.
struct Reader<'a>(Parser<'a, StrInput<'a>>);

impl<'a> Reader<'a> {
    fn node(&mut self) -> Option<Node<'a>> {
        loop {
            return Some(match self.0.next()?.ok()?.0 {
                Event::Scalar { value, style: ScalarStyle::Plain { implicit, .. }, .. }
                    if implicit || value == "null" || value == "~" =>
                {
                    Node::Text("".into())
                }
                Event::Scalar { value, .. } => Node::Text(value),
                // Helm writes no aliases. This is no version, and matches no digest.
                Event::Alias { .. } => Node::Text("*".into()),
                Event::MappingStart { .. } => Node::Map,
                Event::SequenceStart { .. } => Node::List,
                Event::MappingEnd { .. } | Event::SequenceEnd { .. } => Node::End,
                _ => continue,
            });
        }
    }

    fn skip(&mut self, mut node: Node<'a>) -> Option<()> {
        let mut depth = 0_usize;
        loop {
            match node {
                Node::Map | Node::List => depth += 1,
                Node::End => depth = depth.checked_sub(1)?,
                Node::Text(_) => {}
            }
            if depth == 0 {
                return Some(());
            }
            node = self.node()?;
        }
    }

    fn text(&mut self, node: Node<'a>) -> Option<Cow<'a, str>> {
        match node {
            Node::Text(text) => Some(text),
            other => self.skip(other).map(|()| "".into()),
        }
    }

    fn items(
        &mut self,
        node: Node<'a>,
        mut each: impl FnMut(&mut Self, Node<'a>) -> Option<()>,
    ) -> Option<()> {
        if !matches!(node, Node::List) {
            return self.skip(node);
        }
        loop {
            match self.node()? {
                Node::End => return Some(()),
                item => each(self, item)?,
            }
        }
    }

    fn fields(
        &mut self,
        node: Node<'a>,
        mut each: impl FnMut(&mut Self, &str, Node<'a>) -> Option<()>,
    ) -> Option<()> {
        if !matches!(node, Node::Map) {
            return self.skip(node);
        }
        loop {
            let key = match self.node()? {
                Node::End => return Some(()),
                key => self.text(key)?,
            };
            let value = self.node()?;
            each(self, &key, value)?;
        }
    }

    fn entry(&mut self, node: Node<'a>) -> Option<Entry> {
        let mut entry = Entry::default();
        self.fields(node, |reader, key, value| {
            match key {
                "version" => entry.version = reader.text(value)?.into_owned(),
                "digest" => entry.digest = reader.text(value)?.into_owned(),
                "created" => entry.created = reader.text(value)?.into_owned(),
                "urls" => reader.items(value, |reader, url| {
                    let url = reader.text(url)?;
                    if entry.url.is_empty() {
                        entry.url = url.into_owned();
                    }
                    Some(())
                })?,
                _ => reader.skip(value)?,
            }
            Some(())
        })?;
        Some(entry)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(version: &str, url: &str, digest: &str) -> Entry {
        Entry { created: String::new(), version: version.into(), url: url.into(), digest: digest.into() }
    }

    #[test]
    fn only_an_entrys_own_fields_count() {
        let text = "
apiVersion: v1
entries:
  api:
  - annotations: {version: 9.9.9, urls: [wrong]}
    dependencies:
    - {name: redis, version: 7.x}
    digest: abc
    urls: [first.tgz, second.tgz]
    version: 1.10
  - {version: 0.9.0, digest: null, urls: [old.tgz]}
  - {version: 0.8.0}
  -
  empty:
generated: now
";
        let entries = parse(text).unwrap();
        assert_eq!(entries["api"], [entry("1.10", "first.tgz", "abc"), entry("0.9.0", "old.tgz", "")]);
        assert_eq!(entries["empty"], []);
    }

    #[test]
    fn json_is_an_index_too() {
        let entries = parse(r#"{"entries":{"api":[{"version":"1.0.0","urls":["a.tgz"]}]}}"#).unwrap();
        assert_eq!(entries["api"], [entry("1.0.0", "a.tgz", "")]);
    }

    #[test]
    fn a_login_page_or_a_broken_file_is_none() {
        for text in ["", "<html>Log in</html>", "error: denied", "entries: {api: [{version: 1", "- entries"] {
            assert!(parse(text).is_none(), "{text}");
        }
    }
}

//! Builds a [`Tree`] from the parser's events.
//!
//! The parser's spans leave out indicators, anchors and empty nodes, so a cursor follows it through the text.

use std::iter::repeat_n;

use granit_parser::{Event, Parser, ScalarStyle, Span, StructureStyle};

use crate::error::Error;
use crate::explain;
use crate::layout;
use crate::limits::{BYTES_PER_VALUE, MAX_ALIAS_EXPANSION, MAX_DEPTH};
use crate::resolve;
use crate::text::{self, SPACE};
use crate::tree::{Collection, Form, Id, Kind, Node, Scalar, Style, Tag, Tree};

/// Parses one document.
pub(crate) fn tree(text: String, first_line: usize) -> Result<Tree, Error> {
    tree_of_file(text, first_line, &mut 0)
}

/// Parses one document of several. `expanded` counts the values that the file's aliases stand for.
pub(crate) fn tree_of_file(text: String, first_line: usize, expanded: &mut usize) -> Result<Tree, Error> {
    let mut builder = Builder {
        text: &text,
        first_line,
        cursor: 0,
        nodes: Vec::with_capacity(text.len().min(4096) / 8),
        open: Vec::new(),
        anchors: Vec::new(),
        expanded,
    };
    let options = granit_parser::options! { emit_comments: false, block_scalar_eof_without_line_feed: true };
    let masked = masked_json(&text);
    for event in Parser::new_from_str_with_options(masked.as_deref().unwrap_or(&text), options) {
        let (mut event, span) = event.map_err(|error| explain::syntax_error(&text, first_line, &error))?;
        if let (Some(_), Event::Scalar { value, .. }) = (&masked, &mut event)
            && let Ok(unmasked) = serde_json::from_str::<String>(span.slice(&text).unwrap_or_default())
        {
            *value = unmasked.into();
        }
        builder.take(event, span)?;
    }
    if builder.nodes.is_empty() {
        builder.scalar("", Style::Plain, 0, None, 0)?;
    }
    let mut nodes = builder.nodes;
    nodes.shrink_to_fit();
    let tree = Tree::new(text, nodes, first_line);
    tree.check_merges()?;
    Ok(tree)
}

/// For JSON with characters that YAML allows only as escapes: the text with a letter for each of their bytes.
fn masked_json(text: &str) -> Option<String> {
    let is_barred = |c: char| c >= '\u{7f}' && resolve::needs_escape(c);
    if !text.trim_start().starts_with(['{', '[']) || !text.contains(is_barred) || !layout::is_json(text) {
        return None;
    }
    let mask = |c: char| if is_barred(c) { repeat_n('x', c.len_utf8()) } else { repeat_n(c, 1) };
    Some(text.chars().flat_map(mask).collect())
}

/// How large a node is once its aliases are expanded.
#[derive(Clone, Copy)]
struct Size {
    values: usize,
    depth: usize,
}

struct Open {
    id: Id,
    anchor: usize,
    size: Size,
}

struct Builder<'a> {
    text: &'a str,
    first_line: usize,
    /// The end of the last token taken.
    cursor: usize,
    nodes: Vec<Node>,
    open: Vec<Open>,
    /// Finished nodes by the parser's anchor number.
    anchors: Vec<Option<(Id, Size)>>,
    expanded: &'a mut usize,
}

impl Builder<'_> {
    fn take(&mut self, event: Event<'_>, span: Span) -> Result<(), Error> {
        let range = span.byte_range().unwrap_or_default();
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_missing = matches!(style, ScalarStyle::Plain { implicit: true, .. });
                let style = match style {
                    ScalarStyle::SingleQuoted { .. } => Style::Single,
                    ScalarStyle::DoubleQuoted { .. } => Style::Double,
                    ScalarStyle::Literal { .. } => Style::Literal,
                    ScalarStyle::Folded { .. } => Style::Folded,
                    _ => Style::Plain,
                };
                self.scalar(if is_missing { "" } else { &value }, style, anchor_id, tag.as_deref(), range.end)
            }
            Event::Alias { anchor_id, .. } => self.alias(anchor_id, range.end),
            Event::SequenceStart { style, anchor_id, tag, .. } => {
                self.open(false, style, anchor_id, tag.is_some())
            }
            Event::MappingStart { style, anchor_id, tag, .. } => {
                self.open(true, style, anchor_id, tag.is_some())
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.close(),
            Event::DocumentStart { .. } if !self.nodes.is_empty() => Err(self.locate(
                Error::new("a second document starts without `---` on a line of its own"),
                range.start,
            )),
            _ => Ok(()),
        }
    }

    fn locate(&self, error: Error, at: usize) -> Error {
        error.at(self.first_line + text::count_breaks(text::slice(self.text, 0..at)))
    }

    fn next_token(&self) -> usize {
        text::next_token(self.text, self.cursor)
    }

    /// Moves past the next token if it is this character.
    fn eat(&mut self, indicator: u8) -> Option<usize> {
        let at = self.next_token();
        (text::byte(self.text, at) == Some(indicator)).then(|| {
            self.cursor = at + 1;
            at
        })
    }

    fn eat_marker(&mut self, marker: &str) -> Option<usize> {
        let at = self.next_token();
        text::starts_with_marker(text::from(self.text, at), marker).then(|| {
            self.cursor = at + marker.len();
            at
        })
    }

    /// Moves past what introduces the next node, and returns where that starts.
    fn eat_indicator(&mut self) -> Option<usize> {
        let Some(parent) = self.open.last().map(|open| &self.nodes[open.id]) else {
            while self.eat(b'%').or_else(|| self.eat_marker("...")).is_some() {
                self.cursor = text::line_end(self.text, self.cursor);
            }
            return self.eat_marker("---");
        };
        let (is_map, in_block) = (parent.is_map(), parent.form() == Some(Form::Block));
        if is_map && parent.children().len() % 2 == 1 {
            return self.eat(b':');
        }
        if !in_block {
            self.eat(b',');
        }
        match (is_map, in_block) {
            (true, _) => self.eat_marker("?"),
            (false, true) => self.eat(b'-'),
            (false, false) => None,
        }
    }

    fn eat_property(&mut self) {
        let at = self.next_token();
        let rest = text::from(self.text, at);
        let length = match rest.starts_with("!<") {
            true => rest.find('>').map(|found| found + 1),
            false => rest.find(|c| SPACE.contains(&c) || ",[]{}".contains(c)),
        };
        self.cursor = at + length.unwrap_or(rest.len());
    }

    /// Adds a node that starts at the next token, after its indicator and properties.
    fn begin(&mut self, kind: Kind, anchor: usize, is_tagged: bool, is_empty: bool) -> Id {
        let indicator = self.eat_indicator();
        if indicator.is_none() && !is_empty {
            self.cursor = self.next_token();
        }
        let after_indicator = self.cursor;
        for _ in 0..usize::from(anchor != 0) + usize::from(is_tagged) {
            self.eat_property();
        }
        let head = self.cursor;
        let start = if is_empty { head } else { self.next_token() };
        let (id, parent) = (self.nodes.len(), self.open.last().map(|open| open.id));
        if let Some(Kind::List(parent) | Kind::Map(parent)) =
            parent.map(|parent| &mut self.nodes[parent].kind)
        {
            parent.children.push(id);
        }
        self.nodes.push(Node {
            parent,
            entry: indicator.unwrap_or(after_indicator),
            after_indicator,
            head,
            start,
            end: start,
            kind,
        });
        id
    }

    fn finish(&mut self, id: Id, anchor: usize, size: Size) -> Result<(), Error> {
        self.nodes[id].end = self.cursor;
        if self.open.len() + size.depth > MAX_DEPTH {
            return Err(self.locate(Error::too_deep(), self.nodes[id].start));
        }
        if anchor != 0 {
            self.anchors.resize(self.anchors.len().max(anchor + 1), None);
            self.anchors[anchor] = Some((id, size));
        }
        let Some(open) = self.open.last_mut() else { return Ok(()) };
        open.size.values += size.values;
        open.size.depth = open.size.depth.max(size.depth + 1);
        let parent = &self.nodes[open.id];
        if size.depth > 0 && parent.is_map() && parent.children().len() % 2 == 1 {
            let mut error = Error::new("a map or list is used as a key");
            if text::from(self.text, parent.start).starts_with("{{") {
                error = error.with_help(explain::TEMPLATE);
            }
            return Err(self.locate(error, self.nodes[id].start));
        }
        Ok(())
    }

    fn scalar(
        &mut self,
        value: &str,
        style: Style,
        anchor: usize,
        written_tag: Option<&granit_parser::Tag>,
        span_end: usize,
    ) -> Result<(), Error> {
        let tag = match written_tag.map(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:")) {
            None => Tag::None,
            Some(_) if written_tag.is_some_and(|tag| tag.original() == "!") => Tag::Other,
            Some(name) => match name.as_deref() {
                None | Some("str") => Tag::Text,
                Some("int" | "float" | "bool" | "null") => Tag::Typed,
                Some("merge") => Tag::Merge,
                Some(_) => Tag::Other,
            },
        };
        let is_empty = style == Style::Plain && value.is_empty();
        let resolves = tag == Tag::Typed || (tag == Tag::None && style == Style::Plain);
        let is_typed = resolves && resolve::typed(value).is_some();
        let is_merge_key = tag == Tag::Merge || (tag == Tag::None && style == Style::Plain && value == "<<");
        let scalar = |decoded| Kind::Scalar(Scalar { style, tag, is_typed, is_merge_key, decoded });
        let id = self.begin(scalar(None), anchor, tag != Tag::None, is_empty);
        let start = self.nodes[id].start;
        if tag == Tag::Typed && !is_typed && !resolve::is_ambiguous(value) {
            return Err(self.locate(Error::new("a value does not fit its tag"), start));
        }
        self.cursor = match style {
            Style::Plain if is_empty => start,
            Style::Plain => start + text::slice(self.text, start..span_end).trim_end_matches(SPACE).len(),
            Style::Single | Style::Double => quoted_end(self.text, start),
            Style::Literal | Style::Folded => block_end(self.text, start, span_end, value),
        };
        let node = &mut self.nodes[id];
        node.end = self.cursor;
        if text::slice(self.text, node.inside(self.text)) != value {
            node.kind = scalar(Some(value.into()));
        }
        self.finish(id, anchor, Size { values: 1 + value.len() / BYTES_PER_VALUE, depth: 0 })
    }

    fn alias(&mut self, anchor: usize, end: usize) -> Result<(), Error> {
        let Some((target, size)) = self.anchors.get(anchor).copied().flatten() else {
            return Err(self.locate(Error::new("an alias stands inside the value that it names"), end));
        };
        *self.expanded += size.values;
        if *self.expanded > MAX_ALIAS_EXPANSION {
            let cause = format!("aliases expand to more than {MAX_ALIAS_EXPANSION} values");
            return Err(self.locate(Error::limit(cause), end));
        }
        let id = self.begin(Kind::Alias(target), 0, false, false);
        self.cursor = end;
        self.finish(id, 0, size)
    }

    fn open(
        &mut self,
        is_map: bool,
        style: StructureStyle,
        anchor: usize,
        is_tagged: bool,
    ) -> Result<(), Error> {
        let id = self.begin(Kind::Alias(0), anchor, is_tagged, false);
        if self.open.len() >= MAX_DEPTH {
            return Err(self.locate(Error::too_deep(), self.nodes[id].start));
        }
        let form = if style == StructureStyle::Block {
            Form::Block
        } else {
            self.eat(if is_map { b'{' } else { b'[' }).map_or(Form::Pair, |_| Form::Flow)
        };
        let collection = Collection { form, children: Vec::new() };
        self.nodes[id].kind = if is_map { Kind::Map(collection) } else { Kind::List(collection) };
        self.open.push(Open { id, anchor, size: Size { values: 1, depth: 1 } });
        Ok(())
    }

    fn close(&mut self) -> Result<(), Error> {
        let Some(Open { id, anchor, size }) = self.open.pop() else { return Ok(()) };
        if self.nodes[id].form() == Some(Form::Flow) {
            self.eat(b',');
            self.eat(if self.nodes[id].is_map() { b'}' } else { b']' });
        }
        self.finish(id, anchor, size)
    }
}

fn quoted_end(text: &str, start: usize) -> usize {
    let quote = text::byte(text, start);
    let mut at = start + 1;
    loop {
        match text::byte(text, at) {
            None => return text.len(),
            Some(b'\\') if quote == Some(b'"') => at += 2,
            Some(b'\'') if quote == Some(b'\'') && text::byte(text, at + 1) == quote => at += 2,
            found if found == quote => return at + 1,
            _ => at += 1,
        }
    }
}

/// The end of the last line that counts for a block scalar's value, before its line break.
fn block_end(text: &str, start: usize, span_end: usize, value: &str) -> usize {
    let visible = value.trim_end_matches(SPACE);
    let breaks = text::count_breaks(text::from(value, visible.len()));
    let (last, more_lines) = if visible.is_empty() {
        (start, breaks)
    } else {
        (text::slice(text, 0..span_end).trim_end_matches(SPACE).len(), breaks.saturating_sub(1))
    };
    let unended_line = usize::from(value.ends_with(text::BLANK) && (visible.is_empty() || breaks > 0));
    text::line_end(text, (0..more_lines + unended_line).fold(last, |at, _| text::next_line(text, at)))
}

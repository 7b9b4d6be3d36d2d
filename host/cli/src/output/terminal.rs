//! Standard output and error: colour where it is wanted, and no escapes but our own.

use std::io::{self, ErrorKind, IsTerminal, Write};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use tagwright_facts::text::{harmless, is_harmful};

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const RED: Style = AnsiColor::Red.on_default();
pub(crate) const GREEN: Style = AnsiColor::Green.on_default();
pub(crate) const YELLOW: Style = AnsiColor::Yellow.on_default();
pub(crate) const CYAN: Style = AnsiColor::Cyan.on_default();

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stream {
    Out,
    Err,
}

/// Output for one stream, gathered and then printed at once.
pub(crate) struct Page {
    stream: Stream,
    is_terminal: bool,
    has_colour: bool,
    text: String,
}

impl Page {
    pub(crate) fn new(stream: Stream) -> Self {
        let (is_terminal, choice) = match stream {
            Stream::Out => (io::stdout().is_terminal(), AutoStream::choice(&io::stdout())),
            Stream::Err => (io::stderr().is_terminal(), AutoStream::choice(&io::stderr())),
        };
        Self { stream, is_terminal, has_colour: choice != ColorChoice::Never, text: String::new() }
    }

    /// Adds text from anywhere to the present line.
    pub(crate) fn put(&mut self, style: Style, text: impl AsRef<str>) -> &mut Self {
        self.styled(style, &harmless(text.as_ref()))
    }

    /// Adds text and ends the line.
    pub(crate) fn line(&mut self, style: Style, text: impl AsRef<str>) -> &mut Self {
        self.put(style, text).end()
    }

    pub(crate) fn end(&mut self) -> &mut Self {
        self.styled(PLAIN, "\n")
    }

    /// Adds text of several lines, of which all but the first are indented.
    pub(crate) fn hanging(&mut self, style: Style, indent: usize, text: &str) -> &mut Self {
        for (index, line) in text.trim_end().split('\n').enumerate() {
            let margin = if index == 0 || line.is_empty() { 0 } else { indent };
            self.put(PLAIN, " ".repeat(margin)).line(style, line.trim_end_matches('\r'));
        }
        self
    }

    /// Leaves one empty line after whatever came before.
    pub(crate) fn gap(&mut self) -> &mut Self {
        if self.text.is_empty() || self.text.ends_with("\n\n") { self } else { self.end() }
    }

    /// Adds part of a file: byte for byte for a program, and made harmless for a terminal.
    pub(crate) fn content(&mut self, style: Style, text: &str) -> &mut Self {
        for line in text.split_inclusive('\n') {
            let body = line.strip_suffix('\n').unwrap_or(line);
            if self.is_terminal {
                self.put(style, body.strip_suffix('\r').unwrap_or(body));
            } else {
                self.styled(style, body);
            }
            if body.len() < line.len() {
                self.end();
            }
        }
        self
    }

    /// Adds a JSON document, with what a terminal would act on escaped in JSON's own way.
    pub(crate) fn json(&mut self, value: &impl serde::Serialize) -> Result<&mut Self> {
        let json = serde_json::to_string_pretty(value)?;
        // JSON has escaped the other controls of ASCII.
        if json.is_ascii() && !json.contains('\u{7f}') {
            self.text += &json;
            return Ok(self.end());
        }
        for c in json.chars() {
            if c != '\n' && is_harmful(c) {
                self.text += &format!("\\u{:04x}", u32::from(c));
            } else {
                self.text.push(c);
            }
        }
        Ok(self.end())
    }

    fn styled(&mut self, style: Style, text: &str) -> &mut Self {
        if self.has_colour && !text.is_empty() {
            self.text += &format!("{style}{text}{style:#}");
        } else {
            self.text += text;
        }
        self
    }

    /// A reader that has gone, as `head` does, is no error.
    pub(crate) fn print(&self) -> Result<()> {
        let mut sink: Box<dyn Write> = match (self.stream, self.has_colour) {
            (Stream::Out, true) => Box::new(AutoStream::always(io::stdout())),
            (Stream::Err, true) => Box::new(AutoStream::always(io::stderr())),
            (Stream::Out, false) => Box::new(io::stdout()),
            (Stream::Err, false) => Box::new(io::stderr()),
        };
        match sink.write_all(self.text.as_bytes()).and_then(|()| sink.flush()) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            result => result.context("cannot print the result"),
        }
    }
}

/// "1 file", "2 files".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

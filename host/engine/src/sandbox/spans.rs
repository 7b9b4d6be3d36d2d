//! Locations in text files. A writer counts bytes in the text as it reads it, and the host in the stored file.

use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;
use tagwright_syntax::pointer;

use super::bindings::types;
use super::call::Call;
use crate::documents::{DocumentId, Edit, Location, View};
use crate::problem::Halt;

pub(super) fn is_in_text(given: &types::Location) -> bool {
    pointer::under(&given.pointer, pointer::TEXT).is_some()
}

/// How a writer that reads `view` would point at a span. None: it is no span, or an edit has cut through it.
pub(super) fn pointer_in(view: &View, location: &Location) -> Option<String> {
    view.span_now(&location.document.file, location.span()?).map(pointer::span)
}

impl Call {
    /// The text there, as JSON. None: there is no such file.
    pub(super) fn read_text(&mut self, given: &types::Location) -> Result<Option<String>, Halt> {
        let id = self.text_file(given)?;
        self.record(|reads, view| reads.add_item(&id, "", view));
        let Some(text) = self.documents()?.view.text(&id.file)? else { return Ok(None) };
        let bytes = if given.pointer == pointer::TEXT { 0..text.len() } else { self.bytes_in(&text, given)? };
        Ok(text.get(bytes).map(|text| Value::from(text).to_string()))
    }

    pub(super) fn resolve_span(&self, given: &types::Location) -> Result<Location, Halt> {
        let (id, view) = (self.text_file(given)?, &self.documents()?.view);
        let text =
            view.text(&id.file)?.ok_or_else(|| self.bad_output("a span of a file that does not exist"))?;
        let bytes = view.span_as_read(&id.file, self.bytes_in(&text, given)?)?;
        Ok(id.root().descend(&pointer::span(bytes)))
    }

    /// All spans of a call count in the same text, so it is not known what two that touch would mean.
    pub(super) fn check_spans(&self, edits: &[Edit]) -> Result<(), Halt> {
        let mut spans = Vec::new();
        for edit in edits.iter().filter(|edit| edit.location.span().is_some()) {
            let (bytes, _) =
                edit.as_text().ok_or_else(|| self.bad_output("a span with a value that is no string"))?;
            spans.push((&edit.location.document.file, bytes.start, bytes.end));
        }
        spans.sort_unstable();
        match spans.windows(2).any(|it| matches!(it, [one, next] if one.0 == next.0 && one.2 >= next.1)) {
            true => Err(self.bad_output("two edits whose spans overlap").into()),
            false => Ok(()),
        }
    }

    fn text_file(&self, given: &types::Location) -> Result<DocumentId, Halt> {
        let file = Arc::clone(&self.root_of(&given.document)?.document.file);
        match given.inner.is_empty() {
            true => Ok(DocumentId { file, index: 0 }),
            false => Err(self.bad_output("a span with inner pointers").into()),
        }
    }

    fn bytes_in(&self, text: &str, given: &types::Location) -> Result<Range<usize>, Halt> {
        let bytes = pointer::as_span(&given.pointer).filter(|bytes| text.get(bytes.clone()).is_some());
        bytes.ok_or_else(|| self.bad_output("a span that is not whole characters of the text").into())
    }
}

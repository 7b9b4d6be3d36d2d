//! Cuts a file into documents, which can then be parsed and edited apart.

use std::ops::Range;

use crate::error::Error;
use crate::limits::MAX_DOCUMENTS;
use crate::text::{self, BOM};

/// The range and first line of each document. The ranges cover all the text after the byte order mark.
///
/// YAML allows a marker at the start of a line nowhere else, so lines are enough to find the cuts.
pub(crate) fn documents(text: &str) -> Result<Vec<(Range<usize>, usize)>, Error> {
    let mut at = if text.starts_with(BOM) { BOM.len() } else { 0 };
    let mut documents = Vec::new();
    let mut current = (at, 1);
    let mut is_open = false;
    let mut after_end_marker = None;
    for (line, number) in text::from(text, at).split_inclusive('\n').zip(1..) {
        let mut cut = None;
        if text::starts_with_marker(line, "...") {
            if is_open {
                after_end_marker = Some((at + line.len(), number + 1));
            }
            is_open = false;
        } else if is_open {
            cut = text::starts_with_marker(line, "---").then_some((at, number));
        } else if !text::ends_line(line, 0) && !line.starts_with('%') {
            cut = after_end_marker.take();
            is_open = true;
        }
        if let Some(next) = cut {
            documents.push((current.0..next.0, current.1));
            current = next;
            if documents.len() >= MAX_DOCUMENTS {
                return Err(Error::limit(format!("there are more than {MAX_DOCUMENTS} documents")).at(number));
            }
        }
        at += line.len();
    }
    documents.push((current.0..text.len(), current.1));
    Ok(documents)
}

//! A whole file.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use crate::document::Document;
use crate::error::Error;
use crate::layout::Layout;
use crate::limits::MAX_ALIAS_EXPANSION;
use crate::text::{self, Splice};
use crate::tree::{ROOT, Tree};
use crate::{parse, split};

/// So many are parsed on every core.
const MANY_DOCUMENTS: usize = 256;

/// A parsed YAML or JSON file. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct File {
    text: Arc<str>,
    documents: Arc<[Document]>,
}

/// The documents of a text, at least one, each with its offset.
pub(crate) fn trees(text: &str, first_line: usize) -> Result<Vec<(Tree, usize)>, Error> {
    let parse = |(range, line): &(Range<usize>, usize), expanded: &mut usize| {
        let source = text::slice(text, range.clone()).to_owned();
        Ok((parse::tree_of_file(source, first_line + line - 1, expanded)?, range.start))
    };
    let parts = split::documents(text)?;
    // The first error is found in order, and so is the alias that crosses the file's limit.
    if parts.len() >= MANY_DOCUMENTS {
        let total = AtomicUsize::new(0);
        let within_limit = |part| {
            let mut expanded = 0;
            let tree = parse(part, &mut expanded).ok()?;
            (total.fetch_add(expanded, Relaxed) + expanded <= MAX_ALIAS_EXPANSION).then_some(tree)
        };
        if let Some(trees) = parts.par_iter().map(within_limit).collect() {
            return Ok(trees);
        }
    }
    let mut expanded = 0;
    parts.iter().map(|part| parse(part, &mut expanded)).collect()
}

impl File {
    /// Reads YAML or JSON. A text that is empty or only comments is one null document.
    pub fn parse(text: &str) -> Result<File, Error> {
        let trees = trees(text, 1)?;
        let layouts: Vec<_> = trees.iter().map(|(tree, _)| Layout::of(tree)).collect();
        let shared = layouts.iter().fold(Layout::default(), Layout::or);
        let documents = trees.into_iter().zip(layouts);
        let documents =
            documents.map(|((tree, offset), layout)| Document::new(tree, offset, layout.or(&shared)));
        Ok(Self { text: text.into(), documents: documents.collect() })
    }

    /// The documents in order, empty ones included.
    pub fn documents(&self) -> &[Document] {
        &self.documents
    }

    /// The text that was parsed.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The same without a copy.
    pub fn shared_text(&self) -> Arc<str> {
        Arc::clone(&self.text)
    }

    /// The whole text, with the documents of these numbers replaced by their edited descendants.
    ///
    /// This fails unless the result falls into the same documents, each with exactly the expected value.
    pub fn render(&self, edited: &BTreeMap<usize, Document>) -> Result<String, Error> {
        let mut splices = Vec::with_capacity(edited.len());
        for (&number, document) in edited {
            if self.documents.get(number).is_none_or(|original| original.source() != document.source()) {
                return Err(Error::new(format!("the edited document is not document {number} of this file")));
            }
            splices.push(Splice::new(document.source().0, &document.joined()?.text));
        }
        let result = text::spliced(&self.text, &splices);
        let unparsed = |error: Error| error.within("the edited file does not parse");
        let parts = split::documents(&result).map_err(unparsed)?;
        let mut is_expected = parts.len() == self.documents.len();
        for (number, ((range, line), original)) in parts.into_iter().zip(self.documents()).enumerate() {
            let (part, expected) =
                (text::slice(&result, range), edited.get(&number).unwrap_or(original).joined()?);
            // Every edit has parsed its document again, so the same text needs no third reading.
            is_expected &= part == expected.text
                || parse::tree(part.to_owned(), line).map_err(unparsed)?.value(ROOT) == expected.value(ROOT);
        }
        if !is_expected {
            return Err(Error::new(
                "the edited file differs from the old one in more than the intended values",
            ));
        }
        Ok(result)
    }
}

//! Text from outside: reading it within a limit, and showing it safely.

use std::borrow::Cow;
use std::io::{self, Read};

/// Why there is no text. The messages go on from a file's name: "app.yaml: line 2 is not UTF-8…".
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TextError {
    /// Reading failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// There is more than this many MiB.
    #[error("it is larger than the limit of {0} MiB")]
    TooLarge(u32),
    /// This line has the first byte that is not UTF-8.
    #[error("line {0} is not UTF-8; save the file as UTF-8")]
    NotUtf8(usize),
}

/// Reads UTF-8 of at most `mebibytes` to its end. A byte order mark stays in the text.
pub fn read_text(source: impl Read, mebibytes: u32) -> Result<String, TextError> {
    let limit = u64::from(mebibytes) << 20;
    let mut bytes = Vec::new();
    if source.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(TextError::TooLarge(mebibytes));
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = error.as_bytes().iter().take(error.utf8_error().valid_up_to());
        TextError::NotUtf8(1 + valid.filter(|byte| **byte == b'\n').count())
    })
}

/// Spells out whatever could move the cursor, start an escape sequence or reorder a line.
pub fn harmless(text: &str) -> Cow<'_, str> {
    if !text.contains(is_harmful) {
        return text.into();
    }
    let spell = |c: char| if is_harmful(c) { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(spell).collect()
}

/// Whether [`harmless`] spells a character out.
pub fn is_harmful(c: char) -> bool {
    (c.is_control() && c != '\t') || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_is_exact() {
        let text = |bytes| read_text(io::repeat(b'a').take(bytes), 1);
        assert!(text(1 << 20).is_ok());
        assert!(matches!(text((1 << 20) + 1), Err(TextError::TooLarge(1))));
    }
}

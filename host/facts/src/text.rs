//! Reading text, and saying exactly why something is not text.

use std::io::{self, Read};

/// Why there is no text. The messages go on from a file's name: "app.yaml: it is UTF-16…".
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TextError {
    /// Reading failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// There is more than the limit.
    #[error("it is larger than the limit of {mebibytes} MiB")]
    TooLarge {
        /// The limit.
        mebibytes: u32,
    },
    /// The bytes are in another encoding.
    #[error("{cause}; save it as UTF-8")]
    NotUtf8 {
        /// The encoding, or the first wrong byte and its line.
        cause: String,
        /// The ASCII characters in it, which are enough to tell what it is about.
        ascii: String,
    },
}

/// Reads UTF-8 of at most `mebibytes` to its end. A byte order mark stays in the text.
///
/// # Errors
///
/// See [`TextError`].
pub fn read_text(source: impl Read, mebibytes: u32) -> Result<String, TextError> {
    let limit = u64::from(mebibytes) << 20;
    let mut bytes = Vec::new();
    if source.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(TextError::TooLarge { mebibytes });
    }
    if let Some(encoding) = wide_encoding(&bytes) {
        return Err(not_utf8(format!("it is {encoding} text"), &bytes));
    }
    String::from_utf8(bytes).map_err(|error| {
        let (bytes, at) = (error.as_bytes(), error.utf8_error().valid_up_to());
        let line = 1 + bytes.iter().take(at).filter(|byte| **byte == b'\n').count();
        let byte = bytes.get(at).copied().unwrap_or_default();
        not_utf8(format!("line {line} is not UTF-8 (byte 0x{byte:02X}, perhaps Windows-1252)"), bytes)
    })
}

/// By the byte order mark or the zeros around a first ASCII character, as YAML prescribes.
fn wide_encoding(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0, 0, 0xFE, 0xFF, ..] | [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0, 1..=127, ..] | [1..=127, 0, 0, 0, ..] => {
            Some("UTF-32")
        }
        [0xFE, 0xFF, ..] | [0xFF, 0xFE, ..] | [0, 1..=127, ..] | [1..=127, 0, ..] => Some("UTF-16"),
        _ => None,
    }
}

fn not_utf8(cause: String, bytes: &[u8]) -> TextError {
    let ascii = bytes.iter().filter(|byte| (1..=127).contains(*byte)).map(|byte| char::from(*byte)).collect();
    TextError::NotUtf8 { cause, ascii }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_encodings_are_named() {
        for (bytes, want) in [
            (&b"\xFF\xFEa\0:\0"[..], "it is UTF-16 text"),
            (b"\0a\0:", "it is UTF-16 text"),
            (b"a\0:\0", "it is UTF-16 text"),
            (b"\xFF\xFE\0\0a\0\0\0:\0\0\0", "it is UTF-32 text"),
            (b"a:\n\xE9", "line 2 is not UTF-8 (byte 0xE9, perhaps Windows-1252)"),
        ] {
            let Err(TextError::NotUtf8 { cause, ascii }) = read_text(bytes, 1) else { panic!("{bytes:?}") };
            assert_eq!((cause.as_str(), ascii.trim()), (want, "a:"));
        }
    }

    #[test]
    fn the_limit_itself_is_allowed() {
        let text = |bytes| read_text(io::repeat(b'a').take(bytes), 1);
        assert_eq!(text(1 << 20).unwrap().len(), 1 << 20);
        assert!(matches!(text((1 << 20) + 1), Err(TextError::TooLarge { mebibytes: 1 })));
    }
}

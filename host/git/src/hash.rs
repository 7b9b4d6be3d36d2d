//! Names that stand for texts.

use sha2::{Digest, Sha256};

/// The SHA-256 of some bytes, in hexadecimal.
pub(crate) fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// 32 hexadecimal digits that tell one list of texts from any other.
pub(crate) fn fingerprint<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let framed: String = parts.into_iter().map(|part| format!("{}:{part}", part.len())).collect();
    sha256(framed.as_bytes()).chars().take(32).collect()
}

//! Reading Helm's small YAML files.

use serde::de::DeserializeOwned;

/// Helm skips a byte order mark. The parser would take it for indentation.
pub(crate) fn parse<T: DeserializeOwned>(bytes: &[u8]) -> serde_yaml_ng::Result<T> {
    serde_yaml_ng::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))
}

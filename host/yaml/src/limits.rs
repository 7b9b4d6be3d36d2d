//! Bounds on input, far above real use. Past one, [`Error::is_limit`](crate::Error::is_limit) is true.

/// How deep maps and lists may nest, with aliases expanded.
pub const MAX_DEPTH: usize = 128;

/// How many values the aliases of one file may expand to. Every 64 bytes of a string count as a value.
pub const MAX_ALIAS_EXPANSION: usize = 1_000_000;

/// How many documents one file may hold.
pub const MAX_DOCUMENTS: usize = 100_000;

/// How many times a path may go on into the YAML held by a string.
pub const MAX_INNER_DEPTH: usize = 8;

pub(crate) const BYTES_PER_VALUE: usize = 64;

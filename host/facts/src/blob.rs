//! Files as bytes.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use sha2::{Digest, Sha256};

/// Bytes with their SHA-256, by which they are compared. It is cheap to clone.
#[derive(Clone)]
pub struct Blob {
    digest: [u8; 32],
    bytes: Arc<[u8]>,
}

impl Blob {
    /// Hashes the bytes, once.
    pub fn new(bytes: impl Into<Arc<[u8]>>) -> Self {
        let bytes = bytes.into();
        Self { digest: Sha256::digest(&bytes).into(), bytes }
    }

    /// The content.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Its SHA-256.
    pub fn digest(&self) -> &[u8; 32] {
        &self.digest
    }
}

impl PartialEq for Blob {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Eq for Blob {}

impl PartialOrd for Blob {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Blob {
    fn cmp(&self, other: &Self) -> Ordering {
        self.digest.cmp(&other.digest)
    }
}

impl Hash for Blob {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest.hash(state);
    }
}

/// Files may hold secrets, so only the size is shown.
impl fmt::Debug for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Blob({} bytes)", self.bytes.len())
    }
}

/// One file of the answer to [`Need::Contents`](crate::Need::Contents).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoredFile {
    /// From the folder that was asked for, separated by `/`. Empty: a file was asked for, and this is it.
    pub path: String,
    /// What the plan calls it: the same as [`File::name`](crate::File::name).
    pub name: String,
    /// Its name from the repository's root once links are followed, which a grant must allow.
    pub resolved: String,
    /// What it holds.
    pub content: Blob,
}

impl StoredFile {
    /// A file with its three names.
    pub fn new(path: String, name: String, resolved: String, content: Blob) -> Self {
        Self { path, name, resolved, content }
    }
}

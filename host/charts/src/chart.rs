//! A chart that was found.

use std::collections::BTreeMap;
use std::sync::Arc;

use sha2::{Digest, Sha256};
use tagwright_facts::{Answer, Blob};

use crate::archive::unpack;
use crate::memo::Weigh;

/// One version of a chart. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Chart {
    digest: String,
    content: Content,
}

#[derive(Clone, Debug)]
enum Content {
    Archive(Blob),
    Files(Arc<BTreeMap<String, Blob>>),
}

impl Chart {
    pub(crate) fn packed(archive: Blob) -> Self {
        Self {
            digest: format!("sha256:{}", hex(archive.digest())),
            content: Content::Archive(archive),
        }
    }

    pub(crate) fn loose(files: BTreeMap<String, Blob>) -> Self {
        let mut hash = Sha256::new();
        for (name, content) in &files {
            hash.update(Sha256::digest(name));
            hash.update(content.digest());
        }
        Self {
            digest: format!("sha256:{:x}", hash.finalize()),
            content: Content::Files(files.into()),
        }
    }

    pub(crate) fn archive(&self) -> Option<&[u8]> {
        match &self.content {
            Content::Archive(archive) => Some(archive.bytes()),
            Content::Files(_) => None,
        }
    }

    /// `sha256:…` of its archive, or of its files. Charts with the same digest have the same files.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// Its files, by their names from the chart's root. An archive is unpacked at each call.
    ///
    /// # Errors
    ///
    /// Those of [`unpack`].
    pub fn files(&self) -> Answer<BTreeMap<String, Blob>> {
        match &self.content {
            Content::Archive(archive) => unpack(archive.bytes()),
            Content::Files(files) => Ok(BTreeMap::clone(files)),
        }
    }
}

impl Weigh for Chart {
    fn bytes(&self) -> usize {
        match &self.content {
            Content::Archive(archive) => archive.bytes().len(),
            Content::Files(files) => files.values().map(|file| file.bytes().len()).sum(),
        }
    }
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

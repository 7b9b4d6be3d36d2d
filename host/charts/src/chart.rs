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
    files: Arc<BTreeMap<String, Blob>>,
}

impl Chart {
    pub(crate) fn packed(archive: &[u8]) -> Answer<Self> {
        Ok(Self { digest: digest_of(archive), files: unpack(archive)?.into() })
    }

    pub(crate) fn loose(files: BTreeMap<String, Blob>) -> Self {
        let mut hash = Sha256::new();
        for (name, content) in &files {
            hash.update(Sha256::digest(name));
            hash.update(content.digest());
        }
        Self { digest: format!("sha256:{:x}", hash.finalize()), files: files.into() }
    }

    /// `sha256:…` of its archive, or of its files. Charts with the same digest have the same files.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// Its files, by their names from the chart's root.
    pub fn files(&self) -> Answer<BTreeMap<String, Blob>> {
        Ok(BTreeMap::clone(&self.files))
    }
}

impl Weigh for Chart {
    fn bytes(&self) -> usize {
        self.files.iter().map(|(name, file)| name.len() + file.bytes().len()).sum()
    }
}

pub(crate) fn digest_of(archive: &[u8]) -> String {
    format!("sha256:{:x}", Sha256::digest(archive))
}

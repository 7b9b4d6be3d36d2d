//! What tagwright remembers between runs.
//!
//! A folder holds two SQLite databases. The cache has what a registry can tell again, and is rebuilt
//! when it is damaged. The history has what nobody can tell again: when digests appeared, which
//! tags were written, and for how long a gate has seen something.
//!
//! ```
//! use tagwright_facts::{Facts, Need, Provider};
//! use tagwright_registry::TagsFile;
//! use tagwright_state::State;
//!
//! # let folder = tempfile::tempdir()?;
//! let state = State::open(folder.path())?;
//! state.record_written([("shop/api", "1.2.0")])?;
//!
//! let mut facts = Facts::default();
//! state.around(TagsFile::default()).fetch(&[Need::LastWritten("shop/api".into())], &mut facts);
//! assert_eq!(facts.last_written("shop/api"), Some(&Ok(Some("1.2.0".into()))));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod around;
mod cache;
mod database;
mod error;
mod history;
mod intent;
mod recall;
mod renewal;

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tagwright_facts::{Answer, Failure};
use tagwright_registry::Source;

pub use around::Around;
use cache::Cache;
use error::Error;
use history::History;
pub use intent::Witness;

/// An open state folder. Clones share it, and so may other processes.
#[derive(Clone, Debug)]
pub struct State {
    cache: Arc<Mutex<Cache>>,
    history: Arc<Mutex<History>>,
}

impl State {
    /// Opens a folder, and creates it if there is none.
    ///
    /// # Errors
    ///
    /// `state-damaged`, `state-too-new` or `state-unavailable`, if the history cannot be used.
    pub fn open(folder: impl AsRef<Path>) -> Answer<Self> {
        let folder = folder.as_ref();
        let _alone = database::lock_folder(folder)?;
        let history = History::open(folder)?;
        Ok(Self { cache: Arc::new(Mutex::new(Cache::open(folder))), history: Arc::new(Mutex::new(history)) })
    }

    /// A provider that asks `source` only what is not remembered, and remembers what it learns.
    pub fn around<S: Source>(&self, source: S) -> Around<S> {
        Around::new(self.clone(), source)
    }

    /// Records, all or none, the tag that was written to the place with each key.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open).
    pub fn record_written<K: AsRef<str>, T: AsRef<str>>(
        &self,
        written: impl IntoIterator<Item = (K, T)>,
    ) -> Answer<()> {
        Ok(self.history().transact(|history| {
            written.into_iter().try_for_each(|(key, tag)| history.record_written(key.as_ref(), tag.as_ref()))
        })?)
    }

    /// Records, before it is written, the tag for the place with each key. It counts as written once its
    /// witness is gone, even if [`record_written`](Self::record_written) is never called.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open).
    pub fn intend<'a>(
        &self,
        intents: impl IntoIterator<Item = (&'a (String, String), Witness)>,
    ) -> Answer<()> {
        Ok(self.history().transact(|history| {
            intents
                .into_iter()
                .try_for_each(|((key, tag), witness)| history.intend(key, tag, &witness.text()))
        })?)
    }

    /// Forgets the intents with these witnesses, whose writes will not happen.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open).
    pub fn withdraw(&self, witnesses: impl IntoIterator<Item = Witness>) -> Answer<()> {
        Ok(self.history().transact(|history| {
            witnesses.into_iter().try_for_each(|witness| history.withdraw(&witness.text()))
        })?)
    }

    /// Takes what has gone wrong with the cache so far. It cost time, and changed no answer.
    pub fn take_warnings(&self) -> Vec<Failure> {
        self.cache().take_warnings()
    }

    // A panic rolls its transaction back, so a poisoned lock guards nothing half done.
    fn cache(&self) -> MutexGuard<'_, Cache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

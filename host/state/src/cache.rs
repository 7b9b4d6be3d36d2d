//! What a registry can tell again: the digest of each tag, and the details of each digest.
//!
//! No fault here reaches an answer: what cannot be read is not remembered.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Result, Transaction, TransactionBehavior, params};
use tagwright_facts::Code;
use tagwright_facts::{Build, Failure};

use crate::{Error, database};

const FILE: &str = "cache.db";

/// A scope is a repository under one credential and grant. A build is JSON; `null` is no image.
const SCHEMA: &str = "
    CREATE TABLE tags (
        scope TEXT, tag TEXT, digest TEXT NOT NULL, checked INTEGER NOT NULL, moved INTEGER, PRIMARY KEY (scope, tag)
    ) STRICT, WITHOUT ROWID;
    CREATE TABLE builds (scope TEXT, digest TEXT, build TEXT NOT NULL, PRIMARY KEY (scope, digest)) STRICT;";

/// What a tag named when it was last checked. Times are seconds since 1970.
pub(crate) struct Mapping {
    pub(crate) digest: String,
    pub(crate) checked: i64,
    /// When it was last found to name another digest.
    pub(crate) moved: Option<i64>,
}

#[derive(Debug)]
pub(crate) struct Cache {
    folder: PathBuf,
    /// None once it has proved unusable.
    connection: Option<Connection>,
    warnings: Vec<Failure>,
}

impl Cache {
    /// The folder must be locked.
    pub(crate) fn open(folder: &Path) -> Self {
        let mut cache = Self { folder: folder.to_owned(), connection: None, warnings: Vec::new() };
        match connect(&folder.join(FILE)) {
            Ok(connection) => cache.connection = Some(connection),
            Err(error) => cache.recover(&error),
        }
        cache
    }

    pub(crate) fn take_warnings(&mut self) -> Vec<Failure> {
        std::mem::take(&mut self.warnings)
    }

    pub(crate) fn mappings(&mut self, scope: &str) -> HashMap<String, Mapping> {
        self.attempt(|connection| {
            let mut select =
                connection.prepare_cached("SELECT tag, digest, checked, moved FROM tags WHERE scope = ?")?;
            let rows = select.query_map([scope], |row| {
                Ok((row.get(0)?, Mapping { digest: row.get(1)?, checked: row.get(2)?, moved: row.get(3)? }))
            })?;
            rows.collect()
        })
    }

    /// None if it is not remembered; within, none if it is no image.
    pub(crate) fn build(&mut self, scope: &str, digest: &str) -> Option<Option<Build>> {
        let json: Option<String> = self.attempt(|connection| {
            let mut select =
                connection.prepare_cached("SELECT build FROM builds WHERE scope = ? AND digest = ?")?;
            select.query_row([scope, digest], |row| row.get(0)).optional()
        });
        let build: Option<Build> = serde_json::from_str(&json?).ok()?;
        build.as_ref().is_none_or(|build| build.digest == digest).then_some(build)
    }

    pub(crate) fn keep_build(&mut self, scope: &str, digest: &str, build: Option<&Build>) {
        if let Ok(json) = serde_json::to_string(&build) {
            self.execute("INSERT OR REPLACE INTO builds VALUES (?, ?, ?)", [scope, digest, &json]);
        }
    }

    pub(crate) fn keep_mapping(&mut self, scope: &str, tag: &str, digest: &str, now: Timestamp) {
        self.execute(
            "INSERT INTO tags VALUES (?1, ?2, ?3, ?4, NULL)
             ON CONFLICT DO UPDATE SET moved = iif(digest = ?3, moved, ?4), digest = ?3, checked = ?4",
            params![scope, tag, digest, now.as_second()],
        );
    }

    pub(crate) fn forget_mapping(&mut self, scope: &str, tag: &str) {
        self.execute(FORGET, [scope, tag]);
    }

    /// Forgets the tags that a listing lacks, and the builds that no tag names.
    pub(crate) fn prune(&mut self, scope: &str, listed: &[String]) {
        let mut vanished: HashSet<String> = self.mappings(scope).into_keys().collect();
        if vanished.is_empty() {
            return;
        }
        for tag in listed {
            vanished.remove(tag);
        }
        self.attempt(|connection| {
            let open = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
            for tag in &vanished {
                open.prepare_cached(FORGET)?.execute([scope, tag])?;
            }
            let unnamed = "DELETE FROM builds WHERE scope = ?1 AND digest NOT IN (SELECT digest FROM tags WHERE scope = ?1)";
            open.execute(unnamed, [scope])?;
            open.commit()
        });
    }

    fn execute(&mut self, statement: &str, parameters: impl rusqlite::Params) {
        self.attempt(|connection| connection.prepare_cached(statement)?.execute(parameters));
    }

    fn attempt<T: Default>(&mut self, work: impl FnOnce(&Connection) -> Result<T>) -> T {
        let Some(connection) = &self.connection else { return T::default() };
        work(connection).unwrap_or_else(|error| {
            self.connection = None;
            match database::lock_folder(&self.folder) {
                Ok(_alone) => self.recover(&Error::from_sqlite(&self.folder.join(FILE), &error)),
                Err(error) => self.recover(&error),
            }
            T::default()
        })
    }

    /// Replaces a damaged cache, and does without one that has any other fault.
    fn recover(&mut self, error: &Error) {
        let path = self.folder.join(FILE);
        let rebuilt = match error {
            Error::Damaged { .. } => database::remove(&path).map_err(|it| Error::unavailable(&path, it)),
            other => Err(other.clone()),
        };
        let warning = match rebuilt.and_then(|()| connect(&path)) {
            Ok(connection) => {
                self.connection = Some(connection);
                Failure::new(
                    Code::CacheRebuilt,
                    format!("the cache in {} was damaged, and starts anew", path.display()),
                )
            }
            Err(error) => Failure::new(Code::CacheUnavailable, format!("going on without a cache: {error}"))
                .help("make the file writable, or delete it"),
        };
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}

const FORGET: &str = "DELETE FROM tags WHERE scope = ? AND tag = ?";

fn connect(path: &Path) -> Result<Connection, Error> {
    let connection = database::open(path, SCHEMA)?;
    // Each answer is its own commit, which outlives a killed process without waiting for the disk.
    (connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"))
        .map_err(|error| Error::from_sqlite(path, &error))?;
    Ok(connection)
}

//! What no registry can tell again: when digests appeared, which tags were written, and what gates saw.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Result, TransactionBehavior, params};
use tagwright_facts::sighting::{self, Earlier};
use tagwright_facts::streak::{Observation, Streak, Streaks};

use crate::{Error, database};

/// Times are seconds since 1970. A null time means: before the watch began.
const SCHEMA: &str = "
    CREATE TABLE written (key TEXT PRIMARY KEY, tag TEXT NOT NULL) STRICT, WITHOUT ROWID;
    CREATE TABLE repositories (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, listed INTEGER NOT NULL) STRICT;
    CREATE TABLE tags (
        repository INTEGER, tag TEXT, appeared INTEGER, resolved INTEGER NOT NULL, PRIMARY KEY (repository, tag)
    ) STRICT, WITHOUT ROWID;
    CREATE TABLE digests (
        repository INTEGER, digest TEXT, appeared INTEGER, PRIMARY KEY (repository, digest)
    ) STRICT, WITHOUT ROWID;";

/// Added when a history is opened. A release that lacks them can still use the file.
const LATER_TABLES: &str = "
    CREATE TABLE IF NOT EXISTS streaks (key TEXT PRIMARY KEY, json TEXT NOT NULL) STRICT;
    CREATE TABLE IF NOT EXISTS intents (key TEXT PRIMARY KEY, tag TEXT NOT NULL, witness TEXT NOT NULL) STRICT;
    CREATE INDEX IF NOT EXISTS intents_by_witness ON intents (witness);";

#[derive(Debug)]
pub(crate) struct History {
    path: PathBuf,
    connection: Connection,
}

impl History {
    pub(crate) fn open(folder: &Path) -> Result<Self, Error> {
        let path = folder.join("history.db");
        let connection = database::open(&path, SCHEMA)?;
        // Damage can read as a missing row, which would pass for "never written".
        match connection.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0)) {
            Ok(verdict) if verdict == "ok" => match connection.execute_batch(LATER_TABLES) {
                Ok(()) => Ok(Self { path, connection }),
                Err(error) => Err(Error::from_sqlite(&path, &error)),
            },
            Ok(verdict) => Err(Error::damaged(&path, verdict.replace('\n', " "))),
            Err(error) => Err(Error::from_sqlite(&path, &error)),
        }
    }

    /// Does all of `work` or none of it, with other runs kept out.
    pub(crate) fn transact<T>(&mut self, work: impl FnOnce(&Ledger) -> Result<T>) -> Result<T, Error> {
        self.within(true, work)
    }

    /// Like [`transact`](Self::transact), but only if `keeps` does anything of it last.
    pub(crate) fn within<T>(
        &mut self,
        keeps: bool,
        work: impl FnOnce(&Ledger) -> Result<T>,
    ) -> Result<T, Error> {
        let outcome =
            self.connection.transaction_with_behavior(TransactionBehavior::Immediate).and_then(|open| {
                let value = work(&Ledger(&open))?;
                if keeps { open.commit() } else { open.rollback() }.map(|()| value)
            });
        outcome.map_err(|error| Error::from_sqlite(&self.path, &error))
    }
}

/// The history within a transaction.
pub(crate) struct Ledger<'a>(&'a Connection);

/// When each digest appeared, for those that did so under watch.
pub(crate) type Appearances = HashMap<String, Timestamp>;

impl Ledger<'_> {
    /// An intent counts as written once its witness no longer `stands`.
    pub(crate) fn last_written(&self, key: &str, stands: impl Fn(&str) -> bool) -> Result<Option<String>> {
        let intent = (self.0.prepare_cached("SELECT tag, witness FROM intents WHERE key = ?")?)
            .query_row([key], |row| Ok((row.get::<_, String>(0)?, row.get::<_, String>(1)?)))
            .optional()?;
        if let Some((tag, _)) = intent.filter(|(_, witness)| !stands(witness)) {
            self.record_written(key, &tag)?;
        }
        self.0
            .prepare_cached("SELECT tag FROM written WHERE key = ?")?
            .query_row([key], |row| row.get(0))
            .optional()
    }

    pub(crate) fn record_written(&self, key: &str, tag: &str) -> Result<()> {
        self.execute("DELETE FROM intents WHERE key = ?", [key])?;
        self.execute("INSERT OR REPLACE INTO written VALUES (?, ?)", [key, tag])
    }

    pub(crate) fn intend(&self, key: &str, tag: &str, witness: &str) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO intents VALUES (?, ?, ?)", [key, tag, witness])
    }

    pub(crate) fn withdraw(&self, witness: &str) -> Result<()> {
        self.execute("DELETE FROM intents WHERE witness = ?", [witness])
    }

    /// Notes what a gate sees. A record that cannot be read starts anew, which only makes a version wait longer.
    pub(crate) fn observe(&self, seen: &Observation, now: Timestamp) -> Result<Vec<Streak>> {
        let mut select = self.0.prepare_cached("SELECT json FROM streaks WHERE key = ?")?;
        let stored: Option<String> = select.query_row([&seen.key], |row| row.get(0)).optional()?;
        let mut record: Streaks =
            stored.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
        let streaks = record.observe(seen, now.as_millisecond());
        self.execute(
            "INSERT OR REPLACE INTO streaks VALUES (?, ?)",
            [&seen.key, &serde_json::json!(record).to_string()],
        )?;
        Ok(streaks)
    }

    /// Notes a whole listing. The first begins the watch, so nothing in it is new.
    pub(crate) fn saw_listing(&self, name: &str, tags: &[String], now: Timestamp) -> Result<()> {
        let (repository, listed) = self.repository(name)?;
        let mut known = self.0.prepare_cached("SELECT tag FROM tags WHERE repository = ?")?;
        let mut vanished: HashSet<String> =
            known.query_map([repository], |row| row.get(0))?.collect::<Result<_>>()?;
        let mut insert = self.0.prepare_cached("INSERT OR IGNORE INTO tags VALUES (?, ?, ?, FALSE)")?;
        for tag in tags {
            if !vanished.remove(tag) {
                insert.execute(params![repository, tag, listed.then_some(now.as_second())])?;
            }
        }
        for tag in vanished {
            self.execute("DELETE FROM tags WHERE repository = ? AND tag = ?", params![repository, tag])?;
        }
        self.execute("UPDATE repositories SET listed = TRUE WHERE id = ? AND NOT listed", [repository])
    }

    /// Notes the digest of each tag.
    pub(crate) fn saw_digests(
        &self,
        name: &str,
        pairs: &[(&str, &str)],
        now: Timestamp,
    ) -> Result<Appearances> {
        let (repository, listed) = self.repository(name)?;
        let now = now.as_second();
        let (mut known, mut unknown) = (HashMap::new(), Vec::new());
        for &(tag, digest) in pairs {
            let row = (self
                .0
                .prepare_cached("SELECT appeared, resolved FROM tags WHERE repository = ? AND tag = ?")?)
            .query_row(params![repository, tag], |row| Ok((row.get::<_, Option<i64>>(0)?, row.get(1)?)))
            .optional()?;
            let earlier = match row {
                Some((_, true)) => Earlier::Resolved,
                Some((appeared, false)) => Earlier::Listed(appeared),
                None => Earlier::Unseen { is_watched: listed },
            };
            if !matches!(row, Some((_, true))) {
                let tag_row = params![repository, tag, earlier.appeared(now)];
                self.execute("INSERT OR REPLACE INTO tags VALUES (?, ?, ?, TRUE)", tag_row)?;
            }
            match self.appeared(repository, digest)? {
                Some(appeared) => drop(known.insert(digest, appeared)),
                None => unknown.push((digest, earlier)),
            }
        }
        let unknown = sighting::appearances(unknown, now);
        for (digest, appeared) in &unknown {
            self.execute("INSERT INTO digests VALUES (?, ?, ?)", params![repository, digest, appeared])?;
        }
        let timed = |(digest, second): (&str, Option<i64>)| {
            Some((digest.to_owned(), Timestamp::from_second(second?).ok()?))
        };
        Ok(known.into_iter().chain(unknown).filter_map(timed).collect())
    }

    fn appeared(&self, repository: i64, digest: &str) -> Result<Option<Option<i64>>> {
        let mut select =
            self.0.prepare_cached("SELECT appeared FROM digests WHERE repository = ? AND digest = ?")?;
        select.query_row(params![repository, digest], |row| row.get(0)).optional()
    }

    /// Its id, and whether it was ever listed.
    fn repository(&self, name: &str) -> Result<(i64, bool)> {
        self.execute("INSERT OR IGNORE INTO repositories (name, listed) VALUES (?, FALSE)", [name])?;
        let mut select = self.0.prepare_cached("SELECT id, listed FROM repositories WHERE name = ?")?;
        select.query_row([name], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    fn execute(&self, statement: &str, parameters: impl rusqlite::Params) -> Result<()> {
        self.0.prepare_cached(statement)?.execute(parameters).map(drop)
    }
}

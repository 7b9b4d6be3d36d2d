//! What the two databases share: creating, opening, and telling damage from bad luck.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode};

use crate::Error;

/// Kept in each file's `user_version`.
pub(crate) const FORMAT: i64 = 1;
const WAIT_FOR_OTHER_RUNS: Duration = Duration::from_secs(60);

/// Keeps other runs from creating or replacing a database, until it is dropped or the process dies.
pub(crate) fn lock_folder(folder: &Path) -> Result<File, Error> {
    let lock = || {
        let mut folders = DirBuilder::new();
        // It names private repositories, and holds their labels.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        folders.recursive(true).create(folder)?;
        let file = File::options().create(true).append(true).open(folder.join("lock"))?;
        file.lock()?;
        io::Result::Ok(file)
    };
    lock().map_err(|error| Error::unavailable(folder, error))
}

/// Opens a database of our format, or creates it with `schema`. The folder must be locked.
pub(crate) fn open(path: &Path, schema: &str) -> Result<Connection, Error> {
    if !path.try_exists().map_err(|error| Error::unavailable(path, error))? {
        create(path, schema).map_err(|error| Error::unavailable(path, error))?;
    }
    let connect = || {
        let connection = Connection::open(path)?;
        connection.busy_timeout(WAIT_FOR_OTHER_RUNS)?;
        let format = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        Ok((connection, format))
    };
    match connect().map_err(|error| Error::from_sqlite(path, &error))? {
        (connection, FORMAT) => Ok(connection),
        (_, found) if found > FORMAT => Err(Error::TooNew { path: path.to_owned(), found }),
        _ => Err(Error::damaged(path, "it is empty, or not tagwright's")),
    }
}

/// The file appears whole, so an empty one is known to be damaged, and is not taken for a new one.
fn create(path: &Path, schema: &str) -> io::Result<()> {
    let draft = path.with_extension("new");
    remove(&draft)?;
    remove(path)?;
    let connection = Connection::open(&draft).map_err(io::Error::other)?;
    let script = format!("BEGIN; {schema} PRAGMA user_version = {FORMAT}; COMMIT;");
    connection.execute_batch(&script).map_err(io::Error::other)?;
    drop(connection);
    fs::rename(draft, path)
}

/// Removes a database with its journals, which would damage a successor.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    for suffix in ["", "-journal", "-wal", "-shm"] {
        let mut name = PathBuf::from(path).into_os_string();
        name.push(suffix);
        match fs::remove_file(name) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    Ok(())
}

/// Whether the file is at fault, rather than the disk, a permission or another run.
pub(crate) fn is_damage(error: &rusqlite::Error) -> bool {
    // Without a code, a column held the wrong type. `Unknown` is a missing table or column.
    matches!(
        error.sqlite_error_code(),
        None | Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown)
    )
}

//! Git checkouts, and plain folders that stand for them, as a source of files for tagwright; and
//! [`Remotes`], which fetches repositories and delivers plans to them as commits and pull requests.
//!
//! ```
//! use tagwright_facts::{Facts, Need, Provider, RepoPath};
//! use tagwright_git::Checkouts;
//!
//! let folder = tempfile::tempdir()?;
//! std::fs::write(folder.path().join("values.yaml"), "replicas: 2\n")?;
//! let mut checkouts = Checkouts::default();
//! checkouts.add("https://git.example/ops/env.git", folder.path())?;
//!
//! let values = RepoPath::new("git@git.example:ops/env", "main", "values.yaml");
//! let mut facts = Facts::default();
//! checkouts.fetch(&[Need::File(values.clone())], &mut facts);
//! let file = facts.file(&values).cloned().transpose()?;
//! assert_eq!(file.and_then(|file| file.text).as_deref(), Some("replicas: 2\n"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod checkouts;
mod command;
mod commit_time;
mod contents;
mod deliver;
mod folder;
mod forge;
mod hash;
mod local;
mod name;
mod remote;
mod revision;

mod upstream;
mod worktree;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use checkouts::Checkouts;
pub use deliver::{Automerge, Delivered, GitDelivery, Journal, PlanRequest, Receipt};
pub use local::LocalFolders;
pub use name::file_name;
pub use remote::Remotes;
pub use remote::commit::Signing;
pub use remote::credentials::{Asker, Credential, Credentials};
pub use remote::secrets::Secrets;
pub use remote::snapshot::Snapshot;
pub use upstream::Upstreams;
pub use worktree::tracked_though_ignored;

/// How many repositories are fetched from, or pushed to, at once.
const PARALLEL_REPOSITORIES: usize = 16;

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

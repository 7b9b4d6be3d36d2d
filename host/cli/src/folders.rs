//! The user's folders.

use std::env;
use std::path::PathBuf;

/// For compiled policies.
pub(crate) fn cache() -> Option<PathBuf> {
    Some(caches()?.join("compiled"))
}

/// For policies from registries. It is apart, as the compiler deletes what it does not know.
pub(crate) fn downloads() -> Option<PathBuf> {
    Some(caches()?.join("downloads"))
}

/// For fetched git repositories.
pub(crate) fn repositories() -> Option<PathBuf> {
    Some(caches()?.join("git"))
}

/// For charts from Helm repositories and registries.
pub(crate) fn charts() -> Option<PathBuf> {
    Some(caches()?.join("charts"))
}

/// For what Helm and kustomize rendered.
pub(crate) fn renders() -> Option<PathBuf> {
    Some(caches()?.join("renders"))
}

fn caches() -> Option<PathBuf> {
    let in_home = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    let chosen = env::var_os("TAGWRIGHT_CACHE").filter(|folder| !folder.is_empty());
    chosen.map(PathBuf::from).or_else(|| ours("XDG_CACHE_HOME", in_home))
}

/// For what is remembered between runs.
pub(crate) fn state() -> Option<PathBuf> {
    ours(
        "XDG_STATE_HOME",
        if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/state" },
    )
}

/// Shells leave the `~` in `URL=~/env` alone.
pub(crate) fn expand_home(path: &str) -> PathBuf {
    path.strip_prefix("~/").and_then(|rest| Some(env::home_dir()?.join(rest))).unwrap_or_else(|| path.into())
}

/// Only absolute paths count, as XDG says: the working directory may be a stranger's checkout.
fn ours(variable: &str, in_home: &str) -> Option<PathBuf> {
    let local = if cfg!(windows) { env::var_os("LOCALAPPDATA") } else { None };
    let named = [env::var_os(variable), local].into_iter().flatten().map(PathBuf::from);
    let base = named.chain(env::home_dir().map(|home| home.join(in_home))).find(|base| base.is_absolute())?;
    Some(base.join("tagwright"))
}

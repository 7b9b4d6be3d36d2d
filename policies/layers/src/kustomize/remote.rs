//! Bases in other git repositories.

use tagwright_guest::Path;
use tagwright_guest::syntax::repository::normalize_name;

use crate::manifest;

/// Whether kustomize would fetch a name, with git or as a single file.
pub(super) fn is_remote(name: &str) -> bool {
    name.contains("://") || name.starts_with("git@") || name.starts_with("github.com/") || name.contains('?')
}

/// The folder that a remote base names, cut as kustomize does. None: it is local, or a file to download.
pub(super) fn base(name: &str) -> Option<Path> {
    let name = name.strip_prefix("git::").unwrap_or(name);
    let (url, query) = name.split_once('?').unwrap_or((name, ""));
    let (host, rest) = match url.split_once("://") {
        Some(("http" | "https" | "ssh", rest)) => {
            url.split_at_checked(url.len() - rest.len() + rest.find('/')? + 1)?
        }
        Some(_) => return None,
        None if url.starts_with("git@") => url.split_at_checked(url.find([':', '/'])? + 1)?,
        None => ("https://github.com/", url.strip_prefix("github.com")?.strip_prefix(['/', ':'])?),
    };
    let after = |mark: &str| rest.find(mark).map(|at| at + mark.len());
    let after_azure_name = after("_git/").map(|start| end_of_parts(rest, start, 1));
    let after_suffix = rest.find(".git/").map(|at| at + ".git".len());
    let end = after_azure_name.or(rest.find("//")).or(after_suffix).unwrap_or(end_of_parts(rest, 0, 2));
    let (repository, folder) = rest.split_at_checked(end)?;
    let parameter = |key| query.split('&').find_map(|pair| pair.strip_prefix(key));
    let revision = parameter("ref=").or(parameter("version=")).unwrap_or_default().replace("%2F", "/");
    let name = normalize_name(folder)?;
    if manifest::is_file_name(rest) {
        return None;
    }
    Some(Path { repository: [host, repository].concat(), revision, name })
}

fn end_of_parts(path: &str, start: usize, count: usize) -> usize {
    let mut ends = path.match_indices('/').map(|(at, _)| at).filter(|at| *at >= start);
    ends.nth(count - 1).unwrap_or(path.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_cut_into_repository_revision_and_folder() {
        for (name, want) in [
            ("https://git.example/a/b/c//k/base?ref=v1", "https://git.example/a/b/c v1 k/base"),
            ("https://git.example/a/b/c.git/k?timeout=9&version=v1", "https://git.example/a/b/c.git v1 k"),
            ("https://git.example/a/b/k/base/", "https://git.example/a/b  k/base"),
            ("git::ssh://git@git.example:22/a/b.git", "ssh://git@git.example:22/a/b.git  "),
            ("git@git.example:a/b.git//k?ref=release/1", "git@git.example:a/b.git release/1 k"),
            ("github.com/a/b/k?ref=v1", "https://github.com/a/b v1 k"),
            ("https://git.example/org/project/_git/b/k", "https://git.example/org/project/_git/b  k"),
            ("https://git.example/a/b/releases/install.yaml", ""),
            ("https://git.example/a/b//../k", ""),
            ("file:///srv/a/b", ""),
            ("../base", ""),
        ] {
            let found = base(name).map(|path| [path.repository, path.revision, path.name].join(" "));
            assert_eq!(found.unwrap_or_default(), want, "{name}");
        }
    }
}

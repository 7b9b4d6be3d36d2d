//! The real binary, cut off from the machine that it runs on.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::{env, fs};

use tagwright_tests::cases::RENDERERS;
use tagwright_tests::scratch::Binary;
pub(crate) use tagwright_tests::scratch::Run;

pub(crate) type Scratch = tagwright_tests::scratch::Scratch<Isolated>;

/// The command, cut off from the user's logins and state, and from Helm and kustomize. All tests share one
/// cache of compiled policies.
pub(crate) fn tagwright(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tagwright"));
    command
        .current_dir(folder)
        .env("PATH", &*PATH)
        .env("TAGWRIGHT_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("policy-cache"))
        .env("DOCKER_CONFIG", folder.join(".docker"))
        .env("XDG_STATE_HOME", folder.join(".state"))
        .env_remove("CLICOLOR_FORCE")
        .env_remove("NO_COLOR")
        .stdin(Stdio::null());
    command
}

pub(crate) struct Isolated;

impl Binary for Isolated {
    fn command(folder: &Path) -> Command {
        tagwright(folder)
    }
}

static PATH: LazyLock<OsString> = LazyLock::new(|| {
    let own = env::var_os("PATH").unwrap_or_default();
    env::join_paths(env::split_paths(&own).map(without_renderers)).unwrap()
});

/// A folder of programs or, if Helm or kustomize is among them, a folder of links to the others, such as git.
fn without_renderers(folder: PathBuf) -> PathBuf {
    let is_renderer = |file: &PathBuf| RENDERERS.iter().any(|name| file.file_stem() == Some(name.as_ref()));
    let files = fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let (renderers, others): (Vec<_>, Vec<_>) = files.partition(is_renderer);
    if renderers.is_empty() {
        return folder;
    }
    let name = folder.to_string_lossy().replace(['/', '\\', ':'], "_");
    let links = Path::new(env!("CARGO_TARGET_TMPDIR")).join("programs").join(name);
    fs::create_dir_all(&links).unwrap();
    for program in others {
        #[cfg(unix)]
        let linked = std::os::unix::fs::symlink(&program, links.join(program.file_name().unwrap()));
        #[cfg(not(unix))]
        let linked = fs::copy(&program, links.join(program.file_name().unwrap())).map(drop);
        // An earlier run has made most of them.
        assert!(
            linked.as_ref().err().is_none_or(|it| it.kind() == std::io::ErrorKind::AlreadyExists),
            "{linked:?}"
        );
    }
    links
}

/// A Deployment whose one container runs `registry.example/shop/api` at `tag`, on line 12.
pub(crate) fn deployment(name: &str, tag: &str) -> String {
    format!(
        "apiVersion: apps/v1
kind: Deployment
metadata:
  name: {name}
  annotations:
    tagwright.dev/image-list: api=registry.example/shop/api
spec:
  template:
    spec:
      containers:
        - name: api
          image: registry.example/shop/api:{tag}
"
    )
}

/// A Pod without settings, whose image is on line 7.
pub(crate) fn pod(name: &str, image: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Pod\nmetadata: {{name: {name}}}\nspec:\n  containers:\n    - name: main\n      image: {image}\n"
    )
}

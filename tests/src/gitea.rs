//! A real Gitea with the repository `ops/env`. Its port is fixed, so start it [alone](crate::network::alone).

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::daemon::Daemon;
use crate::git::{self, git};
use crate::stdout;

/// Anybody may read it.
pub const URL: &str = "http://127.0.0.1:3000/ops/env.git";
const API: &str = "http://127.0.0.1:3000/api/v1";

const SETTINGS: &str = "
[server]
HTTP_ADDR = 127.0.0.1
ROOT_URL = http://127.0.0.1:3000/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
";

/// Its one user, `ops`, owns the repository and administers the server.
pub struct Gitea {
    /// That user's.
    pub token: String,
    _server: Daemon,
    folder: TempDir,
}

impl Gitea {
    /// Starts it, with one commit on `main`.
    pub fn start() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("app.ini"), SETTINGS)?;
        let gitea = |arguments: &str| {
            let mut command = Command::new("gitea");
            git::isolate(&mut command).env_remove("GIT_CONFIG_GLOBAL").env("HOME", folder.path());
            command.env("GITEA_WORK_DIR", folder.path()).arg("--config").arg(folder.path().join("app.ini"));
            command.args(arguments.split(' '));
            command
        };
        stdout(&mut gitea("migrate"))?;
        stdout(&mut gitea(
            "admin user create --admin --username=ops --email=ops@git.example --random-password --must-change-password=false",
        ))?;
        let token = stdout(&mut gitea("admin user generate-access-token --username=ops --scopes=all --raw"))?;
        let mut server = Daemon::start(&mut gitea("web"), &folder.path().join("log.txt"))?;
        server.wait_for("Gitea to listen", |_| std::net::TcpStream::connect("127.0.0.1:3000").ok())?;

        let gitea = Self { token: token.trim().to_owned(), _server: server, folder };
        gitea.send(
            "POST",
            "/user/repos",
            &json!({"name": "env", "auto_init": true, "default_branch": "main"}),
        )?;
        git(
            gitea.folder.path(),
            &["clone", "--quiet", &URL.replace("://", &format!("://ops:{}@", gitea.token)), "clone"],
        );
        Ok(gitea)
    }

    /// A request about the repository, which must succeed. `path` is as `/pulls/1`.
    pub fn call(&self, method: &str, path: &str, body: &Value) -> Result<Value> {
        self.send(method, &format!("/repos/ops/env{path}"), body)
    }

    /// The same, to read.
    pub fn get(&self, path: &str) -> Result<Value> {
        self.call("GET", path, &Value::Null)
    }

    fn send(&self, method: &str, path: &str, body: &Value) -> Result<Value> {
        let mut curl = Command::new("curl");
        curl.args(["--silent", "--fail-with-body", "--noproxy", "*", "--oauth2-bearer", &self.token]);
        curl.args(["--request", method, "--json", &body.to_string(), &format!("{API}{path}")]);
        Ok(serde_json::from_str(&stdout(&mut curl)?).unwrap_or_default())
    }

    /// Commits these files to `main`, as a person would.
    pub fn commit(&self, files: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<[u8]>)>) -> Result<()> {
        let clone = self.pulled();
        for (name, text) in files {
            let path = clone.join(name.as_ref());
            fs::create_dir_all(path.parent().context("no folder")?)?;
            fs::write(path, text)?;
        }
        git(&clone, &["add", "--all"]);
        git(&clone, &["commit", "--quiet", "--message=By hand"]);
        git(&clone, &["push", "--quiet"]);
        Ok(())
    }

    /// A checkout of `main` as it is now.
    pub fn pulled(&self) -> PathBuf {
        let clone = self.folder.path().join("clone");
        git(&clone, &["pull", "--quiet"]);
        clone
    }
}

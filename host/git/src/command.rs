//! Running `git`: without prompts or hooks, and never for ever.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

/// What a hook that runs us would have set for its own repository, and what would log logins.
const FOREIGN_VARIABLES: [&str; 12] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_AUTHOR_DATE",
    "GIT_COMMON_DIR",
    "GIT_CURL_VERBOSE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_TRACE_CURL",
    "GIT_TRACE_REDACT",
    "GIT_WORK_TREE",
];

const SETTINGS: [&str; 6] = [
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "core.splitIndex=false",
    "gc.autoDetach=false",
    "i18n.commitEncoding=UTF-8",
    "maintenance.autoDetach=false",
];

const CHECKOUT_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_OUTPUT_BYTES: u64 = 1 << 30;
const MAX_COMPLAINT_CHARS: usize = 500;

/// One run of git. Settings come before arguments.
pub(crate) struct Git {
    command: Command,
    input: Vec<u8>,
    timeout: Duration,
    /// Files that must exist while it runs.
    scratch: Vec<tempfile::TempDir>,
}

/// A run that failed.
pub(crate) struct Complaint {
    /// Why, in one line.
    pub(crate) why: String,
    pub(crate) stdout: String,
}

impl Git {
    /// For a bare repository of the cache.
    pub(crate) fn new(repository: &Path, timeout: Duration) -> Self {
        let mut command = Command::new("git");
        FOREIGN_VARIABLES.iter().for_each(|variable| _ = command.env_remove(variable));
        command.env("GIT_DIR", repository).env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C");
        command.env("GIT_NO_REPLACE_OBJECTS", "1").env("GCM_INTERACTIVE", "never");
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        Self { command, input: Vec::new(), timeout, scratch: Vec::new() }
    }

    /// What git prints in a user's checkout, if it succeeds. It does not use the network.
    pub(crate) fn ask(folder: &Path, arguments: &[&str]) -> Option<String> {
        let mut git = Self::new(folder, CHECKOUT_TIMEOUT).without(&["GIT_DIR"]).env("GIT_NO_LAZY_FETCH", "1");
        git.command.current_dir(folder);
        git.args(arguments).text().ok()
    }

    /// Sets `KEY=VALUE`, which others can see on the command line.
    pub(crate) fn setting(self, setting: &str) -> Self {
        self.args(["-c", setting])
    }

    pub(crate) fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub(crate) fn without(mut self, variables: &[&str]) -> Self {
        variables.iter().for_each(|variable| _ = self.command.env_remove(variable));
        self
    }

    pub(crate) fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    pub(crate) fn keeping(mut self, folder: tempfile::TempDir) -> Self {
        self.scratch.push(folder);
        self
    }

    /// What it prints, without the last line break.
    pub(crate) fn text(self) -> Result<String, Complaint> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end_matches(['\r', '\n']).to_owned())
    }

    pub(crate) fn bytes(mut self) -> Result<Vec<u8>, Complaint> {
        let (status, stdout, stderr) = self.run().map_err(|error| match error.kind() {
            io::ErrorKind::TimedOut => error.into(),
            _ => Complaint::from(io::Error::other(format!("cannot run git: {error}"))),
        })?;
        if status.success() {
            return Ok(stdout);
        }
        let why =
            gist(&String::from_utf8_lossy(&stderr)).unwrap_or_else(|| format!("git ended with {status}"));
        Err(Complaint { why, stdout: String::from_utf8_lossy(&stdout).into_owned() })
    }

    /// Through nameless files, because an SSH master that outlives git would hold a pipe open.
    fn run(&mut self) -> io::Result<(ExitStatus, Vec<u8>, Vec<u8>)> {
        let (mut stdin, stdout, stderr) =
            (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
        stdin.write_all(&self.input)?;
        stdin.rewind()?;
        let child =
            self.command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
        Ok((wait(child, self.timeout)?, contents(stdout)?, contents(stderr)?))
    }
}

impl From<io::Error> for Complaint {
    fn from(error: io::Error) -> Self {
        Self { why: error.to_string(), stdout: String::new() }
    }
}

fn wait(mut child: Child, timeout: Duration) -> io::Result<ExitStatus> {
    let start = Instant::now();
    while start.elapsed() < timeout {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        std::thread::sleep(
            (start.elapsed() / 8).clamp(Duration::from_micros(500), Duration::from_millis(50)),
        );
    }
    #[cfg(unix)]
    if let Ok(group) = i32::try_from(child.id()) {
        #[allow(
            unsafe_code,
            reason = "std cannot signal a group, and git's transport is a process of its own"
        )]
        // SAFETY: `killpg` takes no pointers. The child leads the group and is not reaped, so the id is ours.
        unsafe {
            libc::killpg(group, libc::SIGKILL)
        };
    }
    _ = child.kill();
    child.wait()?;
    Err(io::Error::new(io::ErrorKind::TimedOut, format!("git did not finish in {timeout:?}")))
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    if file.metadata()?.len() > MAX_OUTPUT_BYTES {
        return Err(io::Error::other("it printed more than a gibibyte"));
    }
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// What git and the server said, without the standing advice.
fn gist(stderr: &str) -> Option<String> {
    const ADVICE: [&str; 5] =
        ["hint:", "Please make sure", "and the repository exists", "@@", "error: failed to push"];
    let lines = stderr.lines().map(str::trim).filter(|line| !line.is_empty() && *line != "remote:");
    let said: Vec<_> = lines.filter(|line| !ADVICE.iter().any(|start| line.starts_with(start))).collect();
    // SSH gives its reason on the line before this verdict, and a long banner before that.
    let verdict = said.iter().position(|line| line.starts_with("Host key verification failed"));
    let said = said.get(verdict.unwrap_or(0).saturating_sub(1)..)?;
    (!said.is_empty()).then(|| said.join("; "))
}

/// Text from a server as part of a message: one short line, without the secret.
pub(crate) fn presentable(text: &str, secret: Option<&str>) -> String {
    let secret = secret.filter(|secret| !secret.is_empty());
    let text = secret.map_or_else(|| text.to_owned(), |secret| text.replace(secret, "***"));
    text.chars().map(|c| if c.is_control() { ' ' } else { c }).take(MAX_COMPLAINT_CHARS).collect()
}

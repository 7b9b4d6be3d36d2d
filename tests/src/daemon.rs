//! A program that runs beside a test, and ends with it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

/// Only there so that a broken test ends. No test may depend on how long something takes.
const PATIENCE: Duration = Duration::from_secs(180);

/// Asks until there is an answer. `what` completes "gave up waiting for".
pub fn eventually<T>(what: &str, mut ask: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        match ask()? {
            Some(answer) => return Ok(answer),
            None => std::thread::sleep(Duration::from_millis(50)),
        }
    }
    bail!("gave up waiting for {what}")
}

/// A running program whose output goes to a file. It is killed when this is dropped.
pub struct Daemon {
    process: Child,
    log: PathBuf,
}

impl Daemon {
    /// Starts a program, with both of its streams in a new file at `log`.
    pub fn start(command: &mut Command, log: &Path) -> Result<Self> {
        let file = File::create(log)?;
        let process = command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file).spawn();
        let process = process.with_context(|| format!("cannot start {}", command.get_program().display()))?;
        Ok(Self { process, log: log.to_owned() })
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// All that it has printed.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    /// Like [`eventually`], but fails with the log as soon as the program ends.
    pub fn wait_for<T>(&mut self, what: &str, mut ask: impl FnMut(&Self) -> Option<T>) -> Result<T> {
        let answer = eventually(what, || {
            let ended = self.process.try_wait()?;
            let answer = ask(self);
            ensure!(answer.is_some() || ended.is_none(), "the program ended before {what}");
            Ok(answer)
        });
        answer.with_context(|| self.log())
    }

    /// The rest of the first whole line that it prints with `text`.
    pub fn wait_for_line(&mut self, text: &str) -> Result<String> {
        self.wait_for(text, |it| Some(it.log().split_once(text)?.1.split_once('\n')?.0.to_owned()))
    }

    /// Sends it a signal, such as `TERM`.
    #[cfg(unix)]
    pub fn signal(&self, name: &str) -> Result<()> {
        // The shell's own `kill`, because small systems have no program of that name.
        crate::stdout(Command::new("sh").arg("-c").arg(format!("kill -s {name} {}", self.id()))).map(drop)
    }

    /// Waits for it to end.
    pub fn exit_status(&mut self) -> Result<ExitStatus> {
        eventually("the program to end", || Ok(self.process.try_wait()?))
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

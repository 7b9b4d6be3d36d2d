//! Running a program that prints a login. What it prints never reaches a message.

use std::ffi::OsStr;
use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

const LONGEST_OUTPUT: u64 = 1 << 20;

pub(super) struct Output {
    pub(super) status: ExitStatus,
    pub(super) text: String,
}

impl Output {
    pub(super) fn success(self) -> Result<String, String> {
        if self.status.success() { Ok(self.text) } else { Err(format!("it ended with {}", self.status)) }
    }
}

pub(super) async fn run(
    program: &OsStr,
    arguments: &[&str],
    input: &str,
    timeout: Duration,
) -> Result<Output, String> {
    let mut command = Command::new(program);
    command
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true);
    let mut child = command.spawn().map_err(|error| format!("it cannot be started: {error}"))?;
    match tokio::time::timeout(timeout, converse(&mut child, input)).await {
        Ok(output) => output.map_err(|error| format!("its output cannot be read: {error}")),
        Err(_) => Err(format!("it did not finish within {timeout:?}")),
    }
}

async fn converse(child: &mut Child, input: &str) -> io::Result<Output> {
    if let Some(mut stdin) = child.stdin.take() {
        // A program that does not read its input is judged by its output.
        let _ = stdin.write_all(input.as_bytes()).await;
    }
    let mut text = String::new();
    if let Some(stdout) = child.stdout.take()
        && stdout.take(LONGEST_OUTPUT).read_to_string(&mut text).await? as u64 == LONGEST_OUTPUT
    {
        return Err(io::Error::other("it is too long"));
    }
    Ok(Output { status: child.wait().await?, text })
}

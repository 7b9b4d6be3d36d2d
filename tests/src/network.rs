//! A network of its own, for programs that cannot be told to listen on loopback alone.

use std::process::Command;

use anyhow::{Context, Result, ensure};

const INSIDE: &str = "TAGWRIGHT_TEST_OWN_NETWORK";

/// Runs `work` where loopback is the only interface, and every port is free. For that it starts this program
/// again with `arguments`, which must lead to this very call. All that `work` starts ends with it. Gives
/// what that program printed, or nothing within it.
pub fn alone(arguments: &[&str], work: impl FnOnce() -> Result<()>) -> Result<String> {
    if std::env::var_os(INSIDE).is_some() {
        return work().map(|()| String::new());
    }
    let mut unshare = Command::new("unshare");
    // Gitea does not run as root, so the user gets another number.
    unshare.args(["--map-user=1000", "--map-group=1000", "--keep-caps", "--net"]);
    unshare.args([
        "--pid",
        "--kill-child",
        "--mount-proc",
        "sh",
        "-c",
        r#"ip link set lo up && exec "$@""#,
        "sh",
    ]);
    let output = crate::run(unshare.arg(std::env::current_exe()?).args(arguments).env(INSIDE, "1"))?;
    let [out, err] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    ensure!(output.status.success(), "it failed in its own network:\n{out}{err}");
    ensure!(!out.contains("running 0 tests"), "{arguments:?} name no test");
    Ok(out.into_owned())
}

/// The same for the test that calls it.
pub fn test_alone(work: impl FnOnce() -> Result<()>) -> Result<()> {
    let thread = std::thread::current();
    alone(&["--exact", thread.name().context("a test's thread has its name")?], work).map(drop)
}

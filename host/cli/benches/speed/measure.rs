//! Timing, and the inputs that the parts share.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tagwright_tests::daemon::Daemon;
use tagwright_tests::stdout;

/// The median of at least five runs and half a second, after one run to warm up.
pub(crate) fn median(mut work: impl FnMut() -> Result<()>) -> Result<Duration> {
    work()?;
    let (first, mut times) = (Instant::now(), Vec::new());
    while times.len() < 5 || first.elapsed() < Duration::from_millis(500) {
        let start = Instant::now();
        work()?;
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times[times.len() / 2])
}

/// The medians of five rounds that each time all rivals, so that a slow spell of the machine hits them alike.
pub(crate) fn in_turns<const N: usize>(
    mut round: impl FnMut() -> Result<[Duration; N]>,
) -> Result<[Duration; N]> {
    let rounds = [round()?, round()?, round()?, round()?, round()?];
    Ok(std::array::from_fn(|rival| {
        let mut times = rounds.map(|times| times[rival]);
        times.sort();
        times[2]
    }))
}

pub(crate) fn time(command: &mut Command) -> Result<Duration> {
    median(|| stdout(command).map(drop))
}

/// What one run of a command took.
pub(crate) struct Usage {
    /// The most memory that it had resident.
    pub(crate) mebibytes: u64,
    pub(crate) cpu: Duration,
}

pub(crate) fn usage(command: &Command) -> Result<Usage> {
    // `env` gives the command a `PATH` of its own, on which Python need not be.
    const WATCH: &str = "import resource, subprocess, sys
subprocess.run(['env'] + sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_maxrss, used.ru_utime + used.ru_stime)";
    let variable =
        |(name, value): (&OsStr, Option<&OsStr>)| Some(format!("{}={}", name.display(), value?.display()));
    let mut watch = Command::new("python3");
    watch.args(["-c", WATCH]).args(command.get_envs().filter_map(variable));
    watch.arg(command.get_program()).args(command.get_args());
    let printed = stdout(watch.current_dir(command.get_current_dir().unwrap_or(Path::new("."))))?;
    let (kibibytes, seconds) = printed.trim().split_once(' ').context("a short line")?;
    Ok(Usage { mebibytes: kibibytes.parse::<u64>()? / 1024, cpu: Duration::from_secs_f64(seconds.parse()?) })
}

pub(crate) fn tagwright(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tagwright"));
    command.args(arguments.split(' ')).current_dir(folder);
    command.env("TAGWRIGHT_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("policy-cache"));
    command.env("DOCKER_CONFIG", folder).env("XDG_STATE_HOME", folder);
    command
}

/// A `docker-registry` on loopback that notifies these `endpoints`, and its host.
pub(crate) fn real_registry(folder: &Path, endpoints: &[Value]) -> Result<(Daemon, String)> {
    let config = folder.join("registry.json");
    let settings = json!({"version": "0.1", "storage": {"inmemory": {}}, "http": {"addr": "127.0.0.1:0"}, "notifications": {"endpoints": endpoints}});
    std::fs::write(&config, settings.to_string())?;
    let mut command = Command::new("docker-registry");
    let mut registry = Daemon::start(command.arg("serve").arg(config), &folder.join("registry.log"))?;
    let host = registry.wait_for_line("listening on ")?.split('"').next().unwrap_or_default().to_owned();
    Ok((registry, host))
}

pub(crate) fn ratio(time: Duration, other: Duration) -> f64 {
    time.as_secs_f64() / other.as_secs_f64()
}

/// Distinct tags in the order of a registry, which is by bytes: mostly releases, with some
/// prereleases, variants and commit names.
pub(crate) fn tags(count: usize) -> Vec<String> {
    let tag = |n: usize| {
        let version = format!("{}.{}.{}", 1 + n % 3, n / 60, n / 3 % 20);
        match n % 10 {
            7 => format!("{version}-rc.{}", n % 4),
            8 => format!("{version}-alpine"),
            9 => format!("sha-{n:07x}"),
            _ => version,
        }
    };
    let mut tags: Vec<_> = (0..count).map(tag).collect();
    tags.sort();
    tags
}

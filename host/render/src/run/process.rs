//! One child process, within its bounds.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use super::{Limits, confine};
use crate::programs::Program;

/// Of a long complaint, the start says whether memory ran out, and the end holds the error.
const COMPLAINT_BYTES: u64 = 128 << 10;

pub(super) struct Bounds<'a> {
    pub(super) limits: Limits,
    /// All that it may read and write.
    pub(super) scratch: &'a Path,
    /// All that it may run.
    pub(super) programs: &'a [&'a Program],
}

pub(super) enum Ending {
    /// With standard output.
    Success(String),
    /// With standard error.
    Failure(String),
    Killed,
    OutOfTime,
    TooMuchOutput,
}

pub(super) fn run(mut command: Command, bounds: &Bounds<'_>) -> io::Result<Ending> {
    // Files need no reader while the child runs, and the kernel bounds their size.
    let (stdout, stderr) = (tempfile::tempfile_in(bounds.scratch)?, tempfile::tempfile_in(bounds.scratch)?);
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    #[cfg(unix)]
    set_limits(&mut command, bounds.limits);

    // Landlock and seccomp bind the calling thread and its children, so a thread is spent on them.
    let spawn = || confine::this_thread(bounds.scratch, bounds.programs).and_then(|()| command.spawn());
    let child = thread::scope(|scope| {
        let spawned = thread::Builder::new().spawn_scoped(scope, spawn)?.join();
        spawned.unwrap_or_else(|_| Err(io::Error::other("it could not be confined")))
    })?;
    let status = wait(child, bounds.limits.time)?;

    let max_bytes = u64::from(bounds.limits.output_mebibytes) << 20;
    if stdout.metadata()?.len().max(stderr.metadata()?.len()) >= max_bytes {
        return Ok(Ending::TooMuchOutput);
    }
    Ok(match status.map(|status| status.code()) {
        None => Ending::OutOfTime,
        Some(None) => Ending::Killed,
        Some(Some(0)) => Ending::Success(read(&stdout, 0, max_bytes)?),
        Some(Some(_)) => {
            let end = stderr.metadata()?.len().saturating_sub(COMPLAINT_BYTES).max(COMPLAINT_BYTES);
            Ending::Failure(read(&stderr, 0, COMPLAINT_BYTES)? + &read(&stderr, end, COMPLAINT_BYTES)?)
        }
    })
}

fn read(mut file: &File, start: u64, length: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.seek(io::SeekFrom::Start(start))?;
    file.take(length).read_to_end(&mut bytes)?;
    Ok(String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}

/// None: the time ran out.
fn wait(mut child: Child, time: Duration) -> io::Result<Option<ExitStatus>> {
    let start = Instant::now();
    while start.elapsed() < time {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        thread::sleep((start.elapsed() / 32).clamp(Duration::from_millis(1), Duration::from_millis(50)));
    }
    // The child leads the group and is not reaped, so the id is ours. kustomize's Helm is in it too.
    #[cfg(unix)]
    let _ = rustix::process::kill_process_group(
        rustix::process::Pid::from_child(&child),
        rustix::process::Signal::KILL,
    );
    _ = child.kill();
    child.wait()?;
    Ok(None)
}

#[cfg(unix)]
fn set_limits(command: &mut Command, limits: Limits) {
    use std::os::unix::process::CommandExt;

    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    let memory = u64::from(limits.memory_mebibytes) << 20;
    let mut wanted = vec![
        (Resource::Core, 0),
        (Resource::Fsize, u64::from(limits.output_mebibytes) << 20),
        // This ends a loop even if we are killed first. Go runs on two cores.
        (Resource::Cpu, limits.time.as_secs().saturating_mul(2).saturating_add(5)),
    ];
    #[cfg(target_os = "linux")]
    // Go reserves far more addresses than it uses, so the second limit only stops one huge allocation.
    wanted.extend([(Resource::Data, memory), (Resource::As, memory + (2 << 30))]);
    for (resource, limit) in &mut wanted {
        *limit = getrlimit(*resource).maximum.map_or(*limit, |ours| ours.min(*limit));
    }
    let apply = move || {
        for &(resource, limit) in &wanted {
            setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) })?;
        }
        Ok(())
    };
    command.process_group(0);
    #[allow(unsafe_code, reason = "std has no other way to set limits before a program starts")]
    // SAFETY: `apply` only makes system calls. It allocates nothing and takes no lock.
    unsafe {
        command.pre_exec(apply)
    };
}

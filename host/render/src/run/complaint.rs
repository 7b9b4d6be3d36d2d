//! Whose fault it is that a program failed, and how to say so.

use std::io::{self, ErrorKind};

use tagwright_facts::Failure;

use super::Limits;
use crate::failure;
use crate::programs::Name;

const MAX_CHARS: usize = 1000;

/// How Go's runtime ends a program that wants too much.
const OUT_OF_MEMORY: [&str; 5] = [
    "runtime: out of memory",
    "fatal error: out of memory",
    "runtime: cannot allocate memory",
    "fatal error: stack overflow",
    "pthread_create failed",
];

/// These pass, so they must not be remembered as the source's fault.
const MACHINE_FAULTS: [&str; 6] = [
    "no space left on device",
    "disk quota exceeded",
    "too many open files",
    "resource temporarily unavailable",
    "failed to create new OS thread",
    "signal: killed",
];

/// For a program that ended with an error, and printed `stderr`.
pub(super) fn judge(program: Name, stderr: &str, limits: Limits) -> Failure {
    if OUT_OF_MEMORY.iter().any(|sign| stderr.contains(sign)) {
        return failure::limit(format!(
            "{program} needed more than {} MiB of memory",
            limits.memory_mebibytes
        ))
        .help("look for a template that builds a huge list or text");
    }
    if let Some(fault) = MACHINE_FAULTS.iter().find(|sign| stderr.contains(*sign)) {
        return failure::error(&format!("run {program}"), fault);
    }
    failure::broken(gist(stderr).unwrap_or_else(|| format!("{program} failed without a message")))
}

pub(super) fn out_of_time(program: Name, limits: Limits) -> Failure {
    failure::limit(format!("{program} did not finish in {:?}", limits.time))
        .help("look for a template that loops, or raise `--render-timeout`")
}

pub(super) fn too_much_output(program: Name, limits: Limits) -> Failure {
    failure::limit(format!("{program} printed more than {} MiB", limits.output_mebibytes))
        .help("look for a template that loops")
}

pub(super) fn killed(program: Name) -> Failure {
    failure::limit(format!("{program} was ended by a signal, as happens when memory or time runs out"))
}

/// For a program that cannot even print its version.
pub(super) fn unusable(program: Name, stderr: &str) -> Failure {
    let why = gist(stderr).map(|why| format!(": {why}")).unwrap_or_default();
    failure::unavailable(
        format!("`{program}` does not run when it is confined{why}"),
        format!("put the folder of the real `{program}` first on PATH, rather than a shim or a snap"),
    )
}

pub(super) fn not_started(program: Name, why: &io::Error) -> Failure {
    match why.kind() {
        ErrorKind::ArgumentListTooLong => {
            failure::limit(format!("the parameters for {program} are too long"))
        }
        ErrorKind::InvalidInput => {
            failure::broken(format!("{program} cannot be given these parameters: {why}"))
        }
        ErrorKind::PermissionDenied | ErrorKind::NotFound => unusable(program, &why.to_string()),
        _ => failure::error(&format!("run {program}"), why),
    }
}

/// The error in one line, without the warnings before it and the standing advice after it.
fn gist(stderr: &str) -> Option<String> {
    let lines: Vec<_> = stderr.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let start = lines.iter().position(|line| line.starts_with("Error: ")).unwrap_or(0);
    let is_noise = |line: &str| {
        ["Use --debug flag", "# Warning:", "level=", "WARNING:"].iter().any(|it| line.starts_with(it))
    };
    let said = lines.into_iter().skip(start).filter(|line| !is_noise(line)).collect::<Vec<_>>().join(" ");
    let said: Vec<_> =
        said.trim_start_matches("Error: ").chars().map(|c| if c.is_control() { ' ' } else { c }).collect();
    // The cause comes last, after the chain of templates that led to it.
    let shown = match said.len().checked_sub(MAX_CHARS) {
        Some(excess @ 1..) => {
            let (head, tail) = (said.iter().take(MAX_CHARS / 2), said.iter().skip(MAX_CHARS / 2 + excess));
            head.chain(&['…']).chain(tail).collect()
        }
        _ => String::from_iter(said),
    };
    (!shown.is_empty()).then_some(shown)
}

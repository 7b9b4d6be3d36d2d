//! Runs a job in a scratch folder.

mod complaint;
#[cfg_attr(not(target_os = "linux"), path = "unconfined.rs")]
mod confine;
mod process;
mod scratch;

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use tagwright_facts::{Answer, Rendered};
use tagwright_syntax::Code;

use self::process::{Bounds, Ending};
use self::scratch::Scratch;
use crate::job::{Job, Step};
use crate::programs::{Name, Program};
use crate::{failure, locked, manifests};

/// What one render may use. Beyond that it fails with `render-limit`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// For all its programs together. The default is 30 seconds.
    pub time: Duration,
    /// For each program, on Linux. The default is 1024.
    pub memory_mebibytes: u32,
    /// For what a program prints or writes to one file. The default is 64.
    pub output_mebibytes: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { time: Duration::from_secs(30), memory_mebibytes: 1024, output_mebibytes: 64 }
    }
}

/// What the kernel enforces on the programs. Paths and URLs are checked beforehand in any case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Confinement {
    /// Landlock keeps them to their scratch folder.
    pub files: bool,
    /// seccomp lets them open no socket.
    pub network: bool,
}

impl Confinement {
    /// What this system offers.
    pub fn here() -> Self {
        confine::available()
    }
}

pub(crate) struct Runner {
    scratch_dir: PathBuf,
    limits: Limits,
    runs: AtomicUsize,
    /// The programs that have been seen to work when confined.
    working: Mutex<HashSet<Program>>,
}

impl Runner {
    pub(crate) fn new(scratch_dir: PathBuf, limits: Limits) -> Self {
        Self { scratch_dir, limits, runs: AtomicUsize::new(0), working: Mutex::default() }
    }

    pub(crate) fn runs(&self) -> usize {
        self.runs.load(Ordering::Relaxed)
    }

    /// `programs` holds all that the job needs.
    pub(crate) fn run(&self, job: &Job, programs: &[&Program]) -> Answer<Rendered> {
        let scratch = Scratch::new(&self.scratch_dir)?;
        for (name, blob) in &job.files {
            scratch.write(name, blob.bytes())?;
        }
        self.runs.fetch_add(1, Ordering::Relaxed);
        let run = Run {
            job,
            programs,
            scratch,
            limits: self.limits,
            working: &self.working,
            start: Instant::now(),
        };
        let (mut output, mut values) = (String::new(), None);
        for step in &job.steps {
            match &step.input {
                Some(_) if output.is_empty() => break,
                Some(name) => run.scratch.write(name, output.as_bytes())?,
                None => {}
            }
            output = run.step(step)?;
            if step.program == Name::Helm {
                (output, values) = manifests::take_values(&output);
            }
        }
        locked(&self.working).extend(programs.iter().copied().cloned());
        Ok(Rendered::new(manifests::without_secrets(&output), values.map(Into::into)))
    }
}

struct Run<'a> {
    job: &'a Job,
    programs: &'a [&'a Program],
    scratch: Scratch,
    limits: Limits,
    working: &'a Mutex<HashSet<Program>>,
    start: Instant,
}

impl Run<'_> {
    fn step(&self, step: &Step) -> Answer<String> {
        let mut command = self.command(self.program(step.program)?, &step.folder)?;
        command.args(&step.arguments);
        if step.calls_helm {
            let mut flag = OsString::from("--helm-command=");
            flag.push(&self.program(Name::Helm)?.path);
            command.arg(flag);
        }
        let why = match self.start(command, step.program)? {
            Ending::Success(output) => return Ok(output),
            Ending::Failure(complaint) => complaint::judge(step.program, &self.tidy(&complaint), self.limits),
            Ending::Killed => complaint::killed(step.program),
            Ending::OutOfTime => complaint::out_of_time(step.program, self.limits),
            Ending::TooMuchOutput => complaint::too_much_output(step.program, self.limits),
        };
        if why.code == Code::RenderBroken {
            self.programs.iter().try_for_each(|program| self.check_that_it_works(program))?;
        }
        Err(why)
    }

    /// A version manager's shim fails for want of its home, and the source must not be blamed for that.
    fn check_that_it_works(&self, program: &Program) -> Answer<()> {
        if locked(self.working).contains(program) {
            return Ok(());
        }
        let (name, mut command) = (program.name, self.command(program, "")?);
        command.arg("version");
        match self.start(command, name)? {
            Ending::Success(_) => Ok(()),
            Ending::Failure(complaint) => Err(complaint::unusable(name, &self.tidy(&complaint))),
            _ => Err(complaint::out_of_time(name, self.limits)),
        }
    }

    fn program(&self, name: Name) -> Answer<&Program> {
        let found = self.programs.iter().copied().find(|program| program.name == name);
        found.ok_or_else(|| failure::error(&format!("run {name}"), "it was not looked for"))
    }

    fn command(&self, program: &Program, folder: &str) -> Answer<Command> {
        let (home, mut command) = (self.scratch.home(), Command::new(&program.path));
        // Without PATH, kustomize finds no git.
        command.current_dir(self.scratch.folder(folder)?).env_clear().env("HOME", &home).env("TMPDIR", &home);
        command.env("HELM_PLUGINS", home.join("no-plugins")).env("KUBECONFIG", home.join("no-cluster"));
        // Collecting garbage seldom is faster, as long as the limit is far.
        command.env("GOGC", "400").env("GOMEMLIMIT", format!("{}MiB", self.limits.memory_mebibytes / 2));
        // Each thread's stack counts as memory, and renders already run side by side.
        command.env("GOMAXPROCS", "2");
        Ok(command)
    }

    fn start(&self, command: Command, name: Name) -> Answer<Ending> {
        let limits = Limits { time: self.limits.time.saturating_sub(self.start.elapsed()), ..self.limits };
        let bounds = Bounds { limits, scratch: self.scratch.root(), programs: self.programs };
        process::run(command, &bounds).map_err(|why| complaint::not_started(name, &why))
    }

    /// A complaint in the names that the source's owner knows.
    fn tidy(&self, complaint: &str) -> String {
        let renamed = self.job.renamed.iter();
        renamed.fold(self.scratch.hide(complaint), |text, (ours, theirs)| text.replace(ours, theirs))
    }
}

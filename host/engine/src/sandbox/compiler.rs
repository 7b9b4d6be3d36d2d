//! Compiling a stranger's component in a child process, since no limit of the sandbox covers the
//! compiler, and a thread cannot be stopped.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::sync::mpsc;
use std::{env, io, thread};

use wasmtime::component::Component;
use wasmtime::error::Context;
use wasmtime::{Engine, Result, bail, ensure};

use super::Limits;
use super::runtime::config;

const MEMORY_VARIABLE: &str = "TAGWRIGHT_COMPILE_MEMORY";
const CACHE_VARIABLE: &str = "TAGWRIGHT_COMPILE_CACHE";

/// A command that ends up in [`compile_for_parent`].
#[derive(Clone)]
pub(crate) struct Compiler {
    pub(crate) program: PathBuf,
    pub(crate) arguments: Vec<OsString>,
    pub(crate) cache_dir: Option<PathBuf>,
}

/// The main function of the child process that [`Builder::compiler`](crate::Builder::compiler) names.
/// It caps the process's memory, and compiles standard input to standard output.
pub fn compile_for_parent() -> ExitCode {
    let compile = || {
        cap_memory(env::var(MEMORY_VARIABLE).context("only the engine starts this")?.parse()?)?;
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes)?;
        let mut config = config(env::var_os(CACHE_VARIABLE).map(PathBuf::from).as_deref());
        // One core, so that the other tenants keep theirs.
        config.parallel_compilation(false);
        let compiled = Component::from_binary(&Engine::new(&config)?, &bytes)?.serialize()?;
        let mut output = io::stdout();
        wasmtime::error::Ok(output.write_all(&compiled).and_then(|()| output.flush())?)
    };
    compile().map_or_else(
        |error| {
            _ = writeln!(io::stderr(), "{error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

#[cfg(target_os = "linux")]
fn cap_memory(bytes: u64) -> Result<()> {
    use rustix::process::{Resource, Rlimit, setrlimit};
    setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    Ok(setrlimit(Resource::Data, Rlimit { current: Some(bytes), maximum: Some(bytes) })?)
}

#[cfg(not(target_os = "linux"))]
fn cap_memory(_: u64) -> Result<()> {
    bail!("the compiler's memory can be capped only on Linux")
}

impl Compiler {
    pub(super) fn compile(&self, engine: &Engine, bytes: &[u8], limits: &Limits) -> Result<Component> {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).env_clear().env(MEMORY_VARIABLE, limits.compile_memory.to_string());
        command.envs(self.cache_dir.iter().map(|folder| (CACHE_VARIABLE, folder)));
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.with_context(|| format!("cannot start {}", self.program.display()))?;
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());

        let (compiled, complaint) = thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            scope.spawn(move || stdin.map(|mut pipe| pipe.write_all(bytes)));
            scope.spawn(move || sender.send(drain(stdout)));
            let complaint = scope.spawn(move || drain(stderr));
            let compiled = receiver.recv_timeout(limits.compile_time).inspect_err(|_| _ = child.kill());
            (compiled, complaint.join().unwrap_or_default())
        });
        let status = child.wait()?;
        let Ok(compiled) = compiled else { bail!("compiling it takes more than {:?}", limits.compile_time) };
        ensure!(
            status.code().is_some(),
            "its compiler was ended ({status}); it may use {} bytes",
            limits.compile_memory
        );
        ensure!(status.success(), "{}", String::from_utf8_lossy(&complaint).trim());

        #[allow(unsafe_code, reason = "loading compiled code cannot be checked")]
        // SAFETY: this is the whole output of the operator's own compiler, which ended well. The
        // tenant supplied only WebAssembly, which the compiler validated.
        unsafe {
            Component::deserialize(engine, compiled)
        }
    }
}

fn drain(pipe: Option<impl Read>) -> Vec<u8> {
    let mut bytes = Vec::new();
    // A broken pipe leaves the output short, and the child's status tells why.
    _ = pipe.map(|mut pipe| pipe.read_to_end(&mut bytes));
    bytes
}

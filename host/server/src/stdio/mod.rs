//! The protocol of `tagwright engine`: the service's requests, and the needs of their runs, as lines of JSON on
//! standard input and output. `tagwright explain engine` describes it.
//!
//! This thread reads and hands each line on. A run has a thread of its own, which sleeps while it waits for the
//! parent, so no answer that is slow to come holds up another run.

mod answers;
mod messages;
mod parent;
mod repositories;
mod run;
mod secrets;

use std::io::{self, BufRead, Read};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tagwright::parallel::STACK_BYTES;
use tagwright::{Engine, Options};
use tagwright_git::Checkouts;
use tagwright_render::Renderer;

use self::messages::{Envelope, Error, Outgoing, PROTOCOL, Type};
pub use self::parent::Parent;
use crate::api::PerRequest;
use crate::{Images, Live};

/// How long runs may still take once standard input has closed.
const GRACE: Duration = Duration::from_secs(5);

/// What runs work with.
pub struct Settings {
    /// What a run starts from.
    pub options: PerRequest<Options>,
    /// The repositories of `--repo`, if there are any.
    pub checkouts: Option<PerRequest<Result<Checkouts>>>,
    /// The policies and grants.
    pub engine: Engine,
    /// For what the parent leaves to this process.
    pub images: Live<Images>,
    /// For requests that must not reach the network.
    pub offline: Renderer,
    /// The longest line from the parent, in bytes and without its line feed.
    pub max_message: usize,
    /// How many runs may be under way.
    pub max_runs: usize,
}

/// Serves the parent until it closes standard input, or breaks the protocol.
pub fn serve(settings: Settings, parent: &Arc<Parent>) -> Result<()> {
    let Settings { max_message, max_runs, .. } = settings;
    // Only its pool is used, whose threads serve one run after another.
    let threads = tokio::runtime::Builder::new_current_thread()
        .thread_stack_size(STACK_BYTES)
        .max_blocking_threads(max_runs)
        .build()?;
    let (settings, (busy, idle)) = (Arc::new(settings), mpsc::channel::<()>());
    let version = env!("CARGO_PKG_VERSION");
    parent.send([Outgoing::<()>::Hello { protocol: PROTOCOL, version, max_message, max_runs }]);

    let ended = each_line(io::stdin().lock(), max_message, |line| {
        match Envelope::read(&line)? {
            Envelope { r#type: Type::Answer, need, .. } => {
                parent.answer(need.context("an answer names its `need`")?, line);
            }
            Envelope { run: None, .. } => bail!("it names no `run`"),
            Envelope { r#type: Type::Cancel, run: Some(run), .. } => parent.cancel(run),
            Envelope { r#type: Type::Start(_), run: Some(run), .. } if parent.begin(run)? > max_runs => {
                let detail = format!("{max_runs} runs are under way; try again, or raise --max-runs");
                parent.end::<()>(run, Err(Error { code: "busy", detail }));
            }
            Envelope { r#type: Type::Start(operation), run: Some(run), .. } => {
                let (settings, parent, busy) = (Arc::clone(&settings), Arc::clone(parent), busy.clone());
                threads.spawn_blocking(move || {
                    run::work(&settings, &parent, run, operation, &line);
                    drop(busy);
                });
            }
        }
        Ok(())
    });
    parent.close();
    drop(busy);
    _ = idle.recv_timeout(GRACE);
    threads.shutdown_background();
    ended
}

/// Passes over empty lines. One that is too long is an error before the rest of it is read.
fn each_line(
    mut input: impl BufRead,
    limit: usize,
    mut take: impl FnMut(Vec<u8>) -> Result<()>,
) -> Result<()> {
    for number in 1_u64.. {
        let mut line = Vec::new();
        if input.by_ref().take((limit as u64).saturating_add(1)).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        ensure!(
            line.len() <= limit || line.ends_with(b"\n"),
            "line {number} of standard input is longer than {limit} bytes; send less, or raise --max-message"
        );
        if !line.trim_ascii().is_empty() {
            take(line).with_context(|| format!("line {number} of standard input breaks the protocol"))?;
        }
    }
    Ok(())
}

//! What the long-running commands, `serve` and `controller`, share.

pub(crate) mod body;
pub(crate) mod engine;
pub(crate) mod images;
pub(crate) mod listener;
pub(crate) mod log;
pub(crate) mod metrics;
pub(crate) mod monitor;
pub(crate) mod reload;
pub(crate) mod reply;
pub(crate) mod signals;
pub(crate) mod tls;

use anyhow::Result;

/// Runs a command's asynchronous part to its end.
pub(crate) fn block_on(work: impl Future<Output = Result<()>>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let ended = runtime.block_on(work);
    // Work whose caller has gone is not worth waiting for.
    runtime.shutdown_background();
    ended
}

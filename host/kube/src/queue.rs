//! The keys of the parts that are to be planned.

use std::collections::BTreeSet;
use std::pin::Pin;
use std::time::Duration;

use futures_util::stream::{BoxStream, StreamExt, poll_fn};
use kube::runtime::scheduler::{ScheduleRequest, Scheduler, scheduler};
use tokio::runtime::Handle;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::time::{Instant, timeout};

/// Keys that come this close together are planned together.
const GATHERING: Duration = Duration::from_millis(10);

/// A key that is added twice comes out once.
pub(crate) struct Queue {
    requests: UnboundedSender<ScheduleRequest<String>>,
    scheduler: Pin<Box<Scheduler<String, BoxStream<'static, ScheduleRequest<String>>>>>,
    runtime: Handle,
}

impl Queue {
    pub(crate) fn new(runtime: Handle) -> Self {
        let (requests, mut received) = unbounded_channel();
        let scheduler = Box::pin(scheduler(poll_fn(move |context| received.poll_recv(context)).boxed()));
        Self { requests, scheduler, runtime }
    }

    pub(crate) fn add(&self, keys: impl IntoIterator<Item = String>, delay: Duration) {
        let run_at = Instant::now() + delay;
        // The receiver lives as long as this.
        keys.into_iter().for_each(|message| _ = self.requests.send(ScheduleRequest { message, run_at }));
    }

    /// The keys that are due, after a wait of at most `patience` for the first. A busy one stays until it is free.
    pub(crate) fn take(&mut self, patience: Duration, is_busy: impl Fn(&String) -> bool) -> BTreeSet<String> {
        let mut free = self.scheduler.as_mut().hold_unless(|key| !is_busy(key));
        self.runtime.block_on(async {
            let mut due = BTreeSet::new();
            while let Ok(Some(key)) =
                timeout(if due.is_empty() { patience } else { GATHERING }, free.next()).await
            {
                due.insert(key);
            }
            due
        })
    }
}

//! Values that come from files, and follow them.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, SystemTime};

use anyhow::Result;

use crate::Monitor;
use crate::metrics::{Counter, Gauge};
use crate::signals;

const POLL: Duration = Duration::from_millis(500);

/// The last value that loaded.
pub struct Live<T>(Arc<RwLock<Arc<T>>>);

impl<T> Live<T> {
    /// Work that has taken a value keeps it through a reload.
    pub fn get(&self) -> Arc<T> {
        Arc::clone(&self.0.read().unwrap_or_else(PoisonError::into_inner))
    }
}

/// While it lives, loads values again when their files change, and at SIGHUP. A value that does not load
/// stays as it was.
pub struct Reloader {
    counters: Arc<ReloadMetrics>,
    alarms: Vec<SyncSender<()>>,
}

struct ReloadMetrics {
    reloads: Counter<2>,
    is_stale: Gauge<1>,
}

/// What a load is told, and tells.
pub struct Load {
    /// False for a reload.
    pub is_first: bool,
    seen: Vec<(PathBuf, Option<Stamp>)>,
    /// Why pieces of the value stay as they were.
    failures: Vec<anyhow::Error>,
}

impl Load {
    fn new(is_first: bool) -> Self {
        Self { is_first, seen: Vec::new(), failures: Vec::new() }
    }

    /// Lets a reload go on without one piece, whose failure is told. At the first load, it ends the load.
    pub fn piece<T>(&mut self, piece: Result<T>) -> Result<Option<T>> {
        match piece {
            Err(error) if !self.is_first => {
                self.failures.push(error);
                Ok(None)
            }
            piece => piece.map(Some),
        }
    }

    /// Call this before reading a file, so that no change to it is missed.
    pub fn watch<'a>(&mut self, file: &'a Path) -> &'a Path {
        self.seen.push((file.to_owned(), Stamp::of(file)));
        file
    }
}

impl Reloader {
    /// Its reloads show in the metrics of `monitor`.
    pub fn new(Monitor { metrics, .. }: &Monitor) -> Self {
        let counters = ReloadMetrics {
            reloads: metrics.counter("tagwright_reloads_total", ["part", "outcome"], "Reloads of files."),
            is_stale: metrics.gauge("tagwright_reload_failing", ["part"], "1 if the last reload failed."),
        };
        Self { counters: Arc::new(counters), alarms: Vec::new() }
    }

    /// Loads a value now. Each part has its own thread, so that revoking a token waits for no compiler.
    pub fn follow<T: Send + Sync + 'static>(
        &mut self,
        part: &'static str,
        mut read: impl FnMut(&mut Load) -> Result<T> + Send + 'static,
    ) -> Result<Live<T>> {
        let mut load = Load::new(true);
        let shared = Arc::new(RwLock::new(Arc::new(read(&mut load)?)));
        let (value, counters) = (Arc::clone(&shared), Arc::clone(&self.counters));
        let (alarm, alarms) = mpsc::sync_channel(1);
        counters.is_stale.set([part], 0.0);
        std::thread::Builder::new().name(format!("reload-{part}")).spawn(move || {
            while wait_for_change(&load, &alarms) {
                load = Load::new(false);
                match read(&mut load) {
                    Ok(new) => *value.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(new),
                    Err(error) => load.failures.push(error),
                }
                counters.record(part, &load.failures);
            }
        })?;
        self.alarms.push(alarm);
        Ok(Live(shared))
    }

    /// Call this within a runtime, after the last [`follow`](Self::follow).
    pub fn obey_hangups(&self) -> io::Result<()> {
        let alarms = self.alarms.clone();
        // An alarm that is full has a reload coming already.
        signals::on_hangup(move || alarms.iter().for_each(|alarm| _ = alarm.try_send(())))
    }
}

impl ReloadMetrics {
    fn record(&self, part: &str, failures: &[anyhow::Error]) {
        failures.iter().for_each(|error| tracing::warn!("keeping the old {part}: {error:#}"));
        if failures.is_empty() {
            tracing::info!("reloaded the {part}");
        }
        self.is_stale.set([part], (!failures.is_empty()).into());
        self.reloads.increment([part, if failures.is_empty() { "done" } else { "failed" }]);
    }
}

/// False: nobody cares any more.
fn wait_for_change(load: &Load, alarms: &mpsc::Receiver<()>) -> bool {
    let loaded: Vec<_> = load.seen.iter().map(|(_, stamp)| *stamp).collect();
    let mut last = loaded.clone();
    loop {
        match alarms.recv_timeout(POLL) {
            Ok(()) => return true,
            Err(RecvTimeoutError::Disconnected) => return false,
            Err(RecvTimeoutError::Timeout) => {}
        }
        let now: Vec<_> = load.seen.iter().map(|(file, _)| Stamp::of(file)).collect();
        // A file that is still changing may be half written.
        if now != loaded && now == last {
            return true;
        }
        last = now;
    }
}

/// Links are followed, since Kubernetes updates a mounted file by turning one.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    length: u64,
    modified: Option<SystemTime>,
    /// The inode and its change time, which no copy can keep.
    #[cfg(unix)]
    node: (u64, i64, i64),
}

impl Stamp {
    fn of(file: &Path) -> Option<Self> {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;

        let found = fs::metadata(file).ok().filter(fs::Metadata::is_file)?;
        Some(Self {
            length: found.len(),
            modified: found.modified().ok(),
            #[cfg(unix)]
            node: (found.ino(), found.ctime(), found.ctime_nsec()),
        })
    }
}

//! One line on a terminal that tells what a long run is waiting for.

use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, thread};

use anstream::AutoStream;
use tagwright::{DependencyType, Image, Need};

use super::images_and_charts;

/// Runs that end sooner show nothing.
const QUIET: Duration = Duration::from_millis(700);
const TICK: Duration = Duration::from_millis(150);
const CLEAR_LINE: &str = "\r\x1b[K";

/// Clones share one line.
#[derive(Clone, Default)]
pub(crate) struct Progress(Arc<Mutex<Activity>>);

#[derive(Default)]
struct Activity {
    /// None while the engine is at work.
    waiting_for: Option<String>,
    done: usize,
    total: usize,
}

impl Progress {
    /// Shows the line during `work`, and leaves no trace of it.
    pub(crate) fn show<T>(&self, work: impl FnOnce() -> T) -> T {
        if !io::stderr().is_terminal() || env::var_os("TERM").is_some_and(|term| term == "dumb") {
            return work();
        }
        thread::scope(|scope| {
            let (_working, ended) = mpsc::channel();
            scope.spawn(move || self.draw(&ended));
            work()
        })
    }

    pub(crate) fn waiting_for(&self, needs: &[Need], fetch: impl FnOnce()) {
        self.activity().waiting_for = Some(describe(needs));
        fetch();
        *self.activity() = Activity::default();
    }

    /// Takes how many requests are done, and of how many.
    pub(crate) fn counter(&self) -> impl Fn(usize, usize) + Send + Sync + 'static {
        let progress = self.clone();
        move |done, total| {
            let mut activity = progress.activity();
            (activity.done, activity.total) = (done, total);
        }
    }

    fn activity(&self) -> MutexGuard<'_, Activity> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn draw(&self, ended: &Receiver<()>) {
        if ended.recv_timeout(QUIET) != Err(RecvTimeoutError::Timeout) {
            return;
        }
        let (start, mut terminal) = (Instant::now(), AutoStream::always(io::stderr()));
        for spinner in "|/-\\".chars().cycle() {
            let seconds = (start.elapsed() + QUIET).as_secs();
            let line = format!("{CLEAR_LINE}{spinner} {} ({seconds}s)", self.activity().text());
            _ = terminal.write_all(line.as_bytes());
            if ended.recv_timeout(TICK) != Err(RecvTimeoutError::Timeout) {
                break;
            }
        }
        _ = terminal.write_all(CLEAR_LINE.as_bytes());
    }
}

impl Activity {
    fn text(&self) -> String {
        match &self.waiting_for {
            None => "Running policies".to_owned(),
            Some(what) if self.total > 1 => format!("{what}: {}/{}", self.done, self.total),
            Some(what) => what.clone(),
        }
    }
}

fn describe(needs: &[Need]) -> String {
    let (mut images, mut verb) = (HashSet::new(), "Listing");
    for need in needs {
        if let Some(image) = need.image() {
            images.insert(image);
            verb = if matches!(need, Need::Tags(_)) { verb } else { "Inspecting" };
        }
    }
    match images.len() {
        0 if needs.iter().any(|need| matches!(need, Need::Render(_))) => "Rendering".to_owned(),
        0 => "Reading files".to_owned(),
        _ => {
            let kind = |image: &&Image| {
                if image.chart.is_some() { DependencyType::Chart } else { DependencyType::Image }
            };
            format!("{verb} the tags of {}", images_and_charts(images.iter().map(kind)))
        }
    }
}

//! The process at the other end of the pipes: which runs it has under way, and which answers it owes.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::mpsc::{self, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::messages::{Error, Outgoing, Question};

/// How long a need that belongs to no run may take. Nobody could cancel it.
const PATIENCE: Duration = Duration::from_secs(30);

/// The process that holds standard input and output.
#[derive(Default)]
pub struct Parent(Mutex<State>);

#[derive(Default)]
struct State {
    /// Whether each is cancelled.
    runs: HashMap<u64, bool>,
    /// By the need's number.
    owed: HashMap<u64, Owed>,
    needs_so_far: u64,
    is_closed: bool,
}

struct Owed {
    run: Option<u64>,
    /// Among the questions that were asked together.
    index: usize,
    /// Whoever asked waits until all of these are gone.
    to: Sender<(usize, Vec<u8>)>,
}

impl Parent {
    /// Gives how many runs are now under way.
    pub(super) fn begin(&self, run: u64) -> Result<usize> {
        let runs = &mut self.state().runs;
        ensure!(!runs.contains_key(&run), "the run {run} is under way; give each run its own number");
        runs.insert(run, false);
        Ok(runs.len())
    }

    /// Sends the last line of a run, whose number and place are free by the time that it is read.
    pub(super) fn end<T: Serialize>(&self, run: u64, outcome: Result<T, Error>) {
        let is_cancelled = self.state().runs.remove(&run) == Some(true);
        // Its needs were failed, so its result would tell of faults that are none.
        let cancelled = || Error { code: "cancelled", detail: "the run was cancelled".into() };
        self.send([match if is_cancelled { Err(cancelled()) } else { outcome } {
            Ok(result) => Outgoing::Result { run, result },
            Err(error) => Outgoing::Error { run, error },
        }]);
    }

    /// A run that is not under way may just have ended.
    pub(super) fn cancel(&self, run: u64) {
        let mut state = self.state();
        state.runs.entry(run).and_modify(|is_cancelled| *is_cancelled = true);
        state.owed.retain(|_, owed| owed.run != Some(run));
    }

    pub(super) fn is_cancelled(&self, run: u64) -> bool {
        self.state().runs.get(&run) == Some(&true)
    }

    /// No more answers will come.
    pub(super) fn close(&self) {
        let mut state = self.state();
        state.is_closed = true;
        state.owed.clear();
    }

    /// Asks all at once, and waits for the line that answers each. None: it did not come.
    pub(super) fn ask<'a>(
        &self,
        run: Option<u64>,
        questions: impl ExactSizeIterator<Item = &'a Question<'a>>,
    ) -> Vec<Option<Vec<u8>>> {
        let (mut lines, mut state) = (vec![None; questions.len()], self.state());
        if lines.is_empty() || state.is_closed || run.is_some_and(|run| state.runs.get(&run) == Some(&true)) {
            return lines;
        }
        let numbers = state.needs_so_far + 1..=state.needs_so_far + lines.len() as u64;
        state.needs_so_far = *numbers.end();
        let (to, answers) = mpsc::channel();
        let owed = (0..lines.len()).map(move |index| Owed { run, index, to: to.clone() });
        state.owed.extend(numbers.clone().zip(owed));
        drop(state);

        self.send(numbers.clone().zip(questions).map(|(need, question)| Outgoing::Need {
            need,
            run,
            question,
        }));
        let next = || if run.is_some() { answers.recv().ok() } else { answers.recv_timeout(PATIENCE).ok() };
        for (index, line) in std::iter::from_fn(next) {
            lines[index] = Some(line);
        }
        let owed = &mut self.state().owed;
        numbers.for_each(|need| _ = owed.remove(&need));
        lines
    }

    /// An answer that is not owed has crossed a cancellation, or has come too late.
    pub(super) fn answer(&self, need: u64, line: Vec<u8>) {
        if let Some(Owed { index, to, .. }) = self.state().owed.remove(&need) {
            _ = to.send((index, line));
        }
    }

    pub(super) fn send<T: Serialize>(&self, messages: impl IntoIterator<Item = Outgoing<T>>) {
        let mut lines = Vec::new();
        let written = messages.into_iter().try_for_each(|message| {
            serde_json::to_writer(&mut lines, &message)?;
            lines.write_all(b"\n")
        });
        // A parent that has died closes standard input too, and that ends this process.
        if let Err(error) = written.and_then(|()| io::stdout().write_all(&lines)) {
            tracing::debug!("cannot write to standard output: {error}");
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

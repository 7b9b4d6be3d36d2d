//! Stands in for the `host` interface.

use std::cell::{Cell, RefCell};

use crate::Problem;
use crate::bindings::types as wit;

thread_local! {
    static NOW: Cell<i64> = const { Cell::new(0) };
    static CONTEXT: RefCell<Vec<(String, String)>> = const { RefCell::new(Vec::new()) };
    static WARNINGS: RefCell<Vec<Problem>> = const { RefCell::new(Vec::new()) };
}

/// Sets the time of the run, in Unix milliseconds.
pub fn set_now(now: i64) {
    NOW.set(now);
}

/// Sets a fact about the run.
pub fn set_context(key: &str, value: &str) {
    CONTEXT.with_borrow_mut(|context| context.insert(0, (key.to_owned(), value.to_owned())));
}

/// Takes the warnings and notes given so far.
pub fn warnings() -> Vec<Problem> {
    WARNINGS.take()
}

pub(crate) fn log(line: &str) {
    eprintln!("{line}");
}

pub(crate) fn warn(warning: &wit::Problem) {
    WARNINGS.with_borrow_mut(|warnings| warnings.push(warning.clone().into()));
}

pub(crate) use warn as note;

pub(crate) fn now() -> i64 {
    NOW.get()
}

pub(crate) fn context() -> Vec<(String, String)> {
    CONTEXT.with_borrow(Clone::clone)
}

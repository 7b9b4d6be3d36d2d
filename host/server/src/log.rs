//! One line on standard error for each event.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;
use tagwright::Timestamp;

use crate::output::terminal::harmless;

static IS_JSON: AtomicBool = AtomicBool::new(false);

/// Makes each further line a JSON object.
pub(crate) fn use_json() {
    IS_JSON.store(true, Ordering::Relaxed);
}

pub(crate) fn info(message: impl Display) {
    event("info", &message, &[]);
}

pub(crate) fn warning(message: impl Display) {
    event("warning", &message, &[]);
}

/// A message with names and values that say what it is about.
pub(crate) fn event(level: &str, message: &dyn Display, fields: &[(&str, &str)]) {
    let (time, message) = (format!("{:.3}", Timestamp::now()), message.to_string());
    let line = if IS_JSON.load(Ordering::Relaxed) {
        let standard = [("time", time.as_str()), ("level", level), ("message", &message)];
        standard.iter().chain(fields).copied().collect::<Value>().to_string()
    } else {
        let fields: String = fields.iter().map(|(name, value)| format!(" {name}={value:?}")).collect();
        format!("{time} {level}: {}{fields}", harmless(&message))
    };
    // A log that cannot be written is no reason to stop serving.
    _ = io::stderr().write_all((line + "\n").as_bytes());
}

//! The log: one line on standard error for each event of `tracing`.

use std::{env, fmt, io};

use anyhow::{Context, Result};
use serde_json::Value;
use tagwright::Timestamp;
use tagwright_facts::text::harmless;
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::registry::LookupSpan;

/// Libraries are left out, since we report their failures in our own words.
const DEFAULT_FILTER: &str = "tagwright=info";

/// How a line is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// `TIME LEVEL: MESSAGE NAME="VALUE"`
    Text,
    /// An object with `time`, `level`, `message` and the other fields, all as text.
    Json,
}

/// Starts the log of this process. `RUST_LOG` says what it holds.
pub fn start(format: Format) -> Result<()> {
    let given = env::var("RUST_LOG").ok().filter(|filter| !filter.trim().is_empty());
    let filter: Targets = (given.as_deref().unwrap_or(DEFAULT_FILTER).trim().parse())
        .context("RUST_LOG: write a level, or targets with levels, as in `warn,tagwright=debug`")?;
    // A log that cannot be written is no reason to stop serving.
    let lines = tracing_subscriber::fmt::layer()
        .log_internal_errors(false)
        .event_format(format)
        .with_writer(io::stderr);
    Ok(tracing::subscriber::set_global_default(tracing_subscriber::registry().with(lines).with(filter))?)
}

#[derive(Default)]
struct Fields {
    message: String,
    others: Vec<(&'static str, String)>,
}

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        if field.name() == "message" {
            value.clone_into(&mut self.message);
        } else {
            self.others.push((field.name(), value.to_owned()));
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

impl<S, N> FormatEvent<S, N> for Format
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(&self, _: &FmtContext<'_, S, N>, mut line: Writer<'_>, event: &Event<'_>) -> fmt::Result {
        let mut fields = Fields::default();
        event.record(&mut fields);
        let time = format!("{:.3}", Timestamp::now());
        let level = match *event.metadata().level() {
            Level::WARN => "warning".to_owned(),
            level => level.as_str().to_lowercase(),
        };
        if *self == Self::Json {
            let standard = [("time", time), ("level", level), ("message", fields.message)];
            return writeln!(line, "{}", standard.into_iter().chain(fields.others).collect::<Value>());
        }
        write!(line, "{time} {level}: {}", harmless(&fields.message))?;
        fields.others.iter().try_for_each(|(name, value)| write!(line, " {name}={value:?}"))?;
        writeln!(line)
    }
}

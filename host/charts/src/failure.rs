//! The two ways in which a pull fails.

use tagwright_facts::Failure;
use tagwright_syntax::Code;

const LONGEST: usize = 200;

/// The chart cannot be had, so its source is not rendered.
pub(crate) fn unavailable(message: impl Into<String>) -> Failure {
    Failure::lasting(Code::RenderUnavailable, message)
}

/// The chart is not what it should be, so the images that depend on it fail.
pub(crate) fn unsafe_chart(message: impl Into<String>) -> Failure {
    Failure::new(Code::UnsafeChart, message)
}

pub(crate) fn not_granted(repository: &str) -> Failure {
    unavailable(format!("the grant does not allow {repository}"))
        .help("the operator can add it to the grant's `repositories`")
}

/// Text that others wrote, as one short line of visible characters.
pub(crate) fn shown(text: &str) -> String {
    let visible = |c: char| {
        if c.is_ascii_graphic() || c == ' ' || c.is_alphanumeric() { c } else { '?' }
    };
    let mut characters = text.chars().map(visible);
    let mut line: String = characters.by_ref().take(LONGEST).collect();
    line.extend(characters.next().map(|_| '…'));
    line
}

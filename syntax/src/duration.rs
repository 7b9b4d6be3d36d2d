//! Lengths of time, as settings spell them.

use std::time::Duration;

/// What to write in place of a text that is no duration.
pub const HELP: &str = "write a number and a unit (s, m, h, d or w), such as `90m`, `72h` or `3d`";

/// Reads `90m`, `1h30m`, `1.5d` or `2w`.
pub fn parse(text: &str) -> Option<Duration> {
    let is_number = |c: char| c.is_ascii_digit() || c == '.';
    let seconds = |part: &str| {
        let unit = part.trim_start_matches(is_number);
        let (_, scale) = [("s", 1), ("m", 60), ("h", 3600), ("d", 86_400), ("w", 604_800)]
            .into_iter()
            .find(|(name, _)| *name == unit)?;
        Some(part.strip_suffix(unit)?.parse::<f64>().ok()? * f64::from(scale))
    };
    let total = if text == "0" {
        0.0
    } else {
        text.split_inclusive(|c| !is_number(c)).map(seconds).sum::<Option<f64>>()?
    };
    Duration::try_from_secs_f64(total).ok()
}

//! `--policy-log`.

use tagwright::CallReport;

use super::terminal::{DIM, PLAIN, Page, Stream};

/// Prints what a call of a policy logged.
pub(crate) fn policy_log(call: &CallReport) {
    let mut page = Page::new(Stream::Err);
    for line in call.log.iter().flat_map(|entry| entry.lines()) {
        page.put(DIM, format!("{}: ", call.policy)).line(PLAIN, line);
    }
    // The run matters more than its log.
    _ = page.print();
}

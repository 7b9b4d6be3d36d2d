//! Diagnostics with one cause, which is then told once.

use std::collections::HashMap;

use crate::{Code, Diagnostic, Severity};

/// The failures of a whole server, whose messages differ only in what was asked of it.
const OF_A_SERVER: [Code; 4] =
    [Code::RateLimited, Code::RegistryTimeout, Code::RegistryTls, Code::RegistryUnreachable];

/// Diagnostics that say the same about different things.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cause<'a> {
    /// It speaks for all.
    pub first: &'a Diagnostic,
    /// In their order.
    pub others: Vec<&'a Diagnostic>,
}

/// In the order of their first diagnostics.
pub fn causes(diagnostics: &[Diagnostic]) -> Vec<Cause<'_>> {
    let (mut causes, mut known) = (Vec::<Cause>::new(), HashMap::new());
    for diagnostic in diagnostics {
        let index =
            *known.entry((diagnostic.severity, &diagnostic.code, gist(diagnostic))).or_insert(causes.len());
        match causes.get_mut(index) {
            Some(cause) => cause.others.push(diagnostic),
            None => causes.push(Cause { first: diagnostic, others: Vec::new() }),
        }
    }
    causes
}

/// What is left of a message without the thing that it is about.
fn gist(diagnostic: &Diagnostic) -> &str {
    let message = diagnostic.message.as_str();
    match Code::of(&diagnostic.code) {
        Some(code) if OF_A_SERVER.contains(&code) => server(message).unwrap_or(message),
        Some(Code::NotListed) if diagnostic.severity == Severity::Warning => {
            diagnostic.help.as_deref().unwrap_or(message)
        }
        // These end in their reason.
        Some(Code::Unverified | Code::NotListed) => message.rsplit(": ").next().unwrap_or(message),
        _ => message,
    }
}

/// The first host that a message names.
fn server(message: &str) -> Option<&str> {
    let hosts = message.split_whitespace().filter_map(|word| word.rsplit("://").next()?.split('/').next());
    hosts.map(|host| host.trim_end_matches([':', ','])).find(|host| host.contains(['.', ':']))
}

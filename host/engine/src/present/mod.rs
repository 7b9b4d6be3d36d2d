//! Results in the forms that people read, for the command and for pull requests alike.

mod causes;
pub mod markdown;

pub use causes::{Cause, causes};

use crate::{Code, Dependency, Status, Update, Version};

/// A table with more rows than this gives only a count of those that are current.
pub const MOST_UNFOLDED_ROWS: usize = 10;

/// The updates that get a row.
pub fn rows(updates: &[Update]) -> Vec<&Update> {
    let mut rows: Vec<_> = updates.iter().filter(|update| !update.is_unused()).collect();
    if rows.len() > MOST_UNFOLDED_ROWS {
        rows.retain(|update| update.status != Status::Current);
    }
    rows
}

/// With the digest cut to twelve digits.
pub fn short(version: &Version) -> String {
    let digest = version.digest.as_ref().map(|digest| format!("@{digest:.19}"));
    format!("{}{}", version.tag.as_deref().unwrap_or_default(), digest.unwrap_or_default())
}

/// The first who uses a dependency, and how many more do.
pub fn users(dependency: &Dependency) -> String {
    let Some(first) = dependency.used_by.first() else { return String::new() };
    let name = first.resource.as_ref().map_or_else(|| first.file.clone(), ToString::to_string);
    match dependency.used_by.len() - 1 {
        0 => name,
        more => format!("{name} +{more}"),
    }
}

/// The command that explains a code. A policy's own code has none.
pub fn explaining(code: &str) -> Option<String> {
    Code::of(code).map(|code| format!("tagwright explain {code}"))
}

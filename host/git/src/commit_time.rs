//! When a line of a user's checkout was last committed.

use std::path::Path;

use tagwright::Timestamp;
use tagwright_facts::FileLine;

use crate::command::Git;
use crate::worktree::root_of;

/// The time at which it reached the branch that is checked out: that of a merge, and not of the work that
/// was merged. A shallow clone gives a later time. None: it is not committed, or git cannot tell.
pub(crate) fn of(FileLine { file, line, .. }: &FileLine) -> Option<Timestamp> {
    // A file that is gone has the time of its removal, and one that never was has the earliest.
    let file = Path::new(file).canonicalize().or_else(|_| std::path::absolute(file)).ok()?;
    let (root, name) = (root_of(&file)?, file.to_str()?);
    let seconds = match line {
        Some(line) => {
            let range = format!("-L{line},{line}");
            let options = [
                "blame",
                "--porcelain",
                "--first-parent",
                "--no-textconv",
                "--ignore-revs-file=",
                &range,
                "--",
                name,
            ];
            let blame = Git::ask(root, &options).filter(|it| !it.starts_with(&"0".repeat(40)))?;
            blame.lines().find_map(|it| it.strip_prefix("committer-time "))?.to_owned()
        }
        None => {
            let literal = format!(":(literal){name}");
            Git::ask(root, &["diff", "--quiet", "--no-ext-diff", "--no-textconv", "HEAD", "--", &literal])?;
            let log = ["log", "-1", "--first-parent", "--no-show-signature", "--format=%ct", "--", &literal];
            match Git::ask(root, &log).filter(|it| !it.is_empty()) {
                None if !file.exists() => return Some(Timestamp::UNIX_EPOCH),
                time => time?,
            }
        }
    };
    Timestamp::from_second(seconds.trim().parse().ok()?).ok()
}

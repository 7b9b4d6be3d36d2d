//! When a line of a user's checkout was last committed.

use std::path::Path;

use tagwright::Timestamp;
use tagwright_facts::FileLine;

use crate::command::Git;
use crate::worktree::root_of;

/// The time at which it reached the branch that is checked out: that of a merge, and not of the work that
/// was merged. A shallow clone gives a later time. None: it is not committed, or git cannot tell.
pub(crate) fn of(FileLine { file, line, .. }: &FileLine) -> Option<Timestamp> {
    let file = Path::new(file).canonicalize().ok()?;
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
            Git::ask(
                root,
                &["log", "-1", "--first-parent", "--no-show-signature", "--format=%ct", "--", &literal],
            )?
        }
    };
    Timestamp::from_second(seconds.trim().parse().ok()?).ok()
}

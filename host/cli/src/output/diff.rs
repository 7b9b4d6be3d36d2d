//! Changes as a unified diff, which `git apply` and `patch -p1` take.

use std::time::{Duration, Instant};

use similar::udiff::UnifiedHunkHeader;
use similar::{Algorithm, ChangeTag, capture_diff_slices_deadline, group_diff_ops};
use tagwright_facts::text::harmless;

use super::terminal::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED};
use crate::write::Change;

/// Past this the diff is still right, but may be longer than it need be.
const PATIENCE: Duration = Duration::from_secs(10);

/// There is no `diff --git` line, because with one git would read the names from the repository's
/// root and not from the working directory.
pub(crate) fn diff(page: &mut Page, change: &Change) {
    let old_name = change.old.map_or("/dev/null".into(), |_| label("a", change.name));
    page.line(BOLD, format!("--- {old_name}")).line(BOLD, format!("+++ {}", label("b", change.name)));

    // Only a line feed ends a line for git; the library would also split at a lone carriage return.
    let [old, new] =
        [change.old.unwrap_or_default(), change.new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let operations =
        capture_diff_slices_deadline(Algorithm::Patience, &old, &new, Some(Instant::now() + PATIENCE));
    for hunk in group_diff_ops(operations, 3) {
        page.line(CYAN, UnifiedHunkHeader::new(&hunk).to_string());
        for line in hunk.iter().flat_map(|operation| operation.iter_changes(&old, &new)) {
            let style = match line.tag() {
                ChangeTag::Equal => PLAIN,
                ChangeTag::Delete => RED,
                ChangeTag::Insert => GREEN,
            };
            page.content(style, &format!("{}{}", line.tag(), line.value()));
            if !line.value().ends_with('\n') {
                page.end().line(DIM, "\\ No newline at end of file");
            }
        }
    }
}

/// A name as git writes it: quoted if it is odd, and ended by a tab if it holds a space.
fn label(side: &str, name: &str) -> String {
    let name = format!("{side}/{}", name.trim_start_matches('/').replace(std::path::MAIN_SEPARATOR, "/"));
    if harmless(&name) != name || name.contains(['"', '\\', '\t']) {
        let is_plain = |byte: u8| (b' '..=b'~').contains(&byte) && !b"\"\\".contains(&byte);
        let spell =
            |byte| if is_plain(byte) { char::from(byte).to_string() } else { format!("\\{byte:03o}") };
        format!("\"{}\"", name.bytes().map(spell).collect::<String>())
    } else if name.contains(' ') {
        name + "\t"
    } else {
        name
    }
}

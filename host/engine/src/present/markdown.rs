//! Markdown for a CI summary or a pull request. All foreign text is code in it, so it links, mentions and
//! commands nothing.

use tagwright_facts::text::harmless;

use super::{causes, explaining, short, users};
use crate::{Dependency, Diagnostic, ImageMove, Inventory, Newest, Plan, Severity, Status, Update};

/// Of one text from outside.
const MOST_CHARACTERS: usize = 500;
/// Of the places of one cause, and of the images that one chart moves.
const MOST_ITEMS: usize = 10;

/// A whole plan, which may have been written.
pub fn plan(plan: &Plan, is_written: bool) -> String {
    let rows: Vec<_> =
        plan.updates.iter().filter(|it| !it.is_unused() && it.status != Status::Current).collect();
    let count = |status| plan.updates.iter().filter(|it| it.status == status && !it.is_unused()).count();
    let statuses = [Status::Updated, Status::Current, Status::Held, Status::Refused, Status::Failed];
    let word = |status: Status| {
        if status == Status::Updated && !is_written { "to update".to_owned() } else { status.to_string() }
    };
    let counts: Vec<_> = statuses
        .into_iter()
        .filter(|it| count(*it) > 0)
        .map(|it| format!("{} {}", count(it), word(it)))
        .collect();
    let headline = if counts.is_empty() { "Nothing to update".to_owned() } else { counts.join(", ") };
    [format!("**{headline}.**\n"), updates(&rows, usize::MAX), diagnostics(&plan.diagnostics, usize::MAX)]
        .concat()
}

/// A table, and the images that each chart moves. Past `most_bytes`, what remains is only counted.
pub fn updates(updates: &[&Update], most_bytes: usize) -> String {
    let row = |update: &&Update| {
        let change = match (update.from.as_ref().map(short), update.to.as_ref().map(short)) {
            (Some(from), Some(to)) => format!("{} to {}", code(&from), code(&to)),
            (from, to) => from.or(to).as_deref().map(code).unwrap_or_default(),
        };
        let link = update.link.as_ref().map(|url| format!(" ([source]({url}))")).unwrap_or_default();
        let resource =
            update.resource.as_ref().filter(|it| !it.name.is_empty()).map(|it| code(&it.to_string()));
        let why = update
            .code
            .as_ref()
            .map_or_else(|| code(&update.reason), |it| format!("**{}**: {}", update.status, code(it)));
        let major = if update.is_major_step() { " **major**" } else { "" };
        let place = resource.into_iter().chain(update.file.as_deref().map(|file| code(shown_file(file))));
        [
            format!("{} {}{link}", update.kind, code(&update.image)),
            change + major,
            place.collect::<Vec<_>>().join(" in "),
            why,
        ]
    };
    let moved = updates.iter().filter(|it| !it.moves.is_empty()).map(|update| {
        let moves = update.moves.iter().map(|ImageMove { image, from, to }| match (from, to) {
            (Some(from), Some(to)) => format!("{} from {} to {}", code(image), code(from), code(to)),
            (None, to) => format!("{} is new, at {}", code(image), code(to.as_deref().unwrap_or_default())),
            (_, None) => format!("{} is gone", code(image)),
        });
        let place =
            update.file.as_deref().map(|file| format!(" in {}", code(shown_file(file)))).unwrap_or_default();
        format!("\nThe chart {}{place} moves these images:\n\n{}", code(&update.alias), list(moves, ""))
    });
    let table = table(["Dependency", "Version", "Where", "Why"], updates.iter().map(row), most_bytes);
    let room = most_bytes.saturating_sub(table.len());
    table + &within(moved, room)
}

/// Each cause once. Past `most_bytes`, what remains is only counted.
pub fn diagnostics(diagnostics: &[Diagnostic], most_bytes: usize) -> String {
    let item = |cause: &super::Cause| {
        let Diagnostic { severity, code: name, message, help, .. } = cause.first;
        let severity = match severity {
            Severity::Error => "**Error**",
            Severity::Warning => "**Warning**",
            Severity::Note => "Note",
        };
        let place = |it: &&Diagnostic| Some(code(&position(shown_file(it.file.as_deref()?), it.line)));
        let places: Vec<_> = [&cause.first].into_iter().chain(&cause.others).filter_map(place).collect();
        let help = help.iter().map(|help| format!("  - Help: {}\n", code(help))).collect::<String>();
        let more = explaining(name).map(|command| format!("  - More: `{command}`\n")).unwrap_or_default();
        format!(
            "- {severity} {}: {}\n{help}{}{more}",
            code(name),
            code(message),
            list(places.into_iter(), "  ")
        )
    };
    let items = within(causes(diagnostics).iter().map(item), most_bytes);
    if items.is_empty() { items } else { format!("\n{items}") }
}

/// A table of the dependencies or, if their newest versions were asked for, of those that are outdated.
pub fn inventory(inventory: &Inventory) -> String {
    let all = &inventory.dependencies;
    let start = |it: &Dependency| [format!("{} {}", it.kind, code(&it.name)), code(&it.current)];
    let place = |it: &Dependency| code(&position(&it.file, it.line));
    let (headline, table) = if all.iter().all(|it| it.newest.is_none()) {
        let row = |it: &Dependency| {
            let ([name, current], users) = (start(it), users(it));
            [name, current, place(it), if users.is_empty() { users } else { code(&users) }]
        };
        (
            format!("{} found", all.len()),
            table(["Dependency", "Current", "Where", "Used by"], all.iter().map(row), usize::MAX),
        )
    } else {
        let row = |it: &Dependency| {
            let ([name, current], Newest { patch, minor, major, .. }) =
                (start(it), it.newest.clone().unwrap_or_default());
            let [patch, minor] = [patch, minor].map(|it| it.as_deref().map(code).unwrap_or_default());
            [
                name,
                current,
                patch,
                minor,
                major.map(|it| format!("**{}**", code(&it))).unwrap_or_default(),
                place(it),
            ]
        };
        let outdated: Vec<_> = all.iter().filter(|it| it.is_outdated()).collect();
        let failed = match all.iter().filter(|it| it.has_failed()).count() {
            0 => String::new(),
            failed => format!(", {failed} failed"),
        };
        let heading = ["Dependency", "Current", "Patch", "Minor", "Major", "Where"];
        (
            format!("{} of {} outdated{failed}", outdated.len(), all.len()),
            table(heading, outdated.into_iter().map(row), usize::MAX),
        )
    };
    [format!("**{headline}.**\n"), table, diagnostics(&inventory.diagnostics, usize::MAX)].concat()
}

/// Empty if there are no rows.
fn table<const N: usize>(
    heading: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
    most_bytes: usize,
) -> String {
    // A bar ends a cell even in code, unless it is escaped. A backslash before it would undo that.
    let line = |cells: [String; N]| {
        format!("| {} |\n", cells.map(|it| it.replace('\\', "/").replace('|', "\\|")).join(" | "))
    };
    match within(rows.map(line), most_bytes) {
        rows if rows.is_empty() => rows,
        rows => format!("\n| {} |\n{}|\n{rows}", heading.join(" | "), "|---".repeat(N)),
    }
}

fn list(items: impl ExactSizeIterator<Item = String>, indent: &str) -> String {
    let more =
        items.len().checked_sub(MOST_ITEMS).filter(|more| *more > 0).map(|more| format!("and {more} more"));
    items.take(MOST_ITEMS).chain(more).map(|item| format!("{indent}- {item}\n")).collect()
}

fn within(mut parts: impl Iterator<Item = String>, most_bytes: usize) -> String {
    let mut text = String::new();
    while let Some(part) = parts.next() {
        if text.len() + part.len() > most_bytes {
            return format!("{text}\nAnd {} more.\n", parts.count() + 1);
        }
        text += &part;
    }
    text
}

/// A fetched file is named `REPOSITORY@BRANCH:NAME`, and its reader knows the first two.
fn shown_file(file: &str) -> &str {
    file.split_once('@').and_then(|(_, rest)| rest.split_once(':')).map_or(file, |(_, name)| name)
}

fn position(file: &str, line: Option<usize>) -> String {
    line.map_or_else(|| file.to_owned(), |line| format!("{file}:{line}"))
}

fn code(text: &str) -> String {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ").replace('`', "'");
    let cut = if words.chars().count() > MOST_CHARACTERS { "…" } else { "" };
    format!(
        "`{}{cut}`",
        if words.is_empty() {
            "-".into()
        } else {
            harmless(&format!("{words:.MOST_CHARACTERS$}")).into_owned()
        }
    )
}

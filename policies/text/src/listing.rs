//! Values on or directly under a line with a `renovate:` comment.

use tagwright_guest::writer::{Change, Dependency, Edit};
use tagwright_guest::{Document, Location, Problem, Rule};
use tagwright_inventory::{self as inventory, Comment};
use tagwright_layers::{Edits, last_part};

use crate::file::{File, Ids};
use crate::lines::Line;
use crate::value::{self, name_in};

/// A value with such a comment follows its policy.
const SETTER: &str = "$imagepolicy";

pub(crate) fn dependencies(file: &File, input: &Document) -> Vec<Dependency> {
    let (mut found, mut ids) = (Vec::new(), Ids::default());
    let mut above = None;
    for (index, line) in file.lines.iter().enumerate() {
        let own = Some(line.comment).filter(|_| !line.code.is_empty());
        let comments = [std::mem::replace(&mut above, line.code.is_empty().then_some(line.comment)), own];
        let is_marked = comments.iter().flatten().chain(&above).any(|it| it.contains(SETTER));
        let mut comments = comments.into_iter().flatten().filter_map(Comment::parse);
        let Some(comment) = comments.next().filter(|_| !is_marked) else { continue };
        found.extend(match comments.next() {
            None => dependency(file, (index, line), comment, input, &mut ids),
            Some(_) => Comment::leave_out(&start_of(line, input), "it has two such comments", "remove one"),
        });
    }
    found
}

fn dependency(
    file: &File,
    (index, line): (usize, &Line),
    comment: Comment,
    input: &Document,
    ids: &mut Ids,
) -> Option<Dependency> {
    let leave_out = |why: &str, help: &str| Comment::leave_out(&start_of(line, input), why, help);
    let value = value::assigned(line, file.syntax).filter(|it| !it.text.contains(['$', '=', '\\']));
    let Some(value) = value.or_else(|| value::only(line, file.syntax, |it| name_in(it).is_some())) else {
        return leave_out(
            "nothing tells which text of this line is the version",
            "put the comment directly above a line that only assigns the version, or has the whole reference",
        );
    };
    let mut found = comment.dependency(value.text, input.span(value.bytes.clone()))?;
    if name_in(value.text).is_some_and(|name| last_part(name) != last_part(&found.name)) {
        return leave_out("it names another image than the comment does", "correct `depName`");
    }
    if let Some(why) = file.override_of(index, &value) {
        return leave_out(&why, "move the comment there, or remove one of the two");
    }
    if let Some(digest) = file.digest_beside(index, &value).filter(|_| found.place.tag.is_some()) {
        let why = format!("the digest {digest} would stay as it is");
        return leave_out(&why, "write both as one value, `TAG@DIGEST`");
    }
    found.place.id = ids.next(&value, &found.name);
    Some(found)
}

fn start_of(line: &Line, input: &Document) -> Location {
    input.span(line.start..line.start)
}

pub(crate) fn write(rule: &Rule, changes: &[Change]) -> Result<Vec<Edit>, Problem> {
    let mut edits = Edits::default();
    for change in changes {
        let (at, old) = (&change.place.at, inventory::stored_text(&change.place.at));
        if change.digest.is_some() && !old.contains(':') {
            return Err(crate::no_room_for_digest(at));
        }
        // A span has no keys beside it.
        let texts = |asked: &Location| if asked == at { old.clone() } else { String::new() };
        inventory::edit(change, at, rule, &texts, &mut edits)?;
    }
    Ok(edits.into())
}

//! The versions that stand in an ApplicationSet's own text. They can be listed and written even if its
//! generators cannot be run.

use tagwright_guest::writer::{Change, Dependency, Edit, documents};
use tagwright_guest::{Document, Problem, Rule};
use tagwright_inventory as inventory;
use tagwright_layers::Edits;
use tagwright_layers::files::Part;

pub(crate) fn dependencies(set: &Document, rule: &Rule) -> Result<Vec<Dependency>, Problem> {
    let set = Part::new(set.root(), documents::read(&set.root())?.unwrap_or_default());
    Ok(inventory::in_document(&set, rule))
}

pub(crate) fn write(rule: &Rule, changes: &[Change]) -> Result<Vec<Edit>, Problem> {
    let mut edits = Edits::default();
    for change in changes {
        inventory::edit(change, &change.place.at, rule, &inventory::stored_text, &mut edits)?;
    }
    Ok(edits.into())
}

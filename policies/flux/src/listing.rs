//! The images and charts whose versions a Flux resource sets.

use tagwright_guest::writer::{Change, Dependency, rendering};
use tagwright_guest::{Problem, Rule};
use tagwright_inventory::{self as inventory, flux, values};
use tagwright_layers::files::Part;
use tagwright_layers::{Edits, manifest};

use crate::{kustomization, release};

pub(crate) fn dependencies(resource: &Part, rule: &Rule) -> Result<Vec<Dependency>, Problem> {
    let wants_names = rule.is_on("wants-names");
    if resource.text("/kind") != "HelmRelease" {
        let mut found = inventory::in_document(resource, rule);
        if wants_names && let Some(source) = kustomization::built(resource)? {
            let name = source.name.clone();
            rendering::declare(source);
            found.extend(inventory::rendered_names(&name, &resource.at));
        }
        return Ok(found);
    }
    let mut found = inventory::declare(release::deployment::of(resource), |source| {
        let mut found = flux::beside_values(resource);
        // A ConfigMap of `valuesFrom` is listed as the input that it is.
        let own = resource.at.descend("/spec/values");
        let is_own = |it: &Dependency| {
            it.place.at.document == own.document
                && it.place.at.pointer.starts_with(&format!("{}/", own.pointer))
        };
        found.extend(values::in_layers(&release::values(resource), source).into_iter().filter(is_own));
        found.extend(
            source
                .filter(|_| wants_names)
                .into_iter()
                .flat_map(|it| inventory::rendered_names(it, &resource.at)),
        );
        found
    });
    inventory::add_commented(&resource.at, &mut found);
    Ok(found)
}

pub(crate) fn write(
    resource: &Part,
    rule: &Rule,
    changes: &[Change],
    edits: &mut Edits,
) -> Result<(), Problem> {
    manifest::require_unencrypted(resource)?;
    changes.iter().try_for_each(|change| {
        inventory::edit(change, &change.place.at, rule, &inventory::stored_text, edits)
    })
}

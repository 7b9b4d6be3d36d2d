//! The writer for workloads, for any resource by `path`, and for values that setter comments mark. It also
//! lists the files that are no resources.

mod marks;
mod references;
mod span;
#[cfg(test)]
mod tests;

use tagwright_guest::writer::{Change, Dependency, Edit, Place, Subject, Target, Writer, documents};
use tagwright_guest::{Document, Problem, Rule, Stop};
use tagwright_inventory as inventory;
use tagwright_layers::files::Part;
use tagwright_layers::{Edits, Image, also_set, labels, manifest};

struct Workload;

tagwright_guest::writer!(
    Workload,
    name = "workload",
    summary =
        "Sets the images of a workload's containers, or the references that `path` or setter comments name",
    kind = "Pod",
    kind = "apps/Deployment",
    kind = "apps/StatefulSet",
    kind = "apps/DaemonSet",
    kind = "apps/ReplicaSet",
    kind = "batch/Job",
    kind = "batch/CronJob",
    kind = "argoproj.io/Rollout",
    kind = "*",
);

impl Writer for Workload {
    fn expand(input: &Document) -> Result<Vec<Subject>, Stop> {
        let containers = references::containers(&read(input)?);
        let mut subject = Subject::default();
        subject.images =
            containers.into_iter().map(|found| (references::name(&found), found.image)).collect();
        Ok(vec![subject])
    }

    fn locate(target: &Target) -> Result<Vec<Place>, Stop> {
        let resource = read(&target.input)?;
        let places = if target.marks.is_empty() {
            references::locate(&resource, &target.rule)?
        } else {
            marks::locate(&resource, target)?
        };
        manifest::require_unencrypted(&resource)?;
        require_not_generated(&resource, &target.rule)?;
        also_set::paths(&resource, &target.rule)?;
        Ok(places)
    }

    fn write(target: &Target, changes: &[Change]) -> Result<Vec<Edit>, Stop> {
        if target.rule.is_on("is-listed") {
            return Ok(write_listed(target, changes)?.into());
        }
        let (resource, rule) = (read(&target.input)?, &target.rule);
        let mut edits = Edits::default();
        for change in changes {
            if !target.marks.is_empty() {
                marks::write(&resource, target, change, &mut edits)?;
            } else if let Some(reference) = Image::of(rule).in_reference(resource.text(&change.place.id)) {
                edits.set(&change.place.at, reference.with(change));
            }
        }
        if let Some(change) = changes.first() {
            also_set::write(&resource, change, rule, &mut edits)?;
        }
        labels::follow(&resource, &selecting, &Vec::from_iter(changes), rule, &mut edits);
        Ok(edits.into())
    }

    fn dependencies(target: &Target) -> Result<Vec<Dependency>, Stop> {
        let document = read(&target.input)?;
        let mut found = inventory::in_document(&document, &target.rule);
        if target.rule.is_on("wants-names") {
            let containers = references::containers(&document);
            found.extend(containers.iter().filter_map(|it| inventory::name_only(&it.image, &document.at)));
        }
        Ok(found)
    }
}

/// A file of values may be large, so only a workload is read whole, for its labels.
fn write_listed(target: &Target, changes: &[Change]) -> Result<Edits, Problem> {
    let (mut edits, rule) = (Edits::default(), &target.rule);
    for change in changes {
        inventory::edit(change, &change.place.at, rule, &inventory::stored_text, &mut edits)?;
    }
    let is_container =
        |change: &&Change| change.place.id.contains("ontainers/") && change.place.at.inner.is_empty();
    let of_containers: Vec<_> = changes.iter().filter(is_container).collect();
    if !of_containers.is_empty() || documents::read(&target.input.at("/sops"))?.is_some() {
        let resource = read(&target.input)?;
        manifest::require_unencrypted(&resource)?;
        labels::follow(&resource, &selecting, &of_containers, rule, &mut edits);
    }
    Ok(edits)
}

fn read(input: &Document) -> Result<Part, Problem> {
    Ok(Part::new(input.root(), documents::read(&input.root())?.unwrap_or_default()))
}

/// Only the writer for Applications knows what their ApplicationSet would put back.
fn require_not_generated(resource: &Part, rule: &Rule) -> Result<(), Problem> {
    let is_set = |owner: &Part| owner.text("/kind") == "ApplicationSet" && owner.json["controller"] != false;
    let Some(owner) = resource.items("/metadata/ownerReferences").find(is_set) else { return Ok(()) };
    let message = format!("the ApplicationSet {} would put back what `path` names", owner.text("/name"));
    let help = format!("remove `{}`, so that the value is traced to its origin", rule.annotation("path"));
    Err(Problem::new("owned-by-applicationset", message).help(help).at(&owner.at))
}

/// The namespace's resources that select pods by a version label. Of the others only the selector is read.
fn selecting() -> Vec<Part> {
    let all: Vec<_> = labels::SELECTING.iter().flat_map(|kind| documents::find(kind, Some("*"))).collect();
    let selectors =
        documents::read_all(&all.iter().map(|found| found.at("/spec/selector")).collect::<Vec<_>>());
    let by_version = all.iter().zip(selectors).filter(|(_, selector)| {
        matches!(selector, Ok(Some(selector)) if labels::KEYS.iter().any(|key| selector.json.to_string().contains(key)))
    });
    by_version.filter_map(|(found, _)| read(found).ok()).collect()
}

//! The writer for Flux's `HelmRelease` and `Kustomization`. It edits the resource itself, which is the
//! highest layer of both.

mod kustomization;
mod release;
mod sources;

use tagwright_guest::Code;
use tagwright_guest::writer::{Change, Edit, Place, Target, Writer, documents};
use tagwright_guest::{Document, Location, Problem, Stop};
use tagwright_layers::files::Part;
use tagwright_layers::{Edits, manifest, survey};

use crate::kustomization::Kustomization;
use crate::release::Release;

struct Flux;

tagwright_guest::writer!(
    Flux,
    name = "flux",
    summary = "Sets a HelmRelease's values, or the images of a Flux Kustomization",
    kind = "helm.toolkit.fluxcd.io/HelmRelease",
    kind = "kustomize.toolkit.fluxcd.io/Kustomization",
    surveys = "helm.toolkit.fluxcd.io/HelmRelease",
    surveys = "kustomize.toolkit.fluxcd.io/Kustomization",
);

impl Writer for Flux {
    fn locate(target: &Target) -> Result<Vec<Place>, Stop> {
        let resource = read(&target.input)?;
        manifest::require_unencrypted(&resource)?;
        if target.rule.is_on("is-survey") {
            let is_release = resource.text("/kind") == "HelmRelease";
            let source = if is_release {
                Some(release::deployment::of(&resource)?)
            } else {
                kustomization::built(&resource)?
            };
            let place =
                |source| survey::place("source".to_owned(), resource.at.clone(), survey::declare(source));
            return Ok(source.map(place).into_iter().collect());
        }
        Ok(match resource.text("/kind") {
            "HelmRelease" => Release::new(&resource, &target.rule)?.locate()?,
            "Kustomization" => Kustomization::new(&resource, &target.rule)?.locate()?,
            other => {
                let message = format!("the writer flux serves HelmRelease and Kustomization, not {other}");
                return Err(Problem::invalid_setting("writer", message).help("remove `writer`").into());
            }
        })
    }

    fn write(target: &Target, changes: &[Change]) -> Result<Vec<Edit>, Stop> {
        let (resource, mut edits) = (read(&target.input)?, Edits::default());
        match resource.text("/kind") {
            "HelmRelease" => Release::new(&resource, &target.rule)?.write(changes, &mut edits)?,
            _ => Kustomization::new(&resource, &target.rule)?.write(changes, &mut edits)?,
        }
        Ok(edits.into())
    }
}

fn read(input: &Document) -> Result<Part, Problem> {
    Ok(Part::new(input.root(), documents::read(&input.root())?.unwrap_or_default()))
}

/// The input of a kind and name in the resource's namespace. None if it is absent, unreadable or encrypted,
/// or if several match.
fn neighbour(kind: &str, name: &str) -> Option<Part> {
    match &documents::find(kind, Some(name))[..] {
        [only] => read(only).ok().filter(|found| !found.is_encrypted()),
        _ => None,
    }
}

/// Refuses a version that Flux's `postBuild` fills in: a tag written there would cut that off.
fn require_no_variable(text: &str, at: &Location) -> Result<(), Problem> {
    if !text.contains("${") {
        return Ok(());
    }
    Err(Problem::new(Code::UnresolvedPlaceholder, format!("a substitution fills in `{text}`"))
        .help("mark the variable's value with a setter comment, or write a tag here")
        .at(at))
}

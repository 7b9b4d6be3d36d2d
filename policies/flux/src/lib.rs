//! The writer for Flux's `HelmRelease` and `Kustomization`, and for the sources that hold a chart's version.
//! It edits the resource itself, which is the highest layer of each.

mod kustomization;
mod listing;
mod release;
mod sources;

use tagwright_guest::Code;
use tagwright_guest::writer::{Change, Dependency, Edit, Place, Target, Writer, documents};
use tagwright_guest::{Document, Location, Problem, Stop};
use tagwright_layers::files::Part;
use tagwright_layers::{Edits, manifest, survey};

use crate::kustomization::Kustomization;
use crate::release::Release;

struct Flux;

tagwright_guest::writer!(
    Flux,
    name = "flux",
    summary =
        "Sets a HelmRelease's chart and values, the images of a Flux Kustomization, or the chart of a source",
    kind = "helm.toolkit.fluxcd.io/HelmRelease",
    kind = "kustomize.toolkit.fluxcd.io/Kustomization",
    kind = "source.toolkit.fluxcd.io/HelmChart",
    kind = "source.toolkit.fluxcd.io/OCIRepository",
    holds_chart = "source.toolkit.fluxcd.io/HelmChart",
    holds_chart = "source.toolkit.fluxcd.io/OCIRepository",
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
            "HelmChart" | "OCIRepository" => Vec::new(),
            other => {
                let message = format!("the writer flux serves HelmRelease and Kustomization, not {other}");
                return Err(Problem::invalid_setting("writer", message).help("remove `writer`").into());
            }
        })
    }

    fn write(target: &Target, changes: &[Change]) -> Result<Vec<Edit>, Stop> {
        let (resource, mut edits) = (read(&target.input)?, Edits::default());
        match resource.text("/kind") {
            _ if target.rule.is_on("is-listed") => {
                listing::write(&resource, &target.rule, changes, &mut edits)?
            }
            "HelmRelease" => Release::new(&resource, &target.rule)?.write(changes, &mut edits)?,
            _ => Kustomization::new(&resource, &target.rule)?.write(changes, &mut edits)?,
        }
        Ok(edits.into())
    }

    fn dependencies(target: &Target) -> Result<Vec<Dependency>, Stop> {
        Ok(listing::dependencies(&read(&target.input)?, &target.rule)?)
    }
}

fn read(input: &Document) -> Result<Part, Problem> {
    Ok(Part::new(input.root(), documents::read(&input.root())?.unwrap_or_default()))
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

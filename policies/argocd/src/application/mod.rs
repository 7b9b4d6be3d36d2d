//! Where an Application's image is set, and how to change it.
//!
//! Each source is looked at through the tool that renders it. [`choice`] picks the sources that run
//! the image, and their tools name the places.

mod blocks;
mod bystanders;
mod choice;
mod directory;
mod followed;
mod keyed;
mod kustomize;
mod passed_over;
mod paths;
mod scope;
mod source;
mod status;
mod target;
mod tool;
mod variables;

use tagwright_guest::writer::{Change, Edit, Place, documents};
use tagwright_guest::{Location, Problem, Rule, Stop};
use tagwright_layers::Edits;

pub(crate) use self::followed::require_for_generator;
pub(crate) use self::keyed::parse_with_placeholders;
use self::scope::Scope;
use self::tool::Tool;

/// A whole Application, read from an input or rendered from a template.
pub(crate) struct Application {
    /// The root of the input; for a rendered Application, the template in its ApplicationSet.
    pub(crate) at: Location,
    pub(crate) node: documents::Node,
}

pub(crate) fn locate(app: &Application, rule: &Rule) -> Result<Vec<Place>, Stop> {
    let scope = Scope::new(app, rule)?;
    let tools = tool::open(&scope, &choice::candidates(&scope)?)?;
    choice::require_in_use(&scope, &tools)?;
    scope.target.warn_if_ignored(rule);
    Ok(places(&scope, &tools).map_err(|problem| root_cause(&scope, &tools, problem))?)
}

pub(crate) fn write(app: &Application, rule: &Rule, changes: &[Change]) -> Result<Vec<Edit>, Stop> {
    let scope = Scope::new(app, rule)?;
    let mut edits = Edits::default();
    let tools = tool::open(&scope, &choice::candidates(&scope)?)?;
    for tool in &tools {
        let own: Vec<_> = changes.iter().filter(|change| tool.source().owns(&change.place)).collect();
        if !own.is_empty() {
            tool.write(&own, &mut edits)?;
        }
    }
    let edits = Vec::from(edits);
    edits.iter().try_for_each(|edit| followed::require(&scope, &edit.at))?;
    bystanders::protect(&scope, &tools, changes, &edits)?;
    Ok(edits)
}

fn places<'a>(scope: &Scope, tools: &[Box<dyn Tool + 'a>]) -> Result<Vec<Place>, Problem> {
    let mut places = Vec::new();
    let chosen = choice::choose(scope, tools)?;
    for tool in &chosen {
        places.extend(tool.places()?);
    }
    places.iter().try_for_each(|place| followed::require(scope, &place.at))?;
    passed_over::warn(scope, tools, &chosen);
    Ok(places)
}

/// An image is often not found only because a file could not be read, and a repository is often
/// missing only because the rule names another.
fn root_cause<'a>(scope: &Scope, tools: &[Box<dyn Tool + 'a>], problem: Problem) -> Problem {
    let is_for_want_of_evidence = matches!(problem.code.as_str(), "image-not-found" | "ambiguous-source");
    let blind_spot = || tools.iter().find_map(|tool| tool.blind_spot());
    let problem = is_for_want_of_evidence.then(blind_spot).flatten().unwrap_or(problem);
    (problem.code == "missing-repository").then(|| followed::by_no_source(scope)).flatten().unwrap_or(problem)
}

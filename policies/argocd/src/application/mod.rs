//! Where an Application's image is set, and how to change it.
//!
//! Each source is looked at through the tool that renders it. [`choice`] picks the sources that run
//! the image, and their tools name the places.

mod blocks;
mod bystanders;
mod choice;
mod directory;
mod followed;
mod kustomize;
mod listing;
mod logins;
mod passed_over;
mod paths;
mod scope;
mod source;
mod status;
mod survey;
mod target;
mod tool;
mod values;
mod variables;

use tagwright_guest::Code;
use tagwright_guest::writer::{Change, Edit, Place, documents, rendering};
use tagwright_guest::{Document, Location, Path, Problem, Rule, Stop};
use tagwright_layers::{Edits, unless_unrelated, unread};

pub(crate) use self::directory::SKIP_MARK;
pub(crate) use self::followed::require_followed;
pub(crate) use self::listing::{add_commented, dependencies};
use self::scope::Scope;
use self::source::Kind;
pub(crate) use self::survey::survey;
use self::tool::Tool;
pub(crate) use self::values::parse_with_placeholders;

/// A whole Application, read from an input or rendered from a template.
pub(crate) struct Application {
    /// The root of the input; for a rendered Application, the template in its ApplicationSet.
    pub(crate) at: Location,
    pub(crate) node: documents::Node,
}

/// The maps that grow with the number of an Application's images.
const LARGE_MAPS: [&str; 3] =
    ["/metadata/annotations", "/spec/source/helm/valuesObject", "/spec/sources/*/helm/valuesObject"];

impl Application {
    /// An input. Its large maps stay [`unread`], unless it is compared with what an owner or parent makes.
    pub(crate) fn read(input: &Document, has_parent: bool) -> Result<Self, Problem> {
        let at = input.root();
        let read = |leave_out| unread::read(std::slice::from_ref(&at), leave_out).pop().unwrap_or(Ok(None));
        let mut node = read(if has_parent { &[] } else { &LARGE_MAPS })?.unwrap_or_default();
        if !has_parent && node.json["metadata"].get("ownerReferences").is_some() {
            node = read(&[])?.unwrap_or_default();
        }
        Ok(Self { at, node })
    }
}

pub(crate) fn locate(app: &Application, rule: &Rule) -> Result<Vec<Place>, Stop> {
    let scope = Scope::new(app, rule)?;
    let tools = tool::open(&scope, &choice::candidates(&scope)?)?;
    // A write for one source may reach another, so the host compares them all.
    let others = tool::open_others(&scope, &tools).unwrap_or_default();
    tools.iter().chain(&others).for_each(|tool| tool.declare_source());
    if scope.may_skip_render() && tools.iter().any(|tool| tool.agrees_with_pods()) {
        tools.iter().for_each(|tool| tool.skip_render());
    }
    choice::require_in_use(&scope, &tools)?;
    scope.target.warn_if_ignored(rule);
    let places = places(&scope, &tools).map_err(|problem| {
        let may_name = tools.iter().any(|tool| tool.survey().names_image || tool.read_problem().is_some());
        unless_unrelated(root_cause(&scope, &tools, problem), rule, may_name || scope.vouches())
    })?;
    status::warn_if_not_deployed(&scope, &places);
    Ok(places)
}

/// Declares each Helm and kustomize source that can be rendered, named `prefix` and its index.
pub(crate) fn declare_sources(app: &Application, prefix: &str) -> Result<Vec<rendering::Source>, Problem> {
    declare_sources_with(app, &[], prefix)
}

/// The same as if some of its override files had other contents.
pub(crate) fn declare_sources_with(
    app: &Application,
    overrides: &[(Path, documents::Node)],
    prefix: &str,
) -> Result<Vec<rendering::Source>, Problem> {
    let rule = Rule::new("", "");
    let mut scope = Scope::new(app, &rule)?;
    for source in &mut scope.sources {
        overrides.iter().for_each(|(file, node)| source.blocks.try_out(file, node));
    }
    let (mut charts, mut declared) = (Vec::new(), Vec::new());
    for source in scope.sources.iter().filter(|source| source.renders()) {
        match (source.kind(&rule, &scope.target)?, &source.folder) {
            (Kind::Helm, _) => charts.push((source, Kind::Helm)),
            (Kind::Kustomize, Some(folder)) => {
                declared.push(kustomize::deployment::of(&scope, source, folder))
            }
            _ => {}
        }
    }
    declared.extend(values::deployments(&scope, &charts));
    for source in &mut declared {
        source.name.insert_str(0, prefix);
        rendering::declare(source.clone());
    }
    Ok(declared)
}

/// The `.argocd-source` files that its sources would read.
pub(crate) fn override_files(app: &Application) -> Vec<Path> {
    let rule = Rule::new("", "");
    let sources = Scope::new(app, &rule).map(|scope| scope.sources).unwrap_or_default();
    sources.iter().flat_map(|source| source.blocks.files()).cloned().collect()
}

/// The files of the sources that are plain manifests.
pub(crate) fn plain_manifests(app: &Application) -> Result<Vec<Path>, Problem> {
    let rule = Rule::new("", "");
    let (scope, mut manifests) = (Scope::new(app, &rule)?, Vec::new());
    for source in scope.sources.iter().filter(|source| source.renders()) {
        source.listing.clone()?;
        if source.kind(&rule, &scope.target)? == Kind::Directory {
            manifests.extend(directory::manifest_files(&scope, source)?);
        }
    }
    Ok(manifests)
}

/// Whether a rule has its value written in git, wherever it is set.
pub(crate) fn writes_origin(rule: &Rule) -> bool {
    target::Target::of(rule).is_ok_and(|target| target == target::Target::Origin)
}

pub(crate) fn write(app: &Application, rule: &Rule, changes: &[Change]) -> Result<Vec<Edit>, Stop> {
    let scope = Scope::new(app, rule)?;
    if rule.is_on("is-listed") {
        return Ok(listing::write(app, &scope, changes)?);
    }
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
    let is_for_want_of_evidence =
        matches!(Code::of(&problem.code), Some(Code::ImageNotFound | Code::AmbiguousSource));
    let read_problem = || tools.iter().find_map(|tool| tool.read_problem());
    let problem = is_for_want_of_evidence.then(read_problem).flatten().unwrap_or(problem);
    (problem.code == Code::MissingRepository)
        .then(|| followed::by_no_source(scope))
        .flatten()
        .unwrap_or(problem)
}

//! The Applications that one Application deploys.

use serde_json::Value;
use tagwright_guest::writer::documents::{self, Node};
use tagwright_guest::writer::rendering::{self, Source, Trial};
use tagwright_guest::{Document, Path, Problem};
use tagwright_layers::files::{self, Part};
use tagwright_layers::{last_part, manifest};

use super::advice;
use super::draft::File;
use super::memo::{Link, Stored, Supply};
use crate::application::{self, Application};
use crate::appset::{APPLICATION, APPLICATION_SET, tree};

/// Starts the names of a parent's sources, apart from those of the child.
pub(super) const PREFIX: &str = "parent/";

#[derive(Default)]
pub(super) struct Brood {
    pub(super) children: Vec<(Link, Application)>,
    pub(super) sets: Vec<Value>,
    /// The Applications in the files that it was made from.
    pub(super) manifests: Vec<Part>,
    /// Why a source is not among it.
    pub(super) faults: Vec<Problem>,
}

/// Finds a parent's children, rendering only the sources that may hold Applications. `is_sure` means that the
/// parent's status lists children.
pub(super) fn brood(parent: &Application, root: &Document, is_sure: bool) -> Brood {
    let mut brood = Brood::default();
    let stored = application::plain_manifests(parent).and_then(|plain| brood.add_stored(parent, &plain));
    let declared = application::declare_sources(parent, PREFIX);
    // Without its files, nothing says that it is a parent at all.
    let fault = stored.err().or(declared.as_ref().err().cloned());
    if is_sure {
        brood.faults.extend(fault);
    }
    let sources = declared.unwrap_or_default();
    let is_likely = is_sure || has_inline_sign(parent);
    let mut sources: Vec<_> = sources.into_iter().map(|source| (File::all_of(&source), source)).collect();
    sources.retain(|(files, _)| is_likely || files.iter().any(|file| is_sign(&file.text)));
    let trials: Vec<_> = sources.iter().map(|(_, source)| trial(source)).collect();
    let outputs = if trials.is_empty() { Vec::new() } else { rendering::render_all(trials) };
    for ((files, source), output) in sources.iter().zip(outputs) {
        match output {
            Ok(output) => brood.add_rendered(parent, root, source, output.resources, files),
            Err(problem) => brood.faults.push(problem),
        }
    }
    brood
}

impl Brood {
    fn add_stored(&mut self, parent: &Application, manifests: &[Path]) -> Result<(), Problem> {
        let texts = if manifests.is_empty() { Vec::new() } else { documents::text(manifests) };
        let mut likely = Vec::new();
        for (file, text) in manifests.iter().zip(texts) {
            let is_likely =
                text?.is_some_and(|text| is_sign(&text) && !text.contains(application::SKIP_MARK));
            likely.extend(is_likely.then(|| file.clone()));
        }
        for file in files::read_whole(&likely) {
            for resource in manifest::resources(file?) {
                match Stored::of(&resource.at) {
                    Some(at) if is_application(&resource.json) => {
                        self.add(Supply::Stored(at.clone()), stored(&at, &home(parent))?)
                    }
                    _ => self.add_set(resource.json),
                }
            }
        }
        Ok(())
    }

    fn add_rendered(
        &mut self,
        parent: &Application,
        root: &Document,
        source: &Source,
        resources: Vec<Value>,
        files: &[File],
    ) {
        for resource in resources {
            match is_application(&resource) {
                true => {
                    self.add(Supply::Rendered(source.name.clone()), rendered(root, resource, &home(parent)))
                }
                false => self.add_set(resource),
            }
        }
        // Reading them also tells the host which edits reach these children, and which inputs they are made
        // of.
        let is_values = |file: &File| {
            last_part(&file.path.name) == "values.yaml"
                || source.options.iter().any(|(_, it)| Some(it) == file.mount.as_ref())
        };
        let used = files.iter().filter(|file| source.tool != "helm" || is_values(file));
        let used: Vec<_> = used.map(|file| file.path.clone()).collect();
        let resources = files::read_whole(&used).into_iter().flatten().flat_map(manifest::resources);
        self.manifests.extend(resources.filter(|resource| is_application(&resource.json)));
    }

    /// Of two with one name, Argo CD deploys the last.
    fn add(&mut self, supply: Supply, app: Application) {
        let [name, namespace] = ["/metadata/name", "/metadata/namespace"].map(|at| text(&app, at).to_owned());
        self.children.retain(|(other, _)| (&other.name, &other.namespace) != (&name, &namespace));
        self.children.push((Link { name, namespace, supply }, app));
    }

    fn add_set(&mut self, resource: Value) {
        self.sets.extend(Some(resource).filter(|it| it["kind"] == "ApplicationSet"));
    }
}

/// The child that a link leads to.
pub(super) fn follow(parent: &Application, root: &Document, link: &Link) -> Result<Application, Problem> {
    match &link.supply {
        Supply::Stored(at) => stored(at, &link.namespace),
        Supply::Rendered(name) => {
            let resources = rendering::render(trial(&source(parent, name)?))?.resources;
            let json = pick(&resources, link).ok_or_else(|| advice::gone(parent))?;
            Ok(rendered(root, json.clone(), &link.namespace))
        }
    }
}

/// Declares a parent's sources, and gives one.
pub(super) fn source(parent: &Application, name: &str) -> Result<Source, Problem> {
    let sources = application::declare_sources(parent, PREFIX)?;
    sources.into_iter().find(|source| source.name == name).ok_or_else(|| advice::gone(parent))
}

pub(super) fn trial(source: &Source) -> Trial {
    let mut trial = Trial::of(&source.name);
    trial.kinds = vec![APPLICATION.to_owned(), APPLICATION_SET.to_owned()];
    trial
}

/// A child among what its parent rendered.
pub(super) fn pick<'a>(resources: &'a [Value], link: &Link) -> Option<&'a Value> {
    resources.iter().rfind(|json| {
        is_application(json)
            && json["metadata"]["name"] == *link.name
            && ["", &link.namespace].contains(&tree::text(json, "/metadata/namespace"))
    })
}

pub(super) fn stored(at: &Stored, namespace: &str) -> Result<Application, Problem> {
    let at = at.at();
    Ok(in_namespace(Application { node: documents::read(&at)?.unwrap_or_default(), at }, namespace))
}

/// Wraps a rendered child. It is in no document, so its locations point into the root's document until they
/// are traced.
pub(super) fn rendered(root: &Document, json: Value, namespace: &str) -> Application {
    in_namespace(Application { at: root.root(), node: Node { json, spellings: Vec::new() } }, namespace)
}

pub(super) fn text<'a>(app: &'a Application, pointer: &str) -> &'a str {
    tree::text(&app.node.json, pointer)
}

fn in_namespace(mut app: Application, namespace: &str) -> Application {
    if text(&app, "/metadata/namespace").is_empty()
        && let Some(field) = tree::make(&mut app.node.json, "/metadata/namespace")
    {
        *field = namespace.into();
    }
    app
}

/// Where a child goes that names no namespace.
fn home(parent: &Application) -> String {
    let mut namespaces = ["/spec/destination/namespace", "/metadata/namespace"].into_iter();
    namespaces
        .find_map(|at| Some(text(parent, at)).filter(|it| !it.is_empty()))
        .unwrap_or_default()
        .to_owned()
}

fn is_application(json: &Value) -> bool {
    json["kind"] == "Application" && tree::text(json, "/apiVersion").starts_with("argoproj.io/")
}

/// A packaged chart is out of sight, but the values for its Applications name their repositories.
fn is_sign(text: &str) -> bool {
    text.contains("repoURL") || text.contains("argoproj.io/v1alpha1") && text.contains("Application")
}

fn has_inline_sign(parent: &Application) -> bool {
    let spec = &parent.node.json["spec"];
    let mut sources = tree::items(&spec["sources"]).iter().chain([&spec["source"]]);
    sources.any(|source| is_sign(&source["helm"].to_string()))
}

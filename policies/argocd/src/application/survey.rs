//! All that may set an image in each source of an Application, so that the host sees a write for
//! another Application move it.

use tagwright_guest::writer::{Place, rendering};
use tagwright_guest::{Location, Problem, Rule};
use tagwright_layers::files::{self, Part};
use tagwright_layers::{manifest, survey};

use super::scope::Scope;
use super::source::{Kind, Source};
use super::{Application, directory, kustomize, values};

/// One place for each source, whose tag is a hash. `at` is where they are said to be.
pub(crate) fn survey(app: &Application, rule: &Rule, at: &Location) -> Result<Vec<Place>, Problem> {
    let scope = Scope::new(app, rule)?;
    let mut places = Vec::new();
    for source in scope.sources.iter().filter(|source| source.renders()) {
        // Argo CD renders nothing from a source with two tools.
        let Ok(kind) = source.kind(rule, &scope.target) else { continue };
        places.push(survey::place(source.place_id(source.label()), at.clone(), inputs(&scope, source, kind)));
    }
    Ok(places)
}

fn inputs(scope: &Scope, source: &Source, kind: Kind) -> Vec<String> {
    let texts = |parts: Vec<Part>| parts.iter().map(|part| part.json.to_string()).collect::<Vec<_>>();
    let items = |field| texts(source.blocks.items("plugin", field));
    match kind {
        Kind::Helm => values::survey(scope, source),
        Kind::Kustomize => kustomized(scope, source).map(survey::declare).unwrap_or_default(),
        Kind::Directory => container_images(scope, source),
        // A plugin may run either tool on its folder, or pass the manifests through.
        Kind::Plugin => {
            let defaults = Vec::from_iter(source.folder.as_ref().map(|it| files::child(it, "values.yaml")));
            let defaults = files::read_first(&defaults).into_iter().flatten().flatten().collect();
            let built = kustomized(scope, source).map(|it| survey::inputs(&it)).unwrap_or_default();
            [items("env"), items("parameters"), texts(defaults), built, container_images(scope, source)]
                .concat()
        }
        Kind::Unknown => Vec::new(),
    }
}

fn kustomized(scope: &Scope, source: &Source) -> Option<rendering::Source> {
    let folder = source.folder.as_ref()?;
    if source.listing.is_err() {
        return None;
    }
    Some(kustomize::deployment::of(scope, source, folder))
}

pub(super) fn container_images(scope: &Scope, source: &Source) -> Vec<String> {
    let read = files::read_whole(&directory::manifest_files(scope, source).unwrap_or_default());
    let resources = read.into_iter().flatten().flat_map(manifest::resources);
    resources.flat_map(|resource| manifest::containers(&resource)).map(|it| it.image).collect()
}

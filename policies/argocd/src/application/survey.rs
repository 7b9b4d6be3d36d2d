//! All that may set an image in each source of an Application, so that the host sees a write for
//! another Application move it.

use std::hash::{DefaultHasher, Hash, Hasher};

use tagwright_guest::writer::Place;
use tagwright_guest::{Location, Problem, Rule};
use tagwright_layers::files::{self, Part};
use tagwright_layers::kustomize::Library;
use tagwright_layers::{Version, manifest};

use super::scope::Scope;
use super::source::{Kind, Source};
use super::{Application, directory, kustomize, paths, values};

/// One place for each source, whose tag is a hash. `at` is where they are said to be.
pub(crate) fn survey(app: &Application, rule: &Rule, at: &Location) -> Result<Vec<Place>, Problem> {
    let scope = Scope::new(app, rule)?;
    let mut places = Vec::new();
    for source in scope.sources.iter().filter(|source| source.renders()) {
        // Argo CD renders nothing from a source with two tools.
        let Ok(kind) = source.kind(rule, &scope.target) else { continue };
        let mut hasher = DefaultHasher::new();
        inputs(&scope, source, kind).hash(&mut hasher);
        let version = Version { tag: Some(format!("{:x}", hasher.finish())), digest: None };
        places.push(version.place(source.place_id(source.label()), at.clone()));
    }
    Ok(places)
}

/// What cannot be read is left out, since no write can have changed it.
fn inputs(scope: &Scope, source: &Source, kind: Kind) -> Vec<String> {
    let texts = |parts: Vec<Part>| parts.iter().map(|part| part.json.to_string()).collect::<Vec<_>>();
    let items = |tool, field| texts(source.blocks.items(tool, field));
    match kind {
        Kind::Helm => values::survey(scope, source),
        Kind::Kustomize => {
            kustomize::declare(scope, source);
            [items("kustomize", "images"), items("kustomize", "patches"), kustomized(scope, source)].concat()
        }
        Kind::Directory => container_images(scope, source),
        // A plugin may run either tool on its folder, or pass the manifests through.
        Kind::Plugin => {
            let defaults = Vec::from_iter(source.folder.as_ref().map(|it| files::child(it, "values.yaml")));
            let defaults = files::read_first(&defaults).into_iter().flatten().flatten().collect();
            let own = [items("plugin", "env"), items("plugin", "parameters"), texts(defaults)].concat();
            [own, kustomized(scope, source), container_images(scope, source)].concat()
        }
        Kind::Unknown => Vec::new(),
    }
}

fn kustomized(scope: &Scope, source: &Source) -> Vec<String> {
    let Some(folder) = source.folder.as_ref().filter(|_| source.listing.is_ok()) else { return Vec::new() };
    let components = source.blocks.items("kustomize", "components");
    let components = components.iter().filter_map(|name| files::join(folder, name.text("")).ok());
    let folders: Vec<_> = components.chain([folder.clone()]).collect();
    let library = Library::load(&folders, &[], &|file| paths::stored_at(scope, file)).unwrap_or_default();
    library.documents().map(|document| document.json.to_string()).collect()
}

fn container_images(scope: &Scope, source: &Source) -> Vec<String> {
    let read = files::read_whole(&directory::manifest_files(scope, source).unwrap_or_default());
    let resources = read.into_iter().flatten().flat_map(manifest::resources);
    resources.flat_map(|resource| manifest::containers(&resource)).map(|it| it.image).collect()
}

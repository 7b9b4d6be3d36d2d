//! The images and charts whose versions an Application sets, in itself or in the files that its sources read.

use tagwright_guest::writer::{Change, Dependency, Edit, documents, rendering};
use tagwright_guest::{Code, Document, Location, Problem, Rule};
use tagwright_inventory::{self as inventory, application, kustomization};
use tagwright_layers::files::{self, Part};
use tagwright_layers::kustomize::FILE_NAMES;
use tagwright_layers::{Edits, manifest};

use super::scope::Scope;
use super::source::{Kind, Source};
use super::{Application, followed, kustomize, logins, survey, values};

pub(crate) fn dependencies(app: &Application, rule: &Rule) -> Result<Vec<Dependency>, Problem> {
    Ok(of_sources(&Scope::new(app, rule)?))
}

/// Adds the values under a `renovate:` comment, which only an input has.
pub(crate) fn add_commented(input: &Document, found: &mut Vec<Dependency>) {
    inventory::add_commented(&input.root(), found);
    let sources = documents::read(&input.at("/spec/sources")).ok().flatten().unwrap_or_default().json;
    let several = (0..sources.as_array().map_or(0, Vec::len)).map(|index| format!("/spec/sources/{index}"));
    for source in several.chain(["/spec/source".to_owned()]) {
        inventory::add_commented(&input.at(&source).descend("/helm/values").inside(), found);
    }
}

/// A change's own location may be its origin in an owner, so each is found in the Application again.
pub(super) fn write(app: &Application, scope: &Scope, changes: &[Change]) -> Result<Vec<Edit>, Problem> {
    let (found, mut edits) = (of_sources(scope), Edits::default());
    let texts = |at: &Location| own_text(app, at).unwrap_or_else(|| inventory::stored_text(at));
    for change in changes {
        let at =
            &found.iter().map(|it| &it.place).find(|it| it.id == change.place.id).unwrap_or(&change.place).at;
        require_writable(scope, at)?;
        inventory::edit(change, at, scope.rule, &texts, &mut edits)?;
    }
    Ok(edits.into())
}

/// The scalar at a location in the Application, which may be a generated one. None: it is somewhere else.
fn own_text(app: &Application, at: &Location) -> Option<String> {
    let pointer = at.pointer.strip_prefix(&app.at.pointer).filter(|_| at.document == app.at.document)?;
    let whole = Part::new(app.at.clone(), app.node.clone()).read_through();
    let inside = |text: String, pointer: &String| documents::parse(&text).ok()?.text(pointer);
    Some(at.inner.iter().try_fold(whole.text(pointer).to_owned(), inside).unwrap_or_default())
}

fn require_writable(scope: &Scope, at: &Location) -> Result<(), Problem> {
    let Some(file) = files::file_of(at).filter(|_| at.document != scope.app.at.document) else {
        return Ok(());
    };
    if !scope.target.is_git() {
        let message = format!("the version is set in {}, which only a commit can change", file.name);
        let help = format!("add {}", scope.annotation("write-back-method", "git"));
        return Err(Problem::new(Code::Unwritable, message).help(help).at(at));
    }
    files::read_first(std::slice::from_ref(file))
        .into_iter()
        .flatten()
        .flatten()
        .try_for_each(|it| manifest::require_unencrypted(&it))?;
    followed::require(scope, at)
}

fn of_sources(scope: &Scope) -> Vec<Dependency> {
    let of_source = |source: &Source| {
        let names =
            source.names().into_iter().map(str::to_owned).chain([source.label(), source.index.to_string()]);
        let names: Vec<_> = names.filter(|name| !name.is_empty()).collect();
        let described = move |found: Dependency| {
            let found = found.with("project", logins::project(&scope.app));
            names.iter().fold(found, |found, name| found.with("source-name", name))
        };
        in_source(scope, source).into_iter().map(described)
    };
    let mut found: Vec<_> = scope.sources.iter().filter(|it| it.renders()).flat_map(of_source).collect();
    if scope.rule.is_on("wants-names") {
        found
            .extend(scope.running.references().filter_map(|it| inventory::name_only(it.name, &scope.app.at)));
    }
    found
}

fn in_source(scope: &Scope, source: &Source) -> Vec<Dependency> {
    match source.kind(scope.rule, &scope.target) {
        Ok(Kind::Helm) => values::dependencies(scope, source),
        // Nothing shows what is in an artifact. It is a chart more often than not.
        Ok(Kind::Unknown) if source.root.is_none() => values::dependencies(scope, source),
        Ok(Kind::Kustomize) => in_kustomization(scope, source),
        Ok(Kind::Directory) if scope.rule.is_on("wants-names") => {
            let references = survey::container_images(scope, source);
            references.iter().filter_map(|it| inventory::name_only(it, &source.spec.at)).collect()
        }
        _ => Vec::from_iter(application::chart(&source.spec)),
    }
}

/// The entries and patches of the kustomization's own files are listed as the inputs that those are.
fn in_kustomization(scope: &Scope, source: &Source) -> Vec<Dependency> {
    let [images, patches] =
        ["images", "patches"].map(|list| source.blocks.items("kustomize", list).into_iter());
    let own = [Vec::from_iter(application::chart(&source.spec)), application::in_kustomize(images, patches)]
        .concat();
    let Some(folder) = source.folder.as_ref().filter(|_| source.listing.is_ok()) else { return own };
    let deployment = kustomize::deployment::of(scope, source, folder);
    let name = deployment.name.clone();
    rendering::declare(deployment);
    let mut found: Vec<_> = own.into_iter().map(|it| it.with("source", &name)).collect();
    let stored = files::read_first(&FILE_NAMES.map(|name| files::child(folder, name)))
        .into_iter()
        .flatten()
        .flatten()
        .next();
    found
        .extend(stored.iter().flat_map(|it| kustomization::in_charts(it, Some(folder), &format!("{name}."))));
    if scope.rule.is_on("wants-names") {
        found.extend(inventory::rendered_names(&name, &source.spec.at));
        let entries = stored.iter().flat_map(kustomization::amendments);
        found.extend(entries.filter_map(|it| inventory::name_only(&it.name, &source.spec.at)));
    }
    found
}

//! A Flux `Kustomization`, whose `spec.images` go into the kustomization that it builds.

use tagwright_guest::writer::{Change, Place};
use tagwright_guest::{Path, Problem, Rule, host};
use tagwright_layers::files::{self, Part};
use tagwright_layers::kustomize::{Build, Cause, Claims, Entry, Extras, Library, Usage};
use tagwright_layers::{Edits, Image, Version, also_set};

use crate::{neighbour, require_no_variable};

pub(crate) struct Kustomization<'a> {
    resource: &'a Part,
    rule: &'a Rule,
    image: Image<'a>,
    folder: Path,
    /// Those of the rule's image.
    usages: Vec<Usage>,
    is_in_sight: bool,
}

impl<'a> Kustomization<'a> {
    pub(crate) fn new(resource: &'a Part, rule: &'a Rule) -> Result<Self, Problem> {
        let extras = Extras {
            images: resource.items("/spec/images").map(|item| Entry::of_map(&item)).collect(),
            sorts_images: false,
            patches: resource.items("/spec/patches").collect(),
            components: resource.items("/spec/components").map(|item| item.text("").to_owned()).collect(),
        };
        let source = folder(resource)?;
        let library = match &source {
            Some(folder) => {
                let components = extras.components.iter().filter_map(|name| files::join(folder, name).ok());
                let folders: Vec<_> = [folder.clone()].into_iter().chain(components).collect();
                Library::load(&folders, &[], &|path| Ok(path.clone()))?
            }
            None => Library::default(),
        };
        let nowhere = || Path { repository: String::new(), revision: String::new(), name: String::new() };
        let folder = source.unwrap_or_else(nowhere);
        let build = Build::new(&library, &folder, &extras);
        if let Some(problem) = build.problems.iter().find(|problem| !files::lacks_checkout(problem)) {
            return Err(problem.clone());
        }

        let (image, claims) = (Image::of(rule), Claims(rule));
        let claim = claims.own();
        let mut usages: Vec<_> = build.usages.into_iter().filter(|usage| claims.covers(usage)).collect();
        if usages.is_empty() && build.is_partial && (claim.is_some() || rule.is_on("force-update")) {
            usages.push(Usage::unseen(claim.unwrap_or(image.written)));
        }
        Ok(Self { resource, rule, image, folder, usages, is_in_sight: !build.is_partial })
    }

    pub(crate) fn locate(&self) -> Result<Vec<Place>, Problem> {
        if self.usages.is_empty() {
            let help = match self.is_in_sight {
                true => "check the image's name".to_owned(),
                false => format!(
                    "add an entry to `spec.images`, or set `{}: \"true\"`; manifests are seen only through a \
                     kustomization file, a GitRepository of the same namespace and a checkout (`--repo URL=DIR`)",
                    self.rule.annotation("force-update")
                ),
            };
            let message = format!("nothing in sight of this Kustomization uses {}", self.image.written);
            return Err(Problem::new("image-not-found", message).help(help));
        }
        also_set::paths(self.resource, self.rule)?;
        if self.usages.iter().any(|usage| usage.owner.is_none()) {
            let message = "the manifests are out of sight, so nothing shows that the entry's name is theirs";
            host::note(
                Problem::new("unverified", message).help("give the GitRepository and a checkout of it"),
            );
        }
        self.usages.iter().map(|usage| self.place(usage)).collect()
    }

    pub(crate) fn write(&self, changes: &[Change], edits: &mut Edits) -> Result<(), Problem> {
        for change in changes {
            let Some(usage) = self.usages.iter().find(|usage| usage.id == change.place.id) else { continue };
            let rename = Some(self.image.written).filter(|_| !self.image.is(usage.name()));
            let item = match self.last_entry(usage) {
                Some(entry) if self.is_own(entry) => {
                    entry.write(change, rename, edits);
                    continue;
                }
                // Ours takes the place of the kustomization's entry of that name, so it repeats its rename.
                Some(entry) => {
                    let kept = Some(entry.new_name.as_str()).filter(|name| !name.is_empty());
                    Entry::new_map(&entry.name, rename.or(kept), change)
                }
                None => Entry::new_map(usage.name(), rename, change),
            };
            edits.append(&self.resource.at.descend("/spec/images"), item);
        }
        changes.first().map_or(Ok(()), |change| also_set::write(self.resource, change, self.rule, edits))
    }

    fn place(&self, usage: &Usage) -> Result<Place, Problem> {
        if let Some(ruler) = usage.ruler() {
            if matches!(ruler.cause, Cause::Replacement) {
                let message = format!("{} sets the image after `spec.images` has applied", ruler.name());
                let help = "put the rule on the value that it copies";
                return Err(Problem::new("shadowed", message).help(help).at(&ruler.at));
            }
            require_no_variable(&usage.reference, &ruler.at)?;
        }
        let own = self.last_entry(usage).filter(|entry| self.is_own(entry));
        let at =
            own.map_or_else(|| self.resource.at.descend("/spec/images/-"), |entry| entry.at.key("newTag"));
        // The tag of another image says nothing about this one.
        let version = if self.image.is(usage.name()) { usage.version() } else { Version::default() };
        let mut place = version.place(usage.id.clone(), at);
        place.layers = usage.explain();
        Ok(place)
    }

    /// The last entry to reach an image in the top kustomization, to which `spec.images` belong.
    fn last_entry<'u>(&self, usage: &'u Usage) -> Option<&'u Entry> {
        usage
            .setters
            .iter()
            .rev()
            .filter(|setter| setter.folder == self.folder)
            .find_map(|setter| setter.entry())
    }

    fn is_own(&self, entry: &Entry) -> bool {
        entry.at.document == self.resource.at.document
    }
}

/// The folder that it builds. None: its source is no `GitRepository` in sight, or floats over tags.
fn folder(resource: &Part) -> Result<Option<Path>, Problem> {
    let reference = |field| resource.text(&format!("/spec/sourceRef/{field}"));
    let is_near = ["", resource.text("/metadata/namespace")].contains(&reference("namespace"));
    let source = neighbour("source.toolkit.fluxcd.io/GitRepository", reference("name")).filter(|source| {
        is_near && reference("kind") == "GitRepository" && source.text("/spec/ref/semver").is_empty()
    });
    let Some(source) = source else { return Ok(None) };
    // In Flux's order of precedence.
    let mut revisions =
        ["commit", "name", "tag", "branch"].into_iter().map(|key| source.text(&format!("/spec/ref/{key}")));
    let revision = revisions.find(|revision| !revision.is_empty()).unwrap_or("master");
    let revision = revision.trim_start_matches("refs/heads/").to_owned();
    let root = Path { repository: source.text("/spec/url").to_owned(), revision, name: String::new() };
    files::join(&root, resource.text("/spec/path")).map(Some)
}

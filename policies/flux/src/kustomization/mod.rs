//! A Flux `Kustomization`, whose `spec.images` go into the kustomization that it builds.

mod deployment;

use tagwright_guest::Code;
use tagwright_guest::writer::rendering::{self, ImageUse, Trial};
use tagwright_guest::writer::{Change, Place};
use tagwright_guest::{Path, Problem, Rule, Stop, host};
use tagwright_layers::files::{self, Part};
use tagwright_layers::kustomize::{Build, CLAIM, Cause, Claims, Entry, Extras, Library, Usage};
use tagwright_layers::{Edits, Image, Version, also_set};

use crate::require_no_variable;

pub(crate) struct Kustomization<'a> {
    resource: &'a Part,
    rule: &'a Rule,
    image: Image<'a>,
    folder: Path,
    /// Those of the rule's image.
    usages: Vec<Usage>,
    /// What it renders. None: its files are in no repository that can be read.
    rendered: Option<Result<Vec<ImageUse>, Problem>>,
    is_in_sight: bool,
}

/// How it is built. None: its files are in no repository in sight.
pub(crate) fn built(resource: &Part) -> Result<Option<rendering::Source>, Problem> {
    Ok(deployment::folder(resource)?.map(|folder| deployment::source(resource, &folder)))
}

impl<'a> Kustomization<'a> {
    pub(crate) fn new(resource: &'a Part, rule: &'a Rule) -> Result<Self, Problem> {
        let extras = Extras {
            images: resource.items("/spec/images").map(|item| Entry::of_map(&item)).collect(),
            sorts_images: false,
            patches: resource.items("/spec/patches").collect(),
            components: resource.items("/spec/components").map(|item| item.text("").to_owned()).collect(),
            charts_for: None,
        };
        let source = deployment::folder(resource)?;
        let library = match &source {
            Some(folder) => {
                let components = extras.components.iter().filter_map(|name| files::join(folder, name).ok());
                let folders: Vec<_> = [folder.clone()].into_iter().chain(components).collect();
                Library::load(&folders, &[], &|path| Ok(path.clone()))?
            }
            None => Library::default(),
        };
        let nowhere = || Path { repository: String::new(), revision: String::new(), name: String::new() };
        let folder = source.clone().unwrap_or_else(nowhere);
        let build = Build::new(&library, &folder, &extras);
        if let Some(problem) = build.problems.iter().find(|problem| !files::lacks_checkout(problem)) {
            return Err(problem.clone());
        }

        let rendered = source.map(|folder| {
            rendering::declare(deployment::source(resource, &folder));
            build.narrow(rule, deployment::NAME);
            rendering::render(Trial::of(deployment::NAME)).map(|output| output.uses)
        });
        let (mut usages, is_in_sight) = match &rendered {
            Some(Ok(uses)) => (build.witnessed(rule, uses), true),
            _ => (build.covered(rule), !build.is_partial),
        };
        if usages.is_empty() && !is_in_sight {
            usages.extend(Claims(rule).own().map(Usage::unseen));
        }
        Ok(Self { resource, rule, image: Image::of(rule), folder, usages, rendered, is_in_sight })
    }

    pub(crate) fn locate(&self) -> Result<Vec<Place>, Stop> {
        for ImageUse { reference, .. } in self.rendered.iter().flatten().flatten().filter(|it| it.is_whole) {
            if self.image.in_reference(&deployment::substituted(reference, self.resource)).is_some() {
                require_no_variable(reference, &self.resource.at.descend("/spec/postBuild"))?;
            }
        }
        if self.usages.is_empty() {
            return Err(tagwright_layers::unless_unrelated(self.not_found(), self.rule, false));
        }
        also_set::paths(self.resource, self.rule)?;
        if self.rendered.is_none() {
            let message = "the manifests cannot be read, so nothing shows that the entry's name is theirs";
            host::note(
                Problem::new(Code::Unverified, message).help("give the GitRepository and a checkout of it"),
            );
        }
        self.usages.iter().map(|usage| Ok(self.place(usage)?)).collect()
    }

    pub(crate) fn write(&self, changes: &[Change], edits: &mut Edits) -> Result<(), Problem> {
        for change in changes {
            let Some(usage) = self.usages.iter().find(|usage| usage.id == change.place.id) else { continue };
            let rename = if !self.image.is(usage.name()) { Some(self.image.written) } else { None };
            let item = match self.last_entry(usage) {
                Some(entry) if self.is_own(entry) => {
                    entry.write(change, rename, edits);
                    continue;
                }
                // An older Flux replaces the kustomization's entry of that name whole, so ours repeats its
                // rename.
                Some(entry) => Entry::new_map(&entry.name, rename.or(entry.renames_to()), change),
                None => Entry::new_map(usage.name(), rename, change),
            };
            edits.append(&self.resource.at.descend("/spec/images"), item);
        }
        changes.first().map_or(Ok(()), |change| also_set::write(self.resource, change, self.rule, edits))
    }

    fn not_found(&self) -> Problem {
        let claim = format!("`{}: {}`", self.rule.annotation(CLAIM), self.image.written);
        let (why, help) = match &self.rendered {
            _ if self.is_in_sight => (String::new(), "check the image's name".to_owned()),
            Some(Err(why)) => {
                let name_it = || format!("say what the manifests call the image, as in {claim}");
                let help = if why.help.is_empty() { name_it() } else { why.help.clone() };
                (format!(", and it cannot be rendered: {}", why.message), help)
            }
            _ => (String::new(), "give its GitRepository and a checkout (`--repo URL=DIR`)".to_owned()),
        };
        let message = format!("no readable file of this Kustomization uses {}{why}", self.image.written);
        Problem::new(Code::ImageNotFound, message).help(help)
    }

    fn place(&self, usage: &Usage) -> Result<Place, Problem> {
        if let Some(ruler) = usage.ruler() {
            if matches!(ruler.cause, Cause::Replacement) {
                let message = format!("{} sets the image after `spec.images` has applied", ruler.name());
                let help = "put the rule on the value that it copies";
                return Err(Problem::new(Code::Shadowed, message).help(help).at(&ruler.at));
            }
            require_no_variable(&usage.reference, &ruler.at)?;
        }
        let own = self.last_entry(usage).filter(|entry| self.is_own(entry));
        let at = own.map_or_else(|| self.resource.at.descend("/spec/images/-"), Entry::version_at);
        // The tag of another image says nothing about this one.
        let version = if self.image.is(usage.name()) { usage.version() } else { Version::default() };
        let mut place = version.place(usage.id.clone(), at);
        place.layers = usage.explain();
        Ok(place)
    }

    /// The last entry to reach an image in the top kustomization, to which `spec.images` belong. A pattern
    /// serves other images too, so it does not count.
    fn last_entry<'u>(&self, usage: &'u Usage) -> Option<&'u Entry> {
        usage
            .setters
            .iter()
            .rev()
            .filter(|setter| setter.folder == self.folder)
            .find_map(|setter| setter.entry())
            .filter(|entry| !entry.is_pattern())
    }

    fn is_own(&self, entry: &Entry) -> bool {
        entry.at.document == self.resource.at.document
    }
}

//! Which entry or manifest of a kustomize source takes a new version.

use std::rc::Rc;

use tagwright_guest::writer::Change;
use tagwright_guest::{Location, Path, Problem};
use tagwright_layers::files::{self, Part};
use tagwright_layers::kustomize::{Cause, ChartKeySet, Entry, Setter, Usage};
use tagwright_layers::{Edits, Image, Spelled};

use super::Kustomize;
use crate::application::blocks::{Level, List, Shelf};
use crate::application::source::Kind;
use crate::application::target::{self, Target};
use crate::application::tool;

const IMAGES: List = List { tool: "kustomize", field: "images" };

pub(super) enum Destination {
    /// An entry that exists.
    Entry(Entry),
    /// A new entry of `kustomize.images`, with its `name` or `old=new`.
    NewArgument(Shelf, String),
    /// A new entry of a kustomization's `images`, with its name.
    NewEntry(Location, String),
    /// The reference in a manifest of the source's own, with its name.
    Manifest(Location, String),
    /// The same in a patch.
    Patch(Location, String),
    /// The values that the source's own kustomization gives a chart.
    Values(Location, Rc<ChartKeySet>),
}

impl Destination {
    pub(super) fn at(&self) -> Location {
        match self {
            Self::Entry(entry) => entry.version_at(),
            Self::NewArgument(Shelf { at: list, .. }, _) | Self::NewEntry(list, _) => list.key("-"),
            Self::Manifest(at, _) | Self::Patch(at, _) | Self::Values(at, _) => at.clone(),
        }
    }

    pub(super) fn write(
        &self,
        image: Image,
        change: &Change,
        rename: Option<&str>,
        edits: &mut Edits,
    ) -> Result<(), Problem> {
        match self {
            Self::Entry(entry) => entry.write(change, rename, edits),
            Self::NewArgument(shelf, name) => {
                let argument = format!("{name}:{}", change.version());
                let key = |text: &str| Entry::of_argument(shelf.at.clone(), text, text).name;
                shelf.add(
                    argument.as_str().into(),
                    |old| old.as_str().map(key) == Some(key(&argument)),
                    edits,
                );
            }
            Self::Values(_, key_set) => key_set.write(image, change, edits)?,
            Self::NewEntry(list, name) => edits.append(list, Entry::new_map(name, rename, change)),
            Self::Manifest(at, name) | Self::Patch(at, name) => {
                edits.set(at, format!("{name}:{}", change.version()))
            }
        }
        Ok(())
    }
}

impl Kustomize<'_> {
    pub(super) fn require_target_read(&self) -> Result<(), Problem> {
        let label = self.source.label();
        if let Target::Values(name) = &self.scope.target {
            self.source.listing.clone()?;
            return self.scope.unless_indirect(target::not_read(format!(
                "kustomize renders source {label}, and does not read {name}"
            )));
        }
        let Some(aim) = &self.aim else { return Ok(()) };
        self.kustomization(aim)?;
        let is_read =
            self.top == crate::application::paths::workplace(self.source) && self.build.folders.contains(aim);
        if self.kind == Kind::Plugin || self.kind == Kind::Kustomize && is_read {
            return Ok(());
        }
        self.scope.unless_indirect(target::not_read(format!(
            "source {label} does not build the kustomization in `{}`",
            aim.name
        )))
    }

    pub(super) fn destination(&self, usage: &Usage) -> Result<Destination, Problem> {
        if let Some(aim) = &self.aim {
            return self.in_kustomization(usage, aim);
        }
        let last = last_entry(usage, &self.top)?;
        let Some(level) = tool::level(self.scope, self.source)? else {
            return match (last, usage.ruler().and_then(|ruler| self.own_origin(usage, ruler))) {
                (Some(entry), _) => Ok(Destination::Entry(entry.clone())),
                (None, Some(destination)) => Ok(destination),
                (None, None) if self.source.folder.is_none() => self.in_list(usage, None, Level::APPLICATION),
                (None, None) => self.in_kustomization(usage, &self.top),
            };
        };
        self.in_list(usage, last, level)
    }

    /// The document that `also-set` paths start from: the one that takes the tag.
    pub(super) fn document<'s>(&'s self, destination: &Destination, usage: &'s Usage) -> &'s Part {
        if let (Destination::Manifest(..), Some((resource, _))) = (destination, &usage.owner) {
            return resource;
        }
        let at = destination.at();
        let Some(file) = files::file_of(&at) else { return &self.scope.app };
        let overriding =
            self.source.blocks.level_of(Some(file)).and_then(|level| self.source.blocks.file(level));
        overriding
            .or_else(|| self.kustomization(self.aim.as_ref().unwrap_or(&self.top)).ok())
            .unwrap_or(&self.scope.app)
    }

    fn in_list(&self, usage: &Usage, last: Option<&Entry>, level: Level) -> Result<Destination, Problem> {
        let is_in_effect =
            self.source.blocks.get(IMAGES.tool, IMAGES.field).is_some_and(|(found, _)| found == level);
        let name = match (last, self.rename(usage)) {
            (Some(entry), _) if entry.argument.is_some() && is_in_effect => {
                return Ok(Destination::Entry(entry.clone()));
            }
            // An argument replaces the entry of its name whole, so it must repeat the new name.
            (Some(entry), rename) => entry.argument_name(rename),
            (None, Some(new)) => format!("{}={new}", usage.name()),
            (None, None) => usage.name().to_owned(),
        };
        Ok(Destination::NewArgument(self.source.blocks.shelf(level, IMAGES, usage.name())?, name))
    }

    fn in_kustomization(&self, usage: &Usage, folder: &Path) -> Result<Destination, Problem> {
        let kustomization = self.kustomization(folder)?;
        let name = match usage.passages.iter().find(|passage| passage.folder == *folder) {
            Some(passage) => {
                if let Some(later) =
                    usage.setters.iter().skip(passage.setters).rfind(|later| later.sets_version())
                {
                    return Err(shadowed(usage, later));
                }
                &passage.name
            }
            None if usage.setters.is_empty() => usage.name(),
            None => {
                let last = usage.ruler().map(Setter::name).unwrap_or_default();
                return Err(target::not_read(format!(
                    "{last} does not go through the kustomization in `{}`",
                    folder.name
                )));
            }
        };
        let last = usage.setters.iter().rfind(|setter| setter.folder == *folder && setter.entry().is_some());
        match last.and_then(|setter| Some((setter, setter.entry()?))) {
            Some((setter, entry)) if entry.argument.is_some() => Err(shadowed(usage, setter)),
            Some((_, entry)) if !entry.is_pattern() => Ok(Destination::Entry(entry.clone())),
            _ => Ok(Destination::NewEntry(kustomization.at.key("images"), name.to_owned())),
        }
    }

    /// A manifest, patch or values that belong to the source alone. Anything from a base is shared.
    fn own_origin(&self, usage: &Usage, ruler: &Setter) -> Option<Destination> {
        let is_inside =
            files::file_of(&ruler.at).is_none_or(|file| files::under(&file.name, &self.top.name).is_some());
        let is_encrypted = usage.owner.as_ref().is_some_and(|(resource, _)| resource.is_encrypted());
        if ruler.folder != self.top || !is_inside || is_encrypted || self.rename(usage).is_some() {
            return None;
        }
        let name = |text| {
            Some(
                self.scope
                    .image
                    .in_reference(text)
                    .filter(|it| !Spelled::has_placeholder(it))?
                    .name
                    .to_owned(),
            )
        };
        match &ruler.cause {
            Cause::Manifest(text) => Some(Destination::Manifest(ruler.at.clone(), name(text)?)),
            Cause::Patch(text) => Some(Destination::Patch(ruler.at.clone(), name(text)?)),
            Cause::Values(key_set) => Some(Destination::Values(ruler.at.clone(), key_set.clone())),
            Cause::Entry(_) | Cause::Replacement => None,
        }
    }

    fn kustomization(&self, folder: &Path) -> Result<&Part, Problem> {
        if self.source.folder.as_ref() == Some(folder) {
            self.source.listing.as_ref().map_err(Clone::clone)?;
        }
        self.library
            .kustomization(folder)?
            .ok_or_else(|| target::not_read(format!("there is no kustomization in `{}`", folder.name)))
    }
}

/// The last entry of the top kustomization that applies, unless a replacement overwrites its result.
/// A pattern serves other images too, so it does not count: a new entry must follow it.
fn last_entry<'u>(usage: &'u Usage, top: &Path) -> Result<Option<&'u Entry>, Problem> {
    match usage.setters.last().filter(|last| last.folder == *top) {
        Some(last @ Setter { cause: Cause::Replacement, .. }) => {
            Err(shadowed(usage, last).help("update the image where the replacement takes it from"))
        }
        last => Ok(last.and_then(Setter::entry).filter(|entry| !entry.is_pattern())),
    }
}

fn shadowed(usage: &Usage, by: &Setter) -> Problem {
    tool::shadowed(usage.name(), &by.name()).at(&by.at)
}

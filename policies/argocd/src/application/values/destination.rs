//! Which layer takes a key, so that the value is in effect and nothing else changes.

use serde_json::json;
use tagwright_guest::Code;
use tagwright_guest::{Location, Problem};
use tagwright_layers::files::under;
use tagwright_layers::helm::{self, Body, KeySet, Layer, Naming, Shape, Values};
use tagwright_layers::{Edits, Key, Step};

use super::dialect::Dialect;
use super::files;
use super::layers::{Origin, Stored};
use super::stack::Stack;
use crate::application::blocks::{Level, Shelf};
use crate::application::source::Kind;
use crate::application::target::{self, Target};
use crate::application::{tool, variables};

/// What the target means for one source.
#[derive(Clone, Copy)]
pub(super) enum Goal {
    /// The Application or an override file.
    Block(Level),
    /// The values file that gives this layer.
    File(usize),
    /// Whatever sets the value now.
    Origin,
}

pub(super) enum Destination {
    /// A key in a layer, by the layer's index.
    In(usize, Location),
    /// A new parameter or variable.
    New(Shelf),
}

impl Destination {
    pub(super) fn at(&self) -> Location {
        match self {
            Self::In(_, at) => at.clone(),
            Self::New(shelf) => shelf.at.key("-"),
        }
    }
}

impl Stack<'_> {
    pub(super) fn goal(&self) -> Result<Goal, Problem> {
        let (scope, source) = (self.scope, self.source);
        let aim = match self.aim.clone() {
            Err(problem) if problem.code == Code::TargetNotRead => {
                return scope.unless_indirect(problem.clone()).and(Err(problem));
            }
            aim => aim?,
        };
        if let Some((layer, is_read)) = aim {
            let file = self.stored(layer);
            file.and_then(|file| file.problem.clone()).map_or(Ok(()), Err)?;
            let name = file.and_then(|file| file.path.as_ref()).map_or("", |path| &path.name);
            match self.kind {
                _ if is_read => {}
                Kind::Plugin => {
                    tool::unverified(source, &format!("only its plugin knows whether it reads {name}"), "")
                }
                Kind::Kustomize if !scope.rule.is_on("indirect") => {}
                _ => scope.unless_indirect(files::not_read(scope, source, name))?,
            }
            return Ok(Goal::File(layer));
        }
        if matches!(scope.target, Target::Kustomization(_)) {
            return Err(target::not_read(format!(
                "source {} is a chart, and reads no kustomization",
                source.label()
            )));
        }
        Ok(tool::level(scope, source)?.map_or(Goal::Origin, Goal::Block))
    }

    /// The destination of one key of a key set.
    pub(super) fn destination(
        &self,
        key: &Key,
        key_set: &KeySet,
        goal: Goal,
    ) -> Result<Destination, Problem> {
        self.require_room(key)?;
        self.require_no_outer_global(key)?;
        let ruler = self.values.ruler(key).and_then(|index| Some((index, self.values.layers.get(index)?)));
        let own = ruler.and_then(|(index, layer)| {
            Some((Destination::In(index, layer.body.location(key)?), &layer.origin))
        });
        match (goal, own) {
            (_, Some((destination, Origin::FileParameter))) => Err(self
                .shadowed(key, &destination.at())
                .help("pass the value as an ordinary parameter, or in a values file")),
            (Goal::Block(level), Some((destination, Origin::Inline(own) | Origin::Entry(own, _))))
                if *own == level =>
            {
                Ok(destination)
            }
            (Goal::Block(level), _) => self.new_entry(key, level),
            (Goal::File(layer), _) => self.in_file(key, layer),
            (Goal::Origin, Some((destination, Origin::Inline(_) | Origin::Entry(..)))) => Ok(destination),
            (Goal::Origin, Some((Destination::In(layer, _), Origin::File(file)))) if !file.is_shared => {
                self.in_file(key, layer)
            }
            (Goal::Origin, _) => self.nearest_own(key, key_set),
        }
    }

    pub(super) fn assign(&self, destination: &Destination, key: &Key, text: String, edits: &mut Edits) {
        match destination {
            Destination::In(layer, at) => {
                let Some(layer) = self.values.layers.get(*layer) else { return };
                let (written, old) =
                    (layer.body.written(key).unwrap_or_default(), self.values.effective.text_at(key));
                let is_retyped = helm::retypes(&text);
                match &layer.origin {
                    Origin::Entry(_, force) => {
                        edits.set(at, variables::keep(&written, old.unwrap_or_default(), text));
                        if is_retyped {
                            force.iter().for_each(|force| edits.set(force, true));
                        }
                    }
                    _ => edits.set(at, text),
                }
            }
            Destination::New(shelf) => {
                let name = self.dialect.spell(key);
                let entry = match self.dialect {
                    Dialect::Helm => json!({"name": name, "value": text, "forceString": true}),
                    Dialect::Plugin => json!({"name": name, "value": text}),
                };
                shelf.add(entry, |old| old["name"] == name, edits);
            }
        }
    }

    /// The layer for a key that only the chart sets, or nothing: the last values file that can be written.
    fn nearest_own(&self, key: &Key, key_set: &KeySet) -> Result<Destination, Problem> {
        let indexes = || (0..self.values.layers.len()).rev();
        let listed =
            || indexes().filter_map(|index| Some((index, self.stored(index).filter(|file| file.is_listed)?)));
        let is_borrowed = self.is_named_only_above_the_chart(key_set);
        let can_take =
            |file: &Stored| file.path.is_some() && file.problem.is_none() && !(is_borrowed && file.is_shared);
        if let Some((layer, _)) = listed().find(|(_, file)| can_take(file)) {
            return self.in_file(key, layer);
        }
        let of_tag = self.values.ruler(&key_set.version).and_then(|index| self.values.layers.get(index));
        if let Some(Origin::Inline(level) | Origin::Entry(level, _)) = of_tag.map(|layer| &layer.origin) {
            return self.new_entry(key, *level);
        }
        listed().find_map(|(_, file)| file.problem.clone()).map_or(Ok(()), Err)?;
        match indexes().find(|index| self.stored(*index).is_some_and(|file| file.path.is_some())) {
            Some(defaults) if !is_borrowed => self.in_file(key, defaults),
            _ => self.new_entry(key, Level::APPLICATION),
        }
    }

    /// Whether only layers above the chart's defaults name this image. The tag must then stay out of the
    /// defaults, where the chart's other users would get it.
    fn is_named_only_above_the_chart(&self, key_set: &KeySet) -> bool {
        let is_shared =
            |layer: &&Layer<Origin>| matches!(&layer.origin, Origin::File(file) if file.is_shared);
        let defaults = Values::new(self.values.layers.iter().filter(is_shared).cloned().collect());
        !self.chart.0.is_empty()
            && self.naming(key_set) == Naming::This
            && matches!(
                key_set.naming(&defaults.effective, self.scope.image),
                Naming::Other(_) | Naming::Nothing
            )
    }

    fn in_file(&self, key: &Key, layer: usize) -> Result<Destination, Problem> {
        let path = |layer| self.stored(layer).and_then(|file| file.path.as_ref());
        let folder = self.source.folder.as_ref().zip(path(layer));
        if folder.is_some_and(|(folder, file)| {
            file.repository == folder.repository && under(&file.name, &folder.name).is_some()
        }) {
            self.source.require_folder()?;
        }
        let is_same_file = |other: &usize| path(*other) == path(layer);
        let (ruler, list) = (self.values.ruler(key), self.values.list_around(key));
        let list_layer = list.as_ref().map(|(_, tree)| tree.layer);
        // Of a file's documents, the one that sets the key, or else the first.
        let is_listed = |other: &usize| self.stored(*other).is_some_and(|file| file.is_listed);
        let first = (0..layer).rev().take_while(|other| is_same_file(other) && is_listed(other)).last();
        let layer = ruler.or(list_layer).filter(is_same_file).or(first).unwrap_or(layer);
        let problem =
            self.stored(layer).and_then(|file| file.problem.as_ref()).or(self.unseen_above(Some(layer)));
        problem.cloned().map_or(Ok(()), Err)?;
        if let Some(higher) =
            ruler.max(list_layer).filter(|higher| *higher > layer).and_then(|it| self.values.layers.get(it))
        {
            return Err(shadowed_by(key, higher));
        }
        match list {
            Some((list, tree)) if tree.layer != layer => return Err(self.list_replaced(key, &list)),
            None if key.steps().iter().any(|step| matches!(step, Step::Index(_))) => {
                return Err(self.unfit(
                    key,
                    "the list that it leads through is in no values file that this run can read",
                ));
            }
            _ => {}
        }
        let at = self.values.layers.get(layer).and_then(|layer| layer.body.location(key));
        at.map(|at| Destination::In(layer, at))
            .ok_or_else(|| self.unfit(key, "the target's values lie under another key"))
    }

    fn new_entry(&self, key: &Key, level: Level) -> Result<Destination, Problem> {
        let layer = |index: usize| self.values.layers.get(index);
        let is_defaults = |index| layer(index).is_some_and(|layer| matches!(layer.body, Body::Defaults(..)));
        // A values file out of sight may hold the list, and then an index goes into it.
        let list = self.values.list_around(key).filter(|(_, list)| is_defaults(list.layer));
        if let Some((list, _)) = list.filter(|(_, list)| self.unseen_above(Some(list.layer)).is_none()) {
            return Err(self.list_replaced(key, &list));
        }
        // `--set` fails on its way through a `null` that the user gave.
        let found = self.values.effective.lookup(key);
        let is_cut_off =
            found.depth < key.steps().len() && found.tree.is_null() && !is_defaults(found.tree.layer);
        if let Some(layer) = layer(found.tree.layer)
            && is_cut_off
        {
            let above = key.prefix(found.depth);
            return Err(shadowed_by(&above, layer)
                .help(format!("Helm cannot set `{key}` below a null; remove `{above}` there")));
        }
        self.source.blocks.shelf(level, self.dialect.list(), &self.dialect.spell(key)).map(Destination::New)
    }

    /// Refuses a subchart's `global` key that a chart above it sets too, since Helm copies that one over it.
    fn require_no_outer_global(&self, key: &Key) -> Result<(), Problem> {
        let Some(outer) = self.chart.outer_global(key, &self.values.effective) else { return Ok(()) };
        let Some(layer) = self.values.ruler(&outer).and_then(|layer| self.values.layers.get(layer)) else {
            return Ok(());
        };
        Err(shadowed_by(&outer, layer)
            .help(format!("Helm copies it over `{key}`; name `{outer}` instead, or remove it")))
    }

    /// Refuses a key that leads to a map or a list, or through something else than it expects.
    fn require_room(&self, key: &Key) -> Result<(), Problem> {
        let found = self.values.effective.lookup(key);
        let above = key.prefix(found.depth);
        let is_from_parameters =
            self.values.layers.get(found.tree.layer).is_some_and(|it| matches!(it.body, Body::Set(..)));
        let why = match (key.steps().get(found.depth), &found.tree.shape) {
            (_, Shape::Null) | (None, Shape::Text(_)) | (Some(Step::Name(_)), Shape::Map(_)) => return Ok(()),
            (Some(Step::Index(_)), Shape::List(_)) if is_from_parameters => return Ok(()),
            (None, _) => "it holds a map or a list".to_owned(),
            (Some(Step::Index(_)), Shape::List(items)) => format!("`{above}` has {} items", items.len()),
            (Some(Step::Index(_)), _) => format!("`{above}` is no list"),
            (Some(Step::Name(_)), _) => format!("`{above}` is no map"),
        };
        Err(self.unfit(key, &why))
    }

    fn stored(&self, layer: usize) -> Option<&Stored> {
        match &self.values.layers.get(layer)?.origin {
            Origin::File(file) => Some(file),
            _ => None,
        }
    }

    fn shadowed(&self, key: &Key, at: &Location) -> Problem {
        tool::shadowed(&key.to_string(), "a file parameter").at(at)
    }

    fn unfit(&self, key: &Key, why: &str) -> Problem {
        let names_it =
            |setting: &&str| Key::of_setting(self.scope.rule, setting).is_ok_and(|keys| keys.contains(key));
        let settings =
            ["helm.image-spec", "helm.image-tag", "helm.image-name", "helm.image-digest", "also-set"];
        let message = format!("`{key}` cannot be set in the values of source {}: {why}", self.source.label());
        Problem::invalid_setting(settings.into_iter().find(names_it).unwrap_or("helm.image-tag"), message)
            .help("correct the key; one that holds a whole reference goes in `helm.image-spec`")
    }

    fn list_replaced(&self, key: &Key, list: &Key) -> Problem {
        let holder = self.values.effective.get(list).and_then(|tree| self.values.layers.get(tree.layer));
        let name = holder.map_or("", |layer| &layer.name);
        let message = format!(
            "setting `{key}` would replace the whole list `{list}` of {name}, and lose the rest of it"
        );
        let problem = Problem::new(Code::ListReplaced, message).help(format!(
            "copy `{list}` from there into a values file or the inline values of this Application"
        ));
        holder.and_then(|layer| layer.body.location(list)).map_or(problem.clone(), |at| problem.at(&at))
    }
}

fn shadowed_by(key: &Key, layer: &Layer<Origin>) -> Problem {
    let mut problem = tool::shadowed(&key.to_string(), &layer.name);
    if matches!(layer.origin, Origin::Kustomization) {
        problem = problem.help("remove it there, or make the chart's last values file the target");
    }
    match &layer.body {
        Body::Set(_, written, _) => problem.at(&written.at),
        body => body.location(key).map_or(problem.clone(), |at| problem.at(&at)),
    }
}

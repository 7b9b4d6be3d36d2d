//! Locating and writing in an Application that a parent deploys.

use serde_json::Value;
use tagwright_guest::writer::{Change, Dependency, Edit, Layer, Place, documents};
use tagwright_guest::{Document, Location, Problem, Rule, Stop};
use tagwright_layers::files::{self, Part};

use super::memo::{Memo, Supply};
use super::{advice, family, trace};
use crate::application::{self, Application};
use crate::appset::tree;

pub(crate) struct Child {
    pub(crate) app: Application,
    root: Document,
    memo: Memo,
    /// Whether the call is about the root, which can then be edited.
    is_from_root: bool,
}

impl Child {
    /// Restores the child from a memo that `expand` made. None: the memo is of another kind, or holds no link
    /// to a child because the parent could not be read.
    pub(crate) fn from_memo(input: &Document, memo: &str) -> Result<Option<Self>, Problem> {
        let Ok(mut memo) = serde_json::from_str::<Memo>(memo) else { return Ok(None) };
        let (root, json) = (Document::Input(memo.root), memo.app.take());
        let Some(link) = memo.links.last() else { return Ok(None) };
        let app = match &link.supply {
            Supply::Stored(at) => family::stored(at, &link.namespace)?,
            Supply::Rendered(_) => family::rendered(&root, json, &link.namespace),
        };
        Ok(Some(Self { app, is_from_root: root == *input, root, memo }))
    }

    pub(super) fn memo(&self) -> &Memo {
        &self.memo
    }

    pub(super) fn is_rendered(&self) -> bool {
        self.app.at.document == self.root
    }

    /// Places in a rendered spec are traced only when they are written, so a current image costs no trial.
    pub(crate) fn locate(&self, rule: &Rule) -> Result<Vec<Place>, Stop> {
        let mut places = application::locate(&self.app, rule)?;
        places.iter_mut().for_each(|place| self.show(place));
        Ok(places)
    }

    pub(crate) fn dependencies(&self, rule: &Rule) -> Result<Vec<Dependency>, Problem> {
        let mut found = application::dependencies(&self.app, rule)?;
        let rendered = found.iter_mut().map(|it| &mut it.place).filter(|it| it.at.document == self.root);
        let mut rendered: Vec<_> = rendered.filter(|it| it.tag.is_some()).collect();
        let origins = self.origins(&rendered).unwrap_or_default();
        for (place, origin) in rendered.iter_mut().zip(origins) {
            place.layers.retain(|layer| !layer.wins);
            let (name, value) = (self.memo.parent.clone(), place.tag.clone());
            place.layers.push(Layer { name, at: origin, value, wins: true });
        }
        found.iter_mut().for_each(|dependency| self.show(&mut dependency.place));
        Ok(found)
    }

    /// For places in a rendered spec. None: they cannot be traced.
    fn origins(&self, places: &[&mut Place]) -> Option<Vec<Option<Location>>> {
        let (link, _) = self.memo.links.last().zip(places.first())?;
        let Supply::Rendered(source) = &link.supply else { return None };
        let versions: Vec<_> =
            places.iter().map(|it| (&it.at, it.tag.as_deref().unwrap_or_default())).collect();
        let origins = trace::origins(self.parents().ok()?.last()?, source, link, &versions).ok()?;
        // In a parent that is rendered too, a location is not that of a file.
        let is_real = |at: &Location| at.document != self.root || self.memo.links.len() == 1;
        Some(origins.into_iter().map(|at| at.filter(is_real)).collect())
    }

    fn show(&self, place: &mut Place) {
        for layer in &mut place.layers {
            let is_origin = layer.name == self.memo.parent;
            if let Some(at) = layer.at.as_mut().filter(|at| at.document == self.root && !is_origin) {
                *at = self.shown_at(at);
                layer.name = format!("{}, as {} renders it", layer.name, self.memo.parent);
            }
        }
        if place.at.document == self.root {
            place.at = self.shown_at(&place.at);
        }
    }

    /// A made-up location under the root's `/spec/children`, for a location in this child. Messages point
    /// there, and it holds the child's name so that the places of siblings stay distinct.
    fn shown_at(&self, at: &Location) -> Location {
        let own = self.memo.links.iter().fold(self.root.at("/spec/children"), |at, link| at.key(&link.name));
        own.descend(&[at.pointer.as_str(), &at.inner.concat()].concat())
    }

    pub(crate) fn write(&self, rule: &Rule, changes: &[Change]) -> Result<Vec<Edit>, Stop> {
        let edits = application::write(&self.app, rule, changes)?;
        let (mut own, mut edits): (Vec<_>, Vec<_>) =
            edits.into_iter().partition(|edit| edit.at.document == self.app.at.document);
        if self.is_rendered() && !own.is_empty() {
            own = self.trace(own)?;
        }
        own.iter().try_for_each(|edit| self.check(rule, &edit.at))?;
        edits.extend(own);
        Ok(edits)
    }

    /// From the root down to the child's own parent.
    fn parents(&self) -> Result<Vec<Application>, Problem> {
        let (links, root) = (&self.memo.links, self.root.root());
        let mut parents = vec![Application { node: documents::read(&root)?.unwrap_or_default(), at: root }];
        for (index, link) in links.iter().enumerate().take(links.len().saturating_sub(1)) {
            let next = parents.get(index).map(|parent| family::follow(parent, &self.root, link));
            parents.extend(next.transpose()?);
        }
        Ok(parents)
    }

    /// From parent to grandparent, as long as a value lies in a spec that is rendered too.
    fn trace(&self, mut edits: Vec<Edit>) -> Result<Vec<Edit>, Problem> {
        let (parents, links) = (self.parents()?, &self.memo.links);
        for (parent, link) in parents.iter().zip(links).rev() {
            let (own, rest): (Vec<_>, Vec<_>) =
                edits.into_iter().partition(|edit| edit.at.document == self.root);
            edits = rest;
            if let (Supply::Rendered(source), false) = (&link.supply, own.is_empty()) {
                edits.extend(trace::trace(parent, source, link, &own)?);
            }
        }
        Ok(edits)
    }

    /// Refuses an origin that cannot be written, or whose change Argo CD would not see.
    fn check(&self, rule: &Rule, at: &Location) -> Result<(), Problem> {
        let read = |at: &Location| Ok::<_, Problem>(documents::read(at)?.unwrap_or_default().json);
        let name = family::text(&self.app, "/metadata/name");
        if let Some(file) = files::file_of(at) {
            if (Part { at: at.clone(), json: read(&at.document.root())? }).is_encrypted() {
                return Err(advice::encrypted(name, at));
            }
            return application::require_followed(&self.app, rule, file, "the parent's `targetRevision`");
        }
        let metadata = read(&self.root.at("/metadata"))?;
        let is_set = |owner: &&Value| owner["kind"] == "ApplicationSet";
        let root = tree::text(&metadata, "/name");
        match tree::items(&metadata["ownerReferences"]).iter().find(is_set) {
            Some(set) => Err(advice::root_is_generated(name, root, tree::text(set, "/name"), at)),
            None if self.is_from_root => Ok(()),
            None => Err(advice::in_root(name, root, at)),
        }
    }
}

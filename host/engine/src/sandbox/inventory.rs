//! Asking a writer which images and charts a subject sets.

use std::collections::HashSet;

use tagwright_facts::render::Package;
use tagwright_syntax::{Reference, chart};

use super::bindings::inventory;
use super::call::{Call, clip};
use super::policy::WriterExports;
use super::{Called, Place, Policy, Target};
use crate::context::Context;
use crate::documents::{Location, View};
use crate::problem::Halt;

/// One version of an image or chart, where it is set.
#[derive(Clone)]
pub(crate) struct Dependency {
    /// As plans have it. Empty: it is not known, and only the place counts.
    pub(crate) name: String,
    /// An image's name as it is written.
    pub(crate) written: String,
    /// Set for a chart. Its version is empty.
    pub(crate) package: Option<Package>,
    pub(crate) place: Place,
    more: Vec<(String, String)>,
}

impl Dependency {
    /// Where it is set. In a rendered resource, that is not where its place is.
    pub(crate) fn origin(&self) -> Option<&Location> {
        let winner = self.place.layers.iter().find(|layer| layer.wins);
        winner.and_then(|layer| layer.location.as_ref()).or(self.place.location.as_ref())
    }

    pub(crate) fn is_range(&self) -> bool {
        self.get("range") == Some("true")
    }

    /// The declared source whose render must show a change.
    pub(crate) fn source(&self) -> Option<&str> {
        self.get("source")
    }

    pub(crate) fn why_undeclared(&self) -> Option<&str> {
        self.get("why-undeclared")
    }

    pub(crate) fn project(&self) -> Option<&str> {
        self.get("project")
    }

    /// Whether the setting `source` may mean it.
    pub(crate) fn is_in_source(&self, name: &str) -> bool {
        self.get("source-name").is_none()
            || self.more.iter().any(|(key, value)| key == "source-name" && value == name)
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.more.iter().find(|(other, _)| other == key).map(|(_, value)| value.as_str())
    }
}

impl Policy {
    /// Empty for a writer that takes no part in discovery.
    pub(crate) fn dependencies(
        &self,
        context: &Context,
        view: &View,
        target: Target<'_>,
    ) -> Result<Called<Vec<Dependency>>, Halt> {
        let given = self.given(view, target);
        let export = |writer: &WriterExports, store: &mut _| match writer.inventory(store)? {
            Some(inventory) => inventory.call_dependencies(store, &given),
            None => Ok(Ok(Vec::new())),
        };
        self.map(context, view, (target.input, Some(target)), ("list", &given), export, |mut found, call| {
            // Two sources may read one value.
            let mut ids = HashSet::new();
            found.retain(|it: &inventory::Dependency| ids.insert(it.place.id.clone()));
            Ok(found.into_iter().filter_map(|it| call.dependency(it)).collect())
        })
    }
}

impl Call {
    /// None: no server could have it.
    fn dependency(&self, given: inventory::Dependency) -> Option<Dependency> {
        let inventory::Dependency { name: written, repository, place, more } = given;
        let name = match &repository {
            Some(repository) => clip(chart::name(repository, &written)?),
            None if written.is_empty() => String::new(),
            None => Reference::parse(&written).ok().filter(|it| it.name() == written)?.normalized(),
        };
        let more = more.into_iter().map(|(key, value)| (key, clip(value))).collect();
        let mut dependency = Dependency { name, written, package: None, place: self.place(place), more };
        dependency.package = repository.map(|repository| {
            let mut package = Package::new(repository, &dependency.written, "");
            package.secret = dependency.get("secret").map(str::to_owned);
            package
        });
        Some(dependency)
    }
}

//! Makes a chart whole, as a plain tree of files: with its dependencies, and without what would make
//! Helm unpack or download anything.

mod budget;
mod dependencies;
mod facts;
mod ignore;
mod schema;

use std::collections::BTreeSet;

use tagwright_charts::Charts;
use tagwright_facts::render::{Package, Requester};
use tagwright_facts::{Answer, Blob};

use self::budget::Budget;
use self::dependencies::{Changes, Dependency, Identity};
pub(crate) use self::facts::describe;
pub(crate) use self::schema::is_schema;
use crate::failure;
use crate::files::{self, Files};
use crate::memo::{Key, Memo};

/// Where charts come from, and what is remembered of them between renders.
pub(crate) struct Store {
    charts: Charts,
    unpacked: Memo<Files>,
    schemas_that_load: Memo<bool>,
}

impl Store {
    pub(crate) fn new(charts: Charts) -> Self {
        Self { charts, unpacked: Memo::new(64 << 20), schemas_that_load: Memo::new(10_000) }
    }

    pub(crate) fn charts(&self) -> &Charts {
        &self.charts
    }

    /// For the charts of one render, which share the limits.
    pub(crate) fn assembler<'a>(&'a self, requester: &'a Requester) -> Assembler<'a> {
        Assembler { store: self, requester, budget: Budget::default() }
    }

    fn unpacked(&self, key: &Key, unpack: impl FnOnce() -> Answer<Files>) -> Answer<Files> {
        if let Some(known) = self.unpacked.get(key) {
            return Ok(known);
        }
        let files = unpack()?;
        self.unpacked.insert(*key, files.clone(), size(&files));
        Ok(files)
    }

    fn loads_others(&self, schema: &Blob) -> bool {
        self.schemas_that_load.get(schema.digest()).unwrap_or_else(|| {
            let loads = schema::loads_others(schema.bytes());
            self.schemas_that_load.insert(*schema.digest(), loads, 1);
            loads
        })
    }
}

pub(crate) struct Assembler<'a> {
    store: &'a Store,
    requester: &'a Requester,
    budget: Budget,
}

/// A chart before it is made whole.
struct Part<'a> {
    files: Files,
    /// The tree that it lies in, and its folder there, from where `file://` leads. None: it was packaged.
    home: Option<(&'a Files, String)>,
}

impl Assembler<'_> {
    pub(crate) fn pull(&self, package: &Package) -> Answer<Files> {
        let chart = self.store.charts.pull(package, self.requester)?;
        self.store.unpacked(Blob::new(chart.digest().as_bytes()).digest(), || chart.files())
    }

    /// The chart in `folder`, by names from its root.
    pub(crate) fn assemble(&self, tree: &Files, folder: &str) -> Answer<Files> {
        self.budget.add_chart()?;
        self.complete(self.load(tree, folder)?, 0)
    }

    fn complete(&self, Part { mut files, home }: Part<'_>, depth: usize) -> Answer<Files> {
        Budget::check_depth(depth)?;
        let vendored = self.take_subcharts(&mut files, home.as_ref())?;
        self.budget.spend(files.len(), size(&files))?;
        if files.get(schema::NAME).is_some_and(|schema| self.store.loads_others(schema)) {
            files.remove(schema::NAME);
        }
        let present: Vec<_> = vendored.iter().map(|(_, part)| Identity::of(&part.files)).collect();
        let changes = match dependencies::build(&files, &present) {
            // Helm insists only on the dependencies of the top chart.
            Err(why) if why.lasting && depth > 0 => Changes::default(),
            changes => changes?,
        };
        let current = vendored.into_iter().zip(&present).filter(|(_, it)| !changes.outdated.contains(it));
        let mut subcharts: Vec<_> = current.map(|(subchart, _)| subchart).collect();
        for (index, wanted) in changes.missing.iter().enumerate() {
            self.budget.add_chart()?;
            match self.fetch(wanted, home.as_ref()) {
                Ok(part) => subcharts.extend(part.map(|part| (format!("dependency-{index}.fetched"), part))),
                Err(why) if why.lasting && depth > 0 => {}
                Err(why) => return Err(why),
            }
        }
        for (folder, part) in subcharts {
            files::mount(&mut files, &format!("charts/{folder}"), self.complete(part, depth + 1)?);
        }
        Ok(files)
    }

    /// Moves what is in `charts/` out of a chart's files, each with the folder to put it back in.
    fn take_subcharts<'a>(
        &self,
        files: &mut Files,
        home: Option<&(&'a Files, String)>,
    ) -> Answer<Vec<(String, Part<'a>)>> {
        let vendored = files::below(files, "charts");
        files.retain(|name, _| !name.starts_with("charts/"));

        let mut subcharts = Vec::new();
        let entries: BTreeSet<_> = vendored.keys().filter_map(|name| name.split('/').next()).collect();
        for entry in entries.into_iter().filter(|entry| !entry.starts_with(['_', '.'])) {
            self.budget.add_chart()?;
            match vendored.get(entry) {
                Some(archive) if entry.ends_with(".tgz") => {
                    let files = self
                        .store
                        .unpacked(archive.digest(), || tagwright_charts::unpack(archive.bytes()))?;
                    subcharts.push((format!("{entry}-unpacked"), self.packaged(files)?));
                }
                Some(other) => _ = files.insert(format!("charts/{entry}"), other.clone()),
                None => {
                    let home =
                        home.map(|(tree, folder)| (*tree, files::join(folder, &format!("charts/{entry}"))));
                    subcharts.push((entry.to_owned(), Part { files: files::below(&vendored, entry), home }));
                }
            }
        }
        Ok(subcharts)
    }

    /// None: it should be vendored, and Helm will say that it is not.
    fn fetch<'a>(&self, wanted: &Dependency, home: Option<&(&'a Files, String)>) -> Answer<Option<Part<'a>>> {
        let Dependency { name, version, repository } = wanted;
        if let Some(path) = repository.strip_prefix("file://") {
            let Some((tree, folder)) = home else { return Ok(None) };
            let folder = files::follow(folder, path)
                .ok_or_else(|| failure::leaves_its_folder(&format!("the dependency {name}"), repository))?;
            let part = self.load(tree, &folder)?;
            if part.files.is_empty() {
                let message = format!("the dependency {name} is not at {repository}");
                return Err(failure::unavailable(
                    message,
                    "keep it in the same repository, or vendor it in `charts/`",
                ));
            }
            Ok(Some(part))
        } else if repository.is_empty() {
            Ok(None)
        } else {
            self.packaged(self.pull(&Package::new(repository, name, version))?).map(Some)
        }
    }

    fn load<'a>(&self, tree: &'a Files, folder: &str) -> Answer<Part<'a>> {
        let files = files::below(tree, folder);
        self.budget.spend(files.len(), ignore::cost(&files))?;
        Ok(Part { files: ignore::apply(files), home: Some((tree, folder.to_owned())) })
    }

    /// An archive counts at once, so that many cannot pile up before their turn comes.
    fn packaged(&self, files: Files) -> Answer<Part<'static>> {
        self.budget.spend(files.len(), size(&files))?;
        Ok(Part { files, home: None })
    }
}

fn size(files: &Files) -> usize {
    files.values().map(|blob| blob.bytes().len()).sum()
}

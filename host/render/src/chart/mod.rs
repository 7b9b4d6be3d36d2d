//! Makes a chart whole, as a plain tree of files: with its dependencies, and without what would make
//! Helm unpack or download anything.

mod dependencies;
mod ignore;
mod schema;

use std::cell::Cell;
use std::collections::BTreeSet;

use tagwright_charts::Charts;
use tagwright_facts::render::{Package, Requester};
use tagwright_facts::{Answer, Blob};

use self::dependencies::{Dependency, Identity};
pub(crate) use self::schema::is_schema;
use crate::failure;
use crate::files::{self, Files};
use crate::memo::Memo;

const MAX_DEPTH: usize = 16;
const MAX_CHARTS: usize = 1000;
const MAX_FILES: usize = 50_000;
const MAX_MEBIBYTES: usize = 256;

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

    /// For the charts of one render, which share the limits.
    pub(crate) fn assembler<'a>(&'a self, requester: &'a Requester) -> Assembler<'a> {
        Assembler { store: self, requester, used: Cell::default() }
    }

    fn unpack(&self, archive: &Blob) -> Answer<Files> {
        if let Some(known) = self.unpacked.get(archive.digest()) {
            return Ok(known);
        }
        let files = tagwright_charts::unpack(archive.bytes())?;
        self.unpacked.insert(*archive.digest(), files.clone(), size(&files));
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
    /// Charts, files and bytes so far.
    used: Cell<[usize; 3]>,
}

/// A chart before it is made whole.
struct Part<'a> {
    files: Files,
    /// The tree that it lies in, and its folder there, from where `file://` leads. None: it was packaged.
    home: Option<(&'a Files, String)>,
}

impl Assembler<'_> {
    pub(crate) fn pull(&self, package: &Package) -> Answer<Files> {
        self.store.charts.pull(package, self.requester)?.files()
    }

    /// The chart in `folder`, by names from its root.
    pub(crate) fn assemble(&self, tree: &Files, folder: &str) -> Answer<Files> {
        self.complete(from_folder(tree, folder), 0)
    }

    fn complete(&self, Part { mut files, home }: Part<'_>, depth: usize) -> Answer<Files> {
        let mut subcharts = self.take_subcharts(&mut files, home.as_ref(), depth)?;
        if files.get(schema::NAME).is_some_and(|schema| self.store.loads_others(schema)) {
            files.remove(schema::NAME);
        }
        let present: Vec<_> = subcharts.iter().map(|(_, part)| Identity::of(&part.files)).collect();
        for (index, wanted) in dependencies::to_fetch(&files, &present)?.into_iter().enumerate() {
            match self.fetch(&wanted, home.as_ref()) {
                Ok(None) => {}
                Ok(Some(part)) => {
                    // What was vendored under this name is outdated, unless another alias wants it.
                    subcharts.retain(|(_, part)| !wanted.replaces.contains(&Identity::of(&part.files)));
                    subcharts.push((format!("dependency-{index}.fetched"), part));
                }
                // Helm insists only on the dependencies of the top chart.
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
        depth: usize,
    ) -> Answer<Vec<(String, Part<'a>)>> {
        let vendored = files::below(files, "charts");
        files.retain(|name, _| !name.starts_with("charts/"));
        self.count(files, depth)?;

        let mut subcharts = Vec::new();
        let entries: BTreeSet<_> = vendored.keys().filter_map(|name| name.split('/').next()).collect();
        for entry in entries.into_iter().filter(|entry| !entry.starts_with(['_', '.'])) {
            match vendored.get(entry) {
                Some(archive) if entry.ends_with(".tgz") => {
                    let files = self.store.unpack(archive)?;
                    self.count(&files, depth)?;
                    subcharts.push((format!("{entry}-unpacked"), Part { files, home: None }));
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
        let Dependency { name, version, repository, .. } = wanted;
        if let Some(path) = repository.strip_prefix("file://") {
            let Some((tree, folder)) = home else { return Ok(None) };
            let folder = files::follow(folder, path)
                .ok_or_else(|| failure::leaves_its_folder(&format!("the dependency {name}"), repository))?;
            let part = from_folder(tree, &folder);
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
        } else if repository.starts_with('@') || repository.starts_with("alias:") {
            let message = format!("the dependency {name} names its repository only as `{repository}`");
            Err(failure::unavailable(message, "give the repository's URL, or vendor the chart in `charts/`"))
        } else {
            let files = self.pull(&Package::new(repository, name, version))?;
            self.count(&files, 0)?;
            Ok(Some(Part { files, home: None }))
        }
    }

    /// Archives are counted as soon as they are unpacked, and again when their turn comes.
    fn count(&self, files: &Files, depth: usize) -> Answer<()> {
        let [charts, count, bytes] = self.used.get();
        let [charts, count, bytes] = [charts + 1, count + files.len(), bytes + size(files)];
        self.used.set([charts, count, bytes]);
        let excess = if depth > MAX_DEPTH {
            format!("are nested more than {MAX_DEPTH} deep, or form a circle")
        } else if charts > MAX_CHARTS || count > MAX_FILES || bytes > MAX_MEBIBYTES << 20 {
            "are too many or too large".to_owned()
        } else {
            return Ok(());
        };
        Err(failure::limit(format!("the chart's dependencies {excess}")))
    }
}

fn from_folder<'a>(tree: &'a Files, folder: &str) -> Part<'a> {
    Part { files: ignore::apply(files::below(tree, folder)), home: Some((tree, folder.to_owned())) }
}

fn size(files: &Files) -> usize {
    files.values().map(|blob| blob.bytes().len()).sum()
}

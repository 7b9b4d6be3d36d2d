//! The way from a package to its chart.

use std::path::PathBuf;

use tagwright_facts::Answer;
use tagwright_facts::render::{Package, Requester};

use crate::address::{Address, comparable};
use crate::chart::Chart;
use crate::failure::unavailable;
use crate::folder::Folder;

/// Finds charts. One serves all threads of a process, and a pull blocks its thread.
#[derive(Debug)]
pub struct Charts {
    settings: ChartsBuilder,
}

/// The settings of [`Charts`].
#[derive(Debug, Default)]
#[must_use]
pub struct ChartsBuilder {
    cache_dir: Option<PathBuf>,
    folders: Vec<(String, PathBuf)>,
    is_offline: bool,
}

impl ChartsBuilder {
    /// Keeps what is downloaded in this folder, which it has to itself.
    pub fn cache_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache_dir: Some(folder.into()), ..self }
    }

    /// Takes the charts of a repository from a folder of `.tgz` files or chart folders. The folder is
    /// read only once a chart of that repository is asked for.
    pub fn folder(mut self, url: impl AsRef<str>, folder: impl Into<PathBuf>) -> Self {
        self.folders.push((comparable(url.as_ref()), folder.into()));
        self
    }

    /// Downloads nothing. What is in the cache is still used.
    pub fn offline(self, is_offline: bool) -> Self {
        Self { is_offline, ..self }
    }

    /// Nothing is read or asked yet.
    pub fn build(self) -> Charts {
        Charts { settings: self }
    }
}

impl Charts {
    /// Starts with no cache and no folders.
    pub fn builder() -> ChartsBuilder {
        ChartsBuilder::default()
    }

    /// The chart that Helm would take for a package.
    ///
    /// # Errors
    ///
    /// A lasting `render-unavailable` if it cannot be had, and `unsafe-chart` if it is not what it should be.
    pub fn pull(&self, package: &Package, requester: &Requester) -> Answer<Chart> {
        let address = Address::parse(&package.repository, &package.name)?;
        let urls = address.urls();
        if !urls.iter().any(|url| requester.may_pull_from(url)) {
            return Err(unavailable(format!("the grant does not allow {address}")));
        }
        let folders = &self.settings.folders;
        match urls.iter().find_map(|url| folders.iter().find(|(own, _)| *own == comparable(url))) {
            Some((_, folder)) => Folder::read(folder)?.chart(&address, package.version.trim()),
            None => Err(unavailable(format!("{address} is not at hand"))
                .help(format!("name a folder with it: --repo {}=DIR", address.shown_repository()))),
        }
    }
}

//! Charts in a repository, with the subcharts that are unpacked there.

use serde_json::Value;
use tagwright_guest::writer::rendering::{Mount, Source};
use tagwright_guest::{Path, Problem};

use super::Values;
use crate::files::{self, Part};
use crate::{Key, unread};

/// Each level costs two rounds of reading, and a `file://` dependency can form a cycle.
const MAX_DEPTH: usize = 4;

/// Where a package is among Helm's files.
pub const PACKAGE_FOLDER: &str = "chart";
/// Where the root of a repository is among them.
pub const STORED_FOLDER: &str = "repository";

/// A chart or subchart.
#[derive(Clone, Debug)]
pub struct Subchart {
    /// Where its values are in those of the top chart; the root for that chart itself.
    pub key: Key,
    /// Its folder.
    pub folder: Path,
    /// Its `Chart.yaml`.
    pub manifest: Option<Part>,
    /// Its `values.yaml`. None: it has none. Err: that or its `Chart.yaml` cannot be read.
    pub defaults: Result<Option<Part>, Problem>,
    /// Its `requirements.yaml`, where older charts list their dependencies.
    requirements: Option<Part>,
}

impl Subchart {
    /// The tag that an empty one stands for.
    pub fn app_version(&self) -> Option<&str> {
        Some(self.manifest.as_ref()?.text("/appVersion")).filter(|version| !version.is_empty())
    }

    /// What `import-values` copies out of subcharts: each a key of their values, and the key that gets it.
    pub fn imports(&self) -> Vec<(Key, Key)> {
        let of_dependency = |dependency: Part| {
            let child = self.key.child(key_name(&dependency));
            let keys = |item: Part| match &item.json {
                Value::String(name) => (below(&child.child("exports"), name), self.key.clone()),
                _ => (below(&child, item.text("/child")), below(&self.key, item.text("/parent"))),
            };
            dependency.items("/import-values").map(keys).collect::<Vec<_>>()
        };
        self.dependencies().flat_map(of_dependency).collect()
    }

    pub(super) fn dependencies(&self) -> impl Iterator<Item = Part> {
        self.manifest.iter().chain(&self.requirements).flat_map(|file| file.items("/dependencies"))
    }

    /// This chart as its parent uses it: once for each alias.
    fn instances(self, parent: &Self) -> Vec<Self> {
        let Some(name) = self.manifest.as_ref().map(|manifest| manifest.text("/name")) else {
            return Vec::new();
        };
        let instance = |name: &str| Self { key: parent.key.child(name), ..self.clone() };
        let declared = parent.dependencies().filter(|dependency| dependency.text("/name") == name);
        let instances: Vec<_> = declared.map(|it| instance(key_name(&it))).collect();
        if instances.is_empty() { vec![instance(name)] } else { instances }
    }
}

/// A chart, then its subcharts, each after its parent.
#[derive(Clone, Debug, Default)]
pub struct Chart(pub Vec<Subchart>);

impl Chart {
    /// Reads the charts in these folders, all together and level by level.
    pub fn load(folders: &[Path]) -> Vec<Self> {
        let mut charts = vec![Self::default(); folders.len()];
        let mut level: Vec<_> = read(folders).into_iter().enumerate().collect();
        for depth in 1..=MAX_DEPTH {
            let next = if depth < MAX_DEPTH { children(&level) } else { Vec::new() };
            for (top, member) in std::mem::replace(&mut level, next) {
                let Some(Self(members)) = charts.get_mut(top) else { continue };
                if members.iter().all(|known| known.key != member.key) {
                    members.push(member);
                }
            }
        }
        charts
    }

    /// A run of Helm on this chart, without values yet. None: it is in no repository.
    pub fn source(&self, name: &str) -> Option<Source> {
        let mounted =
            |folder: &Path| format!("{STORED_FOLDER}/{}", folder.name).trim_end_matches('/').to_owned();
        let mut helm = Source::new(name, "helm", mounted(&self.0.first()?.folder));
        let mut folders: Vec<&Path> = Vec::new();
        // A `file://` dependency lies outside the chart.
        for Subchart { folder, .. } in &self.0 {
            if folders.iter().all(|outer| files::under(&folder.name, &outer.name).is_none()) {
                folders.push(folder);
            }
        }
        helm.mounts.extend(folders.into_iter().map(|folder| Mount::Stored(mounted(folder), folder.clone())));
        Some(helm)
    }

    /// Whether the top chart declares any.
    pub fn has_dependencies(&self) -> bool {
        self.0.first().is_some_and(|top| top.dependencies().next().is_some())
    }

    /// The keys of the subcharts, packaged ones too, that the values visibly switch off.
    pub fn switched_off<T>(&self, values: &Values<T>) -> Vec<Key> {
        let switch = |key: Key| values.boolean(&key);
        let off = |(parent, dependency): (&Subchart, Part)| {
            let key = parent.key.child(key_name(&dependency));
            let paths = dependency.text("/condition").split(',').map(str::trim).filter(|it| !it.is_empty());
            let mut conditions = paths.map(|path| switch(below(&parent.key, path)));
            // A package's own defaults may hold a condition that nothing in sight sets.
            let is_in_sight = self.0.iter().any(|member| member.key == key);
            let tags = dependency.items("/tags").map(|tag| Key::default().child("tags").child(tag.text("")));
            let is_on = conditions.find(|it| it.is_some() || !is_in_sight);
            (is_on.unwrap_or_else(|| tags.filter_map(switch).max()) == Some(false)).then_some(key)
        };
        self.0
            .iter()
            .flat_map(|parent| parent.dependencies().map(move |it| (parent, it)))
            .filter_map(off)
            .collect()
    }

    /// The innermost chart whose values a key lies in.
    pub fn owner(&self, key: &Key) -> Option<&Subchart> {
        let owner = self.0.iter().rev().find(|member| key.under(&member.key).is_some())?;
        let is_packaged = owner.dependencies().any(|dependency| {
            let names = [dependency.text("/alias"), dependency.text("/name")];
            names.iter().any(|name| key.under(&owner.key.child(name)).is_some())
        });
        (!is_packaged).then_some(owner)
    }
}

pub(super) fn below(start: &Key, dotted: &str) -> Key {
    dotted.split('.').filter(|name| !name.is_empty()).fold(start.clone(), |key, name| key.child(name))
}

/// The name under which a dependency's values stand.
pub(super) fn key_name(dependency: &Part) -> &str {
    Some(dependency.text("/alias")).filter(|alias| !alias.is_empty()).unwrap_or(dependency.text("/name"))
}

fn read(folders: &[Path]) -> Vec<Subchart> {
    let names = |folder| {
        ["Chart.yaml", "values.yaml", "requirements.yaml"].map(|name| files::child(folder, name).root())
    };
    let mut parts = unread::read_parts(&folders.iter().flat_map(names).collect::<Vec<_>>()).into_iter();
    let mut next = || parts.next().unwrap_or(Ok(None));
    let member = |folder: &Path| {
        let (manifest, defaults, requirements) = (next(), next(), next());
        Subchart {
            key: Key::default(),
            folder: folder.clone(),
            defaults: defaults.and_then(|defaults| manifest.clone().map(|_| defaults)),
            manifest: manifest.ok().flatten().map(|part| part.read_through()),
            requirements: requirements.ok().flatten().map(|part| part.read_through()),
        }
    };
    folders.iter().map(member).collect()
}

fn children(level: &[(usize, Subchart)]) -> Vec<(usize, Subchart)> {
    let patterns: Vec<_> =
        level.iter().map(|(_, parent)| files::pattern(&parent.folder, "charts/*")).collect();
    let (mut parents, mut folders) = (Vec::new(), Vec::new());
    for (parent, listed) in level.iter().zip(files::list(&patterns)) {
        let unpacked = listed
            .into_iter()
            .flatten()
            .filter_map(|path| Some(Path { name: path.name.strip_suffix('/')?.to_owned(), ..path }));
        let linked = parent.1.dependencies().filter_map(|dependency| {
            files::join(&parent.1.folder, dependency.text("/repository").strip_prefix("file://")?).ok()
        });
        folders.extend(unpacked.chain(linked));
        parents.resize(folders.len(), parent);
    }
    let instances = |((top, parent), child): (&(usize, Subchart), Subchart)| {
        let top = *top;
        child.instances(parent).into_iter().map(move |instance| (top, instance))
    };
    parents.into_iter().zip(read(&folders)).flat_map(instances).collect()
}

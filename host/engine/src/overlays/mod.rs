//! The kustomizations among the inputs, and which resources their steps may reach.
//!
//! What a step does is left to kustomize. This only spares the renders that cannot matter.

mod deployers;
mod folders;
mod step;
mod tree;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use self::deployers::{Deployer, PatchedDeployers};
pub(crate) use self::folders::DeployedFolders;
pub(crate) use self::step::{ENTRIES, Step};
pub(crate) use self::tree::{Substitutes, by_input};
use crate::documents::{DocumentId, Library, Location, Resource};
use crate::{Input, rules};

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/// Limits the walk, since bases that are included many times multiply the number of visits.
const MAX_VISITS: usize = 1 << 16;
const MAX_DEPTH: usize = 32;

#[derive(Default)]
pub(crate) struct Overlays {
    kustomizations: Vec<Kustomization>,
    /// What they were read from, unless there are none.
    given: Arc<[Input]>,
    /// The deployers that were taken as they are patched.
    patched: PatchedDeployers,
    /// Whether a deployer counts even if none amends anything, so that it is known who deploys what.
    keeps_deployers: bool,
}

struct Kustomization {
    file: Arc<str>,
    json: Value,
    /// Those that are among the inputs.
    members: Vec<Member>,
    components: Vec<usize>,
    /// In kustomize's order.
    steps: Vec<Step>,
    /// The contents of its `configurations`.
    configurations: Vec<Value>,
    /// Whether it builds something that is not among the inputs.
    is_partial: bool,
    /// Set if it stands for a deployer.
    deployer: Option<Location>,
}

enum Member {
    File(Arc<str>),
    Base(usize),
}

/// A kustomization that no other includes, with all that it builds.
#[derive(Default)]
pub(crate) struct Root<'a> {
    pub(crate) file: &'a str,
    pub(crate) index: usize,
    /// Each input in it, with each namespace that it is given.
    pub(crate) namespaces: Vec<(u32, Option<&'a str>)>,
    included: BTreeSet<usize>,
    /// Each input in it, with the wanted steps that may reach it.
    pub(crate) reached: BTreeMap<u32, Vec<&'a Step>>,
    /// The steps that may meet an input. The others are about resources out of sight.
    met: HashSet<&'a Step>,
    /// Whether it changes names, so that a step may know a resource by a longer one.
    renames: bool,
    visits: usize,
}

/// The inputs, as a kustomization in one folder names them.
#[derive(Clone, Copy)]
struct Folder<'a> {
    path: &'a str,
    inputs: &'a Inputs<'a>,
}

/// By their paths.
type Inputs<'a> = BTreeMap<String, &'a Input>;

impl Overlays {
    /// The `target` that the kustomizations give a patch in a file. None: they give it none, or several.
    pub(crate) fn target_of(&self, patch: &DocumentId) -> Option<&Value> {
        let steps = self.kustomizations.iter().flat_map(|it| &it.steps);
        let mut targets =
            steps.filter(|step| step.document.as_ref() == Some(patch)).map(|step| step.item.get("target"));
        let first = targets.next()??;
        targets.all(|other| other == Some(first)).then_some(first)
    }

    pub(crate) fn read(given: &[Input], keeps_deployers: bool) -> Self {
        match given.iter().any(|input| folder_built_by(input).is_some() || deployers::may_amend(input)) {
            true => Self::with(given, PatchedDeployers::new(), keeps_deployers),
            false => Self::default(),
        }
    }

    /// The same with the deployers as `library` has them patched. None: that changes nothing.
    pub(crate) fn read_again(&self, library: &Library) -> Option<Self> {
        let patched = deployers::patched(library);
        (patched != self.patched).then(|| Self::with(&self.given, patched, self.keeps_deployers))
    }

    fn with(given: &[Input], patched: PatchedDeployers, keeps_deployers: bool) -> Self {
        let found: Vec<_> = given.iter().filter_map(|input| Some((folder_built_by(input)?, input))).collect();
        let data = given.iter().filter(|input| input.format.is_none());
        let inputs = &data.map(|input| (joined("", path_of(input)), input)).collect();
        let bases = found.iter().enumerate().map(|(index, (path, _))| (path.as_str(), index)).collect();
        let of_file = |(path, input): &(String, &Input)| {
            let (document, json) = documents(input)
                .into_iter()
                .next()
                .unwrap_or_else(|| (DocumentId { file: input.name.as_str().into(), index: 0 }, Value::Null));
            let at = Location { document, pointer: String::new(), inner: Vec::new() };
            Kustomization::new(json, &at, Folder { path, inputs }, &bases)
        };
        let of_deployer = |Deployer { at, folder, kustomization }| {
            let read = Kustomization::new(kustomization, &at, Folder { path: &folder, inputs }, &bases);
            Kustomization { deployer: Some(at), ..read }
        };
        let deployers = deployers::all(given, inputs, &patched, keeps_deployers).into_iter().map(of_deployer);
        Self {
            kustomizations: found.iter().map(of_file).chain(deployers).collect(),
            given: given.into(),
            patched,
            keeps_deployers,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.kustomizations.is_empty()
    }

    /// Empty if there are no kustomizations.
    pub(crate) fn inputs(&self) -> &[Input] {
        &self.given
    }

    /// The inputs that ConfigMaps are generated from.
    pub(crate) fn generator_files(&self) -> impl Iterator<Item = &Arc<str>> {
        self.kustomizations.iter().flat_map(|it| &it.steps).flat_map(|step| &step.files)
    }

    /// The documents that are only fragments of other resources.
    ///
    /// One with settings of its own stays a resource if it holds the containers that they are about, or if
    /// what it patches is out of sight.
    pub(crate) fn patches<'a>(&self, resources: impl Iterator<Item = &'a Resource>) -> HashSet<DocumentId> {
        let members = self.kustomizations.iter().flat_map(|it| &it.members);
        let listed: HashSet<_> =
            members.filter_map(|it| if let Member::File(name) = it { Some(name) } else { None }).collect();
        let members: Vec<_> = resources.filter(|it| listed.contains(&it.location.document.file)).collect();
        let stands_alone = |step: &Step| {
            step.annotations().is_some_and(|annotations| rules::mentioned_in(&annotations.to_string()))
                && (step.has_containers() || !members.iter().any(|it| step.may_patch(&it.metadata.id, true)))
        };
        let steps = self.kustomizations.iter().flat_map(|it| &it.steps).filter(|step| !stands_alone(step));
        steps.filter_map(|step| step.document.clone()).filter(|id| !listed.contains(&id.file)).collect()
    }

    /// Every root. `is_wanted` says whether a step that may reach an input matters to it.
    pub(crate) fn roots<'a>(
        &'a self,
        library: &Library,
        is_wanted: &dyn Fn(u32, &Step) -> bool,
    ) -> Vec<Root<'a>> {
        if self.is_empty() {
            return Vec::new();
        }
        let mut by_file = HashMap::<_, Vec<_>>::new();
        let files: HashSet<_> = self.kustomizations.iter().map(|it| &it.file).collect();
        let counts =
            |it: &Resource| !it.metadata.id.kind.is_empty() || files.contains(&it.location.document.file);
        for (input, resource) in library.resources().filter(|(_, it)| counts(it)) {
            by_file.entry(&*resource.location.document.file).or_default().push((input, resource, None));
        }
        let included: HashSet<_> = self.kustomizations.iter().flat_map(Kustomization::included).collect();
        let walk = Walk { overlays: self, by_file, is_wanted };
        let tops = self.kustomizations.iter().enumerate();
        let tops = tops.filter(|(index, it)| !included.contains(index) && it.json["kind"] != "Component");
        let root = |(index, top): (usize, &'a Kustomization)| {
            let (mut root, mut members) = (Root { file: &top.file, index, ..Root::default() }, Vec::new());
            walk.visit(&mut root, index, 0, &mut members);
            root.namespaces = members.into_iter().map(|(input, _, namespace)| (input, namespace)).collect();
            root
        };
        tops.map(root).collect()
    }
}

impl Root<'_> {
    /// Whether it builds something that is not among the inputs.
    pub(crate) fn is_partial(&self, overlays: &Overlays) -> bool {
        self.included.iter().filter_map(|index| overlays.kustomizations.get(*index)).any(|it| it.is_partial)
    }

    /// The files of the kustomizations and the deployer through which it builds a file, with its own last.
    pub(crate) fn way_to(&self, overlays: &Overlays, file: &str) -> Vec<Arc<str>> {
        let included =
            || self.included.iter().filter_map(|index| Some((*index, overlays.kustomizations.get(*index)?)));
        let mut way = BTreeSet::from([self.index]);
        let mut open: Vec<_> = included().filter(|(_, it)| it.names(file)).map(|(index, _)| index).collect();
        while let Some(below) = open.pop() {
            if way.insert(below) {
                open.extend(included().filter(|(_, it)| it.includes(below)).map(|(index, _)| index));
            }
        }
        way.remove(&self.index);
        way.into_iter()
            .chain([self.index])
            .filter_map(|index| Some(Arc::clone(&overlays.kustomizations.get(index)?.file)))
            .collect()
    }

    /// The files that could override a value in `file`: its kustomizations apart from the bases below that file, and
    /// those of the `steps` after it.
    pub(crate) fn above(&self, overlays: &Overlays, file: &str, steps: &[&Step]) -> BTreeSet<Arc<str>> {
        let way = self.way_to(overlays, file);
        let on_the_way =
            overlays.kustomizations.iter().filter(|it| way.contains(&it.file) && *it.file != *file);
        let components =
            on_the_way.flat_map(|it| &it.components).filter_map(|at| overlays.kustomizations.get(*at));
        let patches = steps.iter().flat_map(|step| step.locations()).map(|at| at.document.file);
        let later: Vec<_> =
            Vec::from_iter(patches).into_iter().rev().take_while(|it| **it != *file).collect();
        let all = components.map(|it| Arc::clone(&it.file)).chain(later).chain(way.iter().cloned());
        all.filter(|it| **it != *file).collect()
    }

    /// Where the Application or Flux Kustomization is that it stands for. None: it is a kustomization.
    pub(crate) fn deployer<'o>(&self, overlays: &'o Overlays) -> Option<&'o Location> {
        overlays.kustomizations.get(self.index)?.deployer.as_ref()
    }
}

impl Kustomization {
    /// Whether a file is its own, or one of its resources or patches.
    fn names(&self, file: &str) -> bool {
        *self.file == *file
            || self.members.iter().any(|it| matches!(it, Member::File(name) if **name == *file))
            || self.steps.iter().filter_map(|step| step.document.as_ref()).any(|id| *id.file == *file)
    }

    fn includes(&self, index: usize) -> bool {
        self.components.contains(&index)
            || self.members.iter().any(|it| matches!(it, Member::Base(base) if *base == index))
    }

    /// `bases` has the index of the kustomization in each folder.
    fn new(json: Value, at: &Location, folder: Folder, bases: &HashMap<&str, usize>) -> Self {
        let base = |name: &str| bases.get(joined(folder.path, name).as_str()).copied();
        let member = |name| {
            let file = || Some(Member::File(folder.input(name)?.name.as_str().into()));
            base(name).map(Member::Base).or_else(file)
        };
        let configurations = texts(&json, "configurations").flat_map(|name| folder.documents(name));
        let named = || texts(&json, "resources").chain(texts(&json, "bases"));
        let members: Vec<_> = named().filter_map(member).collect();
        let components: Vec<_> = texts(&json, "components").filter_map(base).collect();
        Self {
            file: Arc::clone(&at.document.file),
            is_partial: members.len() + components.len() < named().chain(texts(&json, "components")).count()
                || ["helmCharts", "generators"].iter().any(|field| json.get(field).is_some()),
            deployer: None,
            members,
            components,
            steps: step::all(&json, at, folder),
            configurations: configurations.map(|(_, json)| json).collect(),
            json,
        }
    }

    fn included(&self) -> impl Iterator<Item = usize> {
        let bases =
            self.members.iter().filter_map(|it| if let Member::Base(base) = it { Some(*base) } else { None });
        bases.chain(self.components.iter().copied())
    }
}

/// An input, and the namespace that it has been given so far.
type Numbered<'a, 'r> = (u32, &'r Resource, Option<&'a str>);

struct Walk<'a, 'r> {
    overlays: &'a Overlays,
    by_file: HashMap<&'r str, Vec<Numbered<'a, 'r>>>,
    is_wanted: &'r dyn Fn(u32, &Step) -> bool,
}

impl<'a, 'r> Walk<'a, 'r> {
    /// Walks one kustomization, and adds its resources to `resources`. For a component, `resources` already
    /// holds the resources that the component transforms.
    fn visit(&self, root: &mut Root<'a>, index: usize, depth: usize, resources: &mut Vec<Numbered<'a, 'r>>) {
        root.visits += 1;
        let is_within_limits = depth < MAX_DEPTH && root.visits < MAX_VISITS;
        let Some(own) = self.overlays.kustomizations.get(index) else { return };
        if !is_within_limits {
            return;
        }
        root.included.insert(index);
        for member in &own.members {
            let mut found = Vec::new();
            match member {
                Member::File(name) => found.extend(self.in_file(name)),
                Member::Base(base) => self.visit(root, *base, depth + 1, &mut found),
            }
            resources.append(&mut found);
        }
        own.components.iter().for_each(|component| self.visit(root, *component, depth + 1, resources));
        if let Some(namespace) = own.json["namespace"].as_str().filter(|it| !it.is_empty()) {
            resources.iter_mut().for_each(|(.., given)| *given = Some(namespace));
        }
        resources.sort_by_key(|(input, _, namespace)| (*input, *namespace));
        resources.dedup_by_key(|(input, _, namespace)| (*input, *namespace));
        root.renames |= ["namePrefix", "nameSuffix"].iter().any(|field| own.json.get(field).is_some());
        resources.iter().for_each(|(input, ..)| _ = root.reached.entry(*input).or_default());
        for step in &own.steps {
            let renames = root.renames;
            for (input, ..) in resources.iter().filter(|(_, it, _)| step.may_reach(&it.metadata.id, renames))
            {
                root.met.insert(step);
                root.reached
                    .entry(*input)
                    .or_default()
                    .extend((self.is_wanted)(*input, step).then_some(step));
            }
            // Later steps reach a patch that is a resource of its own too.
            if let Some(id) = step.document.as_ref()
                && root.met.contains(step)
            {
                resources.extend(self.in_file(&id.file).filter(|(_, it, _)| it.location.document == *id));
            }
        }
        // A nested kustomization with setter comments counts as a resource, since later `images` entries may
        // override the ones that it marks.
        resources.extend(self.in_file(&own.file).filter(|(_, it, _)| depth > 0 && !it.setters.is_empty()));
    }

    fn in_file(&self, name: &str) -> impl Iterator<Item = Numbered<'a, 'r>> {
        self.by_file.get(name).into_iter().flatten().copied()
    }
}

impl Folder<'_> {
    fn input(&self, name: &str) -> Option<&Input> {
        self.inputs.get(&joined(self.path, name)).copied()
    }

    /// Empty if the file is not among the inputs.
    fn documents(&self, name: &str) -> Vec<(DocumentId, Value)> {
        self.input(name).map(documents).unwrap_or_default()
    }
}

fn documents(input: &Input) -> Vec<(DocumentId, Value)> {
    let value = |(index, document): (usize, &tagwright_yaml::Document)| {
        let value = document.get("", &[]).ok()??.value;
        (!value.is_null()).then(|| (DocumentId { file: input.name.as_str().into(), index }, value))
    };
    input.documents().iter().enumerate().filter_map(value).collect()
}

fn texts<'a>(json: &'a Value, list: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    json[list].as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// Identities that are paths start from one folder, while names may be relative or absolute.
fn path_of(input: &Input) -> &str {
    // A file that was fetched in the place of an input has a name that is no path.
    let name = input.stored.as_ref().map_or(&input.name, |stored| &stored.name);
    let is_path = input.identity.ends_with(name) || input.name.ends_with(&input.identity);
    if is_path { &input.identity } else { &input.name }
}

fn folder_built_by(input: &Input) -> Option<String> {
    let path = path_of(input);
    is_kustomization(path).then(|| joined(path, ".."))
}

pub(crate) fn is_kustomization(path: &str) -> bool {
    path.rsplit(['/', '\\']).next().is_some_and(|name| FILE_NAMES.contains(&name))
}

fn joined(folder: &str, name: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split(['/', '\\']).chain(name.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

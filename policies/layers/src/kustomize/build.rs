//! Following images through bases, components, patches and entries, in kustomize's order.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use tagwright_guest::{Path, Problem, Rule};

use super::entry::{self, Entry};
use super::identity::Identity;
use super::{Cause, Library, Passage, Setter, Usage, charts, late, library, patch, pattern};
use crate::files::Part;
use crate::{Image, labels, last_part, manifest};

/// Limits the visits to kustomizations, which multiply when bases are included repeatedly.
const MAX_VISITS: usize = 4096;

/// With any of these, an entry may reach images that are not followed here.
const OPAQUE_FIELDS: [&str; 6] =
    ["helmCharts", "generators", "transformers", "configurations", "crds", "helmChartInflationGenerator"];

/// What a controller adds to the top kustomization before it builds.
#[derive(Clone, Debug, Default)]
pub struct Extras {
    /// Items for `images`, which take the place of those of the same name.
    pub images: Vec<Entry>,
    /// Whether they are set by `kustomize edit set image`, which replaces entries whole and sorts the list.
    pub sorts_images: bool,
    /// Items for `patches`.
    pub patches: Vec<Part>,
    /// Items for `components`.
    pub components: Vec<String>,
    /// The rule whose image is looked for in the values of `helmCharts` too.
    pub charts_for: Option<Rule>,
}

/// The images of a kustomization.
#[derive(Debug, Default)]
pub struct Build {
    /// Every image, as it ends up.
    pub usages: Vec<Usage>,
    /// The resources in sight.
    resources: Vec<Rc<Part>>,
    /// The patches that were applied, each with its kustomization's folder.
    patches: Vec<(Part, Path)>,
    /// The folders of the kustomizations that took part.
    pub folders: Vec<Path>,
    /// Whether there may be containers beyond those in sight.
    pub is_partial: bool,
    /// What may set images after `helmCharts` have rendered them.
    pub over_charts: Vec<Setter>,
    /// Why files could not be read.
    pub problems: Vec<Problem>,
    charts_for: Option<Rule>,
}

impl Build {
    /// Builds the kustomization in a folder. If it is out of sight, only the extras tell anything.
    pub fn new(library: &Library, folder: &Path, extras: &Extras) -> Self {
        let mut build = Self { charts_for: extras.charts_for.clone(), ..Self::default() };
        let mut usages = Vec::new();
        build.visit(library, &mut vec![folder.clone()], extras, &mut usages);
        for charts in usages.extract_if(.., |usage| usage.stands_for_charts()) {
            build.over_charts.extend(charts.setters);
        }
        // One base can be included twice.
        let mut seen = BTreeSet::new();
        for usage in &mut usages {
            while !seen.insert(usage.id.clone()) {
                usage.id.push('+');
            }
        }
        Self { usages, ..build }
    }

    /// The same without the usages that the top kustomization's chart values only seem to decide.
    pub(super) fn without_values(&self) -> Self {
        let is_of_values = |ruler: &Setter| {
            matches!(ruler.cause, Cause::Values(_)) && self.folders.first() == Some(&ruler.folder)
        };
        let usages =
            self.usages.iter().filter(|usage| !usage.ruler().is_some_and(is_of_values)).cloned().collect();
        Self { usages, folders: self.folders.clone(), is_partial: self.is_partial, ..Self::default() }
    }

    /// The resources and patches whose selectors may pin a label.
    pub fn selecting(&self, library: &Library) -> Vec<Part> {
        let patched =
            self.patches.iter().flat_map(|(patch, folder)| patch::selectors(patch, folder, library));
        labels::selecting(self.resources.iter().map(Rc::as_ref)).into_iter().chain(patched).collect()
    }

    /// `trail` ends with the folder to visit. `usages` holds what a component is to transform.
    fn visit(&mut self, library: &Library, trail: &mut Vec<Path>, extras: &Extras, usages: &mut Vec<Usage>) {
        let Some(folder) = trail.last().cloned() else { return };
        let absent = Part { at: folder.root(), json: serde_json::Value::Null };
        let kustomization = self.note(library.kustomization(&folder)).flatten().unwrap_or(&absent);
        self.folders.push(folder.clone());

        let members = library::members(kustomization);
        let has = |field: &&str| kustomization.json.get(field).is_some();
        let needs_members = kustomization.text("/kind") != "Component"
            && !["configMapGenerator", "secretGenerator"].iter().any(has);
        self.is_partial |= members.is_empty() && needs_members || OPAQUE_FIELDS.iter().any(has);
        for name in members {
            let mut own = Vec::new();
            self.include(library, trail, &name, &mut own);
            usages.append(&mut own);
        }
        usages.extend(has(&"helmCharts").then(Usage::for_charts));
        if let Some(image) = self.charts_for.as_ref().map(Image::of) {
            usages.extend(
                library.charts(&folder).iter().flat_map(|chart| charts::usages(chart, library, image)),
            );
        }
        for name in library::components(kustomization).iter().chain(&extras.components) {
            self.include(library, trail, name, usages);
        }
        let [strategic, mixed, json] = patch::LISTS.map(|list| kustomization.items(list));
        for declared in strategic.chain(mixed).chain(extras.patches.iter().cloned()) {
            self.patch(declared, &folder, library, usages);
        }
        for identity in usages.iter_mut().filter_map(|usage| usage.identity.as_mut()) {
            identity.after_kustomization(kustomization);
        }
        json.for_each(|declared| self.patch(declared, &folder, library, usages));
        let entries = kustomization.items("/images").map(|item| Entry::of_map(&item)).collect();
        self.transform(&entry::set_images(entries, extras), &folder, usages);
        for usage in usages.iter_mut() {
            let (name, setters) = (usage.name().to_owned(), usage.setters.len());
            usage.passages.push(Passage { folder: folder.clone(), name, setters });
        }
        late::replace(kustomization, &folder, library, usages);
        for transformer in late::transformers(kustomization, &folder, library) {
            if let Some(entry) = late::entry(&transformer) {
                self.transform(&[entry], &folder, usages);
            } else if late::is_patch(&transformer) {
                self.patch(transformer, &folder, library, usages);
            }
        }
    }

    fn include(&mut self, library: &Library, trail: &mut Vec<Path>, name: &str, usages: &mut Vec<Usage>) {
        let Some(folder) = trail.last().cloned() else { return };
        let Some(path) = self.note(library::resolve(&folder, name)).flatten() else {
            self.is_partial = true;
            return;
        };
        let resources = self.note(library.manifests(&path)).unwrap_or_default();
        for (index, resource) in resources.iter().enumerate() {
            for container in manifest::containers(resource) {
                let (at, text) = (resource.at.descend(&container.pointer), container.image.clone());
                let id = format!("{} {index} {}", path.name, container.pointer);
                let (owner, identity) = (Some((resource.clone(), container)), Some(Identity::of(resource)));
                let mut usage = Usage { id, owner, identity, ..Usage::unseen("") };
                usage.set(text.clone(), &folder, at, Cause::Manifest(text));
                usages.push(usage);
            }
            self.resources.push(resource.clone());
        }
        if !resources.is_empty() {
            return;
        }
        if trail.contains(&path) || trail.len() >= library::MAX_DEPTH || self.folders.len() >= MAX_VISITS {
            self.is_partial = true;
            return;
        }
        trail.push(path);
        self.visit(library, trail, &Extras::default(), usages);
        trail.pop();
    }

    fn patch(&mut self, declared: Part, folder: &Path, library: &Library, usages: &mut Vec<Usage>) {
        patch::apply(&declared, folder, library, usages);
        self.patches.push((declared, folder.clone()));
    }

    fn transform(&self, entries: &[Entry], folder: &Path, usages: &mut Vec<Usage>) {
        // Trying each entry on each usage would take the square of a long list, in the call for each image.
        let mut by_ending = BTreeMap::<String, BTreeSet<usize>>::new();
        let ending = |usage: &Usage| last_part(usage.name()).to_owned();
        for (index, usage) in usages.iter().enumerate() {
            by_ending.entry(ending(usage)).or_default().insert(index);
        }
        for entry in entries {
            // The usage that stands for `helmCharts` has an empty name, and is a candidate for every entry.
            let mut candidates: BTreeSet<_> = match pattern::fixed_ending(&entry.name) {
                Some(ending) => {
                    [ending, ""].iter().filter_map(|it| by_ending.get(*it)).flatten().copied().collect()
                }
                None => (0..usages.len()).collect(),
            };
            let applies =
                |index: &usize| usages.get(*index).is_some_and(|it| entry.apply(&it.reference).is_some());
            if self.is_partial && !candidates.iter().any(applies) {
                candidates.insert(usages.len());
                usages.push(Usage::unseen(&entry.name));
            }
            for index in candidates {
                let Some(usage) = usages.get_mut(index) else { continue };
                let reference = if usage.stands_for_charts() {
                    Some(String::new())
                } else {
                    entry.apply(&usage.reference)
                };
                if let Some(reference) = reference {
                    usage.set(reference, folder, entry.at.clone(), Cause::Entry(Box::new(entry.clone())));
                }
                by_ending.entry(ending(usage)).or_default().insert(index);
            }
        }
    }

    fn note<T>(&mut self, read: Result<T, Problem>) -> Option<T> {
        self.is_partial |= read.is_err();
        read.map_err(|problem| self.problems.push(problem)).ok()
    }
}

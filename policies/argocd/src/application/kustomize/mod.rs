//! A source that kustomize renders.

pub(super) mod deployment;
mod destination;
mod usages;

use std::cell::OnceCell;
use std::rc::Rc;

use tagwright_guest::writer::rendering::{self, ImageUse};
use tagwright_guest::writer::{Change, Layer, Place};
use tagwright_guest::{Path, Problem, host};
use tagwright_layers::files::{self, Part};
use tagwright_layers::kustomize::{Build, Cause, ChartKeys, ChartValues, Entry, Extras, Library, Usage};
use tagwright_layers::{Edits, Key, Step, Version, also_set, labels, last_part};

use self::destination::Destination;
use super::scope::Scope;
use super::source::{Kind, Source};
use super::target::Target;
use super::tool::{self, Survey, Tool};
use super::{paths, values, variables};

pub(super) struct Kustomize<'a> {
    scope: &'a Scope<'a>,
    pub(super) source: &'a Source,
    kind: Kind,
    library: Rc<Library>,
    /// The folder that is built.
    top: Path,
    build: Build,
    /// The folder that a `kustomization` target names.
    aim: Option<Path>,
    /// Under `origin`, the charts of its own kustomization.
    chart_keys: Option<ChartKeys<'a>>,
    declared: OnceCell<rendering::Source>,
    rendered: OnceCell<Result<Vec<ImageUse>, Problem>>,
}

pub(super) fn open<'a>(
    scope: &'a Scope<'a>,
    sources: &[(&'a Source, Kind)],
) -> Result<Vec<Kustomize<'a>>, Problem> {
    let (mut folders, mut patch_files, mut opened) = (Vec::new(), Vec::new(), Vec::new());
    for &(source, kind) in sources {
        let (extras, aim) = (extras(scope, source), aim(scope, source)?);
        if let Some(folder) = source.folder.as_ref()
            && source.listing.is_ok()
        {
            folders.push(folder.clone());
            folders.extend(extras.components.iter().filter_map(|name| files::join(folder, name).ok()));
            let names =
                extras.patches.iter().map(|patch| patch.text("/path")).filter(|name| !name.is_empty());
            patch_files.extend(names.filter_map(|name| files::join(folder, name).ok()));
        }
        folders.extend(aim.clone());
        opened.push((source, kind, extras, aim));
    }
    let library = Rc::new(Library::load(&folders, &patch_files, &|file| paths::stored_at(scope, file))?);
    let build = |(source, kind, extras, aim): (&'a Source, Kind, Extras, Option<Path>)| {
        let mut top = paths::workplace(source);
        let mut build = Build::new(&library, &top, &extras);
        let read = |aim: &Path| build.folders.iter().find(|folder| files::same_file(folder, aim)).cloned();
        let (known, aim) = (aim.as_ref().and_then(read), aim);
        // What the source does not visibly read is judged on its own.
        if let Some(aim) = aim.as_ref()
            && known.is_none()
            && (kind == Kind::Plugin || scope.rule.is_on("indirect"))
        {
            (top, build) = (aim.clone(), Build::new(&library, aim, &Extras::default()));
        }
        let chart_keys = match scope.target {
            Target::Origin => ChartKeys::of(&library, &top, scope.rule)?,
            _ => None,
        };
        let (library, aim, (declared, rendered)) = (library.clone(), known.or(aim), Default::default());
        Ok(Kustomize { scope, source, kind, library, top, build, aim, chart_keys, declared, rendered })
    };
    opened.into_iter().map(build).collect()
}

fn extras(scope: &Scope, source: &Source) -> Extras {
    let items = |name| source.blocks.items("kustomize", name);
    let argument = |item: &Part| {
        Entry::of_argument(item.at.clone(), item.text(""), &variables::expand(item.text(""), scope, source))
    };
    Extras {
        images: items("images").iter().map(argument).collect(),
        sorts_images: true,
        patches: items("patches"),
        components: items("components").iter().map(|item| item.text("").to_owned()).collect(),
        // A `helmvalues` target is served as a chart is.
        charts_for: (!matches!(scope.target, Target::Values(_))).then(|| scope.rule.clone()),
    }
}

fn aim(scope: &Scope, source: &Source) -> Result<Option<Path>, Problem> {
    let Target::Kustomization(name) = &scope.target else { return Ok(None) };
    let found = paths::require_known_ref(scope, name).and_then(|()| {
        let (from, name) = match paths::referred(scope, name) {
            Some((other, rest)) => (other, format!("/{rest}")),
            None => (source, name.clone()),
        };
        files::join(&paths::workplace(from), &name)
    });
    found.map(Some).map_err(|problem| problem.setting(super::target::SETTING))
}

impl Kustomize<'_> {
    /// The charts in the kustomization that take values from the `helmvalues` target.
    pub(super) fn charts_reading_target(&self) -> Vec<ChartValues> {
        let target = values::target_file(self.scope, self.source).ok().flatten();
        target.map(|file| self.library.charts_reading(&file, &self.build.folders)).unwrap_or_default()
    }

    /// What sets the image's version after a chart in the kustomization has rendered it.
    pub(super) fn over_charts(&self) -> Option<Problem> {
        let (image, setters) = (self.scope.image, &self.build.over_charts);
        let (mut renamed, mut ruler) = (None, None);
        for setter in setters {
            let reaches_it = match &setter.cause {
                Cause::Entry(entry) => {
                    let is_copy =
                        image.is(&entry.new_name) && last_part(&entry.name) == last_part(&entry.new_name);
                    let is_it =
                        renamed.map_or_else(|| image.is(&entry.name) || is_copy, |name| entry.name == name);
                    renamed =
                        Some(entry.new_name.as_str()).filter(|name| is_it && !name.is_empty()).or(renamed);
                    is_it
                }
                Cause::Patch(text) => image.in_reference(text).is_some(),
                _ => false,
            };
            if reaches_it && setter.sets_version() {
                ruler = Some(setter);
            }
        }
        let covered = self.build.covered(self.scope.rule);
        let ruler = ruler.or(covered.iter().filter(|usage| usage.owner.is_none()).find_map(Usage::ruler))?;
        Some(tool::shadowed(image.written, &ruler.name()).at(&ruler.at))
    }

    /// The name that the usage must be given, if it has another.
    fn rename(&self, usage: &Usage) -> Option<&str> {
        (!self.scope.image.is(usage.name())).then_some(self.scope.image.written)
    }

    fn place(&self, usage: &Usage) -> Result<Place, Problem> {
        usage.require_reachable()?;
        let destination = self.destination(usage)?;
        also_set::paths(self.document(&destination, usage), self.scope.rule)?;
        let mut layers = usage.explain();
        let is_only_claimed = usage.setters.is_empty() && usage.reference == usage.name();
        let version = if self.rename(usage).is_some() && !is_only_claimed {
            // The tag of another image says nothing about this one.
            Version::default()
        } else if usage.reference == usage.name() {
            self.scope.running.version(self.scope.image, &mut layers).unwrap_or_default()
        } else {
            usage.version()
        };
        if usage.owner.is_none() && usage.ruler().is_none() && usage.reference != usage.name() {
            let value = Some(usage.reference.clone());
            layers
                .insert(0, Layer { name: "the rendered manifests".to_owned(), at: None, value, wins: true });
        }
        let mut place = version.place(self.source.place_id(&usage.id), destination.at());
        place.layers = layers;
        Ok(place)
    }

    /// Warns of labels that the source's kustomization adds and that show the old tag. `written` is the
    /// document that takes the new one.
    fn warn_of_labels(&self, change: &Change, written: &Part, edits: &Edits) {
        let Ok(Some(kustomization)) = self.library.kustomization(&self.top) else { return };
        let root = Key::default();
        let mut maps = vec![(root.child("commonLabels"), true), (root.child("commonAnnotations"), false)];
        for (index, item) in kustomization.items("/labels").enumerate() {
            let key = root.child("labels").then(Step::Index(index)).child("pairs");
            maps.push((key, item.json["includeSelectors"] == true));
        }
        for (map, selects) in maps {
            for (label, key) in labels::KEYS.map(|label| (label, map.child(label))) {
                let (shown, at) =
                    (kustomization.text(&key.pointer()), kustomization.at.descend(&key.pointer()));
                if !labels::is_left_behind(shown, change) || edits.touches(&at) {
                    continue;
                }
                let help = if selects {
                    "it goes into selectors, which cannot change; set it in `labels` with `includeTemplates: true`".to_owned()
                } else if written.at == kustomization.at {
                    self.scope.also_set_help(&key)
                } else {
                    let aim = "`tagwright.dev/write-back-target: kustomization`";
                    format!("{}, and use the git method with {aim}", self.scope.also_set_help(&key))
                };
                labels::warn(label, shown, "the kustomization sets it apart from the tag", &help, &at);
            }
        }
    }

    fn report(&self) {
        self.source.blocks.report();
        for problem in self.source.listing.as_ref().err().into_iter().chain(&self.build.problems) {
            if !files::lacks_checkout(problem) {
                host::warn(problem.clone());
            } else if !self.is_declarable() {
                tool::unverified_files(self.source, problem);
            }
        }
        if self.kind == Kind::Plugin {
            tool::unverified(self.source, "only its plugin knows whether it builds this kustomization", "");
        } else if self.source.folder.is_none() {
            tool::unverified(self.source, "its manifests are in a package", "");
        }
    }
}

impl Tool for Kustomize<'_> {
    fn source(&self) -> &Source {
        self.source
    }

    fn declare_source(&self) {
        self.declare();
    }

    fn survey(&self) -> Survey {
        let wants_values = matches!(self.scope.target, Target::Values(_));
        let own = if self.build.is_partial { self.own() } else { self.build.covered(self.scope.rule) };
        let defines_key = !own.is_empty();
        let names_image = own.iter().any(|usage| self.rename(usage).is_none());
        Survey {
            names_image,
            names_other: !names_image && self.rival().is_some(),
            defines_key,
            could_take: !wants_values
                && (defines_key || self.scope.may_be_for("kustomize") && self.may_hide_uses()),
            misses_target: self.aim.as_ref().is_some_and(|aim| !self.build.folders.contains(aim)),
        }
    }

    fn read_problem(&self) -> Option<Problem> {
        let mut problems = self.source.listing.as_ref().err().into_iter().chain(&self.build.problems);
        problems.find(|problem| self.scope.target.is_git() || !files::lacks_checkout(problem)).cloned()
    }

    fn places(&self) -> Result<Vec<Place>, Problem> {
        self.require_target_read()?;
        self.declare();
        let usages = self.or_claimed(self.own())?;
        self.report();
        usages.iter().map(|usage| self.place(usage)).collect()
    }

    fn write(&self, changes: &[&Change], edits: &mut Edits) -> Result<(), Problem> {
        let rule = self.scope.rule;
        for usage in &self.or_claimed(self.own())? {
            let id = self.source.place_id(&usage.id);
            let Some(change) = changes.iter().find(|change| change.place.id == id) else { continue };
            let destination = self.destination(usage)?;
            destination.write(self.scope.image, change, self.rename(usage), edits)?;
            also_set::write(self.document(&destination, usage), change, rule, edits)?;
            self.warn_of_labels(change, self.document(&destination, usage), edits);
            match (&usage.owner, destination) {
                (Some((workload, _)), Destination::Manifest(..)) => {
                    let services = || self.build.selecting(&self.library);
                    labels::follow(workload, &services, &[change], rule, edits);
                }
                (Some((workload, _)), _) if rule.get(also_set::SETTING).is_none() => {
                    let also = self
                        .scope
                        .annotation(also_set::SETTING, r"labels[0].pairs.app\.kubernetes\.io/version");
                    labels::left_behind(
                        workload,
                        change,
                        &format!("set the label in the kustomization, and name it as in {also}"),
                    );
                }
                _ => {}
            }
        }
        Ok(())
    }
}

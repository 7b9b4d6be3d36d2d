//! Which of the versions in kustomize's inputs are deployed, and under what name.
//!
//! Most are plain to see. Where every build has a step that may override one, or an entry names nothing in sight,
//! the version is replaced by a probe and kustomize says whether that shows.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::Value;
use tagwright_syntax::Code;

use super::Found;
use crate::context::Context;
use crate::documents::{DocumentId, Edit, Library, View};
use crate::overlays::{Root, Step, Substitutes};
use crate::problem::{Finding, Problem, Stop};
use crate::rendering::container_images;
use crate::run::{Staged, deployed};

/// Where an entry has its effect.
const IN_A_CONTAINER: &str = "/spec/containers/0/image";

/// A version in one build.
struct Sight<'a> {
    root: &'a Root<'a>,
    /// Whether it is in a resource of the build, or in a step that meets one.
    applies: bool,
    /// The last step after it that may override it.
    suspect: Option<&'a Step>,
    /// What the entries after it make of its name.
    name: String,
    /// The inputs that its step meets, if it is in one.
    met: Vec<u32>,
}

enum Verdict {
    Shows,
    Hidden,
    Unknown(String),
}

/// Those that some build deploys, or that are in none.
pub(super) fn all(
    context: &Context,
    view: &View,
    found: Vec<Found>,
    notes: &mut Vec<Finding>,
) -> Staged<Vec<Found>> {
    let library = &*view.library;
    let roots = library.overlays().roots(library, &|_, step| !step.only_annotates());
    let index = Index::of(library, &roots);
    let sights: Vec<_> = found.iter().map(|it| index.sights(it)).collect();
    let doubtful =
        (0..found.len()).filter(|&at| !sights[at].iter().any(Sight::is_plain) && !sights[at].is_empty());
    let probes: Vec<_> = doubtful.map(|at| (at, format!("0.0.0-probe-{at}-"))).collect();
    let outputs = build(context, view, &found, &probes, &sights)?;
    let probes: HashMap<_, _> = probes.into_iter().collect();

    let mut kept = Vec::new();
    for (at, (mut found, sights)) in found.into_iter().zip(&sights).enumerate() {
        let verdict =
            |sight: &Sight| sight.verdict(library, probes.get(&at).zip(outputs.get(&sight.root.index)));
        let judged: Vec<_> = sights.iter().map(|sight| (sight, verdict(sight))).collect();
        let open = || judged.iter().filter(|(_, verdict)| !matches!(verdict, Verdict::Hidden));
        let names: BTreeSet<_> = open().map(|(sight, _)| &sight.name).collect();
        match (sights.iter().find_map(|it| it.suspect), Vec::from_iter(names).as_slice()) {
            _ if sights.is_empty() => kept.push(found),
            (Some(step), []) => {
                notes.push(found.left_out(&format!("every build overrides it, as with {step}")))
            }
            (None, []) => notes.push(found.left_out("it applies to nothing that its kustomization builds")),
            (_, [name]) => {
                found.written.clone_from(name);
                found.roots = open().map(|(sight, _)| root_location(library, sight.root)).collect();
                let way = |(sight, _): &(&Sight, _)| {
                    sight.root.way_to(library.overlays(), &found.location.document.file)
                };
                found.ways = open().map(way).collect();
                found.reaches = open()
                    .flat_map(|(sight, _)| sight.met.iter().map(|input| (*input, sight.root.index)))
                    .collect();
                let why = judged.iter().try_fold(None, |why, (_, verdict)| match verdict {
                    Verdict::Shows => None,
                    Verdict::Hidden => Some(why),
                    Verdict::Unknown(why) => Some(Some(why)),
                });
                found.doubt = why.flatten().map(|why| {
                    let problem = Problem::new(
                        Code::Unverified,
                        format!("the write is not verified, as its kustomization {why}"),
                    );
                    problem
                        .help("for proof, give the run all that it builds, and have kustomize on PATH")
                        .at(Some(found.location.clone()))
                        .note()
                });
                kept.push(found);
            }
            (_, [one, other, ..]) => {
                notes.push(found.left_out(&format!("one build deploys it as {one}, and another as {other}")))
            }
        }
    }
    Ok(kept)
}

fn root_location(library: &Library, root: &Root) -> crate::documents::Location {
    root.deployer(library.overlays())
        .cloned()
        .unwrap_or_else(|| DocumentId { file: root.file.into(), index: 0 }.root())
}

impl Sight<'_> {
    fn is_plain(&self) -> bool {
        self.applies && self.suspect.is_none()
    }

    /// `probed` is the probe with the text of the build, if there was one.
    fn verdict(&self, library: &Library, probed: Option<(&String, &Result<Arc<str>, Stop>)>) -> Verdict {
        match probed {
            _ if self.is_plain() => Verdict::Shows,
            Some((probe, Ok(text))) if text.contains(probe) => Verdict::Shows,
            // Another build shows it, so this one was spared.
            None if !self.suspect.is_some_and(Step::is_entry) => Verdict::Unknown(String::new()),
            _ if self.suspect.is_some() => Verdict::Hidden,
            _ if self.root.is_partial(library.overlays()) => {
                Verdict::Unknown("builds on files that are not among the inputs".to_owned())
            }
            Some((_, Err(why))) => Verdict::Unknown(format!("cannot be built: {}", why.problem.message)),
            _ => Verdict::Hidden,
        }
    }
}

/// The text of each root that has a probe, by its index.
fn build(
    context: &Context,
    view: &View,
    found: &[Found],
    probes: &[(usize, String)],
    sights: &[Vec<Sight>],
) -> Staged<HashMap<usize, Result<Arc<str>, Stop>>> {
    if probes.is_empty() {
        return Ok(HashMap::new());
    }
    let mut probed = view.clone();
    for (Found { location, dependency, .. }, probe) in probes.iter().map(|(at, probe)| (&found[*at], probe)) {
        let (old, version) = (view.fragment(location).with_source_text(), &dependency.place.version);
        let (old, version) =
            (old.as_str().unwrap_or_default(), version.tag.iter().chain(&version.digest).next());
        let start = version
            .and_then(|version| old.rfind(version.as_str()))
            .and_then(|at| old.get(..at))
            .unwrap_or_default();
        let edit = Edit {
            location: location.clone(),
            value: Some(Value::from([start, probe].concat())),
            creates: None,
        };
        if let Ok(trial) = probed.with(&[edit]).map(View::into_trial) {
            probed.accept(trial);
        }
    }
    let wanted: BTreeSet<_> =
        probes.iter().flat_map(|(at, _)| &sights[*at]).map(|sight| sight.root.index).collect();
    let library = probed.reread();
    let mut roots = library.overlays().roots(&library, &|_, step| !step.only_annotates());
    roots.retain(|root| wanted.contains(&root.index));
    let outputs = deployed::build(context, &library, &roots, &Substitutes::new())?;
    Ok(roots.iter().zip(outputs).map(|(root, output)| (root.index, output.map(|it| it.text))).collect())
}

/// The builds, by what is in them.
struct Index<'a> {
    library: &'a Library,
    by_input: HashMap<u32, Vec<&'a Root<'a>>>,
    by_step: HashMap<&'a DocumentId, Vec<(&'a Root<'a>, &'a Step)>>,
    /// The inputs whose containers have a name, if any kustomization has entries.
    by_image: HashMap<String, Vec<u32>>,
}

impl<'a> Index<'a> {
    fn of(library: &'a Library, roots: &'a [Root<'a>]) -> Self {
        let (by_input, by_step, by_image) = Default::default();
        let mut index = Self { library, by_input, by_step, by_image };
        for root in roots {
            root.reached.keys().for_each(|input| index.by_input.entry(*input).or_default().push(root));
            for step in root.steps(library.overlays()).filter(|step| step.is_entry() || step.is_patch()) {
                index
                    .by_step
                    .entry(step.document.as_ref().unwrap_or(&step.at.document))
                    .or_default()
                    .push((root, step));
            }
        }
        if index.by_step.values().flatten().any(|(_, step)| step.is_entry()) {
            for (input, resource) in
                library.resources().filter(|(input, _)| index.by_input.contains_key(input))
            {
                for name in container_images(&library.stored(resource)) {
                    index.by_image.entry(name).or_default().push(input);
                }
            }
        }
        index
    }

    fn sights(&self, found: &Found) -> Vec<Sight<'a>> {
        let steps = self.by_step.get(&found.location.document).into_iter().flatten();
        let steps: Vec<_> =
            steps.filter(|(_, step)| step.locations().any(|at| found.location.is_within(&at))).collect();
        if !steps.is_empty() {
            return steps.into_iter().map(|(root, step)| self.of_step(found, root, step)).collect();
        }
        let input = found.listing.origin.input;
        let is_member =
            self.library.resource(input).is_some_and(|it| it.role.is_none() && it.holds(&found.location));
        let roots = self.by_input.get(&input).filter(|_| is_member).into_iter().flatten();
        roots
            .map(|root| {
                sight(found, root, &found.location.path(), root.reached.get(&input).map(Vec::as_slice))
            })
            .collect()
    }

    /// The version is in a step, so it shows in the resources that the step meets.
    fn of_step(&self, found: &Found, root: &'a Root<'a>, step: &'a Step) -> Sight<'a> {
        let later = |steps: &'a Vec<&'a Step>| steps.get(steps.iter().rposition(|it| *it == step)? + 1..);
        let meeting = |input: &u32| Some((*input, later(root.reached.get(input)?)?));
        let (pointer, met): (_, Vec<_>) = match step.image() {
            Some(name) => {
                let named = self.by_image.get(name).into_iter().flatten();
                (IN_A_CONTAINER.to_owned(), named.filter_map(meeting).collect())
            }
            None => (found.location.path(), root.reached.keys().filter_map(meeting).collect()),
        };
        let sights = met.iter().map(|(_, later)| sight(found, root, &pointer, Some(later)));
        let best = sights.min_by_key(|it| it.suspect.is_some());
        best.map(|best| Sight { met: met.iter().map(|(input, _)| *input).collect(), ..best }).unwrap_or_else(
            || {
                // What an entry meets may be out of sight, and the entries after it apply all the same.
                let later = root.reached.values().find_map(later);
                Sight { applies: false, ..sight(found, root, &pointer, later) }
            },
        )
    }
}

/// A version at a pointer of a resource, after some steps.
fn sight<'a>(found: &Found, root: &'a Root<'a>, pointer: &str, later: Option<&[&'a Step]>) -> Sight<'a> {
    let (mut name, mut suspect) = (found.written.as_str(), None);
    for &step in later.unwrap_or_default() {
        // The pointer of an operation's value says nothing of the field that it sets.
        let may_set = step.is_patch() && pointer.ends_with("/value")
            || step.seems_to_set(name.rsplit('/').next().unwrap_or(name), pointer);
        suspect = may_set.then_some(step).or(suspect);
        name = step.renames(name).filter(|_| !may_set && pointer.contains("ontainers/")).unwrap_or(name);
    }
    Sight { root, applies: true, suspect, name: name.to_owned(), met: Vec::new() }
}

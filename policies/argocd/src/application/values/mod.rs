//! A source whose image stands under keys: Helm values, or a plugin's variables.
//!
//! [`Search`] finds the keys, [`Stack`] chooses the layer that takes each, and [`advice`] says what
//! else the user should know.

mod advice;
mod bystanders;
mod deployment;
mod destination;
mod dialect;
mod files;
mod layers;
mod stack;
mod version_label;

use std::cell::{Cell, OnceCell};

use tagwright_guest::Code;
use tagwright_guest::Problem;
use tagwright_guest::writer::rendering;
use tagwright_guest::writer::{Change, Dependency, Edit, Layer, Place};
use tagwright_inventory as inventory;
use tagwright_layers::files::lacks_checkout;
use tagwright_layers::helm::{self, Findings, Holder, KeySet, Naming, Rendered, Search, Tree, Umbrella};
use tagwright_layers::{Edits, Key, Spelled, also_set, survey};

use self::destination::Goal;
use self::dialect::Dialect;
pub(super) use self::files::target_file;
pub(crate) use self::layers::parse_with_placeholders;
pub(super) use self::stack::Inflation;
use self::stack::Stack;
use super::scope::Scope;
use super::source::{Kind, Source};
use super::target::Target;
use super::tool::{Bystander, ConfiguredKey, Survey, Tool};

pub(super) struct ValuesTool<'a> {
    scope: &'a Scope<'a>,
    source: &'a Source,
    label: String,
    /// The layers that could be read.
    visible: Stack<'a>,
    /// For a chart without templates of its own, the visible values that reach its dependencies.
    umbrella: Option<(Tree, Umbrella)>,
    /// The rule's own keys.
    configured: Vec<KeySet>,
    findings: Findings,
    running: Vec<Spelled<'a>>,
    /// How Helm is run. None: there is nothing to render, or a layer is missing.
    deployment: Option<rendering::Source>,
    /// Set if kustomize runs Helm instead.
    inflation: Option<Inflation>,
    skips_render: Cell<bool>,
    /// The render, and the layers with the defaults of packaged charts that it shows.
    rendered: OnceCell<Option<Render<'a>>>,
}

type Render<'a> = Result<(Rendered, Option<Stack<'a>>), Problem>;

/// `inflated` is by the source's index.
pub(super) fn open<'a>(
    scope: &'a Scope<'a>,
    sources: &[(&'a Source, Kind)],
    inflated: &[(usize, Inflation)],
) -> Result<Vec<ValuesTool<'a>>, Problem> {
    let open = |visible: Stack<'a>| {
        let (source, values) = (visible.source, &visible.values.effective);
        let configured = visible.dialect.configured(scope.rule, values)?;
        let umbrella = visible.umbrella().map(|umbrella| (umbrella.live(values), umbrella));
        let mut findings = helm::find(umbrella.as_ref().map_or(values, |(live, _)| live), scope.image);
        visible.chart.lift_globals(&mut findings, values);
        // A parent's template may read those values, and a file out of sight may switch the subchart on.
        if !scope.vouches() && visible.problems().next().is_none() {
            visible.switched_off.iter().for_each(|subchart| findings.leave_out(subchart));
        }
        let deployment = deployment::of(&visible);
        deployment.iter().cloned().for_each(rendering::declare);
        if !configured.is_empty() {
            rendering::narrow(&source.index.to_string(), &[]);
        }
        Ok(ValuesTool {
            scope,
            source,
            label: format!("source {}", source.label()),
            visible,
            umbrella,
            configured,
            findings,
            running: scope.running.references().collect(),
            deployment,
            inflation: inflated.iter().find(|(index, _)| *index == source.index).map(|(_, it)| it.clone()),
            skips_render: Cell::new(false),
            rendered: OnceCell::new(),
        })
    };
    stack::load(scope, sources, inflated).into_iter().map(open).collect()
}

/// How Helm renders each of some sources, if it can.
pub(super) fn deployments(scope: &Scope, sources: &[(&Source, Kind)]) -> Vec<rendering::Source> {
    stack::load(scope, sources, &[]).iter().filter_map(deployment::of).collect()
}

/// Declares a Helm source, and gives its merged values and its charts' `appVersion`s.
pub(super) fn survey(scope: &Scope, source: &Source) -> Vec<String> {
    let Some(stack) = stack::load(scope, &[(source, Kind::Helm)], &[]).pop() else { return Vec::new() };
    deployment::of(&stack).into_iter().for_each(rendering::declare);
    let versions = stack.chart.0.iter().filter_map(|chart| chart.app_version().map(str::to_owned));
    versions.chain([survey::hash(&stack.values.effective)]).collect()
}

/// Declares a Helm source, and gives its chart, that chart's dependencies, and the images of its values.
pub(super) fn dependencies(scope: &Scope, source: &Source) -> Vec<Dependency> {
    let Some(stack) = stack::load(scope, &[(source, Kind::Helm)], &[]).pop() else { return Vec::new() };
    let without_templates =
        || Problem::new(Code::RenderUnavailable, "its chart has no templates that this run can read");
    let deployment = deployment::of(&stack)
        .ok_or_else(|| stack.problems().next().cloned().unwrap_or_else(without_templates));
    inventory::declare(deployment, |declared| {
        let mut found = Vec::from_iter(inventory::application::chart(&source.spec));
        found.extend(
            stack
                .chart
                .0
                .first()
                .and_then(|top| top.manifest.as_ref())
                .into_iter()
                .flat_map(inventory::chart::dependencies),
        );
        found.extend(inventory::values::in_layers(&stack.values, declared));
        if let Some(declared) = declared.filter(|_| scope.rule.is_on("wants-names")) {
            found.extend(inventory::rendered_names(declared, &source.spec.at));
        }
        found
    })
}

impl<'a> ValuesTool<'a> {
    /// None: it is not tried.
    fn render(&self) -> Option<&Render<'a>> {
        let by_helm = |deployment: &rendering::Source| {
            let rendered = Rendered::of(&deployment.name)?;
            let stack =
                self.visible.with_packaged(rendered.packaged_defaults(&self.visible.values.effective));
            Ok((rendered, Some(stack)))
        };
        let render = || match &self.inflation {
            Some(inflation) => Some(inflation.render()?.map(|rendered| (rendered, None))),
            None => self.deployment.as_ref().map(by_helm),
        };
        if self.skips_render.get() { None } else { self.rendered.get_or_init(render).as_ref() }
    }

    fn rendered(&self) -> Option<&Rendered> {
        Some(&self.render()?.as_ref().ok()?.0)
    }

    fn stack(&self) -> &Stack<'a> {
        self.render().and_then(|it| it.as_ref().ok()?.1.as_ref()).unwrap_or(&self.visible)
    }

    fn search<'s>(&'s self, rendered: Option<&'s Rendered>) -> Search<'s> {
        Search {
            rule: self.scope.rule,
            label: &self.label,
            values: self.umbrella.as_ref().map_or(&self.visible.values.effective, |(live, _)| live),
            configured: &self.configured,
            findings: &self.findings,
            running: if self.visible.dialect == Dialect::Helm { &self.running } else { &[] },
            rendered,
        }
    }

    /// The key sets that the rule or the values name, whatever a render may say.
    fn named_key_sets(&self) -> Vec<KeySet> {
        self.search(None).named_key_sets()
    }

    fn holders(&self, goal: Goal) -> Result<Vec<Holder>, Problem> {
        if self.visible.dialect == Dialect::Plugin && self.named_key_sets().is_empty() {
            return Err(advice::no_variable(&self.visible));
        }
        let can_take = |key_set: &KeySet| self.stack().destination(&key_set.version, key_set, goal).is_ok();
        let holders = self.search(self.rendered()).holders(&can_take);
        // A dead key that names the image is the likely reason why no other was found.
        let meant = match &holders {
            Err(problem) if self.configured.is_empty() && problem.code == Code::ImageNotFound => {
                helm::find(&self.visible.values.effective, self.scope.image).key_sets
            }
            _ => self.configured.clone(),
        };
        meant.iter().try_for_each(|key_set| self.require_live(&key_set.version))?;
        holders.map_err(|problem| self.explained(problem))
    }

    /// Refuses a key that an umbrella chart hands to no dependency, unless a render can judge it.
    fn require_live(&self, key: &Key) -> Result<(), Problem> {
        let Some((_, umbrella)) = self.umbrella.as_ref() else { return Ok(()) };
        if self.rendered().is_some() {
            return Ok(());
        }
        let at = self.visible.ruling(key).unwrap_or_else(|| self.source.spec.at.clone());
        umbrella.require_live(key).map_err(|problem| problem.at(&at))
    }

    /// Adds to a failed search what kept it from seeing more.
    fn explained(&self, problem: Problem) -> Problem {
        let key_set = self.named_key_sets().into_iter().next();
        let unrendered = self.render().and_then(|it| it.as_ref().err());
        advice::with_obstacles(&self.visible, problem, key_set.as_ref(), unrendered)
    }

    fn place(&self, Holder { id, key_set, version }: &Holder, goal: Goal) -> Result<Place, Problem> {
        let (stack, image) = (self.stack(), self.scope.image);
        let values = &stack.values.effective;
        let at = stack.destination(&key_set.version, key_set, goal)?.at();
        let mut further = self.also_set()?;
        if version.is_none() {
            helm::require_no_template(values, &key_set.version).map_err(|problem| problem.at(&at))?;
            further.extend(key_set.renaming(values, image).into_iter().map(|(key, _)| key));
            further.extend(key_set.digest_key(values).filter(|key| values.text_at(key).is_some()));
        }
        further.iter().try_for_each(|key| stack.destination(key, key_set, goal).map(drop))?;
        let mut layers = stack.values.explain(&key_set.version);
        let version = match version.clone() {
            Some(version) => {
                let value = version.tag.clone().or(version.digest.clone());
                let wins = key_set.shown(values).is_none();
                layers.iter_mut().for_each(|layer| layer.wins &= !wins);
                layers.push(Layer { name: "what Helm renders".to_owned(), at: None, value, wins });
                version
            }
            None => stack.version(key_set, &mut layers),
        };
        let mut place = version.place(self.source.place_id(id), at);
        place.layers = layers;
        Ok(place)
    }

    /// For a plugin, a path of one step is a variable, and a longer one leads into the Application.
    fn also_set(&self) -> Result<Vec<Key>, Problem> {
        let mut keys = Key::of_setting(self.scope.rule, also_set::SETTING)?;
        keys.retain(|key| self.visible.dialect == Dialect::Helm || key.steps().len() == 1);
        Ok(keys)
    }
}

impl Tool for ValuesTool<'_> {
    fn source(&self) -> &Source {
        self.source
    }

    fn agrees_with_pods(&self) -> bool {
        self.search(None).agrees_with_pods()
    }

    fn skip_render(&self) {
        self.skips_render.set(true);
    }

    fn survey(&self) -> Survey {
        let (stack, key_sets) = (&self.visible, self.named_key_sets());
        let is_shown = self.rendered().map(|rendered| rendered.shows(self.scope.image));
        let (misses_target, is_of_dialect) =
            (stack.aim.is_err(), self.scope.may_be_for(stack.dialect.list().tool));
        let could_take = is_of_dialect && !matches!(self.scope.target, Target::Kustomization(_));
        if let Some(is_shown) = is_shown
            && self.configured.is_empty()
        {
            let could_take = could_take && is_shown;
            return Survey {
                names_image: is_shown,
                defines_key: is_shown,
                could_take,
                misses_target,
                names_other: false,
            };
        }
        let namings: Vec<_> = key_sets.iter().map(|key_set| stack.naming(key_set)).collect();
        let is_named = namings.contains(&Naming::This);
        let is_mentioned = !self.findings.key_sets.is_empty() || !self.findings.mentions.is_empty();
        Survey {
            names_image: is_named || is_mentioned || is_shown == Some(true),
            names_other: !is_named && namings.iter().any(|naming| *naming != Naming::Nothing),
            defines_key: match key_sets.is_empty() {
                true => self.search(None).holders(&|_| true).is_ok(),
                false => {
                    is_named
                        || key_sets
                            .iter()
                            .any(|key_set| self.stack().values.effective.get(&key_set.version).is_some())
                }
            },
            could_take: could_take && (stack.dialect == Dialect::Helm || !key_sets.is_empty()),
            misses_target,
        }
    }

    fn configured_keys(&self) -> Vec<ConfiguredKey> {
        let describe = |key_set: &KeySet| {
            let is_defined = match self.visible.naming(key_set) {
                Naming::This => true,
                Naming::Nothing => self.visible.values.effective.get(&key_set.version).is_some(),
                Naming::Namesake(_) | Naming::Other(_) => return None,
            };
            Some(ConfiguredKey { name: self.visible.dialect.spell(&key_set.version), is_defined })
        };
        self.configured.iter().filter_map(describe).collect()
    }

    fn read_problem(&self) -> Option<Problem> {
        let matters = |problem: &&Problem| {
            if lacks_checkout(problem) { self.scope.target.is_git() } else { is_fatal(problem) }
        };
        self.visible.problems().find(matters).cloned()
    }

    fn places(&self) -> Result<Vec<Place>, Problem> {
        self.visible.problems().find(|problem| is_fatal(problem)).cloned().map_or(Ok(()), Err)?;
        let goal = self.stack().goal()?;
        let places =
            self.holders(goal)?.iter().map(|it| self.place(it, goal)).collect::<Result<Vec<_>, _>>()?;
        advice::report_layers(&self.visible, &places);
        if self.rendered().is_none() {
            advice::doubt_keys(&self.visible, &self.configured, &self.findings)?;
        }
        Ok(places)
    }

    fn write(&self, changes: &[&Change], edits: &mut Edits) -> Result<(), Problem> {
        let (stack, image) = (self.stack(), self.scope.image);
        let (goal, values, prefix) = (stack.goal()?, &stack.values.effective, self.source.place_id(""));
        let by_holder: Vec<_> = changes
            .iter()
            .filter_map(|change| Some((change.place.id.strip_prefix(&prefix)?, *change)))
            .collect();
        let mut settings =
            self.search(self.rendered()).settings(&by_holder).map_err(|it| self.explained(it))?;
        let (Some(first), Some((_, of_first))) = (changes.first(), settings.first_mut()) else {
            return Ok(());
        };
        for key in self.also_set()? {
            of_first.push((key.clone(), also_set::value(values.text_at(&key), first, image)?));
        }
        let mut done = Vec::new();
        for (key_set, (key, text)) in
            settings.iter().flat_map(|(key_set, all)| all.iter().map(move |it| (key_set, it)))
        {
            let is_there =
                values.text_at(key) == Some(text) && stack.unseen_above(stack.values.ruler(key)).is_none();
            if !is_there && !done.contains(key) {
                stack.assign(&stack.destination(key, key_set, goal)?, key, text.clone(), edits);
            }
            done.push(key.clone());
        }
        if stack.dialect == Dialect::Plugin {
            let mut paths = Key::of_setting(self.scope.rule, also_set::SETTING)?;
            paths.retain(|key| !done.contains(key));
            also_set::write_paths(&self.scope.app, &paths, first, image, edits)?;
        }
        if self.deployment.is_none() {
            advice::note_undeclared(stack);
        }
        version_label::follow_app_version(stack, self.rendered(), &settings, first, edits);
        version_label::warn_of_values(stack, first, &done);
        Ok(())
    }

    fn bystanders(&self, edit: &Edit, is_written: bool) -> Vec<Bystander> {
        let mut meant = Vec::new();
        if is_written {
            meant = self.also_set().unwrap_or_default();
            for Holder { key_set, .. } in self.search(None).holders(&|_| true).unwrap_or_default() {
                meant.extend(
                    key_set.digest_key(&self.visible.values.effective).into_iter().chain(key_set.name),
                );
                meant.push(key_set.version);
            }
        }
        // The host sees in the render what moves.
        let mut bystanders = bystanders::of_edit(&self.visible, edit, &meant);
        bystanders.retain(|_| self.rendered().is_none());
        bystanders
    }
}

/// Whether a problem with a layer stops Argo CD from rendering the source at all.
fn is_fatal(problem: &Problem) -> bool {
    !lacks_checkout(problem) && problem.code != Code::UnreadableValues
}

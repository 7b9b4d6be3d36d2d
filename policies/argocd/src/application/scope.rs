//! What one call is about.

use serde_json::Value;
use tagwright_guest::{Problem, Rule, host};
use tagwright_layers::files::Part;
use tagwright_layers::{Image, Key, also_set};

use super::Application;
use super::source::{self, Source};
use super::status::Running;
use super::target::Target;

/// One image of one Application.
pub(super) struct Scope<'a> {
    pub(super) app: Part,
    /// The same with its numbers as numbers.
    pub(super) typed: &'a Value,
    pub(super) rule: &'a Rule,
    pub(super) image: Image<'a>,
    pub(super) target: Target,
    pub(super) sources: Vec<Source>,
    pub(super) running: Running,
    /// The Application's name as Argo CD qualifies it: with the namespace, outside Argo CD's own.
    pub(super) instance: String,
}

impl<'a> Scope<'a> {
    pub(super) fn new(app: &'a Application, rule: &'a Rule) -> Result<Self, Problem> {
        let typed = &app.node.json;
        let app = Part::new(app.at.clone(), app.node.clone());
        let target = Target::of(rule)?;
        let home = host::context("argocd-namespace").unwrap_or_else(|| "argocd".to_owned());
        let instance = match (app.text("/metadata/namespace"), app.text("/metadata/name")) {
            (namespace, name) if namespace.is_empty() || namespace == home => name.to_owned(),
            (namespace, name) => format!("{namespace}_{name}"),
        };
        let sources = source::load(&app, &instance, rule, &target)?;
        Ok(Self {
            running: Running::of(&app),
            app,
            typed,
            rule,
            image: Image::of(rule),
            target,
            sources,
            instance,
        })
    }

    /// Whether something beyond the manifests says that the Application runs the image.
    pub(super) fn vouches(&self) -> bool {
        self.rule.is_on("force-update") || self.running.reference(self.image).is_some()
    }

    /// Whether files that agree with the status are enough. A write always rests on a render.
    pub(super) fn may_skip_render(&self) -> bool {
        self.running.reference(self.image).is_some() && host::context("render").is_none()
    }

    /// Whether the rule names keys for `helm`, `kustomize` or a `plugin`.
    pub(super) fn has_keys_for(&self, tool: &str) -> bool {
        ["name", "tag", "spec"].iter().any(|part| self.rule.get(&format!("{tool}.image-{part}")).is_some())
    }

    /// Whether the rule may be meant for `tool`. False if the rule names keys only for other tools.
    pub(super) fn may_be_for(&self, tool: &str) -> bool {
        self.has_keys_for(tool)
            || !["helm", "kustomize", "plugin"].iter().any(|other| self.has_keys_for(other))
    }

    /// An annotation to add for this image, for help texts.
    pub(super) fn annotation(&self, key: &str, value: &str) -> String {
        format!("`{}: {value}`", self.rule.annotation(key))
    }

    /// How to have one more key take the tag.
    pub(super) fn also_set_help(&self, key: &Key) -> String {
        let before = self.rule.get(also_set::SETTING).map(|keys| format!("{keys},")).unwrap_or_default();
        format!(
            "to move it with the tag, set {}",
            self.annotation(also_set::SETTING, &format!("{before}{key}"))
        )
    }

    /// A write that Argo CD would not see. With `indirect` the user answers for it, and it only warns.
    pub(super) fn unless_indirect(&self, problem: Problem) -> Result<(), Problem> {
        if self.rule.is_on("indirect") {
            host::warn(problem.help("`indirect` is set, so something else must carry the change to Argo CD"));
            return Ok(());
        }
        Err(problem)
    }
}

//! One generated Application, as it will be once its owner's controller has caught up.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tagwright_guest::writer::documents::{self, Node};
use tagwright_guest::writer::{Edit, Subject};
use tagwright_guest::{Document, Location, Problem, Rule};

use super::generators::{Generators, Recipe};
use super::ignore::Ignored;
use super::inputs::Inputs;
use super::render::Templates;
use super::set::Set;
use super::{APPLICATION_SET, live, placeholder, tree};
use crate::application::Application;

/// How to render one Application.
#[derive(Serialize, Deserialize)]
pub(super) struct Memo {
    /// The pointer of its generator's own template.
    pub(super) template: Option<String>,
    pub(super) recipe: Recipe,
}

pub(crate) struct Generated {
    pub(super) owner_name: String,
    /// None: it is not among the inputs.
    pub(super) owner: Option<Owner>,
    /// Whether the Application is an input, which can be patched.
    pub(super) is_input: bool,
    /// The Application now: the input, or else what the set has generated.
    pub(super) stored: Node,
    pub(crate) app: Application,
}

pub(super) struct Owner {
    pub(super) set: Set,
    pub(super) ignored: Ignored,
    /// None: the template that applies is not known.
    pub(super) memo: Option<Memo>,
    /// Why not all of the Application can be traced.
    pub(super) doubt: Option<String>,
    pub(super) state: State,
}

/// What some inputs lead to.
#[derive(Clone, Default)]
pub(super) struct State {
    pub(super) inputs: Inputs,
    /// From the template, with unknown marks.
    pub(super) rendered: Node,
    /// What the controller wants: `rendered`, with its marks filled in from the stored Application.
    pub(super) desired: Value,
    /// What the controller leaves of the stored Application.
    pub(super) effective: Node,
}

impl Generated {
    /// A subject that `expand` gave.
    pub(crate) fn from_subject(document: &Document, subject: &Subject, rule: &Rule) -> Result<Self, Problem> {
        let set = Set::read(document)?;
        let memo: Memo = serde_json::from_str(&subject.memo).map_err(|_| {
            Problem::invalid_setting(
                "writer",
                "an ApplicationSet is served through the Applications that it generates",
            )
        })?;
        let mut inputs = Inputs::default();
        let mut stored = render(&set, &memo, &mut inputs)?;
        if !rule.is_on("is-survey") {
            placeholder::check_sources(&set, &stored.json)?;
        }
        if let Some((json, subject)) =
            stored.json.as_object_mut().zip(subject.json.as_ref().and_then(Value::as_object))
        {
            json.extend(subject.clone().into_iter().filter(|(key, _)| key != "spec"));
        }
        let ignored = Ignored::by(&set, tree::text(&stored.json, "/metadata/name"));
        let mut owner = Owner { set, ignored, memo: Some(memo), doubt: None, state: State::default() };
        owner.state = owner.state_with(inputs, &stored)?;
        Ok(Self::new(owner.set.name().to_owned(), Some(owner), document, stored))
    }

    /// An Application among the inputs, with the memo of its row if that is known. None: no
    /// ApplicationSet controls it.
    pub(crate) fn from_input(app: &Application, memo: &str) -> Result<Option<Self>, Problem> {
        let references = tree::items(&app.node.json["metadata"]["ownerReferences"]);
        let controls =
            |reference: &&Value| reference["kind"] == "ApplicationSet" && reference["controller"] != false;
        let Some(reference) = references.iter().find(controls) else {
            return Ok(None);
        };
        let name = tree::text(reference, "/name");
        let owner = documents::find(APPLICATION_SET, Some(name))
            .first()
            .map(|set| Owner::of(&app.node, set, memo))
            .transpose()?;
        Ok(Some(Self::new(name.to_owned(), owner, &app.at.document, app.node.clone())))
    }

    fn new(owner_name: String, owner: Option<Owner>, document: &Document, stored: Node) -> Self {
        let mut node = owner.as_ref().map_or(&stored, |owner| &owner.state.effective).clone();
        placeholder::show_marks_as_unfilled(&mut node.json);
        let is_input = owner.as_ref().is_none_or(|owner| owner.set.document != *document);
        // Warnings go straight to the host, untranslated. So an Application that is no input is located at
        // the set's template, and its warnings point there.
        let at = document.at(if is_input { "" } else { "/spec/template" });
        Self { owner_name, owner, is_input, stored, app: Application { at, node } }
    }

    pub(super) fn name(&self) -> &str {
        tree::text(&self.stored.json, "/metadata/name")
    }

    /// Whether a location is in the Application's own coordinates.
    pub(super) fn holds(&self, at: &Location) -> bool {
        at.document == self.app.at.document
    }

    /// Turns a location from the `application` module into one from the Application's root.
    pub(super) fn adopt(&self, at: &mut Location) {
        if let Some(own) = at.pointer.strip_prefix(&self.app.at.pointer)
            && self.holds(at)
        {
            at.pointer = own.to_owned();
        }
    }

    /// Whether the controller would leave these edits of the Application alone.
    pub(super) fn keeps(&self, edits: &[Edit]) -> bool {
        let Some(Owner { ignored, state, .. }) = self.owner.as_ref().filter(|owner| owner.ignored.is_any())
        else {
            return false;
        };
        let after = tree::edited(&self.stored.json, edits).zip(tree::edited(&state.effective.json, edits));
        after.is_some_and(|(stored, wanted)| {
            tree::same(&ignored.settle(&stored, &state.desired)["spec"], &wanted["spec"])
        })
    }

    /// Where to point for a location that may be in the Application's own coordinates.
    pub(super) fn shown_at(&self, at: &Location) -> Location {
        let owner = if !self.is_input && self.holds(at) { self.owner.as_ref() } else { None };
        owner.and_then(Owner::templates).map_or_else(|| at.clone(), |templates| templates.place_of(at))
    }
}

impl Owner {
    fn of(stored: &Node, document: &Document, memo: &str) -> Result<Self, Problem> {
        let (set, name) = (Set::read(document)?, tree::text(&stored.json, "/metadata/name"));
        let (ignored, memo) = (Ignored::by(&set, name), serde_json::from_str(memo).ok());
        let mut owner = Self { set, ignored, memo, doubt: None, state: State::default() };
        // The memo may be from another set of this name.
        let reminded = owner.memo.as_ref().and_then(|_| owner.state_with(Inputs::default(), stored).ok());
        if let Some(state) =
            reminded.filter(|state| tree::text(&state.rendered.json, "/metadata/name") == name)
        {
            return Ok(Self { state, ..owner });
        }
        live::Identified { memo: owner.memo, doubt: owner.doubt } = live::identify(&owner.set, &stored.json)?;
        owner.state = owner.state_with(Inputs::default(), stored).or_else(|problem| {
            (owner.memo, owner.doubt) = (None, Some(problem.message));
            owner.state_with(Inputs::default(), stored)
        })?;
        Ok(owner)
    }

    pub(super) fn state_with(&self, mut inputs: Inputs, stored: &Node) -> Result<State, Problem> {
        let rendered = self
            .memo
            .as_ref()
            .map_or_else(|| Ok(stored.clone()), |memo| render(&self.set, memo, &mut inputs))?;
        let desired = live::complete(&rendered.json, &stored.json);
        let effective = tree::spelled(self.ignored.settle(&stored.json, &desired), &[&rendered, stored]);
        Ok(State { inputs, rendered, desired, effective })
    }

    pub(super) fn templates(&self) -> Option<Templates<'_>> {
        Templates::read(&self.set, &mut self.state.inputs.clone(), self.memo.as_ref()?.template.as_deref())
            .ok()
    }
}

fn render(set: &Set, memo: &Memo, inputs: &mut Inputs) -> Result<Node, Problem> {
    let parameters = Generators { set, inputs }.parameters(&memo.recipe, None)?;
    let rendered = Templates::read(set, inputs, memo.template.as_deref())?.render(parameters, "");
    rendered.fault.map_or(Ok(rendered.node), Err)
}

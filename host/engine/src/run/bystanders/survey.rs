//! Whether some writes move an image of one bystander.

use std::collections::HashSet;

use crate::context::Context;
use crate::documents::{DocumentId, Edit, View};
use crate::problem::{Halt, all};
use crate::rendering::{self, Flaw};
use crate::rules::Rule;
use crate::run::job::Origin;
use crate::run::proof::render;
use crate::run::writes::Write;
use crate::sandbox::{Called, Place, Target, Writers};

pub(super) struct Bystander<'a> {
    pub(super) origin: &'a Origin,
    /// The images that it has rules for.
    pub(super) ruled: HashSet<&'a str>,
    /// Those that survey its kind.
    pub(super) writers: Writers,
    pub(super) rule: Rule,
    /// Whether it is generated from a resource that has an edit.
    pub(super) follows_owner: bool,
}

/// The documents after some writes.
pub(super) struct Views {
    whole: View,
    /// The view without edits to Applications and other surveyed resources. A resource that deploys one of
    /// those is meant to follow its edits.
    of_files: View,
}

impl Views {
    /// `surveyed` are the documents that hold such resources.
    pub(super) fn new(original: &View, writes: &[&Write], surveyed: &HashSet<&DocumentId>) -> Self {
        let with = |keeps: &dyn Fn(&Edit) -> bool| {
            let all = writes.iter().flat_map(|write| &write.edits).filter(|edit| keeps(edit));
            if !all.clone().any(|edit| original.may_share(&edit.location))
                && let Ok(view) = original.with_all(all)
            {
                return view;
            }
            let mut view = original.clone();
            for write in writes {
                let edits: Vec<_> = write.edits.iter().filter(|edit| keeps(edit)).cloned().collect();
                // Edits that build on another write cannot be tried without it.
                if let Ok(trial) = view.with(&edits).map(View::into_trial) {
                    view.accept(trial);
                }
            }
            view
        };
        Self { whole: with(&|_| true), of_files: with(&|edit| !surveyed.contains(&edit.location.document)) }
    }
}

impl Bystander<'_> {
    /// Describes how the writes change this bystander, if they do. An error is always `Halt::Needs`.
    pub(super) fn effect(
        &self,
        context: &Context,
        original: &View,
        views: &Views,
    ) -> Result<Option<String>, Halt> {
        let view = if self.follows_owner { &views.whole } else { &views.of_files };
        // Skip a bystander that cannot be read even before the writes, or that reads nothing they change.
        let Some(before) = self.survey(context, original)?.filter(|it| !it.reads.hold_in(view)) else {
            return Ok(None);
        };
        let id = &self.origin.id;
        let Some(after) = self.survey(context, view)? else {
            return Ok(Some(format!("{id}, which has no rule for it, could then not be read")));
        };
        let is_kept =
            |old: &&Place| after.value.iter().any(|new| (&new.id, &new.version) == (&old.id, &old.version));
        for place in before.value.iter().filter(|place| !is_kept(place)) {
            let rendered = |(found, view): (&Called<_>, &View)| {
                let source = found.sources.iter().find(|source| source.owns(&place.id));
                source.map_or(Ok(None), |source| unless_stopped(render(context, source, view)))
            };
            let [Some(old), Some(new)] = &all([(&before, original), (&after, view)].map(rendered))?[..]
            else {
                let doubt = "and it cannot be rendered to show that its images stay";
                return Ok(Some(format!("{id}, which has no rule for it, reads that value too, {doubt}")));
            };
            let effect = match rendering::compare(old, new, &[], false).flaws.into_iter().next() {
                Some(Flaw::Moves { change, .. }) => {
                    format!("would run {}", change.after.unwrap_or("less".into()))
                }
                Some(Flaw::Breaks(why)) => format!("could not be deployed: {why}"),
                Some(Flaw::Stays { .. }) | None => continue,
            };
            return Ok(Some(format!("{id}, which has no rule for it, reads that value too and {effect}")));
        }
        Ok(None)
    }

    fn survey(&self, context: &Context, view: &View) -> Result<Option<Called<Vec<Place>>>, Halt> {
        let Origin { input, subject, .. } = self.origin;
        let target = Target { input: *input, subject, rule: &self.rule, sources: &[], must_render: false };
        let turn = self.writers.ask(|writer| writer.locate(context, view, target));
        turn.map_or(Ok(None), |(_, found)| unless_stopped(found))
    }
}

fn unless_stopped<T>(result: Result<T, Halt>) -> Result<Option<T>, Halt> {
    match result {
        Err(Halt::Stop(_)) => Ok(None),
        other => other.map(Some),
    }
}

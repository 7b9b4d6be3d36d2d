//! The pull request of one batch, before and after its push.

use std::collections::BTreeSet;

use tagwright::Update;
use tagwright_facts::Answer;

use super::automerge::{self, Automerge};
use super::words::Change;
use crate::forge::{Asked, Proposal, Request, Requests, proposal};

pub(super) struct Review<'a> {
    pub(super) requests: Requests<'a>,
    pub(super) open: Option<Request>,
    /// As in [`Standing::Wanted`](crate::forge::Standing::Wanted).
    pub(super) turned_down: Option<String>,
    pub(super) labels: &'a BTreeSet<String>,
}

pub(super) struct Published {
    pub(super) page: String,
    pub(super) automerge: Option<Automerge>,
    /// Whether the forge merges it only once its commit is on the base's tip.
    pub(super) is_behind: bool,
}

impl Review<'_> {
    /// A merge that was asked for would take whatever is pushed, so it is taken back before other changes are.
    pub(super) fn prepare_for(&mut self, changes: &[Change]) -> Answer<()> {
        let differing = self.open.as_mut().filter(|open| !proposal::proposes(&open.body, changes));
        differing.map_or(Ok(()), |open| self.requests.project.cancel_merge(open))
    }

    /// `commit` is the tip of its branch, if that holds nothing but these updates.
    pub(super) fn publish(
        mut self,
        proposal: Proposal,
        updates: &[&Update],
        commit: Option<&str>,
    ) -> Answer<Published> {
        let declined = |why| Some(Automerge::Declined(why));
        let automerge = match (automerge::wish(updates), commit, &self.turned_down) {
            (Some(Automerge::Requested), Some(commit), None) => {
                return self.publish_to_merge(proposal, commit);
            }
            (Some(Automerge::Requested), None, _) => {
                declined("somebody else has committed to its branch".to_owned())
            }
            (Some(Automerge::Requested), _, Some(page)) => {
                declined(format!("part of it was closed or undone after {page}"))
            }
            (wish, ..) => wish,
        };
        self.open.as_mut().map_or(Ok(()), |open| self.requests.project.cancel_merge(open))?;
        let request = self.requests.publish(self.open, &proposal, self.labels)?;
        Ok(Published { page: request.page, automerge, is_behind: false })
    }

    fn publish_to_merge(self, proposal: Proposal, commit: &str) -> Answer<Published> {
        // The text comes first, so that no merge is pending without it.
        let request = self.requests.publish(self.open, &proposal.with_automerge(), self.labels)?;
        let asked = self.requests.project.request_merge(&request, commit)?;
        let is_behind = matches!(asked, Asked::Behind);
        let state = match asked {
            Asked::Taken => Automerge::Requested,
            Asked::Later(why) => Automerge::Waiting(why),
            Asked::Behind => Automerge::Waiting("its branch had fallen behind the base".to_owned()),
        };
        Ok(Published { page: request.page, automerge: Some(state), is_behind })
    }
}

//! The pull request of one batch, before and after its push.

use std::collections::BTreeSet;

use tagwright::Update;
use tagwright_facts::Answer;

use super::automerge::{self, Automerge};
use super::words::Change;
use crate::forge::{Proposal, Request, Requests, proposal};

pub(super) struct Review<'a> {
    pub(super) requests: Requests<'a>,
    pub(super) open: Option<Request>,
    pub(super) labels: &'a BTreeSet<String>,
}

impl Review<'_> {
    /// A merge that was asked for would take whatever is pushed, so it is taken back before other changes are.
    pub(super) fn prepare_for(&mut self, changes: &[Change]) -> Answer<()> {
        let differing = self.open.as_mut().filter(|open| !proposal::proposes(&open.body, changes));
        differing.map_or(Ok(()), |open| self.requests.project.cancel_merge(open))
    }

    /// Gives the request's page. `commit` is the tip of its branch, if that holds nothing but these updates.
    pub(super) fn publish(
        mut self,
        proposal: Proposal,
        updates: &[&Update],
        commit: Option<&str>,
    ) -> Answer<(String, Option<Automerge>)> {
        let (project, wish) = (&self.requests.project, automerge::wish(updates));
        let is_wanted = wish == Some(Automerge::Requested);
        let Some(commit) = commit.filter(|_| is_wanted) else {
            self.open.as_mut().map_or(Ok(()), |open| project.cancel_merge(open))?;
            let touched = Automerge::Declined("somebody else has committed to its branch".to_owned());
            let request = self.requests.publish(self.open, &proposal, self.labels)?;
            return Ok((request.page, if is_wanted { Some(touched) } else { wish }));
        };
        // The text comes first, so that no merge is pending without it.
        let request = self.requests.publish(self.open, &proposal.with_automerge(), self.labels)?;
        let state = project.request_merge(&request, commit)?.map_or(Automerge::Requested, Automerge::Waiting);
        Ok((request.page, Some(state)))
    }
}

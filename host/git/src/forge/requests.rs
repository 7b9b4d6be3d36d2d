//! Listing, opening, updating and closing requests.

use std::collections::BTreeSet;

use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use tagwright::Update;
use tagwright_facts::{Answer, Failure};
use tagwright_syntax::Code;

use super::proposal::{self, Listed, Proposal};
use super::{Forge, Project, Request};
use crate::deliver::words::Change;

/// The requests from one branch to another.
pub(crate) struct Requests<'a> {
    pub(crate) project: Project<'a>,
    pub(crate) base: &'a str,
    pub(crate) head: &'a str,
}

pub(crate) enum Standing {
    /// There should be an open request, and perhaps there is. `turned_down` is the page of an earlier one that
    /// proposed some of the same versions.
    Wanted { open: Option<Request>, turned_down: Option<String> },
    /// These very changes have been turned down.
    Settled(Failure),
}

impl Requests<'_> {
    pub(crate) fn standing(&self, updates: &[&Update]) -> Answer<Standing> {
        let changes: Vec<_> = updates.iter().map(|it| Change::of(it)).collect();
        let versions: BTreeSet<_> = updates.iter().map(|it| Listed::of(it).to).collect();
        let (open, closed): (Vec<_>, Vec<_>) =
            self.list(&versions)?.into_iter().partition(|request| request.is_open);
        let last = closed.iter().max_by_key(|request| request.number).filter(|_| open.is_empty());
        let Some(last) = last.filter(|request| proposal::proposes(&request.body, &changes)) else {
            let has_one =
                |it: &Request| Listed::all_in(&it.body).iter().any(|listed| versions.contains(&listed.to));
            let turned_down = closed.into_iter().find(has_one).map(|it| it.page);
            return Ok(Standing::Wanted { open: open.into_iter().next(), turned_down });
        };
        let (fate, way) = match last.is_merged {
            true => ("merged and then undone", "write it by hand"),
            false => ("closed", "reopen the request or write it by hand"),
        };
        let hold = Failure::new(Code::PullRequestClosed, format!("this change was {fate} in {}", last.page));
        Ok(Standing::Settled(hold.help(format!("a newer tag will be proposed; to take this one, {way}"))))
    }

    /// Opens the request, or brings the open one up to date.
    pub(crate) fn publish(
        &self,
        open: Option<Request>,
        proposal: &Proposal,
        labels: &BTreeSet<String>,
    ) -> Answer<Request> {
        let (project, request) = (&self.project, open.map_or_else(|| self.create(proposal), Ok)?);
        let (title, body) = (proposal.title_over(&request.title), &proposal.body);
        let is_stale = request.title != title || request.body.replace("\r\n", "\n").trim() != body;
        let missing: Vec<_> = labels.difference(&request.labels).map(String::as_str).collect();
        match project.forge {
            Forge::GitLab if is_stale || !missing.is_empty() => project.edit(
                &request,
                &json!({"title": title, "description": body, "add_labels": missing.join(",")}),
            )?,
            _ if is_stale => project.edit(&request, &json!({"title": title, "body": body}))?,
            _ => {}
        }
        match project.forge {
            _ if missing.is_empty() => {}
            Forge::GitHub => _ = project.add_labels(&request, &missing)?,
            Forge::Gitea => project.label_on_gitea(&request, &missing)?,
            Forge::GitLab => {}
        }
        Ok(request)
    }

    fn create(&self, Proposal { title, body }: &Proposal) -> Answer<Request> {
        let Project { api, forge, .. } = &self.project;
        let fields = match forge {
            Forge::GitLab => {
                json!({"title": title, "description": body, "source_branch": self.head, "target_branch": self.base})
            }
            _ => json!({"title": title, "body": body, "head": self.head, "base": self.base}),
        };
        let reply = api.send(Method::POST, &self.project.request_url(None, &[]), Some(&fields))?;
        // Another run may have been quicker, or the answer to our own first try was lost.
        if [StatusCode::CONFLICT, StatusCode::UNPROCESSABLE_ENTITY].contains(&reply.status)
            && let Some(open) = self.list(&BTreeSet::new())?.into_iter().find(|request| request.is_open)
        {
            return Ok(open);
        }
        let created = Request::read(*forge, &api.accept(reply)?.json).filter(|it| self.has(it));
        created.ok_or_else(|| {
            api.failure("did not answer with the pull request that it was asked to open")
                .help("check that `pull-request` names the right forge")
        })
    }

    /// Open and closed ones. Gitea cannot filter by branch, and gives the closed ones that may hold one of `words`.
    fn list(&self, words: &BTreeSet<String>) -> Answer<Vec<Request>> {
        let project = &self.project;
        let qualified_head = format!("{}:{}", project.path.split('/').next().unwrap_or_default(), self.head);
        let found = match project.forge {
            Forge::GitHub => {
                project.list(&[("head", &qualified_head), ("base", self.base), ("state", "all")])
            }
            Forge::GitLab => {
                project.list(&[("source_branch", self.head), ("target_branch", self.base), ("state", "all")])
            }
            Forge::Gitea => project
                .open_to(self.base)
                .and_then(|open| Ok(open.into_iter().chain(project.closed_on_gitea(words)?).collect())),
        };
        Ok(found?.into_iter().filter(|it| self.has(it)).collect())
    }

    fn has(&self, request: &Request) -> bool {
        request.head == self.head && request.base == self.base
    }
}

impl Project<'_> {
    /// The open requests to a branch.
    pub(crate) fn open_to(&self, base: &str) -> Answer<Vec<Request>> {
        let filters = match self.forge {
            Forge::GitHub => [("base", base), ("state", "open")],
            Forge::GitLab => [("target_branch", base), ("state", "opened")],
            Forge::Gitea => [("base_branch", base), ("state", "open")],
        };
        Ok(self.list(&filters)?.into_iter().filter(|it| it.is_open && it.base == base).collect())
    }

    /// Closes a request, with the reason as a comment.
    pub(crate) fn close(&self, request: &Request, reason: &str) -> Answer<()> {
        let (comments, closed) = match self.forge {
            Forge::GitLab => {
                (self.request_url(Some(request.number), &["notes"]), json!({"state_event": "close"}))
            }
            _ => (self.url(&["issues", &request.number.to_string(), "comments"]), json!({"state": "closed"})),
        };
        self.edit(request, &closed)?;
        self.api.call(Method::POST, &comments, &json!({"body": reason})).map(drop)
    }

    /// Gives the labels that it then has.
    pub(super) fn add_labels(&self, request: &Request, names: &[&str]) -> Answer<Value> {
        self.api.call(
            Method::POST,
            &self.url(&["issues", &request.number.to_string(), "labels"]),
            &json!({"labels": names}),
        )
    }

    pub(super) fn edit(&self, request: &Request, fields: &Value) -> Answer<()> {
        let method = if self.forge == Forge::GitLab { Method::PUT } else { Method::PATCH };
        self.api.call(method, &self.request_url(Some(request.number), &[]), fields).map(drop)
    }

    fn list(&self, filters: &[(&str, &str)]) -> Answer<Vec<Request>> {
        let (mut url, size) =
            (self.request_url(None, &[]), if self.forge == Forge::Gitea { "limit" } else { "per_page" });
        url.query_pairs_mut().extend_pairs(filters).append_pair(size, "100");
        Ok(self.api.list(url)?.iter().filter_map(|json| Request::read(self.forge, json)).collect())
    }
}

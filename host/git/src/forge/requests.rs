//! Listing, opening and updating the requests between two branches.

use std::collections::BTreeSet;

use reqwest::{Method, StatusCode, Url};
use serde_json::{Value, json};
use tagwright_facts::{Answer, Failure};
use tagwright_syntax::Code;

use super::http::Api;
use super::proposal::{self, Proposal};
use super::{Forge, app};
use crate::command::presentable;
use crate::deliver::words::Change;
use crate::remote::Remotes;
use crate::remote::connection::Remote;
use crate::remote::credentials::{Credential, unusable};

/// The requests from one branch to another.
pub(crate) struct Requests<'a> {
    api: Api<'a>,
    forge: Forge,
    /// The repository's path.
    project: &'a str,
    base: &'a str,
    head: &'a str,
}

pub(crate) struct Request {
    number: u64,
    page: String,
    is_open: bool,
    is_merged: bool,
    title: String,
    body: String,
    labels: BTreeSet<String>,
}

pub(crate) enum Standing {
    /// There should be an open request, and perhaps there is.
    Wanted(Option<Request>),
    /// A person has turned these very changes down.
    Settled(Failure),
}

impl<'a> Requests<'a> {
    pub(crate) fn new(
        remotes: &'a Remotes,
        remote: &'a Remote,
        forge: Forge,
        base: &'a str,
        head: &'a str,
    ) -> Answer<Self> {
        let token = token(remote).ok_or_else(|| {
            unusable(format!("there is no token with which to open a pull request in {}", remote.address.url))
                .help("use an HTTPS URL with a token or a GitHub App, or store a token in git's credential helper")
        })?;
        let root = app::api_root(forge, &remote.address, &remote.login.credential)?;
        let at = |root: &str, project| {
            let api = Api::new(&remotes.forges, root, &token, Code::PullRequestFailed, remotes.timeout)?;
            Ok(Self { api, forge, project, base, head })
        };
        let (path, origin) = (&*remote.address.path, remote.address.origin());
        let plain = at(&root, path)?;
        // GitLab may live under a path, and no URL tells that from a group.
        let splits =
            path.match_indices('/').filter_map(|(at, _)| Some((path.get(..at)?, path.get(at + 1..)?)));
        let mut splits = splits.filter(|(_, project)| project.contains('/')).peekable();
        if forge != Forge::GitLab || splits.peek().is_none() || plain.list().is_ok() {
            return Ok(plain);
        }
        let mut others =
            splits.filter_map(|(above, project)| at(&format!("{origin}/{above}/api/v4"), project).ok());
        Ok(others.find(|it| it.list().is_ok()).unwrap_or(plain))
    }

    pub(crate) fn standing(&self, changes: &[Change]) -> Answer<Standing> {
        let (open, closed): (Vec<_>, Vec<_>) = self.list()?.into_iter().partition(|request| request.is_open);
        let last =
            if open.is_empty() { closed.into_iter().max_by_key(|request| request.number) } else { None };
        let Some(last) = last.filter(|request| request.body.contains(&proposal::mark(changes))) else {
            return Ok(Standing::Wanted(open.into_iter().next()));
        };
        let fate = if last.is_merged { "merged and then undone" } else { "closed" };
        let hold = Failure::new(Code::PullRequestClosed, format!("this change was {fate} in {}", last.page));
        Ok(Standing::Settled(
            hold.help(
                "a newer tag will be proposed; to take this one, reopen the request or write it by hand",
            ),
        ))
    }

    /// Opens the request, or brings the open one up to date. Gives its web page.
    pub(crate) fn publish(
        &self,
        open: Option<Request>,
        proposal: &Proposal,
        labels: &BTreeSet<String>,
    ) -> Answer<String> {
        let request = match open {
            Some(request) => request,
            None => self.create(proposal)?,
        };
        let number = request.number.to_string();
        let (title, body) = (proposal.title_over(&request.title), &proposal.body);
        let is_stale = request.title != title || request.body.replace("\r\n", "\n").trim() != body;
        let missing: Vec<_> = labels.difference(&request.labels).map(String::as_str).collect();
        match self.forge {
            Forge::GitHub => {
                if is_stale {
                    self.api.call(
                        Method::PATCH,
                        &self.url(&["pulls", &number]),
                        &json!({"title": title, "body": body}),
                    )?;
                }
                if !missing.is_empty() {
                    self.api.call(
                        Method::POST,
                        &self.url(&["issues", &number, "labels"]),
                        &json!({"labels": missing}),
                    )?;
                }
            }
            Forge::GitLab if is_stale || !missing.is_empty() => {
                let fields = json!({"title": title, "description": body, "add_labels": missing.join(",")});
                self.api.call(Method::PUT, &self.url(&["merge_requests", &number]), &fields)?;
            }
            Forge::GitLab => {}
        }
        Ok(request.page)
    }

    fn create(&self, Proposal { title, body }: &Proposal) -> Answer<Request> {
        let (collection, fields) = match self.forge {
            Forge::GitHub => {
                ("pulls", json!({"title": title, "body": body, "head": self.head, "base": self.base}))
            }
            Forge::GitLab => (
                "merge_requests",
                json!({"title": title, "description": body, "source_branch": self.head, "target_branch": self.base}),
            ),
        };
        let reply = self.api.send(Method::POST, &self.url(&[collection]), Some(&fields))?;
        // Another run may have been quicker, or the answer to our own first try was lost.
        if [StatusCode::CONFLICT, StatusCode::UNPROCESSABLE_ENTITY].contains(&reply.status)
            && let Some(open) = self.list()?.into_iter().find(|request| request.is_open)
        {
            return Ok(open);
        }
        self.read(&self.api.accept(reply)?.json)
            .ok_or_else(|| self.api.failure("sent something else than the new request"))
    }

    /// Open and closed ones.
    fn list(&self) -> Answer<Vec<Request>> {
        let owner = self.project.split('/').next().unwrap_or_default();
        let qualified_head = format!("{owner}:{}", self.head);
        let (collection, filters) = match self.forge {
            Forge::GitHub => ("pulls", [("head", qualified_head.as_str()), ("base", self.base)]),
            Forge::GitLab => ("merge_requests", [("source_branch", self.head), ("target_branch", self.base)]),
        };
        let mut url = self.url(&[collection]);
        url.query_pairs_mut().extend_pairs(filters).extend_pairs([("state", "all"), ("per_page", "100")]);
        Ok(self.api.list(url)?.iter().filter_map(|json| self.read(json)).collect())
    }

    /// None unless it is between our two branches. A fork may have a branch of the same name.
    fn read(&self, json: &Value) -> Option<Request> {
        let [number, page, body, head, base, from, to] = match self.forge {
            Forge::GitHub => {
                ["/number", "/html_url", "/body", "/head/ref", "/base/ref", "/head/repo/id", "/base/repo/id"]
            }
            Forge::GitLab => [
                "/iid",
                "/web_url",
                "/description",
                "/source_branch",
                "/target_branch",
                "/source_project_id",
                "/target_project_id",
            ],
        };
        let text = |pointer| json.pointer(pointer).and_then(Value::as_str);
        if (text(head)?, text(base)?, json.pointer(from)) != (self.head, self.base, json.pointer(to)) {
            return None;
        }
        let labels = json.get("labels").and_then(Value::as_array).into_iter().flatten();
        Some(Request {
            number: json.pointer(number)?.as_u64()?,
            page: presentable(text(page)?, None),
            is_open: matches!(text("/state")?, "open" | "opened" | "locked"),
            is_merged: text("/merged_at").is_some() || text("/state") == Some("merged"),
            title: text("/title")?.to_owned(),
            body: text(body).unwrap_or_default().to_owned(),
            labels: labels.filter_map(|it| Some(it.get("name").unwrap_or(it).as_str()?.to_owned())).collect(),
        })
    }

    fn url(&self, parts: &[&str]) -> Url {
        let project = match self.forge {
            Forge::GitHub => ["repos"].into_iter().chain(self.project.split('/')).collect(),
            Forge::GitLab => vec!["projects", self.project],
        };
        self.api.url(project.iter().chain(parts).copied())
    }
}

/// The login's password, or the one that the user's git has for the host.
fn token(remote: &Remote) -> Option<String> {
    if remote.login.credential != Credential::Own {
        return remote.login.password().map(str::to_owned);
    }
    let address = Some(&remote.address).filter(|address| !address.host.is_empty())?;
    let question = format!("url={}/{}\n\n", address.origin(), address.path);
    let answer = remote.online().ok()?.args(["credential", "fill"]).input(question).text().ok()?;
    let field =
        |key| answer.lines().find_map(|line| line.strip_prefix(key)).filter(|value| !value.is_empty());
    // A URL may hold a token as its lone user.
    field("password=").or(field("username=")).map(str::to_owned)
}

//! Each forge's own "merge when the checks pass".
//!
//! Where no check is required or has begun, each of them merges at once. So a merge is asked for only if the
//! forge will wait for a check, or one has passed. No call has the field that overrides a protection.

use std::time::Duration;

use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use tagwright_facts::Answer;

use super::http::Reply;
use super::proposal;
use super::{Forge, Project, Request};
use crate::command::presentable;

const NO_CHECK: &str = "no check has passed yet, and the branch requires none";
/// Right after a push, Gitea has yet to look for conflicts.
const TRIES_WHILE_CHECKING: u32 = 10;
const PAUSE_WHILE_CHECKING: Duration = Duration::from_millis(500);

const GITHUB_STATE: &str = "query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    viewerDefaultMergeMethod
    pullRequest(number: $number) {
      id mergeStateStatus autoMergeRequest { enabledAt }
      commits(last: 1) { nodes { commit { statusCheckRollup { state } } } }
    }
  }
}";

impl Project<'_> {
    /// Has the forge merge a request, which is at `commit`, once its checks pass. Some: why it cannot be asked yet.
    pub(crate) fn request_merge(&self, request: &Request, commit: &str) -> Answer<Option<String>> {
        let asked = match self.forge {
            _ if request.is_draft => Ok(Some("it is a draft".to_owned())),
            Forge::GitHub => self.on_github(request, commit),
            Forge::GitLab => self.on_gitlab(request, commit),
            Forge::Gitea => self.on_gitea(request, commit),
        };
        asked.map_err(|mut failure| {
            failure.message =
                format!("{} is open, but cannot be merged automatically: {}", request.page, failure.message);
            failure
                .help("let this login merge, and allow auto-merge in the repository; or remove `automerge`")
        })
    }

    /// Takes back a merge that was asked for, if the request's text says that one was.
    pub(crate) fn cancel_merge(&self, request: &mut Request) -> Answer<()> {
        let Some(body) = proposal::without_automerge(&request.body) else { return Ok(()) };
        let call = |method, below| {
            let reply = self.api.send(method, &self.request_url(Some(request.number), &[below]), None)?;
            // None was pending.
            if matches!(reply.status.as_u16(), 404 | 406) { Ok(()) } else { self.api.accept(reply).map(drop) }
        };
        match self.forge {
            Forge::Gitea => call(Method::DELETE, "merge")?,
            Forge::GitLab => call(Method::POST, "cancel_merge_when_pipeline_succeeds")?,
            Forge::GitHub => {
                let state = &self.github_state(request)?["pullRequest"];
                if !state["autoMergeRequest"].is_null() {
                    self.mutate("disablePullRequestAutoMerge", &json!({"pullRequestId": state["id"]}))?;
                }
            }
        }
        self.edit(request, &json!({if self.forge == Forge::GitLab { "description" } else { "body" }: body}))?;
        request.body = body;
        Ok(())
    }

    fn on_gitea(&self, request: &Request, commit: &str) -> Answer<Option<String>> {
        let branch = self
            .api
            .get(&self.url(&[&["branches"], &Vec::from_iter(request.base.split('/'))[..]].concat()))?;
        let has_passed = || {
            let status = self.api.get(&self.url(&["commits", commit, "status"]))?;
            Ok(status["state"] == "success" && status["total_count"].as_u64() > Some(0))
        };
        let requires_check =
            branch["enable_status_check"] == true && !branch["status_check_contexts"][0].is_null();
        if !requires_check && !has_passed()? {
            return Ok(Some(NO_CHECK.to_owned()));
        }
        let style = self.api.get(&self.url(&[]))?["default_merge_style"].clone();
        let fields = json!({"Do": style, "merge_when_checks_succeed": true, "head_commit_id": commit});
        let ask = || {
            self.api.send(Method::POST, &self.request_url(Some(request.number), &["merge"]), Some(&fields))
        };
        let mut reply = ask()?;
        for _ in 1..TRIES_WHILE_CHECKING {
            if !message(&reply).contains("try again later") {
                break;
            }
            std::thread::sleep(PAUSE_WHILE_CHECKING);
            reply = ask()?;
        }
        match reply.status {
            StatusCode::CONFLICT if message(&reply).contains("already scheduled") => Ok(None),
            StatusCode::METHOD_NOT_ALLOWED if !message(&reply).contains("User not allowed") => {
                Ok(Some(message(&reply)))
            }
            _ => self.api.accept(reply).map(|_| None),
        }
    }

    fn on_gitlab(&self, request: &Request, commit: &str) -> Answer<Option<String>> {
        let state = self.api.get(&self.request_url(Some(request.number), &[]))?;
        if state["merge_when_pipeline_succeeds"] == true {
            return Ok(None);
        }
        let pipeline = &state["head_pipeline"];
        let is_passing =
            matches!(pipeline["status"].as_str(), Some("created" | "pending" | "running" | "success"));
        if !is_passing || !self.is_pipeline_of(pipeline, commit)? {
            return Ok(Some("no pipeline of its commit is running or has passed".to_owned()));
        }
        let fields = json!({"auto_merge": true, "merge_when_pipeline_succeeds": true, "sha": commit});
        let reply =
            self.api.send(Method::PUT, &self.request_url(Some(request.number), &["merge"]), Some(&fields))?;
        match reply.status.as_u16() {
            405 | 406 | 409 | 422 => Ok(Some(message(&reply))),
            _ => self.api.accept(reply).map(|_| None),
        }
    }

    /// The pipeline of a merged result runs on a child of the commit.
    fn is_pipeline_of(&self, pipeline: &Value, commit: &str) -> Answer<bool> {
        let tested = pipeline["sha"].as_str().unwrap_or_default();
        let parents =
            || Ok(self.api.get(&self.url(&["repository", "commits", tested]))?["parent_ids"].clone());
        Ok(tested == commit || parents()?.as_array().is_some_and(|ids| ids.iter().any(|id| id == commit)))
    }

    fn on_github(&self, request: &Request, commit: &str) -> Answer<Option<String>> {
        let repository = self.github_state(request)?;
        let state = &repository["pullRequest"];
        let checks = &state["commits"]["nodes"][0]["commit"]["statusCheckRollup"]["state"];
        let mutation = match state["mergeStateStatus"].as_str().unwrap_or_default() {
            _ if !state["autoMergeRequest"].is_null() => return Ok(None),
            "BLOCKED" | "BEHIND" => "enablePullRequestAutoMerge",
            // GitHub takes no auto-merge where nothing is left to wait for.
            "CLEAN" | "HAS_HOOKS" if checks == "SUCCESS" => "mergePullRequest",
            "CLEAN" | "HAS_HOOKS" | "UNSTABLE" => return Ok(Some(NO_CHECK.to_owned())),
            _ => return Ok(Some("GitHub has not found it mergeable yet".to_owned())),
        };
        let method = &repository["viewerDefaultMergeMethod"];
        let input = json!({"pullRequestId": state["id"], "mergeMethod": method, "expectedHeadOid": commit});
        self.mutate(mutation, &input).map(|()| None)
    }

    fn github_state(&self, request: &Request) -> Answer<Value> {
        let (owner, name) = self.path.split_once('/').unwrap_or_default();
        let variables = json!({"owner": owner, "name": name, "number": request.number});
        Ok(self.api.graphql(GITHUB_STATE, &variables)?["repository"].clone())
    }

    fn mutate(&self, name: &str, input: &Value) -> Answer<()> {
        let (first, rest) = name.split_at(1);
        let query = format!(
            "mutation($input: {}{rest}Input!) {{ {name}(input: $input) {{ clientMutationId }} }}",
            first.to_uppercase()
        );
        self.api.graphql(&query, &json!({"input": input})).map(drop)
    }
}

fn message(reply: &Reply) -> String {
    presentable(reply.json["message"].as_str().unwrap_or_default(), None)
}

//! Each forge's own "merge when the checks pass".
//!
//! Where no check is required or has begun, each of them merges at once. So a merge is asked for only if the
//! forge will wait for a check, or one has passed. No call has the field that overrides a protection.

use reqwest::Method;
use serde_json::{Value, json};
use tagwright_facts::Answer;

use super::http::Reply;
use super::proposal;
use super::{Forge, Project, Request};
use crate::command::presentable;

pub(super) const NOT_PASSED: &str = "its checks have not all passed, or it has none";

const GITHUB_STATE: &str = "query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    viewerDefaultMergeMethod
    pullRequest(number: $number) {
      id mergeStateStatus autoMergeRequest { enabledAt }
      commits(last: 1) { nodes { commit { statusCheckRollup { state } } } }
    }
  }
}";

/// What came of asking for a merge.
pub(crate) enum Asked {
    /// It is merged, or will be once its checks pass.
    Taken,
    /// Why it is to be asked for again.
    Later(String),
    /// The forge wants the request on the base's tip first.
    Behind,
}

impl Project<'_> {
    /// Has the forge merge a request, which is at `commit`, once its checks pass.
    pub(crate) fn request_merge(&self, request: &Request, commit: &str) -> Answer<Asked> {
        let asked = match self.forge {
            _ if request.is_draft => Ok(Asked::Later("it is a draft".to_owned())),
            Forge::GitHub => self.on_github(request, commit),
            Forge::GitLab => self.on_gitlab(request, commit),
            Forge::Gitea => self.merge_on_gitea(request, commit),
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
            Forge::GitHub => self.cancel_on_github(&self.github_state(request)?["pullRequest"])?,
        }
        self.edit(request, &json!({if self.forge == Forge::GitLab { "description" } else { "body" }: body}))?;
        request.body = body;
        Ok(())
    }

    fn on_gitlab(&self, request: &Request, commit: &str) -> Answer<Asked> {
        let state = self.api.get(&self.request_url(Some(request.number), &[]))?;
        if state["detailed_merge_status"] == "need_rebase" {
            return Ok(Asked::Behind);
        }
        if state["merge_when_pipeline_succeeds"] == true {
            return Ok(Asked::Taken);
        }
        let pipeline = &state["head_pipeline"];
        let is_passing =
            matches!(pipeline["status"].as_str(), Some("created" | "pending" | "running" | "success"));
        if !is_passing || !self.is_pipeline_of(pipeline, commit)? {
            return Ok(Asked::Later("no pipeline of its commit is running or has passed".to_owned()));
        }
        let fields = json!({"auto_merge": true, "merge_when_pipeline_succeeds": true, "sha": commit});
        let reply =
            self.api.send(Method::PUT, &self.request_url(Some(request.number), &["merge"]), Some(&fields))?;
        match reply.status.as_u16() {
            405 | 406 | 409 | 422 => Ok(Asked::Later(message(&reply))),
            _ => self.api.accept(reply).map(|_| Asked::Taken),
        }
    }

    /// The pipeline of a merged result runs on a child of the commit.
    fn is_pipeline_of(&self, pipeline: &Value, commit: &str) -> Answer<bool> {
        let tested = pipeline["sha"].as_str().unwrap_or_default();
        let parents =
            || Ok(self.api.get(&self.url(&["repository", "commits", tested]))?["parent_ids"].clone());
        Ok(tested == commit || parents()?.as_array().is_some_and(|ids| ids.iter().any(|id| id == commit)))
    }

    fn on_github(&self, request: &Request, commit: &str) -> Answer<Asked> {
        let repository = self.github_state(request)?;
        let state = &repository["pullRequest"];
        let checks = &state["commits"]["nodes"][0]["commit"]["statusCheckRollup"]["state"];
        let mutation = match state["mergeStateStatus"].as_str().unwrap_or_default() {
            "BEHIND" => return Ok(Asked::Behind),
            // The check may not be a required one, and then an approval would merge past it.
            _ if checks == "FAILURE" || checks == "ERROR" => {
                return self.cancel_on_github(state).map(|()| Asked::Later(NOT_PASSED.to_owned()));
            }
            _ if !state["autoMergeRequest"].is_null() => return Ok(Asked::Taken),
            "BLOCKED" => "enablePullRequestAutoMerge",
            // GitHub takes no auto-merge where nothing is left to wait for.
            "CLEAN" | "HAS_HOOKS" if checks == "SUCCESS" => "mergePullRequest",
            "CLEAN" | "HAS_HOOKS" | "UNSTABLE" => return Ok(Asked::Later(NOT_PASSED.to_owned())),
            _ => return Ok(Asked::Later("GitHub has not found it mergeable yet".to_owned())),
        };
        let method = &repository["viewerDefaultMergeMethod"];
        let input = json!({"pullRequestId": state["id"], "mergeMethod": method, "expectedHeadOid": commit});
        self.mutate(mutation, &input).map(|()| Asked::Taken)
    }

    fn cancel_on_github(&self, state: &Value) -> Answer<()> {
        match state["autoMergeRequest"].is_null() {
            true => Ok(()),
            false => self.mutate("disablePullRequestAutoMerge", &json!({"pullRequestId": state["id"]})),
        }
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

pub(super) fn message(reply: &Reply) -> String {
    presentable(reply.json["message"].as_str().unwrap_or_default(), None)
}

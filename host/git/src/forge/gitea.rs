//! What Gitea and Forgejo need beyond the API that they share with GitHub.

use std::collections::BTreeSet;
use std::time::Duration;

use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use tagwright_facts::Answer;

use super::automerge::{NOT_PASSED, message};
use super::request::label_names;
use super::{Asked, Project, Request};

/// How many words are searched for, and how many of each one's results are read.
const MOST_SEARCHES: usize = 10;
const MOST_FOUND: usize = 3;
/// Right after a push, Gitea has yet to look for conflicts.
const TRIES_WHILE_CHECKING: u32 = 10;
const PAUSE_WHILE_CHECKING: Duration = Duration::from_millis(500);

const FAST_FORWARD: &str = "fast-forward-only";
/// Each with the field of a repository that allows it.
const STYLES: [(&str, &str); 5] = [
    ("merge", "allow_merge_commits"),
    ("squash", "allow_squash_merge"),
    ("rebase", "allow_rebase"),
    ("rebase-merge", "allow_rebase_explicit"),
    (FAST_FORWARD, "allow_fast_forward_only_merge"),
];

impl Project<'_> {
    /// The requests that were closed last, and older ones with one of `words` in their text. The search alone
    /// would not do, since its index lags.
    pub(super) fn closed_on_gitea(&self, words: &BTreeSet<String>) -> Answer<Vec<Request>> {
        let items = |list: Value| if let Value::Array(items) = list { items } else { Vec::new() };
        let mut latest = self.request_url(None, &[]);
        latest.set_query(Some("state=closed&sort=recentupdate&limit=30"));
        let mut closed = items(self.api.get(&latest)?);
        for word in words.iter().take(MOST_SEARCHES) {
            let mut search = self.url(&["issues"]);
            search.query_pairs_mut().extend_pairs([("type", "pulls"), ("state", "closed"), ("q", word)]);
            for found in items(self.api.get(&search)?).iter().take(MOST_FOUND) {
                closed.push(self.api.get(&self.request_url(found["number"].as_u64(), &[]))?);
            }
        }
        Ok(closed.iter().filter_map(|json| Request::read(self.forge, json)).collect())
    }

    /// A scheduled merge waits for required checks alone, and tells nobody why it stays undone. So once the checks
    /// have passed, a plain merge is tried, which every protection can refuse with its reason.
    pub(super) fn merge_on_gitea(&self, request: &Request, commit: &str) -> Answer<Asked> {
        let branch = self
            .api
            .get(&self.url(&[&["branches"], &Vec::from_iter(request.base.split('/'))[..]].concat()))?;
        let requires_check =
            branch["enable_status_check"] == true && !branch["status_check_contexts"][0].is_null();
        let (status, style) = (self.api.get(&self.url(&["commits", commit, "status"]))?, self.merge_style()?);
        let state = || self.api.get(&self.request_url(Some(request.number), &[]));
        if style == FAST_FORWARD && state()?["merge_base"] != branch["commit"]["id"] {
            return Ok(Asked::Behind);
        }
        let ask = |waits: bool| {
            self.ask_to_merge(
                request,
                &json!({"Do": style, "merge_when_checks_succeed": waits, "head_commit_id": commit}),
            )
        };
        let at_once = match status["state"] == "success" && status["total_count"].as_u64() > Some(0) {
            true => ask(false),
            false => Ok(Asked::Later(NOT_PASSED.to_owned())),
        };
        match at_once {
            // A merge that was scheduled before may just have overtaken this one.
            Ok(Asked::Later(_)) | Err(_) if state()?["merged"] == true => Ok(Asked::Taken),
            Ok(Asked::Later(_)) if requires_check => ask(true),
            other => other,
        }
    }

    /// The repository's default, unless it does not allow that.
    fn merge_style(&self) -> Answer<&'static str> {
        let repository = self.api.get(&self.url(&[]))?;
        let allowed =
            STYLES.into_iter().filter(|(_, field)| repository[field] == true).map(|(style, _)| style);
        let best = allowed.min_by_key(|style| repository["default_merge_style"] != *style);
        best.ok_or_else(|| self.api.failure("allows no way to merge"))
    }

    fn ask_to_merge(&self, request: &Request, fields: &Value) -> Answer<Asked> {
        let ask =
            || self.api.send(Method::POST, &self.request_url(Some(request.number), &["merge"]), Some(fields));
        let mut reply = ask()?;
        for _ in 1..TRIES_WHILE_CHECKING {
            if !message(&reply).contains("try again later") {
                break;
            }
            std::thread::sleep(PAUSE_WHILE_CHECKING);
            reply = ask()?;
        }
        match (reply.status, message(&reply)) {
            (StatusCode::CONFLICT, why) if why.contains("already scheduled") => Ok(Asked::Taken),
            (StatusCode::METHOD_NOT_ALLOWED, why) if why.contains("behind the base") => Ok(Asked::Behind),
            (StatusCode::METHOD_NOT_ALLOWED, why) if !why.contains("User not allowed") => {
                Ok(Asked::Later(why))
            }
            _ => self.api.accept(reply).map(|_| Asked::Taken),
        }
    }

    /// Gitea passes over a label that it does not know, where the other forges make it.
    pub(super) fn label_on_gitea(&self, request: &Request, names: &[&str]) -> Answer<()> {
        let given = label_names(&self.add_labels(request, names)?);
        let unknown: Vec<_> = names.iter().copied().filter(|name| !given.contains(*name)).collect();
        for name in &unknown {
            self.api.call(
                Method::POST,
                &self.url(&["labels"]),
                &json!({"name": name, "color": "#ededed"}),
            )?;
        }
        if unknown.is_empty() { Ok(()) } else { self.add_labels(request, &unknown).map(drop) }
    }
}

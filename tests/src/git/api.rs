//! The part of GitHub's and GitLab's REST APIs that is about pull requests, after their documentation.

use std::path::Path;

use serde_json::{Value, json};

use super::{PASSWORD, git};
use crate::registry::{Reply, Request as Http};

/// Servers may give fewer items than were asked for. So few make every longer list need paging.
const PAGE: usize = 2;

/// A pull request or merge request.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    /// The branch that it is from.
    pub head: String,
    /// The branch that it is to.
    pub base: String,
    /// Its title.
    pub title: String,
    /// Its description.
    pub body: String,
    /// Its labels.
    pub labels: Vec<String>,
    /// Its comments.
    pub comments: Vec<String>,
    /// Whether it was closed without a merge.
    pub is_closed: bool,
    /// Whether `head` is a branch of a fork.
    pub is_from_fork: bool,
}

#[derive(Default)]
pub(super) struct Api {
    pub(super) requests: Vec<Request>,
}

/// What differs between the two.
struct Dialect {
    collection: &'static str,
    /// The names of fields.
    head: &'static str,
    base: &'static str,
    body: &'static str,
    /// What the `head` filter starts with.
    owner: &'static str,
    update: &'static str,
    comments: &'static str,
    /// The field and the value that close a request.
    closing: [&'static str; 2],
    /// The status for a second open request between two branches.
    duplicate: u16,
    show: fn(usize, &Request) -> Value,
}

const GITHUB: Dialect = Dialect {
    collection: "/api/v3/repos/ops/env/pulls",
    head: "head",
    base: "base",
    body: "body",
    owner: "ops:",
    update: "PATCH",
    comments: "comments",
    closing: ["state", "closed"],
    duplicate: 422,
    show: |number, it| {
        json!({
            "id": 9000 + number, "number": number, "html_url": format!("https://git.example/ops/env/pull/{number}"),
            "state": if it.is_closed { "closed" } else { "open" }, "merged_at": null,
            "title": it.title, "body": it.body,
            "labels": it.labels.iter().map(|name| json!({"name": name})).collect::<Vec<_>>(),
            "head": {"ref": it.head, "repo": {"id": 1 + u8::from(it.is_from_fork)}},
            "base": {"ref": it.base, "repo": {"id": 1}},
        })
    },
};

const GITLAB: Dialect = Dialect {
    collection: "/api/v4/projects/ops%2Fenv/merge_requests",
    head: "source_branch",
    base: "target_branch",
    body: "description",
    owner: "",
    update: "PUT",
    comments: "notes",
    closing: ["state_event", "close"],
    duplicate: 409,
    show: |number, it| {
        json!({
            "id": 9000 + number, "iid": number,
            "web_url": format!("https://git.example/ops/env/-/merge_requests/{number}"),
            "state": if it.is_closed { "closed" } else { "opened" }, "merged_at": null,
            "title": it.title, "description": it.body, "labels": it.labels,
            "source_branch": it.head, "source_project_id": 1 + u8::from(it.is_from_fork),
            "target_branch": it.base, "target_project_id": 1,
        })
    },
};

impl Api {
    pub(super) fn answer(&mut self, http: &Http, bare: &Path) -> Reply {
        let path = http.target.split('?').next().unwrap_or_default();
        let fields: Value = serde_json::from_str(&http.body).unwrap_or_default();
        if !http.headers.contains_key("user-agent") {
            return error(403, "Please make sure your request has a User-Agent header");
        }
        if http.has("GET /api/v3/repos/ops/env/installation") {
            return reply(200, &json!({"id": 42}));
        }
        if http.has("POST /api/v3/app/installations/42/access_tokens") {
            return reply(201, &json!({"token": PASSWORD, "expires_at": "2999-01-01T00:00:00Z"}));
        }
        if http.authorization() != Some(&format!("Bearer {PASSWORD}")) {
            return error(401, "Bad credentials");
        }
        let dialect = if path.starts_with("/api/v3/") { &GITHUB } else { &GITLAB };
        let own = path.strip_prefix("/api/v3/repos/ops/env/issues").or(path.strip_prefix(dialect.collection));
        let own = own.unwrap_or_default().trim_start_matches('/');
        let (number, below) = own.split_once('/').unwrap_or((own, ""));
        let number = number.parse().ok();
        let found =
            number.and_then(|number: usize| Some((number, self.requests.get_mut(number.checked_sub(1)?)?)));
        match (http.method.as_str(), found) {
            ("POST", Some((_, request))) if below == "labels" => {
                let names = fields["labels"].as_array().into_iter().flatten().filter_map(Value::as_str);
                request.labels.extend(names.map(str::to_owned));
                reply(200, &json!([]))
            }
            ("POST", Some((_, request))) if below == dialect.comments => {
                request.comments.push(text(&fields, "body"));
                reply(201, &json!({}))
            }
            (method, Some((number, request))) if method == dialect.update && below.is_empty() => {
                for (key, own) in [("title", &mut request.title), (dialect.body, &mut request.body)] {
                    fields[key].as_str().into_iter().for_each(|new| new.clone_into(own));
                }
                request.is_closed |= fields[dialect.closing[0]] == dialect.closing[1];
                request.labels.extend(text(&fields, "add_labels").split_terminator(',').map(str::to_owned));
                reply(200, &(dialect.show)(number, request))
            }
            ("GET", _) if path == dialect.collection => self.list(dialect, http),
            ("POST", _) if path == dialect.collection => self.create(dialect, &fields, bare),
            _ => error(404, "Not Found"),
        }
    }

    /// Newest first.
    fn list(&self, dialect: &Dialect, http: &Http) -> Reply {
        let wants = |field, value: String| http.field(field).is_none_or(|wanted| wanted == value);
        let found = self.requests.iter().enumerate().rev().filter(|(_, it)| {
            wants(dialect.head, format!("{}{}", dialect.owner, it.head))
                && wants(dialect.base, it.base.clone())
                && (!it.is_closed || http.field("state").as_deref() == Some("all"))
        });
        let found: Vec<_> = found.map(|(index, request)| (dialect.show)(index + 1, request)).collect();
        let page = http.field("page").and_then(|page| page.parse().ok()).unwrap_or(1);
        let answer = reply(200, &found.iter().skip((page - 1) * PAGE).take(PAGE).cloned().collect());
        if found.len() <= page * PAGE {
            return answer;
        }
        let url = format!(
            "http://{}{}",
            http.headers["host"],
            http.target.split("&page=").next().unwrap_or_default()
        );
        answer
            .header("link", format!(r#"<{url}&page=1>; rel="first", <{url}&page={}>; rel="next""#, page + 1))
    }

    fn create(&mut self, dialect: &Dialect, fields: &Value, bare: &Path) -> Reply {
        let [head, base, title, body] =
            [dialect.head, dialect.base, "title", dialect.body].map(|key| text(fields, key));
        if title.is_empty() || git(bare, &["branch", "--list", &head, &base]).lines().count() != 2 {
            return error(422, "Validation Failed");
        }
        if self
            .requests
            .iter()
            .any(|it| !it.is_closed && !it.is_from_fork && (&it.head, &it.base) == (&head, &base))
        {
            return error(dialect.duplicate, "A request already exists for this branch");
        }
        let request = Request { head, base, title, body, ..Request::default() };
        let answer = reply(201, &(dialect.show)(self.requests.len() + 1, &request));
        self.requests.push(request);
        answer
    }
}

fn text(fields: &Value, key: &str) -> String {
    fields[key].as_str().unwrap_or_default().to_owned()
}

fn reply(status: u16, json: &Value) -> Reply {
    Reply::new(status).header("content-type", "application/json").body(json.to_string())
}

fn error(status: u16, message: &str) -> Reply {
    reply(status, &json!({"message": message}))
}

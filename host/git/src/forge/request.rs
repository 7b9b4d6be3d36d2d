//! One pull request, as each forge describes it.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Forge;
use crate::command::presentable;

pub(crate) struct Request {
    pub(super) number: u64,
    pub(crate) page: String,
    pub(crate) head: String,
    pub(super) base: String,
    pub(super) is_open: bool,
    pub(super) is_merged: bool,
    pub(super) is_draft: bool,
    pub(super) title: String,
    pub(crate) body: String,
    pub(super) labels: BTreeSet<String>,
}

impl Request {
    /// None unless it is between two branches of one repository. A fork may have a branch of the same name.
    pub(super) fn read(forge: Forge, json: &Value) -> Option<Self> {
        let [number, page, body, head, base, from, to] = match forge {
            Forge::GitHub => {
                ["/number", "/html_url", "/body", "/head/ref", "/base/ref", "/head/repo/id", "/base/repo/id"]
            }
            // Its `ref` changes once the branch is deleted.
            Forge::Gitea => [
                "/number",
                "/html_url",
                "/body",
                "/head/label",
                "/base/label",
                "/head/repo_id",
                "/base/repo_id",
            ],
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
        if json.pointer(from) != json.pointer(to) {
            return None;
        }
        let text = |pointer| json.pointer(pointer).and_then(Value::as_str);
        Some(Self {
            number: json.pointer(number)?.as_u64()?,
            page: presentable(text(page)?, None),
            head: text(head)?.to_owned(),
            base: text(base)?.to_owned(),
            is_open: matches!(text("/state")?, "open" | "opened" | "locked"),
            is_merged: text("/merged_at").is_some() || text("/state") == Some("merged"),
            is_draft: json["draft"] == true,
            title: text("/title")?.to_owned(),
            body: text(body).unwrap_or_default().to_owned(),
            labels: label_names(&json["labels"]),
        })
    }
}

pub(super) fn label_names(labels: &Value) -> BTreeSet<String> {
    let labels = labels.as_array().into_iter().flatten();
    labels.filter_map(|it| Some(it.get("name").unwrap_or(it).as_str()?.to_owned())).collect()
}

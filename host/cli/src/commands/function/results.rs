//! Findings, in the form that the KRM functions specification gives them.

use serde_json::{Map, Value, json};
use tagwright::{Diagnostic, Failure, ResourceId, Severity, Status, Update};
use tagwright_syntax::Code;

use super::list::ResourceList;
use crate::output;

pub(super) struct Results<'a> {
    list: &'a ResourceList,
    values: Vec<Value>,
}

impl<'a> Results<'a> {
    pub(super) fn new(list: &'a ResourceList) -> Self {
        Self { list, values: Vec::new() }
    }

    pub(super) fn into_values(self) -> Vec<Value> {
        self.values
    }

    /// Each image has one result with a `status` among its tags. Why it is stuck is in a diagnostic's.
    pub(super) fn tell(&mut self, update: &Update) {
        let [from, to] = [&update.from, &update.to].map(|version| version.as_ref().map(ToString::to_string));
        let (alias, status, reason) = (&update.alias, update.status.to_string(), &update.reason);
        let message = match (update.status, &to) {
            (Status::Updated, Some(to)) => format!("{alias} is updated to {to}: {reason}"),
            _ => format!("{alias} is {status}: {reason}"),
        };
        let tags = [
            ("alias", Some(alias)),
            ("image", Some(&update.image)),
            ("status", Some(&status)),
            ("code", update.code.as_ref()),
            ("from", from.as_ref()),
            ("to", to.as_ref()),
        ];
        self.add(Severity::Note, &message, update.resource.as_ref(), &tags);
    }

    pub(super) fn diagnose(&mut self, found: &Diagnostic) {
        let tags =
            [("code", Some(&found.code)), ("alias", found.alias.as_ref()), ("help", found.help.as_ref())];
        self.add(found.severity, &found.message, found.resource.as_ref(), &tags);
    }

    pub(super) fn warn(&mut self, problem: &Failure) {
        self.announce(Severity::Warning, problem);
    }

    pub(super) fn cannot_write(&mut self, file: &str) {
        let message =
            format!("nothing was changed: an update belongs in {file}, which a function cannot write");
        let help = "use `tagwright apply`, or a `write-back-method` that edits the resource itself";
        self.announce(Severity::Error, &Failure::lasting(Code::OutsideResourceList, message).help(help));
    }

    /// For what no plan holds, and so would not reach standard error otherwise.
    fn announce(&mut self, severity: Severity, problem: &Failure) {
        output::aside(severity, problem);
        self.add(
            severity,
            &problem.message,
            None,
            &[("code", Some(&problem.code)), ("help", Some(&problem.help))],
        );
    }

    fn add(
        &mut self,
        severity: Severity,
        message: &str,
        resource: Option<&ResourceId>,
        tags: &[(&str, Option<&String>)],
    ) {
        let severity = if severity == Severity::Note { json!("info") } else { json!(severity) };
        let mut result = json!({"message": message, "severity": severity});
        if let Some(id) = resource {
            result["resourceRef"] = json!({"apiVersion": id.api_version, "kind": id.kind, "name": id.name});
            if let Some(namespace) = &id.namespace {
                result["resourceRef"]["namespace"] = json!(namespace);
            }
        }
        if let Some(item) = resource.and_then(|id| self.list.find(id))
            && let Some(path) = item.noted("path")
        {
            let index = item.noted("index").and_then(|index| index.parse::<u32>().ok());
            result["file"] = json!({"path": path, "index": index.unwrap_or(0)});
        }
        let tags = tags.iter().filter_map(|(key, value)| Some(((*key).to_owned(), json!((*value)?))));
        result["tags"] = Map::from_iter(tags).into();
        self.values.push(result);
    }
}

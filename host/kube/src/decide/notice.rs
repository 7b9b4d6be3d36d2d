//! What people are told, as a line of the log and as an event, and when it is news.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};
use tagwright::present::explaining;
use tagwright::{Diagnostic, Severity, Status};
use tagwright_syntax::Code;

use super::outcome::{Outcome, with_help};
use super::scope::Scope;
use crate::cluster::Object;
use crate::fingerprint;
use crate::history::Intent;

const LONGEST_MESSAGE: usize = 1024;
/// Leaves room for the key within the 253 bytes of a name.
const LONGEST_STEM: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    Info,
    Warning,
}

#[derive(Debug)]
pub(crate) struct Notice {
    /// Equal for notices that tell the same thing. The event is named after it, so that the API server
    /// turns down a repeat that the history missed.
    pub(crate) key: String,
    /// None: it concerns no object, and is only logged.
    pub(crate) subject: Option<Arc<Object>>,
    pub(crate) level: Level,
    pub(crate) reason: &'static str,
    pub(crate) message: String,
    pub(crate) fields: Vec<(&'static str, String)>,
}

impl Notice {
    /// `gist` is what must change for it to be told again.
    pub(crate) fn new(
        subject: &Arc<Object>,
        level: Level,
        reason: &'static str,
        gist: &[&str],
        message: String,
    ) -> Self {
        let key = fingerprint(&(subject.uid(), reason, gist));
        Self { key, subject: Some(Arc::clone(subject)), level, reason, message, fields: Vec::new() }
    }

    pub(crate) fn coded(mut self, code: &str) -> Self {
        let more = explaining(code).map(|command| format!(" (see `{command}`)")).unwrap_or_default();
        self.message = format!("{code}: {}{more}", self.message);
        self.fields.push(("code", code.to_owned()));
        self
    }

    /// That an intent is in effect. The reason is Image Updater's, so that alerts go on working.
    pub(crate) fn updated(outcome: &Outcome, intent: &Intent) -> Self {
        let text = format!("updated {}: {}", change(&intent.from, &intent.to), intent.reason);
        let mut notice = Self::about(
            outcome,
            Level::Info,
            "ImagesUpdated",
            &[&intent.to, &intent.time.to_string()],
            &text,
        );
        notice.fields.extend([("from", intent.from.clone()), ("to", intent.to.clone())]);
        notice
    }

    /// That an ApplicationSet has taken an update back. Each time is news.
    pub(crate) fn reset(outcome: &Outcome) -> Self {
        let text = "its ApplicationSet has reset the last update, which does not count as a rollback";
        Self::about(outcome, Level::Warning, "UpdateReset", &[&outcome.subject.edits], text)
    }

    /// That a sync of an Application in a RollingSync has failed. It is news once for each thing that was tried.
    pub(crate) fn halted(application: &Arc<Object>) -> Self {
        let tried = &application.value()["status"]["operationState"]["syncResult"];
        let gist = fingerprint(&["revision", "revisions", "source", "sources"].map(|key| &tried[key]));
        let message = "the sync failed, and later steps wait; fix the Application, and sync it".to_owned();
        Self::new(application, Level::Warning, "RolloutHalted", &[&gist], message)
            .coded(Code::RolloutHalted.name())
    }

    /// What holds for an image until something changes.
    pub(crate) fn standing(outcome: &Outcome, is_dry_run: bool) -> Vec<Self> {
        let Outcome { code, reason, from, to, .. } = outcome;
        let coded = |level, kind, gist: &[&str], code: &str, text: &str| {
            Self::about(outcome, level, kind, gist, text).coded(code)
        };
        let pending = |kind, text: &str| Self::about(outcome, Level::Info, kind, &[text], text);
        // The reasons of holds and faults hold times and addresses, which differ from cycle to cycle.
        let main = match (outcome.status, &outcome.proposal) {
            (Status::Updated, Some(place)) => {
                Some(pending("UpdateProposed", &format!("an update {} waits in {place}", change(from, to))))
            }
            (Status::Updated, None) if is_dry_run => {
                Some(pending("DryRun", &format!("would update {}", change(from, to))))
            }
            (Status::Updated | Status::Current, _) => None,
            // These wait for a person, who must know which version does, and how its stage is.
            (Status::Held, _) if *code == Code::NotPromoted || *code == Code::AwaitingApproval => {
                Some(coded(Level::Info, "UpdateHeld", &[code, from, reason], code, reason))
            }
            (Status::Held, _) => Some(coded(Level::Info, "UpdateHeld", &[code, from], code, reason)),
            (Status::Refused, _) => {
                Some(coded(Level::Warning, "UpdateRefused", &[code, reason], code, reason))
            }
            (Status::Failed, _) => Some(coded(Level::Warning, "UpdateFailed", &[code], code, reason)),
        };
        let warnings = outcome
            .warnings
            .iter()
            .map(|(code, text)| coded(Level::Warning, "Warning", &[code, text], code, text));
        main.into_iter()
            .chain(warnings)
            .chain(outcome.is_halted.then(|| Self::halted(&outcome.subject)))
            .collect()
    }

    /// For a diagnostic that is about no image in particular. None: it is not worth telling, or is
    /// another shard's to tell.
    pub(crate) fn of_diagnostic(diagnostic: &Diagnostic, scope: &Scope) -> Option<Self> {
        let file = diagnostic.file.as_deref().unwrap_or_default();
        if diagnostic.alias.is_some()
            || diagnostic.severity == Severity::Note
            || scope.input(file).is_some() != scope.own(file).is_some()
        {
            return None;
        }
        let (code, subject) = (&diagnostic.code, scope.own(file).cloned());
        let message = with_help(&diagnostic.message, diagnostic.help.as_deref());
        let is_error = diagnostic.severity == Severity::Error;
        let key = fingerprint(&(subject.as_ref().map(|it| it.uid()), code, (!is_error).then_some(&message)));
        let reason = if is_error { "Error" } else { "Warning" };
        Some(Self { key, subject, level: Level::Warning, reason, message, fields: Vec::new() }.coded(code))
    }

    fn about(outcome: &Outcome, level: Level, reason: &'static str, gist: &[&str], text: &str) -> Self {
        let Outcome { subject, alias, resource, image, id, .. } = outcome;
        let is_itself = *resource == format!("{}/{}", subject.kind().name, subject.name());
        let message =
            if is_itself { format!("{alias}: {text}") } else { format!("{alias} of {resource}: {text}") };
        let fields = vec![("alias", alias.clone()), ("image", image.clone())];
        Self { fields, ..Self::new(subject, level, reason, &[&[id.as_str()], gist].concat(), message) }
    }

    pub(crate) fn event(&self, subject: &Object, now: Timestamp) -> Value {
        let stem = shortened(subject.name(), LONGEST_STEM).trim_end_matches(['.', '-']);
        let annotations = self
            .fields
            .iter()
            .map(|(name, value)| (format!("tagwright.dev/{name}"), json!(shortened(value, LONGEST_MESSAGE))));
        let (kind, time) = (subject.kind(), format!("{now:.0}"));
        json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": format!("{stem}.{}", self.key), "annotations": Value::Object(annotations.collect())},
            "involvedObject": {
                "apiVersion": kind.api_version, "kind": kind.name,
                "namespace": subject.namespace(), "name": subject.name(), "uid": subject.uid(),
            },
            "type": if self.level == Level::Info { "Normal" } else { "Warning" },
            "reason": self.reason,
            "message": printable(&self.message),
            "source": {"component": "tagwright"},
            "firstTimestamp": time,
            "lastTimestamp": time,
            "count": 1,
        })
    }
}

fn change(from: &str, to: &str) -> String {
    if from.is_empty() { format!("to {to}") } else { format!("from {from} to {to}") }
}

/// Short, and safe for `kubectl` to print.
pub(super) fn printable(text: &str) -> String {
    shortened(text, LONGEST_MESSAGE).replace(|c: char| c.is_control() && c != '\n', "?")
}

fn shortened(text: &str, bytes: usize) -> &str {
    text.get(..text.floor_char_boundary(bytes)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn told(text: &str, reason: &str) -> Vec<String> {
        let outcome = Outcome { reason: reason.into(), ..Outcome::sample(text) };
        Notice::standing(&outcome, false).into_iter().map(|notice| notice.key).collect()
    }

    #[test]
    fn only_a_new_cause_is_news() {
        for (before, after, is_news) in [
            (("held:too-young 1 -", "2h left"), ("held:too-young 1 -", "1h left"), false),
            (("held:too-young 1 -", ""), ("held:too-young 2 -", ""), true),
            (("held:too-young 1 -", ""), ("held:paused 1 -", ""), true),
            (("failed:registry-error 1 -", "reset"), ("failed:registry-error 1 -", "timeout"), false),
            (("refused:invalid-rule 1 -", "a"), ("refused:invalid-rule 1 -", "a"), false),
            (("refused:invalid-rule 1 -", "a"), ("refused:invalid-rule 1 -", "b"), true),
        ] {
            assert_eq!(
                told(before.0, before.1) != told(after.0, after.1),
                is_news,
                "{before:?} to {after:?}"
            );
        }
        assert!(told("current 1 1", "").is_empty() && told("updated 1 2", "").is_empty());
    }

    #[test]
    fn an_event_is_valid_whatever_it_quotes() {
        let subject = Object::sample("Application", &format!("{}-.b", "a".repeat(198)), json!({}));
        let outcome = Outcome {
            subject: subject.clone(),
            reason: format!("\u{1b}[2J{}", "é".repeat(999)),
            ..Outcome::sample("refused:x 1 -")
        };
        let notice = Notice::standing(&outcome, false).remove(0);
        let event = notice.event(&subject, Timestamp::UNIX_EPOCH);
        assert_eq!(event["metadata"]["name"], format!("{}.{}", "a".repeat(198), notice.key));
        let message = event["message"].as_str().unwrap();
        assert!(
            message.starts_with("x: api of Application/shop: ?[2Jé") && message.len() <= LONGEST_MESSAGE,
            "{message}"
        );
        assert_eq!(
            (&event["type"], &event["lastTimestamp"]),
            (&json!("Warning"), &json!("1970-01-01T00:00:00Z"))
        );
    }
}

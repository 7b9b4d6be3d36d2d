//! What a notification says.

use serde_json::{Value, json};
use tagwright::Timestamp;
use tagwright_kube::Event;

/// The events that are told, each with its name in a message.
const TOLD: [(&str, &str); 3] =
    [("ImagesUpdated", "updated"), ("UpdateRefused", "refused"), ("RolloutHalted", "halted")];
/// Slack takes 3,000 characters in a block.
const LONGEST_TEXT: usize = 2000;

/// The shape of a notification.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Fields for a program.
    Json,
    /// For an incoming webhook of Slack.
    Slack,
}

impl Format {
    /// None: the event is not told.
    pub(super) fn message(self, event: &Event<'_>) -> Option<Value> {
        let (_, what) = TOLD.into_iter().find(|(reason, _)| *reason == event.reason)?;
        let Event { id, kind, namespace, name, message, fields, .. } = event;
        Some(match self {
            Self::Slack => for_slack(&format!("{kind} {namespace}/{name}, {what}: {message:.LONGEST_TEXT$}")),
            Self::Json => {
                let resource = json!({"kind": kind, "namespace": namespace, "name": name});
                let mut all = json!({"id": id, "event": what, "time": Timestamp::now(), "resource": resource, "message": message});
                fields.iter().for_each(|(name, value)| all[name] = value.as_str().into());
                all
            }
        })
    }
}

/// The text quotes manifests, so it must neither mention nor link.
fn for_slack(text: &str) -> Value {
    json!({
        "text": text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        "mrkdwn": false,
        "unfurl_links": false,
        "blocks": [{"type": "section", "text": {"type": "plain_text", "text": text, "emoji": false}}],
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn foreign_text_mentions_nobody_in_slack() {
        let message = for_slack("<!channel> & <https://other.example|a>");
        assert_eq!(message["text"], "&lt;!channel&gt; &amp; &lt;https://other.example|a&gt;");
        assert_eq!(message["blocks"][0]["text"]["type"], "plain_text");
    }
}

//! Commits as Flux's `ImageUpdateAutomation` asks for them.

use std::collections::BTreeMap;

use serde_json::json;
use tagwright::{Automation, Update, Version};
use tagwright_facts::{Answer, Failure};
use tagwright_syntax::Code;
use tagwright_template::{Map, Value};

use super::route::files;
use super::words::{line, name, render_message};
use crate::remote::Remotes;

const DEFAULT_MESSAGE: &str = "Update from image update automation";

/// Refuses an update whose commit could not be what its automation asks for.
pub(super) fn check(automation: &Automation, update: &Update, remotes: &Remotes) -> Answer<()> {
    let refuse = |what: &str, help: &str| {
        Err(Failure::lasting(Code::UnsupportedSetting, format!("{} {what}", automation.id)).help(help))
    };
    if let Some(field) = &automation.unsupported {
        return refuse(&format!("has `{field}`, which tagwright does not do"), "use `git.push.branch` alone");
    }
    if automation.signs && remotes.authorship.signing.is_none() {
        return refuse("wants its commits signed, and this run has no key", "pass --git-commit-signing-key");
    }
    message(automation, &[update]).map(drop).or_else(|failure| {
        refuse(&format!("cannot be followed: {}", failure.message), "correct its `messageTemplate`")
    })
}

pub(super) fn message(automation: &Automation, updates: &[&Update]) -> Answer<String> {
    let namespace = name(automation.id.namespace.as_deref().unwrap_or_default());
    let own = [("Name", name(&automation.id.name)), ("Namespace", namespace.clone())];
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    for update in updates {
        for file in files(update) {
            by_file.entry(line(file.rsplit(':').next().unwrap_or(file))).or_default().push(*update);
        }
    }
    let changes = |updates: &[&Update]| -> Value {
        let all = updates.iter().flat_map(|update| changes(update, &namespace));
        distinct(all.map(|it| structure(format!("{{{}}}", it.clone().map(|(_, text)| text).join(" ")), it)))
    };
    let images = |updates: &[&Update]| distinct(updates.iter().map(|update| image(update, &namespace)));
    let of_files =
        |each: &dyn Fn(&[&Update]) -> Value| fields(by_file.iter().map(|(file, it)| (&**file, each(it))));
    let data = fields([
        ("AutomationObject", structure(format!("{namespace}/{}", name(&automation.id.name)), own)),
        ("Values", Value::from_json(&json!(automation.message_values), &|_| None)),
        (
            "Changed",
            fields([
                ("FileChanges", of_files(&|it| by_object(it, &changes))),
                ("Objects", by_object(updates, &changes)),
                ("Changes", changes(updates)),
            ]),
        ),
        // What templates for Flux before 2.7 use.
        (
            "Updated",
            fields([
                ("Files", of_files(&|it| fields([("Objects", by_object(it, &images))]))),
                ("Objects", by_object(updates, &images)),
                ("Images", images(updates)),
            ]),
        ),
    ]);
    render_message(automation.message_template.as_deref().unwrap_or(DEFAULT_MESSAGE), &data)
}

/// One for each setter comment.
fn changes(update: &Update, namespace: &str) -> Vec<[(&'static str, String); 3]> {
    let change = |part: &String| {
        let text = |version: &Option<Version>| {
            let version = version.clone().unwrap_or_default();
            match part.as_str() {
                "name" => written_name(update),
                "tag" => name(&version.tag.unwrap_or_default()),
                "digest" => name(&version.digest.unwrap_or_default()),
                _ => reference(update, &version),
            }
        };
        let suffix = if part == "image" { String::new() } else { format!(":{part}") };
        let setter = format!("{namespace}:{}{suffix}", name(&update.alias));
        [("OldValue", text(&update.from)), ("NewValue", text(&update.to)), ("Setter", setter)]
    };
    update.marked_parts().iter().map(change).filter(|[old, new, _]| old.1 != new.1).collect()
}

fn image(update: &Update, namespace: &str) -> Value {
    let version = update.to.clone().unwrap_or_default();
    let (whole, image) = (reference(update, &version), name(&update.image));
    let (registry, repository) = image.split_once('/').unwrap_or_default();
    let parts = [
        ("Name", whole.clone()),
        ("String", whole.clone()),
        ("Identifier", name(&version.digest.or(version.tag).unwrap_or_default())),
        ("Registry", registry.to_owned()),
        ("Repository", repository.to_owned()),
    ];
    let policy = [("Name", name(&update.alias)), ("Namespace", namespace.to_owned())];
    let policy = structure(format!("{namespace}/{}", name(&update.alias)), policy);
    structure(
        whole,
        parts.map(|(key, text)| (key, Value::from(text))).into_iter().chain([("Policy", policy)]),
    )
}

fn written_name(update: &Update) -> String {
    name(update.setting("image-as-written").unwrap_or(&update.image))
}

fn reference(update: &Update, Version { tag, digest, .. }: &Version) -> String {
    let parts =
        [(':', tag), ('@', digest)].map(|(mark, it)| it.as_ref().map(|it| format!("{mark}{}", name(it))));
    [written_name(update)].into_iter().chain(parts.into_iter().flatten()).collect()
}

/// A map whose keys are the updates' resources.
fn by_object(updates: &[&Update], each: &dyn Fn(&[&Update]) -> Value) -> Value {
    let mut grouped = BTreeMap::<_, Vec<_>>::new();
    for update in updates {
        grouped.entry(update.resource.clone().unwrap_or_default()).or_default().push(*update);
    }
    let mut map = Map::default();
    for (id, updates) in grouped {
        let parts = [id.api_version, id.kind, id.name, id.namespace.unwrap_or_default()].map(|it| name(&it));
        let [api_version, kind, name, namespace] = parts;
        let key = format!("{{{{{{{api_version} {kind}}} {{{name} {namespace}}}}}}}");
        let parts = [("APIVersion", api_version), ("Kind", kind), ("Name", name), ("Namespace", namespace)];
        map.struct_keys.insert(key.clone(), structure(key.clone(), parts));
        map.entries.insert(key, each(&updates));
    }
    map.into()
}

fn distinct(values: impl Iterator<Item = Value>) -> Value {
    values.map(|value| (value.to_string(), value)).collect::<BTreeMap<_, _>>().into_values().collect()
}

fn structure<'a>(printed: String, parts: impl IntoIterator<Item = (&'a str, impl Into<Value>)>) -> Value {
    let entries = parts.into_iter().map(|(key, text)| (key.to_owned(), text.into())).collect();
    Map { entries, printed: Some(printed), ..Map::default() }.into()
}

fn fields<'a>(entries: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let entries = entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
    Map { entries, ..Map::default() }.into()
}

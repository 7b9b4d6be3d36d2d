//! Commit messages and branch names, from Go templates with Argo CD Image Updater's variables.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::json;
use tagwright::{DependencyType, Update, Version};
use tagwright_facts::{Answer, Failure};
use tagwright_syntax::Code;
use tagwright_template::{Options, Value, unknown};

use crate::hash::sha256;
use crate::remote::refs::is_branch_name;

const DEFAULT_MESSAGE: &str = "build: automatic update of {{ .AppName }}

{{ range .AppChanges -}}
updates {{ .Type }} {{ .Image }} tag '{{ .OldTag }}' to '{{ .NewTag }}'
{{- if ne .AppName $.AppName }} in {{ .AppName }}{{ end }}
{{ end }}";

const MAX_BRANCH_BYTES: usize = 255;
const MAX_VALUE_CHARS: usize = 500;
/// Past this many, Applications are counted and not named.
const MAX_NAMED: usize = 3;

/// One update, in text that cannot end a line. Names cannot mention, close or skip anything either.
pub(crate) struct Change {
    pub(crate) application: String,
    pub(crate) alias: String,
    /// With its registry.
    pub(crate) image: String,
    pub(crate) old: String,
    pub(crate) new: String,
    kind: DependencyType,
    reason: String,
    namespace: String,
    labels: BTreeMap<String, String>,
}

impl Change {
    pub(crate) fn of(update: &Update) -> Self {
        let resource = update.resource.clone().unwrap_or_default();
        let version = |version: &Option<Version>| {
            let Version { tag, digest, .. } = version.clone().unwrap_or_default();
            let parts: Vec<_> = tag.iter().chain(&digest).map(|part| name(part)).collect();
            parts.join("@")
        };
        Self {
            // A values file or a kustomization has no name of its own.
            application: name(if resource.name.is_empty() { &update.alias } else { &resource.name }),
            kind: update.kind,
            alias: name(&update.alias),
            image: name(&update.image),
            old: version(&update.from),
            new: version(&update.to),
            reason: line(&update.reason),
            namespace: name(&resource.namespace.unwrap_or_default()),
            labels: update.labels().map(|(key, value)| (line(key), line(value))).collect(),
        }
    }

    pub(crate) fn example() -> Self {
        Self {
            application: "shop".into(),
            kind: DependencyType::Image,
            alias: "api".into(),
            image: "registry.example/shop/api".into(),
            old: "1.0.0".into(),
            new: "1.1.0".into(),
            reason: "the highest version".into(),
            namespace: "argocd".into(),
            labels: BTreeMap::new(),
        }
    }

    fn path(&self) -> &str {
        let name = self.image.rsplit("://").next().unwrap_or(&self.image);
        name.split_once('/').map_or(name, |(_, path)| path)
    }

    /// Old and new. As in Image Updater, a tag with a digest shows as the digest alone.
    fn tags(&self) -> [&str; 2] {
        [&self.old, &self.new].map(|version| version.rsplit('@').next().unwrap_or(version))
    }
}

/// A commit's message, without trailers. None: the default template.
pub(crate) fn message(template: Option<&str>, changes: &[Change]) -> Answer<String> {
    let variables = |change: &Change, application: &str| {
        let [old, new] = change.tags();
        json!({"Image": change.path(), "OldTag": old, "NewTag": new, "Labels": change.labels, "Type": change.kind,
               "AppName": application, "Alias": change.alias, "Reason": change.reason})
    };
    // The default message has one row for each step, and a template gets one for each step of an Application.
    let (mut rows, mut known) = (Vec::<Vec<&Change>>::new(), HashMap::new());
    for change in changes {
        let apart = template.map(|_| (&change.application, &change.alias));
        let index = *known.entry((change.path(), change.tags(), apart)).or_insert(rows.len());
        match rows.get_mut(index) {
            Some(row) => row.push(change),
            None => rows.push(vec![change]),
        }
    }
    let row = |alike: &Vec<&Change>| Some(variables(alike.first()?, &applications(alike.iter().copied())));
    let data = json!({"AppName": applications(changes), "AppChanges": rows.iter().filter_map(row).collect::<Vec<_>>()});
    render_message(template.unwrap_or(DEFAULT_MESSAGE), &Value::from_json(&data, &|_| None))
}

fn applications<'a>(changes: impl IntoIterator<Item = &'a Change>) -> String {
    let names =
        Vec::from_iter(changes.into_iter().map(|change| &*change.application).collect::<BTreeSet<_>>());
    if names.len() > MAX_NAMED { format!("{} applications", names.len()) } else { names.join(", ") }
}

pub(super) fn render_message(template: &str, data: &Value) -> Answer<String> {
    let unusable = |why: String| Failure::new(Code::CommitFailed, format!("the message template {why}"));
    let text = render(template, data).map_err(unusable)?;
    match text.trim() {
        "" => Err(unusable("gives an empty message".into())),
        text => Ok(text.to_owned()),
    }
}

/// The branch that the changes of one Application are pushed to.
pub(crate) fn branch(template: &str, changes: &[Change]) -> Answer<String> {
    let variables = |change: &Change| {
        let [old, new] = change.tags().map(|tag| tag.replace(':', "-"));
        json!({"Name": change.path(), "Alias": change.alias, "OldTag": old, "NewTag": new})
    };
    let hashed: String = changes.iter().map(|it| format!("{}-{},", it.path(), it.tags().join("-"))).collect();
    let data = json!({
        "Images": changes.iter().map(variables).collect::<Vec<_>>(),
        "SHA256": sha256(hashed.as_bytes()),
        "AppName": changes.first().map(|change| &change.application),
        "AppNamespace": changes.first().map(|change| &change.namespace),
    });
    let invalid = |why: String| {
        Failure::lasting(Code::InvalidRule, format!("the push branch of `git-branch` {why}"))
            .help("write `BASE:PUSH`, as in `main:images-{{.SHA256}}`")
    };
    let text = render(template, &Value::from_json(&data, &|_| None)).map_err(invalid)?;
    let text = text.trim();
    let name = text.strip_prefix("refs/heads/").unwrap_or(text);
    let name = name.get(..name.floor_char_boundary(MAX_BRANCH_BYTES)).unwrap_or(name);
    if is_branch_name(name) { Ok(name.to_owned()) } else { Err(invalid(format!("cannot be named `{name}`"))) }
}

fn render(template: &str, data: &Value) -> Result<String, String> {
    let options = Options { strict: false, parse_yaml: |_| None };
    let text = tagwright_template::render(template, data, options)
        .map_err(|error| format!("does not work: {error}"))?;
    match unknown::first(&text) {
        Some(what) => Err(format!("uses {what}, which is not supported")),
        None => Ok(text),
    }
}

pub(super) fn name(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-+/:".contains(c);
    text.chars().take(MAX_VALUE_CHARS).map(|c| if is_plain(c) { c } else { '_' }).collect()
}

pub(super) fn line(text: &str) -> String {
    // The brackets are how the template engine marks what it cannot compute.
    let is_special = |c: char| c.is_control() || c.is_whitespace() || "⟦⟧".contains(c);
    text.chars().take(MAX_VALUE_CHARS).map(|c| if is_special(c) { ' ' } else { c }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_message_is_image_updaters() {
        let want = "build: automatic update of shop\n\nupdates image shop/api tag '1.0.0' to '1.1.0'";
        assert_eq!(message(None, &[Change::example()]).unwrap(), want);
    }

    #[test]
    fn one_step_is_one_row() {
        let of = |application: &str| Change { application: application.into(), ..Change::example() };
        let chart = Change {
            image: "https://charts.example/queue".into(),
            kind: DependencyType::Chart,
            ..of("shop")
        };
        let want = "build: automatic update of cart, shop\n\n\
                    updates image shop/api tag '1.0.0' to '1.1.0'\n\
                    updates chart queue tag '1.0.0' to '1.1.0' in shop";
        assert_eq!(message(None, &[of("shop"), of("cart"), of("shop"), chart]).unwrap(), want);
    }

    #[test]
    fn a_digest_can_be_part_of_a_branch() {
        let change = Change { new: "dev@sha256:ab".into(), ..Change::example() };
        let template = "up{{range .Images}}-{{.Name}}-{{.Alias}}-{{.NewTag}}{{end}}";
        assert_eq!(branch(template, &[change]).unwrap(), "up-shop/api-api-sha256-ab");
    }

    #[test]
    fn the_hash_is_image_updaters() {
        assert_eq!(branch("{{.SHA256}}", &[Change::example()]).unwrap(), sha256(b"shop/api-1.0.0-1.1.0,"));
    }

    #[test]
    fn a_branch_is_cut_and_checked() {
        assert_eq!(branch(&"a".repeat(300), &[]).unwrap().len(), 255);
        for template in ["--force", "a:b", "a b", "a..b", "x.lock", "HEAD", "{{", "{{if false}}a{{end}}"] {
            assert_eq!(
                branch(template, &[Change::example()]).unwrap_err().code,
                "invalid-rule",
                "{template}"
            );
        }
    }

    #[test]
    fn foreign_text_stays_on_its_line() {
        assert_eq!(name("a\n[skip ci] @all #1"), "a__skip_ci___all__1");
        assert_eq!(line("a\r\nSigned-off-by: b\u{2028}c"), "a  Signed-off-by: b c");
    }
}

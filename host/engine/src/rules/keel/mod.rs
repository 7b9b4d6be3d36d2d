//! Rules from Keel's annotations and labels: one for each container.

pub(super) mod values;

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;
use tagwright_facts::spelling::did_you_mean;
use tagwright_syntax::Code;
use tagwright_syntax::pointer;

use super::field::Field;
use super::help::Dialect;
use super::image_list::Item;
use super::{Candidate, Draft, Patterns, Setting, filter};
use crate::documents::Resource;
use crate::problem::{Finding, Problem};

const POLICY: &str = "keel.sh/policy";
/// Keel still obeys the key that it had at first.
const OLD_POLICY: &str = "keel.observer/policy";
pub(crate) const POLICY_KEYS: [&str; 2] = [POLICY, OLD_POLICY];
const POD_SPECS: [&str; 3] = ["/spec", "/spec/template/spec", "/spec/jobTemplate/spec/template/spec"];
const PREFIX: &str = "keel.sh/";
const POLICIES: [&str; 8] = ["major", "minor", "patch", "all", "force", "never", "glob:", "regexp:"];
const KEYS: [&str; 16] = [
    "policy",
    "approvalDeadline",
    "approvals",
    "digest",
    "imagePullSecret",
    "imageVolumes",
    "initContainers",
    "match-tag",
    "matchPreRelease",
    "matchTag",
    "monitorContainers",
    "notify",
    "pollSchedule",
    "releaseNotes",
    "trigger",
    "update-time",
];
/// What a writer puts before the name of an init container.
const INIT: &str = "init:";

/// Whether a resource has a policy of its own, and not one that its controller copied to it.
pub(super) fn applies_to(resource: &Resource) -> bool {
    let metadata = &resource.metadata;
    let has = |key: &&str| metadata.annotations.contains_key(*key) || metadata.labels.contains_key(*key);
    POLICY_KEYS.iter().any(has) && !resource.is_copy()
}

pub(super) fn drafts(
    candidate: &Candidate<'_>,
    patterns: &Patterns,
    findings: &mut Vec<Finding>,
) -> Vec<Draft> {
    let keel = Keel::of(candidate);
    let Some(policy) = keel.get("policy") else { return Vec::new() };
    let common = keel.common(candidate.metadata.id.namespace.as_deref(), findings);
    let pod_secrets = pod_secrets(candidate);
    let monitored = keel.get("monitorContainers").map(|field| {
        patterns.regex(field.text()?).map_err(|help| field.invalid("is no regular expression", help))
    });
    let mut drafts = Vec::new();
    for (container, reference) in candidate.images {
        let name = container.strip_prefix(INIT).unwrap_or(container);
        let is_left_out = container.starts_with(INIT) && !keel.is_true("initContainers")
            || matches!(&monitored, Some(Ok(pattern)) if !pattern.is_match(name.as_bytes()));
        if is_left_out {
            continue;
        }
        let image = Item::parse(reference);
        // A digest alone names no tag; a name alone means `latest`.
        let running = image.constraint.unwrap_or(if reference.contains('@') { "" } else { "latest" });
        let mut draft = Draft { dialect: Dialect::Keel, ..Draft::new(name, image.name, policy.origin()) };
        draft.settings.push(policy.says("container", container));
        draft.take(monitored.clone().transpose().and(common.clone()));
        draft.pod_secrets.clone_from(&pod_secrets);
        keel.choose(policy, running, &mut draft);
        drafts.push(draft);
    }
    // Charts stamp their labels on Services too.
    if drafts.is_empty()
        && (!candidate.images.is_empty() || candidate.metadata.annotations.contains_key(POLICY))
    {
        let message = format!("`{POLICY}` applies to no container of {}", candidate.metadata.id);
        let help = "put it on a workload, and check `keel.sh/monitorContainers`";
        findings.push(Problem::new(Code::RuleUnused, message).help(help).at(policy.origin()).warning());
    }
    drafts
}

/// The `imagePullSecrets` of a workload's pods.
fn pod_secrets(Candidate { document, root, metadata, .. }: &Candidate<'_>) -> Vec<String> {
    let read = |spec: &&str| {
        Some(document.as_ref()?.get(&format!("{}{spec}/imagePullSecrets", root.pointer), &[]).ok()??.value)
    };
    let (secrets, namespace) = (POD_SPECS.iter().find_map(read), metadata.id.namespace.as_deref());
    let names = secrets.iter().filter_map(Value::as_array).flatten().filter_map(|it| it["name"].as_str());
    names.map(|name| format!("{}/{name}", namespace.unwrap_or("default"))).collect()
}

/// Whether Keel's version policies move on from this tag.
fn is_base(tag: &str) -> bool {
    static BASE: LazyLock<Result<Regex, String>> =
        LazyLock::new(|| filter::compile(r"^(latest|v?\d+(\.\d+){0,2}(-.+)?)$"));
    BASE.as_ref().is_ok_and(|base| base.is_match(tag.as_bytes()))
}

/// The fields of a `keel` block, or a resource's `keel.sh/` keys: its annotations, which win, and then its labels.
struct Keel<'a>(Vec<Field<'a>>);

impl<'a> Keel<'a> {
    fn of(Candidate { metadata, root, .. }: &Candidate<'a>) -> Self {
        let mut fields = Vec::new();
        for (at, map) in
            [("/metadata/annotations", &metadata.annotations), ("/metadata/labels", &metadata.labels)]
        {
            let field = |(name, value): (&'a String, &'a Value)| Field {
                value,
                location: root.descend(&pointer::join(at, name)),
                name,
            };
            fields.extend(map.iter().filter(|(name, _)| name.starts_with(PREFIX)).map(field));
            fields.extend(map.iter().filter(|(name, _)| *name == OLD_POLICY).map(field));
        }
        Self(fields)
    }

    fn get(&self, key: &str) -> Option<&Field<'a>> {
        self.0.iter().find(|field| is_key(field, key))
    }

    fn is_true(&self, key: &str) -> bool {
        self.get(key).is_some_and(|field| field.text() == Ok("true"))
    }

    /// The settings that all containers share.
    fn common(&self, namespace: Option<&str>, findings: &mut Vec<Finding>) -> Result<Vec<Setting>, Problem> {
        for stray in self.0.iter().filter(|field| !KEYS.iter().any(|key| is_key(field, key))) {
            let name = stray.name.trim_start_matches(PREFIX);
            Field { name, ..stray.clone() }.unknown(KEYS.into_iter(), findings)?;
        }
        if let Some(volumes) = self.get("imageVolumes")
            && self.is_true("imageVolumes")
        {
            let problem =
                Problem::new(Code::UnknownSetting, "the images of volumes are not updated for Keel")
                    .help("list each in `tagwright.dev/image-list`, with its `path`");
            findings.push(problem.at(volumes.origin()).warning());
        }
        if let Some(approvals) = self.get("approvals") {
            match approvals.text()?.parse::<u64>() {
                Ok(0) => {}
                Ok(_) => return Err(approvals.unsupported()),
                Err(_) => return Err(approvals.invalid("is not a number", "write \"0\", or remove it")),
            }
        }
        let Some(secret) = self.get("imagePullSecret") else { return Ok(Vec::new()) };
        Ok(vec![secret.pull_secret(namespace)?])
    }

    /// Has a draft choose as the policy would.
    fn choose(&self, policy: &Field<'_>, running: &str, draft: &mut Draft) {
        draft.take(self.choice(policy, running));
        if matches!(policy.text(), Ok("major" | "minor" | "patch" | "all")) && !is_base(running) {
            let message =
                format!("Keel's policy counts from the running version, and {} has none", draft.name);
            let help = "deploy a version once, or use the policy `force`";
            draft.fault.get_or_insert(Problem::new(Code::NoCandidate, message).help(help).held());
        }
    }

    /// The settings that choose a tag as the policy would, from the running one.
    fn choice(&self, policy: &Field<'_>, running: &str) -> Result<Vec<Setting>, Problem> {
        let says =
            |pairs: &[(&str, &str)]| pairs.iter().map(|(key, value)| policy.says(key, value)).collect();
        let by_name = |pattern: &str, extract| {
            let allowed = format!("regexp:{pattern}");
            says(&[("update-strategy", "alphabetical"), ("allow-tags", &allowed), ("extract", extract)])
        };
        let text = policy.text()?;
        Ok(match (text, text.split_once(':')) {
            ("major" | "minor" | "patch", _) => {
                let keeps_suffix = self.get("matchPreRelease").is_none() || self.is_true("matchPreRelease");
                let prerelease = if keeps_suffix && running != "latest" { "same" } else { "any" };
                says(&[("option.bump", text), ("option.prerelease", prerelease), ("option.min-parts", "2")])
            }
            ("all", _) => says(&[("option.prerelease", "any")]),
            ("force", _)
                if self.is_true(if self.get("matchTag").is_some() { "matchTag" } else { "match-tag" }) =>
            {
                says(&[("update-strategy", "digest"), ("constraint", running)])
            }
            ("force", _) => says(&[("option.prerelease", "any"), ("option.fallback", "name")]),
            ("never" | "", _) => says(&[("paused", "true")]),
            (_, Some(("glob", glob))) => {
                // Only `*` is special. The running tag passes too, so that it bars every lesser one.
                let glob: Vec<_> = glob.split('*').map(regex::escape).collect();
                by_name(&format!("^({}|{})$", glob.join(".*"), regex::escape(running)), "")
            }
            (_, Some(("regexp", pattern))) => {
                let compares = ["(?P<compare>", "(?<compare>"].iter().any(|group| pattern.contains(group));
                by_name(pattern, if compares { "${compare}" } else { "" })
            }
            _ => {
                let help =
                    did_you_mean(text, POLICIES.into_iter(), "write one of Keel's policies, such as `minor`");
                return Err(policy.invalid(&format!("cannot be `{text}`"), help));
            }
        })
    }
}

/// Keel reads several of its keys in any case.
fn is_key(field: &Field<'_>, key: &str) -> bool {
    field.name.rsplit('/').next().is_some_and(|name| name.eq_ignore_ascii_case(key))
}

//! The `functionConfig`: values for flags, or rules.

use std::collections::BTreeSet;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Map, Value};
use tagwright::{Failure, Input, Options, Plan};
use tagwright_kube::kubernetes_name;
use tagwright_syntax::Code;
use tagwright_yaml::as_document;

use super::list::{Item, ResourceList};
use crate::flags::Shared;

/// What the plan calls the rules.
const NAME: &str = "functionConfig";

/// The other flags decide what is trusted, which is not up to a file among the manifests.
const FLAGS: [&str; 3] = ["argocd-namespace", "now", "tags"];

pub(super) enum Config<'a> {
    Flags(Option<&'a Map<String, Value>>),
    Rules(&'a Value),
}

impl<'a> Config<'a> {
    pub(super) fn of(list: &'a ResourceList) -> Result<Self> {
        let config = &list.config;
        if matches!(config["kind"].as_str(), Some("ImageRule" | "ImageUpdater")) {
            return Ok(Self::Rules(config));
        }
        // Any kind will do to carry kustomize's annotation, so both usual places are read.
        match config.get("data").or(config.get("spec")).unwrap_or(&Value::Null) {
            Value::Null => Ok(Self::Flags(None)),
            Value::Object(flags) => Ok(Self::Flags(Some(flags))),
            _ => bail!("the functionConfig's `data` or `spec` must be a map, such as `tags: tags.yaml`"),
        }
    }

    /// Sets the flags that the command line left at their defaults.
    pub(super) fn fill(&self, shared: &mut Shared) -> Result<()> {
        if let Some(file) = self.flag("tags")? {
            shared.registry.tags.get_or_insert_with(|| file.into());
        }
        if let Some(now) = self.flag("now")? {
            shared.registry.now.get_or_insert(now.parse().context("the functionConfig's `now` is no time")?);
        }
        if let Some(namespace) = self.flag("argocd-namespace")?
            && shared.argocd_namespace == Options::default().argocd_namespace
        {
            shared.argocd_namespace = kubernetes_name(namespace)
                .map_err(|why| anyhow!("the functionConfig's `argocd-namespace` cannot be used: {why}"))?;
        }
        Ok(())
    }

    pub(super) fn ignored(&self) -> impl Iterator<Item = Failure> {
        let unknown =
            self.flags().into_iter().flat_map(Map::keys).filter(|key| !FLAGS.contains(&key.as_str()));
        unknown.map(|key| {
            Failure::lasting(Code::UnknownSetting, format!("the functionConfig's `{key}` has no effect"))
                .help(format!(
                    "it may set {}; give other flags as arguments, and rules as an ImageRule",
                    FLAGS.join(", ")
                ))
        })
    }

    /// A rule reaches only its own namespace. One that names none is meant for the whole pipeline, and
    /// so is repeated for each namespace in it.
    pub(super) fn rules(&self, list: &ResourceList) -> Result<Option<Input>> {
        let Self::Rules(rule) = *self else { return Ok(None) };
        let own = Item { kind: rule["kind"].clone(), metadata: rule["metadata"].clone() };
        let namespaces: BTreeSet<_> = match own.namespace() {
            Some(namespace) => [Some(namespace)].into(),
            None => list.items.iter().map(Item::namespace).collect(),
        };
        // kpt passes the configuration among the items too.
        let is_item = |namespace: &Option<&str>| {
            list.items.iter().any(|item| {
                item.kind == own.kind
                    && item.metadata["name"] == own.metadata["name"]
                    && item.namespace() == *namespace
            })
        };
        let copy = |namespace: Option<&str>| {
            let mut copy = rule.clone();
            if let Some((metadata, namespace)) = copy["metadata"].as_object_mut().zip(namespace) {
                metadata.insert("namespace".to_owned(), namespace.into());
            }
            as_document(&copy)
        };
        let text: String = namespaces.into_iter().filter(|namespace| !is_item(namespace)).map(copy).collect();
        Ok(Some(Input::parse(NAME, &text)?))
    }

    /// A repeated rule is in use if it is in any namespace.
    pub(super) fn excuse_idle_copies(&self, plan: &mut Plan) {
        let Self::Rules(rule) = *self else { return };
        let mut in_use = plan.updates.iter().filter_map(|update| update.rule_resource());
        if in_use.any(|id| rule["kind"] == *id.kind && rule["metadata"]["name"] == *id.name) {
            plan.diagnostics
                .retain(|found| found.code != Code::RuleUnused || found.file.as_deref() != Some(NAME));
        }
    }

    fn flags(&self) -> Option<&'a Map<String, Value>> {
        match self {
            Self::Flags(flags) => *flags,
            Self::Rules(_) => None,
        }
    }

    fn flag(&self, key: &str) -> Result<Option<&'a str>> {
        let value = self.flags().and_then(|flags| flags.get(key));
        value
            .map(|value| {
                value
                    .as_str()
                    .with_context(|| format!("the functionConfig's `{key}` must be text, as after --{key}"))
            })
            .transpose()
    }
}

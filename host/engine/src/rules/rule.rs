//! One configured image, checked.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::SignedDuration;
use tagwright_facts::{Image, RepoPath};
use tagwright_syntax::Reference;

use super::help::Dialect;
use super::{Draft, Filter, OtherRules, Patterns, Setting, filter, keys, values};
use crate::documents::Spot;
use crate::grants::Tenant;
use crate::plan::Provenance;
use crate::problem::{Problem, Stop};
use crate::{Automation, Delivery, Options, ResourceId};

/// Of a value, in a message.
const QUOTED_CHARS: usize = 200;

#[derive(Clone)]
pub(crate) struct Rule {
    pub(crate) alias: String,
    pub(crate) image: Image,
    pub(crate) origin: Option<Spot>,
    /// Set if it cannot work. What could be read of it is still filled in.
    pub(crate) fault: Option<Stop>,
    /// None: the operator.
    pub(crate) tenant: Option<Arc<Tenant>>,
    /// As in [`RepoPath::method`](crate::RepoPath::method).
    pub(crate) git_method: Option<String>,
    pub(crate) filter: Filter,
    pub(crate) min_age: Option<SignedDuration>,
    pub(crate) any_platform: Vec<String>,
    pub(crate) every_platform: Vec<String>,
    pub(crate) marks: Vec<(String, String)>,
    pub(crate) pins_once: bool,
    /// The rule resource that it came from.
    pub(crate) resource: Option<ResourceId>,
    /// Whether another rule of its subject follows another tag of the same image.
    pub(crate) shares_image: bool,
    pub(crate) others: OtherRules,
    automation: Option<Arc<Automation>>,
    dialect: Dialect,
    settings: BTreeMap<String, Setting>,
}

impl Rule {
    pub(crate) fn new(draft: Draft, patterns: &Patterns, options: &Options) -> Self {
        let Draft {
            alias,
            name,
            settings: given,
            origin,
            fault,
            dialect,
            resource,
            marks,
            exclusions,
            pins_once,
            is_wide,
            automation,
            pod_secrets,
        } = draft;
        let mut settings = BTreeMap::new();
        // As in Image Updater, an empty value leaves a weaker one in force, except to ignore nothing.
        for setting in
            given.into_iter().filter(|setting| !setting.value.is_empty() || setting.key == "ignore-tags")
        {
            settings.insert(setting.key.clone(), setting);
        }
        if let Some(old_name) = settings.remove("tag-match") {
            settings.entry("allow-tags".to_owned()).or_insert(old_name);
        }
        let mut rule = Self {
            alias,
            image: Image::new(&name),
            origin,
            fault: None,
            tenant: None,
            git_method: None,
            filter: Filter::default(),
            min_age: None,
            any_platform: Vec::new(),
            every_platform: Vec::new(),
            marks,
            pins_once,
            shares_image: false,
            others: OtherRules::default(),
            automation,
            dialect,
            resource,
            settings,
        };
        let checked = rule.read_name(&name).and_then(|()| rule.read_settings(patterns, options));
        let checked = checked.and_then(|()| rule.read_exclusions(&exclusions, patterns));
        rule.image.pod_secrets = pod_secrets;
        rule.derive("image-as-written", &name);
        if is_wide {
            rule.derive("is-wide", "true");
        }
        rule.fault = fault.or(checked.err().map(Problem::refused));
        rule
    }

    /// Has a writer survey a resource. `written` is how a file that it may share was read, whose login
    /// serves within one grant.
    pub(crate) fn survey(
        written: Option<&RepoPath>,
        tenant: Option<&Arc<Tenant>>,
        options: &Options,
    ) -> Self {
        let mut rule = Self::new(Draft::new("", "survey", None), &Patterns::default(), options);
        rule.derive("is-survey", "true");
        rule.tenant = tenant.cloned();
        if let Some(path) = written.filter(|path| path.grant.as_ref() == tenant.map(|tenant| &tenant.id)) {
            rule.derive("git-repository", &path.url);
            rule.git_method.clone_from(&path.method);
        }
        rule
    }

    pub(crate) fn get(&self, key: &str) -> Option<&str> {
        self.settings.get(key).map(|setting| setting.value.as_str())
    }

    pub(crate) fn is_on(&self, key: &str) -> bool {
        self.get(key) == Some("true")
    }

    pub(crate) fn origin_of(&self, key: &str) -> Option<&Spot> {
        self.settings.get(key)?.origin.as_ref()
    }

    pub(crate) fn strategy(&self) -> String {
        match self.get("update-strategy").unwrap_or("auto").to_ascii_lowercase().as_str() {
            "name" => "alphabetical".to_owned(),
            "latest" => "newest-build".to_owned(),
            name => name.to_owned(),
        }
    }

    /// Obeys or refuses a constraint that the strategy does not read.
    pub(crate) fn filter_by_constraint(&mut self) -> Result<(), Problem> {
        let glob = self.parse("constraint", |text| values::unread_constraint(text, &self.strategy()))?;
        self.filter.only = glob.flatten();
        Ok(())
    }

    /// The NAME of each `option.NAME`.
    pub(crate) fn options(&self) -> impl Iterator<Item = &str> {
        self.settings.keys().filter_map(|key| key.strip_prefix(keys::OPTION))
    }

    /// The annotation that sets `key` for this image alone.
    pub(crate) fn annotation(&self, key: &str) -> String {
        format!("tagwright.dev/{}.{key}", self.alias.replace('/', "_"))
    }

    /// Help that names annotations, in the terms of where this rule was written.
    pub(crate) fn help(&self, help: &str) -> String {
        self.dialect.translate(help, &self.annotation(""))
    }

    pub(crate) fn settings_for_policies(&self) -> Vec<(String, String)> {
        let shown = self.settings.iter().filter(|(key, _)| *key != "pull-secret");
        shown.map(|(key, setting)| (key.clone(), setting.value.clone())).collect()
    }

    pub(crate) fn provenance(&self) -> Provenance {
        let (settings, rule_resource) = (self.settings_for_policies(), self.resource.clone());
        let marked_parts = self.marks.iter().map(|(_, part)| part.clone()).collect();
        let automation = self.automation.clone();
        Provenance { settings, rule_resource, automation, marked_parts, ..Provenance::default() }
    }

    /// Sets what only the host may set.
    fn derive(&mut self, key: &str, value: &str) {
        self.settings.insert(key.to_owned(), Setting::new(key, value, None));
    }

    fn read_name(&mut self, name: &str) -> Result<(), Problem> {
        let invalid = |why: &dyn std::fmt::Display| {
            Problem::new("invalid-rule", format!("`{name}` is not an image's name: {why}"))
                .help("write `ALIAS=REGISTRY/NAME:CONSTRAINT`, with commas between images")
        };
        let reference = Reference::parse(name).map_err(|why| invalid(&why))?;
        if reference.name() != name {
            return Err(invalid(&"it has a tag or a digest"));
        }
        self.image = Image::new(reference.normalized());
        self.image.unqualified = reference.host().is_none();
        Ok(())
    }

    fn read_settings(&mut self, patterns: &Patterns, options: &Options) -> Result<(), Problem> {
        let unsupported = self.settings.keys().find(|key| keys::promises_assurance(key)).cloned();
        self.settings.retain(|key, _| keys::is_known(key) || Some(key) == unsupported.as_ref());
        if let Some(key) = unsupported {
            return Err(keys::unsupported(&key).setting(&key));
        }
        self.check_pull_request(options)?;
        for key in keys::SWITCHES {
            if let (Some(is_on), Some(setting)) =
                (self.parse(key, values::switch)?, self.settings.get_mut(key))
            {
                setting.value = is_on.to_string();
            }
        }
        self.parse("write-back-method", values::write_back_method)?;
        self.git_method = self.get("write-back-method").filter(|it| it.starts_with("git")).map(str::to_owned);
        self.filter.allow = self.parse("allow-tags", |text| patterns.allow(text))?.flatten();
        self.filter.ignore = self.parse("ignore-tags", filter::ignore)?.unwrap_or_default();
        self.filter.extract = self.parse("extract", |text| self.filter.template(text))?;
        self.min_age = self.parse("min-age", values::duration)?.filter(|age| !age.is_zero());
        self.any_platform = self.parse("platforms", values::platforms)?.unwrap_or_default();
        self.every_platform = self.parse("require-platforms", values::platforms)?.unwrap_or_default();
        self.image.credential = self.credential(options)?;
        Ok(())
    }

    fn read_exclusions(&mut self, exclusions: &[Setting], patterns: &Patterns) -> Result<(), Problem> {
        for Setting { key, value, origin } in exclusions {
            let invalid = |help| {
                Problem::new("invalid-rule", format!("`{key}` cannot hold `{value}`"))
                    .help(help)
                    .at(origin.clone())
            };
            self.filter.exclude.push(patterns.regex(value).map_err(invalid)?);
        }
        Ok(())
    }

    fn check_pull_request(&self, options: &Options) -> Result<(), Problem> {
        const KEY: &str = "pull-request";
        let goes_to_git = options.delivery == Delivery::Files
            || self.get("write-back-method").is_some_and(|method| method.starts_with("git"));
        let (why, help) = match self.get(KEY) {
            None => return Ok(()),
            Some(_) if !options.pull_requests => {
                ("this run opens none", "use a command that opens pull requests, or remove it")
            }
            Some(_) if !goes_to_git => {
                ("it would be written to the cluster", "set the write-back method `git`")
            }
            Some(_) => return self.parse(KEY, values::forge).map(drop),
        };
        let message = format!("the change is to be reviewed in a pull request, but {why}");
        Err(Problem::new("unsupported-setting", message).help(help).setting(KEY))
    }

    fn parse<T>(
        &self,
        key: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Problem> {
        let Some(text) = self.get(key) else { return Ok(None) };
        let invalid = |help| {
            let cut = if text.chars().count() > QUOTED_CHARS { "…" } else { "" };
            let message = format!("`{key}` cannot be `{text:.QUOTED_CHARS$}{cut}`");
            Problem::new("invalid-rule", message).help(help).setting(key)
        };
        parse(text).map(Some).map_err(invalid)
    }

    /// The value is never quoted, since people paste passwords here by mistake.
    fn credential(&self, options: &Options) -> Result<Option<String>, Problem> {
        let Some(text) = self.get("pull-secret") else { return Ok(None) };
        let problem = match values::is_local_credential(text) {
            Some(false) => return Ok(Some(text.to_owned())),
            Some(true) if options.allow_local_credentials => return Ok(Some(text.to_owned())),
            Some(true) => Problem::new("credential-denied", "`pull-secret` would read the environment or run a program")
                .help("if you trust every manifest of this run, pass --allow-local-credentials"),
            None => Problem::new("invalid-rule", "`pull-secret` does not name a secret")
                .help("write `pullsecret:NAMESPACE/NAME`, `secret:NAMESPACE/NAME#FIELD`, `env:VARIABLE` or `ext:/PROGRAM`"),
        };
        Err(problem.setting("pull-secret"))
    }
}

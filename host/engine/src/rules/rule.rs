//! One configured image, checked.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::SignedDuration;
use tagwright_facts::render::{Package, Requester};
use tagwright_facts::{Image, RepoPath, Signer};
use tagwright_syntax::Code;
use tagwright_syntax::Reference;
use tagwright_syntax::credential::Credential;
use tagwright_syntax::settings::{Key, Owner};
use tagwright_syntax::write_back::{Branches, Method};

use super::help::Dialect;
use super::{Draft, Filter, OtherRules, Patterns, Setting, filter, keys, signer, values};
use crate::documents::Location;
use crate::grants::Tenant;
use crate::plan::Provenance;
use crate::problem::{Blame, Problem, Stop};
use crate::{Automation, Delivery, Options, ResourceId};

/// Of a value, in a message.
const QUOTED_CHARS: usize = 200;

#[derive(Clone)]
pub(crate) struct Rule {
    pub(crate) alias: String,
    pub(crate) image: Image,
    pub(crate) origin: Option<Location>,
    /// Set if it cannot work. What could be read of it is still filled in.
    pub(crate) fault: Option<Stop>,
    /// None: the operator.
    pub(crate) tenant: Option<Arc<Tenant>>,
    pub(crate) method: Method,
    credential: Option<Credential>,
    pub(crate) filter: Filter,
    pub(crate) min_age: Option<SignedDuration>,
    pub(crate) any_platform: Vec<String>,
    pub(crate) every_platform: Vec<String>,
    pub(crate) signer: Option<Signer>,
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
            is_listed,
            chart,
        } = draft;
        let (mut settings, empty_gate) = (BTreeMap::new(), empty_gate(&given));
        // As in Image Updater, an empty value leaves a weaker one in force, except to ignore nothing.
        for setting in
            given.into_iter().filter(|setting| !setting.value.is_empty() || setting.key == "ignore-tags")
        {
            settings.insert(setting.key.clone(), setting);
        }
        if let Some(old_name) = settings.remove(keys::TAG_MATCH) {
            settings.entry("allow-tags".to_owned()).or_insert(old_name);
        }
        let mut rule = Self {
            alias,
            image: Image::new(&name),
            origin,
            fault: None,
            tenant: None,
            method: Method::default(),
            credential: None,
            filter: Filter::default(),
            min_age: None,
            any_platform: Vec::new(),
            every_platform: Vec::new(),
            signer: None,
            marks,
            pins_once,
            shares_image: false,
            others: OtherRules::default(),
            automation,
            dialect,
            resource,
            settings,
        };
        if is_listed {
            rule.write_at_origin(options);
        }
        let named = match chart {
            Some((package, project)) => {
                rule.read_chart(package, project);
                Ok(())
            }
            None => rule.read_name(&name),
        };
        let checked =
            named.and_then(|()| rule.read_settings(patterns, options)).and(empty_gate.map_or(Ok(()), Err));
        let checked = checked.and_then(|()| rule.read_exclusions(&exclusions, patterns));
        rule.image.pod_secrets = pod_secrets;
        rule.derive(Key::ImageAsWritten, &name);
        for (key, is_on) in [(Key::IsListed, is_listed), (Key::IsChart, rule.image.chart.is_some())] {
            if is_on {
                rule.derive(key, "true");
            }
        }
        if is_wide {
            rule.derive(Key::IsWide, "true");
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
        rule.derive(Key::IsSurvey, "true");
        rule.tenant = tenant.cloned();
        if let Some(path) = written.filter(|path| path.grant.as_ref() == tenant.map(|tenant| &tenant.id)) {
            rule.derive(Key::GitRepository, &path.url);
            rule.method = path.method.as_deref().and_then(Method::parse).unwrap_or_default();
        }
        rule
    }

    /// Puts the rule under a tenant, before anything is asked on its behalf.
    pub(crate) fn bind(&mut self, tenant: &Arc<Tenant>) -> Result<(), Stop> {
        let logins = self.bind_logins(tenant);
        match &mut self.image.chart {
            Some(chart) => tenant.claim_chart(&self.image.name, Arc::make_mut(chart))?,
            None => tenant.check_image(&self.image.name)?,
        }
        logins
    }

    /// The same for all but what the rule is about.
    pub(crate) fn bind_logins(&mut self, tenant: &Arc<Tenant>) -> Result<(), Stop> {
        self.tenant = Some(Arc::clone(tenant));
        tenant.claim(&mut self.image);
        // A refused rule is still located, and must not read with a secret that it was not granted.
        let (method, credential) = (std::mem::take(&mut self.method), self.credential.take());
        if !matches!(method, Method::GitWithSecret(_)) {
            self.method = method.clone();
        }
        self.image.credential = None;
        self.set_credential(credential.map(|it| tenant.credential(it)).transpose()?);
        self.method = tenant.method(method)?;
        Ok(())
    }

    /// As in [`RepoPath::method`](crate::RepoPath::method).
    pub(crate) fn git_method(&self) -> Option<String> {
        self.method.is_git().then(|| self.method.to_string())
    }

    pub(crate) fn get(&self, key: Key) -> Option<&str> {
        self.settings.get(key.name()).map(|setting| setting.value.as_str())
    }

    pub(crate) fn is_chart(&self) -> bool {
        self.is_on(Key::IsChart)
    }

    /// Gives the resource's namespace to each Secret that is named without one.
    pub(crate) fn place_in(&mut self, namespace: &str) {
        if let Method::GitWithSecret(secret) = &mut self.method {
            secret.default_to(namespace);
        }
        let secret = self.image.chart.as_mut().and_then(|chart| Arc::make_mut(chart).0.secret.as_mut());
        if let Some(secret) = secret.filter(|it| !it.contains('/')) {
            *secret = format!("{namespace}/{secret}");
        }
    }

    pub(crate) fn is_on(&self, key: Key) -> bool {
        self.get(key) == Some("true")
    }

    /// The hold on a rule that is switched off.
    pub(crate) fn pause(&self) -> Option<Stop> {
        let problem = || Problem::new(Code::Paused, "updates are paused").help(self.dialect.how_to_resume());
        self.is_on(Key::Paused).then(|| problem().setting(Key::Paused.name()).held())
    }

    pub(crate) fn origin_of(&self, key: &str) -> Option<&Location> {
        self.settings.get(key)?.origin.as_ref()
    }

    /// The same settings for the image or chart of another rule, with that one's login.
    pub(crate) fn about(mut self, other: &Self) -> Self {
        self.image = other.image.clone();
        for key in [Key::ImageAsWritten, Key::IsChart] {
            other.get(key).into_iter().for_each(|value| self.derive(key, value));
        }
        self
    }

    pub(crate) fn setting_origins(&self) -> impl Iterator<Item = &Location> {
        self.settings.values().flat_map(|it| &it.origin)
    }

    /// Gives a problem with one of its settings that setting's place, so that another rule can report it.
    pub(crate) fn point_at_setting(&self, problem: &mut Problem) {
        if let Blame::Setting(key) = &problem.blame
            && let Some(location) = self.origin_of(key)
        {
            problem.blame = Blame::At(Box::new(location.clone()));
        }
    }

    pub(crate) fn strategy(&self) -> String {
        match self.get(Key::UpdateStrategy).unwrap_or("auto").to_ascii_lowercase().as_str() {
            "name" => "alphabetical".to_owned(),
            "latest" => "newest-build".to_owned(),
            name => name.to_owned(),
        }
    }

    /// Obeys or refuses a constraint that the strategy does not read.
    pub(crate) fn filter_by_constraint(&mut self) -> Result<(), Problem> {
        let glob = self.parse(Key::Constraint, |text| values::unread_constraint(text, &self.strategy()))?;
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
        self.dialect.reword(help, &self.annotation(""))
    }

    pub(crate) fn settings_for_policies(&self) -> Vec<(String, String)> {
        // A key that is not valid may be the private one.
        let is_hidden =
            |key: &str| key == "pull-secret" || key == Key::VerifyKey.name() && self.signer.is_none();
        let shown = self.settings.iter().filter(|(key, _)| !is_hidden(key));
        shown.map(|(key, setting)| (key.clone(), setting.value.clone())).collect()
    }

    pub(crate) fn provenance(&self) -> Provenance {
        let (settings, rule_resource) = (self.settings_for_policies(), self.resource.clone());
        let marked_parts = self.marks.iter().map(|(_, part)| part.clone()).collect();
        let automation = self.automation.clone();
        Provenance { settings, rule_resource, automation, marked_parts, ..Provenance::default() }
    }

    /// Sets what only the host may set.
    pub(crate) fn derive(&mut self, key: Key, value: &str) {
        self.settings.insert(key.name().to_owned(), Setting::new(key.name(), value, None));
    }

    fn set_credential(&mut self, credential: Option<Credential>) {
        self.image.credential = credential.as_ref().map(Credential::to_string);
        self.credential = credential;
    }

    /// A listed version is changed where it stands. In files, nothing is to be gained by another method.
    pub(crate) fn write_at_origin(&mut self, options: &Options) {
        self.derive(Key::WriteBackTarget, "origin");
        let method = self.get(Key::WriteBackMethod);
        if options.delivery == Delivery::Files
            && method.is_none_or(|it| Method::parse(it).is_some_and(|it| !it.is_git()))
        {
            self.derive(Key::WriteBackMethod, "git");
        }
    }

    fn read_chart(&mut self, package: Package, project: Option<String>) {
        let mut requester = Requester::default();
        requester.project = project;
        self.image.chart = Some(Arc::new((package, requester)));
        self.filter.is_for_chart = true;
    }

    fn read_name(&mut self, name: &str) -> Result<(), Problem> {
        let invalid = |why: &dyn std::fmt::Display| {
            Problem::new(Code::InvalidRule, format!("`{name}` is not an image's name: {why}"))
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
        for key in Key::settable() {
            if let Some(value) = self.parse(key, |text| values::typed(text, key.definition().holds))?
                && let Some(setting) = self.settings.get_mut(key.name())
            {
                setting.value = value;
            }
        }
        self.method = self.parse(Key::WriteBackMethod, values::method)?.unwrap_or_default();
        self.check_automerge()?;
        self.check_pull_request(options)?;
        self.filter.allow = self.parse(Key::AllowTags, |text| patterns.allow(text))?.flatten();
        self.filter.ignore = self.parse(Key::IgnoreTags, filter::ignore)?.unwrap_or_default();
        self.filter.extract = self.parse(Key::Extract, |text| self.filter.template(text))?;
        self.min_age = self.parse(Key::MinAge, values::duration)?.filter(|age| !age.is_zero());
        self.any_platform = self.parse(Key::Platforms, values::platforms)?.unwrap_or_default();
        self.every_platform = self.parse(Key::RequirePlatforms, values::platforms)?.unwrap_or_default();
        if let Some(types) = self.parse(Key::VerifyAttestation, signer::predicate_types)? {
            self.settings.entry(Key::VerifyAttestation.name().to_owned()).and_modify(|it| it.value = types);
        }
        self.signer = signer::read(self, patterns)?;
        self.set_credential(self.read_credential(options)?);
        Ok(())
    }

    fn read_exclusions(&mut self, exclusions: &[Setting], patterns: &Patterns) -> Result<(), Problem> {
        for Setting { key, value, origin } in exclusions {
            let invalid = |help| {
                Problem::new(Code::InvalidRule, format!("`{key}` cannot hold `{value}`"))
                    .help(help)
                    .at(origin.clone())
            };
            self.filter.exclude.push(patterns.regex(value).map_err(invalid)?);
        }
        Ok(())
    }

    fn check_automerge(&self) -> Result<(), Problem> {
        let names_branch = Branches::parse(self.get(Key::GitBranch)).push.is_some();
        let (why, help) = match self.parse(Key::Automerge, values::steps)? {
            Some(()) if self.get(Key::PullRequest).is_none() => {
                ("there is no pull request", "add `pull-request: auto`")
            }
            Some(()) if names_branch => {
                ("a branch that you name may hold other changes", "remove the push branch from `git-branch`")
            }
            _ => return Ok(()),
        };
        let problem = Problem::new(Code::InvalidRule, format!("`automerge` cannot work, since {why}"));
        Err(problem.help(help).setting(Key::Automerge.name()))
    }

    fn check_pull_request(&self, options: &Options) -> Result<(), Problem> {
        let goes_to_git = options.delivery == Delivery::Files || self.method.is_git();
        let (why, help) = match self.get(Key::PullRequest) {
            None => return Ok(()),
            Some(_) if !options.pull_requests => (
                "this run opens none",
                "deliver it with `apply --push`, and preview that with `plan --fetch`",
            ),
            Some(_) if !goes_to_git => {
                ("it would be written to the cluster", "set the write-back method `git`")
            }
            Some(_) => return Ok(()),
        };
        let message = format!("the change is to be reviewed in a pull request, but {why}");
        Err(Problem::new(Code::UnsupportedSetting, message).help(help).setting(Key::PullRequest.name()))
    }

    fn parse<T>(
        &self,
        key: Key,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Problem> {
        let Some(text) = self.get(key) else { return Ok(None) };
        let key = key.name();
        let invalid = |help| {
            let cut = if text.chars().count() > QUOTED_CHARS { "…" } else { "" };
            let message = format!("`{key}` cannot be `{text:.QUOTED_CHARS$}{cut}`");
            Problem::new(Code::InvalidRule, message).help(help).setting(key)
        };
        parse(text).map(Some).map_err(invalid)
    }

    /// The value is never quoted, since people paste passwords here by mistake.
    fn read_credential(&self, options: &Options) -> Result<Option<Credential>, Problem> {
        let Some(text) = self.get(Key::PullSecret) else { return Ok(None) };
        let problem = match Credential::parse(text) {
            Some(credential) if !credential.is_local() || options.allow_local_credentials => {
                return Ok(Some(credential));
            }
            Some(_) => Problem::new(Code::CredentialDenied, "`pull-secret` would read the environment or run a program")
                .help("if you trust every manifest of this run, pass --allow-local-credentials"),
            None => Problem::new(Code::InvalidRule, "`pull-secret` does not name a secret")
                .help("write `pullsecret:NAMESPACE/NAME`, `secret:NAMESPACE/NAME#FIELD`, `env:VARIABLE` or `ext:/PROGRAM`"),
        };
        Err(problem.setting("pull-secret"))
    }
}

/// A gate's setting that has no value anywhere, as when a template left it out. To pass it over would open the gate.
fn empty_gate(given: &[Setting]) -> Option<Problem> {
    let is_of_gate = |it: &Setting| Key::of(&it.key).is_some_and(|key| key.definition().owner == Owner::Gate);
    let has_value = |key: &str| given.iter().any(|it| it.key == key && !it.value.is_empty());
    let empty = given.iter().find(|it| it.value.is_empty() && is_of_gate(it) && !has_value(&it.key))?;
    let problem = Problem::new(Code::InvalidRule, format!("`{}` is empty", empty.key));
    Some(problem.help("give it a value, or remove it to do without that gate").at(empty.origin.clone()))
}

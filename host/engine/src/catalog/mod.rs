//! The policies of an engine, by name.

mod built_in;
mod changes;
mod loader;
mod tenant_policy;
mod writers;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use tagwright_facts::spelling::nearest;
use tagwright_syntax::Code;
use tagwright_syntax::is_kebab_case;

pub(crate) use self::built_in::is_built_in;
use self::built_in::{BUILT_IN, BuiltIn};
use self::loader::Loader;
pub(crate) use self::loader::Supply;
pub use self::loader::{FetchedPolicy, PolicySource};
pub use self::tenant_policy::{PolicyState, TenantPolicy};
pub(crate) use self::writers::ANY_KIND;
use crate::grants::{Tenant, Usage};
use crate::problem::{Finding, Problem, Stop};
use crate::rules::{Rule, near_miss};
use crate::sandbox::{Compilation, Kind, Limits, Memo, Policy, Runtime};
use crate::{Error, Grants};

/// A clone shares all that is costly.
#[derive(Clone)]
pub(crate) struct Catalog {
    runtime: Arc<Runtime>,
    /// For the operator's own resources.
    limits: Limits,
    /// For a tenant whose grant has none.
    tenant_limits: Limits,
    /// The built-in policies and the operator's.
    entries: BTreeMap<String, Arc<Entry>>,
    writers: OnceLock<Vec<Arc<Policy>>>,
    grants: Option<Arc<Grants>>,
    /// By the names of the grant and the policy.
    granted: BTreeMap<(String, String), TenantPolicy>,
    /// What tenants bring, by the names of the namespace and the policy.
    own: BTreeMap<(String, String), TenantPolicy>,
    loader: Arc<Loader>,
    /// Whether a run waits for a tenant's policy to load.
    waits: bool,
    pub(crate) usage: Arc<Usage>,
    pub(crate) memo: Option<Arc<Memo>>,
}

struct Entry {
    component: Cow<'static, [u8]>,
    built_in: Option<&'static BuiltIn>,
    policy: OnceLock<Result<Arc<Policy>, Stop>>,
}

impl Entry {
    fn new(component: Cow<'static, [u8]>, built_in: Option<&'static BuiltIn>) -> Arc<Self> {
        Arc::new(Self { component, built_in, policy: OnceLock::new() })
    }
}

impl Catalog {
    /// With the built-in policies alone.
    pub(crate) fn new(
        runtime: Runtime,
        limits: Limits,
        tenant_limits: Limits,
        supply: Supply,
        memo: Option<Memo>,
    ) -> Self {
        let runtime = Arc::new(runtime);
        Self {
            loader: Loader::new(Arc::clone(&runtime), tenant_limits.clone(), supply),
            runtime,
            limits,
            tenant_limits,
            entries: BUILT_IN
                .iter()
                .map(|it| (it.name.to_owned(), Entry::new(it.component.into(), Some(it))))
                .collect(),
            writers: OnceLock::new(),
            grants: None,
            granted: BTreeMap::new(),
            own: BTreeMap::new(),
            waits: true,
            usage: Arc::default(),
            memo: memo.map(Arc::new),
        }
    }

    /// Adds or replaces one of the operator's policies.
    pub(crate) fn add(&mut self, name: &str, component: Vec<u8>) -> Result<(), Error> {
        if !is_kebab_case(name) {
            return Err(Error::PolicyName(name.to_owned()));
        }
        let is_same = |entry: &Arc<Entry>| entry.built_in.is_none() && entry.component == component;
        if !self.entries.get(name).is_some_and(is_same) {
            self.entries.insert(name.to_owned(), Entry::new(component.into(), None));
            self.writers = OnceLock::new();
        }
        Ok(())
    }

    pub(crate) fn set_grants(&mut self, grants: Grants) -> Result<(), Error> {
        let mut granted = BTreeMap::new();
        for policy in grants.policies() {
            let (grant, name) = (policy.tenant.clone(), policy.name.clone());
            if is_built_in(&name) {
                return Err(Error::PolicyName(name));
            }
            if !self.loader.can_supply(&policy) {
                return Err(Error::GrantedPolicy { grant, policy: name });
            }
            let new = TenantPolicy::new(grant.clone(), &name, Ok(policy), &self.loader);
            let key = (grant, name);
            let kept = self.granted.remove(&key).filter(|old| *old == new && !old.has_failed());
            granted.insert(key, kept.unwrap_or(new));
        }
        // What tenants brought was allowed by the old grants.
        (self.grants, self.granted, self.own) = (Some(Arc::new(grants)), granted, BTreeMap::new());
        Ok(())
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.limits
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    pub(crate) fn any_kind(&self, name: &str) -> Option<Result<Arc<Policy>, Stop>> {
        self.entries.get(name).map(|entry| self.load(name, entry))
    }

    pub(crate) fn limits_of<'a>(&'a self, tenant: Option<&'a Tenant>) -> &'a Limits {
        tenant.map_or(&self.limits, |tenant| tenant.grant.limits.as_ref().unwrap_or(&self.tenant_limits))
    }

    pub(crate) fn grants(&self) -> Option<&Grants> {
        self.grants.as_deref()
    }

    /// A rule's strategy. If that reads no constraint, the rule's filter takes it over.
    pub(crate) fn strategy_for(&self, rule: &mut Rule) -> Result<Arc<Policy>, Stop> {
        let strategy =
            self.named(rule.tenant.as_deref(), Kind::Strategy, &rule.strategy(), "update-strategy")?;
        refuse_misspelled_bump(rule, &strategy)?;
        if strategy.says("constraint", "unread") {
            rule.filter_by_constraint().map_err(Problem::refused)?;
        }
        Ok(strategy)
    }

    /// The policy that a rule names in `setting`. A tenant has the built-in ones and those of its grant,
    /// and its own.
    pub(crate) fn named(
        &self,
        tenant: Option<&Tenant>,
        kind: Kind,
        name: &str,
        setting: &str,
    ) -> Result<Arc<Policy>, Stop> {
        let is_offered = |name: &str| tenant.is_none() || is_built_in(name);
        let shared =
            || self.entries.get(name).filter(|_| is_offered(name)).map(|entry| self.load(name, entry));
        let tenants = tenant.into_iter().flat_map(|tenant| self.of_tenant(tenant));
        let found =
            tenants.clone().find(|(other, _)| *other == name).map(|(_, policy)| policy.get(self.waits));
        match found.or_else(shared).transpose()? {
            Some(policy) if policy.kind() == kind => Ok(policy),
            _ => {
                let shared =
                    self.of_kind(kind).map(|(other, _)| other.as_str()).filter(|other| is_offered(other));
                let others = shared.chain(tenants.map(|(other, _)| other)).filter(|other| *other != name);
                let problem = Problem::new(Code::InvalidRule, format!("there is no {kind} named `{name}`"));
                let help = match (nearest(name, others), tenant) {
                    (Some(other), _) => format!("did you mean `{other}`?"),
                    (None, None) => format!(
                        "load it with `--policy {name}=FILE`; `tagwright policy list` shows the built-in ones"
                    ),
                    (None, Some(_)) => {
                        "use a built-in policy, one of the tenant's grant, or a `Policy` of its namespace"
                            .to_owned()
                    }
                };
                Err(problem.help(help).setting(setting).refused())
            }
        }
    }

    /// The policies that a tenant has beside the built-in ones. These are never among the writers that claim kinds.
    pub(crate) fn of_tenant<'a>(
        &'a self,
        tenant: &'a Tenant,
    ) -> impl Iterator<Item = (&'a str, &'a TenantPolicy)> + Clone {
        let under = |policies: &'a BTreeMap<(String, String), TenantPolicy>, owner: &'a String| {
            let from_first = policies.range((owner.clone(), String::new())..);
            from_first
                .take_while(move |((other, _), _)| other == owner)
                .map(|((_, name), policy)| (name.as_str(), policy))
        };
        let own = under(&self.own, &tenant.namespace)
            .filter(|(name, policy)| policy.is_of(&tenant.id) && !is_built_in(name));
        under(&self.granted, &tenant.grant.name).chain(own)
    }

    /// Policies that did not load. One that was meant to claim a kind would otherwise go unnoticed.
    pub(crate) fn faults(&self) -> impl Iterator<Item = Finding> {
        let stops = self.entries.values().filter_map(|entry| entry.policy.get()?.as_ref().err());
        stops.map(|stop| stop.problem.clone().warning())
    }

    /// The entries that are, or may turn out to be, of a kind.
    fn of_kind(&self, kind: Kind) -> impl Iterator<Item = (&String, &Entry)> + Clone {
        let entries = self.entries.iter().map(|(name, entry)| (name, entry.as_ref()));
        entries.filter(move |(_, entry)| entry.built_in.is_none_or(|known| known.kind == kind))
    }

    fn load(&self, name: &str, entry: &Entry) -> Result<Arc<Policy>, Stop> {
        let compilation = entry.built_in.map_or(Compilation::Here, |it| Compilation::AtBuild(it.compiled));
        let load =
            || Policy::load(&self.runtime, name, &entry.component, &self.limits, compilation).map(Arc::new);
        entry.policy.get_or_init(load).clone()
    }
}

/// Refuses a misspelled `option.bump`, without which any step would be taken.
fn refuse_misspelled_bump(rule: &Rule, strategy: &Policy) -> Result<(), Stop> {
    let is_slip = |option: &&str| !strategy.says("option", option) && near_miss::is_near(option, "bump");
    let Some(option) = rule.options().find(is_slip) else { return Ok(()) };
    let problem = Problem::new(
        Code::UnknownOption,
        format!("`option.{option}` is not an option of {}", strategy.id.name),
    )
    .help("`option.bump` limits the step under `auto` and `semver`")
    .setting(&format!("option.{option}"));
    Err(near_miss::refusal(problem).refused())
}

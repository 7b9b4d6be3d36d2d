//! The policies of an engine, by name.

mod built_in;
mod writers;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use tagwright_syntax::Code;
use tagwright_syntax::is_kebab_case;

use self::built_in::{BUILT_IN, BuiltIn, is_built_in};
pub(crate) use self::writers::ANY_KIND;
use crate::grants::{Tenant, Usage};
use crate::problem::{Finding, Problem, Stop, did_you_mean};
use crate::rules::{Rule, near_miss};
use crate::sandbox::{Compilation, Compiler, Kind, Limits, Memo, Policy, Runtime};
use crate::{Error, GrantedPolicy, Grants};

pub(crate) struct Catalog {
    runtime: Runtime,
    limits: Limits,
    entries: BTreeMap<String, Entry>,
    writers: OnceLock<Vec<Arc<Policy>>>,
    tenancy: Tenancy,
    /// By the names of the grant and the policy.
    granted: BTreeMap<(String, String), Loaded>,
    pub(crate) usage: Usage,
    pub(crate) memo: Option<Memo>,
}

/// What it takes to run tenants' policies.
#[derive(Default)]
pub(crate) struct Tenancy {
    pub(crate) grants: Option<Grants>,
    /// By digest.
    pub(crate) components: BTreeMap<String, Vec<u8>>,
    pub(crate) compiler: Option<Compiler>,
}

type Loaded = OnceLock<Result<Arc<Policy>, Stop>>;

struct Entry {
    component: Cow<'static, [u8]>,
    built_in: Option<&'static BuiltIn>,
    policy: Loaded,
}

impl Catalog {
    pub(crate) fn new(
        runtime: Runtime,
        limits: Limits,
        custom: Vec<(String, Vec<u8>)>,
        tenancy: Tenancy,
        memo: Option<Memo>,
    ) -> Result<Self, Error> {
        let entry = |component, built_in| Entry { component, built_in, policy: OnceLock::new() };
        let mut entries: BTreeMap<_, _> =
            BUILT_IN.iter().map(|it| (it.name.to_owned(), entry(it.component.into(), Some(it)))).collect();
        for (name, bytes) in custom {
            let replaced = entries.insert(name.clone(), entry(bytes.into(), None));
            if !is_kebab_case(&name) || replaced.is_some_and(|other| other.built_in.is_none()) {
                return Err(Error::PolicyName(name));
            }
        }
        let mut granted = BTreeMap::new();
        for grant in tenancy.grants.iter().flat_map(Grants::all) {
            for GrantedPolicy { name, digest, .. } in &grant.policies {
                if is_built_in(name) {
                    return Err(Error::PolicyName(name.clone()));
                }
                if tenancy.compiler.is_none() || !tenancy.components.contains_key(digest) {
                    return Err(Error::GrantedPolicy { grant: grant.name.clone(), policy: name.clone() });
                }
                granted.insert((grant.name.clone(), name.clone()), OnceLock::new());
            }
        }
        Ok(Self {
            runtime,
            limits,
            entries,
            writers: OnceLock::new(),
            tenancy,
            granted,
            usage: Usage::default(),
            memo,
        })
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
        tenant.and_then(|tenant| tenant.grant.limits.as_ref()).unwrap_or(&self.limits)
    }

    pub(crate) fn grants(&self) -> Option<&Grants> {
        self.tenancy.grants.as_ref()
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

    /// The policy that a rule names in `setting`. A tenant has the built-in ones and those of its grant.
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
        match tenant.and_then(|tenant| self.load_granted(tenant, name)).or_else(shared).transpose()? {
            Some(policy) if policy.kind() == kind => Ok(policy),
            _ => {
                let shared =
                    self.of_kind(kind).map(|(other, _)| other.as_str()).filter(|other| is_offered(other));
                let granted = tenant
                    .into_iter()
                    .flat_map(|tenant| &tenant.grant.policies)
                    .map(|policy| policy.name.as_str());
                let others = shared.chain(granted).filter(|other| *other != name);
                let problem = Problem::new(Code::InvalidRule, format!("there is no {kind} named `{name}`"));
                Err(problem.help(did_you_mean(name, others)).setting(setting).refused())
            }
        }
    }

    /// These are never among the writers that claim kinds.
    fn load_granted(&self, tenant: &Tenant, name: &str) -> Option<Result<Arc<Policy>, Stop>> {
        let digest = &tenant.grant.policies.iter().find(|policy| policy.name == name)?.digest;
        let (component, compiler) = (self.tenancy.components.get(digest)?, self.tenancy.compiler.as_ref()?);
        let load = || {
            Policy::load(
                &self.runtime,
                name,
                component,
                self.limits_of(Some(tenant)),
                Compilation::InChild(compiler),
            )
            .map(Arc::new)
        };
        Some(self.granted.get(&(tenant.grant.name.clone(), name.to_owned()))?.get_or_init(load).clone())
    }

    /// Policies that did not load. One that was meant to claim a kind would otherwise go unnoticed.
    pub(crate) fn faults(&self) -> impl Iterator<Item = Finding> {
        let stops = self.entries.values().filter_map(|entry| entry.policy.get()?.as_ref().err());
        stops.map(|stop| stop.problem.clone().warning())
    }

    /// The entries that are, or may turn out to be, of a kind.
    fn of_kind(&self, kind: Kind) -> impl Iterator<Item = (&String, &Entry)> + Clone {
        self.entries.iter().filter(move |(_, entry)| entry.built_in.is_none_or(|known| known.kind == kind))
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

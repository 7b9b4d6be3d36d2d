//! What policies say about themselves, and what their calls use.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use crate::grants::tenant_of;
use crate::problem::Finding;
use crate::run::diagnostic;
use crate::sandbox::{Kind, Policy};
use crate::{Builder, Diagnostic, Engine, Grants, Options, workers};

type OnCall = dyn Fn(&CallReport<'_>) + Send + Sync;
type OnFault = dyn Fn(&FaultReport<'_>) + Send + Sync;

#[derive(Clone, Default)]
pub(crate) struct Observers {
    pub(crate) on_call: Option<Arc<OnCall>>,
    pub(crate) on_fault: Option<Arc<OnFault>>,
}

/// A policy that loads.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PolicyInfo {
    /// What it calls itself, or else the name that the engine has for it.
    pub name: String,
    /// `strategy`, `gate` or `writer`.
    pub kind: String,
    /// One line about it. May be empty.
    pub summary: String,
    /// The version of `tagwright:policy` that it was built for.
    pub interface_version: String,
    /// The NAME of each `option.NAME` that it declares.
    pub options: Vec<String>,
    /// The kinds of resource that a writer claims.
    pub serves: Vec<String>,
    /// The interfaces that it imports.
    pub imports: Vec<String>,
    /// The interfaces that it exports.
    pub exports: Vec<String>,
    /// The SHA-256 of the component.
    pub digest: String,
}

/// One call of a policy, however it ended. A call that waits for an answer is made again, and so is
/// reported again.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CallReport<'a> {
    /// The name that the engine has for the policy.
    pub policy: &'a str,
    /// The name of the grant, or `namespace:NAME` where none covers the resource. None: the operator.
    pub tenant: Option<&'a str>,
    /// How long it waited for its tenant's share of the cores, and for room in the sandbox.
    pub waited: Duration,
    /// Wall time, with that of making the instance.
    pub time: Duration,
    /// The fuel that it used.
    pub fuel: u64,
    /// The fuel that it was given, which grows with its input.
    pub fuel_limit: u64,
    /// Bytes of memory and tables.
    pub memory: usize,
    /// The end of what it logged and printed. Escape control characters before showing it.
    pub log: &'a [String],
}

/// A call that broke a limit, crashed or gave a result that the host refused, or was not made because of such calls.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FaultReport<'a> {
    /// As in [`CallReport::policy`].
    pub policy: &'a str,
    /// As in [`CallReport::tenant`].
    pub tenant: Option<&'a str>,
    /// The code that the image fails with.
    pub code: &'a str,
}

impl Builder {
    /// Reports each fault of a policy, on the thread that met it.
    pub fn on_fault(mut self, report: impl Fn(&FaultReport<'_>) + Send + Sync + 'static) -> Self {
        self.observers.on_fault = Some(Arc::new(report));
        self
    }
    /// Reports each call of a policy when it ends, on the thread that ran it.
    pub fn on_call(mut self, report: impl Fn(&CallReport<'_>) + Send + Sync + 'static) -> Self {
        self.observers.on_call = Some(Arc::new(report));
        self
    }
}

impl Engine {
    /// The names of the built-in and added policies, in order.
    pub fn policies(&self) -> impl Iterator<Item = &str> {
        self.catalog.names()
    }

    /// The policies that a run with these options may name, each under that name. This compiles them,
    /// and leaves out those that do not load.
    pub fn policies_for(&self, options: &Options) -> Vec<PolicyInfo> {
        let tenant = options.tenant.as_ref().and_then(|_| tenant_of(self.catalog.grants(), options, None));
        let granted = tenant.iter().flat_map(|tenant| self.catalog.of_tenant(tenant)).map(|(name, _)| name);
        let names: BTreeSet<_> = self.catalog.names().chain(granted).collect();
        let offered = |name: &str| {
            let of_kind = |kind| self.catalog.named(tenant.as_deref(), kind, name, "").ok();
            let policy = [Kind::Strategy, Kind::Gate, Kind::Writer].into_iter().find_map(of_kind)?;
            Some(PolicyInfo { name: name.to_owned(), ..info(&policy) })
        };
        workers::on_large_stack(|| names.into_iter().filter_map(offered).collect())
    }

    /// The grants that it was built with.
    pub fn grants(&self) -> Option<&Grants> {
        self.catalog.grants()
    }

    /// Compiles a policy and asks it about itself. None: there is none of that name.
    pub fn inspect(&self, name: &str) -> Option<Result<PolicyInfo, Box<Diagnostic>>> {
        let policy = workers::on_large_stack(|| self.catalog.any_kind(name))?;
        Some(policy.map(|policy| info(&policy)).map_err(|stop| Box::new(diagnostic(&Finding::from(stop)))))
    }
}

pub(crate) fn info(policy: &Policy) -> PolicyInfo {
    let all = |key| policy.described(key).map(str::to_owned).collect();
    let shape = policy.shape();
    PolicyInfo {
        name: policy.described("name").next().unwrap_or(&policy.id.name).to_owned(),
        kind: policy.kind().to_string(),
        summary: policy.described("summary").next().unwrap_or_default().to_owned(),
        interface_version: shape.version().to_owned(),
        options: all("option"),
        serves: if policy.kind() == Kind::Writer { all("kind") } else { Vec::new() },
        imports: shape.imports,
        exports: shape.exports,
        digest: policy.id.digest.clone(),
    }
}

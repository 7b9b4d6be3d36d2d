//! Changing the policies and grants of an engine that is in use.
//!
//! Each change gives a new engine, which shares the sandbox, the memo and every unchanged policy with the old
//! one. So it costs no compiling, and runs that are under way keep what they started with.

use std::sync::Arc;

use super::{Catalog, TenantPolicy};
use crate::{Engine, Error, Grants, PolicyRequest};

impl Engine {
    /// This engine with one of the operator's policies added or replaced, as by [`Builder::policy`](crate::Builder::policy).
    pub fn with_policy(&self, name: &str, component: impl Into<Vec<u8>>) -> Result<Self, Error> {
        self.changed(|catalog| catalog.add(name, component.into()))
    }

    /// This engine under other grants. A policy that they name and that has failed is tried anew.
    pub fn with_grants(&self, grants: Grants) -> Result<Self, Error> {
        self.changed(|catalog| catalog.set_grants(grants))
    }

    /// The policies that the grants name. Each is loaded when it is first used, or at [`TenantPolicy::load`].
    pub fn granted_policies(&self) -> impl Iterator<Item = &TenantPolicy> {
        self.catalog.granted.values()
    }

    /// Puts a policy that a tenant brings under its grant. Nothing is fetched yet.
    pub fn own_policy(&self, request: &PolicyRequest) -> TenantPolicy {
        let default = Grants::default();
        let (tenant, granted) = self.catalog.grants().unwrap_or(&default).judge(request);
        TenantPolicy::new(tenant, &request.name, granted, &self.catalog.loader)
    }

    /// This engine with these policies of tenants, in place of any earlier ones. One that these grants judge
    /// differently from those that it was made under starts afresh.
    #[must_use]
    pub fn with_own_policies<'a>(
        &self,
        policies: impl IntoIterator<Item = (&'a PolicyRequest, &'a TenantPolicy)>,
    ) -> Self {
        let checked = |(request, policy): (&PolicyRequest, &TenantPolicy)| {
            let judged = self.own_policy(request);
            (
                (request.namespace.clone(), request.name.clone()),
                if judged == *policy { policy.clone() } else { judged },
            )
        };
        let own = policies.into_iter().map(checked).collect();
        Self { catalog: Arc::new(Catalog { own, ..Catalog::clone(&self.catalog) }) }
    }

    /// This engine, with runs that hold an image as `policy-loading` where they would wait for a tenant's policy.
    #[must_use]
    pub fn without_waiting(&self) -> Self {
        Self { catalog: Arc::new(Catalog { waits: false, ..Catalog::clone(&self.catalog) }) }
    }

    fn changed(&self, change: impl FnOnce(&mut Catalog) -> Result<(), Error>) -> Result<Self, Error> {
        let mut catalog = Catalog::clone(&self.catalog);
        change(&mut catalog)?;
        Ok(Self { catalog: Arc::new(catalog) })
    }
}

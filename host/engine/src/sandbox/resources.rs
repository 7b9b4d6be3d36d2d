//! The `resources` interface, answered from the inputs or from a controller's live objects.

use std::sync::{Arc, PoisonError};

use tagwright_facts::{Need, ResourceName};
use wasmtime::Result;

use super::bindings::{resources, types};
use super::call::Call;
use super::{Configured, Neighbours, Sight, Wish};
use crate::documents::Library;
use crate::problem::{Halt, Problem, known};
use crate::{Delivery, Input, Status};

impl Call {
    fn find_named(&mut self, namespace: Option<&str>, name: &str) -> Result<Vec<resources::Found>, Halt> {
        let sight = Arc::clone(&self.gate()?.sight);
        let live = self.live(&sight, namespace, name)?;
        let found = live.as_ref().unwrap_or(&sight.neighbours).find(
            &sight,
            namespace,
            name,
            &self.options()?.argocd_namespace,
        );
        if let (Some(tenant), Some(namespace), []) = (&sight.rule.tenant, namespace, &found[..]) {
            tenant.check_resource(namespace, name)?;
        }
        self.charge(found.iter().map(|(_, json)| json.len()).sum())?;
        let known = &mut self.gate()?.found;
        let number = |(neighbour, json)| {
            known.push(neighbour);
            resources::Found { id: known.len() as u32 - 1, json }
        };
        Ok(found.into_iter().map(number).collect())
    }

    /// The caller's objects of a name, under their grants. None: it has none, so the inputs count.
    fn live(&self, sight: &Sight, namespace: Option<&str>, name: &str) -> Result<Option<Neighbours>, Halt> {
        let options = self.options()?;
        if options.delivery != Delivery::Cluster {
            return Ok(None);
        }
        let own = sight.subject.as_ref().and_then(|(id, _)| id.namespace.as_deref());
        let wanted = ResourceName::new(namespace.or(own).unwrap_or(&options.argocd_namespace), name);
        sight.asked_for.lock().unwrap_or_else(PoisonError::into_inner).insert(wanted.clone());
        let objects = known(self.facts()?.resources(&wanted), || Need::Resources(wanted.clone()))?;
        let inputs = objects.iter().filter_map(|json| Input::parse(name, json).ok()).collect();
        let library = || Library::new(inputs, false).under(sight.catalog.grants(), options);
        Ok((!objects.is_empty()).then(|| Neighbours::new(Arc::new(library()), [])))
    }

    fn versions_of(
        &mut self,
        id: u32,
        with_times: bool,
    ) -> Result<Result<Vec<resources::Configured>, types::Problem>, Halt> {
        self.charge(0)?;
        let unknown = self.bad_output("the id of no resource that it has found");
        let access = self.gate()?;
        let neighbour = access.found.get(id as usize).cloned().ok_or(unknown)?;
        let versions = match access.sight.neighbours.wish(Wish {
            neighbour,
            rule: access.sight.rule.clone(),
            with_times,
        }) {
            Err(Halt::Stop(stop)) if stop.status != Status::Failed && !stop.is_pending() => {
                let Problem { code, message, help, .. } = *stop.problem;
                return Ok(Err(types::Problem { code, message, help, blame: None }));
            }
            versions => versions?,
        };
        let configured = |(version, time): Configured| resources::Configured {
            tag: version.tag,
            digest: version.digest,
            committed: time.map(|time| time.as_millisecond()),
        };
        Ok(Ok(versions.into_iter().map(configured).collect()))
    }
}

impl resources::Host for Call {
    fn find(&mut self, namespace: Option<String>, name: String) -> Result<Vec<resources::Found>> {
        self.import((namespace, name), |call, (namespace, name)| {
            Ok(call.find_named(namespace.as_deref(), &name)?)
        })
    }

    fn versions(
        &mut self,
        id: u32,
        with_times: bool,
    ) -> Result<Result<Vec<resources::Configured>, types::Problem>> {
        self.import((id, with_times), |call, (id, with_times)| Ok(call.versions_of(id, with_times)?))
    }
}

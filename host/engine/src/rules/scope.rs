//! Which subjects a rule resource is for: those that are deployed in its namespace, under its grant.

use std::sync::Arc;

use tagwright_syntax::Code;

use super::{Candidate, Draft};
use crate::documents::{Build, Library, Location, Resource};
use crate::grants::Tenant;
use crate::problem::{Problem, Stop};
use crate::{Options, ResourceId};

pub(super) struct Scope {
    id: ResourceId,
    location: Location,
    /// None: the operator.
    author: Option<Arc<Tenant>>,
    builds: Vec<Build>,
    /// Why it is not known how its kustomizations patch it.
    doubt: Option<Stop>,
}

impl Scope {
    pub(super) fn of(library: &Library, input: u32, rule: &Resource) -> Self {
        Self {
            id: rule.metadata.id.clone(),
            location: rule.location.clone(),
            author: library.tenant(input).cloned(),
            builds: rule.builds().to_vec(),
            doubt: rule.patched.doubt.as_ref().map(|doubt| doubt.stop.clone()),
        }
    }

    /// Settings run with the grant of the resource that they are for, so another tenant's do not count.
    pub(super) fn includes(&self, candidate: &Candidate<'_>, options: &Options) -> bool {
        self.author.as_ref().is_none_or(|author| candidate.tenant.is_some_and(|own| own.id == author.id))
            && candidate.builds.iter().any(|build| self.reaches(candidate, build, options))
    }

    /// Refuses a draft if the rule is in doubt, or is deployed with only some builds of the subject.
    pub(super) fn checked(&self, draft: Draft, candidate: &Candidate<'_>, options: &Options) -> Draft {
        let is_partial = !candidate.builds.iter().all(|build| self.reaches(candidate, build, options));
        let partial = || {
            let (rule, subject) = (&self.id, &candidate.metadata.id);
            let message = format!("{rule} is for only some of the overlays that share {subject}");
            let help = "deploy the rule with all of them, or aim it at the Application or Flux Kustomization \
                        that deploys one";
            Problem::new(Code::ConflictingUpdates, message)
                .help(help)
                .at(Some(self.location.clone()))
                .refused()
        };
        Draft { fault: self.doubt.clone().or_else(|| is_partial.then(partial)).or(draft.fault), ..draft }
    }

    fn reaches(&self, candidate: &Candidate<'_>, build: &Build, options: &Options) -> bool {
        // A manifest that gives no namespace is where it would most likely be applied.
        let usual = || if candidate.is_application() { options.argocd_namespace.as_str() } else { "default" };
        let is_same = |one: Option<&str>, other: Option<&str>| {
            one == other || one.xor(other).is_some_and(|named| named == usual())
        };
        // What is generated lives with its input, whatever a template says.
        let stored = candidate.input.id.namespace.as_deref().or(candidate.metadata.id.namespace.as_deref());
        let (own_stored, given) = (self.id.namespace.as_deref(), build.namespace.as_deref());
        self.builds.iter().filter(|own| build.goes_with(own)).any(|own| {
            let own_given = own.namespace.as_deref();
            is_same(given.or(stored), own_given.or(own_stored))
                || given.and(own_given).is_none() && is_same(stored, own_stored)
        })
    }
}

//! Fetching and compiling tenants' policies, on a thread for each tenant, so that none waits for another's registry.

use std::collections::{BTreeMap, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};
use std::{io, thread};

use tagwright_facts::parallel::STACK_BYTES;
use tagwright_facts::{Answer, Failure};
use tagwright_syntax::Code;

use super::tenant_policy::Cell;
use crate::sandbox::{Compilation, Compiler, Permits, Policy, Runtime, digest_of};
use crate::{GrantedPolicy, Limits};

/// Each may take a grant's `compileMemory`. With two, one tenant's slow component holds up no other.
const COMPILERS: u32 = 2;
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// Most components that do not compile never will, but one may have met a busy machine.
const PAUSE_AFTER_COMPILING: Duration = Duration::from_secs(600);

/// Where the components of tenants' policies come from. It is called on threads of the engine's, and may block.
pub trait PolicySource: Send + Sync {
    /// Gets a component of at most `most_bytes`, once it has checked the signature of each of the policy's `signers`.
    fn fetch(&self, policy: &GrantedPolicy, most_bytes: usize) -> Answer<FetchedPolicy>;

    /// Is told that a policy runs, or of a new reason why it does not.
    fn tell(&self, _policy: &GrantedPolicy, _failure: Option<&Failure>) {}
}

/// What a [`PolicySource`] has fetched. The engine runs it only if it has the granted digest.
#[derive(Clone)]
pub struct FetchedPolicy {
    /// The WebAssembly.
    pub component: Vec<u8>,
    /// The digest of the manifest that names this component, if it came from a registry.
    pub manifest_digest: Option<String>,
}

/// What it takes to run tenants' policies.
#[derive(Default)]
pub(crate) struct Supply {
    /// By digest.
    pub(crate) components: BTreeMap<String, Vec<u8>>,
    pub(crate) source: Option<Box<dyn PolicySource>>,
    pub(crate) compiler: Option<Compiler>,
}

pub(super) struct Loader {
    runtime: Arc<Runtime>,
    /// For a grant without its own.
    limits: Limits,
    supply: Supply,
    compilers: Permits,
    /// A queue has a thread for as long as it is here.
    queues: Mutex<HashMap<Owner, Vec<Try>>>,
    has_grown: Condvar,
}

/// A tenant, and the namespace that brings policies. One grant may cover many teams.
type Owner = (String, Option<String>);

struct Try {
    cell: Weak<Cell>,
    due: Instant,
    /// Until the next, if this one fails.
    pause: Duration,
}

impl Loader {
    pub(super) fn new(runtime: Arc<Runtime>, limits: Limits, supply: Supply) -> Arc<Self> {
        let (queues, has_grown) = Default::default();
        Arc::new(Self { runtime, limits, supply, compilers: Permits::new(COMPILERS), queues, has_grown })
    }

    /// Whether there is any way to get and compile it.
    pub(super) fn can_supply(&self, policy: &GrantedPolicy) -> bool {
        let Supply { components, source, compiler } = &self.supply;
        let can_fetch =
            source.is_some() || components.contains_key(&policy.digest) && policy.signers.is_empty();
        can_fetch && compiler.is_some()
    }

    pub(super) fn add(self: &Arc<Self>, policy: &GrantedPolicy, cell: Weak<Cell>) -> io::Result<()> {
        let (owner, mut queues) = ((policy.tenant.clone(), policy.namespace.clone()), self.lock());
        if !queues.contains_key(&owner) {
            let (loader, owner) = (Arc::clone(self), owner.clone());
            thread::Builder::new()
                .name("tagwright-load".into())
                .stack_size(STACK_BYTES)
                .spawn(move || loader.work(&owner))?;
        }
        let queue = queues.entry(owner).or_default();
        queue.retain(Try::is_wanted);
        queue.push(Try { cell, due: Instant::now(), pause: FIRST_PAUSE });
        self.has_grown.notify_all();
        Ok(())
    }

    fn work(&self, owner: &Owner) {
        while let Some(Try { cell: wanted, pause, .. }) = self.next(owner) {
            let Some(cell) = wanted.upgrade() else { continue };
            let Ok(policy) = &cell.granted else { continue };
            let fetched = self.fetch(policy);
            let pause = if fetched.is_ok() { PAUSE_AFTER_COMPILING } else { pause };
            let outcome = fetched.and_then(|component| self.compile(policy, &component));
            let failure = outcome.as_ref().err().cloned();
            if cell.settle(outcome) {
                self.supply.source.iter().for_each(|source| source.tell(policy, failure.as_ref()));
            }
            if failure.is_some() {
                let again =
                    Try { cell: wanted, due: Instant::now() + pause, pause: (pause * 2).min(LONGEST_PAUSE) };
                self.lock().entry(owner.clone()).or_default().push(again);
            }
        }
    }

    /// Waits for the try that is due first. None: no policy of this owner is wanted, and its thread ends.
    fn next(&self, owner: &Owner) -> Option<Try> {
        let mut queues = self.lock();
        loop {
            let queue = queues.get_mut(owner)?;
            queue.retain(Try::is_wanted);
            let Some((first, due)) = queue.iter().map(|it| it.due).enumerate().min_by_key(|(_, due)| *due)
            else {
                queues.remove(owner);
                return None;
            };
            let Some(wait) = due.checked_duration_since(Instant::now()) else {
                return Some(queue.swap_remove(first));
            };
            queues = self.has_grown.wait_timeout(queues, wait).unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    fn fetch(&self, policy: &GrantedPolicy) -> Answer<Vec<u8>> {
        if let Some(component) = self.supply.components.get(&policy.digest)
            && policy.signers.is_empty()
        {
            return Ok(component.clone());
        }
        let source = self.supply.source.as_ref().ok_or_else(|| unable("has no source of policies"))?;
        // Runs wait for the end of this try, so it must have one.
        let fetched = catch_unwind(AssertUnwindSafe(|| source.fetch(policy, self.limits_of(policy).size)));
        let FetchedPolicy { component, manifest_digest } =
            fetched.map_err(|_| unable("met a panic in its source of policies"))??;
        let found = digest_of(&component);
        if found == policy.digest || manifest_digest.as_ref() == Some(&policy.digest) {
            return Ok(component);
        }
        let message = format!(
            "its source has the digest {}, and the grant names another",
            manifest_digest.unwrap_or(found)
        );
        Err(Failure::new(Code::PolicyInvalid, message)
            .help("the operator can correct `digest` or `source` in the grants file"))
    }

    fn compile(&self, policy: &GrantedPolicy, component: &[u8]) -> Answer<Policy> {
        let compiler =
            self.supply.compiler.as_ref().ok_or_else(|| unable("has no compiler for tenants' policies"))?;
        let _permit = self.compilers.take();
        Policy::load(
            &self.runtime,
            &policy.name,
            component,
            self.limits_of(policy),
            Compilation::InChild(compiler),
        )
        .map_err(|stop| Failure::new(stop.problem.code, stop.problem.message).help(stop.problem.help))
    }

    fn limits_of<'a>(&'a self, policy: &'a GrantedPolicy) -> &'a Limits {
        policy.limits.as_ref().unwrap_or(&self.limits)
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<Owner, Vec<Try>>> {
        self.queues.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Try {
    fn is_wanted(&self) -> bool {
        self.cell.strong_count() > 0
    }
}

fn unable(why: &str) -> Failure {
    Failure::new(Code::PolicyInvalid, format!("the engine {why}"))
}

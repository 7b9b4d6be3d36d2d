//! Patching a live object.

use std::collections::HashMap;

use serde_json::Value;
use tagwright::{Failure, Plan};
use tagwright_syntax::Code;

use super::{Interruption, Leader};
use crate::Report;
use crate::cluster::{Api, ApiError, Object, Store, in_parallel};
use crate::decide::scope::Scope;

/// Why an object was not patched.
#[derive(Clone)]
pub(super) enum Miss {
    /// It changed or went, or a gate no longer admits its update. It is to be planned again.
    Conflict,
    Failed(Failure),
}

impl Leader {
    /// Sends a plan's patches, and gives those that missed, by their object's key.
    pub(super) fn patch(&self, scope: &Scope, plan: &Plan) -> Result<HashMap<String, Miss>, Interruption> {
        let refusal = |why| Miss::Failed(Failure::new(Code::PatchFailed, why));
        let mut updates = HashMap::<_, Vec<_>>::new();
        for update in &plan.updates {
            update.documents().for_each(|(file, _)| updates.entry(file).or_default().push(update));
        }
        let is_admitted =
            |file: &str| updates.get(file).into_iter().flatten().all(|it| it.recheck(Some(self)).is_ok());
        let misses = in_parallel(&plan.patches, |patch| {
            let sent = match scope.own(&patch.file) {
                _ if !self.goes_on() => Err(refusal("lost the Lease".to_owned())),
                Some(_) if !is_admitted(&patch.file) => Err(Miss::Conflict),
                Some(object) => send(&self.tools.api, &self.store, object, &patch.json_patch),
                None => Err(refusal(format!("{} is not this shard's to write", patch.file))),
            };
            if matches!(sent, Err(Miss::Conflict)) {
                (self.tools.observer)(Report::Conflict);
            }
            Some((patch.file.clone(), sent.err()?))
        });
        self.check_term()?;
        Ok(misses.into_iter().flatten().collect())
    }
}

/// Sends a plan's patch, which tests the version of `planned`. If only the status has moved on since, the
/// plan still stands, and is sent again with tests of everything else.
fn send(api: &Api, store: &Store, planned: &Object, operations: &[Value]) -> Result<(), Miss> {
    let attempt = |operations: Vec<Value>| match api.patch(&planned.path(), &operations.into()) {
        Ok(patched) => {
            let patched = planned.successor(patched);
            let is_undone = patched.has_essence_of(planned);
            store.refresh(patched);
            let undone =
                Failure::new(Code::PatchFailed, "the API server took the patch, but changed nothing");
            if is_undone { Err(Miss::Failed(undone.help("check admission policies"))) } else { Ok(Ok(())) }
        }
        // A test that fails and a value that is invalid have the same status.
        Err(error) if matches!(error.status, Some(404 | 409 | 422)) => {
            look_again(api, store, planned).map(|()| Err(error))
        }
        Err(error) => Err(failed(planned, &error)),
    };
    if attempt(operations.to_vec())?.is_ok() {
        return Ok(());
    }
    let rest = operations.iter().filter(|operation| operation["path"] != "/metadata/resourceVersion");
    // It may have been asked to refresh since, which the guards would test.
    let latest = store.get(&planned.key).filter(|it| it.has_essence_of(planned));
    attempt(latest.as_deref().unwrap_or(planned).guards().into_iter().chain(rest.cloned()).collect())?
        .map_err(|error| failed(planned, &error))
}

/// Succeeds if the object is, in essence, as it was planned.
fn look_again(api: &Api, store: &Store, planned: &Object) -> Result<(), Miss> {
    let Some(found) = api.get(&planned.path()).map_err(|error| failed(planned, &error))? else {
        store.remove(planned);
        return Err(Miss::Conflict);
    };
    let found = planned.successor(found);
    let is_same = found.has_essence_of(planned);
    store.refresh(found);
    if is_same { Ok(()) } else { Err(Miss::Conflict) }
}

fn failed(object: &Object, error: &ApiError) -> Miss {
    let failure = Failure::new(
        Code::PatchFailed,
        format!("cannot patch {}/{}: {error}", object.kind().name, object.name()),
    );
    Miss::Failed(if error.is(403) {
        failure.help("check the controller's roles, and admission policies")
    } else {
        failure
    })
}

//! One run, from the line that starts it to the line that ends it.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use tagwright::{Code, Facts, Failure, Need, Provider};

use super::messages::{Error, Operation, Start, Topic};
use super::repositories::Repositories;
use super::{Parent, Settings, answers};
use crate::api::Caller;
use crate::api::messages::PlanWithFiles;
use crate::api::operations::{Answerer, Call};
use crate::api::rejection::Rejection;
use crate::api::tree::Origin;

#[derive(Serialize)]
struct PlanWithWritten {
    #[serde(flatten)]
    answer: PlanWithFiles,
    written: BTreeMap<String, String>,
}

pub(super) fn work(settings: &Settings, parent: &Parent, number: u64, operation: Operation, line: &[u8]) {
    let run = Run { settings, parent, number, line };
    match operation {
        Operation::Plan => run.finish(|call, request| {
            let answer = call.plan(request)?;
            Ok(PlanWithWritten { written: answer.plan.written().iter().cloned().collect(), answer })
        }),
        Operation::Check => run.finish(|call, request| call.check(request)),
        Operation::Select => run.finish(|call, request| call.select(request)),
        Operation::Policies => run.finish(|call, _: Option<IgnoredAny>| Ok(call.policies())),
    }
}

struct Run<'a> {
    settings: &'a Settings,
    parent: &'a Parent,
    number: u64,
    line: &'a [u8],
}

impl Run<'_> {
    fn finish<R: DeserializeOwned, T: Serialize>(&self, operation: fn(&Call<'_>, R) -> Result<T, Rejection>) {
        // The parent waits for a last line, whatever happens.
        let outcome = catch_unwind(AssertUnwindSafe(|| self.call(operation))).unwrap_or_else(|_| {
            Err(Rejection::Internal(anyhow::anyhow!("the run panicked; standard error has the cause")).into())
        });
        self.parent.end(self.number, outcome);
    }

    fn call<R: DeserializeOwned, T>(
        &self,
        operation: fn(&Call<'_>, R) -> Result<T, Rejection>,
    ) -> Result<T, Error> {
        let Settings { options, checkouts, engine, images, offline, .. } = self.settings;
        let Start { tenant, provides, request, .. } =
            serde_json::from_slice(self.line).map_err(|error| Rejection::Malformed(error.to_string()))?;
        let caller = Caller { tenant };
        // The defaults allow any registry, so falling back to them would make deleting a grant widen it.
        if let Some(name) =
            caller.missing_grant(engine).or(caller.tenant.as_deref().filter(|it| it.is_empty()))
        {
            let detail = format!("the tenant `{name}` has no grant; name one of --grants");
            return Err(Error { code: "forbidden", detail });
        }
        let mut options = options();
        options.tenant = caller.tenant;
        let asker = Asker { run: self, provides, repositories: Repositories::new(self.parent, self.number) };
        let (caller, checkouts) = (Some(&asker as &dyn Answerer), checkouts.as_ref());
        Ok(operation(&Call { engine, options, caller, checkouts, images: &images.get(), offline }, request)?)
    }
}

/// Puts to the parent the needs that it has offered to answer.
struct Asker<'a> {
    run: &'a Run<'a>,
    provides: Vec<Topic>,
    repositories: Repositories<'a>,
}

impl Provider for Asker<'_> {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        let Run { parent, number, .. } = *self.run;
        if self.provides.contains(&Topic::Files) {
            self.repositories.fetch(needs, facts);
        }
        answers::fetch(parent, number, &self.provides, needs, facts);
        // Work cannot be interrupted, but this way it soon ends, and asks no registry meanwhile.
        if parent.is_cancelled(number) {
            let failure = Failure::new(Code::Unanswered, "the run was cancelled");
            needs.iter().for_each(|need| facts.fail(need, failure.clone()));
        }
    }
}

impl Answerer for Asker<'_> {
    fn origin(&self, repository: &str) -> Option<Origin> {
        self.repositories.origin(repository)
    }
}

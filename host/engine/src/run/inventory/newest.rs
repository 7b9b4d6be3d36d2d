//! The newest patch, minor and major version of one dependency, as the default strategy ranks them.

use std::sync::Arc;

use tagwright_facts::{Image, Need};

use crate::choose::{self, Chooser};
use crate::context::Context;
use crate::gates::Gates;
use crate::grants::Tenant;
use crate::problem::{Halt, Stop, all};
use crate::rules::{Draft, Patterns, Rule};
use crate::{Newest, Version};

pub(super) struct Inquiry {
    /// For each step, the smallest first.
    rules: [Rule; 3],
    /// Without its digest, which would have each new one fetched.
    current: Version,
    outcome: Option<Result<Newest, Stop>>,
    rounds: u32,
}

impl Inquiry {
    pub(super) fn new(context: &Context, patterns: &Patterns, draft: &Draft, current: &Version) -> Self {
        let rules = ["patch", "minor", "major"]
            .map(|bump| Rule::new(draft.for_step(bump), patterns, &context.options));
        Self { rules, current: Version { tag: current.tag.clone(), digest: None }, outcome: None, rounds: 0 }
    }

    /// The same with the logins of a resource: those of its namespace and tenant, and of its rule if it has one.
    pub(super) fn on_behalf_of(
        mut self,
        context: &Context,
        namespace: Option<&str>,
        tenant: Option<&Arc<Tenant>>,
        ruled: Option<&Image>,
    ) -> Self {
        for rule in &mut self.rules {
            rule.place_in(namespace.unwrap_or(&context.options.argocd_namespace));
            match (tenant, ruled) {
                (Some(tenant), _) => rule.fault = rule.fault.take().or(rule.bind(tenant).err()),
                (None, Some(image)) if !rule.is_chart() => rule.image = image.clone(),
                (None, _) => {}
            }
        }
        self
    }

    pub(super) fn advance(&mut self, context: &Context) -> Vec<Need> {
        if self.outcome.is_none() {
            match self.newest(context).map_err(|halt| context.wait(halt, &mut self.rounds)) {
                Ok(newest) => self.outcome = Some(Ok(newest)),
                Err(Err(stop)) => self.outcome = Some(Err(stop)),
                Err(Ok(needs)) => return needs,
            }
        }
        Vec::new()
    }

    /// None: it has not been asked.
    pub(super) fn outcome(self) -> Option<Result<Newest, Stop>> {
        self.outcome
    }

    fn newest(&mut self, context: &Context) -> Result<Newest, Halt> {
        let current = &self.current;
        let best = |rule: &mut Rule| {
            rule.fault.clone().map_or(Ok(()), Err)?;
            let strategy = context.catalog.strategy_for(rule)?;
            match Chooser::new(context, rule, (&strategy, &Gates::default()), current, None)
                .and_then(|mut it| choose::alone(&mut it))
            {
                // Whatever holds it, nothing is newer.
                Err(Halt::Stop(stop)) if stop.status == crate::Status::Held => Ok(None),
                choice => Ok(choice?.to.ok().and_then(|it| it.tag)),
            }
        };
        let mut seen = vec![current.tag.clone()];
        let mut steps = all(self.rules.iter_mut().map(best))?.into_iter().map(|tag| {
            let is_new = !seen.contains(&tag);
            seen.push(tag.clone());
            tag.filter(|_| is_new)
        });
        let mut next = || steps.next().flatten();
        Ok(Newest { patch: next(), minor: next(), major: next(), code: None })
    }
}

//! Choosing a tag for one image, outside any manifest.

use std::sync::Arc;

use tagwright_facts::Provider;

use crate::choose::{self, Choice, Chooser};
use crate::context::Context;
use crate::documents::Library;
use crate::gates::{Gates, Surroundings};
use crate::grants::tenant_of;
use crate::problem::{Finding, Halt, Stop};
use crate::rules::{Draft, Patterns, Rule, Setting, unknown_key};
use crate::run::diagnostic;
use crate::sandbox::{Neighbours, Policy};
use crate::{DependencyType, Engine, Options, Query, Rejected, Selection, Status, Update, Version, workers};

pub(crate) fn select(
    engine: &Engine,
    query: &Query,
    options: &Options,
    provider: &dyn Provider,
) -> Selection {
    let mut draft = Draft::listed(&query.image, None);
    draft.settings.extend(query.settings.iter().map(|(key, value)| Setting::new(key, value, None)));
    // Nobody reads a warning beside a tag that a script has already captured.
    draft.fault =
        query.settings.iter().find_map(|(key, _)| unknown_key(key, key)).map(|problem| problem.refused());
    let mut rule = Rule::new(draft, &Patterns::default(), options);
    // With no resource there is no namespace, so only a named tenant counts.
    let tenant = options.tenant.as_ref().and_then(|_| tenant_of(engine.catalog.grants(), options, None));
    let denial = tenant.and_then(|tenant| rule.bind(&tenant).err());
    let current = Version::parse(query.current.as_deref().unwrap_or_default());

    let mut context = Context::new(engine, options);
    let policies = match rule.fault.clone().or(denial).or_else(|| rule.pause()) {
        Some(stop) => Err(stop),
        None => workers::on_large_stack(|| policies(&context, &mut rule)),
    };
    let chosen = policies.clone().and_then(|(strategy, gates)| {
        choose_in_rounds(&mut context, &rule, (&strategy, &gates), &current, provider)
    });
    let (choice, rejected) = chosen.unwrap_or_else(|stop| (Choice::plain(Err(stop)), Vec::new()));

    let policies: Vec<&Policy> = policies
        .iter()
        .flat_map(|(strategy, gates)| [strategy].into_iter().chain(gates.policies()))
        .map(Arc::as_ref)
        .collect();
    let mut findings = if policies.is_empty() { Vec::new() } else { choose::idle_settings(&rule, &policies) };
    findings.extend(choice.findings.into_iter().chain(choice.to.clone().err().map(Finding::from)));
    let (status, code, reason) = match &choice.to {
        Ok(to) => (if *to == current { Status::Current } else { Status::Updated }, None, choice.reason),
        Err(Stop { status, problem }) => (*status, Some(problem.code.clone()), problem.message.clone()),
    };
    let update = Update {
        provenance: rule.provenance(),
        kind: DependencyType::Image,
        file: None,
        line: None,
        moves: Vec::new(),
        link: None,
        resource: None,
        alias: rule.alias,
        image: rule.image.name,
        status,
        code,
        from: Some(current).filter(Version::is_known),
        to: choice.to.ok(),
        reason,
        policies: policies.iter().map(|policy| policy.id.clone()).collect(),
        gated: choice.gated,
        next_check: choice.next_check,
        places: Vec::new(),
        rendered: Vec::new(),
    };
    Selection::new(update, rejected, findings.iter().map(diagnostic).collect())
}

/// Outside any manifest, gates have no subject and find no resource.
fn policies(context: &Context, rule: &mut Rule) -> Result<(Arc<Policy>, Gates), Stop> {
    let (strategy, library) =
        (context.catalog.strategy_for(rule)?, Arc::new(Library::new(Vec::new(), false)));
    let neighbours = &Arc::new(Neighbours::new(Arc::clone(&library), []));
    Ok((
        strategy,
        Gates::new(
            context,
            rule,
            &Surroundings { subject: None, identity: "", library: &library, neighbours },
        )?,
    ))
}

fn choose_in_rounds(
    context: &mut Context,
    rule: &Rule,
    policies: (&Policy, &Gates),
    current: &Version,
    provider: &dyn Provider,
) -> Result<(Choice, Vec<Rejected>), Stop> {
    let mut rounds = 0;
    loop {
        let halt = match workers::on_large_stack(|| attempt(context, rule, policies, current)) {
            Ok(chosen) => return Ok(chosen),
            Err(halt) => halt,
        };
        let needs = context.wait(halt, &mut rounds)?;
        let needs = context.ask(needs);
        provider.fetch(&needs, context.facts_mut());
        context.settle();
    }
}

fn attempt(
    context: &Context,
    rule: &Rule,
    policies: (&Policy, &Gates),
    current: &Version,
) -> Result<(Choice, Vec<Rejected>), Halt> {
    let chooser = Chooser::new(context, rule, policies, current, None);
    let mut chooser =
        chooser.map_err(|halt| choose::blame_settings_first(context, rule, policies.0, halt))?;
    let choice = choose::alone(&mut chooser)?;
    let rejected = if context.options.explain { choose::rejections(&chooser, &choice)? } else { Vec::new() };
    Ok((choice, rejected))
}

//! Choosing a tag for one image, outside any manifest.

use tagwright_facts::Provider;

use crate::choose::{self, Choice, Chooser};
use crate::context::Context;
use crate::grants::tenant_of;
use crate::problem::{Finding, Halt, Stop};
use crate::rules::{Draft, Patterns, Rule, Setting, unknown_key};
use crate::run::diagnostic;
use crate::sandbox::Policy;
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
    let strategy = match rule.fault.clone().or(denial).or_else(|| rule.pause()) {
        Some(stop) => Err(stop),
        None => workers::on_large_stack(|| context.catalog.strategy_for(&mut rule)),
    };
    let chosen = strategy
        .clone()
        .and_then(|strategy| choose_in_rounds(&mut context, &rule, &strategy, &current, provider));
    let (choice, rejected) = chosen.unwrap_or_else(|stop| {
        (Choice { to: Err(stop), reason: String::new(), findings: Vec::new() }, Vec::new())
    });

    let mut findings =
        strategy.as_ref().map(|strategy| choose::idle_settings(&rule, &[strategy])).unwrap_or_default();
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
        policies: strategy.iter().map(|strategy| strategy.id.clone()).collect(),
        places: Vec::new(),
        rendered: Vec::new(),
    };
    Selection::new(update, rejected, findings.iter().map(diagnostic).collect())
}

fn choose_in_rounds(
    context: &mut Context,
    rule: &Rule,
    strategy: &Policy,
    current: &Version,
    provider: &dyn Provider,
) -> Result<(Choice, Vec<Rejected>), Stop> {
    let mut rounds = 0;
    loop {
        let halt = match workers::on_large_stack(|| attempt(context, rule, strategy, current)) {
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
    strategy: &Policy,
    current: &Version,
) -> Result<(Choice, Vec<Rejected>), Halt> {
    let chooser = Chooser::new(context, rule, strategy, current, None);
    let mut chooser = chooser.map_err(|halt| choose::blame_settings_first(context, rule, strategy, halt))?;
    let choice = choose::alone(&mut chooser)?;
    let rejected = if context.options.explain { choose::rejections(&chooser, &choice)? } else { Vec::new() };
    Ok((choice, rejected))
}

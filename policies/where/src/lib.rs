//! Only what a CEL expression accepts.

mod expression;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use cel::{ExecutionError, Value};
use tagwright_guest::gate::evidence::{self, Attestation};
use tagwright_guest::gate::registry::{self, Build};
use tagwright_guest::gate::{Query, Verdict};
use tagwright_guest::syntax::attestation;
use tagwright_guest::{Code, Problem, Rule, Stop, host, serde_json};

use crate::expression::{Expression, KEY, Variables};

tagwright_guest::gate!(check, name = "where", summary = "Only what the CEL expression in `where` accepts");

/// The variables that cost requests.
const DETAILS: [&str; 3] = ["created", "labels", "annotations"];

fn check(query: &Query) -> Result<Vec<Verdict>, Stop> {
    let current = query.current.as_ref().map_or("", |current| &current.tag);
    let mut shared = vec![("current", current.into())];
    shared.extend(time(host::now()).map(|now| ("now", now)));
    let expression = Expression::new(query.rule.get(KEY).unwrap_or_default(), shared)?;
    if expression.uses("attestations") {
        check_types(&query.rule)?;
    }
    let uses_details = DETAILS.iter().any(|name| expression.uses(name));

    // In CEL, `false && error` is false. So a tag that its name decides needs no request.
    let by_name = |tag: &str| match expression.accepts(vec![("tag", tag.into())]) {
        Err(_) if uses_details || expression.uses("attestations") => None,
        result => Some(verdict(tag, result)),
    };
    let decided: Vec<_> = query.tags().map(by_name).collect();
    let open = || query.tags().zip(&decided).filter(|(_, verdict)| verdict.is_none()).map(|(tag, _)| tag);
    let mut builds = if uses_details { registry::builds(open()) } else { Vec::new() }.into_iter();
    let mut signed =
        if expression.uses("attestations") { evidence::verified(open()) } else { Vec::new() }.into_iter();

    let mut in_full = |tag: &str| {
        let mut variables = vec![("tag", tag.into())];
        match (builds.next(), signed.next()) {
            (Some(None), _) | (_, Some(None)) => {
                return Ok(Verdict::unfit("is gone from the registry, or is no image"));
            }
            (build, signed) => {
                variables.extend(build.flatten().iter().flat_map(details));
                variables.extend(signed.flatten().map(|it| ("attestations", attestations(&it.attestations))));
            }
        }
        verdict(tag, expression.accepts(variables))
    };
    let verdicts = query
        .tags()
        .zip(decided.iter().cloned())
        .map(|(tag, verdict)| verdict.unwrap_or_else(|| in_full(tag)));
    Ok(verdicts.collect::<Result<_, _>>()?)
}

/// An expression that would see no attestation would find nothing wrong with any.
fn check_types(rule: &Rule) -> Result<(), Problem> {
    let Some(verified) = rule.get("verify.attestation") else {
        let problem =
            Problem::invalid_setting(KEY, "`where` reads `attestations`, but the rule verifies none");
        return Err(problem.help("name their type in `verify.attestation`, and their signer"));
    };
    let texts: Vec<_> = rule.get(KEY).unwrap_or_default().split(['"', '\'']).collect();
    let is_mistaken =
        |(name, uri): &(&str, &str)| texts.contains(name) && verified.split(',').any(|it| it == *uri);
    let Some((name, uri)) = attestation::TYPES.into_iter().find(is_mistaken) else { return Ok(()) };
    Err(expression::refusal(format_args!("the `type` of an attestation is never `{name}`"))
        .help(format!("write \"{uri}\"")))
}

/// An error that depends on the image leaves it out. One that is the expression's own is refused.
fn verdict(tag: &str, result: Result<bool, ExecutionError>) -> Result<Verdict, Problem> {
    match result {
        Ok(true) => Ok(Verdict::Pass),
        Ok(false) => Ok(Verdict::unfit("does not satisfy `where`")),
        Err(ExecutionError::UndeclaredReference(name)) if *name == "created" => {
            Ok(Verdict::unfit("states no build time, which `where` reads"))
        }
        Err(ExecutionError::NoSuchKey(key)) => {
            Ok(Verdict::Unfit(format!("has no `{key}`, which `where` reads")))
        }
        Err(error) if expression::is_mistake(&error) => Err(expression::refusal(error)),
        Err(error) => {
            let problem =
                Problem::new(Code::NoCandidate, format!("{tag} cannot be judged by `where`: {error}"));
            Ok(Verdict::Flagged(
                problem.help("make the expression hold or fail for such a tag too").setting(KEY),
            ))
        }
    }
}

fn details(build: &Build) -> Variables {
    let map = |entries: &mut dyn Iterator<Item = (&str, &str)>| {
        Value::from(entries.map(|(key, value)| (key.to_owned(), value.to_owned())).collect::<HashMap<_, _>>())
    };
    let mut variables =
        vec![("labels", map(&mut build.labels())), ("annotations", map(&mut build.annotations()))];
    variables.extend(build.created().and_then(time).map(|created| ("created", created)));
    variables
}

fn attestations(all: &[Attestation]) -> Value {
    let entry = |it: &Attestation| {
        let predicate = serde_json::from_str(&it.predicate).map_or(Value::Null, from_json);
        Value::from(HashMap::from([("type", it.predicate_type.as_str().into()), ("predicate", predicate)]))
    };
    all.iter().map(entry).collect::<Vec<_>>().into()
}

/// Whole numbers become `int`, so that they can be added to the ones in an expression.
fn from_json(json: serde_json::Value) -> Value {
    use serde_json::Value as Json;
    match json {
        Json::Null => Value::Null,
        Json::Bool(flag) => flag.into(),
        Json::Number(number) => {
            number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Value::Int)
        }
        Json::String(text) => text.into(),
        Json::Array(items) => items.into_iter().map(from_json).collect::<Vec<_>>().into(),
        Json::Object(map) => {
            map.into_iter().map(|(key, it)| (key, from_json(it))).collect::<HashMap<_, _>>().into()
        }
    }
}

fn time(milliseconds: i64) -> Option<Value> {
    chrono::DateTime::from_timestamp_millis(milliseconds).map(|time| Value::Timestamp(time.fixed_offset()))
}

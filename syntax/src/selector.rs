//! Kubernetes label selectors.

use serde_json::{Value, json};

/// Whether labels meet a selector's `matchLabels` and `matchExpressions`; `label` looks one up. An
/// empty selector matches everything. The error says what is wrong with the selector.
pub fn matches(selector: &Value, label: impl Fn(&str) -> Option<String>) -> Result<bool, String> {
    let mut all = true;
    for (key, wanted) in selector["matchLabels"].as_object().into_iter().flatten() {
        all &= label(key) == Some(text(wanted));
    }
    for expression in selector["matchExpressions"].as_array().into_iter().flatten() {
        let key = expression["key"].as_str().ok_or("an expression has no `key`")?;
        let values: Vec<_> = expression["values"].as_array().into_iter().flatten().map(text).collect();
        let found = label(key);
        let listed = found.as_ref().is_some_and(|found| values.contains(found));
        all &= match (expression["operator"].as_str().unwrap_or_default(), values.is_empty()) {
            ("In", false) => listed,
            ("NotIn", false) => !listed,
            ("Exists", true) => found.is_some(),
            ("DoesNotExist", true) => found.is_none(),
            _ => {
                return Err(format!(
                    "the expression on `{key}` needs In or NotIn with values, or Exists or DoesNotExist without"
                ));
            }
        };
    }
    Ok(all)
}

/// Reads the text form, as in `app=api,tier in (web, batch),!legacy`, for [`matches`]. The error is the
/// term that has no known form.
pub fn parse(text: &str) -> Result<Value, &str> {
    let mut is_in_list = false;
    let terms = text.split(|c| {
        is_in_list = c == '(' || is_in_list && c != ')';
        c == ',' && !is_in_list
    });
    let expressions = terms.map(str::trim).map(|term| expression(term).ok_or(term));
    Ok(json!({"matchExpressions": expressions.collect::<Result<Vec<_>, _>>()?}))
}

fn expression(term: &str) -> Option<Value> {
    let operators = [("!=", "NotIn"), ("==", "In"), ("=", "In"), (" notin", "NotIn"), (" in", "In")];
    let split =
        operators.into_iter().find_map(|(sign, operator)| Some((term.split_once(sign)?, sign, operator)));
    let (key, operator, values) = match split {
        Some(((key, value), sign, operator)) if sign.ends_with('=') => (key, operator, vec![value.trim()]),
        Some(((key, list), _, operator)) => (
            key,
            operator,
            list.trim().strip_prefix('(')?.strip_suffix(')')?.split(',').map(str::trim).collect(),
        ),
        None => term.strip_prefix('!').map_or((term, "Exists", vec![]), |key| (key, "DoesNotExist", vec![])),
    };
    let is_plain = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    let key = Some(key.trim())
        .filter(|key| !key.is_empty() && is_plain(key) && values.iter().all(|it| is_plain(it)))?;
    Some(json!({"key": key, "operator": operator, "values": values}))
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors_match_as_in_kubernetes() {
        let on = |operator, key, values: &[&str]| json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]});
        for (selector, want) in [
            (json!({}), Some(true)),
            (json!({"matchLabels": {"env": "prod"}}), Some(true)),
            (json!({"matchLabels": {"env": "dev"}}), Some(false)),
            (on("In", "env", &["dev", "prod"]), Some(true)),
            (on("NotIn", "team", &["a"]), Some(true)),
            (on("Exists", "team", &[]), Some(false)),
            (on("DoesNotExist", "env", &[]), Some(false)),
            (on("In", "env", &[]), None),
            (on("Like", "env", &["p"]), None),
        ] {
            assert_eq!(
                matches(&selector, |key| (key == "env").then(|| "prod".into())).ok(),
                want,
                "{selector}"
            );
        }
    }
}

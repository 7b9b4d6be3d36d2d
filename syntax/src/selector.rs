//! Kubernetes label selectors.

use serde_json::Value;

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

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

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

//! The keys of the user's values that a chart had, and that its new version has not.

use serde_json::{Map, Value};
use tagwright_facts::Rendered;

/// In Helm's `--set` syntax. Only `values.yaml` can tell: a key that a template reads without a default is in neither.
pub(super) fn keys(before: &Rendered, after: &Rendered) -> Vec<String> {
    let values = after.values.as_deref().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    let mut found = Vec::new();
    collect("", &values, &defaults(before), &defaults(after), &mut found);
    found
}

/// `values` has the new defaults and the user's own, so what is in it and not in the former is the user's.
fn collect(prefix: &str, values: &Value, old: &Value, new: &Value, found: &mut Vec<String>) {
    for (name, value) in values.as_object().into_iter().flatten() {
        // Helm copies `global` into every subchart.
        let Some(old) = old.get(name).filter(|_| name != "global" || prefix.is_empty()) else { continue };
        let key = format!("{prefix}{}", name.replace('.', "\\."));
        match new.get(name) {
            None => found.push(key),
            // An empty map takes any keys.
            Some(new) if new.as_object().is_some_and(|it| !it.is_empty()) => {
                collect(&format!("{key}."), value, old, new, found)
            }
            Some(_) => {}
        }
    }
}

/// Those of all its charts, each under its key.
fn defaults(rendered: &Rendered) -> Value {
    let mut all = Value::Object(Map::new());
    for chart in &rendered.charts {
        let own: Value = serde_json::from_str(&chart.defaults).unwrap_or_default();
        let own = if own.is_object() { own } else { Value::Object(Map::new()) };
        add(
            &mut all,
            chart
                .key
                .iter()
                .rev()
                .fold(own, |inner, name| Value::Object(Map::from_iter([(name.clone(), inner)]))),
        );
    }
    all
}

fn add(all: &mut Value, more: Value) {
    match (all, more) {
        (Value::Object(all), Value::Object(more)) => {
            more.into_iter().for_each(|(name, value)| add(all.entry(name).or_insert(Value::Null), value))
        }
        (all @ Value::Null, more) => *all = more,
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tagwright_facts::render::ChartFacts;

    use super::*;

    fn rendered(charts: &[(&[&str], Value)], values: &Value) -> Rendered {
        let mut rendered = Rendered::new("", Some(values.to_string().into()));
        for (key, defaults) in charts {
            let mut chart = ChartFacts::default();
            (chart.key, chart.defaults) =
                (key.iter().map(ToString::to_string).collect(), defaults.to_string().into());
            rendered.charts.push(chart);
        }
        rendered
    }

    #[test]
    fn only_a_key_that_the_user_sets_and_the_chart_gave_up_counts() {
        let old = json!({"legacy": true, "unset": 1, "a": {"b.c": 1, "kept": 1}, "resources": {"cpu": 1}});
        let new = json!({"a": {"kept": 1}, "resources": {}});
        let values = json!({"legacy": false, "own": 1, "a": {"b.c": 2, "kept": 2}, "resources": {"cpu": 2}, "db": {"size": 3}});
        let before = rendered(&[(&[], old), (&["db"], json!({"size": 1}))], &Value::Null);
        let after = rendered(&[(&[], new), (&["db"], json!({"storage": 1}))], &values);
        assert_eq!(keys(&before, &after), ["legacy", r"a.b\.c", "db.size"]);
    }
}

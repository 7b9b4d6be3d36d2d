//! Who took back a value that was written to a generated Application: a person, or its ApplicationSet.

use serde_json::Value;
use tagwright::Update;
use tagwright_syntax::{Code, pointer};

use super::scope::Scope;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Undoer {
    Person,
    Set,
    /// The value was removed, of which the API server keeps no record.
    Unknown,
}

/// If an image's value is in a generated Application: the essence of its ApplicationSet, and who rolled it back.
pub(super) fn in_generated(update: &Update, scope: &Scope) -> Option<(String, Option<Undoer>)> {
    let application = scope.own(update.file.as_deref()?)?;
    let set = scope.application_set_of(application)?;
    let undone =
        update.pointer().filter(|_| update.code.as_ref().is_some_and(|code| *code == Code::RolledBack));
    Some((set.essence.clone(), undone.map(|at| undoer(&application.value(), at))))
}

/// Whoever sets a field becomes its manager. A list has one manager for all that is in it.
fn undoer(application: &Value, at: &str) -> Undoer {
    let manages = |entry: &&Value| {
        let (mut fields, mut value) = (&entry["fieldsV1"], application);
        for key in pointer::keys(at) {
            (fields, value) = (&fields[format!("f:{key}")], &value[&key]);
            if fields.as_object().is_none_or(|below| below.is_empty()) {
                break;
            }
        }
        fields.is_object() && !value.is_object()
    };
    let entries = application["metadata"]["managedFields"].as_array().into_iter().flatten();
    let managers: Vec<_> = entries.filter(manages).collect();
    match managers[..] {
        [] => Undoer::Unknown,
        [only] if is_of_set(only) => Undoer::Set,
        _ => Undoer::Person,
    }
}

/// The controller goes by the name of its program, which differs between installations. It made the owner reference.
fn is_of_set(entry: &Value) -> bool {
    entry["manager"].as_str().is_some_and(|name| name.starts_with("argocd") && name != "argocd-server")
        && entry["fieldsV1"]["f:metadata"].get("f:ownerReferences").is_some()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const SET_CONTROLLER: &str = "argocd-applicationset-controller";

    #[test]
    fn only_a_value_that_the_sets_controller_manages_is_its_doing() {
        let (list, key) = ("/spec/helm/parameters/0/value", "/spec/helm/valuesObject/tag");
        for (manager, fields, at, want) in [
            (SET_CONTROLLER, json!({"f:parameters": {}}), list, Undoer::Set),
            (SET_CONTROLLER, json!({"f:parameters": {}}), "/spec/helm/parameters/-", Undoer::Set),
            ("argocd-server", json!({"f:parameters": {}}), list, Undoer::Person),
            (SET_CONTROLLER, json!({"f:releaseName": {}}), list, Undoer::Unknown),
            (SET_CONTROLLER, json!({"f:valuesObject": {}}), key, Undoer::Unknown),
        ] {
            let entry = json!({"manager": manager, "fieldsV1": {"f:metadata": {"f:ownerReferences": {}}, "f:spec": {"f:helm": fields}}});
            let helm = json!({"parameters": [{"value": "1"}], "valuesObject": {}});
            let application = json!({"metadata": {"managedFields": [entry]}, "spec": {"helm": helm}});
            assert_eq!(undoer(&application, at), want, "{manager} {fields} {at}");
        }
    }
}

//! What a live resource shows of the manifest that Argo CD last applied. A sync leaves other fields alone,
//! unless they lie in a list, which it replaces whole.

use serde_json::Value;
use tagwright_guest::syntax::pointer;

use super::tree;

pub(super) const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The manifest, if it was applied as `kubectl apply` does.
pub(super) fn on_client(metadata: &Value) -> Option<Value> {
    serde_json::from_str(metadata["annotations"][LAST_APPLIED].as_str()?).ok()
}

pub(super) fn holds(manifest: &Value, at: &str) -> bool {
    manifest.pointer(at).is_some()
        || tree::ancestors(at).any(|above| manifest.pointer(above).is_some_and(Value::is_array))
}

/// The fields that Argo CD owns, if it applied with `ServerSideApply=true`.
pub(super) fn on_server(metadata: &Value) -> Option<&Value> {
    let mut managers = tree::items(&metadata["managedFields"]).iter();
    managers
        .find(|it| it["manager"] == "argocd-controller" && it["operation"] == "Apply")
        .map(|it| &it["fieldsV1"])
}

/// A list is owned whole, and has no fields below it.
pub(super) fn owns(mut fields: &Value, at: &str) -> bool {
    for key in pointer::keys(at) {
        fields = &fields[format!("f:{key}")];
        if fields.as_object().is_none_or(|below| below.is_empty()) {
            break;
        }
    }
    fields.is_object()
}

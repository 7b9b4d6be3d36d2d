//! In a cluster, an Application or ApplicationSet may itself be synced from git by a parent Application.

use serde_json::Value;
use tagwright_guest::Code;
use tagwright_guest::writer::{Edit, Place, documents};
use tagwright_guest::{Document, Location, Problem, host};

use super::ignore::Ignored;
use super::{APPLICATION, advice, applied, tree};

const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";

/// What is known of the way through git.
#[derive(Default)]
pub(crate) struct ThroughGit {
    /// Whether the rule has the settings for it.
    pub(crate) is_configured: bool,
    /// What keeps the value from being written in the parent's files.
    pub(crate) obstacle: Option<String>,
}

/// Refuses places whose edits a parent would undo. New list entries are skipped, because whether the parent
/// undoes one depends on its content, which is not known yet.
pub(crate) fn check_places(places: &[Place], git: &ThroughGit) -> Result<(), Problem> {
    let existing = places.iter().filter(|place| !place.at.pointer.ends_with("/-"));
    check(&existing.map(|place| Edit::set(&place.at, "another tag")).collect::<Vec<_>>(), git)
}

/// Refuses edits that a parent would undo.
pub(crate) fn check(edits: &[Edit], git: &ThroughGit) -> Result<(), Problem> {
    if host::context("delivery").as_deref() != Some("cluster") {
        return Ok(());
    }
    let mut live = edits.iter().filter(|edit| matches!(edit.at.document, Document::Input(_)));
    live.try_for_each(|edit| check_one(edit, git))
}

fn check_one(edit: &Edit, git: &ThroughGit) -> Result<(), Problem> {
    let at = &edit.at;
    let (metadata, kind) = (&read(&at.document.at("/metadata"))?, read(&at.document.at("/kind"))?);
    let kind = tree::text(&kind, "");
    let Some((name, parent)) = parent_of(metadata, kind)? else { return Ok(()) };
    // A resource that has been applied in both ways shows both, and either may be the later.
    let on_client = applied::on_client(metadata).map(|manifest| applied::holds(&manifest, &at.pointer));
    let is_from_git = match applied::on_server(metadata) {
        Some(fields) => {
            on_client == Some(true)
                || applied::owns(fields, &at.pointer)
                || may_take_back(&name, &parent, metadata, kind)?
        }
        None => on_client.unwrap_or(true),
    };
    if !is_from_git || spares(&parent, metadata, kind, edit)? {
        return Ok(());
    }
    let own_name = tree::text(metadata, "/name");
    let message =
        format!("the Application {name} syncs the {kind} {own_name} from git, and would put this value back");
    let help = git.advice(&name, kind, !parent.is_null());
    Err(Problem::new(Code::ManagedByParent, message).help(help).at(at))
}

impl ThroughGit {
    /// Tells the user how to have the value written in git. Settings that the rule has already are left out.
    fn advice(&self, parent: &str, kind: &str, is_known: bool) -> String {
        let obstacle = match &self.obstacle {
            Some(obstacle) => obstacle.clone(),
            None if kind != "Application" => format!("that is not done for an {kind}"),
            None if !is_known => format!("{parent} is not among the objects of this namespace and grant"),
            None if self.is_configured => {
                "this one is not in its sources, which must be readable with the default login".to_owned()
            }
            None => return advice::WRITE_TO_GIT.to_owned(),
        };
        let then = if self.is_configured { String::new() } else { format!(", and {}", advice::WRITE_TO_GIT) };
        format!(
            "keep the tag in a values file or kustomization of its own source{then}\n\
             (it cannot be written in the files of {parent}: {obstacle})"
        )
    }
}

/// The Application that a resource is certainly tracked by.
pub(crate) fn tracker<'a>(metadata: &'a Value, kind: &str) -> Option<&'a str> {
    // An id that names another resource was copied from it, and Argo CD disregards it too.
    let own_end = format!("/{}", tree::text(metadata, "/name"));
    let id = metadata["annotations"][TRACKING_ID].as_str().and_then(|id| id.split_once(':'));
    let id = id.filter(|(_, resource)| {
        resource.starts_with(&format!("argoproj.io/{kind}:")) && resource.ends_with(&own_end)
    });
    id.map(|(parent, _)| parent).or_else(|| metadata["labels"]["argocd.argoproj.io/instance"].as_str())
}

/// The parent's name, and its spec, which is null unless it is among the inputs.
pub(crate) fn parent_of(metadata: &Value, kind: &str) -> Result<Option<(String, Value)>, Problem> {
    let certain = tracker(metadata, kind);
    // Helm sets this label as well, so it counts only if there is such an Application.
    let possible =
        metadata["labels"]["app.kubernetes.io/instance"].as_str().filter(|name| metadata["name"] != *name);
    let Some(name) = certain.or(possible) else { return Ok(None) };
    let found = documents::find(APPLICATION, name.rsplit('_').next());
    let spec = found.first().map(|parent| read(&parent.at("/spec"))).transpose()?;
    Ok((certain.is_some() || spec.is_some()).then(|| (name.to_owned(), spec.unwrap_or_default())))
}

/// Whether a parent's next sync may set more than it owns. Whoever changes a field becomes its owner, but if git
/// has that field too, the resource is then out of sync.
fn may_take_back(name: &str, parent: &Value, metadata: &Value, kind: &str) -> Result<bool, Problem> {
    let own_options = metadata["annotations"][SYNC_OPTIONS].as_str().unwrap_or_default().split(',');
    let options = tree::items(&parent["syncPolicy"]["syncOptions"]).iter().filter_map(Value::as_str);
    let found = documents::find(APPLICATION, name.rsplit('_').next());
    let resources =
        found.first().map(|it| read(&it.at("/status/resources"))).transpose()?.unwrap_or_default();
    let differs =
        |it: &Value| it["kind"] == kind && it["name"] == metadata["name"] && it["status"] == "OutOfSync";
    Ok(options.chain(own_options).any(|it| it.trim() == "Replace=true")
        || tree::items(&resources).iter().any(differs))
}

fn spares(parent: &Value, metadata: &Value, kind: &str, edit: &Edit) -> Result<bool, Problem> {
    let Some(ignored) = ignored_by(parent, metadata, kind) else { return Ok(false) };
    let before = read(&edit.at.document.root())?;
    let after = tree::edited(&before, std::slice::from_ref(edit));
    Ok(after.is_some_and(|after| tree::same(&ignored.strip(&before), &ignored.strip(&after))))
}

/// What a parent ignores of a resource, in its syncs as well as in its diffs.
pub(crate) fn ignored_by(parent: &Value, metadata: &Value, kind: &str) -> Option<Ignored> {
    let options = tree::items(&parent["syncPolicy"]["syncOptions"]);
    options.iter().find(|option| *option == "RespectIgnoreDifferences=true")?;
    let applies = |rule: &&Value| {
        let is =
            |key: &str, own: &str, any: &str| [own, any].contains(&rule[key].as_str().unwrap_or_default());
        is("group", "argoproj.io", "*")
            && is("kind", kind, "*")
            && is("name", tree::text(metadata, "/name"), "")
            && is("namespace", tree::text(metadata, "/namespace"), "")
    };
    Some(Ignored::from_rules(tree::items(&parent["ignoreDifferences"]).iter().filter(applies)))
}

fn read(at: &Location) -> Result<Value, Problem> {
    Ok(documents::read(at)?.unwrap_or_default().json)
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tagwright_guest::testing;

    use super::*;

    const VALUE: &str = "/spec/source/helm/parameters/0/value";

    fn tracked() -> Value {
        json!({"annotations": {TRACKING_ID: "root:argoproj.io/Application:argocd/shop"}})
    }

    /// The code with which an edit of an Application with this metadata is refused.
    fn refusal(mut metadata: Value, pointer: &str) -> Option<String> {
        metadata["name"] = "shop".into();
        let helm = json!({"parameters": [{"name": "image.tag", "value": "1.0"}]});
        let app = json!({"kind": "Application", "metadata": metadata, "spec": {"source": {"helm": helm}}});
        check(&[Edit::set(&testing::input(app).at(pointer), "1.2")], &ThroughGit::default())
            .err()
            .map(|problem| problem.code)
    }

    fn add_parent(name: &str, spec: Value) {
        testing::input(json!({"kind": "Application", "metadata": {"name": name}, "spec": spec}));
    }

    #[test]
    fn only_a_live_object_that_a_parent_tracks_is_refused() {
        assert_eq!(refusal(tracked(), VALUE), None);
        testing::set_context("delivery", "cluster");
        add_parent("platform", json!({}));
        for (metadata, is_refused) in [
            (json!({}), false),
            (tracked(), true),
            (json!({"annotations": {TRACKING_ID: "root:argoproj.io/Application:argocd/other"}}), false),
            (json!({"labels": {"argocd.argoproj.io/instance": "root"}}), true),
            (json!({"labels": {"app.kubernetes.io/instance": "a-helm-release"}}), false),
            (json!({"labels": {"app.kubernetes.io/instance": "platform"}}), true),
        ] {
            let want = is_refused.then(|| "managed-by-parent".to_owned());
            assert_eq!(refusal(metadata.clone(), VALUE), want, "{metadata}");
        }
    }

    #[test]
    fn a_field_that_git_never_had_is_left_alone() {
        testing::set_context("delivery", "cluster");
        for (helm, pointer, is_refused) in [
            (json!({}), VALUE, false),
            (json!({"parameters": [{"name": "image.tag", "value": "1.0"}]}), VALUE, true),
            (json!({"parameters": [{"name": "replicas"}]}), "/spec/source/helm/parameters/-", true),
        ] {
            let mut metadata = tracked();
            metadata["annotations"][applied::LAST_APPLIED] =
                json!({"spec": {"source": {"helm": helm}}}).to_string().into();
            assert_eq!(refusal(metadata, pointer).is_some(), is_refused, "{helm}");
        }
    }

    #[test]
    fn under_server_side_apply_the_owned_fields_tell_what_git_has() {
        testing::set_context("delivery", "cluster");
        let differing =
            json!({"resources": [{"kind": "Application", "name": "shop", "status": "OutOfSync"}]});
        testing::input(json!({"kind": "Application", "metadata": {"name": "behind"}, "status": differing}));
        add_parent("applies", json!({"syncPolicy": {"syncOptions": ["ServerSideApply=true"]}}));
        add_parent("replaces", json!({"syncPolicy": {"syncOptions": ["Replace=true"]}}));
        for (parent, manager, field, is_refused) in [
            ("applies", "argocd-controller", "f:releaseName", false),
            ("applies", "argocd-controller", "f:parameters", true),
            ("applies", "kubectl", "f:releaseName", true),
            ("behind", "argocd-controller", "f:releaseName", true),
            ("replaces", "argocd-controller", "f:releaseName", true),
        ] {
            let fields = json!({"f:spec": {"f:source": {"f:helm": {field: {}}}}});
            let metadata = json!({
                "labels": {"argocd.argoproj.io/instance": parent},
                "managedFields": [{"manager": manager, "operation": "Apply", "fieldsV1": fields}],
            });
            assert_eq!(refusal(metadata, VALUE).is_some(), is_refused, "{parent} {manager} {field}");
        }
    }

    #[test]
    fn a_parent_spares_what_it_ignores_in_its_syncs_too() {
        testing::set_context("delivery", "cluster");
        for (parent, kind, option, is_refused) in [
            ("a", "Application", "RespectIgnoreDifferences=true", false),
            ("b", "Application", "CreateNamespace=true", true),
            ("c", "ApplicationSet", "RespectIgnoreDifferences=true", true),
        ] {
            let rule = json!({"group": "argoproj.io", "kind": kind, "jsonPointers": ["/spec/source/helm/parameters"]});
            add_parent(parent, json!({"ignoreDifferences": [rule], "syncPolicy": {"syncOptions": [option]}}));
            let metadata = json!({"labels": {"argocd.argoproj.io/instance": parent}});
            assert_eq!(refusal(metadata, VALUE).is_some(), is_refused, "{kind} with {option}");
        }
    }
}

//! RollingSync starts a rollout only when the revision of one of an Application's sources moves.

use serde_json::Value;
use tagwright_guest::Code;
use tagwright_guest::syntax::pointer;
use tagwright_guest::syntax::repository::normalize_url;
use tagwright_guest::writer::Edit;
use tagwright_guest::{Document, Problem, host};

use super::generated::{Generated, Owner};
use super::inputs::Origin;
use super::set::Syntax;
use super::{spread, tree};

/// The warning for edits that move no revision. `after` is the Application once they are made.
pub(super) fn stall(
    generated: &Generated,
    owner: &Owner,
    after: &Value,
    edits: &[Edit],
    origin: Option<&Origin>,
) -> Option<Problem> {
    if !owner.set.is_rolling
        || edits.is_empty()
        || moves_a_revision(&owner.state.effective.json, after, edits)
    {
        return None;
    }
    let message = format!(
        "this change moves no source's revision, so RollingSync on Argo CD 3.3 and later may never sync {}",
        generated.name()
    );
    let help = match host::context("delivery").as_deref() {
        Some("cluster") => {
            "have the controller start the syncs, with `tagwright.dev/drive-rollout: \"true\"`".to_owned()
        }
        _ => add_a_marker(owner, after, origin),
    };
    Some(
        Problem::new(Code::RollingsyncStall, message)
            .help(help)
            .at(&owner.set.document.at("/spec/strategy/type")),
    )
}

fn add_a_marker(owner: &Owner, after: &Value, origin: Option<&Origin>) -> String {
    // `sources` beats `source`, so a marker alone there would leave the Application empty.
    let first = if tree::is_blank(&after["spec"]["sources"]) {
        "move `source` into a list `sources`, and "
    } else {
        ""
    };
    format!(
        "{first}add a source whose revision follows the tag to the template's `sources`:\n  \
         - repoURL: REPOSITORY_THAT_THE_IMAGE_IS_BUILT_FROM\n    \
         targetRevision: '{}'\n    \
         ref: rollout-marker",
        tag_expression(owner, origin)
    )
}

fn moves_a_revision(before: &Value, after: &Value, edits: &[Edit]) -> bool {
    let is_field = |at: &str, field| spread::within_source(at) == Some(field);
    let repositories: Vec<_> =
        tree::leaves(after).into_iter().filter(|(at, _)| is_field(at, "/repoURL")).collect();
    let commits_to_a_source = |edit: &Edit| match &edit.at.document {
        Document::File(file, _) => repositories
            .iter()
            .any(|(_, url)| normalize_url(tree::text(url, "")) == normalize_url(&file.repository)),
        Document::Input(_) => false,
    };
    // Hydration commits its output, which is the revision that is synced.
    !tree::is_blank(&after["spec"]["sourceHydrator"])
        || edits.iter().any(commits_to_a_source)
        || spread::changed(before, after).any(|(at, _)| is_field(&at, "/targetRevision"))
}

/// How the template would print the tag alone.
fn tag_expression(owner: &Owner, origin: Option<&Origin>) -> String {
    let parameter =
        origin.filter(|origin| owner.templates().is_some_and(|templates| !templates.include(&origin.part)));
    let keys = parameter.map(|origin| {
        let values = origin.part.pointer.ends_with("/values").then(|| "values".to_owned());
        values.into_iter().chain(pointer::keys(&origin.pointer)).collect::<Vec<_>>().join(".")
    });
    let key = keys.unwrap_or_else(|| "tag".to_owned());
    let is_reference = parameter
        .and_then(|origin| owner.state.inputs.value(origin)?.as_str())
        .is_some_and(|text| text.contains('/'));
    match owner.set.syntax {
        Syntax::Flat if is_reference => "{{tag}}".to_owned(),
        Syntax::Flat => format!("{{{{{key}}}}}"),
        Syntax::Go { .. } if is_reference => format!("{{{{ .{key} | splitList \":\" | last }}}}"),
        Syntax::Go { .. } => format!("{{{{ .{key} }}}}"),
    }
}

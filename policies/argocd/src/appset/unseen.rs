//! Applications that a set generates from rows which only Argo CD knows, and that are not among the inputs.

use std::collections::BTreeSet;

use tagwright_guest::Code;
use tagwright_guest::writer::{Edit, documents};
use tagwright_guest::{Problem, Rule, host};
use tagwright_layers::{files, or_share};
use tagwright_template::unknown;

use super::advice::GIVE_APPLICATIONS;
use super::generated::{Generated, Owner};
use super::generators::Recipe;
use super::spread::within_source;
use super::{APPLICATION, is_setting, lists_images, tree};

/// Refuses an edit that would also change the set's unseen Applications, unless they have the same rule.
pub(super) fn protect(
    generated: &Generated,
    owner: &Owner,
    rule: &Rule,
    edits: &[Edit],
) -> Result<(), Problem> {
    let is_known = |recipe: &Recipe| *recipe != Recipe::Unknown && recipe.opaque_generator().is_none();
    // A controller has every Application as an input.
    if owner.memo.as_ref().is_some_and(|memo| is_known(&memo.recipe))
        || rule.is_on("shared")
        || host::context("delivery").as_deref() == Some("cluster")
    {
        return Ok(());
    }
    let Some(edit) = edits.iter().find(|edit| !is_own(generated, owner, edit)) else { return Ok(()) };
    let set = documents::read(&owner.set.document.root())?.unwrap_or_default().json;
    if lists_images(&set["metadata"]) || has_one_rule(owner) {
        return Ok(());
    }
    let listed = tree::items(&set["status"]["resources"]).iter().map(|it| tree::text(it, "/name"));
    let (listed, present) = (BTreeSet::from_iter(listed), applications()?);
    let others = match listed.iter().find(|name| !present.contains(**name)) {
        Some(absent) => format!("{absent}, which is not among the inputs"),
        None if listed.is_empty() => "every other Application that it generates".to_owned(),
        None => return Ok(()),
    };
    let message =
        format!("through the ApplicationSet {}, this change would also move {others}", owner.set.name());
    let help =
        format!("give {} a value of its own, or {GIVE_APPLICATIONS}; {}", generated.name(), or_share(rule));
    Err(Problem::new(Code::ConflictingUpdates, message).help(help).at(&edit.at))
}

/// Whether the template gives every row the same rule.
fn has_one_rule(owner: &Owner) -> bool {
    let metadata = &owner.state.rendered.json["metadata"];
    let mut settings = tree::members(&metadata["annotations"]).filter(|(key, _)| is_setting(key));
    owner.memo.is_some()
        && lists_images(metadata)
        && !settings.any(|(key, it)| key.ends_with("paused") && unknown::first(&it.to_string()).is_some())
}

/// Whether an edit is in the Application, or in a file that the template picks by the row.
fn is_own(generated: &Generated, owner: &Owner, edit: &Edit) -> bool {
    let Some(file) = files::file_of(&edit.at) else { return generated.holds(&edit.at) };
    let varying = tree::leaves(&owner.state.rendered.json).into_iter().filter(|(at, value)| {
        within_source(at).is_some() && value.as_str().and_then(unknown::first).is_some()
    });
    let mut filled = varying.map(|(at, _)| tree::text(&owner.state.desired, &at));
    let picks = |text: &str| {
        let name = text.strip_prefix('$').and_then(|it| it.split_once('/')).map_or(text, |(_, name)| name);
        let name = name.trim_start_matches(['.', '/']).trim_end_matches('/');
        text == file.repository || text == file.revision || !name.is_empty() && file.name.contains(name)
    };
    file.name.ends_with(&format!("{}.yaml", generated.name())) || filled.any(picks)
}

/// The names of the Applications among the inputs.
fn applications() -> Result<BTreeSet<String>, Problem> {
    let names: Vec<_> =
        documents::find(APPLICATION, Some("*")).iter().map(|app| app.at("/metadata/name")).collect();
    let name = |node: Option<documents::Node>| tree::text(&node.unwrap_or_default().json, "").to_owned();
    documents::read_all(&names).into_iter().map(|node| node.map(name)).collect()
}

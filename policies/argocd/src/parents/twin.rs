//! An input that a parent deploys too: a live object, or a manifest that the parent builds on.

use serde_json::Value;
use tagwright_guest::writer::documents;
use tagwright_guest::{Problem, Rule, host};

use super::child::Child;
use super::memo::Memo;
use crate::application::{self, Application};
use crate::appset::spread::within_source;
use crate::appset::{parent, tree};

/// What tells one Application from another of the same name in another cluster.
const IDENTITY: [&str; 4] = ["/repoURL", "/path", "/chart", "/helm/valueFiles"];

/// How an input is served.
pub(crate) enum Twin {
    /// As its parent deploys it.
    Child(Box<Child>),
    /// As it stands, perhaps with what keeps its values from being written in its parent's files.
    Itself(Option<String>),
}

impl Twin {
    pub(crate) fn of(input: &Application, memo: &str, rule: &Rule) -> Result<Self, Problem> {
        let Some(mut child) = Child::from_memo(&input.at.document, memo)? else {
            return Ok(Self::Itself(serde_json::from_str::<Memo>(memo).ok().and_then(|memo| memo.unread)));
        };
        let own = &input.node.json;
        if !is_live(own) {
            let is_child = child.is_rendered() && (is_alike(own, &child) || is_manifest(own, &child)?);
            return Ok(if is_child { Self::Child(child.into()) } else { Self::Itself(None) });
        }
        let obstacle = obstacle(input, &child)?;
        if obstacle.is_some() || !application::writes_origin(rule) {
            return Ok(Self::Itself(obstacle));
        }
        if let Some(status) = tree::make(&mut child.app.node.json, "/status") {
            status.clone_from(&own["status"]);
        }
        Ok(Self::Child(child.into()))
    }
}

fn is_live(app: &Value) -> bool {
    host::context("delivery").as_deref() == Some("cluster")
        || app["metadata"]["uid"].is_string()
        || parent::tracker(&app["metadata"], "Application").is_some()
}

fn is_alike(input: &Value, child: &Child) -> bool {
    let is_telling = |at: &str| {
        at.starts_with("/spec/destination/")
            || within_source(at).is_some_and(|field| IDENTITY.iter().any(|it| field.starts_with(it)))
    };
    let mut telling = tree::leaves(input).into_iter().filter(|(at, _)| is_telling(at));
    telling.all(|(at, value)| child.app.node.json.pointer(&at) == Some(value))
}

fn is_manifest(input: &Value, child: &Child) -> Result<bool, Problem> {
    for manifest in &child.memo().manifests {
        if documents::read(&manifest.at())?.is_some_and(|node| node.json == *input) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Why a change in the parent's files might not decide what the live object runs.
fn obstacle(live: &Application, child: &Child) -> Result<Option<String>, Problem> {
    let (own, name) = (&live.node.json, &child.memo().parent);
    let Some((_, spec)) = parent::parent_of(&own["metadata"], "Application")?
        .filter(|(tracker, _)| tracker.rsplit('_').next() == Some(name))
    else {
        return Ok(Some(format!("{name} renders an Application of this name, but does not track this one")));
    };
    let kept = parent::ignored_by(&spec, &own["metadata"], "Application").map(|ignored| ignored.strip(own));
    let in_sources =
        tree::leaves(own).into_iter().filter(|(at, it)| within_source(at).is_some() && !tree::is_blank(it));
    for (at, _) in in_sources {
        if child.app.node.json.pointer(&at).is_none() {
            return Ok(Some(format!("the live object has `{at}`, which the files of {name} do not give it")));
        }
        if kept.as_ref().is_some_and(|kept| kept.pointer(&at).is_none()) {
            return Ok(Some(format!("{name} ignores `{at}` when it syncs")));
        }
    }
    Ok(None)
}

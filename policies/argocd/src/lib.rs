//! The built-in writer for Argo CD Applications and ApplicationSets.

mod application;
mod appset;
mod outline;
mod parents;

use tagwright_guest::writer::{Change, Dependency, Edit, Place, Subject, Target, Writer, documents};
use tagwright_guest::{Document, Problem, Stop};

use crate::application::Application;
use crate::appset::Generated;
use crate::appset::parent::{self, ThroughGit};
use crate::parents::{Child, Twin};

struct ArgoCd;

impl Writer for ArgoCd {
    fn expand(input: &Document) -> Result<Vec<Subject>, Stop> {
        Ok(if is_set(input)? { appset::expand(input)? } else { parents::expand(input)? })
    }

    fn locate(target: &Target) -> Result<Vec<Place>, Stop> {
        if target.rule.is_on("is-survey") {
            return Ok(application::survey(Resource::of(target)?.app(), &target.rule, &target.input.root())?);
        }
        let (places, obstacle) = match Resource::of(target)? {
            Resource::Plain(app, obstacle) => (application::locate(&app, &target.rule)?, obstacle),
            Resource::Generated(generated) => (appset::locate(&generated, &target.rule)?, None),
            Resource::Child(child) => return child.locate(&target.rule),
        };
        parent::check_places(&places, &through_git(target, obstacle))?;
        Ok(places)
    }

    fn write(target: &Target, changes: &[Change]) -> Result<Vec<Edit>, Stop> {
        if is_template(target)? {
            let edits = appset::template::write(&target.rule, changes)?;
            parent::check(&edits, &through_git(target, None))?;
            return Ok(edits);
        }
        let (edits, obstacle) = match Resource::of(target)? {
            Resource::Plain(app, obstacle) => (application::write(&app, &target.rule, changes)?, obstacle),
            Resource::Generated(generated) => (appset::write(&generated, &target.rule, changes)?, None),
            Resource::Child(child) => return child.write(&target.rule, changes),
        };
        parent::check(&edits, &through_git(target, obstacle))?;
        Ok(edits)
    }

    fn dependencies(target: &Target) -> Result<Vec<Dependency>, Stop> {
        if is_template(target)? {
            return Ok(appset::template::dependencies(&target.input, &target.rule)?);
        }
        let mut found = match Resource::of(target)? {
            Resource::Plain(app, _) => application::dependencies(&app, &target.rule)?,
            Resource::Generated(generated) => appset::dependencies(&generated, &target.rule)?,
            Resource::Child(child) => child.dependencies(&target.rule)?,
        };
        if target.subject.json.is_none() {
            application::add_commented(&target.input, &mut found);
        }
        Ok(found)
    }
}

fn is_set(input: &Document) -> Result<bool, Problem> {
    Ok(documents::read(&input.at("/kind"))?.is_some_and(|kind| kind.json == "ApplicationSet"))
}

/// Whether a listing is about an ApplicationSet's own text, and not about a row.
fn is_template(target: &Target) -> Result<bool, Problem> {
    Ok(target.rule.is_on("is-listed") && target.subject.json.is_none() && is_set(&target.input)?)
}

fn through_git(target: &Target, obstacle: Option<String>) -> ThroughGit {
    ThroughGit { is_configured: application::writes_origin(&target.rule), obstacle }
}

enum Resource {
    /// An Application as it stands, with the reason, if any, why it is not served as its parent's child.
    Plain(Box<Application>, Option<String>),
    /// By an ApplicationSet.
    Generated(Box<Generated>),
    /// Of a parent Application.
    Child(Box<Child>),
}

impl Resource {
    fn app(&self) -> &Application {
        match self {
            Self::Plain(app, _) => app,
            Self::Generated(generated) => &generated.app,
            Self::Child(child) => &child.app,
        }
    }

    fn of(Target { input, subject, rule, .. }: &Target) -> Result<Self, Problem> {
        if subject.json.is_some() {
            return Ok(match Child::from_memo(input, &subject.memo)? {
                Some(child) => Self::Child(child.into()),
                None => Self::Generated(Generated::from_subject(input, subject, rule)?.into()),
            });
        }
        let app = Application::read(input, !subject.memo.is_empty())?;
        if let Some(generated) = Generated::from_input(&app, &subject.memo)? {
            return Ok(Self::Generated(generated.into()));
        }
        Ok(match Twin::of(&app, &subject.memo, rule)? {
            Twin::Child(child) => Self::Child(child),
            Twin::Itself(obstacle) => Self::Plain(app.into(), obstacle),
        })
    }
}

tagwright_guest::writer!(
    ArgoCd,
    name = "argocd",
    summary = "Argo CD Applications and ApplicationSets, with their Helm and kustomize sources",
    kind = "argoproj.io/Application",
    kind = "argoproj.io/ApplicationSet",
    generates = "argoproj.io/ApplicationSet",
    deploys = "argoproj.io/Application",
    surveys = "argoproj.io/Application",
    surveys = "argoproj.io/ApplicationSet",
    inventory = "/status/resources",
    destination = "/spec/destination",
);

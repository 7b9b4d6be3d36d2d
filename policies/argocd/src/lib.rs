//! The built-in writer for Argo CD Applications and ApplicationSets.

mod application;
mod appset;

use tagwright_guest::writer::{Change, Edit, Place, Subject, Target, Writer, documents};
use tagwright_guest::{Document, Problem, Stop};

use crate::application::Application;
use crate::appset::{Generated, parent};

struct ArgoCd;

impl Writer for ArgoCd {
    fn expand(input: &Document) -> Result<Vec<Subject>, Stop> {
        let is_set = documents::read(&input.at("/kind"))?.is_some_and(|kind| kind.json == "ApplicationSet");
        Ok(if is_set { appset::expand(input)? } else { vec![Subject::default()] })
    }

    fn locate(target: &Target) -> Result<Vec<Place>, Stop> {
        let places = match Resource::of(target)? {
            Resource::Plain(app) => application::locate(&app, &target.rule)?,
            Resource::Generated(generated) => appset::locate(&generated, &target.rule)?,
        };
        parent::check_places(&places)?;
        Ok(places)
    }

    fn write(target: &Target, changes: &[Change]) -> Result<Vec<Edit>, Stop> {
        let edits = match Resource::of(target)? {
            Resource::Plain(app) => application::write(&app, &target.rule, changes)?,
            Resource::Generated(generated) => appset::write(&generated, &target.rule, changes)?,
        };
        parent::check(&edits)?;
        Ok(edits)
    }
}

enum Resource {
    Plain(Box<Application>),
    Generated(Box<Generated>),
}

impl Resource {
    fn of(target: &Target) -> Result<Self, Problem> {
        if target.subject.json.is_some() {
            return Ok(Self::Generated(Generated::from_subject(&target.input, &target.subject)?.into()));
        }
        let node = documents::read(&target.input.root())?.unwrap_or_default();
        let app = Application { at: target.input.root(), node };
        Ok(Generated::from_input(&app, &target.subject.memo)?
            .map_or(Self::Plain(app.into()), |generated| Self::Generated(generated.into())))
    }
}

tagwright_guest::writer!(
    ArgoCd,
    name = "argocd",
    summary = "Argo CD Applications and ApplicationSets, with their Helm and kustomize sources",
    kind = "argoproj.io/Application",
    kind = "argoproj.io/ApplicationSet",
    generates = "argoproj.io/ApplicationSet",
);

//! Settings in a chart's templates, which count only once the chart is rendered.

use std::collections::HashSet;

use tagwright_facts::{Blob, Facts};
use tagwright_syntax::Code;

use super::report::diagnostic;
use crate::problem::Problem;
use crate::{Diagnostic, Input};

/// A template that mentions settings, or makes Applications.
pub(super) struct Template {
    name: String,
    text: Blob,
    /// That of its first setting.
    line: Option<usize>,
    is_application: bool,
}

/// Takes the templates out of the inputs.
pub(super) fn take(inputs: &mut Vec<Input>) -> Vec<Template> {
    let template = |input: Input| {
        let (name, text) = (input.name.clone(), input.text());
        let line = text.lines().position(Input::mentions_settings).map(|index| index + 1);
        let is_application = text.contains("argoproj.io/v1alpha1") && text.contains("Application");
        (line.is_some() || is_application).then(|| Template {
            name,
            text: Blob::new(text.as_bytes()),
            line,
            is_application,
        })
    };
    inputs.extract_if(.., |input| input.is_template()).filter_map(template).collect()
}

/// Whether some parent is likely to be among the inputs, whatever its destination.
pub(super) fn make_applications(templates: &[Template]) -> bool {
    templates.iter().any(|template| template.is_application)
}

/// A warning for each with settings, unless it makes Applications and was rendered. It is known by its content,
/// since a fetched repository names its files differently.
pub(super) fn unread(templates: &[Template], facts: &Facts) -> Vec<Diagnostic> {
    if templates.is_empty() {
        return Vec::new();
    }
    let rendered: HashSet<_> = facts.successful_renders().flat_map(|it| it.files.values()).collect();
    let unread = templates
        .iter()
        .filter(|it| it.line.is_some() && !(it.is_application && rendered.contains(&it.text)));
    unread.map(warning).collect()
}

fn warning(Template { name, line, is_application, .. }: &Template) -> Diagnostic {
    let message = format!("{name} is a template of a Helm chart, so its settings were not read");
    let help = match is_application {
        true => {
            "put the parent Application, which deploys this chart, among the inputs; \
             it needs `helm` on PATH and a checkout of its repository"
        }
        false => "put them on the Application or HelmRelease that deploys this chart, or run the controller",
    };
    let plain = diagnostic(&Problem::new(Code::NotRead, message).help(help).warning());
    Diagnostic { file: Some(name.clone()), line: *line, ..plain }
}

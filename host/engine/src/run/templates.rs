//! Settings and images in a chart's templates. The settings count only once the chart is rendered.

use std::collections::HashSet;

use tagwright_facts::{Blob, Facts};
use tagwright_syntax::{Code, Reference};

use super::report::diagnostic;
use crate::problem::Problem;
use crate::{Diagnostic, Input, Version};

/// A template that mentions settings, or makes Applications.
pub(super) struct Template {
    name: String,
    text: Blob,
    /// That of its first setting.
    line: Option<usize>,
    is_application: bool,
}

/// An image that a template names with its version.
pub(super) struct Literal {
    pub(super) file: String,
    pub(super) line: usize,
    pub(super) name: String,
    pub(super) version: Version,
}

/// Those on lines that hold nothing else.
pub(super) fn literals(inputs: &[Input]) -> Vec<Literal> {
    let literal = |input: &Input, (index, line): (usize, &str)| {
        let value = line.trim_start_matches([' ', '-']).strip_prefix("image:")?.split(" #").next()?;
        let reference = Reference::parse(value.trim().trim_matches(['"', '\''])).ok()?;
        let version =
            Version { tag: reference.tag().map(Into::into), digest: reference.digest().map(Into::into) };
        version.is_known().then(|| Literal {
            file: input.name.clone(),
            line: index + 1,
            name: reference.name().to_owned(),
            version,
        })
    };
    let templates = inputs.iter().filter(|input| input.is_template());
    templates
        .flat_map(|input| input.text().lines().enumerate().filter_map(move |line| literal(input, line)))
        .collect()
}

impl Literal {
    /// A template is no YAML, so no patch can change it.
    pub(super) fn note(&self) -> Diagnostic {
        let problem = Problem::new(Code::Unwritable, "an image in a chart's template is not updated");
        let plain = diagnostic(&problem.help("move its name and tag to the chart's values").note());
        Diagnostic { file: Some(self.file.clone()), line: Some(self.line), ..plain }
    }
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

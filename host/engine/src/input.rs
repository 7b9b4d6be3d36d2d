//! The documents that a run starts from.

use std::sync::{Arc, OnceLock};

use crate::documents::{RENOVATE, SETTER, text_format};
use crate::{RepoFile, RepoPath, overlays, rules};

const DEFINITION: &str = "CustomResourceDefinition";
/// Limits on a text file with comments for us. Its writer reads it whole for each policy that they name.
const TEXT_BYTES: usize = 1 << 20;
const TEXT_SETTERS: usize = 250;

/// A parsed YAML or JSON text of any number of resources, or a [text file](Self::text_file). `kind: List` is opened.
#[derive(Clone)]
pub struct Input {
    pub(crate) name: String,
    pub(crate) identity: String,
    pub(crate) stored: Option<RepoFile>,
    pub(crate) kept_at: Option<RepoPath>,
    pub(crate) is_unpushed: bool,
    /// Whether the run has read it for [`Options::automation`](crate::Options::automation).
    pub(crate) is_automated: bool,
    text: Arc<str>,
    /// Empty until it is needed, if the text holds no resource.
    parsed: OnceLock<tagwright_yaml::File>,
    is_template: bool,
    /// Set if it is a text file.
    pub(crate) format: Option<&'static str>,
}

impl Input {
    /// Parses a text. `name` is what the plan calls it: each input needs its own, and a repository's
    /// [`File`](crate::File) with the same name is the same file.
    pub fn parse(name: impl Into<String>, text: &str) -> Result<Self, InputError> {
        let name = name.into();
        match tagwright_yaml::File::parse(text) {
            Ok(file) => Ok(Self { parsed: file.clone().into(), ..Self::unparsed(name, file.shared_text()) }),
            Err(error) => Err(InputError::new(name, &error)),
        }
    }

    /// Like [`parse`](Self::parse), for a file that was merely found in a folder. Data and
    /// CustomResourceDefinitions, which are often large, are parsed only if something names them.
    pub fn found(name: impl Into<String>, text: &str) -> Result<Self, InputError> {
        let name = name.into();
        if overlays::is_kustomization(&name) || rules::mentioned_in(text) || may_hold_resources(text) {
            return Self::parse(name, text);
        }
        Ok(Self::unparsed(name, text.into()))
    }

    /// A Dockerfile, a file of variables, HCL or Jsonnet, as its [name](Self::is_text_name) tells. Only what
    /// comments mark in it counts.
    pub fn text_file(name: impl Into<String>, text: &str) -> Result<Self, InputError> {
        let name = name.into();
        let Some(format) = text_format(&name) else {
            let message =
                "its name is not that of a Dockerfile, a .env file, a script, HCL or Jsonnet".to_owned();
            return Err(InputError { file: name, line: None, message, help: None });
        };
        Self::text_in(format, name, text)
    }

    fn text_in(format: &'static str, name: String, text: &str) -> Result<Self, InputError> {
        let split = "move the marked values into smaller files";
        let (message, help) = match () {
            () if !Self::marks_versions(text) => return Ok(Self::marked(format, name, text)),
            () if text.len() > TEXT_BYTES => {
                (format!("a text file may have at most {TEXT_BYTES} bytes"), split)
            }
            () if text.matches(SETTER).count() > TEXT_SETTERS => {
                (format!("a text file may have at most {TEXT_SETTERS} setter comments"), split)
            }
            () if has_lone_cr(text) => ("a line ends in a lone CR".to_owned(), "save it with LF or CRLF"),
            () => return Ok(Self::marked(format, name, text)),
        };
        Err(InputError { file: name, line: None, message, help: Some(help.to_owned()) })
    }

    fn marked(format: &'static str, name: String, text: &str) -> Self {
        Self { format: Some(format), ..Self::unparsed(name, text.into()) }
    }

    /// Whether [`text_file`](Self::text_file) takes a name.
    pub fn is_text_name(name: &str) -> bool {
        text_format(name).is_some()
    }

    /// Whether a text file may have comments that mark a version. Without them it has no effect on a run.
    pub fn marks_versions(text: &str) -> bool {
        text.contains(SETTER) || text.contains(RENOVATE)
    }

    /// The same input under another name and with another text, as a branch has it.
    pub fn with_text(&self, name: &str, text: &str) -> Result<Self, InputError> {
        let (identity, stored, kept_at) = (self.identity.clone(), self.stored.clone(), self.kept_at.clone());
        let read = match self.format {
            Some(format) => Self::text_in(format, name.to_owned(), text)?,
            None => Self::parse(name, text)?,
        };
        Ok(Self {
            identity,
            stored,
            kept_at,
            is_unpushed: self.is_unpushed,
            is_automated: self.is_automated,
            ..read
        })
    }

    /// The text that it was made from.
    pub fn text(&self) -> &Arc<str> {
        &self.text
    }

    fn unparsed(name: String, text: Arc<str>) -> Self {
        Self {
            identity: name.clone(),
            name,
            stored: None,
            kept_at: None,
            is_unpushed: false,
            is_automated: false,
            text,
            parsed: OnceLock::new(),
            is_template: false,
            format: None,
        }
    }

    /// None: it has not been needed so far.
    pub(crate) fn parsed(&self) -> Option<&tagwright_yaml::File> {
        self.parsed.get()
    }

    /// Parses it now, if need be. Data that does not parse has none.
    pub(crate) fn documents(&self) -> &[tagwright_yaml::Document] {
        if self.parsed.get().is_none()
            && self.format.is_none()
            && let Ok(file) = tagwright_yaml::File::parse(&self.text)
        {
            _ = self.parsed.set(file);
        }
        self.parsed.get().map_or(&[], tagwright_yaml::File::documents)
    }

    /// A template of a Helm chart, which holds no resources. If it mentions settings, the plan warns that
    /// they were not read, unless an Application among the inputs renders it.
    pub fn template(name: impl Into<String>, text: &str) -> Result<Self, InputError> {
        Ok(Self { is_template: true, ..Self::unparsed(name.into(), text.into()) })
    }

    /// Whether [`template`](Self::template) made it.
    pub fn is_template(&self) -> bool {
        self.is_template
    }

    /// What the plan calls it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Sets what identifies this input from run to run, such as its absolute path. It is part of the
    /// keys of [`Plan::written`](crate::Plan::written). The default is the name.
    #[must_use]
    pub fn identity(self, identity: impl Into<String>) -> Self {
        Self { identity: identity.into(), ..self }
    }

    /// Says where in git it is. Its history then goes by repository and branch, and Flux's paths count from
    /// that root.
    #[must_use]
    pub fn stored_as(self, file: RepoFile) -> Self {
        Self { stored: Some(file), ..self }
    }

    /// Says under which name a provider serves it, so that the files beside it can be asked for. Without that,
    /// a chart's dependencies cannot be updated, since its lock cannot be read.
    #[must_use]
    pub fn kept_at(self, path: RepoPath) -> Self {
        Self { kept_at: Some(path), ..self }
    }

    /// Says that it has changes which its remote lacks, in a run that pushes. A gate then takes no version from it.
    #[must_use]
    pub fn unpushed(self) -> Self {
        Self { is_unpushed: true, ..self }
    }

    /// Whether a text seems to configure images, so that it must not be passed over if it does not parse.
    pub fn mentions_settings(text: &str) -> bool {
        rules::mentioned_in(text)
    }
}

/// Parses the definitions among the inputs if an `ImageRule` may be for one.
pub(crate) fn parse_targeted_definitions(inputs: &[Input]) {
    let names_them = |input: &&Input| input.text.contains(DEFINITION);
    if inputs.iter().filter(names_them).any(|it| it.text.contains("ImageRule") && it.text.contains("targets"))
    {
        inputs.iter().filter(names_them).for_each(|input| _ = input.documents());
    }
}

/// False only if no document has a `kind` or Keel's block, other than a CustomResourceDefinition.
fn may_hold_resources(text: &str) -> bool {
    let has_key = |document: &str, key: &str| {
        let after = |(at, _): (usize, &str)| document.get(at + key.len()..).unwrap_or_default();
        document
            .match_indices(key)
            .map(after)
            .any(|rest| rest.trim_start_matches(['"', '\'']).trim_start().starts_with(':'))
    };
    let is_definition = |document: &str| {
        let mut kinds = document.lines().filter_map(|line| line.strip_prefix("kind:")).map(str::trim);
        (kinds.next(), kinds.next()) == (Some(DEFINITION), None)
    };
    // With a NUL it is no YAML, which the parser is to say. A lone CR hides the lines that it ends.
    let is_odd = text.contains('\0') || has_lone_cr(text);
    let mut documents = text.split("\n---").flat_map(|part| part.split("\n..."));
    is_odd || documents.any(|it| !is_definition(it) && (has_key(it, "kind") || has_key(it, "keel")))
}

fn has_lone_cr(text: &str) -> bool {
    text.matches('\r').count() != text.matches("\r\n").count()
}

impl std::fmt::Debug for Input {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Input").field("name", &self.name).finish_non_exhaustive()
    }
}

/// A text that does not parse, or is past a limit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}{}: {message}", line.map(|line| format!(":{line}")).unwrap_or_default())]
#[non_exhaustive]
pub struct InputError {
    /// The input's name.
    pub file: String,
    /// Counted from 1.
    pub line: Option<usize>,
    /// What is wrong.
    pub message: String,
    /// What to do.
    pub help: Option<String>,
}

impl InputError {
    pub(crate) fn new(file: String, error: &tagwright_yaml::Error) -> Self {
        Self { file, line: error.line(), message: error.to_string(), help: error.help().map(str::to_owned) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_data_and_definitions_are_left_unparsed() {
        const CRD: &str = "kind: CustomResourceDefinition\r\nspec:\r\n  names: {kind: Pod}\r\n";
        for (name, text, is_parsed) in [
            ("a.json", r#"{"dependencies": {"kind-of": "1"}}"#, false),
            ("a.yaml", &format!("# one\n---\n{CRD}---\n{CRD}"), false),
            ("a.yaml", &format!("{CRD}--- {{kind: Pod}}"), true),
            ("a.json", r#"{"kind" : "Pod"}"#, true),
            ("a.yaml", "keel: {images: []}", true),
            ("a.yaml", r#"tag: 1 # {"$imagepolicy": "a:b:tag"}"#, true),
            ("a/kustomization.yaml", "resources: []", true),
        ] {
            assert_eq!(Input::found(name, text).unwrap().parsed().is_some(), is_parsed, "{text}");
        }
    }
}

//! Helm and kustomize, run by the host.
//!
//! [`declare`] a source in `locate`, and start the ids of its places with its name and `:`. The host
//! then proves each write by rendering the source before and after it. [`render`] shows what the source
//! deploys now, and what it would deploy with other values. The WIT lists the options.

use serde_json::Value;

use crate::bindings::writer::tagwright::policy::rendering as wit;
#[cfg(target_arch = "wasm32")]
use crate::bindings::writer::tagwright::policy::rendering as imports;
#[cfg(not(target_arch = "wasm32"))]
use crate::testing::rendering as imports;
use crate::{Location, Path, Problem};

/// Files for the program to read. A later mount hides the same files of an earlier one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mount {
    /// A name among the program's files, and the file or folder of a repository that appears there.
    Stored(String, Path),
    /// A name, and the text of that file.
    Text(String, String),
    /// A name, and the value whose JSON that file holds.
    Value(String, Location),
}

/// One run of a program.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Source {
    /// Unique in the subject, the same after edits, and without `:`.
    pub name: String,
    /// `helm` or `kustomize`.
    pub tool: String,
    /// Where among the mounts the chart or kustomization is.
    pub folder: String,
    /// All that the program can read.
    pub mounts: Vec<Mount>,
    /// How it is called.
    pub options: Vec<(String, String)>,
}

impl Source {
    /// A source with no mounts and no options yet.
    pub fn new(name: impl Into<String>, tool: &str, folder: impl Into<String>) -> Self {
        let (mounts, options) = (Vec::new(), Vec::new());
        Self { name: name.into(), tool: tool.to_owned(), folder: folder.into(), mounts, options }
    }

    /// Adds an option, unless its value is empty.
    pub fn option(&mut self, key: &str, value: impl Into<String>) {
        let value = value.into();
        if !value.is_empty() {
            self.options.push((key.to_owned(), value));
        }
    }
}

/// A declared source to render, perhaps with changes that are only tried.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Trial {
    /// The source's name.
    pub source: String,
    /// They come after the source's own.
    pub mounts: Vec<Mount>,
    /// They come after the source's own.
    pub options: Vec<(String, String)>,
    /// The kinds of resource to return whole, as `argoproj.io/Application`; `*` for all.
    pub kinds: Vec<String>,
    /// Whether to return the values that Helm's templates saw.
    pub with_values: bool,
}

impl Trial {
    /// The source as it is.
    pub fn of(source: impl Into<String>) -> Self {
        Self { source: source.into(), ..Self::default() }
    }
}

/// An image that a rendered resource names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImageUse {
    /// The resource and the field.
    pub id: String,
    /// As rendered. In an `image` field it may be any text.
    pub reference: String,
    /// False for a word in a longer text.
    pub is_whole: bool,
}

/// What a program rendered.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// Every image that it names.
    pub uses: Vec<ImageUse>,
    /// Those of the trial's kinds.
    pub resources: Vec<Value>,
    /// Null unless the trial asked for them and Helm gave them.
    pub values: Value,
}

/// Says how a source is deployed. This renders nothing.
pub fn declare(source: Source) {
    let Source { name, tool, folder, mounts, options } = source;
    imports::declare(&wit::Source { name, tool, folder, mounts: wit_mounts(mounts), options });
}

/// Says that the rule is about only some uses of its image in a source, which may go by further `names`.
pub fn narrow(source: &str, names: &[String]) {
    imports::narrow(source, names);
}

/// Renders one trial. Except in `expand`, the source is as it was before this run's edits.
pub fn render(trial: Trial) -> Result<Output, Problem> {
    render_all(vec![trial]).pop().unwrap_or_else(|| Ok(Output::default()))
}

/// Renders many, in parallel and in one round.
pub fn render_all(trials: Vec<Trial>) -> Vec<Result<Output, Problem>> {
    let trial = |Trial { source, mounts, options, kinds, with_values }| wit::Trial {
        source,
        mounts: wit_mounts(mounts),
        options,
        kinds,
        with_values,
    };
    let trials: Vec<_> = trials.into_iter().map(trial).collect();
    imports::render(&trials).into_iter().map(|rendered| Ok(output(rendered?))).collect()
}

/// An input of another namespace. None: there is not exactly one, or it is a Secret or another tenant's.
pub fn lookup(kind: &str, namespace: &str, name: &str) -> Option<Value> {
    serde_json::from_str(&imports::lookup(kind, namespace, name)?).ok()
}

fn wit_mounts(mounts: Vec<Mount>) -> Vec<wit::Mount> {
    let mount = |mount| match mount {
        Mount::Stored(name, path) => wit::Mount { name, content: wit::Content::Stored(path.into()) },
        Mount::Text(name, text) => wit::Mount { name, content: wit::Content::Text(text) },
        Mount::Value(name, at) => wit::Mount { name, content: wit::Content::Value(at.into()) },
    };
    mounts.into_iter().map(mount).collect()
}

fn output(wit::Output { uses, resources, values }: wit::Output) -> Output {
    let image_use = |wit::ImageUse { id, reference, is_whole }| ImageUse { id, reference, is_whole };
    let json = |text: &String| serde_json::from_str(text).unwrap_or_default();
    Output {
        uses: uses.into_iter().map(image_use).collect(),
        resources: resources.iter().map(json).collect(),
        values: values.as_ref().map(json).unwrap_or_default(),
    }
}

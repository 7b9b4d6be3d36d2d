//! A source as the tool that renders it sees it.

use tagwright_guest::Code;
use tagwright_guest::writer::{Change, Edit, Place};
use tagwright_guest::{Problem, host};
use tagwright_layers::Edits;

use super::blocks::Level;
use super::directory::Directory;
use super::scope::Scope;
use super::source::{Kind, Source};
use super::target::{self, Target};
use super::values::Inflation;
use super::{kustomize, paths, values};

pub(super) trait Tool {
    fn source(&self) -> &Source;

    /// Tells the host how the source is deployed, unless opening it has.
    fn declare_source(&self) {}

    /// Whether its values show the very versions of the image that the pods run.
    fn agrees_with_pods(&self) -> bool {
        false
    }

    /// Tells the tool not to render the source, and to rely on its values alone.
    fn skip_render(&self) {}

    /// The facts by which the sources to write are chosen.
    fn survey(&self) -> Survey;

    /// The rule's keys for the version, apart from those where this source names another image.
    fn configured_keys(&self) -> Vec<ConfiguredKey> {
        Vec::new()
    }

    /// The problem that kept a needed part of the source from being read, if there is one.
    fn read_problem(&self) -> Option<Problem>;

    /// The image's places, once this source is chosen. Refuses all that `write` would.
    fn places(&self) -> Result<Vec<Place>, Problem>;

    fn write(&self, changes: &[&Change], edits: &mut Edits) -> Result<(), Problem>;

    /// The other images of this source that an edit would change. `is_written` says whether the write also
    /// has changes for this source.
    fn bystanders(&self, _edit: &Edit, _is_written: bool) -> Vec<Bystander> {
        Vec::new()
    }
}

pub(super) struct ConfiguredKey {
    pub(super) name: String,
    /// The source has it, or names the image beside it.
    pub(super) is_defined: bool,
}

/// An image that a write for another would change.
pub(super) enum Bystander {
    /// It would lose the tag that it has now.
    Retagged(String),
    /// The other would take its place.
    Replaced(String),
    /// A map would take the place of its value at this key, or the reverse.
    Reshaped(String),
    /// The source's chart is out of sight, and many charts read this key.
    Unseen(String),
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Survey {
    /// Its values, kustomize images or manifests name the image.
    pub(super) names_image: bool,
    /// It names another image at the keys that would be written.
    pub(super) names_other: bool,
    /// It defines the key that would be written.
    pub(super) defines_key: bool,
    /// The rule's method and target could give it an image that it does not show.
    pub(super) could_take: bool,
    /// It does not read the file that the target names, so choosing it ends in a refusal.
    pub(super) misses_target: bool,
}

/// A tool for each source, in their order.
pub(super) fn open<'a>(
    scope: &'a Scope<'a>,
    wanted: &[&'a Source],
) -> Result<Vec<Box<dyn Tool + 'a>>, Problem> {
    let mut sources = Vec::new();
    for &source in wanted {
        sources.push((source, source.kind(scope.rule, &scope.target)?));
    }
    let (kustomized, others): (Vec<_>, Vec<_>) =
        sources.into_iter().partition(|(source, kind)| match (kind, &scope.target) {
            (Kind::Kustomize, _) => true,
            (_, Target::Kustomization(_)) => {
                source.folder.is_some() && (*kind == Kind::Plugin || scope.rule.is_on("indirect"))
            }
            _ => false,
        });
    let mut tools: Vec<Box<dyn Tool>> = Vec::new();
    let (mut keyed, mut inflated) = (Vec::new(), Vec::new());
    let wants_values = matches!(scope.target, Target::Values(_));
    for tool in kustomize::open(scope, &kustomized)? {
        let charts = if wants_values { tool.charts_reading_target() } else { Vec::new() };
        if wants_values && (scope.rule.is_on("indirect") || !charts.is_empty()) {
            let source = if charts.is_empty() { None } else { tool.declare().cloned() };
            keyed.push((tool.source, Kind::Kustomize));
            inflated.push((tool.source.index, Inflation { source, charts, shadow: tool.over_charts() }));
        } else {
            tools.push(Box::new(tool));
        }
    }
    for (source, kind) in others {
        match kind {
            Kind::Directory | Kind::Unknown if !(wants_values && scope.rule.is_on("indirect")) => {
                tools.push(Box::new(Directory::open(scope, source, kind)));
            }
            Kind::Plugin => match Directory::under_plugin(scope, source) {
                Some(directory) => tools.push(Box::new(directory)),
                None => keyed.push((source, kind)),
            },
            _ => keyed.push((source, kind)),
        }
    }
    for tool in values::open(scope, &keyed, &inflated)? {
        tools.push(Box::new(tool));
    }
    tools.sort_by_key(|tool| tool.source().index);
    Ok(tools)
}

/// Tools for the sources that render something and have none among `tools`.
pub(super) fn open_others<'a>(
    scope: &'a Scope<'a>,
    tools: &[Box<dyn Tool + 'a>],
) -> Result<Vec<Box<dyn Tool + 'a>>, Problem> {
    let is_left_out = |source: &&Source| tools.iter().all(|tool| tool.source().index != source.index);
    // Argo CD renders nothing from a source with two tools.
    let is_valid = |source: &&Source| source.renders() && source.kind(scope.rule, &scope.target).is_ok();
    open(scope, &scope.sources.iter().filter(is_left_out).filter(is_valid).collect::<Vec<_>>())
}

/// The level that the target names, if it is the Application or an override file. A package has no
/// such file, and is written at the origin.
pub(super) fn level(scope: &Scope, source: &Source) -> Result<Option<Level>, Problem> {
    let name = match &scope.target {
        Target::Application => return Ok(Some(Level::APPLICATION)),
        Target::Override(name) if source.folder.is_some() => name,
        _ => return Ok(None),
    };
    source.listing.clone()?;
    source.require_folder()?;
    let file = name.as_ref().map(|name| paths::resolve(scope, source, name)).transpose()?.flatten();
    source.blocks.level_of(file.as_ref()).map(Some).ok_or_else(|| {
        let own = format!(".argocd-source-{}.yaml", scope.instance);
        target::not_read(format!(
            "Argo CD reads only .argocd-source.yaml and {own}, in the path of source {}",
            source.label()
        ))
    })
}

/// Notes that a value's effect rests on things out of sight.
pub(super) fn unverified(source: &Source, what: &str, help: &str) {
    let message = format!("the effect on source {} is not verified: {what}", source.label());
    host::note(Problem::new(Code::Unverified, message).help(help).at(&source.spec.at));
}

/// Notes that files had no checkout.
pub(super) fn unverified_files(source: &Source, why: &Problem) {
    unverified(source, &why.message, &why.help);
}

/// A write that a higher layer would hide.
pub(super) fn shadowed(what: &str, by: &str) -> Problem {
    Problem::new(
        Code::Shadowed,
        format!("{by} decides `{what}`, so a write to the target would have no effect"),
    )
    .help(format!(
        "remove it there, or have it changed there with `tagwright.dev/write-back-method: git` and {}",
        target::USE_ORIGIN
    ))
}

//! An Application's sources, and the tool that renders each.

use tagwright_guest::Code;
use tagwright_guest::writer::Place;
use tagwright_guest::{Path, Problem, Rule};
use tagwright_layers::files::{self, Part};
use tagwright_layers::kustomize::FILE_NAMES;
use tagwright_layers::last_part;

use super::blocks::Blocks;
use super::target::Target;
use super::{followed, logins};

pub(super) struct Source {
    pub(super) index: usize,
    /// As the Application has it.
    pub(super) spec: Part,
    /// The root of its repository. None: it is a package, from a chart repository or a registry.
    pub(super) root: Option<Path>,
    /// Its `path`. None: it is a package, or renders nothing.
    pub(super) folder: Option<Path>,
    /// The names in that folder. A folder's ends in `/`.
    pub(super) listing: Result<Vec<String>, Problem>,
    pub(super) blocks: Blocks,
    /// The type that Argo CD last found.
    last_type: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Helm,
    Kustomize,
    Plugin,
    Directory,
    /// Nothing in sight tells.
    Unknown,
}

const KINDS: [(&str, Kind); 4] = [
    ("helm", Kind::Helm),
    ("kustomize", Kind::Kustomize),
    ("plugin", Kind::Plugin),
    ("directory", Kind::Directory),
];

/// The sources in effect: a hydrator's dry side beats `sources`, which beats `source`.
pub(super) fn load(app: &Part, instance: &str, rule: &Rule, target: &Target) -> Result<Vec<Source>, Problem> {
    let one = |pointer| {
        app.json
            .pointer(pointer)
            .filter(|json| json.is_object())
            .map(|json| Part { at: app.at.descend(pointer), json: json.clone() })
    };
    let several: Vec<_> = app.items("/spec/sources").collect();
    let (specs, mut types) = match one("/spec/sourceHydrator/drySource") {
        // The status describes the hydrated output.
        Some(dry) => (vec![dry], Vec::new()),
        None if several.is_empty() => {
            (Vec::from_iter(one("/spec/source")), vec![app.text("/status/sourceType").to_owned()])
        }
        None => (several, app.items("/status/sourceTypes").map(|item| item.text("").to_owned()).collect()),
    };
    if types.len() != specs.len() {
        types = vec![String::new(); specs.len()];
    }
    let mut sources = Vec::new();
    for (index, (spec, last_type)) in specs.iter().zip(types).enumerate() {
        let root = (!is_package(spec)).then(|| followed::root(spec, &specs, rule, target));
        let folder = if renders(spec) {
            root.as_ref().map(|root| files::join(root, spec.text("/path")))
        } else {
            None
        };
        let folder = folder.transpose().map_err(|problem| problem.at(&spec.at.key("path")))?;
        let (spec, blocks) = (spec.clone(), Blocks::new(spec.clone()));
        sources.push(Source { index, spec, root, folder, listing: Ok(Vec::new()), blocks, last_type });
    }
    logins::introduce(app, &sources, target);
    look_into_folders(&mut sources, instance);
    Ok(sources)
}

fn look_into_folders(sources: &mut [Source], instance: &str) {
    let mut sources: Vec<_> =
        sources.iter_mut().filter_map(|source| Some((source.folder.clone()?, source))).collect();
    let patterns: Vec<_> = sources.iter().map(|(folder, _)| files::pattern(folder, "*")).collect();
    for ((folder, source), listed) in sources.iter_mut().zip(files::list(&patterns)) {
        let name = |path: &Path| Some(files::under(&path.name, &folder.name)?.to_owned());
        let names = |paths: Vec<Path>| paths.iter().filter_map(name).collect();
        source.listing = listed.map(names).map_err(|problem| problem.at(&source.spec.at.key("repoURL")));
    }
    sources.retain(|(_, source)| source.listing.is_ok());
    let names = [".argocd-source.yaml".to_owned(), format!(".argocd-source-{instance}.yaml")];
    let paths: Vec<_> =
        sources.iter().flat_map(|(folder, _)| names.iter().map(|name| files::child(folder, name))).collect();
    let mut read = paths.iter().zip(files::read_first(&paths));
    for (_, source) in sources {
        read.by_ref().take(names.len()).for_each(|(path, file)| source.blocks.push(path, file));
    }
}

pub(super) fn is_package(spec: &Part) -> bool {
    !spec.text("/chart").is_empty() || spec.text("/repoURL").starts_with("oci://")
}

fn renders(spec: &Part) -> bool {
    spec.text("/ref").is_empty() || !spec.text("/path").is_empty() || !spec.text("/chart").is_empty()
}

impl Source {
    /// False for a source with only `ref`.
    pub(super) fn renders(&self) -> bool {
        renders(&self.spec)
    }

    /// What people call it, which the `source` setting takes too.
    pub(super) fn label(&self) -> String {
        let mut names = ["/name", "/chart", "/path"].into_iter().map(|field| self.spec.text(field));
        names.find(|name| !name.is_empty()).map_or_else(|| self.index.to_string(), str::to_owned)
    }

    /// Its `name`, its `chart` and the last part of its `path`.
    pub(super) fn names(&self) -> [&str; 3] {
        [
            self.spec.text("/name"),
            last_part(self.spec.text("/chart")),
            last_part(self.spec.text("/path").trim_end_matches('/')),
        ]
    }

    /// Refuses a `path` that the repository visibly lacks.
    pub(super) fn require_folder(&self) -> Result<(), Problem> {
        if self.folder.is_none() || !self.listing.as_ref().is_ok_and(Vec::is_empty) {
            return Ok(());
        }
        let message = format!("the repository has no folder `{}`", self.spec.text("/path"));
        Err(Problem::new(Code::TargetNotRead, message).help("correct `path`").at(&self.spec.at.key("path")))
    }

    /// The id of a place in this source.
    pub(super) fn place_id(&self, within: impl std::fmt::Display) -> String {
        format!("{}:{within}", self.index)
    }

    pub(super) fn owns(&self, place: &Place) -> bool {
        place.id.starts_with(&self.place_id(""))
    }

    /// The tool that Argo CD uses, or else the one that the rule's settings are for.
    pub(super) fn kind(&self, rule: &Rule, target: &Target) -> Result<Kind, Problem> {
        let explicit: Vec<_> = KINDS.into_iter().filter(|(block, _)| self.blocks.has(block)).collect();
        if let [(one, _), (other, _), ..] = explicit.as_slice() {
            let message =
                format!("source {} has both `{one}` and `{other}`, which Argo CD rejects", self.label());
            return Err(Problem::new(Code::InvalidSource, message)
                .help("keep one of them, in the Application and its override files together")
                .at(&self.spec.at));
        }
        let last = KINDS.into_iter().find(|(block, _)| self.last_type.eq_ignore_ascii_case(block));
        let names = self.listing.as_deref().unwrap_or_default();
        let holds = |wanted: &[&str]| names.iter().any(|name| wanted.contains(&name.as_str()));
        let is_set = |settings: &[&str]| settings.iter().any(|setting| rule.get(setting).is_some());
        Ok(match (explicit.first(), last) {
            (Some((_, kind)), _) => *kind,
            // Plugins are discovered first, by rules that only Argo CD's installation knows.
            (_, Some((_, Kind::Plugin))) => Kind::Plugin,
            _ if !self.spec.text("/chart").is_empty() => Kind::Helm,
            _ if holds(&FILE_NAMES) => Kind::Kustomize,
            _ if holds(&["Chart.yaml"]) => Kind::Helm,
            (_, Some((_, kind))) => kind,
            _ if !names.is_empty() => Kind::Directory,
            _ if matches!(target, Target::Values(_)) => Kind::Helm,
            _ if matches!(target, Target::Kustomization(_)) => Kind::Kustomize,
            _ => {
                let hints = [
                    (Kind::Helm, "helm", is_set(&["helm.image-name", "helm.image-tag", "helm.image-spec"])),
                    (Kind::Kustomize, "kustomize", is_set(&["kustomize.image-name"])),
                    (
                        Kind::Plugin,
                        "plugin",
                        is_set(&["plugin.image-name", "plugin.image-tag", "plugin.image-spec"]),
                    ),
                ];
                // An empty block has no effect in Argo CD, but tells what its author meant.
                let meant = hints.iter().find(|(_, block, _)| self.spec.json.get(block).is_some());
                match (meant, Vec::from_iter(hints.iter().filter(|(.., is_set)| *is_set)).as_slice()) {
                    (Some((kind, ..)), _) | (None, &[(kind, ..)]) => *kind,
                    _ => Kind::Unknown,
                }
            }
        })
    }
}

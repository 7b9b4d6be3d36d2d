//! A folder of plain manifests, or a source of which nothing is known.

use tagwright_guest::Code;
use tagwright_guest::syntax::glob::Glob;
use tagwright_guest::writer::{Change, Layer, Place, documents};
use tagwright_guest::{Path, Problem, host};
use tagwright_layers::files::{self, Part};
use tagwright_layers::kustomize::FILE_NAMES;
use tagwright_layers::{Edits, Key, Spelled, also_set, labels, last_part, manifest};

use super::paths;
use super::scope::Scope;
use super::source::{Kind, Source};
use super::target::{self, Target, USE_ORIGIN};
use super::tool::{self, Survey, Tool};

pub(crate) const SKIP_MARK: &str = "+argocd:skip-file-rendering";
const MAX_ALTERNATIVES: usize = 256;

pub(super) struct Directory<'a> {
    scope: &'a Scope<'a>,
    source: &'a Source,
    kind: Kind,
    resources: Vec<Part>,
    /// Each reference to the image: an index into `resources`, and a pointer.
    references: Vec<(usize, String)>,
    unreadable: Vec<Problem>,
}

impl<'a> Directory<'a> {
    pub(super) fn open(scope: &'a Scope<'a>, source: &'a Source, kind: Kind) -> Self {
        let (mut resources, mut unreadable) = (Vec::new(), Vec::new());
        for file in files::read_whole(&manifest_files(scope, source).unwrap_or_else(|problem| {
            unreadable.push(problem);
            Vec::new()
        })) {
            match file {
                Ok(documents) => resources.extend(manifest::resources(documents)),
                Err(problem) => unreadable.push(problem),
            }
        }
        resources.retain(|resource| !resource.text("/kind").is_empty());
        let paths = Key::of_setting(scope.rule, "path").unwrap_or_default();
        let mut references = Vec::new();
        for (index, resource) in resources.iter().enumerate() {
            let containers = manifest::containers(resource).into_iter().map(|container| container.pointer);
            for found in containers.chain(paths.iter().map(Key::pointer)).map(|pointer| (index, pointer)) {
                if scope.image.in_reference(resource.text(&found.1)).is_some()
                    && !references.contains(&found)
                    && !is_skipped(resource)
                {
                    references.push(found);
                }
            }
        }
        Self { scope, source, kind, resources, references, unreadable }
    }

    /// The manifests that a plugin passes through, as one that fills in secrets does. None: the image is
    /// not theirs, or may be set in another way.
    pub(super) fn under_plugin(scope: &'a Scope<'a>, source: &'a Source) -> Option<Self> {
        let is_of_tool = |name: &String| name == "Chart.yaml" || FILE_NAMES.contains(&name.as_str());
        let names_image =
            |variable: &Part| variable.text("/value").contains(last_part(scope.image.normalized));
        let is_plain = scope.target == Target::Origin
            && !scope.has_keys_for("plugin")
            && source.listing.as_ref().is_ok_and(|names| !names.iter().any(is_of_tool))
            && !source.blocks.items("plugin", "env").iter().any(names_image);
        is_plain.then(|| Self::open(scope, source, Kind::Plugin)).filter(|it| !it.references.is_empty())
    }

    /// Each reference with its resource, as a place.
    fn uses(&self) -> impl Iterator<Item = (&Part, Spelled<'_>, Place)> {
        self.references.iter().filter_map(|(index, pointer)| {
            let resource = self.resources.get(*index)?;
            let (text, at) = (resource.text(pointer), resource.at.descend(pointer));
            let reference = Spelled::parse(text)?;
            let mut place =
                reference.version().place(self.source.place_id(format_args!("{index}{pointer}")), at.clone());
            let name = format!("{} {}", resource.text("/kind"), resource.text("/metadata/name"));
            place.layers = vec![Layer { name, at: Some(at), value: Some(text.to_owned()), wins: true }];
            Some((resource, reference, place))
        })
    }

    fn not_found(&self) -> Problem {
        let (scope, label) = (self.scope, self.source.label());
        let problem = |message: String| Problem::new(Code::ImageNotFound, message).at(&self.source.spec.at);
        if self.kind == Kind::Unknown {
            let (helm, kustomize) = (
                scope.annotation("helm.image-tag", "image.tag"),
                scope.annotation("kustomize.image-name", scope.image.written),
            );
            problem(format!("no readable file tells which tool renders source {label}, and a block for the wrong one would break it"))
                .help(format!("give a checkout with `--repo URL=DIR`, or add {helm} for a chart or {kustomize} for kustomize"))
        } else if self.source.listing.is_err() {
            problem(format!("source {label} is plain manifests, which only a commit can change"))
                .help(use_git())
        } else if let Some(file) = jsonnet_file(scope, self.source) {
            let image = scope.image.written;
            problem(format!("no plain manifest of source {label} uses {image}, and Jsonnet such as {} is not read", file.name))
                .help("keep the workload in YAML or JSON, or have the Jsonnet import the tag from a YAML file with a setter comment")
        } else {
            problem(format!("no container in the manifests of source {label} uses {}", scope.image.written))
                .help(format!(
                    "correct the image's name, or name the field that holds it, as in {} with {}",
                    scope.annotation("path", "spec.image"),
                    scope.annotation("writer", "argocd")
                ))
        }
    }
}

impl Tool for Directory<'_> {
    fn source(&self) -> &Source {
        self.source
    }

    fn survey(&self) -> Survey {
        let is_found = !self.references.is_empty();
        Survey {
            names_image: is_found,
            defines_key: is_found,
            could_take: self.kind == Kind::Unknown,
            ..Survey::default()
        }
    }

    fn read_problem(&self) -> Option<Problem> {
        let copied =
            self.unreadable.iter().find(|it| files::lacks_checkout(it) || it.code == Code::TransitiveCopy);
        if self.scope.target.is_git() { self.source.listing.as_ref().err().or(copied).cloned() } else { None }
    }

    fn places(&self) -> Result<Vec<Place>, Problem> {
        Key::of_setting(self.scope.rule, "path")?;
        self.unreadable.iter().cloned().for_each(host::warn);
        if self.kind == Kind::Plugin {
            tool::unverified(self.source, "only its plugin knows whether it renders these manifests", "");
        }
        let is_misaimed = matches!(self.scope.target, Target::Values(_) | Target::Kustomization(_));
        if self.references.is_empty() && (!is_misaimed || self.source.listing.is_err()) {
            return Err(self.not_found());
        }
        if self.scope.target != Target::Origin {
            self.source.require_folder()?;
            let message = format!(
                "source {} is plain manifests, so only a change to them takes effect",
                self.source.label()
            );
            return Err(target::not_read(message).help(use_git()));
        }
        let checked = |(resource, reference, place): (&Part, Spelled, Place)| {
            manifest::require_unencrypted(resource)?;
            manifest::require_literal(&reference, &place.at)?;
            also_set::paths(resource, self.scope.rule).map(|_| place)
        };
        self.uses().map(checked).collect()
    }

    fn write(&self, changes: &[&Change], edits: &mut Edits) -> Result<(), Problem> {
        let mut changed = Vec::new();
        for (resource, reference, place) in self.uses() {
            if let Some(change) = changes.iter().find(|change| change.place.id == place.id) {
                edits.set(&place.at, reference.with(change));
                also_set::write(resource, change, self.scope.rule, edits)?;
                changed.push((resource, *change));
            }
        }
        for group in changed.chunk_by(|(one, _), (other, _)| one.at == other.at) {
            let Some((resource, _)) = group.first() else { continue };
            let changes: Vec<_> = group.iter().map(|(_, change)| *change).collect();
            labels::follow(
                resource,
                &|| labels::selecting(&self.resources),
                &changes,
                self.scope.rule,
                edits,
            );
        }
        Ok(())
    }
}

fn use_git() -> String {
    format!("set `tagwright.dev/write-back-method: git` and {USE_ORIGIN}")
}

pub(super) fn manifest_files(scope: &Scope, source: &Source) -> Result<Vec<Path>, Problem> {
    rendered_files(scope, source, manifest::is_file_name)
}

fn jsonnet_file(scope: &Scope, source: &Source) -> Option<Path> {
    rendered_files(scope, source, |name| name.ends_with(".jsonnet")).ok()?.into_iter().next()
}

fn rendered_files(scope: &Scope, source: &Source, is_wanted: fn(&str) -> bool) -> Result<Vec<Path>, Problem> {
    let Some(folder) = source.folder.as_ref() else { return Ok(Vec::new()) };
    if source.listing.is_err() {
        return Ok(Vec::new());
    }
    let option = |name| source.blocks.get("directory", name).map(|(_, part)| part.json).unwrap_or_default();
    let pattern = if option("recurse") == true { "**/*" } else { "*" };
    let [include, exclude] =
        ["include", "exclude"].map(|name| option(name).as_str().unwrap_or_default().to_owned());
    let is_rendered = |file: &Path| {
        let name = files::under(&file.name, &folder.name).unwrap_or_default();
        is_wanted(name) && (include.is_empty() || matches(&include, name)) && !matches(&exclude, name)
    };
    Ok(paths::matching(scope, source, &files::pattern(folder, pattern), &is_rendered)?
        .into_values()
        .collect())
}

fn is_skipped(resource: &Part) -> bool {
    let texts = documents::text(&Vec::from_iter(files::file_of(&resource.at).cloned()));
    texts.into_iter().flatten().flatten().any(|text| text.contains(SKIP_MARK))
}

/// The globs of `include` and `exclude`, which have `{a,b}`, and whose `*` also matches `/`.
fn matches(pattern: &str, name: &str) -> bool {
    let flat = |text: &str| text.replace('/', "\0");
    let mut pending = vec![flat(pattern).replace("[!", "[^")];
    for _ in 0..MAX_ALTERNATIVES {
        let Some(pattern) = pending.pop() else { break };
        match pattern.split_once('}').and_then(|(start, end)| Some((start.rsplit_once('{')?, end))) {
            Some(((start, choices), end)) => {
                pending.extend(choices.split(',').map(|choice| [start, choice, end].concat()))
            }
            None if Glob::new(&pattern).is_ok_and(|glob| glob.matches(&flat(name))) => return true,
            None => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn include_and_exclude_match_as_in_argo_cd() {
        for (pattern, name, want) in [
            ("*.yaml", "env/a.yaml", true),
            ("{a.json,env/*}", "env/dev/a.yaml", true),
            ("{a,b}.{yml,yaml}", "b.yaml", true),
            ("{a,b}.yaml", "c.yaml", false),
            ("", "a.yaml", false),
        ] {
            assert_eq!(matches(pattern, name), want, "{pattern} on {name}");
        }
    }
}

//! The `rendering` interface, answered from the run's facts.

use std::sync::Arc;

use tagwright_facts::Blob;
use tagwright_syntax::Reference;
use wasmtime::Result;

use super::bindings::{rendering, types};
use super::call::{Access, Call};
use super::documents::answer;
use super::outage;
use crate::Status;
use crate::documents::{ConfigMaps, Name, View};
use crate::problem::Halt;
use crate::rendering::{Content, Manifests, Mount, Source, UseKind};

/// Each render starts a program, which no fuel pays for.
const TRIALS_PER_CALL: usize = 256;
const SOURCES_PER_CALL: usize = 256;

/// What a call knows of its subject's sources.
#[derive(Default)]
pub(super) struct Sources {
    /// As they were declared before any edit. Empty in the call that does so.
    pub(super) unedited: Vec<Source>,
    /// By this call.
    pub(super) declared: Vec<Source>,
    /// Whether its renders show this run's edits, as those of `expand` do.
    pub(super) shows_edits: bool,
    /// Whether the writer is told not to spare itself a render.
    pub(super) must_render: bool,
    pub(super) trials: usize,
    /// What the trials of `expand` gave.
    pub(super) renders: Vec<Arc<Manifests>>,
}

impl Call {
    fn sources(&mut self) -> Result<&mut Sources, Halt> {
        let denied = self.denied("render here");
        match &mut self.access {
            Access::Documents(access) => Ok(&mut access.sources),
            _ => Err(denied.into()),
        }
    }

    fn mounts(&mut self, mounts: Vec<rendering::Mount>) -> Result<Vec<Mount>, Halt> {
        let mut resolved = Vec::new();
        for rendering::Mount { name, content } in mounts {
            let (bytes, content) = match content {
                rendering::Content::Text(text) => (text.len(), Content::Text(Blob::new(text.into_bytes()))),
                rendering::Content::Value(location) => match self.read_one(&location, &[]) {
                    Ok(found) => {
                        (0, Content::Text(Blob::new(found.map_or(Vec::new(), |it| it.value.json.into()))))
                    }
                    Err(Halt::Stop(stop)) if stop.status == Status::Refused => (0, Content::OutOfReach(stop)),
                    Err(halt) => return Err(halt),
                },
                rendering::Content::Stored(path) => match self.repo_path(&path) {
                    Ok(path) => (path.name.len(), Content::Stored(path)),
                    Err(Halt::Stop(stop)) => (0, Content::OutOfReach(stop)),
                    Err(needs) => return Err(needs),
                },
            };
            self.charge(name.len() + bytes)?;
            resolved.push(Mount { name, content });
        }
        Ok(resolved)
    }

    fn declare_one(&mut self, source: rendering::Source) -> Result<(), Halt> {
        let rendering::Source { name, tool, folder, mounts, options } = source;
        self.charge(options.iter().map(|(key, value)| key.len() + value.len()).sum())?;
        let (mounts, access) = (self.mounts(mounts)?, self.documents()?);
        let library = &access.view.library;
        let namespace = library.resource(access.input).and_then(|it| it.metadata.id.namespace.clone());
        let namespace = namespace.unwrap_or(self.options()?.argocd_namespace.clone());
        let tenant = library.tenant(access.input).cloned();
        let declared = &mut self.sources()?.declared;
        declared.retain(|earlier| earlier.name != name);
        declared.push(Source {
            name,
            tool,
            folder,
            mounts,
            options,
            narrowed: None,
            was_rendered: false,
            tenant,
            namespace,
        });
        if declared.len() > SOURCES_PER_CALL {
            return Err(self.bad_output(format_args!("more than {SOURCES_PER_CALL} sources")).into());
        }
        Ok(())
    }

    fn render_one(&mut self, trial: rendering::Trial) -> Result<rendering::Output, Halt> {
        let sources = self.sources()?;
        sources.trials += 1;
        sources
            .declared
            .iter_mut()
            .filter(|it| it.name == trial.source)
            .for_each(|it| it.was_rendered = true);
        let found =
            sources.unedited.iter().chain(&sources.declared).find(|it| it.name == trial.source).cloned();
        if sources.trials > TRIALS_PER_CALL {
            return Err(self.bad_output(format_args!("more than {TRIALS_PER_CALL} trials")).into());
        }
        let mut source =
            found.ok_or_else(|| self.bad_output("a trial of a source that it has not declared"))?;
        source.mounts.extend(self.mounts(trial.mounts)?);
        source.options.extend(trial.options);

        let (access, facts) = (self.documents()?, self.facts()?);
        let view =
            if access.sources.shows_edits { access.view.clone() } else { View::new(&access.view.library) };
        let manifests = access.renders.get(facts, &source.request(facts, &view)?)?;
        let uses = manifests.uses().map(|(id, found)| rendering::ImageUse {
            id,
            reference: found.reference.clone(),
            is_whole: found.kind != UseKind::Word,
        });
        let output = rendering::Output {
            uses: uses.collect(),
            resources: manifests.of_kinds(&trial.kinds)?.iter().map(ToString::to_string).collect(),
            values: if trial.with_values {
                manifests.rendered.values.as_deref().map(str::to_owned)
            } else {
                None
            },
        };
        let texts = output.uses.iter().flat_map(|it| [&it.id, &it.reference]);
        self.charge(texts.chain(&output.resources).chain(&output.values).map(String::len).sum())?;
        let sources = self.sources()?;
        sources.renders.extend(sources.shows_edits.then_some(manifests));
        Ok(output)
    }

    fn look_up(&mut self, kind: &str, namespace: &str, name: &str) -> Result<Option<String>, Halt> {
        let access = self.documents()?;
        let own = if kind == "ConfigMap" { access.view.library.resource(access.input) } else { None };
        let variant = access.view.variant(access.input);
        let built = match own.map(|own| variant.map_or(&own.patched.config_maps, |it| &it.config_maps)) {
            Some(ConfigMaps::Unknown) => return Ok(None),
            Some(ConfigMaps::Built(maps)) => maps.iter().find(|map| map["metadata"]["name"] == name),
            None => None,
        };
        let json = match built {
            Some(map) => Some(map.to_string()),
            None => {
                let home = &self.options()?.argocd_namespace;
                let (json, documents) =
                    access.view.look_up(access.input, Name { kind, namespace, name }, home).unzip();
                if access.is_listing {
                    self.record(|reads, view| {
                        documents.iter().flatten().for_each(|id| reads.add_item(id, "", view))
                    });
                }
                json.map(|it| it.to_string())
            }
        };
        self.charge(json.as_ref().map_or(0, String::len))?;
        Ok(json)
    }
}

impl rendering::Host for Call {
    fn declare(&mut self, source: rendering::Source) -> Result<()> {
        self.import(source, |call, source| Ok(call.declare_one(source)?))
    }

    fn narrow(&mut self, source: String, names: Vec<String>) -> Result<()> {
        self.import((source, names), |call, (source, names)| {
            call.charge(names.iter().map(String::len).sum())?;
            let names = names.iter().filter_map(|name| Some(Reference::parse(name).ok()?.normalized()));
            if let Some(source) = call.sources()?.declared.iter_mut().find(|it| it.name == source) {
                source.narrowed.get_or_insert_default().extend(names);
            }
            Ok(())
        })
    }

    fn render(
        &mut self,
        trials: Vec<rendering::Trial>,
    ) -> Result<Vec<Result<rendering::Output, types::Problem>>> {
        self.batch(trials, |call, trial| {
            let output = call.render_one(trial);
            if let Access::Documents(access) = &mut call.access {
                outage::note(&mut access.outages.of_charts, &output);
            }
            answer(output, None)
        })
    }

    fn lookup(&mut self, kind: String, namespace: String, name: String) -> Result<Option<String>> {
        self.import((kind, namespace, name), |call, (kind, namespace, name)| {
            Ok(call.look_up(&kind, &namespace, &name)?)
        })
    }
}

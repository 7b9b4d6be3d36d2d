//! Calling a writer, and checking what it returns.

use std::collections::HashSet;
use std::hash::Hash;
use std::sync::Arc;

use serde_json::Value;
use tagwright_syntax::Code;
use tagwright_syntax::settings::Key;
use wasmtime::Store;

use super::Policy;
use super::bindings::{mapping, types};
use super::call::{Access, Call, clip};
use super::documents::{DocumentAccess, unreadable};
use super::logins::Logins;
use super::outage::Outages;
use super::policy::{Exports, WriterExports};
use super::rendering::Sources;
use super::spans::{is_in_text, pointer_in};
use crate::Version;
use crate::context::Context;
use crate::documents::{DocumentId, Edit, Location, Metadata, Reads, View};
use crate::problem::{Finding, Halt, Stop, all};
use crate::rendering::{Manifests, Source};
use crate::rules::Rule;

/// What a writer returned, and what came with it.
#[derive(Clone, Default)]
pub(crate) struct Called<T> {
    pub(crate) value: T,
    pub(crate) reads: Reads,
    pub(crate) findings: Vec<Finding>,
    /// Those that it declared.
    pub(crate) sources: Vec<Source>,
    /// What `expand` had rendered.
    pub(crate) renders: Vec<Arc<Manifests>>,
    /// The Argo CD project that it read for.
    pub(crate) project: Option<String>,
}

/// How a writer would have a subject rendered, whether or not it finds the image there.
#[derive(Default)]
pub(crate) struct Declared {
    pub(crate) sources: Vec<Source>,
    /// None: it stopped.
    pub(crate) places: Option<Vec<Place>>,
}

/// Something that rules apply to. The default is the input itself.
#[derive(Clone, Default)]
pub(crate) struct Subject {
    /// Set if it is generated.
    pub(crate) metadata: Option<Metadata>,
    /// Where in the input it is generated from.
    pub(crate) pointer: String,
    pub(crate) images: Vec<(String, String)>,
    pub(crate) stop: Option<Stop>,
    json: Option<String>,
    memo: String,
    /// The name of the writer that made the memo, which means nothing to any other.
    author: String,
}

impl Subject {
    /// An input's own subject, with the memo of the generated one that is the same resource.
    pub(crate) fn reminded_by(self, generated: &Self) -> Self {
        Self { memo: generated.memo.clone(), author: generated.author.clone(), ..self }
    }

    /// The resource, if it is generated.
    pub(crate) fn json(&self) -> Option<&str> {
        self.json.as_deref()
    }

    /// Whether the two show the same generated resource, whatever their memos.
    pub(crate) fn is_same_resource(&self, other: &Self) -> bool {
        self.json == other.json
    }

    /// Whether a writer would be given the same.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        (&self.json, &self.memo, &self.images) == (&other.json, &other.memo, &other.images)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub(crate) input: u32,
    pub(crate) subject: &'a Subject,
    pub(crate) rule: &'a Rule,
    /// As they were declared before any edit.
    pub(crate) sources: &'a [Source],
    pub(crate) must_render: bool,
}

/// One use of an image.
#[derive(Clone)]
pub(crate) struct Place {
    pub(crate) id: String,
    /// None if it is in a file that the writer did not read.
    pub(crate) location: Option<Location>,
    pub(crate) version: Version,
    pub(crate) layers: Vec<Layer>,
    as_given: mapping::Place,
}

impl Place {
    /// As its writer gave it, but with each span where it is in `view`.
    fn as_given_in(&self, view: &View) -> mapping::Place {
        let mut place = self.as_given.clone();
        let layers = place.layers.iter_mut().zip(&self.layers);
        let layers = layers.filter_map(|(given, layer)| Some((given.at.as_mut()?, &layer.location)));
        for (given, location) in layers.chain([(&mut place.at, &self.location)]) {
            if let Some(pointer) = location.as_ref().and_then(|it| pointer_in(view, it)) {
                given.pointer = pointer;
            }
        }
        place
    }
}

#[derive(Clone)]
pub(crate) struct Layer {
    pub(crate) name: String,
    pub(crate) location: Option<Location>,
    pub(crate) value: Option<String>,
    pub(crate) wins: bool,
}

pub(crate) struct Change<'a> {
    pub(crate) place: &'a Place,
    pub(crate) to: &'a Version,
}

impl Policy {
    pub(crate) fn expand(
        &self,
        context: &Context,
        view: &View,
        input: u32,
    ) -> Result<Called<Vec<Subject>>, Halt> {
        let export = |writer: &WriterExports, store: &mut _| writer.mapping(store)?.call_expand(store, input);
        self.map(context, view, (input, None), ("expand", input), export, |subjects, call| {
            all(subjects.into_iter().map(|subject| Ok(call.subject(subject)?)))
        })
    }

    pub(crate) fn locate(
        &self,
        context: &Context,
        view: &View,
        target: Target<'_>,
    ) -> Result<Called<Vec<Place>>, Halt> {
        let given = self.given(view, target);
        let export = |writer: &WriterExports, store: &mut _| {
            Ok(Ok(writer.mapping(store)?.call_locate(store, &given)?))
        };
        self.map(context, view, (target.input, Some(target)), ("locate", &given), export, |found, call| {
            if !target.rule.is_on(Key::IsSurvey) {
                call.documents()?.outages.check(found.as_deref().ok())?;
            }
            let places = found.map_err(|stop| call.with_hidden_entry(call.stop(stop), target.rule))?;
            if places.iter().map(|place| &place.id).collect::<HashSet<_>>().len() < places.len() {
                return Err(call.bad_output("two places with one id").into());
            }
            Ok(own_places(target.rule, places.into_iter().map(|place| call.place(place)).collect()))
        })
    }

    pub(crate) fn declare(
        &self,
        context: &Context,
        view: &View,
        target: Target<'_>,
    ) -> Result<Declared, Halt> {
        let given = self.given(view, target);
        let export = |writer: &WriterExports, store: &mut _| {
            Ok(Ok(writer.mapping(store)?.call_locate(store, &given)?))
        };
        let places = |found: Result<Vec<_>, _>, call: &Call| match found.map_err(|stop| call.stop(stop)) {
            Err(stop) if stop.is_decline() => Err(stop.into()),
            found => Ok(found.ok().map(|places| places.into_iter().map(|place| call.place(place)).collect())),
        };
        let called =
            self.map(context, view, (target.input, Some(target)), ("declare", &given), export, places)?;
        Ok(Declared { sources: called.sources, places: called.value })
    }

    pub(crate) fn write(
        &self,
        context: &Context,
        view: &View,
        target: Target<'_>,
        changes: &[Change<'_>],
    ) -> Result<Called<Vec<Edit>>, Halt> {
        let change = |Change { place, to }: &Change<'_>| mapping::Change {
            place: place.as_given_in(view),
            tag: to.tag.clone().unwrap_or_default(),
            digest: to.digest.clone(),
        };
        let (given, changes) = (self.given(view, target), changes.iter().map(change).collect::<Vec<_>>());
        let export = |writer: &WriterExports, store: &mut _| {
            writer.mapping(store)?.call_write(store, &given, &changes)
        };
        self.map(
            context,
            view,
            (target.input, Some(target)),
            ("write", &given, &changes),
            export,
            |edits, call| {
                // Each edit makes the host parse a document, which no fuel pays for.
                let most = EDITS_PER_CHANGE * changes.len();
                if edits.len() > most {
                    return Err(call
                        .bad_output(format_args!("{} edits, and the limit is {most}", edits.len()))
                        .into());
                }
                let edits = all(edits.into_iter().map(|edit| call.edit(edit)))?;
                call.check_spans(&edits).map(|()| edits)
            },
        )
    }

    pub(super) fn given(
        &self,
        view: &View,
        Target { input, subject, rule, .. }: Target<'_>,
    ) -> mapping::Target {
        let Subject { json, pointer, images, memo, author, .. } = subject.clone();
        let memo = if author == self.id.name { memo } else { String::new() };
        let subject = mapping::Subject { json, pointer, images, stop: None, memo };
        let mark = |(pointer, part): &(String, String)| {
            let moved =
                view.library.resource(input).and_then(|it| pointer_in(view, &it.location.descend(pointer)));
            (moved.unwrap_or_else(|| pointer.clone()), part.clone())
        };
        mapping::Target { input, subject, rule: rule.into(), marks: rule.marks.iter().map(mark).collect() }
    }

    pub(super) fn map<Raw: Clone + Hash + Send + Sync + 'static, T>(
        &self,
        context: &Context,
        view: &View,
        (input, target): (u32, Option<Target<'_>>),
        arguments: impl Hash,
        export: impl Fn(&WriterExports, &mut Store<Call>) -> wasmtime::Result<Result<Raw, types::Stop>>,
        check: impl FnOnce(Raw, &Call) -> Result<T, Halt>,
    ) -> Result<Called<T>, Halt> {
        let rule = target.map(|target| target.rule);
        let access = || {
            let unedited = target.map(|target| target.sources.to_vec()).unwrap_or_default();
            Access::Documents(Box::new(DocumentAccess {
                view: view.clone(),
                reads: Reads::default(),
                input,
                other_rules: rule.map(|rule| rule.others.clone()).unwrap_or_default(),
                logins: Logins::of(rule),
                is_listing: rule.is_some_and(|rule| rule.is_on(Key::IsListed)),
                outages: Outages::default(),
                largest: None,
                sources: Sources {
                    unedited,
                    shows_edits: target.is_none(),
                    must_render: target.is_some_and(|it| it.must_render),
                    ..Sources::default()
                },
                renders: Arc::clone(&context.renders),
            }))
        };
        let tenant = view.library.tenant(input).map(Arc::as_ref);
        let checked = || {
            let (answer, mut call) =
                self.call(context, tenant, access, (arguments, 0), |store| match &self.exports {
                    Exports::Writer(writer) => export(writer, store),
                    _ => wasmtime::bail!("only a writer can write"),
                })?;
            let value = check(answer.map_err(|stop| call.stop(stop))?, &call)?;
            let findings = call.findings()?;
            let (reads, sources, project) = match call.access {
                Access::Documents(access) => (access.reads, access.sources, access.logins.project),
                _ => Default::default(),
            };
            Ok(Called {
                value,
                reads,
                findings,
                sources: sources.declared,
                renders: sources.renders,
                project,
            })
        };
        self.tally(context, tenant, checked())
    }
}

/// Rules that follow two tags of one image each take the places that show theirs.
fn own_places(rule: &Rule, mut places: Vec<Place>) -> Vec<Place> {
    let is_own = |place: &Place| place.version.tag.as_deref() == rule.get(Key::Constraint);
    if rule.shares_image && places.iter().any(is_own) {
        places.retain(is_own);
    }
    places
}

const EDITS_PER_CHANGE: usize = 256;

impl Call {
    /// Names the repeated key that keeps an image from the writer, which sees only the later entry.
    fn with_hidden_entry(&self, mut stop: Stop, rule: &Rule) -> Stop {
        let (Ok(DocumentAccess { view, reads, .. }), Some(Code::ImageNotFound | Code::ImageNotUsed)) =
            (self.documents(), Code::of(&stop.problem.code))
        else {
            return stop;
        };
        let name = rule.image.name.rsplit('/').next().unwrap_or_default();
        let hiding = |id: &DocumentId| {
            let document = view.document(id)?;
            let (error, _) = document.duplicates().find(|(_, entry)| entry.contains(name))?;
            Some(format!("; in {}, {error}, and only the later one counts", id.file))
        };
        stop.problem.message.extend(reads.documents().filter_map(hiding).min());
        stop
    }

    fn subject(&self, subject: mapping::Subject) -> Result<Subject, Stop> {
        let mapping::Subject { json, pointer, images, stop, memo } = subject;
        let metadata = json.as_deref().map(|json| {
            let resource: Value = serde_json::from_str(json).unwrap_or_default();
            Metadata::read(|pointer| resource.pointer(pointer).cloned())
                .ok_or_else(|| self.bad_output("a subject that is not a resource in JSON"))
        });
        let stop = stop.map(|stop| self.stop(stop));
        Ok(Subject {
            metadata: metadata.transpose()?,
            pointer,
            images,
            stop,
            json,
            memo,
            author: self.policy.clone(),
        })
    }

    pub(super) fn place(&self, mut place: mapping::Place) -> Place {
        let layer = |layer: &mapping::Layer| Layer {
            name: clip(layer.name.clone()),
            location: layer.at.as_ref().and_then(|at| self.location(at)),
            value: layer.value.clone().map(clip),
            wins: layer.wins,
        };
        place.tag.take_if(|tag| tag.is_empty());
        place.digest.take_if(|digest| digest.is_empty());
        Place {
            id: place.id.clone(),
            location: self.location(&place.at),
            version: Version { tag: place.tag.clone().map(clip), digest: place.digest.clone().map(clip) },
            layers: place.layers.iter().map(layer).collect(),
            as_given: place,
        }
    }

    fn edit(&self, mapping::Edit { at, json }: mapping::Edit) -> Result<Edit, Halt> {
        let value = json.as_deref().map(serde_json::from_str).transpose();
        let value = value.map_err(|_| self.bad_output("an edit whose value is not JSON"))?;
        let creates = match &at.document {
            types::Document::Input(input) => self.check_editable(*input).map(|()| None)?,
            types::Document::File(_) if is_in_text(&at) => None,
            types::Document::File((path, _)) => {
                let source = self.source(path)?;
                source.parsed().map_err(|error| unreadable(&source.name, error))?;
                source.text.is_none().then_some(self.repo_path(path)?)
            }
        };
        Ok(Edit { location: self.resolve(&at)?, value, creates })
    }
}

//! Every file of a run as it was read, each parsed once.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

use serde_json::Value;
use tagwright_yaml::Document;

use super::roles::Roles;
use super::text::is_named_as_data;
use super::view::Stamp;
use super::{DocumentId, Location, Patched, Resource, Role, SETTER};
use crate::grants::{Tenant, tenant_of};
use crate::overlays::Overlays;
use crate::{Blob, Grants, Input, Options, RepoFile, RepoPath, workers};

pub(crate) struct Library {
    resources: Vec<Resource>,
    /// Whose each resource is. None, or no entry: the operator's.
    tenants: Vec<Option<Arc<Tenant>>>,
    /// Resources by their kind, by their name, and by the name of each owner.
    by_kind: HashMap<String, Vec<u32>>,
    by_name: HashMap<String, Vec<u32>>,
    by_owner: HashMap<String, Vec<u32>>,
    sources: RwLock<HashMap<Arc<str>, Arc<Source>>>,
    overlays: Arc<Overlays>,
    /// The documents that are a kustomization's patches, and so no resources.
    patches: HashSet<DocumentId>,
    /// None: the run does not discover.
    roles: Option<Arc<Roles>>,
}

/// An input, or a file of a repository.
pub(crate) struct Source {
    pub(crate) name: Arc<str>,
    /// What identifies it from run to run.
    pub(crate) identity: String,
    pub(crate) stored: Option<RepoFile>,
    pub(crate) is_input: bool,
    /// Whether it is an input that is a text file.
    is_text_input: bool,
    /// As in [`Input::kept_at`].
    pub(crate) kept_at: Option<RepoPath>,
    /// As in [`Input::unpushed`].
    pub(crate) is_unpushed: bool,
    /// Whether it was read for an automation. Only its setter comments are then rules.
    pub(crate) is_automated: bool,
    /// None: it does not exist, and parses as one empty document that an edit can fill.
    pub(crate) text: Option<Arc<str>>,
    parsed: OnceLock<Result<tagwright_yaml::File, tagwright_yaml::Error>>,
    may_have_aliases: OnceLock<bool>,
    line_ends: OnceLock<Vec<usize>>,
    /// The stamps of its documents when it was last put together with edits, and the result.
    pub(super) last_edited: Mutex<Option<(Vec<Stamp>, Blob)>>,
}

impl Source {
    fn new(name: Arc<str>, identity: String, stored: Option<RepoFile>, text: Option<Arc<str>>) -> Self {
        let (parsed, may_have_aliases, line_ends, last_edited) = Default::default();
        Self {
            name,
            identity,
            stored,
            is_input: false,
            is_text_input: false,
            kept_at: None,
            is_unpushed: false,
            is_automated: false,
            text,
            parsed,
            may_have_aliases,
            line_ends,
            last_edited,
        }
    }

    /// A cheap test that is false for most files, so they need no search for values changed through aliases.
    pub(crate) fn may_have_aliases(&self) -> bool {
        *self
            .may_have_aliases
            .get_or_init(|| self.text.as_ref().is_some_and(|text| text.contains('&') && text.contains('*')))
    }

    /// Whether it is YAML or JSON. Its edits then go by pointers, by which they are judged and patched.
    pub(crate) fn is_data(&self) -> bool {
        !self.is_text_input && (self.is_input || is_named_as_data(&self.name) && self.parsed().is_ok())
    }

    /// The line of a byte, counted from 1.
    pub(crate) fn line_at(&self, byte: usize) -> usize {
        let ends = || self.text.iter().flat_map(|text| text.match_indices('\n')).map(|(at, _)| at).collect();
        1 + self.line_ends.get_or_init(ends).partition_point(|end| *end < byte)
    }

    pub(crate) fn parsed(&self) -> Result<&tagwright_yaml::File, &tagwright_yaml::Error> {
        self.parsed
            .get_or_init(|| tagwright_yaml::File::parse(self.text.as_deref().unwrap_or_default()))
            .as_ref()
    }

    pub(crate) fn document(&self, index: usize) -> Option<&Document> {
        self.parsed().ok()?.documents().get(index)
    }
}

impl Library {
    /// With `discovers`, the files that may set a version count as resources too.
    pub(crate) fn new(inputs: Vec<Input>, discovers: bool) -> Self {
        let overlays = Arc::new(Overlays::read(&inputs, discovers));
        let roles = discovers.then(|| Arc::new(Roles::of(&inputs, &overlays)));
        let (mut documents, mut texts, mut sources) = (Vec::new(), Vec::new(), HashMap::new());
        for input in inputs {
            let role = roles.as_ref().and_then(|roles| roles.role_of(&input));
            if role.is_some() {
                input.documents();
            }
            let (text, parsed) = (Some(Arc::clone(input.text())), input.parsed().cloned());
            let name = unused_name(input.name, &sources);
            if let Some((text, format)) = text.as_ref().zip(input.format) {
                let id = DocumentId { file: Arc::clone(&name), index: 0 };
                texts.extend(Resource::of_text(&id, text, format, discovers));
            }
            let source = Source::new(Arc::clone(&name), input.identity, input.stored, text);
            let (kept_at, is_unpushed, is_automated) = (input.kept_at, input.is_unpushed, input.is_automated);
            let is_text_input = input.format.is_some();
            let source =
                Source { is_input: true, is_text_input, kept_at, is_unpushed, is_automated, ..source };
            // It holds no resource, and is parsed if a writer reads it.
            let Some(file) = parsed else {
                sources.insert(name, Arc::new(source));
                continue;
            };
            let read =
                if file.text().contains(SETTER) { Resource::all_with_setters } else { Resource::all_in };
            for (index, document) in file.documents().iter().enumerate() {
                documents.push((read, DocumentId { file: Arc::clone(&name), index }, document.clone(), role));
            }

            sources.insert(name, Arc::new(Source { parsed: OnceLock::from(Ok(file)), ..source }));
        }
        let read = workers::map(documents, |(read, id, document, role)| (read(&id, &document), id, role));
        let patches = overlays.patches(read.iter().flat_map(|(resources, ..)| resources));
        let settle = |(resources, id, role): (Vec<Resource>, DocumentId, _)| match patches.contains(&id) {
            true => {
                let marked = resources.into_iter().filter_map(Resource::into_patch).collect();
                Resource::with_role(marked, &id, discovers.then_some(Role::Patch))
            }
            false => Resource::with_role(resources, &id, role),
        };
        let resources: Vec<_> = read.into_iter().flat_map(settle).chain(texts).collect();
        let [mut by_kind, mut by_name, mut by_owner] = [(); 3].map(|()| HashMap::<_, Vec<_>>::new());
        for (input, resource) in (0..).zip(&resources) {
            by_kind.entry(resource.metadata.id.group_kind()).or_default().push(input);
            by_name.entry(resource.metadata.id.name.clone()).or_default().push(input);
            for (_, owner) in &resource.owners {
                by_owner.entry(owner.clone()).or_default().push(input);
            }
        }
        let sources = RwLock::new(sources);
        Self { resources, tenants: Vec::new(), by_kind, by_name, by_owner, sources, overlays, patches, roles }
    }

    /// The library of the same inputs with other texts. Each resource keeps its number if only scalars differ.
    pub(crate) fn with_texts(&self, text_of: impl Fn(&str) -> Option<String>) -> Self {
        let edited =
            |input: &Input| text_of(&input.name).and_then(|text| input.with_text(&input.name, &text).ok());
        let inputs =
            self.overlays.inputs().iter().map(|input| edited(input).unwrap_or_else(|| input.clone()));
        Self { tenants: self.tenants.clone(), ..Self::new(inputs.collect(), self.discovers()) }
    }

    /// The same files, with the resources as another library of them has them patched.
    pub(crate) fn patched_like(&self, other: &Self) -> Self {
        self.with(other.resources.clone(), Arc::clone(&other.overlays))
    }

    pub(crate) fn discovers(&self) -> bool {
        self.roles.is_some()
    }

    /// Whether a file is part of a chart that was pulled from a repository.
    pub(crate) fn is_vendored(&self, file: &str) -> bool {
        self.roles.as_ref().is_some_and(|roles| roles.is_vendored(file))
    }

    /// The same with some resources patched. Each keeps its number and its tenant.
    pub(crate) fn with_patched(&self, patched: HashMap<u32, Patched>) -> Self {
        let mut resources = self.resources.clone();
        for (input, patched) in patched {
            let Some(resource) = resources.get_mut(input as usize) else { continue };
            if let Some(stored) = self.document(resource) {
                resource.patch(patched, &stored);
            }
        }
        self.with(resources, Arc::clone(&self.overlays))
    }

    pub(crate) fn with_overlays(&self, overlays: Overlays) -> Self {
        self.with(self.resources.clone(), Arc::new(overlays))
    }

    fn with(&self, resources: Vec<Resource>, overlays: Arc<Overlays>) -> Self {
        Self {
            resources,
            tenants: self.tenants.clone(),
            by_kind: self.by_kind.clone(),
            by_name: self.by_name.clone(),
            by_owner: self.by_owner.clone(),
            sources: RwLock::new(self.sources.read().unwrap_or_else(PoisonError::into_inner).clone()),
            overlays,
            patches: self.patches.clone(),
            roles: self.roles.clone(),
        }
    }

    pub(crate) fn overlays(&self) -> &Overlays {
        &self.overlays
    }

    pub(crate) fn is_patch(&self, id: &DocumentId) -> bool {
        self.patches.contains(id)
    }

    /// The document that holds a resource, as it was read.
    pub(crate) fn document(&self, resource: &Resource) -> Option<Document> {
        let id = resource.format.is_none().then_some(&resource.location.document)?;
        self.source(&id.file)?.document(id.index).cloned()
    }

    /// A resource as it was read.
    pub(crate) fn stored(&self, resource: &Resource) -> Value {
        let found = self.document(resource).and_then(|it| it.get(&resource.location.pointer, &[]).ok()?);
        found.map(|fragment| fragment.value).unwrap_or_default()
    }

    pub(crate) fn under(mut self, grants: Option<&Grants>, options: &Options) -> Self {
        // A file can claim any namespace, so it belongs to whom its automation does.
        let automation = self.automation(options).map(|(_, it)| it);
        let holder = |resource| automation.filter(|_| self.is_automated(resource)).unwrap_or(resource);
        self.tenants =
            self.resources.iter().map(|it| tenant_of(grants, options, Some((&self, holder(it))))).collect();
        self
    }

    /// The resource that [`Options::automation`] names.
    pub(crate) fn automation(&self, options: &Options) -> Option<(u32, &Resource)> {
        let name = options.automation.as_deref()?;
        self.resources().find(|(_, it)| *it.location.document.file == *name)
    }

    pub(crate) fn is_automated(&self, resource: &Resource) -> bool {
        self.source(&resource.location.document.file).is_some_and(|it| it.is_automated)
    }

    /// The name of the caller's input that a file is, or was read for.
    pub(crate) fn input_name<'a>(&self, file: &'a str, options: &'a Options) -> &'a str {
        options
            .automation
            .as_deref()
            .filter(|_| self.source(file).is_some_and(|it| it.is_automated))
            .unwrap_or(file)
    }

    pub(crate) fn tenant(&self, input: u32) -> Option<&Arc<Tenant>> {
        self.tenants.get(input as usize)?.as_ref()
    }

    /// Whether the grant of one input requires gates, and the other input is not under it.
    pub(crate) fn requires_more(&self, one: u32, other: u32) -> bool {
        let is_other = |own: &Tenant| self.tenant(other).is_none_or(|it| it.id != own.id);
        self.tenant(one).is_some_and(|own| !own.grant.required.is_empty() && is_other(own))
    }

    /// Whether two inputs share their tenant and namespace. `default` is that of one that gives none.
    pub(crate) fn are_neighbours(&self, one: u32, other: u32, default: &str) -> bool {
        let home = |input| {
            let namespace = self.resource(input)?.metadata.id.namespace.as_deref().unwrap_or(default);
            Some((namespace, self.tenant(input).map(|tenant| &tenant.id)))
        };
        home(one).is_some() && home(one) == home(other)
    }

    pub(crate) fn resources(&self) -> impl Iterator<Item = (u32, &Resource)> {
        (0..).zip(&self.resources)
    }

    pub(crate) fn resource(&self, input: u32) -> Option<&Resource> {
        self.resources.get(input as usize)
    }

    pub(crate) fn of_kind(&self, kind: &str) -> impl Iterator<Item = (u32, &Resource)> {
        self.numbered(self.by_kind.get(kind))
    }

    pub(crate) fn named(&self, name: &str) -> impl Iterator<Item = (u32, &Resource)> {
        self.numbered(self.by_name.get(name))
    }

    pub(crate) fn owned_by<'a>(&'a self, owner: &'a Resource) -> impl Iterator<Item = (u32, &'a Resource)> {
        self.numbered(self.by_owner.get(&owner.metadata.id.name))
            .filter(|(_, owned)| owned.is_owned_by(owner))
    }

    fn numbered<'a>(
        &'a self,
        inputs: Option<&'a Vec<u32>>,
    ) -> impl Iterator<Item = (u32, &'a Resource)> + use<'a> {
        inputs.into_iter().flatten().filter_map(|&input| Some((input, self.resource(input)?)))
    }

    /// The names of the files that hold resources.
    pub(crate) fn files(&self) -> impl Iterator<Item = &str> + Clone {
        self.resources.iter().map(|resource| &*resource.location.document.file)
    }

    /// The names of all files read so far, with or without resources.
    pub(crate) fn source_names(&self) -> Vec<Arc<str>> {
        self.sources.read().unwrap_or_else(PoisonError::into_inner).keys().cloned().collect()
    }

    pub(crate) fn source(&self, name: &str) -> Option<Arc<Source>> {
        self.sources.read().unwrap_or_else(PoisonError::into_inner).get(name).cloned()
    }

    /// The first text given under a name stands for the whole run, so that an input and a repository
    /// that reach one file see each other's edits.
    pub(crate) fn admit(&self, file: &tagwright_facts::File) -> Arc<Source> {
        self.source(&file.name).unwrap_or_else(|| {
            let name: Arc<str> = file.name.as_str().into();
            let source =
                Source::new(Arc::clone(&name), file.name.clone(), file.stored.clone(), file.text.clone());
            let mut sources = self.sources.write().unwrap_or_else(PoisonError::into_inner);
            Arc::clone(sources.entry(name).or_insert(Arc::new(source)))
        })
    }

    /// What the globs of `tagwright.yaml` are matched against: a file's name in git, or else in the plan.
    pub(crate) fn path_of(&self, file: &str) -> String {
        let stored = self.source(file).and_then(|source| Some(source.stored.as_ref()?.name.clone()));
        stored.unwrap_or_else(|| file.to_owned())
    }

    /// The line of a location in its file as it was read. None: there is no such file yet.
    pub(crate) fn line(&self, location: &Location) -> Option<usize> {
        let source = self.source(&location.document.file).filter(|source| source.text.is_some())?;
        if location.span().is_some() || source.is_text_input {
            return Some(source.line_at(location.span().map_or(0, |bytes| bytes.start)));
        }
        match source.parsed() {
            Ok(file) => {
                Some(file.documents().get(location.document.index)?.line(&location.pointer, &location.inner))
            }
            Err(error) => error.line(),
        }
    }
}

/// Two inputs under one name would take each other's edits, so the later one is renamed.
fn unused_name(name: String, taken: &HashMap<Arc<str>, Arc<Source>>) -> Arc<str> {
    if taken.contains_key(name.as_str()) {
        unused_name(format!("{name} ({})", taken.len()), taken)
    } else {
        name.into()
    }
}

//! The documents with edits applied, and whether what was read from them still holds.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, PoisonError};

use serde_json::Value;
use tagwright_facts::{Blob, RepoPath};
use tagwright_syntax::Code;
use tagwright_syntax::glob::Glob;
use tagwright_syntax::repository::normalize_url;
use tagwright_yaml::{Document, Fragment};

use super::spans::EditedText;
use super::{DocumentId, Library, Location, Source, Variant};
use crate::problem::{Problem, Stop};
use crate::workers;

/// An edit whose location is known to be within reach.
#[derive(Clone, Debug)]
pub(crate) struct Edit {
    pub(crate) location: Location,
    /// None removes the value.
    pub(crate) value: Option<Value>,
    /// Set if the file does not exist yet.
    pub(crate) creates: Option<RepoPath>,
}

impl Edit {
    /// Set if it replaces a span of a text file.
    pub(crate) fn as_text(&self) -> Option<(Range<usize>, &str)> {
        self.location.span().zip(self.value.as_ref()?.as_str())
    }
}

/// Edited documents, and edited text files. No file is among both.
#[derive(Clone, Default)]
pub(crate) struct Edits {
    documents: HashMap<DocumentId, (Stamp, Document)>,
    texts: HashMap<Arc<str>, (Stamp, Arc<EditedText>)>,
    created: Vec<RepoPath>,
}

/// Tells one state of a document from every other. Zero is the document as it was read.
pub(super) type Stamp = u64;

fn new_stamp() -> Stamp {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Edits {
    pub(crate) fn documents(&self) -> impl Iterator<Item = (&DocumentId, &Document)> {
        self.documents.iter().map(|(id, (_, document))| (id, document))
    }

    pub(crate) fn texts(&self) -> impl Iterator<Item = (&Arc<str>, &EditedText)> {
        self.texts.iter().map(|(name, (_, text))| (name, &**text))
    }

    /// A file is named once for each of its edited documents.
    pub(crate) fn files(&self) -> impl Iterator<Item = &Arc<str>> {
        self.documents.keys().map(|id| &id.file).chain(self.texts.keys())
    }
}

/// The accepted edits, and on top of them those of one image that are still on trial.
#[derive(Clone)]
pub(crate) struct View {
    pub(crate) library: Arc<Library>,
    accepted: Arc<Edits>,
    trial: Arc<Edits>,
    /// An input, and the index of the variant that it is seen as.
    variant: Option<(u32, usize)>,
}

impl View {
    /// The documents as they were read.
    pub(crate) fn new(library: &Arc<Library>) -> Self {
        Self { library: Arc::clone(library), accepted: Arc::default(), trial: Arc::default(), variant: None }
    }

    /// The same with an input as one of its overlays deploys it.
    pub(crate) fn in_variant(&self, input: u32, index: usize) -> Self {
        Self { variant: Some((input, index)), ..self.clone() }
    }

    /// The same as one kustomization deploys an input.
    pub(crate) fn in_root(&self, input: u32, root: &str) -> Self {
        let variants = self.library.resource(input).map_or(&[][..], |it| &it.patched.variants);
        let index =
            variants.iter().position(|it| it.root == root || it.other_roots.iter().any(|it| it == root));
        Self { variant: index.map(|index| (input, index)), ..self.clone() }
    }

    /// The same edits over another library of the same files.
    pub(crate) fn over(&self, library: Library) -> Self {
        Self { library: Arc::new(library), ..self.clone() }
    }

    /// The library that the edited files would give.
    pub(crate) fn reread(&self) -> Library {
        let edited: HashSet<_> = self.accepted.files().chain(self.trial.files()).map(|it| &**it).collect();
        self.library
            .with_texts(|name| if edited.contains(name) { self.edited_text(name).ok()? } else { None })
    }

    pub(crate) fn edited_documents(&self) -> impl Iterator<Item = &DocumentId> {
        self.accepted.documents.keys().chain(self.trial.documents.keys())
    }

    pub(crate) fn variant(&self, input: u32) -> Option<&Variant> {
        let (_, index) = self.variant.filter(|(seen, _)| *seen == input)?;
        self.library.resource(input)?.patched.variants.get(index)
    }

    /// None: there is no such document, and no edit has made it.
    pub(crate) fn document(&self, id: &DocumentId) -> Option<Document> {
        // Values may be in a file of any name, which another writer takes for text.
        if let Some((_, edited)) = self.spans(&id.file) {
            return tagwright_yaml::File::parse(&edited.text).ok()?.documents().get(id.index).cloned();
        }
        match self.edited(id) {
            Some((_, document)) => Some(document.clone()),
            None => self
                .library
                .source(&id.file)
                .filter(|source| source.text.is_some())?
                .document(id.index)
                .cloned(),
        }
    }

    /// A file that is taken for text, with its edits. None: there is no such file.
    pub(crate) fn text(&self, name: &Arc<str>) -> Result<Option<Arc<str>>, Stop> {
        let Some(source) = self.library.source(name) else { return Ok(None) };
        if source.is_data() {
            let problem = Problem::new(Code::Unwritable, format!("{name} is YAML or JSON, and has no spans"));
            return Err(problem.help("the writer must name its values by their pointers").refused());
        }
        match self.spans(name) {
            Some((_, edited)) => Ok(Some(Arc::clone(&edited.text))),
            None if self.stamp(&DocumentId { file: Arc::clone(name), index: 0 }) != 0 => {
                Err(in_two_ways(name))
            }
            None => Ok(source.text.clone()),
        }
    }

    /// Where some bytes of a text file, as it was read, are in this view. None: an edit has cut through them.
    pub(crate) fn span_now(&self, name: &str, was: Range<usize>) -> Option<Range<usize>> {
        self.spans(name).map_or(Some(was.clone()), |(_, edited)| edited.now(&was))
    }

    /// The reverse of [`span_now`](Self::span_now).
    pub(crate) fn span_as_read(&self, name: &str, now: Range<usize>) -> Result<Range<usize>, Stop> {
        let was = self.spans(name).map_or(Some(now.clone()), |(_, edited)| edited.was(&now));
        was.ok_or_else(|| overlap(name).refused())
    }

    /// Null if there is nothing there.
    pub(crate) fn fragment(&self, location: &Location) -> Fragment {
        let found = self
            .document(&location.document)
            .and_then(|document| document.get(&location.pointer, &location.inner).ok()?);
        found.unwrap_or(Fragment { value: Value::Null, spellings: Vec::new() })
    }

    /// The part of a document that an edit at `location` can affect. That is the value's parent. If the value
    /// is new, is in embedded YAML or may be shared through an alias, it is [`Location::whole`].
    pub(crate) fn reach(&self, location: &Location) -> Location {
        let stays_put = |document: Document| {
            !document.may_share(&location.pointer)
                && document.get(&location.pointer, &[]).is_ok_and(|found| found.is_some())
        };
        match location.pointer.rsplit_once('/').filter(|_| location.inner.is_empty()) {
            Some((holder, _)) if self.document(&location.document).is_some_and(stays_put) => {
                Location { pointer: holder.to_owned(), ..location.clone() }
            }
            _ => location.whole(),
        }
    }

    /// The names of the files that edits have made and that match a pattern.
    pub(crate) fn created(&self, pattern: &RepoPath) -> Vec<String> {
        if self.accepted.created.is_empty() && self.trial.created.is_empty() {
            return Vec::new();
        }
        let Ok(glob) = Glob::new(&pattern.name) else { return Vec::new() };
        let matches = |path: &&RepoPath| {
            glob.matches(&path.name)
                && path.revision == pattern.revision
                && normalize_url(&path.url) == normalize_url(&pattern.url)
        };
        self.accepted
            .created
            .iter()
            .chain(&self.trial.created)
            .filter(matches)
            .map(|path| path.name.clone())
            .collect()
    }

    /// The files that edits have made at or below a name, each with its name from there.
    pub(crate) fn created_below<'a>(
        &'a self,
        top: &'a RepoPath,
    ) -> impl Iterator<Item = (&'a str, &'a RepoPath)> {
        self.accepted.created.iter().chain(&self.trial.created).filter_map(|path| {
            let rest = path.name.strip_prefix(&top.name)?;
            let rest = if rest.is_empty() || top.name.is_empty() { rest } else { rest.strip_prefix('/')? };
            let is_same_tree =
                path.revision == top.revision && normalize_url(&path.url) == normalize_url(&top.url);
            is_same_tree.then_some((rest, path))
        })
    }

    /// The whole text of a file with its edits, checked by parsing it again. None: it has no edits.
    pub(crate) fn edited_text(&self, name: &str) -> Result<Option<String>, Stop> {
        if let Some((_, edited)) = self.spans(name) {
            return Ok(Some(edited.text.to_string()));
        }
        let Some(source) = self.library.source(name) else { return Ok(None) };
        let Ok(file) = source.parsed() else { return Ok(None) };
        let edited =
            |index| Some((index, self.edited(&DocumentId { file: source.name.clone(), index })?.1.clone()));
        let documents: BTreeMap<_, _> = (0..file.documents().len()).filter_map(edited).collect();
        let text = (!documents.is_empty()).then(|| file.render(&documents)).transpose();
        text.map_err(|why| Problem::new(Code::Unwritable, format!("cannot edit {name}: {why}")).refused())
    }

    /// The same as bytes. Every source that mounts the file asks for them, so they are made once.
    pub(crate) fn edited_file(&self, name: &str) -> Result<Option<Blob>, Stop> {
        let Some(source) = self.library.source(name) else { return Ok(None) };
        let count = source.parsed().map_or(1, |file| file.documents().len());
        let stamps: Vec<_> =
            (0..count).map(|index| self.stamp(&DocumentId { file: source.name.clone(), index })).collect();
        let mut last = source.last_edited.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, content)) = last.as_ref().filter(|(known, _)| *known == stamps) {
            return Ok(Some(content.clone()));
        }
        let Some(text) = self.edited_text(name)? else { return Ok(None) };
        Ok(Some(last.insert((stamps, Blob::new(text.into_bytes()))).1.clone()))
    }

    /// This view with edits on trial.
    pub(crate) fn with(&self, edits: &[Edit]) -> Result<Self, Stop> {
        // A value that would follow its anchor's edit anyway keeps its alias.
        let may_follow = |edit: &&Edit| edits.len() > 1 && self.is_borrowed(&edit.location);
        let (followers, others): (Vec<_>, Vec<_>) = edits.iter().partition(may_follow);
        let shorter = (!followers.is_empty()).then(|| self.with_each(others).ok()).flatten();
        let is_enough = |view: &Self| {
            followers.iter().all(|edit| edit.value.as_ref() == Some(&view.fragment(&edit.location).value))
        };
        shorter.filter(is_enough).map_or_else(|| self.with_each(edits), Ok)
    }

    /// This view with many values set and accepted. Each document is parsed once, and on a core of its own.
    /// Err: the documents that do not take their edits, or in which one is a removal.
    pub(crate) fn with_all<'a>(
        &self,
        edits: impl Iterator<Item = &'a Edit>,
    ) -> Result<Self, Vec<DocumentId>> {
        let (mut by_document, mut by_text) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for edit in edits {
            match edit.as_text() {
                Some(span) => by_text.entry(&edit.location.document).or_default().push(span),
                None => by_document.entry(&edit.location.document).or_default().push(edit),
            }
        }
        let edited = workers::map(by_document, |(id, edits)| {
            let set = |edit: &&'a Edit| {
                Some((&*edit.location.pointer, &*edit.location.inner, edit.value.as_ref()?))
            };
            let assignments: Option<Vec<_>> = edits.iter().map(set).collect();
            let new =
                assignments.zip(self.document_to_edit(id)).and_then(|(all, old)| old.set_all(&all).ok());
            let creates = edits.iter().find_map(|edit| edit.creates.as_ref());
            (id, new, creates)
        });
        let (mut all, mut failed) = (Edits::default(), Vec::new());
        for (id, new, creates) in edited {
            if self.document(id).is_none() {
                all.created.extend(creates.cloned());
            }
            match new {
                Some(new) => _ = all.documents.insert(id.clone(), (new_stamp(), new)),
                None => failed.push(id.clone()),
            }
        }
        let mut view = self.clone();
        view.accept(all);
        for (id, spans) in by_text {
            match view.with_spans(&id.file, spans) {
                Ok(text) => _ = Arc::make_mut(&mut view.accepted).texts.insert(id.file.clone(), text),
                Err(_) => failed.push(id.clone()),
            }
        }
        if failed.is_empty() { Ok(view) } else { Err(failed) }
    }

    /// Whether an edit at a location may move other values through a YAML alias, or be moved through one.
    pub(crate) fn may_share(&self, location: &Location) -> bool {
        let may_have = |source: &Arc<Source>| location.span().is_none() && source.may_have_aliases();
        let Some(source) = self.library.source(&location.document.file).filter(may_have) else {
            return false;
        };
        source
            .document(location.document.index)
            .is_some_and(|it| !location.inner.is_empty() || it.may_share(&location.pointer))
    }

    fn with_each<'a>(&self, edits: impl IntoIterator<Item = &'a Edit>) -> Result<Self, Stop> {
        let mut view = self.clone();
        edits.into_iter().try_for_each(|edit| view.apply(edit))?;
        Ok(view)
    }

    fn is_borrowed(&self, location: &Location) -> bool {
        let is_borrowed = |it: Document| it.is_borrowed(&location.pointer, &location.inner);
        location.span().is_none() && self.document(&location.document).is_some_and(is_borrowed)
    }

    /// The edits on trial, apart from the view, so that accepting them copies nothing else.
    pub(crate) fn into_trial(self) -> Edits {
        Arc::unwrap_or_clone(self.trial)
    }

    pub(crate) fn accept(&mut self, trial: Edits) {
        let accepted = Arc::make_mut(&mut self.accepted);
        accepted.documents.extend(trial.documents);
        accepted.texts.extend(trial.texts);
        accepted.created.extend(trial.created);
    }

    pub(crate) fn accepted(&self) -> &Edits {
        &self.accepted
    }

    fn apply(&mut self, edit @ Edit { location, value, creates }: &Edit) -> Result<(), Stop> {
        let id = &location.document;
        if let Some(span) = edit.as_text() {
            let text =
                self.with_spans(&id.file, [span]).map_err(|it| it.at(Some(location.clone())).refused())?;
            Arc::make_mut(&mut self.trial).texts.insert(id.file.clone(), text);
            return Ok(());
        }
        if self.spans(&id.file).is_some() {
            return Err(in_two_ways(&id.file));
        }
        let unwritable = |why: &dyn std::fmt::Display| {
            let message = format!("cannot edit {} in {}: {why}", location.path(), id.file);
            Problem::new(Code::Unwritable, message).at(Some(location.clone()))
        };
        let is_new = self.document(id).is_none();
        let old = self
            .document_to_edit(id)
            .ok_or_else(|| unwritable(&format_args!("it has no document {}", id.index)).refused())?;
        let new = match value {
            Some(value) => old.set(&location.pointer, &location.inner, value),
            None if is_new => return Ok(()),
            None => old.remove(&location.pointer, &location.inner),
        };
        let new = new.map_err(|why| unwritable(&why).help(why.help().unwrap_or_default()).refused())?;
        let trial = Arc::make_mut(&mut self.trial);
        if is_new {
            trial.created.extend(creates.clone());
        }
        trial.documents.insert(id.clone(), (new_stamp(), new));
        Ok(())
    }

    fn with_spans<'a>(
        &'a self,
        name: &str,
        spans: impl IntoIterator<Item = (Range<usize>, &'a str)>,
    ) -> Result<(Stamp, Arc<EditedText>), Problem> {
        let source = self.library.source(name);
        let Some((source, original)) = source.as_ref().and_then(|it| Some((it, it.text.as_ref()?))) else {
            return Err(Problem::new(Code::Unwritable, format!("there is no file {name}")));
        };
        let earlier = self.spans(name).map(|(_, edited)| &**edited);
        let count = || source.parsed().map_or(0, |file| file.documents().len());
        let is_edited = |index| self.edited(&DocumentId { file: source.name.clone(), index }).is_some();
        if earlier.is_none() && (0..count()).any(is_edited) {
            return Err(*in_two_ways(name).problem);
        }
        let edited = EditedText::new(original, earlier, spans).ok_or_else(|| overlap(name))?;
        Ok((new_stamp(), Arc::new(edited)))
    }

    fn spans(&self, name: &str) -> Option<&(Stamp, Arc<EditedText>)> {
        self.trial.texts.get(name).or_else(|| self.accepted.texts.get(name))
    }

    /// A file that does not exist yet has one empty document. One that is edited as text has none.
    fn document_to_edit(&self, id: &DocumentId) -> Option<Document> {
        if self.spans(&id.file).is_some() {
            return None;
        }
        self.document(id).or_else(|| self.library.source(&id.file)?.document(id.index).cloned())
    }

    fn edited(&self, id: &DocumentId) -> Option<&(Stamp, Document)> {
        self.trial.documents.get(id).or_else(|| self.accepted.documents.get(id))
    }

    pub(crate) fn stamp(&self, id: &DocumentId) -> Stamp {
        let of_text = || self.spans(&id.file).map_or(0, |(stamp, _)| *stamp);
        self.edited(id).map_or_else(of_text, |(stamp, _)| *stamp)
    }
}

fn overlap(name: &str) -> Problem {
    Problem::new(Code::ConflictingUpdates, format!("the change to {name} overlaps another one"))
        .help("give each image a value of its own")
}

fn in_two_ways(name: &str) -> Stop {
    Problem::new(Code::ConflictingUpdates, format!("one writer edits {name} as YAML, and another as text"))
        .help("leave the file to one of them")
        .refused()
}

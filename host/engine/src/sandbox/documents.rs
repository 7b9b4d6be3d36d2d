//! The `documents` interface, answered from the run's facts and edits.

use std::sync::Arc;

use tagwright_facts::{Need, RepoPath};
use tagwright_syntax::Code;
use tagwright_syntax::repository::{normalize_name, normalize_url};
use tagwright_yaml::{Document, Excerpt, LeaveOut, Query};
use wasmtime::Result;

use super::bindings::{documents, types};
use super::call::{Access, Call};
use super::logins::Logins;
use super::outage::{self, Outages};
use super::rendering::Sources;
use super::spans::is_in_text;
use crate::Status;
use crate::documents::{DocumentId, Location, Reads, Resource, Source, View};
use crate::grants::Tenant;
use crate::problem::{Halt, Problem, Stop, known};
use crate::rendering::Renders;
use crate::rules::OtherRules;

pub(super) struct DocumentAccess {
    pub(super) view: View,
    pub(super) reads: Reads,
    /// The resource that the call is about.
    pub(super) input: u32,
    pub(super) other_rules: OtherRules,
    pub(super) logins: Logins,
    /// Whether it lists dependencies. What it looks up then counts as read, since the subject depends on that.
    pub(super) is_listing: bool,
    pub(super) outages: Outages,
    /// The bytes of the largest value read, and its file.
    pub(super) largest: Option<(usize, Arc<str>)>,
    pub(super) sources: Sources,
    pub(super) renders: Arc<Renders>,
}

/// What a writer gets: a lasting problem is its to handle.
type Answer<T> = Result<T, types::Problem>;

impl Call {
    pub(super) fn documents(&self) -> Result<&DocumentAccess, Halt> {
        match &self.access {
            Access::Documents(access) => Ok(access),
            _ => Err(self.denied("read documents here").into()),
        }
    }

    pub(super) fn record(&mut self, read: impl FnOnce(&mut Reads, &View)) {
        if let Access::Documents(access) = &mut self.access {
            read(&mut access.reads, &access.view);
        }
    }

    /// The same as [`answer`] for what a repository gave.
    fn stored<T>(&mut self, result: Result<T, Halt>, at: Option<types::Location>) -> Result<Answer<T>, Halt> {
        if let Access::Documents(access) = &mut self.access {
            outage::note(&mut access.outages.of_files, &result);
        }
        answer(result, at)
    }

    /// Where a location is, if it is within reach and its file has been fetched.
    pub(super) fn location(&self, given: &types::Location) -> Option<Location> {
        self.resolve(given).ok()
    }

    pub(super) fn resolve(&self, given: &types::Location) -> Result<Location, Halt> {
        let types::Location { document, pointer, inner } = given;
        if inner.iter().chain([pointer]).any(|pointer| !pointer.is_empty() && !pointer.starts_with('/')) {
            return Err(self.bad_output("a pointer that does not start with `/`").into());
        }
        if is_in_text(given) {
            return self.resolve_span(given);
        }
        let mut location = self.root_of(document)?;
        location.pointer.push_str(pointer);
        Ok(Location { inner: inner.clone(), ..location })
    }

    pub(super) fn root_of(&self, document: &types::Document) -> Result<Location, Halt> {
        Ok(match document {
            types::Document::Input(input) => self.resource(*input)?.location.clone(),
            types::Document::File((path, index)) => {
                DocumentId { file: Arc::clone(&self.source(path)?.name), index: *index as usize }.root()
            }
        })
    }

    /// An input of the call's own namespace and tenant.
    fn resource(&self, input: u32) -> Result<&Resource, Halt> {
        let access = self.documents()?;
        let library = &access.view.library;
        let is_near = library.are_neighbours(access.input, input, &self.options()?.argocd_namespace);
        let resource = if is_near { library.resource(input) } else { None };
        resource.ok_or_else(|| self.denied("reach a resource outside its namespace or grant").into())
    }

    /// A writer may edit its own resource, that resource's owners, and what it owns.
    pub(super) fn check_editable(&self, input: u32) -> Result<(), Halt> {
        let own_input = self.documents()?.input;
        let (own, other) = (self.resource(own_input)?, self.resource(input)?);
        if input == own_input || own.is_owned_by(other) || other.is_owned_by(own) {
            return Ok(());
        }
        Err(self.denied(format_args!("edit {}", other.metadata.id)).into())
    }

    fn tenant(&self) -> Result<Option<&Arc<Tenant>>, Halt> {
        let access = self.documents()?;
        Ok(access.view.library.tenant(access.input))
    }

    /// The need's form of a path, if its repository is within the grant.
    pub(super) fn repo_path(&self, path: &types::Path) -> Result<RepoPath, Halt> {
        let mut path = inside_repository(path)?;
        self.documents()?.logins.add_to(&mut path);
        if let Some(tenant) = self.tenant()? {
            tenant.check_repository(&path.url)?;
            path.grant = Some(tenant.id.clone());
        }
        Ok(path)
    }

    fn check_granted<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Result<(), Halt> {
        let Some(tenant) = self.tenant()? else { return Ok(()) };
        Ok(names.into_iter().try_for_each(|name| tenant.check_file(name))?)
    }

    pub(super) fn source(&self, path: &types::Path) -> Result<Arc<Source>, Halt> {
        let path = self.repo_path(path)?;
        self.check_granted([&path.name])?;
        let file = known(self.facts()?.file(&path), || Need::File(path.clone()))?;
        self.check_granted(&file.resolved)?;
        Ok(self.documents()?.view.library.admit(file))
    }

    /// The document that a location lies in, as this call sees it. None: there is no such document.
    fn open(&mut self, given: &types::Location) -> Result<Option<(Document, Location)>, Halt> {
        let location = self.resolve(given)?;
        let resource = match given.document {
            types::Document::Input(input) => Some(input),
            types::Document::File(_) => None,
        };
        self.record(|reads, view| {
            let item =
                resource.and_then(|input| view.library.resource(input)).map_or("", |it| &it.location.pointer);
            reads.add_item(&location.document, item, view);
        });
        let view = &self.documents()?.view;
        let Some(document) = view.document(&location.document) else {
            let source = view.library.source(&location.document.file);
            let error = source.as_ref().and_then(|source| source.parsed().err());
            return error.map_or(Ok(None), |error| Err(unreadable(&location.document.file, error).into()));
        };
        let document = match resource {
            Some(input) => self.resource(input)?.deployed(document, view.variant(input)),
            None => document,
        };
        Ok(Some((document, location)))
    }

    pub(super) fn read_one(
        &mut self,
        given: &types::Location,
        leave_out: &[String],
    ) -> Result<Option<documents::Excerpt>, Halt> {
        if is_in_text(given) {
            let text = self.read_text(given)?;
            return text.map(|json| self.hand_over(Excerpt { json, ..Excerpt::default() })).transpose();
        }
        let Some((document, location)) = self.open(given)? else { return Ok(None) };
        let leave_out = LeaveOut { pointers: leave_out, above_bytes: self.limits.excerpt };
        let found = document.excerpt(&location.pointer, &location.inner, leave_out);
        let Some(excerpt) = found.map_err(|error| unreadable(&location.pointer, &error))? else {
            return Ok(None);
        };
        if let Access::Documents(access) = &mut self.access {
            access.largest = access.largest.take().max(Some((excerpt.json.len(), location.document.file)));
        }
        self.hand_over(excerpt).map(Some)
    }

    fn search_one(&mut self, at: &types::Location, query: documents::Query) -> Result<Vec<String>, Halt> {
        let Some((document, location)) = self.open(at)? else { return Ok(Vec::new()) };
        let query = match query {
            documents::Query::Words(text) => Query::Words(text),
            documents::Query::Key((ending, unless_beside)) => Query::Key { ending, unless_beside },
        };
        let keys = document.search(&location.pointer, &location.inner, &query);
        let keys = keys.map_err(|error| unreadable(&location.pointer, &error))?;
        self.charge(keys.iter().map(String::len).sum())?;
        Ok(keys)
    }

    fn glob_one(&mut self, pattern: &types::Path) -> Result<Vec<String>, Halt> {
        let pattern = self.repo_path(pattern)?;
        let mut names = known(self.facts()?.names(&pattern), || Need::Names(pattern.clone()))?.clone();
        names.extend(self.documents()?.view.created(&pattern));
        names.sort();
        names.dedup();
        // Leaving a name out would hide a layer from the writer, so the whole pattern is denied.
        self.check_granted(&names)?;
        self.record(|reads, view| reads.add_pattern(&pattern, view));
        self.charge(names.iter().map(String::len).sum())?;
        Ok(names)
    }

    fn find_inputs(&mut self, kind: &str, name: Option<&str>) -> Result<Vec<u32>> {
        let access = self.documents()?;
        let library = &access.view.library;
        let mut found: Vec<_> = match name {
            Some("*") => library.of_kind(kind).collect(),
            Some(name) => library.named(name).collect(),
            None => library.owned_by(self.resource(access.input)?).collect(),
        };
        found.retain(|(input, resource)| {
            resource.metadata.id.group_kind() == kind && self.resource(*input).is_ok()
        });
        let inputs: Vec<_> = found.into_iter().map(|(input, _)| input).collect();
        self.charge(size_of_val(&inputs[..]))?;
        Ok(inputs)
    }

    fn hand_over(
        &mut self,
        Excerpt { json, spellings, left_out }: Excerpt,
    ) -> Result<documents::Excerpt, Halt> {
        let texts = spellings.iter().flat_map(|(pointer, text)| [pointer, text]).chain(&left_out);
        self.charge(json.len() + texts.map(String::len).sum::<usize>())?;
        Ok(documents::Excerpt { value: documents::Value { json, spellings }, left_out })
    }

    /// Parses text that the writer made.
    fn parse_text(&mut self, text: &str) -> Result<(tagwright_yaml::File, Document), Halt> {
        self.documents()?;
        self.charge(text.len())?;
        let file = tagwright_yaml::File::parse(text).map_err(|error| unreadable(WRITERS_TEXT, &error))?;
        let first = file.documents().first().cloned();
        Ok((file, first.ok_or_else(|| self.bad_output("a text without a document"))?))
    }
}

const WRITERS_TEXT: &str = "the text";
/// Each costs the host time that no fuel pays for.
const MOST_LEFT_OUT: usize = 16;

impl documents::Host for Call {
    fn read(&mut self, asked: Vec<types::Location>) -> Result<Vec<Answer<Option<documents::Value>>>> {
        self.batch(asked, |call, given| {
            let value = call.read_one(&given, &[]).map(|found| found.map(|excerpt| excerpt.value));
            call.stored(value, Some(given))
        })
    }

    fn read_excerpts(
        &mut self,
        asked: Vec<types::Location>,
        leave_out: Vec<String>,
    ) -> Result<Vec<Answer<Option<documents::Excerpt>>>> {
        if leave_out.len() > MOST_LEFT_OUT {
            return Err(Halt::from(
                self.bad_output(format_args!("more than {MOST_LEFT_OUT} pointers to leave out")),
            )
            .into());
        }
        let leave_out: Arc<[String]> = leave_out.into();
        let questions = asked.into_iter().map(|given| (given, Arc::clone(&leave_out))).collect();
        self.batch(questions, |call, (given, leave_out)| {
            let excerpt = call.read_one(&given, &leave_out);
            call.stored(excerpt, Some(given))
        })
    }

    fn search(&mut self, at: types::Location, query: documents::Query) -> Result<Answer<Vec<String>>> {
        self.import((at, query), |call, (at, query)| {
            let keys = call.search_one(&at, query);
            Ok(call.stored(keys, Some(at))?)
        })
    }

    fn other_rules(&mut self) -> Result<Vec<types::Rule>> {
        self.import((), |call, ()| {
            let rules: Vec<_> = call.documents()?.other_rules.iter().map(types::Rule::from).collect();
            let settings = rules.iter().flat_map(|rule| &rule.settings);
            call.charge(settings.map(|(key, value)| key.len() + value.len()).sum())?;
            Ok(rules)
        })
    }

    fn comments(&mut self, at: types::Location, word: String) -> Result<Vec<(String, String)>> {
        self.import((at, word), |call, (at, word)| {
            let opened = answer(call.open(&at), None)?.ok().flatten();
            let found = opened
                .map(|(document, at)| document.comments_with(&at.pointer, &at.inner, &word))
                .unwrap_or_default();
            call.charge(found.iter().map(|(pointer, comment)| pointer.len() + comment.len()).sum())?;
            Ok(found)
        })
    }

    fn own_file(&mut self) -> Result<Option<types::Path>> {
        self.import((), |call, ()| {
            let access = call.documents()?;
            let source = access.view.library.source(&call.resource(access.input)?.location.document.file);
            let path = source.and_then(|source| source.kept_at.clone());
            Ok(path.map(|RepoPath { url, revision, name, .. }| types::Path {
                repository: url,
                revision,
                name,
            }))
        })
    }

    fn text(&mut self, files: Vec<types::Path>) -> Result<Vec<Answer<Option<String>>>> {
        self.batch(files, |call, path| {
            let text = call.source(&path).map(|source| source.text.as_deref().map(str::to_owned));
            call.charge(text.iter().flatten().map(String::len).sum())?;
            call.stored(text, None)
        })
    }

    fn glob(&mut self, patterns: Vec<types::Path>) -> Result<Vec<Answer<Vec<String>>>> {
        self.batch(patterns, |call, pattern| {
            let names = call.glob_one(&pattern);
            call.stored(names, None)
        })
    }

    fn find(&mut self, kind: String, name: Option<String>) -> Result<Vec<u32>> {
        self.import((kind, name), |call, (kind, name)| call.find_inputs(&kind, name.as_deref()))
    }

    fn introduce(&mut self, repository: String, project: Option<String>, is_written: bool) -> Result<()> {
        self.import((repository, project, is_written), |call, (repository, project, is_written)| {
            call.charge(repository.len() + project.as_ref().map_or(0, String::len))?;
            call.documents()?;
            if let Access::Documents(access) = &mut call.access {
                access.logins.introduce(&repository, project, is_written);
            }
            Ok(())
        })
    }

    fn parse(&mut self, text: String) -> Result<Answer<documents::Value>> {
        let value = self.parse_text(&text).and_then(|(_, document)| {
            let whole = document.excerpt("", &[], LeaveOut::default());
            let whole = whole.map_err(|error| unreadable(WRITERS_TEXT, &error))?;
            Ok(self.hand_over(whole.unwrap_or_default())?.value)
        });
        Ok(answer(value, None)?)
    }

    fn span(&mut self, text: String, pointer: String) -> Result<Option<(u32, u32)>> {
        let span =
            answer(self.parse_text(&text), None)?.ok().and_then(|(_, document)| document.span(&pointer));
        Ok(span.and_then(|span| Some((span.start.try_into().ok()?, span.end.try_into().ok()?))))
    }

    fn rewrite(&mut self, text: String, pointer: String, json: String) -> Result<Answer<String>> {
        self.charge(json.len())?;
        let rewritten = self.parse_text(&text).and_then(|(file, document)| {
            let value =
                serde_json::from_str(&json).map_err(|_| self.bad_output("a value that is not JSON"))?;
            let text =
                document.set(&pointer, &[], &value).and_then(|edited| file.render(&[(0, edited)].into()));
            Ok(text.map_err(|error| Problem::new(Code::Unwritable, error.to_string()).refused())?)
        });
        Ok(answer(rewritten, None)?)
    }
}

/// Hands a refusal to the writer. Needs and failures abandon the call.
pub(super) fn answer<T>(result: Result<T, Halt>, at: Option<types::Location>) -> Result<Answer<T>, Halt> {
    match result {
        Err(Halt::Stop(Stop { status: Status::Refused, problem })) => {
            let Problem { code, message, help, .. } = *problem;
            Ok(Err(types::Problem { code, message, help, blame: at.map(types::Blame::At) }))
        }
        other => other.map(Ok),
    }
}

fn inside_repository(types::Path { repository, revision, name }: &types::Path) -> Result<RepoPath, Stop> {
    let is_git = |part: &str| part.eq_ignore_ascii_case(".git");
    let Some(inside) = normalize_name(name).filter(|name| !name.split(['/', '\\']).any(is_git)) else {
        let message = format!("`{name}` is outside the files of {}", normalize_url(repository));
        let help = "name a file of the repository; a path that starts with `/` is read from its root";
        return Err(Problem::new(Code::OutsideRepository, message).help(help).refused());
    };
    Ok(RepoPath::new(repository, if revision == "HEAD" { "" } else { revision }, inside))
}

pub(super) fn unreadable(what: &str, error: &tagwright_yaml::Error) -> Stop {
    let line = error.line().map(|line| format!(" on its line {line}")).unwrap_or_default();
    let problem =
        Problem::new(Code::UnreadableValues, format!("{what} cannot be read as YAML{line}: {error}"));
    problem.help(error.help().unwrap_or("correct the YAML")).refused()
}

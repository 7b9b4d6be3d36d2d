//! Reading the files that Flux's `ImageUpdateAutomation` covers, for a run that is given no files.

use tagwright_facts::{Failure, File, Need, RepoPath};
use tagwright_syntax::Code;

use super::Staged;
use crate::Input;
use crate::context::Context;
use crate::documents::{Library, Resource, SETTER};
use crate::grants::Tenant;
use crate::problem::{Finding, Halt, Problem, Stop, all, known};
use crate::rules::{Followed, Rulebook};

/// All of them are parsed for each plan.
const MOST_FILES: usize = 20_000;

/// The first stage of a run with [`Options::automation`](crate::Options::automation).
pub(super) struct Reading {
    /// The caller's.
    pub(super) inputs: Vec<Input>,
    pub(super) findings: Vec<Finding>,
    pub(super) is_pending: bool,
    rounds: u32,
}

impl Reading {
    pub(super) fn new(inputs: Vec<Input>) -> Self {
        Self { inputs, findings: Vec::new(), is_pending: false, rounds: 0 }
    }

    /// Adds the files to the inputs. `library` has the caller's alone.
    pub(super) fn advance(&mut self, context: &Context, library: &Library) -> Staged {
        let Some((input, automation)) = library.automation(&context.options) else { return Ok(()) };
        let files = match files(context, library, library.tenant(input).map(|it| &**it)) {
            Ok(files) => files,
            Err(halt) => {
                return context
                    .wait(halt, &mut self.rounds)
                    .map_or_else(|stop| self.end(stop, automation), Err);
            }
        };
        let own = library.source(&automation.location.document.file).map(|it| it.identity.clone());
        for (path, file) in files {
            let file = match file {
                Ok(file) => file,
                Err(failure) => {
                    let problem = Problem::new(Code::NotRead, &failure.message)
                        .help("save it as UTF-8, or move it out of `update.path`");
                    self.findings.push(problem.at(Some(automation.location.clone())).warning());
                    continue;
                }
            };
            // What a link leads to is read under its own name, if it is covered at all.
            let is_itself = file.stored.as_ref().is_none_or(|it| it.name == path.name);
            let Some(text) = file.text.as_ref().filter(|_| is_itself) else { continue };
            match Input::found(&file.name, text) {
                Ok(input) => {
                    let input = file.stored.iter().cloned().fold(input, Input::stored_as);
                    let mut input = input
                        .identity(format!("{} {}", own.as_deref().unwrap_or_default(), path.name))
                        .kept_at(path);
                    input.is_automated = true;
                    self.inputs.push(input);
                }
                Err(error) if text.contains(SETTER) => {
                    let problem =
                        Problem::new(Code::NotRead, error.to_string()).help(error.help.unwrap_or_default());
                    self.findings.push(problem.at(Some(automation.location.clone())).refused().into());
                }
                // It may be a template, and nothing in it is marked.
                Err(_) => {}
            }
        }
        Ok(())
    }

    fn end(&mut self, mut stop: Stop, automation: &Resource) -> Staged {
        self.is_pending = stop.is_pending();
        *stop.problem = stop.problem.clone().at(Some(automation.location.clone()));
        self.findings.extend((!self.is_pending).then(|| stop.into()));
        Ok(())
    }
}

/// Err: this one file cannot be read.
type Covered<'c> = (RepoPath, Result<&'c File, &'c Failure>);

fn files<'c>(
    context: &'c Context,
    library: &Library,
    tenant: Option<&Tenant>,
) -> Result<Vec<Covered<'c>>, Halt> {
    let Followed { url, branch, folder, mut method, namespace } =
        Rulebook::read(library).followed().map_err(Problem::refused)?;
    if let Some(tenant) = tenant {
        if !tenant.covers_namespace(&namespace) {
            return Err(tenant
                .denial(format!("use Flux resources of the namespace {namespace}"), "namespaces")
                .refused()
                .into());
        }
        tenant.check_repository(&url)?;
        method = tenant.method(method)?;
    }
    let path = |name: &str| {
        let mut path = RepoPath::new(&url, &branch, name);
        (path.grant, path.method) = (tenant.map(|it| it.id.clone()), Some(method.to_string()));
        path
    };
    let everything = path("**");
    let names = known(context.facts.names(&everything), || Need::Names(everything.clone()))?;
    let mut within = names.iter().filter(|name| std::path::Path::new(name).starts_with(&folder)).peekable();
    if within.peek().is_none() {
        let problem = Problem::new(Code::NotAutomated, format!("the repository has no folder `{folder}`"));
        return Err(problem.help("correct `update.path`").refused().into());
    }
    let is_granted = |name: &str| tenant.is_none_or(|tenant| tenant.check_file(name).is_ok());
    let is_wanted =
        |name: &&String| [".yaml", ".yml"].iter().any(|end| name.ends_with(end)) && is_granted(name);
    let paths: Vec<_> = within.filter(is_wanted).map(|name| path(name)).collect();
    if paths.len() > MOST_FILES {
        let problem =
            Problem::new(Code::NotAutomated, format!("it covers more than {MOST_FILES} YAML files"));
        return Err(problem.help("narrow `update.path`").refused().into());
    }
    all(paths.into_iter().map(|path| match context.facts.file(&path) {
        Some(Err(failure)) if failure.lasting => Ok((path, Err(failure))),
        file => Ok((path.clone(), Ok(known(file, || Need::File(path))?))),
    }))
}

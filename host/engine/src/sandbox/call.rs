//! The host's side of one call: its budgets, its log, and the `host` interface.

use std::hash::Hash;
use std::sync::Arc;
use std::time::Instant;

use tagwright_facts::Facts;
use tagwright_syntax::Code;
use tagwright_syntax::is_kebab_case;
use wasmtime::{ResourceLimiter, Result};

use super::Limits;
use super::bindings::{host, types};
use super::documents::DocumentAccess;
use super::gate::GateAccess;
use super::memo::Import;
use super::registry::RegistryAccess;
use crate::context::Context;
use crate::problem::{Blame, Finding, Halt, Problem, Stop, all};
use crate::{Delivery, Options, Severity};

const LOG_LINES: usize = 200;
const FINDINGS: usize = 100;
/// Of a log line, a message or a help.
const TEXT_BYTES: usize = 4096;
/// Charged for each answer of an import, so that a flood of empty ones ends too.
const ANSWER_BYTES: usize = 256;

pub(super) struct Call {
    pub(super) policy: String,
    pub(super) limits: Limits,
    pub(super) deadline: Option<Instant>,
    pub(super) access: Access,
    pub(super) log: Vec<String>,
    pub(super) bytes_read: usize,
    pub(super) wasi: super::wasi::State,
    /// None while the policy describes itself.
    run: Option<(Arc<Options>, Arc<Facts>)>,
    pub(super) findings: Vec<(Severity, types::Problem)>,
    /// Some if its result is to be remembered.
    pub(super) imports: Option<Vec<Import>>,
    pub(super) memory: usize,
}

/// What the call may read.
pub(super) enum Access {
    None,
    Registry(RegistryAccess),
    Gate(Box<GateAccess>),
    Documents(Box<DocumentAccess>),
}

impl Call {
    pub(super) fn new(policy: &str, limits: &Limits, context: Option<&Context>, access: Access) -> Self {
        Self {
            policy: policy.to_owned(),
            limits: limits.clone(),
            deadline: Instant::now().checked_add(limits.time),
            access,
            log: Vec::new(),
            bytes_read: 0,
            wasi: Default::default(),
            run: context.map(|context| (Arc::clone(&context.options), Arc::clone(&context.facts))),
            findings: Vec::new(),
            imports: None,
            memory: 0,
        }
    }

    pub(super) fn options(&self) -> Result<&Options, Halt> {
        Ok(&self.run()?.0)
    }

    pub(super) fn facts(&self) -> Result<&Facts, Halt> {
        Ok(&self.run()?.1)
    }

    fn run(&self) -> Result<&(Arc<Options>, Arc<Facts>), Halt> {
        self.run
            .as_ref()
            .ok_or_else(|| self.denied("call anything but `log` while it describes itself").into())
    }

    /// Counts an answer against the call. The clock is read here too, as no import can be interrupted.
    pub(super) fn charge(&mut self, bytes: usize) -> Result<(), Halt> {
        self.bytes_read = self.bytes_read.saturating_add(bytes).saturating_add(ANSWER_BYTES);
        if self.bytes_read > self.limits.reads {
            return Err(self
                .fault(Code::PolicyOutput, format_args!("read more than {} bytes", self.limits.reads))
                .into());
        }
        if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Err(self
                .fault(Code::PolicyTimeout, format_args!("ran for more than {:?}", self.limits.time))
                .into());
        }
        Ok(())
    }

    /// Answers a batch, or abandons the call with all that is missing from it.
    pub(super) fn batch<Q: Clone + Hash + Send + Sync + 'static, A: Hash + 'static>(
        &mut self,
        questions: Vec<Q>,
        answer: fn(&mut Self, Q) -> Result<A, Halt>,
    ) -> Result<Vec<A>> {
        self.import(questions, move |call, questions| call.answer_all(questions, answer))
    }

    fn answer_all<Q, A>(
        &mut self,
        questions: Vec<Q>,
        answer: fn(&mut Self, Q) -> Result<A, Halt>,
    ) -> Result<Vec<A>> {
        match all(questions.into_iter().map(|question| self.charge(0).and_then(|()| answer(self, question))))
        {
            Err(Halt::Needs(needs)) if needs.len() > self.limits.needs => {
                let did = format!(
                    "asked for {} things at once, and the limit is {}",
                    needs.len(),
                    self.limits.needs
                );
                Err(Halt::from(self.fault(Code::PolicyOutput, did)).into())
            }
            answers => Ok(answers?),
        }
    }

    /// The warnings and notes that the policy gave.
    pub(super) fn findings(&mut self) -> Result<Vec<Finding>, Stop> {
        let given = std::mem::take(&mut self.findings);
        given
            .into_iter()
            .map(|(severity, problem)| Ok(Finding { severity, problem: self.problem(problem)? }))
            .collect()
    }

    pub(super) fn stop(&self, stop: types::Stop) -> Stop {
        let (problem, status): (_, fn(Problem) -> Stop) = match stop {
            types::Stop::Held(problem) => (problem, Problem::held),
            types::Stop::Refused(problem) => (problem, Problem::refused),
            types::Stop::Failed(problem) => (problem, Problem::failed),
        };
        self.problem(problem).map_or_else(|fault| fault, status)
    }

    pub(super) fn problem(
        &self,
        types::Problem { code, message, help, blame }: types::Problem,
    ) -> Result<Problem, Stop> {
        if !is_kebab_case(&code) || message.trim().is_empty() {
            return Err(self.bad_output("a problem without a message or a kebab-case code"));
        }
        let blame = match blame {
            Some(types::Blame::Setting(key)) => Blame::Setting(key),
            Some(types::Blame::At(given)) => {
                self.location(&given).map(Box::new).map_or(Blame::Rule, Blame::At)
            }
            None => Blame::Rule,
        };
        Ok(Problem { blame, ..Problem::relayed(code, clip(message)).help(clip(help)) })
    }

    fn report(&mut self, severity: Severity, mut problem: types::Problem) -> Result<()> {
        self.run()?;
        self.charge(problem.code.len() + problem.message.len() + problem.help.len())?;
        if self.findings.len() < FINDINGS {
            (problem.message, problem.help) = (clip(problem.message), clip(problem.help));
            self.findings.push((severity, problem));
        }
        Ok(())
    }

    fn grow(&mut self, bytes: usize) -> Result<bool> {
        self.memory = self.memory.saturating_add(bytes);
        if self.memory > self.limits.memory {
            let did = format!("wanted more than {} bytes of memory", self.limits.memory);
            return Err(Halt::from(self.fault(Code::PolicyMemory, did)).into());
        }
        Ok(true)
    }
}

impl types::Host for Call {}

impl host::Host for Call {
    fn log(&mut self, line: String) -> Result<()> {
        // The end of the log is kept, for a panic's message comes last.
        if self.log.len() == LOG_LINES {
            self.log.drain(..LOG_LINES / 2);
        }
        self.log.push(clip(line));
        Ok(())
    }

    fn warn(&mut self, warning: types::Problem) -> Result<()> {
        self.report(Severity::Warning, warning)
    }

    fn note(&mut self, note: types::Problem) -> Result<()> {
        self.report(Severity::Note, note)
    }

    fn now(&mut self) -> Result<i64> {
        self.import((), |call, ()| Ok(call.options()?.now.as_millisecond()))
    }

    fn context(&mut self) -> Result<Vec<(String, String)>> {
        self.import((), |call, ()| {
            let options = call.options()?;
            let delivery = match options.delivery {
                Delivery::Files => "files",
                Delivery::Cluster => "cluster",
            };
            let context = [("argocd-namespace", options.argocd_namespace.as_str()), ("delivery", delivery)];
            let must_render = matches!(&call.access, Access::Documents(access) if access.sources.must_render);
            let context = context.into_iter().chain(must_render.then_some(("render", "required")));
            Ok(context.map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
        })
    }
}

impl ResourceLimiter for Call {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        self.grow(desired.saturating_sub(current))
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        self.grow(desired.saturating_sub(current).saturating_mul(size_of::<usize>()))
    }

    fn memories(&self) -> usize {
        super::pool::MEMORIES_PER_CALL as usize
    }
}

pub(super) fn clip(mut text: String) -> String {
    if text.len() > TEXT_BYTES {
        text.truncate(text.floor_char_boundary(TEXT_BYTES));
        text.push('…');
        text.shrink_to_fit();
    }
    text
}

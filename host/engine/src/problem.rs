//! Why work on an image pauses or ends.

use tagwright_facts::{Failure, Need};
use tagwright_syntax::Code;

use crate::documents::Location;
use crate::{Severity, Status};

/// Something to tell the user, before it has a file and a line.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Problem {
    pub(crate) code: String,
    pub(crate) message: String,
    pub(crate) help: String,
    pub(crate) blame: Blame,
    /// As in [`Failure::is_outage`].
    pub(crate) is_outage: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Blame {
    Rule,
    Setting(String),
    At(Box<Location>),
}

/// A problem that does not stop the image.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Finding {
    pub(crate) severity: Severity,
    pub(crate) problem: Problem,
}

/// The image is held, refused or failed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Stop {
    pub(crate) status: Status,
    pub(crate) problem: Box<Problem>,
}

#[derive(Clone, Debug)]
pub(crate) enum Halt {
    /// The step is to be taken again once these are answered. There are none if it waits for the run itself.
    Needs(Vec<Need>),
    Stop(Stop),
}

impl Problem {
    pub(crate) fn new(code: Code, message: impl Into<String>) -> Self {
        Self::relayed(code.into(), message.into())
    }

    /// A problem of a policy or a provider, which may have codes of its own.
    pub(crate) fn relayed(code: String, message: String) -> Self {
        Self { code, message, help: String::new(), blame: Blame::Rule, is_outage: false }
    }

    pub(crate) fn is_any(&self, codes: &[Code]) -> bool {
        codes.iter().any(|code| self.code == *code)
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self { help: help.into(), ..self }
    }

    pub(crate) fn setting(self, key: &str) -> Self {
        Self { blame: Blame::Setting(key.to_owned()), ..self }
    }

    pub(crate) fn at(self, location: Option<Location>) -> Self {
        Self { blame: location.map(Box::new).map_or(self.blame, Blame::At), ..self }
    }

    pub(crate) fn held(self) -> Stop {
        Stop { status: Status::Held, problem: Box::new(self) }
    }

    pub(crate) fn refused(self) -> Stop {
        Stop { status: Status::Refused, problem: Box::new(self) }
    }

    pub(crate) fn failed(self) -> Stop {
        Stop { status: Status::Failed, problem: Box::new(self) }
    }

    pub(crate) fn warning(self) -> Finding {
        Finding { severity: Severity::Warning, problem: self }
    }

    pub(crate) fn note(self) -> Finding {
        Finding { severity: Severity::Note, problem: self }
    }
}

impl Stop {
    pub(crate) fn pending() -> Self {
        Problem::new(Code::Pending, "an answer that it depends on has not come yet")
            .help("plan again once it has")
            .held()
    }

    /// Whether a writer leaves its subject to the next.
    pub(crate) fn is_decline(&self) -> bool {
        self.status == Status::Refused && self.problem.code == Code::Declined
    }

    pub(crate) fn is_pending(&self) -> bool {
        self.problem.code == Code::Pending
    }
}

impl From<&Failure> for Stop {
    fn from(failure: &Failure) -> Self {
        let problem = Problem::relayed(failure.code.clone(), failure.message.clone()).help(&failure.help);
        let problem = Problem { is_outage: failure.is_outage, ..problem };
        if failure.lasting { problem.refused() } else { problem.failed() }
    }
}

impl From<Stop> for Finding {
    fn from(Stop { status, problem }: Stop) -> Self {
        Self {
            severity: if status == Status::Held { Severity::Warning } else { Severity::Error },
            problem: *problem,
        }
    }
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

impl std::fmt::Display for Halt {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Needs(_) => f.write_str("the host lacks an answer"),
            Self::Stop(stop) => f.write_str(&stop.problem.message),
        }
    }
}

impl std::error::Error for Halt {}

/// A fact, or the halt that asks for it or reports its failure.
pub(crate) fn known<T>(fact: Option<&Result<T, Failure>>, need: impl FnOnce() -> Need) -> Result<&T, Halt> {
    match fact {
        Some(answer) => Ok(answer.as_ref().map_err(Stop::from)?),
        None => Err(Halt::Needs(vec![need()])),
    }
}

/// Every result, or else the first stop, or else all the needs at once, which saves rounds.
pub(crate) fn all<T>(results: impl IntoIterator<Item = Result<T, Halt>>) -> Result<Vec<T>, Halt> {
    let (mut values, mut needs) = (Vec::new(), None::<Vec<Need>>);
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(Halt::Needs(more)) => needs.get_or_insert_default().extend(more),
            Err(stop) => return Err(stop),
        }
    }
    needs.map_or(Ok(values), |needs| Err(Halt::Needs(needs)))
}

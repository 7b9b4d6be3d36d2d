//! What a policy tells people.

use tagwright_syntax::Code;

use crate::Location;
use crate::bindings::types as wit;

/// Something that a person should read: a warning, or the reason for a [`Stop`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// Stable and kebab-case, for programs.
    pub code: String,
    /// What is wrong.
    pub message: String,
    /// What to do. May be empty.
    pub help: String,
    /// What the host shows the file and line of. None: the rule as a whole.
    pub blame: Option<Box<Blame>>,
}

/// What a problem is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Blame {
    /// A key of the rule's settings.
    Setting(String),
    /// A value, or the nearest thing above it that exists.
    At(Location),
}

/// Why an image stays as it is. `?` on a [`Problem`] refuses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// A deliberate wait; a warning.
    Held(Problem),
    /// The configuration cannot work; an error.
    Refused(Problem),
    /// Something broke; an error.
    Failed(Problem),
}

impl Problem {
    /// A problem with no help yet.
    pub fn new(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into(), help: String::new(), blame: None }
    }

    /// A setting whose value cannot work.
    pub fn invalid_setting(key: &str, message: impl Into<String>) -> Self {
        Self::new(Code::InvalidRule, message).setting(key)
    }

    /// Adds what to do, at best the exact text to add.
    #[must_use]
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: help.into(), ..self }
    }

    /// Points at a setting.
    #[must_use]
    pub fn setting(self, key: &str) -> Self {
        Self { blame: Some(Box::new(Blame::Setting(key.to_owned()))), ..self }
    }

    /// Points at a value.
    #[must_use]
    pub fn at(self, location: &Location) -> Self {
        Self { blame: Some(Box::new(Blame::At(location.clone()))), ..self }
    }
}

impl Stop {
    /// Leaves a subject to the next writer for its kind. If there is none, the user is shown the reason.
    pub fn declined(reason: impl Into<String>) -> Self {
        Self::Refused(Problem::new(Code::Declined, reason))
    }

    /// The reason.
    pub fn problem(&self) -> &Problem {
        let (Self::Held(problem) | Self::Refused(problem) | Self::Failed(problem)) = self;
        problem
    }
}

impl From<Problem> for Stop {
    fn from(problem: Problem) -> Self {
        Self::Refused(problem)
    }
}

impl From<Problem> for wit::Problem {
    fn from(Problem { code, message, help, blame }: Problem) -> Self {
        let blame = blame.map(|blame| match *blame {
            Blame::Setting(key) => wit::Blame::Setting(key),
            Blame::At(location) => wit::Blame::At(location.into()),
        });
        Self { code, message, help, blame }
    }
}

impl From<wit::Problem> for Problem {
    fn from(wit::Problem { code, message, help, blame }: wit::Problem) -> Self {
        let blame = blame.map(|blame| match blame {
            wit::Blame::Setting(key) => Box::new(Blame::Setting(key)),
            wit::Blame::At(location) => Box::new(Blame::At(location.into())),
        });
        Self { code, message, help, blame }
    }
}

impl From<Stop> for wit::Stop {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Held(problem) => Self::Held(problem.into()),
            Stop::Refused(problem) => Self::Refused(problem.into()),
            Stop::Failed(problem) => Self::Failed(problem.into()),
        }
    }
}

//! Asking writers in turn, until one does not decline.

use std::sync::Arc;

use tagwright_syntax::Code;

use super::Policy;
use crate::problem::{Halt, Problem, Stop};

/// In the order in which they are asked.
#[derive(Clone, Default)]
pub(crate) struct Writers(Vec<Arc<Policy>>);

/// The writer that did not decline, and what came of its call.
pub(crate) type Turn<T> = (Arc<Policy>, Result<T, Halt>);

impl Writers {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Arc<Policy>> {
        self.0.iter()
    }

    /// Those for which a call has a point.
    pub(crate) fn only(&self, is_wanted: impl Fn(&Policy) -> bool) -> Self {
        self.iter().filter(|it| is_wanted(it)).cloned().collect()
    }

    /// A fault or any other stop ends the turns as an answer does. Err: all have declined.
    pub(crate) fn ask<T>(&self, call: impl Fn(&Policy) -> Result<T, Halt>) -> Result<Turn<T>, Stop> {
        self.ask_until(call, |_, _| true)
    }

    /// The same, but an answer that is not `enough` stands only if no later writer has another.
    pub(crate) fn ask_until<T>(
        &self,
        call: impl Fn(&Policy) -> Result<T, Halt>,
        is_enough: impl Fn(&Policy, &T) -> bool,
    ) -> Result<Turn<T>, Stop> {
        let (mut reasons, mut fallback) = (Vec::new(), None);
        for writer in self.iter() {
            match call(writer) {
                Err(Halt::Stop(stop)) if stop.is_decline() => reasons.push((writer, *stop.problem)),
                Ok(answer) if !is_enough(writer, &answer) => {
                    fallback = Some((Arc::clone(writer), Ok(answer)))
                }
                outcome => return Ok((Arc::clone(writer), outcome)),
            }
        }
        fallback.ok_or_else(|| refusal(reasons))
    }
}

fn refusal(mut reasons: Vec<(&Arc<Policy>, Problem)>) -> Stop {
    let each =
        reasons.iter().map(|(by, why)| format!("the writer `{}` declines: {}", by.id.name, why.message));
    let problem = Problem::new(Code::Declined, each.collect::<Vec<_>>().join("; "));
    let problem =
        problem.help("name a writer that serves it in `writer`, or say where the image is with `path`");
    match reasons.pop() {
        Some((_, last)) if !last.help.is_empty() => Problem { message: problem.message, ..last },
        Some((_, last)) => Problem { blame: last.blame, ..problem },
        None => problem,
    }
    .refused()
}

impl FromIterator<Arc<Policy>> for Writers {
    fn from_iter<I: IntoIterator<Item = Arc<Policy>>>(writers: I) -> Self {
        Self(writers.into_iter().collect())
    }
}

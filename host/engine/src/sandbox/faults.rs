//! Typed codes for the ways in which a call can go wrong.

use std::fmt::Display;

use tagwright_syntax::Code;
use wasmtime::Trap;

use super::call::Call;
use super::documents::DocumentAccess;
use crate::problem::{Halt, Problem, Stop};

/// How many of the log's last lines a failure shows.
const LOG_LINES_SHOWN: usize = 20;
/// A document of so many bytes is a likelier cause of a broken limit than the policy is.
const LARGE_READ: usize = 512 << 10;

pub(super) fn stop(error: &wasmtime::Error, call: &Call) -> Stop {
    let limits = &call.limits;
    let mut stop = match (error.downcast_ref::<Halt>(), error.downcast_ref::<Trap>()) {
        (Some(Halt::Stop(stop)), _) => stop.clone(),
        (_, Some(Trap::OutOfFuel)) => call.fault(Code::PolicyFuel, "ran out of fuel"),
        (_, Some(Trap::Interrupt)) => {
            call.fault(Code::PolicyTimeout, format_args!("ran for more than {:?}", limits.time))
        }
        (_, Some(Trap::StackOverflow)) => call.fault(Code::PolicyTrap, "overflowed its stack"),
        (_, Some(trap)) => call.fault(Code::PolicyTrap, format_args!("crashed ({trap})")),
        // What is left failed to cross the boundary: too large, out of bounds, or not UTF-8.
        _ => call.bad_output(format_args!("a value that cannot be read ({})", error.root_cause())),
    };
    if !call.log.is_empty() {
        let last_lines = call.log.get(call.log.len().saturating_sub(LOG_LINES_SHOWN)..).unwrap_or_default();
        stop.problem.help = format!("its log ends:\n{}", last_lines.join("\n"));
    }
    stop
}

/// Names a large document as the cause of a broken limit.
pub(super) fn with_cause(mut halt: Halt, call: &Call) -> Halt {
    if let Halt::Stop(Stop { problem, .. }) = &mut halt
        && let Ok(DocumentAccess { largest: Some((bytes @ LARGE_READ.., file)), .. }) = call.documents()
        && problem.is_any(&[Code::PolicyFuel, Code::PolicyMemory, Code::PolicyTimeout])
    {
        problem.message += &format!(" after reading {bytes} bytes of {file}");
        problem.help = "move what has no bearing on images out of that document".to_owned();
    }
    halt
}

impl Call {
    pub(super) fn fault(&self, code: Code, did: impl Display) -> Stop {
        let problem = Problem::new(code, format!("the policy `{}` {did}", self.policy));
        problem.help("this is a fault in the policy; tell its author").failed()
    }

    pub(super) fn bad_output(&self, what: impl Display) -> Stop {
        self.fault(Code::PolicyOutput, format_args!("gave {what}"))
    }

    pub(super) fn denied(&self, tried_to: impl Display) -> Stop {
        self.fault(Code::PolicyDenied, format_args!("may not {tried_to}"))
    }
}

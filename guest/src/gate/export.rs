//! Connects a gate to the component's exports.

use super::{Query, Verdict, Version};
use crate::Stop;
use crate::bindings::gate::exports::tagwright::policy::admission as wit;
use crate::bindings::log_panics;

/// Exports a `fn(&Query) -> Result<Vec<Verdict>, Stop>` as a [gate](mod@crate::gate), with what it says
/// about itself: a `name`, a `summary`, and an `option` for each `option.NAME` that it reads.
#[macro_export]
macro_rules! gate {
    ($check:path $(, $key:ident = $value:expr)* $(,)?) => {
        #[cfg(target_arch = "wasm32")]
        #[allow(unsafe_code, reason = "the canonical ABI passes raw pointers")]
        const _: () = {
            use $crate::bindings::gate::exports::tagwright::policy::admission as __admission;

            struct Exports;
            $crate::__describe!(Exports $(, $key = $value)*);
            impl __admission::Guest for Exports {
                fn check(query: __admission::Query) -> Result<Vec<__admission::Verdict>, __admission::Stop> {
                    $crate::gate::export::check($check, query)
                }
            }
            $crate::bindings::gate::export_admission!(Exports with_types_in $crate::bindings::gate);
        };
        // Natively nothing is exported; this keeps the gate checked and in use.
        #[cfg(not(target_arch = "wasm32"))]
        const _: $crate::gate::export::Gate = $check;
    };
}

pub type Gate = fn(&Query) -> Result<Vec<Verdict>, Stop>;

pub fn check(gate: Gate, query: wit::Query) -> Result<Vec<wit::Verdict>, wit::Stop> {
    log_panics();
    let version = |wit::Version { tag, digest }| Version { tag, digest };
    let query = Query {
        rule: query.rule.into(),
        subject: query.subject.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default(),
        current: query.current.map(version),
        candidates: query.candidates.into_iter().map(version).collect(),
    };
    Ok(gate(&query)?.into_iter().map(Into::into).collect())
}

impl From<Verdict> for wit::Verdict {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Pass,
            Verdict::Pin(digest) => Self::Pin(digest),
            Verdict::Unfit(reason) => Self::Unfit(reason),
            Verdict::Flagged(problem) => Self::Flagged(problem.into()),
            Verdict::Wait { problem, until } => Self::Wait(wit::Delay { problem: problem.into(), until }),
        }
    }
}

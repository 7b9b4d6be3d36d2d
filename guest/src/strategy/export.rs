//! Connects a strategy to the component's exports.

use super::{Candidate, Current, Query, Ranking, Standing};
use crate::Stop;
use crate::bindings::log_panics;
use crate::bindings::strategy::exports::tagwright::policy::ordering as wit;

/// Exports a `fn(&Query) -> Result<Ranking, Stop>` as a [strategy](mod@crate::strategy), with what it
/// says about itself:
///
/// | Key | Meaning |
/// |---|---|
/// | `name`, `summary` | what it is called, and one line about it |
/// | `option` | the NAME of an `option.NAME` that it reads; may repeat |
/// | `offer = "constraint"` | list no tags, and offer only the one that `constraint` names |
/// | `constraint = "unread"` | it does not read `constraint`, so the host takes a glob for a filter and refuses a range |
/// | `platforms = "ignored"` | the `platforms` setting does not apply |
#[macro_export]
macro_rules! strategy {
    ($rank:path $(, $key:ident = $value:expr)* $(,)?) => {
        #[cfg(target_arch = "wasm32")]
        #[allow(unsafe_code, reason = "the canonical ABI passes raw pointers")]
        const _: () = {
            use $crate::bindings::strategy::exports::tagwright::policy::ordering as __ordering;

            struct Exports;
            $crate::__describe!(Exports $(, $key = $value)*);
            impl __ordering::Guest for Exports {
                fn rank(query: __ordering::Query) -> Result<__ordering::Ranking, __ordering::Stop> {
                    $crate::strategy::export::rank($rank, query)
                }
            }
            $crate::bindings::strategy::export_ordering!(Exports with_types_in $crate::bindings::strategy);
        };
        // Natively nothing is exported; this keeps the strategy checked and in use.
        #[cfg(not(target_arch = "wasm32"))]
        const _: $crate::strategy::export::Strategy = $rank;
    };
}

pub type Strategy = fn(&Query) -> Result<Ranking, Stop>;

pub fn rank(strategy: Strategy, query: wit::Query) -> Result<wit::Ranking, wit::Stop> {
    log_panics();
    let wit::Query { rule, current, tags, keys, limit, explain } = query;
    let current =
        current.map(|wit::Current { tag, key, digest, allowed }| Current { tag, key, digest, allowed });
    let query = Query { rule: rule.into(), current, tags, keys, limit: limit as usize, explain };

    let Ranking { candidates, rejected, reason, help, pin_digest, .. } = strategy(&query)?;
    let checked = candidates.iter().take(query.limit).filter(|candidate| candidate.checks_age);
    let more = [("help", help), ("pin-digest", pin_digest.then(|| "true".to_owned()))];
    let more = more.into_iter().chain(checked.map(|it| ("check-age", Some(it.index.to_string()))));
    let more = more.filter_map(|(key, value)| Some((key.to_owned(), value?))).collect();
    let candidates = candidates.into_iter().take(query.limit).map(Into::into).collect();
    Ok(wit::Ranking { candidates, rejected, reason, more })
}

impl From<Candidate> for wit::Candidate {
    fn from(Candidate { index, standing, tied, .. }: Candidate) -> Self {
        let standing = match standing {
            Standing::Above => wit::Standing::Above,
            Standing::Level => wit::Standing::Level,
            Standing::Below => wit::Standing::Below,
            Standing::Unknown => wit::Standing::Unknown,
        };
        Self { index, standing, tied }
    }
}

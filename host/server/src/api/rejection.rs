//! Why a request is not worked on, whichever way it came.

use crate::http::reply::Problem;

pub(crate) enum Rejection {
    /// It does not have a request's shape.
    Malformed(String),
    /// It has the right shape, but something in it cannot be read.
    Unreadable(String),
    /// The fault is not the caller's.
    Internal(anyhow::Error),
}

impl From<Rejection> for Problem {
    fn from(rejection: Rejection) -> Self {
        match rejection {
            Rejection::Malformed(detail) => Self::malformed(detail),
            Rejection::Unreadable(detail) => Self::unreadable(detail),
            Rejection::Internal(cause) => Self::internal(cause),
        }
    }
}

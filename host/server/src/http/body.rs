//! Request bodies, within limits of size and time.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{FromRequest, Request};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::StatusCode;
use tokio::time::timeout;

use super::reply::Problem;

const READ_TIME: Duration = Duration::from_secs(30);
const DISCARD_TIME: Duration = Duration::from_secs(5);

/// A body that has not been read. A request may be refused before it is.
pub(crate) struct Unread(Body);

impl<S: Sync> FromRequest<S> for Unread {
    type Rejection = Infallible;

    async fn from_request(request: Request, _: &S) -> Result<Self, Infallible> {
        Ok(Self(request.into_body()))
    }
}

impl Unread {
    pub(crate) async fn read(mut self, limit: usize) -> Result<Bytes, Problem> {
        let body = &mut self.0;
        let too_large = || {
            let detail = format!("the body is larger than {limit} bytes; send fewer documents at a time");
            Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "too-large", detail)
        };
        if body.size_hint().lower() > limit as u64 {
            return Err(too_large());
        }
        match timeout(READ_TIME, Limited::new(body, limit).collect()).await {
            Ok(Ok(collected)) => Ok(collected.to_bytes()),
            Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
            Ok(Err(error)) => Err(Problem::malformed(format!("the body broke off: {error}"))),
            Err(_) => {
                let detail = format!("the body did not arrive within {} seconds", READ_TIME.as_secs());
                Err(Problem::new(StatusCode::REQUEST_TIMEOUT, "too-slow", detail))
            }
        }
    }
}

/// Reads on, for a while, and keeps nothing. Closing a connection with unread bytes resets it, and a
/// caller that is still sending would see that in place of its 413 or 429.
impl Drop for Unread {
    fn drop(&mut self) {
        let mut body = std::mem::take(&mut self.0);
        // When the process ends, its runtime is gone first.
        if !body.is_end_stream()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(async move {
                timeout(DISCARD_TIME, async { while let Some(Ok(_)) = body.frame().await {} }).await
            });
        }
    }
}

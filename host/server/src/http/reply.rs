//! Responses, and errors as RFC 9457 describes them.

use http_body_util::Full;
use hyper::StatusCode;
use hyper::body::Bytes;
use hyper::header::{self, HeaderName, HeaderValue};
use serde::Serialize;
use serde_json::json;

pub(crate) type Response = hyper::Response<Full<Bytes>>;

pub(crate) fn content(media_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()));
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

pub(crate) fn json(value: &impl Serialize) -> Result<Response, Problem> {
    Ok(content("application/json", serde_json::to_vec(value).map_err(Problem::internal)?))
}

/// Why a request has no answer.
#[derive(Debug)]
pub(crate) struct Problem {
    status: StatusCode,
    code: &'static str,
    detail: String,
    header: Option<(HeaderName, &'static str)>,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, code: &'static str, detail: impl Into<String>) -> Self {
        Self { status, code, detail: detail.into(), header: None }
    }

    pub(crate) fn header(self, name: HeaderName, value: &'static str) -> Self {
        Self { header: Some((name, value)), ..self }
    }

    pub(crate) fn not_found() -> Self {
        Self::new(StatusCode::NOT_FOUND, "not-found", "there is nothing at this path")
    }

    pub(crate) fn method(allowed: &'static str) -> Self {
        Self::new(StatusCode::METHOD_NOT_ALLOWED, "method-not-allowed", format!("this path takes {allowed}"))
            .header(header::ALLOW, allowed)
    }

    /// The body does not have the request's shape.
    pub(crate) fn malformed(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid-request", detail)
    }

    /// The body has the right shape, but something in it cannot be read.
    pub(crate) fn unreadable(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, "unreadable-input", detail)
    }

    /// The cause goes to the log, since it may tell of this machine.
    pub(crate) fn internal(cause: impl std::fmt::Display) -> Self {
        super::log::warning(format_args!("a request failed: {cause:#}"));
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal-error", "the service's log has the cause")
    }
}

impl From<Problem> for Response {
    fn from(Problem { status, code, detail, header }: Problem) -> Self {
        let title = status.canonical_reason();
        let body = json!({"type": "about:blank", "title": title, "status": status.as_u16(), "code": code, "detail": detail});
        let mut response = content("application/problem+json", body.to_string());
        *response.status_mut() = status;
        response.headers_mut().extend(header.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}

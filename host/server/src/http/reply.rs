//! Responses, and errors as RFC 9457 describes them.

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use hyper::StatusCode;
use hyper::body::Bytes;
use hyper::header::{self, HeaderName, HeaderValue};
use serde::Serialize;
use utoipa::ToSchema;

use super::body::Unread;

pub(crate) const PROBLEM_JSON: &str = "application/problem+json";
pub(crate) const TEXT: &str = "text/plain; charset=utf-8";

pub(crate) fn content(media_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Body::from(body.into()));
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
        tracing::warn!("a request failed: {cause:#}");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal-error", "the service's log has the cause")
    }
}

/// Why there is no answer, as in RFC 9457.
#[derive(Serialize, ToSchema)]
#[schema(as = Problem)]
pub(crate) struct ProblemBody {
    r#type: &'static str,
    title: &'static str,
    status: u16,
    /// Stable and kebab-case.
    code: &'static str,
    detail: String,
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let Self { status, code, detail, header } = self;
        let title = status.canonical_reason().unwrap_or_default();
        let body = ProblemBody { r#type: "about:blank", title, status: status.as_u16(), code, detail };
        let mut response = content(PROBLEM_JSON, serde_json::to_vec(&body).unwrap_or_default());
        *response.status_mut() = status;
        response.headers_mut().extend(header.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}

/// Answers unknown paths and methods with a [`Problem`] too. Call it after the last route is added.
pub(crate) fn with_fallbacks(router: axum::Router) -> axum::Router {
    let wrong_method = async |_: Unread| {
        let detail = "the header `Allow` names the methods that this path takes";
        Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method-not-allowed", detail)
    };
    let wrong_path =
        async |_: Unread| Problem::new(StatusCode::NOT_FOUND, "not-found", "there is nothing at this path");
    router.method_not_allowed_fallback(wrong_method).fallback(wrong_path)
}

//! Requests with JSON bodies, for async code and for the thread that plans.

use std::time::Duration;

use http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use tokio::runtime::Handle;

const TIMEOUT: Duration = Duration::from_secs(30);
const PARALLEL_REQUESTS: usize = 8;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');

#[derive(Clone)]
pub(crate) struct Api {
    pub(super) client: kube::Client,
    pub(crate) runtime: Handle,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct ApiError {
    /// None: there was no answer, so a write may or may not have happened.
    pub(crate) status: Option<u16>,
    pub(crate) message: String,
}

impl ApiError {
    pub(crate) fn is(&self, status: u16) -> bool {
        self.status == Some(status)
    }

    /// Whether the same request would be turned down again.
    pub(crate) fn is_lasting(&self) -> bool {
        matches!(self.status, Some(400 | 403..=428))
    }

    /// The innermost cause is the one that says what happened, such as "connection refused".
    fn unanswered(error: &(dyn std::error::Error + 'static)) -> Self {
        let cause = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
        Self { status: None, message: format!("no answer from the API server: {cause}") }
    }
}

impl From<kube::Error> for ApiError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self { status: Some(status.code), message: status.message },
            other => Self::unanswered(&other),
        }
    }
}

impl Api {
    /// Call this within a runtime that has threads of its own.
    pub(crate) fn new(client: kube::Client) -> Self {
        Self { client, runtime: Handle::current() }
    }

    pub(crate) fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    /// A `PATCH` is a JSON Patch if its body is a list, and else a merge patch.
    pub(super) async fn request(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Value, ApiError> {
        let media_type = match body {
            Some(Value::Array(_)) if method == Method::PATCH => "application/json-patch+json",
            _ if method == Method::PATCH => "application/merge-patch+json",
            _ => "application/json",
        };
        let uri = if body.is_some() { format!("{path}?fieldManager=tagwright") } else { path.to_owned() };
        let request =
            http::Request::builder().method(method).uri(uri).header(http::header::CONTENT_TYPE, media_type);
        let request = request.body(body.map(encode).unwrap_or_default().into_bytes());
        self.send(request).await
    }

    async fn send(&self, request: http::Result<http::Request<Vec<u8>>>) -> Result<Value, ApiError> {
        let answer = self.client.request(request.map_err(|error| ApiError::unanswered(&error))?);
        Ok(tokio::time::timeout(TIMEOUT, answer).await.map_err(|error| ApiError::unanswered(&error))??)
    }

    /// None: there is no such object.
    pub(super) async fn find(&self, path: &str) -> Result<Option<Value>, ApiError> {
        match self.request(Method::GET, path, None).await {
            Err(error) if error.is(404) => Ok(None),
            other => other.map(Some),
        }
    }

    pub(crate) fn get(&self, path: &str) -> Result<Option<Value>, ApiError> {
        self.runtime.block_on(self.find(path))
    }

    /// Asks for one of these media types.
    pub(super) fn get_as(&self, path: &str, media_types: &str) -> Result<Value, ApiError> {
        let request = http::Request::get(path).header(http::header::ACCEPT, media_types).body(Vec::new());
        self.runtime.block_on(self.send(request))
    }

    pub(crate) fn create(&self, collection: &str, object: &Value) -> Result<Value, ApiError> {
        self.runtime.block_on(self.request(Method::POST, collection, Some(object)))
    }

    pub(crate) fn replace(&self, path: &str, object: &Value) -> Result<Value, ApiError> {
        self.runtime.block_on(self.request(Method::PUT, path, Some(object)))
    }

    pub(crate) fn patch(&self, path: &str, patch: &Value) -> Result<Value, ApiError> {
        self.runtime.block_on(self.request(Method::PATCH, path, Some(patch)))
    }
}

/// The path of a collection, or of one object in it. Names may come from tenants, and stay one segment.
pub(crate) fn path(api_version: &str, namespace: &str, plural: &str, name: Option<&str>) -> String {
    let segment = |text: &str| match text {
        "." | ".." => text.replace('.', "%2E"),
        _ => utf8_percent_encode(text, ESCAPED).to_string(),
    };
    let name = name.map(|name| format!("/{}", segment(name))).unwrap_or_default();
    format!("{}/namespaces/{}/{plural}{name}", group_path(api_version), segment(namespace))
}

pub(super) fn group_path(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

/// JSON as Go writes it. The API server's `test` operation compares the bytes of strings, so `>` would
/// never equal its own `\u003e`.
fn encode(value: &Value) -> String {
    let escape = |text: String, c: char| text.replace(c, &format!("\\u{:04x}", u32::from(c)));
    ['<', '>', '&', '\u{2028}', '\u{2029}'].into_iter().fold(value.to_string(), escape)
}

/// Makes blocking requests a few at a time. The results are in the order of the items.
pub(crate) fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    tagwright::parallel::map(PARALLEL_REQUESTS, items, work)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_one_segment() {
        assert_eq!(path("apps/v1", "shop", "deployments", None), "/apis/apps/v1/namespaces/shop/deployments");
        assert_eq!(
            path("v1", "..", "secrets", Some("a/../b.c?d")),
            "/api/v1/namespaces/%2E%2E/secrets/a%2F..%2Fb.c%3Fd"
        );
    }

    #[test]
    fn strings_are_spelled_as_go_spells_them() {
        assert_eq!(encode(&">=1 <2 &a é".into()), r#""\u003e=1 \u003c2 \u0026a é""#);
    }
}

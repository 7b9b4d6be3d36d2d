//! HTTP as registries speak it. Nothing here knows about tags or manifests.

mod breaker;
pub(crate) mod headers;
mod host;
mod pace;
pub(crate) mod tls;
mod trust;

use reqwest::header::{AsHeaderName, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, StatusCode, Url};

pub(crate) use breaker::Breaker;
pub(crate) use host::{Host, Settings, is_passing};
pub use trust::is_loopback;
pub(crate) use trust::{authority, may_receive_login};

pub(crate) const MIB: usize = 1 << 20;

/// A request that can be sent more than once.
#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) method: Method,
    pub(crate) url: Url,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Option<Vec<u8>>,
    /// The most bytes that the answer may have.
    pub(crate) limit: usize,
    pub(crate) follows_redirects: bool,
}

impl Request {
    pub(crate) fn new(method: Method, url: Url, limit: usize) -> Self {
        Self { method, url, headers: HeaderMap::new(), body: None, limit, follows_redirects: true }
    }

    pub(crate) fn header(mut self, name: HeaderName, value: &'static str) -> Self {
        self.headers.insert(name, HeaderValue::from_static(value));
        self
    }
}

/// A whole answer, after redirects.
pub(crate) struct Response {
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Vec<u8>,
    /// It may be signed, so no message shows more of it than its host.
    pub(crate) url: Url,
}

impl Response {
    pub(crate) fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

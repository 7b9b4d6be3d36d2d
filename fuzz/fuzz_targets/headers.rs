//! What a registry quotes in a header is read back as it was, and cannot pose as another parameter.
#![no_main]

// The module is private to its crate, and all that it takes from reqwest is http's.
extern crate http as reqwest;
#[path = "../../host/registry/src/http/headers.rs"]
mod headers;

use std::time::Duration;

use headers::{Challenge, challenge, next_link, retry_after};
use http::header::{HeaderMap, HeaderValue, LINK, RETRY_AFTER, WWW_AUTHENTICATE};
use jiff::Timestamp;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(raw) = as_each_header(bytes) else { return };
    let text = String::from_utf8_lossy(bytes);
    assert!(
        challenge(&raw).is_none() || ["basic", "bearer"].iter().any(|it| text.to_lowercase().contains(it))
    );
    assert!(next_link(&raw).is_none_or(|link| text.contains(&link)));
    let wait = retry_after(&raw, Timestamp::UNIX_EPOCH);
    assert!(text.parse().ok().is_none_or(|seconds| wait == Some(Duration::from_secs(seconds))));

    let quoted = format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
    let sent = |header: String| as_each_header(header.as_bytes()).unwrap();
    assert_eq!(
        challenge(&sent(format!("Basic realm={quoted}, Bearer scope={quoted},realm=\"r\",service={quoted}"))),
        Some(Challenge::Bearer { realm: "r".into(), service: Some(text.into_owned()) })
    );
    let links = sent(format!("</a>; title={quoted}; rel=prev, </b>; title={quoted}; rel=next"));
    assert_eq!(next_link(&links).as_deref(), Some("/b"));
});

fn as_each_header(bytes: &[u8]) -> Option<HeaderMap> {
    let value = HeaderValue::from_bytes(bytes).ok()?;
    Some([WWW_AUTHENTICATE, LINK, RETRY_AFTER].map(|name| (name, value.clone())).into_iter().collect())
}

//! The headers that have a grammar.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::{HeaderMap, HeaderName, LINK, RETRY_AFTER, WWW_AUTHENTICATE};

/// How a registry wants to be logged in to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Challenge {
    Basic,
    Bearer { realm: String, service: Option<String> },
}

/// Bearer if it is offered, else Basic.
pub(crate) fn challenge(headers: &HeaderMap) -> Option<Challenge> {
    let header = joined(headers, WWW_AUTHENTICATE);
    let (mut scheme, mut basic, mut realm, mut service) = (String::new(), false, None, None);
    for mut part in split(&header, ',') {
        let (word, rest) = part.split_once(' ').unwrap_or((part, ""));
        if !word.contains('=') && !rest.trim_start().starts_with('=') {
            (scheme, part) = (word.to_ascii_lowercase(), rest);
            basic |= scheme == "basic";
        }
        if scheme == "bearer" {
            realm = realm.or_else(|| parameter(part, "realm"));
            service = service.or_else(|| parameter(part, "service"));
        }
    }
    realm.map(|realm| Challenge::Bearer { realm, service }).or(basic.then_some(Challenge::Basic))
}

/// The link to the next page. One that does not say what it is counts, since to overlook it would
/// cut a listing short.
pub(crate) fn next_link(headers: &HeaderMap) -> Option<String> {
    split(&joined(headers, LINK), ',').find_map(|link| {
        let mut parts = split(link, ';');
        let target = parts.next()?.trim_start_matches('<').trim_end_matches('>');
        let relations = parts.find_map(|part| parameter(part, "rel"));
        let is_next =
            |it: String| it.split_whitespace().any(|relation| relation.eq_ignore_ascii_case("next"));
        relations.is_none_or(is_next).then(|| target.to_owned())
    })
}

/// How long the server asks us to stay away.
pub(crate) fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    if let Ok(seconds) = text.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let time = DateTimeParser::new().parse_timestamp(text).ok()?;
    Some(now.duration_until(time).try_into().unwrap_or_default())
}

fn joined(headers: &HeaderMap, name: HeaderName) -> String {
    let values = headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
    values.collect::<Vec<_>>().join(",")
}

/// Splits outside quotes and angle brackets.
fn split(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let (mut closer, mut escaped) = (None, false);
    let separates = move |c: char| {
        match (closer, c) {
            _ if escaped => escaped = false,
            (Some('"'), '\\') => escaped = true,
            (Some(end), _) if c == end => closer = None,
            (None, '"') => closer = Some('"'),
            (None, '<') => closer = Some('>'),
            (None, _) => return c == separator,
            _ => {}
        }
        false
    };
    text.split(separates).map(str::trim).filter(|part| !part.is_empty())
}

fn parameter(part: &str, name: &str) -> Option<String> {
    let (_, value) = part.split_once('=').filter(|(key, _)| key.trim().eq_ignore_ascii_case(name))?;
    let value = value.trim();
    let quoted = value.strip_prefix('"').and_then(|value| value.strip_suffix('"'));
    Some(quoted.map_or_else(|| value.to_owned(), unescaped))
}

/// Inside quotes, a backslash makes any character stand for itself.
fn unescaped(text: &str) -> String {
    let mut chars = text.chars();
    std::iter::from_fn(|| chars.next().and_then(|c| if c == '\\' { chars.next() } else { Some(c) })).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(name: HeaderName, values: &[&str]) -> HeaderMap {
        values.iter().map(|value| (name.clone(), value.parse().unwrap())).collect()
    }

    #[test]
    fn challenges() {
        let bearer = |service: Option<&str>| {
            Some(Challenge::Bearer { realm: "https://a.example/t".into(), service: service.map(Into::into) })
        };
        for (values, want) in [
            (&[r#"Basic realm="a, Bearer realm=b""#][..], Some(Challenge::Basic)),
            (&["basic"], Some(Challenge::Basic)),
            (
                &[r#"Bearer scope="r:a:pull,push",realm="https://a.example/t", service="a,\"b""#],
                bearer(Some("a,\"b")),
            ),
            (&[r#"Basic realm="x""#, "bearer Realm = https://a.example/t"], bearer(None)),
            (&[r#"Bearer realm="https://a.example/t", Basic realm="x", service="y""#], bearer(None)),
            (&[r#"Bearer realm="https:\/\/a.example\/t",service="a\\""#], bearer(Some("a\\"))),
            (&["Negotiate", "Bearer"], None),
        ] {
            assert_eq!(challenge(&headers(WWW_AUTHENTICATE, values)), want, "{values:?}");
        }
    }

    #[test]
    fn links() {
        for (values, want) in [
            (&[r#"</l?last=a>; rel="next""#][..], Some("/l?last=a")),
            (&["/l?last=a; rel=next"], Some("/l?last=a")),
            (&[r#"</p>; rel="prev", </l?a=1,2;3>; title="x"; REL="last next""#], Some("/l?a=1,2;3")),
            (&["</p>; rel=prev", "</l>"], Some("/l")),
            (&["</p>; rel=prev"], None),
            (&[""], None),
        ] {
            assert_eq!(next_link(&headers(LINK, values)).as_deref(), want, "{values:?}");
        }
    }

    #[test]
    fn waits() {
        let now = "2026-05-01T12:00:00Z".parse().unwrap();
        for (value, want) in [
            ("7", Some(7)),
            ("Fri, 01 May 2026 12:01:30 GMT", Some(90)),
            ("Fri, 01 May 2026 11:00:00 GMT", Some(0)),
            ("soon", None),
        ] {
            assert_eq!(retry_after(&headers(RETRY_AFTER, &[value]), now), want.map(Duration::from_secs));
        }
    }
}

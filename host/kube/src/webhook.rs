//! What registries send when an image is pushed.
//!
//! Nothing in an event is believed. It names a repository, and that is scanned as it would be anyway.

use percent_encoding::percent_decode_str;
use ring::hmac;
use serde_json::Value;
use subtle::ConstantTimeEq;

/// A kind of registry, by its name in `/webhook?type=NAME`.
#[derive(Clone, Copy, Debug)]
pub struct Sender {
    name: &'static str,
    proof: Proof,
    /// The repository's path. None: the event is no push.
    read: fn(&Value) -> Option<Option<String>>,
}

/// How a sender shows that it has the secret.
#[derive(Clone, Copy, Debug)]
enum Proof {
    Query,
    QueryOrHeader,
    Authorization,
    Signature,
}

const SENDERS: [Sender; 8] = [
    Sender {
        name: "docker.io",
        proof: Proof::Query,
        read: |event| Some(named(&event["repository"], "repo_name")),
    },
    Sender { name: "ghcr.io", proof: Proof::Signature, read: github },
    Sender { name: "quay.io", proof: Proof::Query, read: |event| Some(text(&event["repository"])) },
    Sender {
        name: "harbor",
        proof: Proof::Authorization,
        read: |event| {
            (event["type"] == "PUSH_ARTIFACT")
                .then(|| named(&event["event_data"]["repository"], "repo_full_name"))
        },
    },
    Sender {
        name: "acr",
        proof: Proof::Authorization,
        read: |event| (event["action"] == "push").then(|| text(&event["target"]["repository"])),
    },
    Sender {
        name: "aliyun-acr",
        proof: Proof::Query,
        read: |event| Some(named(&event["repository"], "repo_full_name")),
    },
    Sender { name: "cloudevents", proof: Proof::QueryOrHeader, read: cloud_event },
    Sender {
        name: "distribution",
        proof: Proof::Authorization,
        read: |event| pushed_tags(event).next().map(|target| text(&target["repository"])),
    },
];

/// Why a request starts no scan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Rejection {
    /// It does not prove that it has the secret.
    #[error("the secret is missing or wrong")]
    Secret,
    /// It has the secret, but not the sender's format.
    #[error("the body is not this registry's JSON, or names no repository")]
    Malformed,
}

impl Sender {
    /// All of them.
    pub fn all() -> impl Iterator<Item = Self> {
        SENDERS.into_iter()
    }

    /// The one that a request names in `?type=` or `X-Registry-Type`.
    pub fn of(request: &http::request::Parts) -> Option<Self> {
        let name = parameter(request, "type").or_else(|| header(request, "x-registry-type"))?;
        Self::all().find(|sender| sender.name.as_bytes() == name)
    }

    /// As `ghcr.io`.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Checks a request, and gives the path of the repository that was pushed to, for
    /// [`Trigger::scan`](crate::Trigger::scan). None: the event is of another kind, such as a ping.
    pub fn read(
        self,
        request: &http::request::Parts,
        body: &[u8],
        secret: &[u8],
    ) -> Result<Option<String>, Rejection> {
        if secret.is_empty() || !self.proof.holds(request, body, secret) {
            return Err(Rejection::Secret);
        }
        let event = event(body).ok_or(Rejection::Malformed)?;
        (self.read)(&event)
            .map(|path| path.map(|path| path.to_lowercase()).ok_or(Rejection::Malformed))
            .transpose()
    }
}

/// The tags that an event of any sender names, for [`Trigger::scan_tags`](crate::Trigger::scan_tags).
pub fn tags(body: &[u8]) -> Vec<String> {
    let event = event(body).unwrap_or_default();
    let package = event.get("package").unwrap_or(&event["registry_package"]);
    let single = [
        &event["push_data"]["tag"],
        &event["target"]["tag"],
        &event["data"]["imageTag"],
        &event["data"]["tag"],
        &package["package_version"]["container_metadata"]["tag"]["name"],
    ];
    let resources = event["event_data"]["resources"].as_array().into_iter().flatten().map(|it| &it["tag"]);
    let named = event["updated_tags"].as_array().into_iter().flatten().chain(resources).chain(single);
    let named = named.chain(pushed_tags(&event).map(|target| &target["tag"]));
    let subject = event["subject"].as_str().and_then(|subject| Some(subject.rsplit_once(':')?.1.to_owned()));
    named.filter_map(text).chain(subject).filter(|tag| tagwright_syntax::is_tag(tag)).collect()
}

/// GitHub sends a form unless it is told otherwise.
fn event(body: &[u8]) -> Option<Value> {
    let form = body.strip_prefix(b"payload=").map(|form| String::from_utf8_lossy(form).replace('+', " "));
    let json = form.map(|form| percent_decode_str(&form).collect::<Vec<_>>());
    serde_json::from_slice(json.as_deref().unwrap_or(body)).ok().filter(Value::is_object)
}

impl Proof {
    fn holds(self, request: &http::request::Parts, body: &[u8], secret: &[u8]) -> bool {
        let is =
            |given: Option<Vec<u8>>, wanted: &[u8]| given.is_some_and(|given| given.ct_eq(wanted).into());
        match self {
            Self::Query => is(parameter(request, "secret"), secret),
            Self::QueryOrHeader => {
                is(parameter(request, "secret").or_else(|| header(request, "x-webhook-secret")), secret)
            }
            Self::Authorization => is(header(request, "authorization"), secret),
            Self::Signature => {
                let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret), body);
                is(
                    header(request, "x-hub-signature-256"),
                    format!("sha256={}", crate::hex(signature.as_ref())).as_bytes(),
                )
            }
        }
    }
}

/// GitHub has two events for a package, of the same shape.
fn github(event: &Value) -> Option<Option<String>> {
    let package = event.get("package").or(event.get("registry_package"))?;
    let is_image = package["package_type"].as_str()?.eq_ignore_ascii_case("container");
    let is_push = event["action"] == "published" || event["action"] == "updated";
    (is_image && is_push)
        .then(|| Some(format!("{}/{}", text(&package["owner"]["login"])?, text(&package["name"])?)))
}

/// The CNCF's registry tells of every pull and every layer too, with one event in each request.
fn pushed_tags(envelope: &Value) -> impl Iterator<Item = &Value> {
    let pushes =
        envelope["events"].as_array().into_iter().flatten().filter(|event| event["action"] == "push");
    pushes.map(|event| &event["target"]).filter(|target| target["tag"].is_string())
}

fn cloud_event(event: &Value) -> Option<Option<String>> {
    let (Some(kind), Some(_)) = (event["type"].as_str(), event.get("specversion")) else { return Some(None) };
    let is_about_images =
        kind.starts_with("com.amazon.ecr.") || kind.contains("container") || kind.contains("image");
    let subject =
        || Some(tagwright_syntax::Reference::parse(event["subject"].as_str()?).ok()?.name().to_owned());
    is_about_images.then(|| {
        text(&event["data"]["repositoryName"]).or_else(|| text(&event["data"]["repository"])).or_else(subject)
    })
}

fn named(repository: &Value, whole: &str) -> Option<String> {
    text(&repository[whole])
        .or_else(|| Some(format!("{}/{}", text(&repository["namespace"])?, text(&repository["name"])?)))
}

fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

fn header(request: &http::request::Parts, name: &str) -> Option<Vec<u8>> {
    Some(request.headers.get(name)?.as_bytes().to_vec())
}

fn parameter(request: &http::request::Parts, name: &str) -> Option<Vec<u8>> {
    let value =
        request.uri.query()?.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))?;
    Some(percent_decode_str(value).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const SECRET: &str = "s&cret";

    fn read(
        query: &str,
        header: (&str, &str),
        body: &str,
        secret: &str,
    ) -> Result<Option<String>, Rejection> {
        let request = http::Request::post(format!("/webhook?{query}")).header(header.0, header.1);
        let (request, ()) = request.body(()).unwrap().into_parts();
        Sender::of(&request).unwrap().read(&request, body.as_bytes(), secret.as_bytes())
    }

    /// With the proof that the sender would give, which must fail against any other secret.
    fn sent(name: &str, event: &Value) -> Result<Option<String>, Rejection> {
        let (body, mut query) = (event.to_string(), format!("type={name}"));
        let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, SECRET.as_bytes()), body.as_bytes());
        let signature = format!("sha256={}", crate::hex(signature.as_ref()));
        assert_eq!(read(&query, ("a", "b"), &body, SECRET), Err(Rejection::Secret));
        let header = match name {
            "ghcr.io" => ("X-Hub-Signature-256", signature.as_str()),
            "harbor" | "acr" | "distribution" => ("Authorization", SECRET),
            "cloudevents" => ("X-Webhook-Secret", SECRET),
            _ => {
                query += "&secret=s%26cret";
                ("a", "b")
            }
        };
        assert_eq!(read(&query, header, &body, "s&cre"), Err(Rejection::Secret));
        read(&query, header, &body, SECRET)
    }

    #[test]
    fn each_sender_names_its_repository() {
        let package = json!({"package_type": "CONTAINER", "name": "API", "owner": {"login": "Shop"}});
        for (name, event) in [
            ("docker.io", json!({"repository": {"repo_name": "shop/api"}, "push_data": {"tag": "1"}})),
            ("docker.io", json!({"repository": {"namespace": "shop", "name": "api"}})),
            ("ghcr.io", json!({"action": "published", "package": package})),
            ("ghcr.io", json!({"action": "published", "registry_package": package})),
            ("quay.io", json!({"repository": "shop/api", "updated_tags": ["1"]})),
            (
                "harbor",
                json!({"type": "PUSH_ARTIFACT", "event_data": {"repository": {"repo_full_name": "shop/api"}}}),
            ),
            ("acr", json!({"action": "push", "target": {"repository": "shop/api"}})),
            ("aliyun-acr", json!({"repository": {"repo_full_name": "shop/api", "region": "x"}})),
            (
                "cloudevents",
                json!({"specversion": "1.0", "type": "com.amazon.ecr.push", "data": {"repositoryName": "shop/api"}}),
            ),
            ("cloudevents", json!({"specversion": "1.0", "type": "image.pushed", "subject": "shop/api:1.2"})),
        ] {
            assert_eq!(sent(name, &event), Ok(Some("shop/api".to_owned())), "{name} {event}");
        }
    }

    #[test]
    fn github_may_send_a_form_and_events_name_their_tags() {
        let form = b"payload=%7B%22package%22%3A+%7B%22package_version%22%3A%7B%22container_metadata%22%3A\
                     %7B%22tag%22%3A%7B%22name%22%3A%22main%22%7D%7D%7D%7D%7D";
        assert_eq!(tags(form), ["main"]);
        for event in [
            json!({"push_data": {"tag": "main"}}),
            json!({"updated_tags": ["main", "../no tag"]}),
            json!({"event_data": {"resources": [{"tag": "main"}]}}),
            json!({"target": {"tag": "main"}}),
            json!({"subject": "shop/api:main"}),
        ] {
            assert_eq!(tags(event.to_string().as_bytes()), ["main"], "{event}");
        }
    }

    #[test]
    fn other_events_are_passed_over_and_broken_ones_rejected() {
        for (name, event, want) in [
            ("ghcr.io", json!({"zen": "ping"}), Ok(None)),
            ("ghcr.io", json!({"action": "published", "package": {"package_type": "npm"}}), Ok(None)),
            ("harbor", json!({"type": "PULL_ARTIFACT"}), Ok(None)),
            ("acr", json!({"action": "ping"}), Ok(None)),
            (
                "distribution",
                json!({"events": [{"action": "pull", "target": {"repository": "a", "tag": "1"}}]}),
                Ok(None),
            ),
            ("cloudevents", json!({"specversion": "1.0", "type": "bucket.filled"}), Ok(None)),
            ("cloudevents", json!({"type": "image.pushed", "subject": "a"}), Err(Rejection::Malformed)),
            ("docker.io", json!({"repository": 7}), Err(Rejection::Malformed)),
            ("quay.io", json!([]), Err(Rejection::Malformed)),
        ] {
            assert_eq!(sent(name, &event), want, "{name} {event}");
        }
    }

    #[test]
    fn a_signature_is_the_hmac_of_the_body_and_an_empty_secret_admits_nobody() {
        // Test case 2 of RFC 4231: the signature holds, and only then is the body found to be no JSON.
        let signed = (
            "X-Hub-Signature-256",
            "sha256=5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843",
        );
        assert_eq!(
            read("type=ghcr.io", signed, "what do ya want for nothing?", "Jefe"),
            Err(Rejection::Malformed)
        );
        assert_eq!(read("type=ghcr.io", signed, "{}", "Jefe"), Err(Rejection::Secret));
        assert_eq!(read("secret=", ("X-Registry-Type", "quay.io"), "{}", ""), Err(Rejection::Secret));
    }
}

//! Finding what is attached to an image: by the referrers API, and under the tags that stand in for it.

use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, StatusCode};
use serde_json::Value;
use tagwright_facts::{Answer, Failure};
use tagwright_syntax::{Code, is_digest};

use crate::http::{MIB, Request, headers};
use crate::images::{GONE, request, verified};
use crate::listing::linked_page;
use crate::manifest::digest_in;
use crate::session::Session;

const INDEX: &str = "application/vnd.oci.image.index.v1+json";
/// Of attachments, of pages that list them, and of the layers in one.
const MOST: usize = 500;
/// A bill of materials may be large.
const LARGEST_LAYER: usize = 64 * MIB;
/// How registries without the referrers API answer.
const NO_API: [StatusCode; 5] = [
    StatusCode::NOT_FOUND,
    StatusCode::BAD_REQUEST,
    StatusCode::METHOD_NOT_ALLOWED,
    StatusCode::NOT_ACCEPTABLE,
    StatusCode::NOT_IMPLEMENTED,
];

/// A manifest that may hold signatures.
pub(super) struct Attachment {
    pub(super) digest: String,
    /// If it had to be fetched to learn the digest.
    manifest: Option<Value>,
}

/// One signature or attestation.
pub(super) struct Layer {
    pub(super) format: Format,
    digest: String,
    pub(super) annotations: Value,
}

#[derive(Clone, Copy)]
pub(super) enum Format {
    Bundle,
    /// The older format of a signature.
    SimpleSigning,
    /// The older format of an attestation.
    Envelope,
}

pub(super) async fn of(session: &Session, digest: &str, wants_attestations: bool) -> Answer<Vec<Attachment>> {
    let tag = digest.replacen(':', "-", 1);
    let mut entries = referrers(session, digest).await?;
    entries.extend(manifest(session, &tag).await?.iter().flat_map(|(_, index)| items(&index["manifests"])));
    // Under the tag, cosign's entries have the type of their empty configuration.
    let may_be_ours = |entry: &&Value| {
        entry["artifactType"].as_str().is_none_or(|kind| {
            ["sigstore", "cosign", "dsse", "oci.empty", "image.config"].iter().any(|word| kind.contains(word))
        })
    };
    let mut digests: Vec<_> = entries.iter().filter(may_be_ours).filter_map(digest_in).collect();
    digests.sort();
    digests.dedup();
    if digests.len() > MOST {
        return Err(too_many(session));
    }
    let older =
        manifest(session, &format!("{tag}.{}", if wants_attestations { "att" } else { "sig" })).await?;
    let older = older.map(|(digest, manifest)| Attachment { digest, manifest: Some(manifest) });
    Ok(older
        .into_iter()
        .chain(digests.into_iter().map(|digest| Attachment { digest, manifest: None }))
        .collect())
}

impl Attachment {
    /// None if it is gone, as when a signature was deleted and its list was not.
    pub(super) async fn layers(&self, session: &Session) -> Answer<Option<Vec<Layer>>> {
        let manifest = match &self.manifest {
            Some(manifest) => Some(manifest.clone()),
            None => manifest(session, &self.digest).await?.map(|(_, manifest)| manifest),
        };
        let Some(manifest) = manifest else { return Ok(None) };
        let layer = |json: Value| {
            let format = match json["mediaType"].as_str()? {
                "application/vnd.dev.cosign.simplesigning.v1+json" => Format::SimpleSigning,
                "application/vnd.dsse.envelope.v1+json" => Format::Envelope,
                kind if kind.starts_with("application/vnd.dev.sigstore.bundle") => Format::Bundle,
                _ => return None,
            };
            Some(Layer { format, digest: digest_in(&json)?, annotations: json["annotations"].clone() })
        };
        let layers: Vec<_> = items(&manifest["layers"]).into_iter().filter_map(layer).collect();
        if layers.len() > MOST { Err(too_many(session)) } else { Ok(Some(layers)) }
    }
}

pub(super) async fn content(session: &Session, layer: &Layer) -> Answer<Vec<u8>> {
    let url = session.url(&format!("blobs/{}", layer.digest)).await?;
    let body = session.send(&Request::new(Method::GET, url, LARGEST_LAYER), &[]).await?.body;
    verified(session, &body, Some(&layer.digest))?;
    Ok(body)
}

/// Empty if the registry has no such API.
async fn referrers(session: &Session, digest: &str) -> Answer<Vec<Value>> {
    let (mut url, mut entries) = (session.url(&format!("referrers/{digest}")).await?, Vec::new());
    for page in 0..MOST {
        let expected = if page == 0 { &NO_API[..] } else { &[] };
        let response = session.send(&Request::new(Method::GET, url, 4 * MIB), expected).await?;
        if !response.status.is_success()
            || page == 0 && !response.header(CONTENT_TYPE).is_some_and(|it| it.starts_with(INDEX))
        {
            return Ok(entries);
        }
        entries.extend(items(&json(session, &response.body)?["manifests"]));
        let Some(link) = headers::next_link(&response.headers) else { return Ok(entries) };
        let link = response
            .url
            .join(&link)
            .map_err(|_| session.bad_answer("its link to the next page is no URL"))?;
        url = linked_page(&response.url, link);
    }
    Err(too_many(session))
}

/// With its digest. None: there is none.
async fn manifest(session: &Session, reference: &str) -> Answer<Option<(String, Value)>> {
    let response = session.send(&request(session, Method::GET, reference).await?, GONE).await?;
    if response.status == StatusCode::NOT_FOUND {
        return Ok(None);
    }
    let digest = verified(session, &response.body, Some(reference).filter(|it| is_digest(it)))?;
    Ok(Some((digest, json(session, &response.body)?)))
}

fn json(session: &Session, body: &[u8]) -> Answer<Value> {
    let json = serde_json::from_slice::<Value>(body).ok().filter(|it| it["schemaVersion"].is_number());
    json.ok_or_else(|| session.bad_answer("a list of signatures is cut off or malformed"))
}

fn items(list: &Value) -> Vec<Value> {
    list.as_array().cloned().unwrap_or_default()
}

fn too_many(session: &Session) -> Failure {
    let message = format!("an image in {} has more than {MOST} signatures and attestations", session.name());
    Failure::new(Code::RegistryTooLarge, message)
        .help("delete old ones, or leave its tag out with `ignore-tags`")
}

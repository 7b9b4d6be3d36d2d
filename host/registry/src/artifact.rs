//! Policies in a registry, in the CNCF Wasm artifact layout.

use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE, LOCATION};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use tagwright_facts::{Answer, Failure, Image};
use tagwright_syntax::Code;
use tagwright_syntax::{Reference, is_digest};

use crate::client::Client;
use crate::http::{MIB, Request};
use crate::images::{GONE, request, verified};
use crate::manifest::digest_of;
use crate::session::Session;
use crate::text::printable;

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const CONFIG: &str = "application/vnd.wasm.config.v0+json";
const LAYER: &str = "application/wasm";
const LARGEST_COMPONENT: usize = 256 * MIB;

/// A component, and the manifest that names it by its digest.
#[derive(Clone)]
pub struct WasmArtifact {
    manifest: Vec<u8>,
    component: Vec<u8>,
}

impl WasmArtifact {
    /// Joins parts that were kept. None unless the manifest has `digest` and names this component.
    pub fn verify(digest: &str, manifest: Vec<u8>, component: Vec<u8>) -> Option<Self> {
        let layer = layer_in(&manifest)?;
        (digest_of(&manifest, Some(digest)) == digest && digest_of(&component, Some(&layer)) == layer)
            .then_some(Self { manifest, component })
    }

    /// The digest of the manifest, which is what a reference pins.
    pub fn digest(&self) -> String {
        digest_of(&self.manifest, None)
    }

    /// The manifest, byte for byte.
    pub fn manifest(&self) -> &[u8] {
        &self.manifest
    }

    /// The component.
    pub fn component(&self) -> &[u8] {
        &self.component
    }
}

impl std::fmt::Debug for WasmArtifact {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("WasmArtifact").field("digest", &self.digest()).finish_non_exhaustive()
    }
}

impl Client {
    /// Downloads a component by its digest or else its tag, and checks every byte against the digests.
    pub fn pull_component(&self, reference: &Reference<'_>) -> Answer<WasmArtifact> {
        self.pull_component_as(&Image::new(reference.normalized()), reference, LARGEST_COMPONENT)
    }

    /// The same with the logins of `image`, and only up to a size.
    pub fn pull_component_as(
        &self,
        image: &Image,
        reference: &Reference<'_>,
        most_bytes: usize,
    ) -> Answer<WasmArtifact> {
        let version = reference.digest().or(reference.tag()).unwrap_or("latest").to_owned();
        self.in_session(image, "pull", |session| async move { pull(&session, &version, most_bytes).await })
    }

    /// Uploads a component under the reference's tag, with the names of its interfaces. Returns the
    /// digest of the manifest, which depends on nothing but the arguments.
    pub fn push_component(
        &self,
        reference: &Reference<'_>,
        component: Vec<u8>,
        imports: &[String],
        exports: &[String],
    ) -> Answer<String> {
        let config = json!({
            // Some readers require a time, and a real one would give each push another digest.
            "created": "1970-01-01T00:00:00Z",
            "architecture": "wasm",
            "os": "wasip2",
            "layerDigests": [digest_of(&component, None)],
            "component": {"exports": exports, "imports": imports},
        });
        let title = format!("{}.wasm", reference.path().rsplit('/').next().unwrap_or_default());
        let tag = reference.tag().unwrap_or("latest").to_owned();
        self.in_session(&Image::new(reference.normalized()), "pull,push", |session| async move {
            let config = upload(&session, CONFIG, config.to_string().into_bytes()).await?;
            let mut layer = upload(&session, LAYER, component).await?;
            layer["annotations"] = json!({"org.opencontainers.image.title": title});
            let manifest =
                json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": [layer]});
            let manifest = manifest.to_string().into_bytes();
            let digest = digest_of(&manifest, None);
            let mut put = request(&session, Method::PUT, &tag).await?.header(CONTENT_TYPE, MANIFEST);
            put.body = Some(manifest);
            session.send(&put, &[]).await?;
            Ok(digest)
        })
    }
}

async fn pull(session: &Session, version: &str, most_bytes: usize) -> Answer<WasmArtifact> {
    let name = session.name();
    let response = session.send(&request(session, Method::GET, version).await?, GONE).await?;
    if response.status == StatusCode::NOT_FOUND {
        return Err(Failure::new(Code::PolicyNotFound, format!("{name} has no {}", printable(version)))
            .help("use the reference that `tagwright policy push` printed"));
    }
    verified(session, &response.body, Some(version).filter(|it| is_digest(it)))?;
    let layer = layer_in(&response.body).ok_or_else(|| {
        Failure::new(Code::PolicyInvalid, format!("{version} of {name} is no Wasm artifact"))
            .help(format!("it needs a configuration of the type {CONFIG} and one layer of the type {LAYER}"))
    })?;
    let get = Request::new(Method::GET, session.url(&format!("blobs/{layer}")).await?, most_bytes);
    let too_large = |failure: Failure| match failure.code == Code::RegistryTooLarge {
        true => Failure::new(
            Code::PolicyInvalid,
            format!("the component in {name} has more than {most_bytes} bytes"),
        )
        .help("make it smaller, or have the limit `size` raised"),
        false => failure,
    };
    let component = session.send(&get, &[]).await.map_err(too_large)?.body;
    verified(session, &component, Some(&layer))?;
    Ok(WasmArtifact { manifest: response.body, component })
}

/// The digest of the component, if this is the manifest of a Wasm artifact.
fn layer_in(manifest: &[u8]) -> Option<String> {
    let manifest: Value = serde_json::from_slice(manifest).ok()?;
    let [layer] = manifest["layers"].as_array()?.as_slice() else { return None };
    let is_wasm = manifest["config"]["mediaType"] == CONFIG && layer["mediaType"] == LAYER;
    layer["digest"].as_str().filter(|digest| is_wasm && is_digest(digest)).map(str::to_owned)
}

/// Uploads a blob unless it is there, and returns its descriptor.
async fn upload(session: &Session, media_type: &str, bytes: Vec<u8>) -> Answer<Value> {
    let digest = digest_of(&bytes, None);
    let descriptor = json!({"mediaType": media_type, "digest": digest, "size": bytes.len()});
    let head = Request::new(Method::HEAD, session.url(&format!("blobs/{digest}")).await?, MIB);
    if session.send(&head, GONE).await?.status.is_success() {
        return Ok(descriptor);
    }
    let start = Request::new(Method::POST, session.url("blobs/uploads/").await?, MIB);
    let started = session.send(&start.header(CONTENT_LENGTH, "0"), &[]).await?;
    let url = started.header(LOCATION).and_then(|location| started.url.join(location).ok());
    let mut url = url.ok_or_else(|| session.bad_answer("it named no place for an upload"))?;
    url.query_pairs_mut().append_pair("digest", &digest);
    let mut put = Request::new(Method::PUT, url, MIB).header(CONTENT_TYPE, "application/octet-stream");
    put.body = Some(bytes);
    session.send(&put, &[]).await?;
    Ok(descriptor)
}

//! cosign's older format keeps the certificate and the log's entry in annotations. Here they become the
//! bundle that the library verifies.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use sigstore_verify::types::{DerCertificate, Sha256Hash};

use super::check::{MALFORMED, decoded};

pub(super) const SIGNATURE: &str = "dev.cosignproject.cosign/signature";
pub(super) const BUNDLE: &str = "application/vnd.dev.sigstore.bundle+json;version=0.1";
pub(super) const BY_KEY: &str = "it was made with a key, and has no certificate";

pub(super) fn bundle_of_message(annotations: &Value, message: &[u8]) -> Result<Value, String> {
    let digest = json!({"algorithm": "SHA2_256", "digest": BASE64_STANDARD.encode(Sha256::digest(message))});
    bundle(
        annotations,
        "messageSignature",
        json!({"messageDigest": digest, "signature": annotations[SIGNATURE]}),
    )
}

pub(super) fn bundle_of_envelope(annotations: &Value, envelope: &Value) -> Result<Value, String> {
    bundle(annotations, "dsseEnvelope", envelope.clone())
}

fn bundle(annotations: &Value, field: &str, content: Value) -> Result<Value, String> {
    let certificate =
        annotations["dev.sigstore.cosign/certificate"].as_str().filter(|it| !it.is_empty()).ok_or(BY_KEY)?;
    let certificate = DerCertificate::from_pem(certificate).map_err(|_| MALFORMED)?;
    let promise = annotations["dev.sigstore.cosign/bundle"]
        .as_str()
        .ok_or("it has no entry in the transparency log")?;
    let material = json!({
        "x509CertificateChain": {"certificates": [{"rawBytes": BASE64_STANDARD.encode(certificate.as_bytes())}]},
        "tlogEntries": [entry(promise).ok_or(MALFORMED)?],
    });
    Ok(json!({"mediaType": BUNDLE, "verificationMaterial": material, field: content}))
}

fn entry(promise: &str) -> Option<Value> {
    let promise: Value = serde_json::from_str(promise).ok()?;
    let payload = &promise["Payload"];
    let body: Value = serde_json::from_slice(&decoded(&payload["body"])?).ok()?;
    let log = Sha256Hash::from_hex(payload["logID"].as_str()?).ok()?;
    Some(json!({
        "logIndex": payload["logIndex"].to_string(),
        "logId": {"keyId": BASE64_STANDARD.encode(log.as_bytes())},
        "kindVersion": {"kind": body["kind"], "version": body["apiVersion"]},
        "integratedTime": payload["integratedTime"].to_string(),
        "inclusionPromise": {"signedEntryTimestamp": promise["SignedEntryTimestamp"]},
        "canonicalizedBody": payload["body"],
    }))
}

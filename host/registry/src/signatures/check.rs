//! Whether one signature is the signer's, and is about the image. An error says why not.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::Value;
use sigstore_verify::crypto::{KeyAlgorithm, VerificationKey};
use sigstore_verify::types::{DerPublicKey, HashAlgorithm, Sha256Hash, SignatureBytes, pae};
use tagwright_facts::{Answer, Failure, Signer, Verification};
use tagwright_syntax::Code;

use super::attachments::{Format, Layer};
use super::keyless::{Identity, TrustedRoot};
use super::older;

const IN_TOTO: &str = "application/vnd.in-toto+json";
/// In a bundle, a signature is an attestation of this type.
const SIGNATURE: &str = "https://sigstore.dev/cosign/sign/v1";
pub(super) const MALFORMED: &str = "it is malformed";
const OTHER_IMAGE: &str = "it is about another digest";

pub(super) struct Checker<'a> {
    digest: &'a str,
    trusted: Trusted<'a>,
}

enum Trusted<'a> {
    /// One key, with each hash that cosign may have used with it.
    Key(Vec<VerificationKey>),
    Identity(Identity<'a>),
}

/// What a signer has said of the image.
pub(super) enum Statement {
    Signature,
    /// A predicate after its type.
    Attestation(String, Value),
}

impl<'a> Checker<'a> {
    pub(super) fn new(asked: &'a Verification, root: &'a TrustedRoot) -> Answer<Self> {
        let trusted = match &asked.signer {
            Signer::Key(pem) => Trusted::Key(keys(pem).ok_or_else(|| {
                Failure::lasting(Code::InvalidRule, "the key to verify with is not one public key in PEM")
                    .help("give the whole text of one cosign.pub: ECDSA on a NIST curve, RSA or Ed25519")
            })?),
            Signer::Keyless { identity, issuer } => Trusted::Identity(Identity::new(identity, issuer, root)?),
            _ => return Err(Failure::lasting(Code::InvalidRule, "this kind of signer cannot be verified")),
        };
        Ok(Self { digest: &asked.digest, trusted })
    }

    pub(super) fn check(&self, layer: &Layer, content: &[u8]) -> Result<Statement, String> {
        let json: Value = serde_json::from_slice(content).map_err(|_| MALFORMED)?;
        match layer.format {
            Format::Bundle => self.attested(&json["dsseEnvelope"], || Ok(json.clone())),
            Format::Envelope => self.attested(&json, || older::bundle_of_envelope(&layer.annotations, &json)),
            Format::SimpleSigning => {
                if json["critical"]["image"]["docker-manifest-digest"] != self.digest {
                    return Err(OTHER_IMAGE.into());
                }
                match &self.trusted {
                    Trusted::Key(keys) => check_with(keys, content, [&layer.annotations[older::SIGNATURE]])?,
                    Trusted::Identity(identity) => {
                        identity
                            .check(content.into(), &older::bundle_of_message(&layer.annotations, content)?)?;
                    }
                }
                Ok(Statement::Signature)
            }
        }
    }

    /// Checks a DSSE envelope. `bundle` has it with the certificate and the log's entry.
    fn attested(
        &self,
        envelope: &Value,
        bundle: impl FnOnce() -> Result<Value, String>,
    ) -> Result<Statement, String> {
        let payload = if envelope["payloadType"] == IN_TOTO { decoded(&envelope["payload"]) } else { None };
        let payload = payload.ok_or(MALFORMED)?;
        let mut statement: Value = serde_json::from_slice(&payload).map_err(|_| MALFORMED)?;
        let (algorithm, hex) = self.digest.split_once(':').unwrap_or_default();
        if !statement["subject"].as_array().into_iter().flatten().any(|it| it["digest"][algorithm] == hex) {
            return Err(OTHER_IMAGE.into());
        }
        match &self.trusted {
            Trusted::Key(keys) => {
                let signatures = envelope["signatures"].as_array().into_iter().flatten().map(|it| &it["sig"]);
                check_with(keys, &pae(IN_TOTO, &payload), signatures)?;
            }
            Trusted::Identity(identity) => {
                let image = Sha256Hash::from_hex(hex)
                    .map_err(|_| "only a SHA-256 digest can be verified without a key")?;
                identity.check(image.into(), &bundle()?)?;
            }
        }
        match statement["predicateType"].as_str().ok_or(MALFORMED)?.to_owned() {
            kind if kind == SIGNATURE => Ok(Statement::Signature),
            kind => Ok(Statement::Attestation(kind, statement["predicate"].take())),
        }
    }
}

fn keys(pem: &str) -> Option<Vec<VerificationKey>> {
    // The library would read the first of several, and pass over the others.
    if pem.matches("-----BEGIN").count() > 1 {
        return None;
    }
    let key = DerPublicKey::from_pem(pem).ok()?;
    let algorithm = KeyAlgorithm::from_spki(&key).ok()?;
    let hashes = [HashAlgorithm::Sha2256, HashAlgorithm::Sha2384, HashAlgorithm::Sha2512];
    let schemes = hashes.into_iter().filter_map(|hash| algorithm.resolve_signing_scheme(hash).ok());
    let keys: Vec<_> =
        schemes.filter_map(|scheme| VerificationKey::from_spki_with_scheme(&key, scheme).ok()).collect();
    (!keys.is_empty()).then_some(keys)
}

/// `signatures` are in base64, and one must be the key's.
fn check_with<'v>(
    keys: &[VerificationKey],
    message: &[u8],
    signatures: impl IntoIterator<Item = &'v Value>,
) -> Result<(), String> {
    // Each try hashes the whole message.
    let mut signatures = signatures.into_iter().take(16).filter_map(decoded).map(SignatureBytes::new);
    match signatures.any(|signature| keys.iter().any(|key| key.verify(message, &signature).is_ok())) {
        true => Ok(()),
        false => Err("it is by another key, or was altered".into()),
    }
}

pub(super) fn decoded(base64: &Value) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(base64.as_str()?).ok()
}

//! Asking what is signed, and the answer.

/// Whose signatures count.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Signer {
    /// A public key, as PEM.
    Key(String),
    /// Where such a key is, as `secret:NAMESPACE/NAME#FIELD`. It is within the image's grant.
    Secret(String),
    /// Whoever got a certificate as this identity from this OIDC issuer.
    Keyless {
        /// The whole name, or `regexp:PATTERN` for the whole name.
        identity: String,
        /// The issuer's URL.
        issuer: String,
    },
}

/// What to verify of one image.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Verification {
    /// The image. A signature of any other digest is none.
    pub digest: String,
    /// Whose signatures count.
    pub signer: Signer,
    /// The URIs of the attestations to give. Empty: only a signature is looked for.
    pub predicate_types: Vec<String>,
}

impl Verification {
    /// Asks whether an image is signed.
    pub fn new(digest: impl Into<String>, signer: Signer) -> Self {
        Self { digest: digest.into(), signer, predicate_types: Vec::new() }
    }
}

/// What was verified. The default is an image that nobody has signed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Signed {
    /// Whether the image itself is signed. An attestation is no signature.
    pub has_signature: bool,
    /// Each predicate's type, and the predicate as JSON.
    pub attestations: Vec<(String, String)>,
    /// Why each other signature does not count: "it is by another key".
    pub rejected: Vec<String>,
}

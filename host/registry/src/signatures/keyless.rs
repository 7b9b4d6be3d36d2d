//! Signatures by a short-lived certificate. They are checked offline, against a trusted root.

use std::fmt;
use std::sync::{Arc, LazyLock};

use regex::bytes::{Regex, RegexBuilder};
use serde_json::Value;
use sigstore_verify::trust_root::{self, SIGSTORE_PRODUCTION_TRUSTED_ROOT};
use sigstore_verify::types::{Artifact, Bundle};
use sigstore_verify::{VerificationPolicy, Verifier};
use tagwright_facts::{Answer, Failure};
use tagwright_syntax::{Code, pattern};

use super::check::MALFORMED;
use super::older;
use crate::document::{Fault, InvalidFile};

/// The authorities and logs that vouch for signatures without a key. The default is Sigstore's public instance.
#[derive(Clone, Default)]
pub struct TrustedRoot(Option<Arc<Prepared>>);

struct Prepared {
    verifier: Verifier,
    /// A private instance may run without a log of signatures, or without one of certificates.
    logs_signatures: bool,
    logs_certificates: bool,
}

/// Who must have signed.
pub(super) struct Identity<'a> {
    name: Regex,
    issuer: &'a str,
    root: &'a Prepared,
}

impl TrustedRoot {
    /// Reads a `trusted_root.json`, as `cosign trusted-root create` writes it.
    pub fn parse(text: &str) -> Result<Self, InvalidFile> {
        let prepared = prepare(text).map_err(|why| {
            Fault::new(format!("this is no trusted root ({why}); make one with `cosign trusted-root create`"))
                .without_text()
        })?;
        Ok(Self(Some(Arc::new(prepared))))
    }

    fn prepared(&self) -> Answer<&Prepared> {
        static PUBLIC: LazyLock<Result<Prepared, String>> =
            LazyLock::new(|| prepare(SIGSTORE_PRODUCTION_TRUSTED_ROOT));
        let public = || {
            PUBLIC.as_ref().map_err(|why| {
                Failure::new(Code::RegistryError, format!("the built-in trusted root cannot be used: {why}"))
            })
        };
        self.0.as_deref().map_or_else(public, Ok)
    }
}

impl fmt::Debug for TrustedRoot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TrustedRoot").finish_non_exhaustive()
    }
}

fn prepare(text: &str) -> Result<Prepared, String> {
    let root = trust_root::TrustedRoot::from_json(text).map_err(|why| why.to_string())?;
    let verifier = Verifier::new(&root).map_err(|why| why.to_string())?;
    Ok(Prepared {
        verifier,
        logs_signatures: !root.tlogs.is_empty(),
        logs_certificates: !root.ctlogs.is_empty(),
    })
}

impl<'a> Identity<'a> {
    pub(super) fn new(name: &str, issuer: &'a str, root: &'a TrustedRoot) -> Answer<Self> {
        // A pattern that matched a part would also match a stranger's repository with a longer name.
        let pattern = name.strip_prefix("regexp:").map_or_else(|| regex::escape(name), pattern::from_go);
        let compile = |pattern: &str| RegexBuilder::new(pattern).unicode(false).build();
        let name = compile(&pattern).and_then(|_| compile(&format!("^(?:{pattern})$")));
        let name = name
            .map_err(|_| Failure::lasting(Code::InvalidRule, "the identity to verify is no valid pattern"))?;
        Ok(Self { name, issuer, root: root.prepared()? })
    }

    /// An error says why a bundle is not this identity's signature of `artifact`.
    pub(super) fn check(&self, artifact: Artifact<'_>, json: &Value) -> Result<(), String> {
        if json["verificationMaterial"]["publicKey"].is_object() {
            return Err(older::BY_KEY.into());
        }
        let bundle = Bundle::from_json(&json.to_string()).map_err(|_| MALFORMED)?;
        let mut policy = VerificationPolicy::any_identity().require_issuer(self.issuer);
        // The first version of bundles, like the older format, has the log's signed promise and no proof. The
        // library still insists on that promise, and dates the certificate by it.
        let has_only_a_promise = json["mediaType"] == older::BUNDLE
            && json["verificationMaterial"]["timestampVerificationData"].is_null();
        if !self.root.logs_signatures || has_only_a_promise {
            policy = policy.skip_tlog_unsafe();
        }
        if !self.root.logs_certificates {
            policy = policy.skip_sct();
        }
        let verified = self
            .root
            .verifier
            .verify(artifact, &bundle, &policy)
            .map_err(|why| format!("it does not verify ({why})"))?;
        match verified.identity().map(|it| it.as_str()).unwrap_or_default() {
            name if self.name.is_match(name.as_bytes()) => Ok(()),
            name => Err(format!("it is by {name}")),
        }
    }
}

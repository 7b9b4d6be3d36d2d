//! What cosign has signed of an image.
//!
//! The registry is asked each time which signatures an image has, so a new scan or a withdrawn signature
//! counts at once. What each of them verifies to is remembered, by its digest and the signer.

mod attachments;
mod check;
mod keyless;
mod older;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tagwright_facts::{Answer, Failure, Signed, Signer, Verification};
use tagwright_syntax::{Code, is_digest};

use self::attachments::Attachment;
use self::check::{Checker, Statement};
pub use self::keyless::TrustedRoot;
use crate::login::{Credential, Keyring};
use crate::once::lock;
use crate::session::Session;

/// These bound the memory of a long-lived client.
const MOST_REMEMBERED: usize = 4096;
const LARGEST_REMEMBERED: usize = 32 << 10;

pub(crate) struct Signatures {
    keyring: Arc<Keyring>,
    root: TrustedRoot,
    verified: Mutex<HashMap<Remembered, Signed>>,
}

/// A grant, a repository, an attachment's digest, and the question with its key spelled out.
type Remembered = (Option<String>, String, String, Verification);

impl Signatures {
    pub(crate) fn new(keyring: Arc<Keyring>, root: TrustedRoot) -> Self {
        Self { keyring, root, verified: Mutex::default() }
    }

    pub(crate) async fn verify(
        &self,
        session: &Session,
        grant: Option<&str>,
        asked: &Verification,
    ) -> Answer<Signed> {
        if !is_digest(&asked.digest) {
            return Err(Failure::new(
                Code::InvalidDigest,
                format!("the digest given for {} is malformed", session.name()),
            ));
        }
        let mut asked = asked.clone();
        if let Signer::Secret(name) = &asked.signer {
            asked.signer = Signer::Key(self.read_key(name, grant).await?);
        }
        let checker = Checker::new(&asked, &self.root)?;
        let wants_attestations = !asked.predicate_types.is_empty();
        let (mut signed, mut fault) = (Signed::default(), None);
        for attachment in attachments::of(session, &asked.digest, wants_attestations).await? {
            let key = (grant.map(str::to_owned), session.name(), attachment.digest.clone(), asked.clone());
            match self.recall_or_check(key, check_all(session, &attachment, &checker, &asked)).await {
                Ok(more) => {
                    signed.has_signature |= more.has_signature;
                    signed.attestations.extend(more.attestations);
                    signed.rejected.extend(more.rejected);
                }
                Err(failure) => _ = fault.get_or_insert(failure),
            }
            // One signature is enough, but every attestation may matter.
            if signed.has_signature && !wants_attestations {
                return Ok(signed);
            }
        }
        fault.map_or(Ok(signed), Err)
    }

    async fn recall_or_check(
        &self,
        key: Remembered,
        check: impl Future<Output = Answer<Option<Signed>>>,
    ) -> Answer<Signed> {
        if let Some(signed) = lock(&self.verified).get(&key) {
            return Ok(signed.clone());
        }
        // One that is listed but not there may still be on its way.
        let Some(signed) = check.await? else { return Ok(Signed::default()) };
        if signed.attestations.iter().map(|(_, predicate)| predicate.len()).sum::<usize>()
            <= LARGEST_REMEMBERED
        {
            let mut verified = lock(&self.verified);
            if verified.len() >= MOST_REMEMBERED {
                verified.clear();
            }
            verified.insert(key, signed.clone());
        }
        Ok(signed)
    }

    async fn read_key(&self, name: &str, grant: Option<&str>) -> Answer<String> {
        let unavailable = |why: &str| {
            Failure::lasting(
                Code::SecretUnavailable,
                format!("the key in `{}` {why}", crate::text::printable(name)),
            )
            .help("give the run that Secret, write its namespace as in `secret:NAMESPACE/NAME`, or put the key itself in `verify.key`")
        };
        let Ok(Credential::Secret(key)) = Credential::parse(name) else {
            return Err(unavailable("is in no Secret"));
        };
        let read = self
            .keyring
            .secrets
            .clone()
            .ok_or_else(|| unavailable("is not among the inputs, and this run reads no cluster"))?;
        let grant = grant.map(str::to_owned);
        let reading = tokio::task::spawn_blocking(move || read(&key, grant.as_deref()));
        reading
            .await
            .map_err(|_| Failure::new(Code::SecretUnavailable, "reading the key's Secret broke off"))?
    }
}

/// What the layers of one attachment say. None: it is gone.
async fn check_all(
    session: &Session,
    attachment: &Attachment,
    checker: &Checker<'_>,
    asked: &Verification,
) -> Answer<Option<Signed>> {
    let Some(layers) = attachment.layers(session).await? else { return Ok(None) };
    let mut signed = Signed::default();
    for layer in layers {
        match checker.check(&layer, &attachments::content(session, &layer).await?) {
            Ok(Statement::Signature) => signed.has_signature = true,
            Ok(Statement::Attestation(kind, predicate)) if asked.predicate_types.contains(&kind) => {
                signed.attestations.push((kind, predicate.to_string()));
            }
            Ok(Statement::Attestation(..)) => {}
            Err(why) => signed.rejected.push(crate::text::printable(&why)),
        }
    }
    Ok(Some(signed))
}

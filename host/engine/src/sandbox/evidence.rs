//! The `evidence` interface, answered from the run's facts.

use std::sync::Arc;

use tagwright_facts::{Need, Verification};
use tagwright_syntax::settings::Key;
use wasmtime::Result;

use super::bindings::evidence;
use super::call::Call;
use crate::problem::{Halt, known};

impl Call {
    fn verify_one(&mut self, tag: String) -> Result<Option<evidence::Signed>, Halt> {
        let sight = Arc::clone(&self.gate()?.sight);
        let signer = sight.signer.as_ref().ok_or_else(|| {
            let denial = self.denied("read signatures for a rule that names no signer").problem;
            denial.help("set `verify.key`, or `verify.identity` and `verify.issuer`").refused()
        })?;
        let signed = self.about(tag, |facts, image, reference| {
            let need = || Need::Digest(image.clone(), reference.to_owned());
            let Some(digest) = known(facts.digest(image, reference), need)? else { return Ok(None) };
            let mut asked = Verification::new(digest, signer.clone());
            let types = sight.rule.get(Key::VerifyAttestation).into_iter().flat_map(|it| it.split(','));
            asked.predicate_types.extend(types.map(str::to_owned));
            let signed =
                known(facts.signed(image, &asked), || Need::Signatures(image.clone(), asked.clone().into()))?;
            let attestations =
                signed.attestations.iter().filter(|(kind, _)| asked.predicate_types.contains(kind));
            let attestation =
                |(predicate_type, predicate)| evidence::Attestation { predicate_type, predicate };
            Ok(Some(evidence::Signed {
                digest: digest.clone(),
                has_signature: signed.has_signature,
                attestations: attestations.cloned().map(attestation).collect(),
                rejected: signed.rejected.clone(),
            }))
        })?;
        self.charge(signed.iter().flat_map(|it| &it.attestations).map(|it| it.predicate.len()).sum())?;
        Ok(signed)
    }
}

impl evidence::Host for Call {
    fn verified(&mut self, tags: Vec<String>) -> Result<Vec<Option<evidence::Signed>>> {
        self.batch(tags, Self::verify_one)
    }
}

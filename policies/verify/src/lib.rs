//! Only what is signed, and only with the digest that is. The host does the cryptography.

use tagwright_guest::gate::evidence::{self, Signed};
use tagwright_guest::gate::{Query, Verdict};
use tagwright_guest::{Code, Problem, Rule, Stop};

tagwright_guest::gate!(check, name = "verify", summary = "Only what cosign signed or attested");

fn check(query: &Query) -> Result<Vec<Verdict>, Stop> {
    let judge = |(tag, signed): (&str, Option<Signed>)| match signed {
        Some(signed) => judge(&query.rule, tag, signed),
        None => Verdict::unfit("is gone from the registry"),
    };
    Ok(query.tags().zip(evidence::verified(query.tags())).map(judge).collect())
}

fn judge(rule: &Rule, tag: &str, signed: Signed) -> Verdict {
    let is_attested = |wanted: &str| signed.attestations.iter().any(|it| it.predicate_type == wanted);
    let (missing, command) = match rule.get("verify.attestation") {
        Some(types) => {
            (types.split(',').find(|it| !is_attested(it)).map(|it| format!("attestation of {it}")), "attest")
        }
        None => ((!signed.has_signature).then(|| "signature".to_owned()), "sign"),
    };
    let Some(missing) = missing else { return Verdict::Pin(signed.digest) };
    let (key, signer) = match rule.get("verify.identity") {
        Some(identity) => ("verify.identity", format!("by {identity}")),
        None => ("verify.key", "by the key".to_owned()),
    };
    let why = signed.rejected.first().map(|why| format!(": one is there, but {why}")).unwrap_or_default();
    let problem = Problem::new(
        Code::SignatureMissing,
        format!("{}:{tag} has no {missing} {signer}{why}", rule.image()),
    )
    .help(format!(
        "if it is a real release, run `cosign {command}` on {}@{}",
        rule.image(),
        signed.digest
    ));
    Verdict::Flagged(problem.setting(key))
}

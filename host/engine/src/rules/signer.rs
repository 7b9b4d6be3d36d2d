//! The `verify.` settings.

use tagwright_facts::Signer;
use tagwright_facts::spelling::did_you_mean;
use tagwright_syntax::credential::{Credential, SecretName};
use tagwright_syntax::settings::Key;
use tagwright_syntax::{Code, attestation};

use super::{Patterns, Rule, values};
use crate::problem::Problem;

/// Where `cosign generate-key-pair` puts the public key in a Secret.
const KEY_FIELD: &str = "cosign.pub";

/// None: the rule verifies nothing. A Secret may still lack its namespace.
pub(super) fn read(rule: &Rule, patterns: &Patterns) -> Result<Option<Signer>, Problem> {
    let invalid = |key: Key, message: &str, help: &str| {
        Problem::new(Code::InvalidRule, format!("`{}` {message}", key.name())).help(help).setting(key.name())
    };
    let one_signer = "set either `verify.key`, or both `verify.identity` and `verify.issuer`";
    match [Key::VerifyKey, Key::VerifyIdentity, Key::VerifyIssuer].map(|key| rule.get(key)) {
        [None, None, None] if rule.get(Key::VerifyAttestation).is_none() => Ok(None),
        [None, None, None] => Err(invalid(Key::VerifyAttestation, "names no signer", one_signer)),
        // The value is never quoted, since it may be the private key.
        [Some(text), None, None] => key(text).map(Some).ok_or_else(|| {
            let help = "give the whole text of cosign.pub, from `-----BEGIN PUBLIC KEY-----` on, or `secret:NAMESPACE/NAME#FIELD`";
            invalid(Key::VerifyKey, "is no public key, and names no Secret", help)
        }),
        [None, Some(identity), Some(issuer)] => {
            if let Some(pattern) = identity.strip_prefix("regexp:") {
                patterns.regex(pattern).map_err(|help| invalid(Key::VerifyIdentity, "is no pattern", &help))?;
            }
            Ok(Some(Signer::Keyless { identity: identity.to_owned(), issuer: issuer.to_owned() }))
        }
        [Some(_), ..] => Err(invalid(Key::VerifyKey, "stands beside the settings for a signer without a key", one_signer)),
        [None, Some(_), None] => Err(invalid(Key::VerifyIdentity, "could be anybody's without an issuer", one_signer)),
        [None, None, Some(_)] => Err(invalid(Key::VerifyIssuer, "names no identity", one_signer)),
    }
}

fn key(text: &str) -> Option<Signer> {
    if text.starts_with("-----BEGIN PUBLIC KEY-----")
        && text.contains("-----END PUBLIC KEY-----")
        && !text.contains("PRIVATE KEY")
    {
        return Some(Signer::Key(text.to_owned()));
    }
    let secret = text.strip_prefix("secret:").or(text.strip_prefix("k8s://"))?;
    let (name, field) = secret.split_once('#').unwrap_or((secret, KEY_FIELD));
    let is_valid = !name.split('/').chain([field]).any(str::is_empty);
    is_valid.then(|| Signer::Secret(Credential::Field(SecretName::parse(name), field.to_owned()).to_string()))
}

/// `verify.attestation` as gates get it: URIs between commas.
pub(super) fn predicate_types(text: &str) -> Result<String, String> {
    let uri = |name| match attestation::TYPES.into_iter().find(|(short, _)| *short == name) {
        Some((_, uri)) => Ok(uri),
        None if str::contains(name, ':') && !str::contains(name, ' ') => Ok(name),
        None => Err(did_you_mean(
            name,
            attestation::TYPES.iter().map(|(short, _)| *short),
            "write a URI, or a name of `cosign attest --type` such as `vuln`",
        )),
    };
    let uris = values::list(text).map(uri).collect::<Result<Vec<_>, _>>()?;
    if uris.is_empty() { Err("name a type, such as `vuln`".to_owned()) } else { Ok(uris.join(",")) }
}

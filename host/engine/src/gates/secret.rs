//! A public key that is kept in a Secret.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::Value;
use tagwright_facts::Signer;
use tagwright_syntax::Code;
use tagwright_syntax::credential::Credential;
use tagwright_syntax::settings::Key;

use super::Surroundings;
use crate::documents::{Library, Resource};
use crate::problem::{Problem, Stop};
use crate::rules::Rule;

/// The signer with the namespace of its Secret spelled out.
pub(super) fn of_operator(signer: &Signer, home: &str) -> Signer {
    credential(signer).map_or_else(|| signer.clone(), |it| Signer::Secret(placed(it, home).to_string()))
}

/// The same within the rule's grant. If the Secret is among the inputs, its key takes its place.
pub(super) fn of_rule(
    signer: &Signer,
    rule: &Rule,
    surroundings: &Surroundings<'_>,
    home: &str,
) -> Result<Signer, Stop> {
    let own = surroundings.subject.and_then(|it| it.id.namespace.as_deref());
    let Some(mut credential) = credential(signer) else { return Ok(signer.clone()) };
    let named = credential.secret_mut().and_then(|it| it.namespace.clone());
    let credential = placed(credential, own.unwrap_or(home));
    if let Some(tenant) = &rule.tenant {
        tenant
            .credential(credential.clone())
            .map_err(|stop| stop.problem.setting(Key::VerifyKey.name()).refused())?;
    }
    // A manifest without a namespace gets one when it is deployed, perhaps from a kustomization.
    let is_meant = |there: Option<&str>| match named.as_deref().or(own) {
        Some(wanted) => there.or(own).is_none_or(|there| there == wanted),
        None => rule.tenant.is_none() || there.is_none_or(|there| there == home),
    };
    let stored = stored_key(surroundings.library, &credential, is_meant)?;
    Ok(stored.map_or_else(|| Signer::Secret(credential.to_string()), Signer::Key))
}

fn credential(signer: &Signer) -> Option<Credential> {
    if let Signer::Secret(text) = signer { Credential::parse(text) } else { None }
}

fn placed(mut credential: Credential, namespace: &str) -> Credential {
    credential.secret_mut().into_iter().for_each(|secret| secret.default_to(namespace));
    credential
}

/// The key in the Secrets among the inputs that `is_meant` takes. None: there are none.
fn stored_key(
    library: &Library,
    credential: &Credential,
    is_meant: impl Fn(Option<&str>) -> bool,
) -> Result<Option<String>, Stop> {
    let Credential::Field(name, field) = credential else { return Ok(None) };
    let unusable = |why: &str, secret: &Resource| {
        Problem::new(Code::SecretUnavailable, format!("the Secret {} {why}", name.name))
            .help("name the field as in `secret:NAMESPACE/NAME#FIELD`, or put the key itself in `verify.key`")
            .at(Some(secret.location.clone()))
            .refused()
    };
    let mut key = None;
    for (_, secret) in library.named(&name.name) {
        let id = &secret.metadata.id;
        if id.group_kind() != "Secret" || !is_meant(id.namespace.as_deref()) {
            continue;
        }
        let text = text_in(&library.stored(secret), field);
        let text = text.ok_or_else(|| unusable(&format!("has no readable `{field}`"), secret))?;
        if *key.get_or_insert_with(|| text.clone()) != text {
            return Err(unusable("is among the inputs twice, with different keys", secret));
        }
    }
    Ok(key)
}

/// Kubernetes takes base64 that is wrapped into lines.
fn text_in(secret: &Value, field: &str) -> Option<String> {
    let decoded = || {
        let base64: String = secret["data"][field].as_str()?.split_whitespace().collect();
        String::from_utf8(BASE64_STANDARD.decode(base64).ok()?).ok()
    };
    secret["stringData"][field].as_str().map(str::to_owned).or_else(decoded)
}

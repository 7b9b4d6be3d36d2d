//! A public key that is kept in a Secret.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use tagwright_facts::Signer;
use tagwright_syntax::credential::Credential;
use tagwright_syntax::settings::Key;

use super::Surroundings;
use crate::documents::Library;
use crate::problem::Stop;
use crate::rules::Rule;

/// The signer with the namespace of its Secret spelled out.
pub(super) fn of_operator(signer: &Signer, home: &str) -> Signer {
    credential(signer, home).map_or_else(|| signer.clone(), |it| Signer::Secret(it.to_string()))
}

/// The same within the rule's grant. If the Secret is among the inputs, its key takes its place.
pub(super) fn of_rule(
    signer: &Signer,
    rule: &Rule,
    surroundings: &Surroundings<'_>,
    home: &str,
) -> Result<Signer, Stop> {
    let namespace = surroundings.subject.and_then(|it| it.id.namespace.as_deref()).unwrap_or(home);
    let Some(credential) = credential(signer, namespace) else { return Ok(signer.clone()) };
    if let Some(tenant) = &rule.tenant {
        tenant
            .credential(credential.clone())
            .map_err(|stop| stop.problem.setting(Key::VerifyKey.name()).refused())?;
    }
    let stored = stored_key(surroundings.library, &credential, namespace);
    Ok(stored.map_or_else(|| Signer::Secret(credential.to_string()), Signer::Key))
}

fn credential(signer: &Signer, namespace: &str) -> Option<Credential> {
    let Signer::Secret(text) = signer else { return None };
    let mut credential = Credential::parse(text)?;
    credential.secret_mut()?.default_to(namespace);
    Some(credential)
}

/// None unless the inputs have just one text for it. `usual` is the namespace of a Secret that gives none.
fn stored_key(library: &Library, credential: &Credential, usual: &str) -> Option<String> {
    let Credential::Field(name, field) = credential else { return None };
    let secrets = library.named(&name.name).map(|(_, it)| it).filter(|it| {
        let id = &it.metadata.id;
        id.group_kind() == "Secret" && name.namespace.as_deref() == id.namespace.as_deref().or(Some(usual))
    });
    let mut keys = secrets.map(|it| library.stored(it)).map(|secret| {
        let decoded =
            || String::from_utf8(BASE64_STANDARD.decode(secret["data"][field].as_str()?.trim()).ok()?).ok();
        secret["stringData"][field].as_str().map(str::to_owned).or_else(decoded)
    });
    let first = keys.next()??;
    keys.all(|other| other.as_ref() == Some(&first)).then_some(first)
}

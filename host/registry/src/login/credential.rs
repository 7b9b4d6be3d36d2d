//! The four ways to name a login.

use std::fmt;

use tagwright_facts::{Answer, Failure};
use tagwright_syntax::Code;
use tagwright_syntax::credential::{Credential as Written, SecretName};

/// A field of a Kubernetes Secret.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SecretKey {
    /// The Secret's namespace.
    pub namespace: String,
    /// The Secret's name.
    pub name: String,
    /// The key in its data: `.dockerconfigjson` for a `pullsecret:`.
    pub field: String,
}

/// Where a login is kept, spelled out in full. It holds no secret itself.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Credential {
    Variable(String),
    Program(String),
    Secret(SecretKey),
    PullSecret(SecretKey),
}

impl Credential {
    pub(crate) fn parse(text: &str) -> Answer<Self> {
        let key = |SecretName { namespace, name }, field: &str| {
            let key = SecretKey { namespace: namespace?, name, field: field.into() };
            let is_plain = |part: &String| !part.is_empty() && !part.contains(['/', '#']);
            let is_valid = [&key.namespace, &key.name, &key.field].into_iter().all(is_plain);
            is_valid.then_some(key)
        };
        let credential = Written::parse(text).and_then(|written| match written {
            Written::Variable(name) if name.contains(['=', ':', '\0']) => None,
            Written::Variable(name) => Some(Self::Variable(name)),
            Written::Program(path) => Some(Self::Program(path)),
            Written::Field(secret, field) => key(secret, &field).map(Self::Secret),
            Written::PullSecret(secret) => key(secret, ".dockerconfigjson").map(Self::PullSecret),
        });
        // The text is not repeated, because a likely mistake is to write the password itself.
        credential.ok_or_else(|| {
            Failure::lasting(Code::InvalidCredential, "the `pull-secret` does not say where a login is kept").help(
                "a login is named as `env:VARIABLE`, `ext:/absolute/program`, `secret:NAMESPACE/NAME#FIELD` \
                 or `pullsecret:NAMESPACE/NAME`",
            )
        })
    }
}

impl fmt::Display for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(f, "env:{name}"),
            Self::Program(path) => write!(f, "ext:{path}"),
            Self::Secret(key) => write!(f, "secret:{}/{}#{}", key.namespace, key.name, key.field),
            Self::PullSecret(key) => write!(f, "pullsecret:{}/{}", key.namespace, key.name),
        }
    }
}

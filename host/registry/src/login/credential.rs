//! The four ways to name a login.

use std::fmt;
use std::path::Path;

use tagwright_facts::{Answer, Failure};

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

/// Where a login is kept. It holds no secret itself.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Credential {
    Variable(String),
    Program(String),
    Secret(SecretKey),
    PullSecret(SecretKey),
}

impl Credential {
    pub(crate) fn parse(text: &str) -> Answer<Self> {
        let key = |secret: &str, field: &str| {
            let (namespace, name) = secret.split_once('/')?;
            let plain = |part: &&str| !part.is_empty() && !part.contains(['/', '#']);
            let key = SecretKey { namespace: namespace.into(), name: name.into(), field: field.into() };
            [namespace, name, field].iter().all(plain).then_some(key)
        };
        let credential = match text.trim().split_once(':') {
            Some(("env", name)) if !name.is_empty() && !name.contains(['=', ':', '\0']) => {
                Some(Self::Variable(name.into()))
            }
            Some(("ext", path)) if Path::new(path).is_absolute() => Some(Self::Program(path.into())),
            Some(("secret", rest)) => {
                rest.split_once('#').and_then(|(it, field)| key(it, field)).map(Self::Secret)
            }
            Some(("pullsecret", rest)) => key(rest, ".dockerconfigjson").map(Self::PullSecret),
            _ => None,
        };
        // The text is not repeated, because a likely mistake is to write the password itself.
        credential.ok_or_else(|| {
            Failure::lasting("invalid-credential", "the `pull-secret` does not say where a login is kept").help(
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

//! The ways in which a setting names a login.

use std::fmt;
use std::path::Path;

/// A Kubernetes Secret, written as `NAMESPACE/NAME` or `NAME`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SecretName {
    /// None: that of the resource which names it.
    pub namespace: Option<String>,
    /// All that follows the first `/`.
    pub name: String,
}

impl SecretName {
    /// Splits a text at its first `/`.
    pub fn parse(text: &str) -> Self {
        match text.split_once('/') {
            Some((namespace, name)) => Self { namespace: Some(namespace.to_owned()), name: name.to_owned() },
            None => Self { namespace: None, name: text.to_owned() },
        }
    }

    /// Spells out the namespace if it has none, so that no provider has to guess it.
    pub fn default_to(&mut self, namespace: &str) {
        self.namespace.get_or_insert_with(|| namespace.to_owned());
    }
}

impl fmt::Display for SecretName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(namespace) = &self.namespace {
            write!(f, "{namespace}/")?;
        }
        f.write_str(&self.name)
    }
}

/// The value of `pull-secret`: where the login to a registry is kept. It holds no secret itself.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Credential {
    /// `env:VARIABLE`
    Variable(String),
    /// `ext:/PROGRAM`
    Program(String),
    /// `secret:SECRET#FIELD`
    Field(SecretName, String),
    /// `pullsecret:SECRET`
    PullSecret(SecretName),
}

impl Credential {
    /// None: it has none of the four forms. Do not quote such a text, which may be a password.
    pub fn parse(text: &str) -> Option<Self> {
        match text.trim().split_once(':')? {
            (_, "") => None,
            ("env", name) => Some(Self::Variable(name.to_owned())),
            ("ext", path) if Path::new(path).is_absolute() => Some(Self::Program(path.to_owned())),
            ("pullsecret", secret) => Some(Self::PullSecret(SecretName::parse(secret))),
            ("secret", rest) => {
                let (secret, field) = rest.split_once('#')?;
                Some(Self::Field(SecretName::parse(secret), field.to_owned()))
            }
            _ => None,
        }
    }

    /// Whether it reaches into the machine that runs tagwright.
    pub fn is_local(&self) -> bool {
        matches!(self, Self::Variable(_) | Self::Program(_))
    }

    /// The Secret that it names, unless it is local.
    pub fn secret_mut(&mut self) -> Option<&mut SecretName> {
        match self {
            Self::Variable(_) | Self::Program(_) => None,
            Self::Field(secret, _) | Self::PullSecret(secret) => Some(secret),
        }
    }
}

impl fmt::Display for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(f, "env:{name}"),
            Self::Program(path) => write!(f, "ext:{path}"),
            Self::Field(secret, field) => write!(f, "secret:{secret}#{field}"),
            Self::PullSecret(secret) => write!(f, "pullsecret:{secret}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_is_shown_as_it_was_written() {
        for text in ["env:TOKEN", "secret:shop/login#auth", "secret:login#a/b", "pullsecret:login"] {
            assert_eq!(Credential::parse(text).map(|it| it.to_string()).as_deref(), Some(text));
        }
        for text in ["me:hunter2", "env:", "ext:login.sh", "secret:shop/login", "login"] {
            assert_eq!(Credential::parse(text), None, "{text}");
        }
    }
}

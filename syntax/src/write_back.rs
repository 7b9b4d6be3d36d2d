//! The settings that say how a change is delivered.

use std::fmt;

use crate::credential::SecretName;

/// The value of `write-back-method`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// `argocd`: the resource itself is written.
    #[default]
    ArgoCd,
    /// `git`
    Git,
    /// `git:repocreds`
    GitWithRepoCreds,
    /// `git:secret:SECRET`
    GitWithSecret(SecretName),
}

impl Method {
    /// What comes before the name of a Secret.
    pub const SECRET_PREFIX: &str = "git:secret:";

    /// None: it is no method.
    pub fn parse(text: &str) -> Option<Self> {
        match text {
            "argocd" => Some(Self::ArgoCd),
            "git" => Some(Self::Git),
            "git:repocreds" => Some(Self::GitWithRepoCreds),
            _ => match text.strip_prefix(Self::SECRET_PREFIX)? {
                "" => None,
                secret => Some(Self::GitWithSecret(SecretName::parse(secret))),
            },
        }
    }

    /// Whether a repository is written.
    pub fn is_git(&self) -> bool {
        *self != Self::ArgoCd
    }

    /// The Secret that holds the login to the repository, if it names one.
    pub fn into_secret(self) -> Option<SecretName> {
        match self {
            Self::GitWithSecret(secret) => Some(secret),
            _ => None,
        }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ArgoCd => f.write_str("argocd"),
            Self::Git => f.write_str("git"),
            Self::GitWithRepoCreds => f.write_str("git:repocreds"),
            Self::GitWithSecret(secret) => write!(f, "{}{secret}", Self::SECRET_PREFIX),
        }
    }
}

/// The value of `git-branch`: `BASE`, `BASE:PUSH` or `:PUSH`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Branches<'a> {
    /// The branch that a commit builds on. None: the one that the source follows.
    pub base: Option<&'a str>,
    /// The template of the branch that it is pushed to. None: the base.
    pub push: Option<&'a str>,
}

impl<'a> Branches<'a> {
    /// Reads the setting, which may be absent.
    pub fn parse(setting: Option<&'a str>) -> Self {
        let text = setting.unwrap_or_default();
        let (base, push) = text.split_once(':').unwrap_or((text, ""));
        Self {
            base: Some(base.trim()).filter(|base| !matches!(*base, "" | "HEAD")),
            push: Some(push.trim()).filter(|push| !push.is_empty()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_method_is_shown_as_it_was_written() {
        for text in ["argocd", "git", "git:repocreds", "git:secret:login", "git:secret:shop/login"] {
            assert_eq!(Method::parse(text).map(|it| it.to_string()).as_deref(), Some(text));
        }
        assert_eq!(["github", "git:secret:", ""].map(Method::parse), [None, None, None]);
    }

    #[test]
    fn either_branch_may_be_left_out() {
        for (text, base, push) in [
            ("main", Some("main"), None),
            ("main : up", Some("main"), Some("up")),
            (":up", None, Some("up")),
            ("HEAD: ", None, None),
        ] {
            assert_eq!(Branches::parse(Some(text)), Branches { base, push });
        }
    }
}

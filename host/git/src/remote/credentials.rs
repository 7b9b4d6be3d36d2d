//! Who logs in to a repository, and how.

use std::fmt;

use tagwright_facts::{Answer, Failure};
use tagwright_syntax::Code;
use tagwright_syntax::write_back::Method;

use crate::hash::fingerprint;

/// The user that goes with a token.
pub(super) const TOKEN_USER: &str = "x-access-token";

/// Chooses the login for a repository. It is asked once a run for each [`Asker`], perhaps from several
/// threads. Closures and [`Secrets`](crate::Secrets) implement it.
pub trait Credentials: Send + Sync {
    /// # Errors
    ///
    /// A lasting failure makes the repository unreadable: updates that write to it are refused, and
    /// others go on without its files. Any other fails every image that reads it.
    fn credential(&self, asker: &Asker) -> Answer<Credential>;
}

impl<F: Fn(&Asker) -> Answer<Credential> + Send + Sync> Credentials for F {
    fn credential(&self, asker: &Asker) -> Answer<Credential> {
        self(asker)
    }
}

/// Who wants to reach which repository.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Asker {
    /// As the manifest spells it, but without any password.
    pub url: String,
    /// The rule's `write-back-method`, if it is `git` or starts with `git:`.
    pub method: Option<String>,
    /// Whether the rule writes to this repository. A secret that has no `url` must go to no other.
    pub is_written: bool,
    /// The Argo CD project that asks. A secret of another project must not be used.
    pub project: Option<String>,
    /// None: the operator.
    pub grant: Option<String>,
}

impl Asker {
    /// The operator, with no rule.
    pub fn new(url: impl Into<String>) -> Self {
        Self { url: url.into(), method: None, is_written: true, project: None, grant: None }
    }

    /// The `NAMESPACE/NAME` of a `git:secret:` method.
    pub fn secret(&self) -> Option<&str> {
        self.method.as_deref()?.strip_prefix(Method::SECRET_PREFIX)
    }
}

/// A way to log in. Its `Debug` shows only the kind.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Credential {
    /// Whatever git would use for the user who runs this program.
    Own,
    /// No login, and none of the user's.
    Anonymous,
    /// Over HTTP. The password is also the token for pull requests.
    #[non_exhaustive]
    Password {
        /// The user's name.
        username: String,
        /// A password or a token.
        password: String,
    },
    /// Over HTTP, as `Authorization: Bearer`.
    Bearer(String),
    /// Over SSH. The host's key is always verified.
    #[non_exhaustive]
    SshKey {
        /// As in a key file, without a passphrase.
        private_key: String,
        /// As in a `known_hosts` file. None: those of the user and the system.
        known_hosts: Option<String>,
    },
    /// Over HTTP, with short-lived tokens for the one repository.
    #[non_exhaustive]
    GitHubApp {
        /// The App's ID or client ID.
        app_id: String,
        /// None: the forge is asked for the repository's.
        installation_id: Option<u64>,
        /// In PEM.
        private_key: String,
        /// None: it follows from the repository's host.
        api_url: Option<String>,
    },
}

impl Credential {
    /// Makes a [`Password`](Self::Password).
    pub fn password(username: String, password: String) -> Self {
        Self::Password { username, password }
    }

    /// Makes an [`SshKey`](Self::SshKey).
    pub fn ssh_key(private_key: String, known_hosts: Option<String>) -> Self {
        Self::SshKey { private_key, known_hosts }
    }

    /// Makes a [`GitHubApp`](Self::GitHubApp).
    pub fn github_app(
        app_id: String,
        installation_id: impl Into<Option<u64>>,
        private_key: String,
        api_url: Option<String>,
    ) -> Self {
        Self::GitHubApp { app_id, installation_id: installation_id.into(), private_key, api_url }
    }

    /// The user's own for the operator, and none for a tenant.
    pub fn default_for(asker: &Asker) -> Self {
        if asker.grant.is_none() { Self::Own } else { Self::Anonymous }
    }

    /// Equal for equal credentials, and of no use to log in with.
    pub(crate) fn fingerprint(&self) -> String {
        match self {
            Self::Own | Self::Anonymous => self.kind().to_owned(),
            Self::Password { username, password } => fingerprint([self.kind(), username, password]),
            Self::Bearer(token) => fingerprint([self.kind(), token]),
            Self::SshKey { private_key, known_hosts } => {
                fingerprint([self.kind(), private_key, known_hosts.as_deref().unwrap_or_default()])
            }
            Self::GitHubApp { app_id, installation_id, private_key, api_url } => fingerprint([
                self.kind(),
                app_id,
                &installation_id.unwrap_or_default().to_string(),
                private_key,
                api_url.as_deref().unwrap_or_default(),
            ]),
        }
    }

    fn kind(&self) -> &'static str {
        match self {
            Self::Own => "Own",
            Self::Anonymous => "Anonymous",
            Self::Password { .. } => "Password",
            Self::Bearer(_) => "Bearer",
            Self::SshKey { .. } => "SshKey",
            Self::GitHubApp { .. } => "GitHubApp",
        }
    }
}

impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind())
    }
}

/// The login for a repository is missing or of no use.
pub(crate) fn unusable(message: String) -> Failure {
    Failure::lasting(Code::GitCredentials, message)
}

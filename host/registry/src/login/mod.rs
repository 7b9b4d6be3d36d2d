//! Finding the login for a registry.

mod cloud;
mod credential;
mod docker;
mod program;
mod pull_secret;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tagwright_facts::{Answer, Failure};
use tagwright_syntax::Code;

pub(crate) use credential::Credential;
pub use credential::SecretKey;
pub(crate) use docker::default_config;

use crate::access::Identity;
use crate::once::{FAILURE_LIFETIME, Once};
use crate::text::printable;

/// A login without a stated lifetime is also read again whenever it is rejected.
const DEFAULT_LIFETIME: Duration = Duration::from_secs(12 * 3600);

pub(crate) type SecretReader = dyn Fn(&SecretKey, Option<&str>) -> Answer<String> + Send + Sync;

/// It has no `Debug`, so that it cannot end up in a message.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Secret {
    Password {
        user: String,
        password: String,
    },
    /// Exchanged for a token at the token service.
    IdentityToken(String),
    /// Sent to the registry as it is.
    RegistryToken(String),
}

impl Secret {
    /// From one line of `user:password`.
    fn from_pair(text: &str) -> Option<Self> {
        let (user, password) = text.trim_end_matches(['\r', '\n']).split_once(':')?;
        let whole = !user.is_empty() && !user.contains('\n') && !password.is_empty();
        whole.then(|| Self::Password { user: user.to_owned(), password: password.to_owned() })
    }

    /// What follows `Basic`, if this is a password.
    pub(crate) fn basic(&self) -> Option<String> {
        match self {
            Self::Password { user, password } => Some(STANDARD.encode(format!("{user}:{password}"))),
            _ => None,
        }
    }

    /// The forms in which a server may have seen it.
    pub(crate) fn spellings(&self) -> impl Iterator<Item = String> {
        let (Self::Password { password: raw, .. } | Self::IdentityToken(raw) | Self::RegistryToken(raw)) =
            self;
        self.basic().into_iter().chain([raw.clone()])
    }
}

pub(crate) struct Login {
    pub(crate) secret: Option<Secret>,
    /// What to do if the registry will not have it.
    pub(crate) advice: String,
    /// Why there is no secret, though there should be. A public repository does without.
    pub(crate) trouble: Option<Failure>,
}

/// What all of a client's logins are read with.
pub(crate) struct Keyring {
    pub(crate) docker_config: Option<PathBuf>,
    pub(crate) secrets: Option<Arc<SecretReader>>,
    pub(crate) program_timeout: Duration,
}

/// One grant's login to one registry with one credential.
pub(crate) struct Account {
    pub(crate) keyring: Arc<Keyring>,
    /// The registry's host and port.
    pub(crate) host: String,
    /// The path of the repository, by which a pull secret's login is chosen.
    pub(crate) repository: String,
    /// They come first, and as for the kubelet, one that is of no use is passed over.
    pub(crate) pod_secrets: Vec<Credential>,
    /// The image's own, then the registry's. The Docker config comes last.
    pub(crate) credentials: Vec<Credential>,
    /// Whether the Docker config and the clouds' helpers count.
    pub(crate) may_use_own_login: bool,
    pub(crate) identity: Identity,
    pub(crate) grant: Option<String>,
    pub(crate) lifetime: Option<Duration>,
    pub(crate) login: Once<Login>,
}

impl Account {
    /// The login, read again if it is the `rejected` one.
    pub(crate) async fn login(&self, rejected: Option<&Arc<Login>>) -> Answer<Arc<Login>> {
        let read = async {
            let login = self.read().await?;
            let lifetime = if login.trouble.is_some() { Some(FAILURE_LIFETIME) } else { self.lifetime };
            Ok((login, lifetime.unwrap_or(DEFAULT_LIFETIME)))
        };
        // To wait for a broken helper again at each rejection would only multiply its timeout.
        self.login.get(rejected.filter(|login| login.trouble.is_none()), read).await
    }

    async fn read(&self) -> Answer<Login> {
        let secret = match &self.identity {
            Identity::Own(first) => return self.read_own(first.as_deref()).await,
            Identity::Anonymous => None,
            Identity::Password(user, password) => {
                Some(Secret::Password { user: user.clone(), password: password.clone() })
            }
            Identity::PullSecret(text) => {
                Some(pull_secret::login(text, &self.host, &self.repository).map_err(|why| {
                    unavailable(format!("cannot log in to {} with the Secret: {why}", self.host))
                        .help(format!("give the secret an entry under `auths` for {}", self.host))
                })?)
            }
        };
        Ok(Login { secret, advice: "check the name and the login".to_owned(), trouble: None })
    }

    /// `first` is a `config.json` that comes before Docker's.
    async fn read_own(&self, first: Option<&Path>) -> Answer<Login> {
        let mut passed_over = String::new();
        for credential in self.pod_secrets.iter().chain(&self.credentials) {
            let (name, is_of_pod) =
                (printable(&credential.to_string()), self.pod_secrets.contains(credential));
            let secret = match self.secret(credential, &name).await {
                Err(failure) if is_of_pod && (failure.lasting || failure.code == Code::LoginUnavailable) => {
                    continue;
                }
                secret => secret?,
            };
            if let Some(secret) = secret {
                let advice =
                    format!("{passed_over}check the login in `{name}`, and that it may read this repository");
                return Ok(Login { secret: Some(secret), advice, trouble: None });
            }
            passed_over = format!("`{name}` can only be read in a cluster, so the default login was used; ");
        }
        if !self.may_use_own_login {
            let advice = "check the image's name, and name a `pull-secret`; the operator's own logins serve \
                          only a grant that lists `registries`";
            return Ok(Login { secret: None, advice: format!("{passed_over}{advice}"), trouble: None });
        }
        let (host, config) = (&self.host, self.keyring.docker_config.as_deref());
        let found = match docker::login(first, host, self.keyring.program_timeout).await {
            Ok(None) => docker::login(config, host, self.keyring.program_timeout).await,
            found => found,
        };
        let is_unset = matches!(found, Ok(None));
        let found = match cloud::helper(host).filter(|_| is_unset) {
            Some(helper) => docker::ask_helper(helper, host, self.keyring.program_timeout).await,
            None => found,
        };
        let (secret, trouble) = match found {
            Ok(secret) => (secret, None),
            Err(failure) => (None, Some(failure)),
        };
        let advice = match secret {
            _ if let Some(advice) = cloud::advice(host).filter(|_| is_unset) => {
                format!("{passed_over}{advice}")
            }
            Some(_) => {
                format!("{passed_over}check the image's name, and renew the login with `docker login {host}`")
            }
            None => format!(
                "{passed_over}check the image's name, and log in with `docker login {host}` \
                 or give it `credentials` in the file given to --registries"
            ),
        };
        Ok(Login { secret, advice, trouble })
    }

    /// None if it is in a cluster that is out of reach.
    async fn secret(&self, credential: &Credential, name: &str) -> Answer<Option<Secret>> {
        let fault = |why: &str| unavailable(format!("cannot log in to {} with `{name}`: {why}", self.host));
        let text = match credential {
            Credential::Variable(variable) => std::env::var(variable)
                .map_err(|_| fault("the variable is not set").help("set it to `user:password`"))?,
            Credential::Program(path) => program::run(path.as_ref(), &[], "", self.keyring.program_timeout)
                .await
                .and_then(program::Output::success)
                .map_err(|why| {
                    fault(&why).help("run the program to see why; it must print `user:password`")
                })?,
            Credential::Secret(key) | Credential::PullSecret(key) => {
                let Some(read) = self.keyring.secrets.clone() else { return Ok(None) };
                let (key, grant) = (key.clone(), self.grant.clone());
                let is_pull_secret = matches!(credential, Credential::PullSecret(_));
                let reading = tokio::task::spawn_blocking(move || match read(&key, grant.as_deref()) {
                    Err(failure) if failure.lasting && is_pull_secret => {
                        let older = SecretKey { field: ".dockercfg".to_owned(), ..key };
                        read(&older, grant.as_deref()).map_err(|_| failure)
                    }
                    text => text,
                });
                reading.await.map_err(|_| fault("reading the secret broke off"))??
            }
        };
        let secret = match credential {
            Credential::PullSecret(_) => {
                pull_secret::login(&text, &self.host, &self.repository).map_err(|why| {
                    fault(&why).help(format!("give the secret an entry under `auths` for {}", self.host))
                })
            }
            _ => Secret::from_pair(&text).ok_or_else(|| {
                fault("it gives no `user:password`").help("make it one line, `user:password`")
            }),
        };
        secret.map(Some)
    }
}

fn unavailable(message: String) -> Failure {
    Failure::new(Code::LoginUnavailable, message)
}

//! A login and TLS settings that the caller has chosen, as for a chart's repository.

use std::fmt;
use std::path::PathBuf;

use tagwright_facts::{Answer, Failure};
use tagwright_syntax::Code;

use crate::http::{Settings, tls};

/// How to reach a server. The default is a stranger who trusts the system's authorities.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Access {
    /// Who to be.
    pub identity: Identity,
    /// How to connect.
    pub transport: Transport,
    /// The grant that asks. Tokens are not shared between grants. None: the operator.
    pub grant: Option<String>,
}

/// A login. Its `Debug` shows only the kind.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Identity {
    /// No login, and none of the user's.
    #[default]
    Anonymous,
    /// The user's login to a registry: from `registries.conf`, else from this `config.json`, else Docker's.
    Own(Option<PathBuf>),
    /// A user and a password.
    Password(String, String),
    /// The text of a `.dockerconfigjson`.
    PullSecret(String),
}

/// The settings of a connection. Its `Debug` shows none of them.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Transport {
    /// Further authorities to trust, in PEM.
    pub authorities: Option<String>,
    /// A client certificate and its key, in PEM.
    pub certificate: Option<(String, String)>,
    /// Whether any server certificate is accepted.
    pub is_insecure: bool,
    /// Whether a registry speaks plain HTTP.
    pub is_plain_http: bool,
}

impl Transport {
    /// Adds these settings to a server's own.
    pub(crate) fn apply(&self, mut settings: Settings) -> Answer<Settings> {
        let unusable = |what: &str| {
            Failure::new(Code::LoginUnavailable, format!("{what} is not valid PEM"))
                .help("correct it in the Secret or the Helm configuration")
        };
        if let Some(pem) = &self.authorities {
            let authorities = tls::certificates(pem.as_bytes());
            settings.authorities.extend(authorities.ok_or_else(|| unusable("the authority's certificate"))?);
        }
        if let Some((certificate, key)) = &self.certificate {
            let own = tls::ClientCertificate::parse(certificate, key);
            settings.certificate =
                Some(own.ok_or_else(|| unusable("the client certificate or its key"))?.into());
        }
        settings.insecure |= self.is_insecure;
        if self.is_plain_http {
            _ = settings.url.set_scheme("http");
        }
        Ok(settings)
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Anonymous => "Anonymous",
            Self::Own(_) => "Own",
            Self::Password(..) => "Password",
            Self::PullSecret(_) => "PullSecret",
        })
    }
}

impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transport").finish_non_exhaustive()
    }
}

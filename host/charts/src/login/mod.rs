//! Which login a pull uses.

mod helm;
mod secrets;

use std::sync::Arc;

use percent_encoding::percent_decode_str;
use tagwright_facts::render::Requester;
use tagwright_facts::{Answer, Failure};
use tagwright_registry::{Access, Identity};

pub(crate) use self::helm::HelmConfig;
pub use self::secrets::{Fields, SecretStore, Secrets};
use crate::address::Address;
use crate::failure::unavailable;

pub(crate) struct Logins {
    pub(crate) secrets: Arc<dyn SecretStore>,
    pub(crate) helm: HelmConfig,
}

impl Logins {
    /// The first that has a login: the Secret that the package names or else Argo CD's, the URL
    /// itself, and the user's configuration.
    pub(crate) fn access(
        &self,
        address: &Address,
        secret: Option<&str>,
        requester: &Requester,
    ) -> Answer<Access> {
        // Without its login a chart cannot be had, whatever the reason.
        let lacking = |failure: Failure| unavailable(failure.message).help(failure.help);
        let named = secret.map(|name| self.secrets.named(name)).transpose().map_err(lacking)?.flatten();
        let mut access = match named {
            Some(fields) => secrets::of_flux(&fields),
            None => secrets::of_argo_cd(address, &self.secrets.of_argo_cd(requester).map_err(lacking)?),
        };
        let url = &address.repository;
        if let Some(password) = url.password()
            && access.identity == Identity::Anonymous
        {
            let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
            access.identity = Identity::Password(decoded(url.username()), decoded(password));
        }
        if access.identity == Identity::Anonymous && may_use_own(requester) {
            self.helm.complete(address, &mut access)?;
        }
        if access.transport.authorities.is_none() {
            let host = url.host_str().unwrap_or_default();
            access.transport.authorities = self.secrets.authorities(host).map_err(lacking)?;
        }
        access.grant.clone_from(&requester.grant);
        Ok(access)
    }
}

/// The user's configuration is the operator's. A tenant that may name any repository was granted none.
pub(crate) fn may_use_own(requester: &Requester) -> bool {
    requester.grant.is_none() || requester.repositories.is_some()
}

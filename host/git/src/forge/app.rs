//! Installation tokens of GitHub Apps.

use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::{SignedDuration, Timestamp};
use reqwest::{Method, Url};
use rustls::SignatureScheme;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};
use tagwright_facts::Answer;
use tagwright_syntax::Code;

use super::http::Api;
use super::{Forge, Forges};
use crate::hash::fingerprint;
use crate::locked;
use crate::remote::address::Address;
use crate::remote::credentials::{Credential, unusable};

/// A token must outlast the run that it is fetched for.
const MARGIN: SignedDuration = SignedDuration::from_mins(20);

impl Forges {
    /// A token for this one repository.
    pub(crate) fn installation_token(
        &self,
        address: &Address,
        app: &Credential,
        timeout: Duration,
    ) -> Answer<String> {
        let Credential::GitHubApp { app_id, installation_id, private_key, .. } = app else {
            return Err(unusable(format!("the login for {} is no GitHub App", address.url)));
        };
        let (root, now) = (api_root(Forge::GitHub, address, app)?, Timestamp::now());
        let key = fingerprint([app.fingerprint().as_str(), &root, &address.path]);
        {
            let mut tokens = locked(&self.tokens);
            tokens.retain(|_, (_, expiry)| expiry.duration_since(now) > MARGIN);
            if let Some((token, _)) = tokens.get(&key) {
                return Ok(token.clone());
            }
        }
        let jwt = jwt(app_id, private_key, now).ok_or_else(|| {
            unusable(format!("the key of the GitHub App {app_id} is not an RSA private key in PEM"))
        })?;
        let api = Api::new(self, &root, &jwt, Code::GitCredentials, timeout)?;
        let installation_id = match installation_id {
            Some(id) => *id,
            None => {
                let url =
                    api.url(["repos"].into_iter().chain(address.path.split('/')).chain(["installation"]));
                api.get(&url)?["id"].as_u64().ok_or_else(|| api.failure("named no installation"))?
            }
        };
        let url = api.url(["app", "installations", &installation_id.to_string(), "access_tokens"]);
        let answer =
            api.call(Method::POST, &url, &json!({"repositories": [address.path.rsplit('/').next()]}))?;
        let text = |key| answer.get(key).and_then(Value::as_str);
        let token = text("token").filter(|token| !token.contains(char::is_control));
        let token = token.ok_or_else(|| api.failure("sent no token"))?.to_owned();
        let expiry = text("expires_at").and_then(|time| time.parse().ok()).unwrap_or(now);
        locked(&self.tokens).insert(key, (token.clone(), expiry));
        Ok(token)
    }
}

/// The root of the API that serves a repository.
pub(super) fn api_root(forge: Forge, address: &Address, credential: &Credential) -> Answer<String> {
    let host = address.host_name();
    if let Credential::GitHubApp { api_url: Some(url), .. } = credential {
        // Whoever writes the secret must not be able to send requests to any other host.
        let is_near = |url: Url| {
            url.host_str().is_some_and(|other| other == host || other.strip_prefix("api.") == Some(host))
                && (url.scheme() == "https" || url.origin().ascii_serialization() == address.origin())
                && url.password().is_none()
        };
        if !Url::parse(url).is_ok_and(is_near) {
            return Err(unusable(format!("`githubAppEnterpriseBaseUrl` is not an HTTPS URL on {host}")));
        }
        return Ok(url.clone());
    }
    Ok(match forge {
        Forge::GitHub if host == "github.com" || host.ends_with(".ghe.com") => format!("https://api.{host}"),
        Forge::GitHub => format!("{}/api/v3", address.origin()),
        Forge::GitLab => format!("{}/api/v4", address.origin()),
        Forge::Gitea => format!("{}/api/v1", address.origin()),
    })
}

/// Dated a minute back for clocks that differ, and within the ten minutes that GitHub allows.
fn jwt(app_id: &str, private_key: &str, now: Timestamp) -> Option<String> {
    let claims = json!({"iat": now.as_second() - 60, "exp": now.as_second() + 540, "iss": app_id});
    let signed = [json!({"alg": "RS256", "typ": "JWT"}), claims]
        .map(|part| URL_SAFE_NO_PAD.encode(part.to_string()))
        .join(".");
    let key = PrivateKeyDer::from_pem_slice(private_key.as_bytes()).ok()?;
    let key = rustls::crypto::ring::sign::any_supported_type(&key).ok()?;
    let signature = key.choose_scheme(&[SignatureScheme::RSA_PKCS1_SHA256])?.sign(signed.as_bytes()).ok()?;
    Some(format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_api_follows_from_the_host() {
        for (forge, url, want) in [
            (Forge::GitHub, "git@github.com:ops/env.git", "https://api.github.com"),
            (Forge::GitHub, "https://git.example:8443/ops/env", "https://git.example:8443/api/v3"),
            (Forge::GitLab, "ssh://git@git.example:2222/ops/a/env", "https://git.example/api/v4"),
        ] {
            assert_eq!(api_root(forge, &Address::parse(url).unwrap(), &Credential::Own).unwrap(), want);
        }
    }

    #[test]
    fn an_app_cannot_name_another_host() {
        let address = Address::parse("https://git.example/ops/env").unwrap();
        for (url, is_allowed) in [
            ("https://git.example/api/v3", true),
            ("https://api.git.example", true),
            ("http://git.example/api/v3", false),
            ("https://other.example/api/v3", false),
        ] {
            let (app_id, private_key, api_url) = ("1".into(), String::new(), Some(url.into()));
            let app = Credential::GitHubApp { app_id, installation_id: Some(1), private_key, api_url };
            assert_eq!(api_root(Forge::GitHub, &address, &app).is_ok(), is_allowed, "{url}");
        }
    }
}

//! Answering a registry's challenge.

use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderValue};
use reqwest::{Method, Url};
use serde_json::Value;
use tagwright_facts::{Answer, Failure};
use tagwright_syntax::Code;

use crate::http::headers::Challenge;
use crate::http::{Host, MIB, Request, Response, authority, may_receive_login};
use crate::login::{Account, Login, Secret};
use crate::session::is_denial;

/// What the token specification has a client assume at least.
const SHORTEST_TOKEN_SECONDS: u64 = 60;
const LONGEST_TOKEN_SECONDS: u64 = 3600;
/// A token is renewed this long before its end, so that it does not expire on the way.
const MARGIN_SECONDS: u64 = 10;

/// What lets requests through to one repository.
pub(crate) struct Pass {
    pub(crate) authorization: Option<HeaderValue>,
    pub(crate) login: Arc<Login>,
}

impl Pass {
    /// All that must not be repeated, the longer forms first.
    pub(crate) fn secrets(&self) -> impl Iterator<Item = String> {
        let sent =
            self.authorization.as_ref().and_then(|it| Some(it.to_str().ok()?.split_once(' ')?.1.to_owned()));
        sent.into_iter().chain(self.login.secret.iter().flat_map(Secret::spellings))
    }
}

/// A pass and its lifetime, or the token service's refusal and the login that it refused.
pub(crate) type PassResult = Result<(Pass, Duration), (Response, Pass)>;

pub(crate) struct TokenRequest<'a> {
    pub(crate) host: &'a Host,
    pub(crate) account: &'a Account,
    pub(crate) base: &'a Url,
    pub(crate) scope: String,
}

impl TokenRequest<'_> {
    /// `rejected` is the login behind a pass that the registry has just turned down.
    pub(crate) async fn obtain(
        &self,
        challenge: &Challenge,
        rejected: Option<&Arc<Login>>,
    ) -> Answer<PassResult> {
        let Challenge::Bearer { realm, service } = challenge else {
            return Ok(Ok(direct(self.account.login(rejected).await?)));
        };
        // A rejected token has mostly just expired, and its login is still good. But a login may
        // have been made since a token was issued without one.
        let has_password = |login: &&Arc<Login>| matches!(login.secret, Some(Secret::Password { .. }));
        let mut login = self.account.login(rejected.filter(|login| !has_password(login))).await?;
        if matches!(login.secret, Some(Secret::RegistryToken(_))) {
            return Ok(Ok(direct(login)));
        }
        let mut response = self.ask(realm, service.as_deref(), &login).await?;
        if is_denial(response.status) {
            let renewed = self.account.login(Some(&login)).await?;
            if renewed.secret != login.secret {
                response = self.ask(realm, service.as_deref(), &renewed).await?;
                login = renewed;
            }
        }
        if !response.status.is_success() {
            return Ok(Err((response, Pass { authorization: None, login })));
        }
        self.issued(&response, login).map(Ok)
    }

    /// A token that is asked for without any login, for a host that the registry passed us on to.
    pub(crate) async fn obtain_as_guest(
        &self,
        realm: &str,
        service: Option<&str>,
    ) -> Answer<(Pass, Duration)> {
        let nobody = Arc::new(Login { secret: None, advice: String::new(), trouble: None });
        let response = self.ask(realm, service, &nobody).await?;
        self.issued(&response, nobody)
    }

    fn issued(&self, response: &Response, login: Arc<Login>) -> Answer<(Pass, Duration)> {
        let body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        let token =
            ["token", "access_token"].iter().find_map(|key| body[key].as_str().filter(|it| !it.is_empty()));
        let authorization =
            token.and_then(|token| header("Bearer", token)).ok_or_else(|| self.no_token("sent no token"))?;
        let seconds =
            body["expires_in"].as_u64().unwrap_or(0).clamp(SHORTEST_TOKEN_SECONDS, LONGEST_TOKEN_SECONDS);
        Ok((
            Pass { authorization: Some(authorization), login },
            Duration::from_secs(seconds - MARGIN_SECONDS),
        ))
    }

    async fn ask(&self, realm: &str, service: Option<&str>, login: &Login) -> Answer<Response> {
        let realm = self.base.join(realm).map_err(|_| self.no_token("has no valid address"))?;
        if login.secret.is_some() && !may_receive_login(self.base, &realm) {
            let (registry, realm) =
                (authority(self.base), format!("{}://{}", realm.scheme(), authority(&realm)));
            return Err(Failure::new(
                Code::RegistryUnsafe,
                format!("{registry} wants its login sent to {realm}, which is not safe"),
            )
            .help("serve both the registry and its token service over HTTPS"));
        }
        let mut fields = vec![("scope", self.scope.as_str())];
        fields.extend(service.map(|service| ("service", service)));
        let mut request = Request::new(Method::GET, realm, MIB);
        if let Some(Secret::IdentityToken(token)) = &login.secret {
            fields.extend([
                ("grant_type", "refresh_token"),
                ("client_id", "tagwright"),
                ("refresh_token", token),
            ]);
            let mut form = request.url.clone();
            form.query_pairs_mut().clear().extend_pairs(fields);
            request = request.header(CONTENT_TYPE, "application/x-www-form-urlencoded");
            (request.method, request.body) =
                (Method::POST, form.query().map(|form| form.as_bytes().to_vec()));
        } else {
            request.url.query_pairs_mut().extend_pairs(fields);
        }
        self.host.send(self.base, &request, basic(login.secret.as_ref()).as_ref()).await
    }

    fn no_token(&self, why: &str) -> Failure {
        Failure::new(Code::RegistryBadAnswer, format!("the token service of {} {why}", authority(self.base)))
            .help("check the registry's authentication settings")
    }
}

/// The login itself as a pass. That has no lifetime of its own, so the login's counts.
fn direct(login: Arc<Login>) -> (Pass, Duration) {
    let authorization = match &login.secret {
        Some(Secret::RegistryToken(token)) => header("Bearer", token),
        secret => basic(secret.as_ref()),
    };
    (Pass { authorization, login }, Duration::ZERO)
}

pub(crate) fn basic(secret: Option<&Secret>) -> Option<HeaderValue> {
    header("Basic", &secret?.basic()?)
}

fn header(scheme: &str, value: &str) -> Option<HeaderValue> {
    let mut header = HeaderValue::from_str(&format!("{scheme} {value}")).ok()?;
    header.set_sensitive(true);
    Some(header)
}

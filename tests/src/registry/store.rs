//! How the scripted registry behaves when no script interferes.

use std::collections::{BTreeMap, HashMap};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use super::artifact::{Artifact, digest};
use super::wire::{Reply, Request};

/// Who may read.
#[derive(Clone, Copy, Debug, Default)]
pub enum Access {
    /// Anybody.
    #[default]
    Open,
    /// Whoever sends this `user:password`.
    Basic(&'static str),
    /// Whoever has a token, which `/token` gives to anybody.
    AnonymousToken,
    /// Whoever has a token, which `/token` gives for this `user:password` or refresh token.
    Token(&'static str),
}

#[derive(Default)]
pub(super) struct Store {
    pub(super) access: Access,
    pub(super) page_size: Option<usize>,
    /// The scope of each valid token.
    pub(super) tokens: HashMap<String, String>,
    issued: usize,
    /// The digest of each tag, by repository.
    pub(super) tags: HashMap<String, BTreeMap<String, String>>,
    manifests: HashMap<String, (&'static str, Vec<u8>)>,
    blobs: HashMap<String, Vec<u8>>,
}

/// `user:password` in base64.
pub fn encoded(login: &str) -> String {
    STANDARD.encode(login)
}

impl Store {
    pub(super) fn add(&mut self, artifact: &Artifact) {
        self.manifests.insert(artifact.digest(), (artifact.media_type, artifact.manifest.clone()));
        self.blobs.extend(artifact.blobs.iter().map(|blob| (digest(blob), blob.clone())));
        artifact.children.iter().for_each(|child| self.add(child));
    }

    pub(super) fn answer(&mut self, request: &Request) -> Reply {
        let path = request.target.split('?').next().unwrap_or_default();
        if path.ends_with("/token") {
            return self.issue_token(request);
        }
        let Some((_, rest)) = path.split_once("/v2/") else { return Reply::new(404) };
        let mut parts = rest.rsplitn(3, '/');
        let [reference, kind, repository] = [(); 3].map(|()| parts.next().unwrap_or_default());
        if let Some(challenge) = self.challenge(request, repository) {
            return error(401, "authentication required").header("www-authenticate", challenge);
        }
        let found = match kind {
            "" => Some(Reply::new(200)),
            "tags" => self.page(request, repository),
            "manifests" => self.manifest(request, repository, reference),
            _ => self.blobs.get(reference).map(|blob| Reply::new(200).body(blob.clone())),
        };
        found.unwrap_or_else(|| error(404, "unknown"))
    }

    fn challenge(&self, request: &Request, repository: &str) -> Option<String> {
        match self.access {
            Access::Open => None,
            Access::Basic(login) => (!sends(request, login)).then(|| "Basic realm=\"scripted\"".to_owned()),
            Access::AnonymousToken | Access::Token(_) => {
                let scope =
                    request.authorization().and_then(|it| self.tokens.get(it.strip_prefix("Bearer ")?));
                let host = request.headers.get("host").map_or("", String::as_str);
                (scope != Some(&format!("repository:{repository}:pull")))
                    .then(|| format!("Bearer realm=\"http://{host}/token\",service=\"scripted\""))
            }
        }
    }

    fn issue_token(&mut self, request: &Request) -> Reply {
        if let Access::Token(login) = self.access
            && !sends(request, login)
            && request.field("refresh_token").as_deref() != Some(login)
        {
            return error(401, "wrong login");
        }
        self.issued += 1;
        let token = format!("secret-token-{}", self.issued);
        self.tokens.insert(token.clone(), request.field("scope").unwrap_or_default());
        let key = if request.method == "POST" { "access_token" } else { "token" };
        Reply::new(200).body(json!({key: token, "expires_in": 300}).to_string())
    }

    fn page(&self, request: &Request, repository: &str) -> Option<Reply> {
        let last = request.field("last").unwrap_or_default();
        let asked = request.field("n").and_then(|n| n.parse().ok());
        let size = asked.into_iter().chain(self.page_size).min().unwrap_or(usize::MAX);
        let mut rest = self.tags.get(repository)?.keys().filter(|tag| **tag > last);
        let page: Vec<_> = rest.by_ref().take(size).collect();
        let reply = Reply::new(200).body(json!({"name": repository, "tags": page}).to_string());
        Some(match rest.next().and(page.last()) {
            Some(last) => reply
                .header("link", format!("</v2/{repository}/tags/list?n={size}&last={last}>; rel=\"next\"")),
            None => reply,
        })
    }

    fn manifest(&self, request: &Request, repository: &str, reference: &str) -> Option<Reply> {
        let digest = self.tags.get(repository)?.get(reference).map_or(reference, String::as_str);
        let (media_type, bytes) = self.manifests.get(digest)?;
        let accepted =
            request.headers.get("accept")?.contains(media_type) || media_type.contains("prettyjws");
        let reply =
            Reply::new(200).header("content-type", *media_type).header("docker-content-digest", digest);
        accepted.then(|| reply.body(bytes.clone()))
    }
}

fn sends(request: &Request, login: &str) -> bool {
    request.authorization() == Some(&format!("Basic {}", encoded(login)))
}

fn error(status: u16, message: &str) -> Reply {
    Reply::new(status).body(json!({"errors": [{"code": "SCRIPTED", "message": message}]}).to_string())
}

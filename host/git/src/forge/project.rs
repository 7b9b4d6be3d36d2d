//! A repository on its forge: which forge that is, where its API is, and the login for it.

use reqwest::{Method, Url};
use tagwright_facts::{Answer, Failure};
use tagwright_syntax::Code;

use super::http::Api;
use super::{Forge, app};
use crate::locked;
use crate::remote::Remotes;
use crate::remote::connection::Remote;
use crate::remote::credentials::{Credential, unusable};

/// What each forge answers with a JSON object that has this field, and no other does.
const SIGNS: [(Forge, &str, &str); 3] = [
    (Forge::Gitea, "version", "version"),
    (Forge::GitLab, "version", "revision"),
    (Forge::GitHub, "meta", "installed_version"),
];

pub(crate) struct Project<'a> {
    pub(super) api: Api<'a>,
    pub(super) forge: Forge,
    /// As `ops/env`.
    pub(super) path: &'a str,
}

/// A password or token, and the user whose it is.
struct Login {
    user: Option<String>,
    secret: String,
}

impl<'a> Project<'a> {
    /// Without a `forge`, it is recognised.
    pub(crate) fn open(remotes: &'a Remotes, remote: &'a Remote, forge: Option<Forge>) -> Answer<Self> {
        let login = Login::of(remote).ok_or_else(|| {
            unusable(format!("there is no token with which to open a pull request in {}", remote.address.url))
                .help("use an HTTPS URL with a token or a GitHub App, or store a token in git's credential helper")
        })?;
        let forge = forge.map_or_else(|| recognise(remotes, remote, &login), Ok)?;
        let (path, origin) = (&*remote.address.path, remote.address.origin());
        let at = |root: &str, path| Ok(Self { api: login.api(remotes, forge, root)?, forge, path });
        let plain = at(&app::api_root(forge, &remote.address, &remote.login.credential)?, path)?;
        // A forge may live under a path. On GitLab, no URL tells that from a group.
        let splits =
            path.match_indices('/').filter_map(|(at, _)| Some((path.get(..at)?, path.get(at + 1..)?)));
        let mut splits = splits.filter(|(_, project)| project.contains('/')).peekable();
        match forge {
            Forge::Gitea => {
                splits.last().map_or(Ok(plain), |(above, path)| at(&format!("{origin}/{above}/api/v1"), path))
            }
            Forge::GitLab if splits.peek().is_some() && !plain.is_there() => {
                let mut others =
                    splits.filter_map(|(above, path)| at(&format!("{origin}/{above}/api/v4"), path).ok());
                Ok(others.find(Self::is_there).unwrap_or(plain))
            }
            _ => Ok(plain),
        }
    }

    fn is_there(&self) -> bool {
        self.api.get(&self.request_url(None, &[])).is_ok_and(|it| it.is_array())
    }

    pub(super) fn url(&self, parts: &[&str]) -> Url {
        let project = match self.forge {
            Forge::GitLab => vec!["projects", self.path],
            _ => ["repos"].into_iter().chain(self.path.split('/')).collect(),
        };
        self.api.url(project.iter().chain(parts).copied())
    }

    /// Of the requests, or of something below the one with a number.
    pub(super) fn request_url(&self, number: Option<u64>, below: &[&str]) -> Url {
        let collection = if self.forge == Forge::GitLab { "merge_requests" } else { "pulls" };
        let number = number.map(|it| it.to_string());
        self.url(&[&[collection], number.as_deref().as_slice(), below].concat())
    }
}

/// By the name of a public forge, or else by asking the repository's own host.
fn recognise(remotes: &Remotes, remote: &Remote, login: &Login) -> Answer<Forge> {
    let (address, credential) = (&remote.address, &remote.login.credential);
    let known = match address.host_name() {
        _ if matches!(credential, Credential::GitHubApp { .. }) => Some(Forge::GitHub),
        host if host == "github.com" || host.ends_with(".ghe.com") => Some(Forge::GitHub),
        "gitlab.com" => Some(Forge::GitLab),
        "codeberg.org" | "gitea.com" => Some(Forge::Gitea),
        _ => locked(&remotes.forges.recognised).get(&address.origin()).copied(),
    };
    if let Some(forge) = known {
        return Ok(forge);
    }
    for (forge, page, field) in SIGNS {
        let api = login.api(remotes, forge, &app::api_root(forge, address, credential)?)?;
        if api.send(Method::GET, &api.url([page]), None)?.json.get(field).is_some() {
            locked(&remotes.forges.recognised).insert(address.origin(), forge);
            return Ok(forge);
        }
    }
    let message = format!("{} does not answer as a forge that is known here", address.origin());
    Err(Failure::new(Code::PullRequestFailed, message)
        .help("check the login, or set `pull-request` to `github`, `gitlab`, `gitea` or `forgejo`"))
}

impl Login {
    /// That of the remote, or the one that the user's git has for the host.
    fn of(remote: &Remote) -> Option<Self> {
        if remote.login.credential != Credential::Own {
            let user = remote.login.user().map(str::to_owned);
            return Some(Self { user, secret: remote.login.password()?.to_owned() });
        }
        let address = Some(&remote.address).filter(|address| !address.host.is_empty())?;
        let question = format!("url={}/{}\n\n", address.origin(), address.path);
        let answer = remote.online().ok()?.args(["credential", "fill"]).input(question).text().ok()?;
        let field = |key| {
            answer
                .lines()
                .find_map(|line| line.strip_prefix(key))
                .filter(|it| !it.is_empty())
                .map(str::to_owned)
        };
        // A URL may hold a token as its lone user.
        Some(Self { user: field("username="), secret: field("password=").or(field("username="))? })
    }

    fn api<'a>(&self, remotes: &'a Remotes, forge: Forge, root: &str) -> Answer<Api<'a>> {
        let api = Api::new(&remotes.forges, root, &self.secret, Code::PullRequestFailed, remotes.timeout)?;
        // Only Gitea takes a password, and it takes a token in the same way.
        Ok(api.with_user(self.user.clone().filter(|_| forge == Forge::Gitea)))
    }
}

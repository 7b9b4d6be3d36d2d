//! Handing a login to git, in the environment or in a short-lived file and never as an argument.

use std::io::{self, Write};
use std::path::Path;

use tagwright_facts::Answer;

use super::Remotes;
use super::address::{Address, Transport};
use super::credentials::{Credential, TOKEN_USER, unusable};
use crate::command::Git;

const HELPER: &str = r#"!f() { test "$1" != get || printf 'username=%s\npassword=%s\n' "$TAGWRIGHT_GIT_USERNAME" "$TAGWRIGHT_GIT_PASSWORD"; }; f"#;

const STRICT_SSH: &str = "ssh -o BatchMode=yes -o StrictHostKeyChecking=yes";

/// The variables through which git would find a login of the user's.
const OWN_LOGINS: [&str; 11] = [
    "GIT_ASKPASS",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_PARAMETERS",
    "GIT_SSH",
    "GIT_SSH_COMMAND",
    "GIT_SSL_CERT",
    "GIT_SSL_KEY",
    "NETRC",
    "SSH_ASKPASS",
    "SSH_AUTH_SOCK",
];

/// A credential that suits its repository, ready for git.
pub(crate) struct Login {
    pub(crate) credential: Credential,
    /// The user and the password to send over HTTP. An App's password is its token.
    basic: Option<(String, String)>,
}

impl Login {
    pub(crate) fn new(remotes: &Remotes, address: &Address, credential: Credential) -> Answer<Self> {
        let url = &address.url;
        let basic = match (&credential, address.transport) {
            (Credential::Anonymous, Transport::Ssh) => {
                let help =
                    "add a repository secret for it, or name one with `write-back-method: git:secret:NAME`";
                return Err(unusable(format!("there is no SSH key for {url}")).help(help));
            }
            (Credential::Own | Credential::Anonymous, _) | (Credential::SshKey { .. }, Transport::Ssh) => {
                None
            }
            (Credential::Password { username, password }, _) if address.is_http() => {
                if [username, password].iter().any(|text| text.contains(char::is_control)) {
                    return Err(unusable(format!("the login for {url} holds a control character")));
                }
                Some((username.clone(), password.clone()))
            }
            (Credential::Bearer(token), _) if address.is_http() => {
                if token.contains(char::is_control) {
                    return Err(unusable(format!("the login for {url} holds a control character")));
                }
                None
            }
            (Credential::GitHubApp { .. }, _) if address.is_http() => {
                let token = remotes.forges.installation_token(address, &credential, remotes.timeout)?;
                Some((TOKEN_USER.to_owned(), token))
            }
            (other, _) => {
                return Err(unusable(format!("a login of the kind {other:?} cannot be used with {url}"))
                    .help("use a key with SSH, and a password or a GitHub App with HTTPS"));
            }
        };
        Ok(Self { credential, basic })
    }

    pub(crate) fn user(&self) -> Option<&str> {
        self.basic.as_ref().map(|(user, _)| user.as_str())
    }

    pub(crate) fn password(&self) -> Option<&str> {
        match &self.credential {
            Credential::Bearer(token) => Some(token),
            _ => self.basic.as_ref().map(|(_, password)| password.as_str()),
        }
    }

    /// `plain` makes a git without a login. `home` is a folder that holds none of a user's files.
    pub(crate) fn git(&self, plain: impl Fn() -> Git, address: &Address, home: &Path) -> io::Result<Git> {
        let stranger = || {
            // No configuration is read, since `insteadOf` and the settings of one URL can hold logins too.
            let git = plain().without(&OWN_LOGINS).env("GIT_CONFIG_NOSYSTEM", "1");
            git.env("HOME", home).env("XDG_CONFIG_HOME", home)
        };
        // For this host alone, wherever it may redirect to.
        let answering = |git: Git, username: &str, password: &str| {
            git.setting(&format!("credential.{}.helper={HELPER}", address.origin()))
                .env("TAGWRIGHT_GIT_USERNAME", username)
                .env("TAGWRIGHT_GIT_PASSWORD", password)
        };
        if let Some((username, password)) = &self.basic {
            return Ok(answering(stranger(), username, password));
        }
        Ok(match (&self.credential, &address.login) {
            // A lone name may be a token. Ours is the last helper, so the user's own come first.
            (Credential::Own, Some((user, _))) => answering(plain(), user, "").args([format!(
                "--config-env=credential.{}.username=TAGWRIGHT_GIT_USERNAME",
                address.origin()
            )]),
            (Credential::Own, None) if address.transport != Transport::Ssh || has_own_ssh(plain()) => plain(),
            (Credential::Own, None) => plain().env("GIT_SSH_COMMAND", STRICT_SSH),
            // After a redirect, git would send the header to the new host.
            (Credential::Bearer(token), _) => stranger()
                .setting("http.followRedirects=false")
                .env("TAGWRIGHT_GIT_HEADER", format!("Authorization: Bearer {token}"))
                .args(["--config-env=http.extraHeader=TAGWRIGHT_GIT_HEADER"]),
            (Credential::SshKey { private_key, known_hosts }, _) => {
                with_key(stranger(), private_key, known_hosts.as_deref())?
            }
            _ => stranger(),
        })
    }
}

fn has_own_ssh(git: Git) -> bool {
    ["GIT_SSH", "GIT_SSH_COMMAND"].iter().any(|name| std::env::var_os(name).is_some())
        || git.args(["config", "core.sshCommand"]).text().is_ok()
}

fn with_key(git: Git, private_key: &str, known_hosts: Option<&str>) -> io::Result<Git> {
    let folder = tempfile::Builder::new().prefix("tagwright-ssh-").tempdir()?;
    // A temporary file is its owner's alone. OpenSSH refuses a key without its last line break.
    let write = |name: &str, text: &str| {
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        writeln!(file, "{}", text.trim().replace("\r\n", "\n"))?;
        file.persist(folder.path().join(name)).map_err(io::Error::from)
    };
    write("key", private_key)?;
    let mut ssh = format!(
        r#"{STRICT_SSH} -F /dev/null -o IdentitiesOnly=yes -o IdentityAgent=none -i "$TAGWRIGHT_SSH/key""#
    );
    if let Some(known_hosts) = known_hosts {
        write("hosts", known_hosts)?;
        ssh += r#" -o GlobalKnownHostsFile=/dev/null -o "UserKnownHostsFile=\"$TAGWRIGHT_SSH/hosts\"""#;
    }
    let git = git.env("GIT_SSH_COMMAND", ssh).env("GIT_SSH_VARIANT", "ssh");
    Ok(git.env("TAGWRIGHT_SSH", folder.path()).keeping(folder))
}

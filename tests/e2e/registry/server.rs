//! A real `docker-registry` on loopback.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;
use tagwright_tests::daemon::Daemon;
use tagwright_tests::registry::{Access, Artifact, Scripted, encoded};
use tagwright_tests::stdout;
use tempfile::TempDir;

pub(crate) const LOGIN: &str = "me:hunter2";
/// The same, as bcrypt.
const HTPASSWD: &str = "me:$2a$04$tagwrighttagwrighttagueMoy5Nk35UYCCaCP27AP1thtrzpPXYC";

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Guard {
    Nothing,
    Password,
    PasswordAndTls,
    /// The server presents the authority's own certificate.
    PasswordAndSelfSigned,
    /// The server wants a certificate from its authority.
    PasswordAndClientCertificate,
}

pub(crate) struct Server {
    _daemon: Daemon,
    folder: TempDir,
    pub(crate) host: String,
}

impl Server {
    pub(crate) fn start(guard: Guard) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        let mut config = json!({
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": path("storage")}},
            "http": {"addr": "127.0.0.1:0", "secret": "test"},
        });
        if guard >= Guard::Password {
            fs::write(path("htpasswd"), HTPASSWD).unwrap();
            config["auth"] = json!({"htpasswd": {"realm": "test", "path": path("htpasswd")}});
        }
        if guard >= Guard::PasswordAndTls {
            make_certificates(folder.path());
            let own = path(if guard == Guard::PasswordAndSelfSigned { "ca" } else { "server" });
            config["http"]["tls"] =
                json!({"certificate": own.with_extension("pem"), "key": own.with_extension("key")});
        }
        if guard == Guard::PasswordAndClientCertificate {
            config["http"]["tls"]["clientcas"] = json!([path("ca.pem")]);
        }
        fs::write(path("config.yml"), config.to_string()).unwrap();
        let mut command = Command::new("docker-registry");
        let mut daemon = Daemon::start(command.arg("serve").arg(path("config.yml")), &path("log")).unwrap();
        let host =
            daemon.wait_for_line("listening on ").unwrap().split(['"', ',']).next().unwrap().to_owned();

        let server = Self { _daemon: daemon, folder, host };
        server.log_in(server.folder.path(), LOGIN);
        server
    }

    /// Writes `.docker/config.json` in a folder.
    pub(crate) fn log_in(&self, folder: &Path, login: &str) {
        let config = json!({"auths": {&self.host: {"auth": encoded(login)}}});
        fs::create_dir_all(folder.join(".docker")).unwrap();
        fs::write(folder.join(".docker/config.json"), config.to_string()).unwrap();
    }

    /// The certificate of the authority behind its own.
    pub(crate) fn authority(&self) -> PathBuf {
        self.folder.path().join("ca.pem")
    }

    /// A client's certificate from that authority, and its key.
    pub(crate) fn client_certificate(&self) -> [PathBuf; 2] {
        ["client.pem", "server.key"].map(|name| self.folder.path().join(name))
    }

    pub(crate) fn name(&self, repository: &str) -> String {
        format!("{}/{repository}", self.host)
    }

    /// Pushes with crane, which copies from a registry in memory.
    pub(crate) fn push(&self, repository: &str, tag: &str, artifact: &Artifact) {
        let source = Scripted::start(Access::Open);
        source.push("source", tag, artifact);
        self.crane(&[
            "copy",
            &format!("{}:{tag}", source.name("source")),
            &format!("{}:{tag}", self.name(repository)),
        ]);
    }

    /// What crane says a tag's digest is.
    pub(crate) fn digest(&self, repository: &str, tag: &str) -> String {
        self.crane(&["digest", &format!("{}:{tag}", self.name(repository))]).trim().to_owned()
    }

    fn crane(&self, arguments: &[&str]) -> String {
        let mut crane = Command::new("crane");
        stdout(
            crane.args(arguments).arg("--insecure").env("DOCKER_CONFIG", self.folder.path().join(".docker")),
        )
        .unwrap()
    }
}

/// An authority and a certificate from it, both for 127.0.0.1 alone, and one for a client.
fn make_certificates(folder: &Path) {
    fs::write(folder.join("server.ext"), "subjectAltName=IP:127.0.0.1\nextendedKeyUsage=serverAuth\n")
        .unwrap();
    fs::write(folder.join("client.ext"), "extendedKeyUsage=clientAuth\n").unwrap();
    for arguments in [
        "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=authority -addext subjectAltName=IP:127.0.0.1 -keyout ca.key -out ca.pem",
        "req -newkey rsa:2048 -nodes -subj /CN=registry -keyout server.key -out server.csr",
        "x509 -req -days 2 -in server.csr -CA ca.pem -CAkey ca.key -set_serial 1 -extfile server.ext -out server.pem",
        "x509 -req -days 2 -in server.csr -CA ca.pem -CAkey ca.key -set_serial 2 -extfile client.ext -out client.pem",
    ] {
        stdout(Command::new("openssl").args(arguments.split(' ')).current_dir(folder)).unwrap();
    }
}

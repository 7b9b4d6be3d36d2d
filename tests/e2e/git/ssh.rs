//! Pushing to a real `sshd`.

use std::fs;
use std::net::TcpListener;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tagwright_tests::daemon::Daemon;
use tagwright_tests::git::Repository;
use tagwright_tests::stdout;

use super::{push, ssh_key, write_secret};

/// Lets one key run git, and nothing else.
fn start_sshd(repository: &Repository, port: u16, authorized: &str) -> Result<Daemon> {
    let (root, path) = (repository.root().display(), std::env::var("PATH")?);
    fs::write(repository.root().join("authorized"), format!("restrict {authorized}"))?;
    let config = format!(
        "ListenAddress 127.0.0.1:{port}\nHostKey {root}/host\nAuthorizedKeysFile {root}/authorized\nPidFile none\n\
         AuthenticationMethods publickey\nStrictModes no\n\
         ForceCommand PATH='{path}' git shell -c \"$SSH_ORIGINAL_COMMAND\"\n"
    );
    fs::write(repository.root().join("sshd_config"), config)?;
    // It insists on being started by its whole path.
    let sshd = std::env::split_paths(&path).map(|folder| folder.join("sshd")).find(|file| file.is_file());
    let mut sshd = Command::new(sshd.context("there is no sshd")?);
    sshd.args(["-D", "-e", "-f"]).arg(repository.root().join("sshd_config"));
    let mut daemon = Daemon::start(&mut sshd, &repository.root().join("sshd.log"))?;
    daemon.wait_for_line("Server listening")?;
    Ok(daemon)
}

#[test]
fn the_host_key_and_the_login_are_both_checked() -> Result<()> {
    let repository = Repository::with_charts(&["shop"]);
    let key = |name| ssh_key(repository.root(), name);
    let ((_, host), (user_key, user), (other_key, other)) = (key("host")?, key("user")?, key("other")?);
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    let sshd = start_sshd(&repository, port, &user)?;
    let name = stdout(Command::new("id").arg("-un"))?;
    let url = format!("ssh://{}@127.0.0.1:{port}{}", name.trim(), repository.bare().display());

    let attempt = |key, host: &str, settings: &[_]| -> Result<Value> {
        write_secret(&repository, json!({"sshPrivateKey": fs::read_to_string(key)?, "insecure": "true"}))?;
        fs::write(repository.root().join("hosts"), host)?;
        let mut command =
            push(&repository, &url, &[&[("write-back-method", "git:secret:login")], settings].concat())?;
        command.args(["--git-secrets", "secret.json", "--git-known-hosts", "hosts"]);
        Ok(tagwright_tests::json(&mut command)?["updates"][0].take())
    };
    let [known, wrong] = [host, other].map(|key| format!("[127.0.0.1]:{port} {key}"));
    for (key, hosts, why) in [
        (&user_key, "", "Host key verification failed"),
        (&user_key, &wrong, "Host key verification failed"),
        (&other_key, &known, "Permission denied"),
    ] {
        let update = attempt(key, hosts, &[])?;
        assert!(update["status"] == "failed" && update["reason"].as_str().unwrap().contains(why), "{update}");
    }
    // With the user's own SSH too, an unknown host is refused and not learned.
    let own = tagwright_tests::json(&mut push(&repository, &url, &[])?)?;
    assert!(own["updates"][0]["reason"].as_str().unwrap().contains("Host key verification failed"), "{own}");
    assert_eq!(attempt(&user_key, &known, &[("pull-request", "github")])?["code"], "git-credentials");
    assert_eq!(repository.commits("--all"), 1);

    let update = attempt(&user_key, &known, &[])?;
    assert_eq!(update["status"], "updated", "{update}\n{}", sshd.log());
    assert_eq!(repository.tag("main", "shop"), "1.2.0");
    Ok(())
}

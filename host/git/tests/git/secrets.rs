//! Which secret serves a repository.

use std::collections::BTreeMap;

use tagwright_git::{Asker, Credential, Credentials, Secrets};

fn fields(text: &str) -> BTreeMap<String, String> {
    text.split(' ').filter_map(|pair| pair.split_once('=')).map(|(k, v)| (k.into(), v.into())).collect()
}

/// The password or key, the kind of any other login, or the failure's code.
fn login(url: &str, method: &str, grant: Option<&str>) -> String {
    login_of(url, |asker| (asker.method, asker.grant) = (Some(method.into()), grant.map(Into::into)))
}

fn login_of(url: &str, describe: impl FnOnce(&mut Asker)) -> String {
    let mut secrets = Secrets::default();
    for (kind, text) in [
        ("repo-creds", "url=https://git.example password=host"),
        ("repo-creds", "url=https://git.example/ops/ password=ops\n"),
        ("repo-creds", "url=git@git.example:ops sshPrivateKey=key"),
        ("repository", "url=https://git.example/ops/env.git password=env"),
        ("repository", "url=https://git.example/ops/bare.git"),
        ("repository", "url=https://git.example/ops/chart type=helm password=helm"),
        ("repository", "url=https://git.example/ops/team project=team password=team"),
        ("repo-creds", "url=git@bare.example sshPrivateKey=bare"),
        ("cluster", "url=https://cluster.example password=cluster"),
    ] {
        secrets.add_argocd(kind, fields(text));
    }
    secrets.add_named(
        "team",
        "app",
        fields("githubAppID=1 githubAppInstallationID=2 githubAppPrivateKey=pem"),
    );
    secrets.add_named("team", "half", fields("githubAppInstallationID=2 githubAppPrivateKey=pem"));
    secrets.add_named("team", "bound", fields("url=https://team.example/env password=bound"));
    let mut asker = Asker::new(url);
    describe(&mut asker);
    match secrets.credential(&asker) {
        Ok(Credential::Password { password: text, .. } | Credential::SshKey { private_key: text, .. }) => {
            text
        }
        Ok(other) => format!("{other:?}"),
        Err(failure) => failure.code,
    }
}

#[test]
fn the_closest_secret_of_the_same_server_wins() {
    for (url, want) in [
        ("https://Git.Example/ops/Env", "env"),
        ("https://git.example/ops/bare", "ops"),
        ("https://git.example/ops/chart", "ops"),
        ("https://git.example/ops/team", "ops"),
        ("https://git.example/ops-old/env", "host"),
        ("ssh://git@git.example/ops/env.git", "key"),
        ("ssh://git@git.example:22/ops/env.git", "key"),
        ("https://git.example:443/ops/env.git", "env"),
        ("git@bare.example:ops/env.git", "bare"),
        ("http://git.example/ops/env.git", "Own"),
        ("https://git.example.other.example/ops/env", "Own"),
        ("https://cluster.example/x", "Own"),
    ] {
        assert_eq!(login(url, "git", None), want, "{url}");
    }
}

#[test]
fn a_tenant_gets_neither_a_projects_secret_nor_the_users_login() {
    assert_eq!(login("https://git.example/ops/team", "git", Some("other")), "ops");
    assert_eq!(login("https://other.example/env", "git", Some("other")), "Anonymous");
}

#[test]
fn a_named_secret_has_no_fallback() {
    for (url, name, want) in [
        ("https://git.example/ops/env", "app", "GitHubApp"),
        ("git@git.example:ops/env", "app", "git-credentials"),
        ("https://git.example/ops/env", "half", "git-credentials"),
        ("https://git.example/ops/env", "none", "git-credentials"),
    ] {
        assert_eq!(login(url, &format!("git:secret:team/{name}"), None), want, "{url} {name}");
    }
}

#[test]
fn a_named_secret_stays_on_the_server_of_its_url() {
    for (url, want) in [
        ("https://team.example/other", "bound"),
        ("http://team.example/env", "Anonymous"),
        ("https://other.example/env", "Anonymous"),
        ("https://git.example/ops/env", "env"),
    ] {
        assert_eq!(login(url, "git:secret:team/bound", Some("team")), want, "{url}");
    }
}

#[test]
fn a_projects_secret_serves_that_project_alone() {
    for (project, want) in [("team", "team"), ("other", "ops")] {
        assert_eq!(login_of("https://git.example/ops/team", |it| it.project = Some(project.into())), want);
    }
}

#[test]
fn a_named_secret_without_a_url_goes_only_to_the_repository_that_is_written() {
    let only_read = |it: &mut Asker| (it.method, it.is_written) = (Some("git:secret:team/app".into()), false);
    assert_eq!(login_of("https://vendor.example/chart", only_read), "Own");
}

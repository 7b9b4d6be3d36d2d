//! Challenges, tokens, and where logins come from.

use serde_json::{Value, json};
use tagwright_facts::{Failure, Image, Need};
use tagwright_registry::{Client, SetupError};
use tagwright_tests::registry::{ALWAYS, Access, Reply, Scripted, encoded};

use crate::{builder, client, code, configured, fetch, tags, three_tags};

const LOGIN: &str = "me:hunter2:x";

fn with_config(config: impl ToString) -> (Client, tempfile::NamedTempFile) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, config.to_string()).unwrap();
    (builder().docker_config(Some(file.path().into())).build().unwrap(), file)
}

fn auths(registry: &Scripted, entry: Value) -> Value {
    json!({"auths": {format!("http://{}/v2/", registry.host()): entry}})
}

fn with_credential(image: &Image, credential: &str) -> Image {
    let mut image = image.clone();
    image.credential = Some(credential.to_owned());
    image
}

fn assert_denied(failure: &Failure, code: &str, advice: &str) {
    let text = format!("{failure:?}");
    assert!(failure.code == code && text.contains(advice), "{text}");
    assert!(
        ["hunter2", "secret-token", &encoded(LOGIN)].iter().all(|secret| !text.contains(secret)),
        "{text}"
    );
}

#[test]
fn the_docker_config_logs_in_by_basic_and_by_token() {
    for (access, entry) in [
        (Access::Basic(LOGIN), json!({"auth": encoded(LOGIN)})),
        (Access::Token(LOGIN), json!({"auth": encoded(LOGIN)})),
        (Access::Token(LOGIN), json!({"username": "me", "password": "hunter2:x"})),
        (Access::Token("refresh"), json!({"auth": encoded("nobody:"), "identitytoken": "refresh"})),
    ] {
        let (registry, image) = three_tags(access);
        assert_denied(&tags(&client(), &image).unwrap_err(), "registry-unauthorized", "without a login");
        assert_eq!(tags(&with_config(auths(&registry, entry)).0, &image).unwrap(), "1 2 3", "{access:?}");
    }
}

#[test]
fn a_wrong_login_is_named_and_never_repeated() {
    for access in [Access::Basic("me:other"), Access::Token("me:other"), Access::AnonymousToken] {
        let (registry, image) = three_tags(access);
        registry.script(|request, reply| {
            let message = format!("{:?} for hunter2:x is wrong", request.authorization());
            let body = json!({"errors": [{"message": message}]}).to_string();
            if request.has("/tags/") || reply.status == 401 {
                Reply { status: 401, ..reply }.body(body)
            } else {
                reply
            }
        });
        let (client, _file) = with_config(auths(&registry, json!({"auth": encoded(LOGIN)})));
        assert_denied(&tags(&client, &image).unwrap_err(), "registry-unauthorized", "docker login");
        assert!(registry.count("") <= 5, "{access:?}");
    }
}

#[test]
fn a_broken_docker_config_matters_only_where_a_login_is_needed() {
    let (client, _file) = with_config("{\"auths\": hunter2");
    let ((_public, open), (_private, closed)) =
        (three_tags(Access::AnonymousToken), three_tags(Access::Basic(LOGIN)));
    assert_eq!(tags(&client, &open).unwrap(), "1 2 3");
    assert_denied(&tags(&client, &closed).unwrap_err(), "login-unavailable", "line 1 is not JSON");
}

#[test]
fn a_token_is_shared_and_renewed_once_when_it_expires() {
    let ((registry, image), client) = (three_tags(Access::AnonymousToken), client());
    let needs: Vec<_> = (0..50).map(|n| Need::Digest(image.clone(), n.to_string())).collect();
    for tokens in [1, 2] {
        let facts = fetch(&client, &needs);
        assert!((0..50).all(|n| facts.digest(&image, &n.to_string()).unwrap().is_ok()));
        assert_eq!(registry.count("/token?scope=repository%3Aapi%3Apull&service=scripted"), tokens);
        registry.expire_tokens();
    }
}

#[test]
fn a_repository_may_challenge_where_the_registry_did_not() {
    let (registry, image) = three_tags(Access::AnonymousToken);
    registry.on("/v2/", 1, |_| Reply::new(200));
    assert_eq!(tags(&client(), &image).unwrap(), "1 2 3");
}

#[test]
fn a_token_service_must_give_a_token() {
    let (registry, image) = three_tags(Access::AnonymousToken);
    registry.on("/token", ALWAYS, |reply| reply.body("{\"token\": \"a\\nb\"}"));
    assert_eq!(code(tags(&client(), &image)), "registry-bad-answer");
}

#[test]
fn a_redirect_takes_no_login_from_the_token_service() {
    for (entry, want) in [
        (json!({"identitytoken": "refresh"}), "registry-unsafe"),
        (json!({"auth": encoded(LOGIN)}), "registry-unauthorized"),
    ] {
        let ((registry, image), other) =
            (three_tags(Access::Token(LOGIN)), Scripted::start(Access::Token(LOGIN)));
        let location = format!("http://{}/token", other.host());
        registry.on("/token", ALWAYS, move |_| Reply::new(307).header("location", &location));
        assert_eq!(code(tags(&with_config(auths(&registry, entry)).0, &image)), want);
        assert!(other.requests("").iter().all(|it| it.authorization().is_none() && it.body.is_empty()));
    }
}

#[test]
fn a_registry_that_is_redirected_to_gives_its_own_token_and_gets_no_login() {
    for (access, want) in [(Access::AnonymousToken, "ok"), (Access::Token(LOGIN), "registry-unauthorized")] {
        let (gateway, (behind, _)) = (Scripted::start(Access::Basic(LOGIN)), three_tags(access));
        let location = format!("http://{}/v2/api/tags/list", behind.host());
        gateway.on("/tags/", ALWAYS, move |_| Reply::new(307).header("location", &location));
        let (client, _file) = with_config(auths(&gateway, json!({"auth": encoded(LOGIN)})));
        for _ in 0..2 {
            let listing = tags(&client, &Image::new(gateway.name("shop/api")));
            assert_eq!(code(listing.inspect(|tags| assert_eq!(tags, "1 2 3"))), want);
            behind.expire_tokens();
        }
        assert!(
            behind.requests("").iter().all(|it| !it.authorization().is_some_and(|it| it.contains("Basic")))
        );
    }
}

#[test]
fn secrets_come_from_the_hook_and_are_not_shared_between_grants() {
    let (registry, image) = three_tags(Access::Token(LOGIN));
    let pull_secret = auths(&registry, json!({"auth": encoded(LOGIN)})).to_string();
    let client = builder().secrets(move |key, grant| match (grant, key.name.as_str(), key.field.as_str()) {
        (Some(grant), ..) if grant != key.namespace => Err(Failure::lasting("denied", "another namespace")),
        (_, "plain", "login") => Ok(format!("{LOGIN}\n")),
        (_, "pull", ".dockerconfigjson") => Ok(pull_secret.clone()),
        _ => Ok("hunter2".to_owned()),
    });
    let client = client.build().unwrap();
    for credential in ["secret:shop/plain#login", "pullsecret:shop/pull"] {
        let mut image = with_credential(&image, credential);
        assert_eq!(tags(&client, &image).unwrap(), "1 2 3");
        image.grant = Some("other".into());
        assert_eq!(code(tags(&client, &image)), "denied");
    }
    assert_eq!(code(tags(&client, &image)), "registry-unauthorized");
    for credential in ["secret:shop/odd#login", "pullsecret:shop/odd"] {
        assert_denied(
            &tags(&client, &with_credential(&image, credential)).unwrap_err(),
            "login-unavailable",
            credential,
        );
    }
}

#[test]
fn without_a_cluster_a_secret_gives_way_to_the_default_login() {
    let (registry, image) = three_tags(Access::Basic(LOGIN));
    let image = with_credential(&image, "pullsecret:shop/pull");
    assert_denied(
        &tags(&client(), &image).unwrap_err(),
        "registry-unauthorized",
        "only be read in a cluster",
    );
    assert_eq!(
        tags(&with_config(auths(&registry, json!({"auth": encoded(LOGIN)}))).0, &image).unwrap(),
        "1 2 3"
    );
}

#[test]
fn a_credential_that_cannot_be_read_says_why() {
    let (_registry, image) = three_tags(Access::Basic(LOGIN));
    for (credential, code, advice) in [
        ("env:TAGWRIGHT_NO_SUCH_VARIABLE", "login-unavailable", "not set"),
        (LOGIN, "invalid-credential", "env:VARIABLE"),
        ("ext:relative", "invalid-credential", "/absolute"),
        ("secret:shop/plain", "invalid-credential", "#FIELD"),
    ] {
        assert_denied(&tags(&client(), &with_credential(&image, credential)).unwrap_err(), code, advice);
    }
}

#[test]
fn an_unusable_authority_stops_the_client_from_being_made() {
    let registry = Scripted::start(Access::Open);
    for keys in ["ca_file: no-such-file.pem", "ca_data: nothing"] {
        assert!(matches!(configured(&registry, keys).build(), Err(SetupError::Authority { .. })), "{keys}");
    }
}

#[cfg(unix)]
mod programs {
    use std::fs;
    use std::time::Duration;

    use tagwright_tests::registry::script;

    use super::*;

    #[test]
    fn a_program_is_run_again_when_its_login_is_rejected_or_has_expired() {
        for access in [Access::Basic, Access::Token] {
            let (folder, (registry, image)) = (tempfile::tempdir().unwrap(), three_tags(access(LOGIN)));
            let program = script(folder.path(), "login", "echo >> \"$0.runs\"; cat \"$0.txt\"");
            let runs = || fs::read(program.with_extension("runs")).unwrap().len();
            let keys = format!("credentials: 'ext:{}'", program.display());
            let client = configured(&registry, &keys).build().unwrap();

            fs::write(program.with_extension("txt"), LOGIN).unwrap();
            assert_eq!(
                (code(tags(&client, &image)), code(tags(&client, &image)), runs()),
                ("ok".into(), "ok".into(), 1)
            );

            fs::write(program.with_extension("txt"), "me:new").unwrap();
            registry.set_access(access("me:new"));
            registry.expire_tokens();
            assert_eq!((code(tags(&client, &image)), runs()), ("ok".into(), 2));

            let expiring = configured(&registry, &format!("{keys}, credsexpire: 1ns")).build().unwrap();
            tags(&expiring, &image).unwrap();
            registry.expire_tokens();
            tags(&expiring, &image).unwrap();
            assert!(runs() >= 4);
        }
    }

    #[test]
    fn a_program_that_fails_or_hangs_shows_nothing_of_its_output() {
        let (folder, (_registry, image)) = (tempfile::tempdir().unwrap(), three_tags(Access::Basic(LOGIN)));
        for (name, body, seconds, advice) in [
            ("fails", "echo me:hunter2; echo hunter2 >&2; exit 3", 60, "exit status: 3"),
            ("babbles", "echo hunter2", 60, "no `user:password`"),
            ("floods", "exec yes me:hunter2", 60, "too long"),
            ("hangs", "echo me:hunter2; exec sleep 600", 1, "did not finish"),
        ] {
            let client = builder().program_timeout(Duration::from_secs(seconds)).build().unwrap();
            let image =
                with_credential(&image, &format!("ext:{}", script(folder.path(), name, body).display()));
            assert_denied(&tags(&client, &image).unwrap_err(), "login-unavailable", advice);
        }
    }
}

#[test]
fn a_pods_secrets_are_tried_in_turn_and_in_either_format() {
    let (registry, mut image) = three_tags(Access::Basic(LOGIN));
    let entry =
        |path: &str, login: &str| json!({format!("{}/{path}", registry.host()): {"auth": encoded(login)}});
    let (foreign, own) = (json!({"auths": entry("team", "other:secret")}), entry("api", LOGIN));
    let client = builder().secrets(move |key, _| match (key.name.as_str(), key.field.as_str()) {
        ("foreign", ".dockerconfigjson") => Ok(foreign.to_string()),
        ("own", ".dockercfg") => Ok(own.to_string()),
        _ => Err(Failure::lasting("secret-unavailable", "there is none")),
    });
    image.pod_secrets = ["shop/absent", "shop/foreign", "shop/own"].map(str::to_owned).into();
    assert_eq!(tags(&client.build().unwrap(), &image).unwrap(), "1 2 3");
    assert!(
        registry
            .requests("")
            .iter()
            .all(|it| it.authorization().is_none_or(|it| it.ends_with(&encoded(LOGIN))))
    );
}

#[test]
fn the_operators_login_serves_only_who_may_use_it() {
    let (registry, mut image) = three_tags(Access::Basic(LOGIN));
    let (client, _config) = with_config(auths(&registry, json!({"auth": encoded(LOGIN)})));
    assert_eq!(code(tags(&client, &image)), "ok");
    image.may_use_own_login = false;
    assert_denied(&tags(&client, &image).unwrap_err(), "registry-unauthorized", "pull-secret");
}

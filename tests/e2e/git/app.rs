//! A GitHub App's token, with `openssl` as the judge of its JWT.

use std::fs;
use std::process::Command;

use anyhow::Result;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use serde_json::{Value, json};
use tagwright_tests::git::{Forge, Repository};
use tagwright_tests::stdout;

#[test]
fn one_token_fetches_pushes_and_opens_the_request() -> Result<()> {
    let repository = Repository::with_charts(&["shop"]);
    let (forge, root) = (Forge::start(&repository), repository.root());
    let openssl =
        |arguments: &str| stdout(Command::new("openssl").args(arguments.split(' ')).current_dir(root));
    // PKCS #1, as GitHub hands keys out.
    stdout(
        Command::new("ssh-keygen")
            .args(["-q", "-t", "rsa", "-b", "2048", "-m", "PEM", "-N", "", "-f"])
            .arg(root.join("key")),
    )?;
    let key = fs::read_to_string(root.join("key"))?;
    super::write_secret(&repository, json!({"githubAppID": "7", "githubAppPrivateKey": key}))?;

    let settings = [("write-back-method", "git:secret:login"), ("pull-request", "github")];
    stdout(super::push(&repository, &forge.url(), &settings)?.args(["--git-secrets", "secret.json"]))?;
    assert_eq!(repository.tag(&forge.requests(|all| all[0].head.clone()), "shop"), "1.2.0");

    let [request] = &forge.seen("access_tokens")[..] else { panic!("one token is enough") };
    assert_eq!(request.body, r#"{"repositories":["env"]}"#);
    let jwt = request.authorization().unwrap().strip_prefix("Bearer ").unwrap();
    let (signed, signature) = jwt.rsplit_once('.').unwrap();
    fs::write(root.join("signed"), signed)?;
    fs::write(root.join("signature"), BASE64_URL_SAFE_NO_PAD.decode(signature)?)?;
    openssl("dgst -sha256 -prverify key -signature signature signed")?;
    let claims: Value =
        serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(signed.split_once('.').unwrap().1)?)?;
    assert_eq!(claims["iss"], "7");
    assert!(claims["exp"].as_i64().unwrap() - claims["iat"].as_i64().unwrap() <= 600);
    Ok(())
}

//! Logins in a Docker `config.json`, and behind its credential helpers.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde_json::Value;
use tagwright_facts::Answer;

use super::{Secret, program, unavailable};
use crate::registries::{DOCKER_HUB, names_docker_hub};
use crate::text::printable;

/// What Docker calls Docker Hub when it stores a login.
const DOCKER_HUB_KEY: &str = "https://index.docker.io/v1/";

pub(crate) fn default_config() -> Option<PathBuf> {
    let folder = std::env::var_os("DOCKER_CONFIG").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    Some(folder.or_else(|| Some(std::env::home_dir()?.join(".docker")))?.join("config.json"))
}

/// The login for a host: from its own helper, else the general one, else the file itself.
pub(super) async fn login(config: Option<&Path>, host: &str, timeout: Duration) -> Answer<Option<Secret>> {
    let Some(path) = config else { return Ok(None) };
    let unusable = |why: String| {
        unavailable(format!("cannot take the login for {host} from {}: {why}", path.display()))
            .help(format!("repair the file, or run `docker login {host}`"))
    };
    let config = match std::fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(unusable(error.to_string())),
        Ok(text) if text.trim().is_empty() => return Ok(None),
        Ok(text) => parse(&text).map_err(unusable)?,
    };
    let helper = entry(&config["credHelpers"], host).unwrap_or(&config["credsStore"]);
    let from_helper = match filled(helper) {
        Some(helper) => ask_helper(helper, host, timeout).await,
        None => Ok(None),
    };
    match from_helper {
        Ok(Some(secret)) => Ok(Some(secret)),
        nothing => stored(&config, host).map_err(unusable)?.map_or(nothing, |secret| Ok(Some(secret))),
    }
}

pub(super) fn parse(text: &str) -> Result<Value, String> {
    serde_json::from_str(text).map_err(|error| format!("line {} is not JSON", error.line()))
}

fn stored(config: &Value, host: &str) -> Result<Option<Secret>, String> {
    entry(&config["auths"], host).map_or(Ok(None), secret_in)
}

pub(super) fn secret_in(entry: &Value) -> Result<Option<Secret>, String> {
    if let Some(token) = filled(&entry["identitytoken"]) {
        return Ok(Some(Secret::IdentityToken(token.to_owned())));
    }
    if let Some(token) = filled(&entry["registrytoken"]) {
        return Ok(Some(Secret::RegistryToken(token.to_owned())));
    }
    if let Some(encoded) = filled(&entry["auth"]) {
        let pair = STANDARD_NO_PAD.decode(encoded.trim().trim_end_matches('=')).ok();
        let secret = pair.and_then(|pair| Secret::from_pair(std::str::from_utf8(&pair).ok()?));
        return secret.map(Some).ok_or_else(|| "its `auth` is not `user:password` in base64".to_owned());
    }
    Ok(password(&entry["username"], &entry["password"]))
}

pub(super) async fn ask_helper(name: &str, host: &str, timeout: Duration) -> Answer<Option<Secret>> {
    let program = format!("docker-credential-{name}");
    let server = if names_docker_hub(host) { DOCKER_HUB_KEY } else { host };
    let broken = |why: String| {
        let program = printable(&program);
        unavailable(format!("cannot get the login for {host} from {program}: {why}")).help(format!(
            "run `echo {server} | {program} get` to see why, or give the registry another login"
        ))
    };
    let output = program::run(program.as_ref(), &["get"], server, timeout).await.map_err(broken)?;
    if !output.status.success() && output.text.contains("credentials not found") {
        return Ok(None);
    }
    let answer = output.success().and_then(|text| parse(&text)).map_err(broken)?;
    Ok(match password(&answer["Username"], &answer["Secret"]) {
        Some(Secret::Password { user, password }) if user == "<token>" => {
            Some(Secret::IdentityToken(password))
        }
        secret => secret,
    })
}

fn password(user: &Value, password: &Value) -> Option<Secret> {
    Some(Secret::Password { user: filled(user)?.to_owned(), password: filled(password)?.to_owned() })
}

fn filled(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// The entry for a host, whose key may be a URL.
fn entry<'a>(entries: &'a Value, host: &str) -> Option<&'a Value> {
    let (entries, wanted) = (entries.as_object()?, bare_host(host));
    entries.get(host).or_else(|| entries.iter().find(|(key, _)| bare_host(key) == wanted).map(|(_, it)| it))
}

pub(super) fn bare_host(key: &str) -> String {
    let rest = key.split_once("://").map_or(key, |(_, rest)| rest);
    let host = rest.split('/').next().unwrap_or(rest).trim_end_matches(":443").to_ascii_lowercase();
    if names_docker_hub(&host) { DOCKER_HUB.to_owned() } else { host }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_key_matches_its_own_host_alone() {
        for (key, host, want) in [
            (DOCKER_HUB_KEY, "registry-1.docker.io", true),
            ("docker.io", "registry-1.docker.io", true),
            ("https://Registry.Example:443/v2/", "registry.example", true),
            ("registry.example", "registry.example:5000", false),
            ("registry.example.example", "registry.example", false),
            ("registry.example", "registry.example.example", false),
        ] {
            assert_eq!(entry(&json!({key: {}}), host).is_some(), want, "{key} {host}");
        }
    }
}

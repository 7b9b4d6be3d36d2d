//! The credential helpers that turn a workload's identity into a login for its cloud's registries.

use tagwright_syntax::cloud::Cloud;

/// Each as it follows `docker-credential-`. The first is the one that the controller's image has.
fn helpers(cloud: Cloud) -> &'static [&'static str] {
    match cloud {
        Cloud::Aws => &["ecr-login"],
        Cloud::Gcp => &["gcr", "gcloud"],
        Cloud::Azure => &["acr-env", "acr"],
    }
}

/// The helper for a host, if one is on `PATH`.
pub(super) fn helper(host: &str) -> Option<&'static str> {
    let path = std::env::var_os("PATH")?;
    let is_installed = |name: &&str| {
        let program = format!("docker-credential-{name}{}", std::env::consts::EXE_SUFFIX);
        std::env::split_paths(&path).any(|folder| folder.is_absolute() && folder.join(&program).is_file())
    };
    helpers(Cloud::of_host(host)?).iter().copied().find(is_installed)
}

/// What to do if a cloud's registry refuses, and no other login is set.
pub(super) fn advice(host: &str) -> Option<String> {
    let usual = helpers(Cloud::of_host(host)?).first()?;
    Some(match helper(host) {
        Some(name) => format!(
            "check the image's name, and that the identity which docker-credential-{name} finds may read it"
        ),
        None => format!(
            "check the image's name, and put docker-credential-{usual} on PATH or log in with `docker login {host}`"
        ),
    })
}

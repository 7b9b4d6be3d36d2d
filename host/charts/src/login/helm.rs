//! The user's Helm configuration.

use std::env;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use tagwright_facts::Answer;
use tagwright_registry::{Access, Identity};

use crate::address::Address;
use crate::failure::unavailable;
use crate::yaml;

/// Where its two files are. They are read when they are needed.
#[derive(Clone, Debug, Default)]
pub(crate) struct HelmConfig {
    repositories: Option<PathBuf>,
    registries: Option<PathBuf>,
}

#[derive(Deserialize)]
struct RepositoriesFile {
    repositories: Option<Vec<Repository>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Repository {
    name: String,
    url: String,
    username: String,
    password: String,
    ca_file: String,
    cert_file: String,
    key_file: String,
    #[serde(rename = "insecure_skip_tls_verify")]
    is_insecure: bool,
}

impl HelmConfig {
    /// Where Helm would look.
    pub(crate) fn of_user() -> Self {
        let path = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let in_home = if cfg!(target_os = "macos") { "Library/Preferences" } else { ".config" };
        let base = (path("XDG_CONFIG_HOME").filter(|base| base.is_absolute()))
            .or_else(|| if cfg!(windows) { path("APPDATA") } else { None })
            .or_else(|| Some(env::home_dir()?.join(in_home)));
        let usual = Self::in_folder(path("HELM_CONFIG_HOME").or_else(|| Some(base?.join("helm"))).as_deref());
        Self {
            repositories: path("HELM_REPOSITORY_CONFIG").or(usual.repositories),
            registries: path("HELM_REGISTRY_CONFIG").or(usual.registries),
        }
    }

    pub(crate) fn in_folder(folder: Option<&Path>) -> Self {
        Self {
            repositories: folder.map(|folder| folder.join("repositories.yaml")),
            registries: folder.map(|folder| folder.join("registry/config.json")),
        }
    }

    /// The URL of the repository that `helm repo add` gave this name.
    pub(crate) fn url_of(&self, name: &str) -> Answer<Option<String>> {
        Ok(self
            .read()?
            .into_iter()
            .find(|repository| repository.name == name)
            .map(|repository| repository.url))
    }

    /// Adds the user's login for an address.
    pub(super) fn complete(&self, address: &Address, access: &mut Access) -> Answer<()> {
        if address.is_oci() {
            access.identity = Identity::Own(self.registries.clone());
            return Ok(());
        }
        let is_meant = |own: &Repository| {
            Address::parse(&own.url, &address.name).is_ok_and(|own| own.repository == address.repository)
        };
        let Some(own) = self.read()?.into_iter().filter(is_meant).min_by_key(|own| own.password.is_empty())
        else {
            return Ok(());
        };
        if !own.password.is_empty() {
            access.identity = Identity::Password(own.username, own.password);
        }
        let transport = &mut access.transport;
        transport.is_insecure |= own.is_insecure;
        transport.authorities = transport.authorities.take().or(pem(&own.ca_file)?);
        transport.certificate =
            transport.certificate.take().or(pem(&own.cert_file)?.zip(pem(&own.key_file)?));
        Ok(())
    }

    fn read(&self) -> Answer<Vec<Repository>> {
        let Some(path) = &self.repositories else {
            return Ok(Vec::new());
        };
        let unusable = |why: String| {
            unavailable(format!("cannot read {}: {why}", path.display()))
                .help("repair the file, or name another in HELM_REPOSITORY_CONFIG")
        };
        let text = match std::fs::read_to_string(path) {
            // A service's home folder is often not its own.
            Err(_) if !path.exists() => return Ok(Vec::new()),
            other => other.map_err(|error| unusable(error.to_string()))?,
        };
        // The parser's words may quote a password.
        let file: Option<RepositoriesFile> = yaml::parse(text.as_bytes()).map_err(|error| {
            unusable(format!("line {} is not as Helm writes it", error.location().map_or(1, |at| at.line())))
        })?;
        Ok(file.and_then(|file| file.repositories).unwrap_or_default())
    }
}

fn pem(path: &str) -> Answer<Option<String>> {
    let read = (!path.is_empty()).then(|| std::fs::read_to_string(path)).transpose();
    read.map_err(|error| {
        unavailable(format!("cannot read {path}: {error}"))
            .help("correct it with `helm repo add --force-update`")
    })
}

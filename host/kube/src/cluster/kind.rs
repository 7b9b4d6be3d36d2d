//! The kinds of object that are watched.

use std::fmt;
use std::str::FromStr;

const APPLICATION: (&str, &str) = ("argoproj.io/v1alpha1", "Application");
const APPLICATION_SET: (&str, &str) = ("argoproj.io/v1alpha1", "ApplicationSet");
const IMAGE_UPDATER: (&str, &str) = ("argocd-image-updater.argoproj.io/v1alpha1", "ImageUpdater");
const IMAGE_RULE: (&str, &str) = ("tagwright.dev/v1", "ImageRule");
const FLUX_IMAGES: &str = "image.toolkit.fluxcd.io";
const AUTOMATION: &str = "ImageUpdateAutomation";
const POLICY: (&str, &str) = ("tagwright.dev/v1", "Policy");

/// A kind at one version. It is parsed from and displayed as `apps/v1/Deployment`, or `v1/Pod`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind {
    pub(crate) api_version: String,
    pub(crate) name: String,
}

/// A text that names no [`Kind`].
#[derive(Debug, thiserror::Error)]
#[error("write it as `apps/v1/Deployment`, or `v1/Pod`")]
#[non_exhaustive]
pub struct InvalidKind;

impl Kind {
    /// Those that are always watched.
    pub(crate) fn standard() -> impl Iterator<Item = Self> {
        [APPLICATION, APPLICATION_SET, IMAGE_UPDATER, IMAGE_RULE].into_iter().map(Self::of)
    }

    /// Flux's, which are watched where they may be listed.
    pub(crate) fn of_image_automation() -> impl Iterator<Item = Self> {
        [AUTOMATION, "ImagePolicy", "ImageRepository"]
            .into_iter()
            .map(|name| Self::of((&format!("{FLUX_IMAGES}/v1"), name)))
    }

    /// It is watched too, but never planned.
    pub(crate) fn policy() -> Self {
        Self::of(POLICY)
    }

    fn of((api_version, name): (&str, &str)) -> Self {
        Self { api_version: api_version.into(), name: name.into() }
    }

    /// Empty for the core group.
    pub(crate) fn group(&self) -> &str {
        self.api_version.rsplit_once('/').map_or("", |(group, _)| group)
    }

    pub(crate) fn is_standard(&self) -> bool {
        self.is_application() || self.is_application_set() || self.is_rule()
    }

    pub(crate) fn is_application(&self) -> bool {
        self.is(APPLICATION)
    }

    pub(crate) fn is_application_set(&self) -> bool {
        self.is(APPLICATION_SET)
    }

    /// The annotation and value that have Argo CD read an object's repositories anew. It then removes them.
    pub(crate) fn refresh_annotation(&self) -> Option<(&'static str, &'static str)> {
        match () {
            () if self.is_application() => Some(("argocd.argoproj.io/refresh", "normal")),
            () if self.is_application_set() => Some(("argocd.argoproj.io/application-set-refresh", "true")),
            () => None,
        }
    }

    pub(crate) fn is_image_updater(&self) -> bool {
        self.is(IMAGE_UPDATER)
    }

    pub(crate) fn is_of_flux(&self) -> bool {
        self.group().ends_with(".toolkit.fluxcd.io")
    }

    pub(crate) fn is_of_image_automation(&self) -> bool {
        self.group() == FLUX_IMAGES
    }

    pub(crate) fn is_automation(&self) -> bool {
        self.is_of_image_automation() && self.name == AUTOMATION
    }

    /// Whether it is an `ImagePolicy` or an `ImageRepository`, which is only read for an automation.
    pub(crate) fn serves_automations(&self) -> bool {
        self.is_of_image_automation() && !self.is_automation()
    }

    /// Whether its objects hold rules for others, and get a status.
    pub(crate) fn is_rule(&self) -> bool {
        self.is(IMAGE_RULE) || self.is(IMAGE_UPDATER)
    }

    fn is(&self, (api_version, name): (&str, &str)) -> bool {
        self.api_version == api_version && self.name == name
    }
}

impl FromStr for Kind {
    type Err = InvalidKind;

    fn from_str(text: &str) -> Result<Self, InvalidKind> {
        let (api_version, name) = text.rsplit_once('/').ok_or(InvalidKind)?;
        let is_word = |part: &str| {
            !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c))
        };
        let has_version = api_version.rsplit('/').next().is_some_and(|version| version.starts_with('v'));
        let is_valid = text.split('/').all(is_word) && text.matches('/').count() <= 2 && has_version;
        match is_valid && name.starts_with(char::is_uppercase) {
            true => Ok(Self { api_version: api_version.to_owned(), name: name.to_owned() }),
            false => Err(InvalidKind),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.api_version, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_crd_serves_the_schema_that_editors_are_given() {
        let read =
            |name| std::fs::read_to_string(format!("{}/../../{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let crd: serde_json::Value = serde_yaml_ng::from_str(&read("deploy/crd.yaml")).unwrap();
        let schema: serde_json::Value = serde_json::from_str(&read("schemas/imagerule.json")).unwrap();
        let version = &crd["spec"]["versions"][0];
        let names = [&crd["spec"]["group"], &version["name"], &crd["spec"]["names"]["kind"]];
        assert_eq!(
            names.map(|name| name.as_str().unwrap()).join("/"),
            format!("{}/{}", IMAGE_RULE.0, IMAGE_RULE.1)
        );
        assert_eq!(version["schema"]["openAPIV3Schema"]["properties"]["spec"], schema["properties"]["spec"]);
    }

    #[test]
    fn a_kind_needs_its_version() {
        for good in ["apps/v1/Deployment", "v1/Pod"] {
            assert_eq!(good.parse::<Kind>().unwrap().to_string(), good);
        }
        for bad in ["Deployment", "apps/Deployment", "apps/v1/deployments", "a/b/v1/C", "/v1/Pod", "v1?/Pod"]
        {
            assert!(bad.parse::<Kind>().is_err(), "{bad}");
        }
    }
}

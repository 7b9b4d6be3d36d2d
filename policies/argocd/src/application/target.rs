//! The settings `write-back-method` and `write-back-target`.

use tagwright_guest::Code;
use tagwright_guest::{Problem, Rule, host};
use tagwright_layers::kustomize::FILE_NAMES;
use tagwright_layers::last_part;

pub(super) const SETTING: &str = "write-back-target";

/// The annotations that have the value written wherever it is set, for help texts.
pub(super) const USE_ORIGIN: &str = "`tagwright.dev/write-back-target: origin`";

/// Where the user wants updates written. Names are from the source's path, or start with `/` or `$ref`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Target {
    /// The `argocd` method.
    Application,
    /// An override file; by default the Application's own.
    Override(Option<String>),
    /// A Helm values file.
    Values(String),
    /// The kustomization in a folder.
    Kustomization(String),
    /// Whatever sets the value now.
    Origin,
}

impl Target {
    pub(super) fn of(rule: &Rule) -> Result<Self, Problem> {
        if !rule.method().is_git() {
            return Ok(Self::Application);
        }
        let text = rule.get(SETTING).unwrap_or_default();
        let (kind, name) = text.split_once(':').map_or((text, ""), |(kind, name)| (kind.trim(), name.trim()));
        Ok(match (kind, name) {
            ("", "") => Self::Override(None),
            ("origin", "") => Self::Origin,
            ("helmvalues", "") => Self::Values("values.yaml".to_owned()),
            ("helmvalues", file) => Self::Values(file.to_owned()),
            ("kustomization", name) => Self::kustomization(name),
            // Image Updater takes anything else for a file from the repository's root.
            (file, "") if file.ends_with(".yaml") || file.ends_with(".yml") => {
                let file = if file.starts_with(['/', '$']) { file.to_owned() } else { format!("/{file}") };
                match last_part(&file) {
                    name if name.starts_with(".argocd-source") => Self::Override(Some(file)),
                    name if FILE_NAMES.contains(&name) => Self::kustomization(&file),
                    _ => Self::Values(file),
                }
            }
            _ => {
                return Err(Problem::invalid_setting(SETTING, format!("`{SETTING}` cannot be `{text}`"))
                    .help("use `origin`, `helmvalues[:FILE]` or `kustomization[:DIR]`"));
            }
        })
    }

    pub(super) fn warn_if_ignored(&self, rule: &Rule) {
        if let Some(target) = rule.get(SETTING)
            && !self.is_git()
        {
            let message =
                format!("`{SETTING}: {target}` has no effect, and the Application itself is written");
            let help = "add `tagwright.dev/write-back-method: git`, or remove the target";
            host::warn(Problem::new(Code::TargetIgnored, message).help(help).setting(SETTING));
        }
    }

    pub(super) fn is_git(&self) -> bool {
        *self != Self::Application
    }

    fn kustomization(name: &str) -> Self {
        let file = Some(last_part(name)).filter(|file| FILE_NAMES.contains(file));
        Self::Kustomization(file.and_then(|file| name.strip_suffix(file)).unwrap_or(name).to_owned())
    }
}

/// A target that the Application does not read.
pub(super) fn not_read(message: String) -> Problem {
    Problem::new(Code::TargetNotRead, message).help(format!("set {USE_ORIGIN}")).setting(SETTING)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn targets_parse_as_in_image_updater() {
        for (text, want) in [
            ("", Some(Target::Override(None))),
            ("helmvalues", Some(Target::Values("values.yaml".into()))),
            ("helmvalues:$env/dev.yaml", Some(Target::Values("$env/dev.yaml".into()))),
            ("kustomization:../base/kustomization.yml", Some(Target::Kustomization("../base/".into()))),
            ("envs/dev.yaml", Some(Target::Values("/envs/dev.yaml".into()))),
            ("a/.argocd-source.yaml", Some(Target::Override(Some("/a/.argocd-source.yaml".into())))),
            ("helmvalue", None),
            ("origin:x", None),
        ] {
            let rule = Rule::new("a", "registry.example/a").with(SETTING, text);
            assert_eq!(Target::of(&rule), Ok(Target::Application), "{text}");
            assert_eq!(Target::of(&rule.with("write-back-method", "git")).ok(), want, "{text}");
        }
    }
}

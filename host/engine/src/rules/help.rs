//! Help names a setting by its annotation, which adds nothing to a rule that was written elsewhere.

use super::{image_updater, keys};

const PREFIX: &str = "tagwright.dev/";

/// Where a rule was written.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Dialect {
    #[default]
    Annotations,
    ImageRule,
    ImageUpdater,
    Flux,
    Keel,
}

impl Dialect {
    /// `own_prefix` starts the annotations of the rule's image.
    pub(super) fn translate(self, help: &str, own_prefix: &str) -> String {
        let help = match self {
            Self::Annotations => return help.to_owned(),
            Self::Flux => help.replace("`paused`", "`suspend`"),
            Self::Keel => help.replace("remove `paused`", "change `keel.sh/policy`"),
            Self::ImageRule | Self::ImageUpdater => help.to_owned(),
        };
        let help = help.replace(own_prefix, PREFIX);
        let keys: Vec<_> = help.split(PREFIX).skip(1).filter_map(leading_key).collect();
        let updater_has_all = keys.iter().all(|key| image_updater::field_for(key).is_some());
        let place = match self {
            _ if keys.is_empty() => return help,
            Self::Annotations => return help,
            Self::ImageRule => "in this image's entry of the ImageRule",
            Self::ImageUpdater if updater_has_all => "in the ImageUpdater",
            Self::ImageUpdater => "in an ImageRule, which then replaces this image of the ImageUpdater",
            Self::Flux => "in an ImageRule, which then replaces the setter comment",
            Self::Keel => "in an ImageRule, which then replaces `keel.sh/policy`",
        };
        let in_updater = self == Self::ImageUpdater && updater_has_all;
        let rename = |help: String, key: &&str| {
            let field =
                image_updater::field_for(key).filter(|_| in_updater).unwrap_or_else(|| rule_field(key));
            let annotation = [PREFIX, key].concat();
            // Switches are booleans there.
            help.replace(&format!("{annotation}: \"true\""), &format!("{field}: true")).replacen(
                &annotation,
                &field,
                1,
            )
        };
        let renamed = keys.iter().fold(help.replace("these annotations", "these fields"), rename);
        format!("{renamed} ({place})")
    }
}

fn leading_key(text: &str) -> Option<&str> {
    let key = text.split(|c: char| !c.is_ascii_alphanumeric() && !"-.".contains(c)).next()?;
    keys::is_known(key).then_some(key)
}

/// The field of an `ImageRule` that stands for a setting.
fn rule_field(key: &str) -> String {
    key.strip_prefix(keys::OPTION).map_or_else(|| keys::camel_case(key), |name| format!("options.{name}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn help_names_the_field_that_has_an_effect() {
        const FORCE: &str = "set `tagwright.dev/a.b.force-update: \"true\"`";
        for (dialect, help, want) in [
            (Dialect::Annotations, FORCE, FORCE),
            (Dialect::Flux, "remove `paused` to resume", "remove `suspend` to resume"),
            (Dialect::ImageRule, FORCE, "set `forceUpdate: true` (in this image's entry"),
            (
                Dialect::ImageUpdater,
                FORCE,
                "set `commonUpdateSettings.forceUpdate: true` (in the ImageUpdater)",
            ),
            (
                Dialect::ImageUpdater,
                "`tagwright.dev/a.b.helm.image-tag`",
                "`manifestTargets.helm.tag` (in the",
            ),
            (Dialect::ImageUpdater, "`tagwright.dev/a.b.source: x`", "`source: x` (in an ImageRule"),
            (Dialect::Flux, "`tagwright.dev/a.b.option.tie-break`", "`options.tie-break` (in an ImageRule"),
            (Dialect::Keel, "`tagwright.dev/write-back-target: origin`", "`writeBackTarget: origin` (in an"),
            (Dialect::Keel, "list it in `tagwright.dev/image-list`", "list it in `tagwright.dev/image-list`"),
        ] {
            let got = dialect.translate(help, "tagwright.dev/a.b.");
            assert!(got.starts_with(want), "{got}");
        }
    }
}

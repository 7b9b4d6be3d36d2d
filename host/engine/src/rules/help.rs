//! Wording a fix in the terms of the dialect in which a rule was written.
//!
//! Help reaches the host as text, in which a policy names a setting by its annotation. That would add nothing
//! to a rule that was written elsewhere, so each is read into a [`Fix`] that the dialect words anew.

use tagwright_syntax::settings::camel_case;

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
    /// `tagwright.yaml`, or no rule at all.
    Config,
}

/// A setting that help asks for, and the words up to the next one.
struct Fix<'a> {
    key: &'a str,
    /// Whether it is a switch that is to be turned on.
    turns_on: bool,
    rest: &'a str,
}

impl<'a> Fix<'a> {
    /// Reads what follows the prefix of an annotation. None: it names no setting.
    fn parse(text: &'a str, alias: &str) -> Option<Self> {
        let text = text.strip_prefix(alias).unwrap_or(text);
        let end = text.find(|c: char| !c.is_ascii_alphanumeric() && !"-.".contains(c)).unwrap_or(text.len());
        let (key, rest) = text.split_at(end);
        let after_true = rest.strip_prefix(": \"true\"");
        keys::is_known(key).then_some(Self {
            key,
            turns_on: after_true.is_some(),
            rest: after_true.unwrap_or(rest),
        })
    }
}

impl Dialect {
    pub(super) fn how_to_resume(self) -> &'static str {
        match self {
            Self::Annotations | Self::ImageRule | Self::ImageUpdater | Self::Config => {
                "remove `paused` to resume"
            }
            Self::Flux => "remove `suspend` to resume",
            Self::Keel => "change `keel.sh/policy` to resume",
        }
    }

    /// `own_prefix` starts the annotations of the rule's image.
    pub(super) fn reword(self, help: &str, own_prefix: &str) -> String {
        let alias = own_prefix.strip_prefix(PREFIX).unwrap_or_default();
        let mut pieces = help.split(PREFIX);
        let mut worded = pieces.next().unwrap_or_default().to_owned();
        let pieces: Vec<_> = pieces.map(|text| Fix::parse(text, alias).ok_or(text)).collect();
        let fixes = || pieces.iter().flatten();
        let in_updater =
            self == Self::ImageUpdater && fixes().all(|fix| image_updater::field_for(fix.key).is_some());
        let place = match self {
            _ if fixes().next().is_none() => return help.to_owned(),
            Self::Annotations => return help.to_owned(),
            Self::ImageRule => "in this image's entry of the ImageRule",
            Self::Config => "in a rule of tagwright.yaml",
            Self::ImageUpdater if in_updater => "in the ImageUpdater",
            Self::ImageUpdater => "in an ImageRule, which then replaces this image of the ImageUpdater",
            Self::Flux => "in an ImageRule, which then replaces the setter comment",
            Self::Keel => "in an ImageRule, which then replaces `keel.sh/policy`",
        };
        for piece in pieces {
            match piece {
                Ok(Fix { key, turns_on, rest }) => {
                    let field = if in_updater { image_updater::field_for(key) } else { None };
                    worded += &field.unwrap_or_else(|| rule_field(key));
                    // Switches are booleans there.
                    worded.extend([if turns_on { ": true" } else { "" }, rest]);
                }
                Err(text) => worded.extend([PREFIX, text]),
            }
        }
        format!("{worded} ({place})")
    }
}

/// The field of an `ImageRule` that stands for a setting.
fn rule_field(key: &str) -> String {
    key.strip_prefix(keys::OPTION).map_or_else(|| camel_case(key), |name| format!("options.{name}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn help_names_the_field_that_has_an_effect() {
        const FORCE: &str = "set `tagwright.dev/a.b.force-update: \"true\"`";
        for (dialect, help, want) in [
            (Dialect::Annotations, FORCE, FORCE),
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
            let got = dialect.reword(help, "tagwright.dev/a.b.");
            assert!(got.starts_with(want), "{got}");
        }
    }
}

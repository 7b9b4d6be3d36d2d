//! One configured image.

use std::fmt::Display;
use std::str::FromStr;

use tagwright_syntax::write_back::{Branches, Method};

use crate::Problem;
use crate::bindings::types as wit;

/// One configured image and its settings.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    alias: String,
    image: String,
    settings: Vec<(String, String)>,
}

impl Rule {
    /// A rule with no settings, for tests. `image` is a normalised name.
    pub fn new(alias: &str, image: &str) -> Self {
        Self { alias: alias.to_owned(), image: image.to_owned(), settings: Vec::new() }
    }

    /// Sets a setting.
    #[must_use]
    pub fn with(mut self, key: &str, value: &str) -> Self {
        self.settings.retain(|(other, _)| other != key);
        self.settings.push((key.to_owned(), value.to_owned()));
        self
    }

    /// What the user calls the image.
    pub fn alias(&self) -> &str {
        &self.alias
    }

    /// The normalised name, with no tag: `docker.io/library/redis`.
    pub fn image(&self) -> &str {
        &self.image
    }

    /// The name as the user spelled it: `redis`.
    pub fn image_as_written(&self) -> &str {
        self.get("image-as-written").unwrap_or(&self.image)
    }

    /// A setting by its annotation key: `constraint`, `option.layout`.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.settings.iter().find(|(other, _)| other == key).map(|(_, value)| value.as_str())
    }

    /// Whether a switch is on.
    pub fn is_on(&self, key: &str) -> bool {
        self.get(key) == Some("true")
    }

    /// The value of `write-back-method`, which the host has checked.
    pub fn method(&self) -> Method {
        self.get("write-back-method").and_then(Method::parse).unwrap_or_default()
    }

    /// The value of `git-branch`.
    pub fn branches(&self) -> Branches<'_> {
        Branches::parse(self.get("git-branch"))
    }

    /// A setting as a type. A value that does not parse is an `invalid-rule`.
    pub fn parse<T: FromStr<Err: Display>>(&self, key: &str) -> Result<Option<T>, Problem> {
        let parse = |value: &str| {
            value
                .parse()
                .map_err(|why| Problem::invalid_setting(key, format!("`{key}` cannot be `{value}`: {why}")))
        };
        self.get(key).map(parse).transpose()
    }

    /// The annotation that sets `key` for this image alone, for help texts.
    pub fn annotation(&self, key: &str) -> String {
        format!("tagwright.dev/{}.{key}", self.alias.replace('/', "_"))
    }
}

impl From<wit::Rule> for Rule {
    fn from(wit::Rule { alias, image, settings }: wit::Rule) -> Self {
        Self { alias, image, settings }
    }
}

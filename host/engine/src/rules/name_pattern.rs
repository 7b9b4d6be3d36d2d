//! A name or a glob that selects images or charts.

use tagwright_syntax::chart;
use tagwright_syntax::glob::{Glob, InvalidGlob};

#[derive(Clone, Debug)]
pub(crate) struct NamePattern {
    glob: Glob,
    /// Without a `/`, it is about a name's last part.
    is_short: bool,
}

impl NamePattern {
    pub(crate) fn new(text: &str) -> Result<Self, InvalidGlob> {
        let text = if Self::has_wildcard(text) { None } else { chart::name(text, "") }
            .unwrap_or_else(|| text.trim_start_matches("oci://").to_owned());
        Ok(Self { glob: Glob::new(&text)?, is_short: !text.contains('/') })
    }

    /// An IPv6 host's brackets are none.
    pub(crate) fn has_wildcard(text: &str) -> bool {
        text.contains(['*', '?']) || text.rfind('[').is_some_and(|at| at > 0)
    }

    /// `name` is normalised. Docker Hub's images also go by their names without it.
    pub(crate) fn matches(&self, name: &str) -> bool {
        match self.is_short {
            true => self.glob.matches(last_part(name)),
            false => [Some(name), name.strip_prefix("docker.io/")]
                .into_iter()
                .flatten()
                .any(|it| self.glob.matches(it)),
        }
    }
}

/// What an image or chart goes by, if it is given no alias.
pub(super) fn last_part(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_takes_the_spellings_that_users_know() {
        let matches = |pattern, name| NamePattern::new(pattern).unwrap().matches(name);
        assert!(matches("registry.example/shop/*", "registry.example/shop/api"));
        assert!(!matches("registry.example/shop/*", "registry.example/shop/old/api"));
        assert!(matches("registry.example/**", "registry.example/shop/old/api"));
        assert!(matches("bitnami/*", "docker.io/bitnami/redis"));
        assert!(!matches("bitnami/*", "registry.example/bitnami/redis"));
        assert!(matches("queue", "https://charts.example/queue"));
        assert!(matches("https://Charts.example/queue/", "https://charts.example/queue"));
        assert!(matches("oci://registry.example/charts/*", "registry.example/charts/oven"));
    }
}

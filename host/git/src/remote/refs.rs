//! A repository's branches and tags, and what a revision means among them.

use std::collections::HashMap;

use tagwright_guest::strategy::{Constraint, TagVersion};

/// What `git ls-remote --symref` said.
pub(crate) struct Refs {
    /// By full name.
    objects: HashMap<String, String>,
    /// The full name that HEAD stands for.
    default: Option<String>,
}

/// A revision as the repository knows it.
#[derive(Clone, Debug)]
pub(crate) struct Revision {
    /// A full name, or the id of a commit.
    pub(crate) name: String,
    pub(crate) object: String,
}

impl Revision {
    pub(crate) fn branch(&self) -> Option<&str> {
        self.name.strip_prefix("refs/heads/")
    }

    pub(crate) fn is_abbreviated(&self) -> bool {
        !is_object_id(&self.object)
    }

    /// One spelling, whatever the manifest's was.
    pub(crate) fn label(&self) -> &str {
        self.branch().unwrap_or(&self.name)
    }
}

impl Refs {
    pub(crate) fn parse(listing: &str) -> Self {
        let (mut objects, mut default) = (HashMap::new(), None);
        for (value, name) in listing.lines().filter_map(|line| line.split_once('\t')) {
            match value.strip_prefix("ref: ") {
                Some(target) if name == "HEAD" => default = Some(target.to_owned()),
                None if is_object_id(value) && is_ref_name(name) => {
                    objects.insert(name.to_owned(), value.to_owned());
                }
                _ => {}
            }
        }
        Self { objects, default }
    }

    pub(crate) fn branches(&self) -> impl Iterator<Item = &str> {
        self.objects.keys().filter_map(|name| name.strip_prefix("refs/heads/"))
    }

    pub(crate) fn branch(&self, name: &str) -> Option<Revision> {
        self.named(&format!("refs/heads/{name}"))
    }

    /// Only what the repository listed, or an id, ever reaches git.
    pub(crate) fn resolve(&self, revision: &str) -> Option<Revision> {
        match revision {
            "" | "HEAD" => self.named(self.default.as_deref().unwrap_or("HEAD")),
            id if is_object_id(id) => Some(Revision { name: id.to_lowercase(), object: id.to_lowercase() }),
            name => {
                let listed = ["refs/heads/", "refs/tags/", ""]
                    .iter()
                    .find_map(|kind| self.named(&format!("{kind}{name}")));
                let short = || {
                    is_short_id(name)
                        .then(|| Revision { name: name.to_lowercase(), object: name.to_lowercase() })
                };
                listed.or_else(short).or_else(|| self.highest_tag(name))
            }
        }
    }

    /// Argo CD takes any other revision for a range of versions.
    fn highest_tag(&self, range: &str) -> Option<Revision> {
        let range = Constraint::parse(range).ok()?;
        let tags = self
            .objects
            .keys()
            .filter_map(|name| Some((TagVersion::parse(name.strip_prefix("refs/tags/")?)?, name)));
        self.named(tags.filter(|(version, _)| range.admits(version)).max()?.1)
    }

    fn named(&self, name: &str) -> Option<Revision> {
        Some(Revision { name: name.to_owned(), object: self.objects.get(name)?.clone() })
    }
}

fn is_object_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_short_id(text: &str) -> bool {
    (7..40).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_ref_name(name: &str) -> bool {
    name == "HEAD" || (name.starts_with("refs/") && is_branch_name(name))
}

/// The rules of `git check-ref-format --branch`.
pub(crate) fn is_branch_name(name: &str) -> bool {
    let is_part = |part: &str| !part.is_empty() && !part.starts_with('.') && !part.ends_with(".lock");
    name.split('/').all(is_part)
        && !name.contains(|c: char| c.is_control() || " ~^:?*[\\".contains(c))
        && !["..", "@{"].iter().any(|bad| name.contains(bad))
        && !["@", "HEAD"].contains(&name)
        && !name.starts_with('-')
        && !name.ends_with('.')
}

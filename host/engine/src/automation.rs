//! What Flux's `ImageUpdateAutomation` says about a commit.

use std::collections::BTreeMap;

use crate::ResourceId;

/// How an update is to be committed. Its branches are in the setting `git-branch`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Automation {
    /// The resource that says so.
    pub id: ResourceId,
    /// May be empty.
    pub author_name: String,
    /// May be empty.
    pub author_email: String,
    /// A Go template with Flux's variables. None: Flux's default message.
    pub message_template: Option<String>,
    /// Its `.Values`.
    pub message_values: BTreeMap<String, String>,
    /// Whether the commit must be signed.
    pub signs: bool,
    /// A field that asks for a kind of push which tagwright does not make.
    pub unsupported: Option<String>,
}

//! Other resources than the subject, within its grant.

use serde_json::Value;

use crate::Problem;
#[cfg(target_arch = "wasm32")]
use crate::bindings::gate::tagwright::policy::resources as imports;
use crate::bindings::gate::tagwright::policy::resources as wit;
#[cfg(not(target_arch = "wasm32"))]
use crate::testing::gate as imports;

pub use wit::Configured;

/// A resource that was found.
#[derive(Clone, Debug)]
pub struct Resource {
    id: u32,
    /// With its status, if it has one.
    pub json: Value,
}

/// The resources of any kind with a name. No namespace means the subject's.
pub fn find(namespace: Option<&str>, name: &str) -> Vec<Resource> {
    let resource =
        |wit::Found { id, json }| Resource { id, json: serde_json::from_str(&json).unwrap_or_default() };
    imports::find(namespace, name).into_iter().map(resource).collect()
}

impl Resource {
    /// The versions of the rule's image or chart that its manifest and files hold. Commit times cost a run of git.
    pub fn versions(&self, with_commit_times: bool) -> Result<Vec<Configured>, Problem> {
        imports::versions(self.id, with_commit_times).map_err(Into::into)
    }
}

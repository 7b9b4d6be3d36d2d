//! The bodies of requests and answers. Their comments are their descriptions in the OpenAPI document.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tagwright::{Plan, PolicyInfo};
use utoipa::ToSchema;

use super::files::{Paths, Texts};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct PlanRequest {
    /// Resources as objects, and YAML texts. In the answer, the object at index N is document N of the file
    /// `documents`, and the text at index N is the file `documents/N`.
    #[schema(value_type = Vec<shapes::Document>)]
    pub(super) documents: Vec<Value>,
    #[schema(value_type = Option<shapes::Tags>)]
    pub(super) tags: Option<Map<String, Value>>,
    /// Texts by their repository's URL, then by path. To read a path that is not given fails the images that
    /// depend on it, unless `complete` or `absent` covers it.
    #[schema(value_type = Option<BTreeMap<String, BTreeMap<String, String>>>)]
    pub(super) files: Option<Texts>,
    /// By a repository of `files`, the folders of which every file is given. The empty path is its root.
    #[schema(value_type = Option<BTreeMap<String, Vec<String>>>)]
    pub(super) complete: Option<Paths>,
    /// By a repository of `files`, the paths at which there is neither a file nor a folder.
    #[schema(value_type = Option<BTreeMap<String, Vec<String>>>)]
    pub(super) absent: Option<Paths>,
    pub(super) delivery: Option<Delivery>,
    /// Where Argo CD runs.
    pub(super) argocd_namespace: Option<String>,
    /// The time of the run, as in RFC 3339. The default is the present.
    pub(super) now: Option<String>,
    /// Adds `places` to each update.
    #[serde(default)]
    pub(super) explain: bool,
    /// Adds `mergePatch` to each patch.
    #[serde(default)]
    pub(super) merge_patches: bool,
}

/// Whether the documents are files, which is the default, or live objects.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub(super) enum Delivery {
    Files,
    Cluster,
}

/// serde would also take `{"files": null}`, and its error would not name the field.
impl TryFrom<String> for Delivery {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, &'static str> {
        match text.as_str() {
            "files" => Ok(Self::Files),
            "cluster" => Ok(Self::Cluster),
            _ => Err("delivery is `files` or `cluster`"),
        }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SelectRequest {
    /// `IMAGE[:CONSTRAINT]`, as in an image list.
    pub(super) image: String,
    /// The tag in use, perhaps with `@DIGEST`.
    pub(super) current: Option<String>,
    /// The default is `auto`.
    pub(super) strategy: Option<String>,
    /// By annotation key, without prefix or alias.
    pub(super) settings: Option<BTreeMap<String, String>>,
    #[schema(value_type = Option<shapes::Tags>)]
    pub(super) tags: Option<Map<String, Value>>,
    /// The time of the run, as in RFC 3339. The default is the present.
    pub(super) now: Option<String>,
    /// Adds `rejected`.
    #[serde(default)]
    pub(super) explain: bool,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct PlanWithFiles {
    #[serde(flatten)]
    pub(crate) plan: Plan,
    pub(super) files: Vec<File>,
}

/// A text or a repository's file after the changes, with every other byte kept.
#[derive(Serialize, ToSchema)]
pub(super) struct File {
    /// What patches and diagnostics call it.
    pub(super) name: String,
    /// Its key in the request's files.
    #[schema(required)]
    pub(super) repository: Option<String>,
    /// Only for a file that a parent process gave, so never from the service.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(ignore)]
    pub(super) branch: Option<String>,
    #[schema(required)]
    pub(super) path: Option<String>,
    pub(super) text: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PolicyList {
    pub(super) api_version: &'static str,
    pub(super) kind: &'static str,
    pub(super) policies: Vec<PolicyInfo>,
}

#[expect(dead_code, reason = "they describe values that are read elsewhere, with better errors than serde's")]
mod shapes {
    use std::collections::BTreeMap;

    use serde_json::Value;
    use utoipa::ToSchema;

    #[derive(serde::Serialize, ToSchema)]
    #[serde(untagged)]
    pub(super) enum Document {
        Object(BTreeMap<String, Value>),
        Text(String),
    }

    /// Tags by repository, as in a tags file. With this, no registry is asked.
    #[derive(serde::Serialize, ToSchema)]
    pub(super) struct Tags(BTreeMap<String, Option<Vec<Tag>>>);

    #[derive(serde::Serialize, ToSchema)]
    #[serde(untagged)]
    pub(super) enum Tag {
        Name(Scalar),
        Detailed {
            tag: Scalar,
            /// The other details count only with this.
            digest: Option<String>,
            /// The build time, as in RFC 3339.
            created: Option<String>,
            /// As `linux/amd64`.
            platforms: Option<Vec<String>>,
            labels: Option<BTreeMap<String, Scalar>>,
            annotations: Option<BTreeMap<String, Scalar>>,
        },
    }

    /// Text. A number with a fraction must be quoted, since 1.10 is not 1.1.
    #[derive(serde::Serialize, ToSchema)]
    #[serde(untagged)]
    pub(super) enum Scalar {
        Text(String),
        Number(i128),
        Switch(bool),
    }
}

//! The bodies of requests and answers. Their comments are their descriptions in the OpenAPI document.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tagwright::{Plan, PolicyInfo};
use utoipa::ToSchema;

use super::files::Given;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct PlanRequest {
    /// Resources as objects, and YAML texts. In the answer, the object at index N is document N of the file
    /// `documents`, and the text at index N is the file `documents/N`.
    #[schema(value_type = Vec<shapes::Document>)]
    pub(super) documents: Vec<Value>,
    #[schema(value_type = Option<shapes::Tags>)]
    pub(super) tags: Option<Map<String, Value>>,
    /// Texts by their repository's URL, then by path. A path that is not given does not exist.
    #[schema(value_type = Option<BTreeMap<String, BTreeMap<String, String>>>)]
    pub(super) files: Option<Given>,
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
pub(super) struct SelectRequest {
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
pub(super) struct PlanWithFiles<'a> {
    #[serde(flatten)]
    pub(super) plan: &'a Plan,
    pub(super) files: Vec<File<'a>>,
}

/// A text or a repository's file after the changes, with every other byte kept.
#[derive(Serialize, ToSchema)]
pub(super) struct File<'a> {
    /// What patches and diagnostics call it.
    pub(super) name: &'a str,
    /// Its key in the request's files.
    #[schema(required)]
    pub(super) repository: Option<&'a str>,
    #[schema(required)]
    pub(super) path: Option<&'a str>,
    pub(super) text: &'a str,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct PolicyList {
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

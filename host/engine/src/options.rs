//! What may differ from run to run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use tagwright_facts::Failure;
use tagwright_syntax::settings::Key;
use tagwright_syntax::{Code, is_digest, is_tag};

use crate::{Config, UpdateId};

/// The settings of one run. Start from [`Options::default`] and assign fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The time of the run, for `min-age` and for policies. The default is the present.
    pub now: Timestamp,
    /// Where Argo CD runs, which decides an override file's name. The default is `argocd`.
    pub argocd_namespace: String,
    /// What the inputs are.
    pub delivery: Delivery,
    /// Whether to report the layers of each image, or why each tag lost a selection.
    pub explain: bool,
    /// Whether each patch is also given as a JSON merge patch.
    pub merge_patches: bool,
    /// Whether a manifest's `pull-secret` may be `env:` or `ext:`, which read the environment of
    /// this process and run programs.
    pub allow_local_credentials: bool,
    /// The grant that the whole run is under. None: each resource is under the grant of its namespace
    /// or project if the engine has grants, and is the operator's own if it has not.
    pub tenant: Option<String>,
    /// Whether the caller opens a pull request for each update that has the setting `pull-request`.
    /// If it does not, a plan refuses those, since writing them would skip a review.
    pub pull_requests: bool,
    /// If set, only these images are changed and reported. The others must keep their values, so a
    /// change to one that they share is refused.
    pub only: Option<BTreeSet<UpdateId>>,
    /// If set, the same goes for all images but those of the inputs with these names.
    pub only_inputs: Option<BTreeSet<String>>,
    /// The name of an input that is Flux's `ImageUpdateAutomation`, and the only one. The YAML files that it covers
    /// are then read from its `GitRepository`, and their setter comments count as that input's rules.
    pub automation: Option<String>,
    /// Images that are refused or failed for a reason of the caller's.
    pub withheld: BTreeMap<UpdateId, Failure>,
    /// Whether every image and chart whose version the inputs set is updated, and not only those with a rule.
    pub all: bool,
    /// The rules of a `tagwright.yaml`.
    pub config: Option<Arc<Config>>,
    /// Files and folders in which nothing is discovered, even if a source reads them. Those that are
    /// [stored](crate::Input::stored_as) in a checkout are named from its root.
    pub excluded: Vec<String>,
    /// Whether each chosen image is inspected for its [`link`](crate::Update::link), which takes requests.
    pub links: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            now: Timestamp::now(),
            argocd_namespace: "argocd".to_owned(),
            delivery: Delivery::Files,
            explain: false,
            merge_patches: false,
            allow_local_credentials: false,
            tenant: None,
            pull_requests: false,
            only: None,
            only_inputs: None,
            automation: None,
            withheld: BTreeMap::new(),
            all: false,
            config: None,
            excluded: Vec::new(),
            links: false,
        }
    }
}

/// What the inputs are, and so where their patches go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delivery {
    /// Files, which will be edited.
    Files,
    /// Live objects, which something else may own and put back.
    Cluster,
}

/// One image to choose a tag for, outside any manifest.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Query {
    /// `IMAGE[:CONSTRAINT]`, as in an image list.
    pub image: String,
    /// The tag in use, perhaps with `@digest`.
    pub current: Option<String>,
    /// By annotation key, without prefix or alias: `update-strategy`, `option.layout`.
    pub settings: Vec<(String, String)>,
}

impl Query {
    /// An image with no current tag and no settings.
    pub fn new(image: impl Into<String>) -> Self {
        Self { image: image.into(), current: None, settings: Vec::new() }
    }

    /// The question as a user asked it. An empty `current` is unknown, and `strategy` wins over the setting.
    pub fn checked(
        image: String,
        current: Option<&str>,
        strategy: Option<&str>,
        settings: impl IntoIterator<Item = (String, String)>,
    ) -> Result<Self, Failure> {
        let current = current.map(str::trim);
        // Anything else would have no rank, and so would let a downgrade through.
        if !current.is_none_or(is_version) {
            let message = "give the current tag without the image's name: `1.2.0`, `1.2.0@sha256:…`";
            return Err(Failure::lasting(Code::InvalidRule, message));
        }
        let strategy = strategy.map(|name| (Key::UpdateStrategy.name().to_owned(), name.to_owned()));
        Ok(Self {
            image,
            current: current.map(str::to_owned),
            settings: settings.into_iter().chain(strategy).collect(),
        })
    }
}

fn is_version(text: &str) -> bool {
    let (tag, digest) = text.split_once('@').map_or((text, None), |(tag, digest)| (tag, Some(digest)));
    (tag.is_empty() || is_tag(tag)) && digest.is_none_or(is_digest)
}

//! A run of Helm or kustomize, with all that it may read.

use std::collections::BTreeMap;
use std::sync::Arc;

use tagwright_syntax::glob::Glob;
use tagwright_syntax::repository::is_url_among;

use crate::Blob;

/// What to render. Two equal ones give the same images, as long as their charts stay the same.
///
/// Every name in it is from the root of `files`, separated by `/`, and without `.` or `..`. All of it
/// may be a tenant's choice, the files' contents included.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Render {
    /// The program, and how it is called.
    pub tool: Tool,
    /// The folder of the chart or kustomization. A package is unpacked there, below any of `files`.
    pub folder: String,
    /// All that the program may read, apart from the charts that are pulled for it.
    pub files: BTreeMap<String, Blob>,
    /// The cluster that charts are told of.
    pub cluster: Cluster,
    /// Who asks.
    pub requester: Requester,
}

impl Render {
    /// A folder with no files yet, for the operator.
    pub fn new(tool: Tool, folder: impl Into<String>) -> Self {
        let (cluster, requester) = Default::default();
        Self { tool, folder: folder.into(), files: BTreeMap::new(), cluster, requester }
    }
}

/// The program that renders.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Tool {
    /// `helm template`.
    Helm(Helm),
    /// `kustomize build`.
    Kustomize(Kustomize),
}

/// The arguments of `helm template`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Helm {
    /// The chart to pull. None: the chart is among the files.
    pub package: Option<Package>,
    /// The release's name.
    pub release: String,
    /// The release's namespace. Empty: Helm's default.
    pub namespace: String,
    /// Lowest first.
    pub values: Vec<ValuesFile>,
    /// In the order in which they are passed.
    pub parameters: Vec<Parameter>,
    /// Whether `values.schema.json` is passed over.
    pub skips_schema: bool,
    /// Kustomizations as JSON, without `resources`. Each is built on what the one before it gave.
    pub post_renderers: Vec<String>,
    /// Whether the answer is to have [`Rendered::charts`].
    pub describes_charts: bool,
}

/// A chart in a Helm repository or an OCI registry.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Package {
    /// `https://…` or `oci://…`. A URL without a scheme is a registry's, as in Argo CD.
    pub repository: String,
    /// The chart's name. Empty: the `oci://` URL ends in it.
    pub name: String,
    /// A version, a range or, in a registry, a digest. Empty: the highest version.
    pub version: String,
    /// The Secret with the login, as `NAMESPACE/NAME`. It is within the grant.
    pub secret: Option<String>,
}

impl Package {
    /// A chart that needs no Secret of its own.
    pub fn new(repository: impl Into<String>, name: impl Into<String>, version: impl Into<String>) -> Self {
        Self { repository: repository.into(), name: name.into(), version: version.into(), secret: None }
    }
}

/// One `--values`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ValuesFile {
    /// Among the files, or in the unpacked package.
    pub name: String,
    /// Whether it is left out if it does not exist.
    pub is_optional: bool,
}

/// One value on Helm's command line.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Parameter {
    /// The argument of `--set`, as `KEY=VALUE`.
    Typed(String),
    /// The argument of `--set-string`.
    Text(String),
    /// `--set-file`: a key, and the name of the file.
    File(String, String),
}

/// What happens before and in `kustomize build`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Kustomize {
    /// For each run of `kustomize edit` in the folder, the arguments after `edit`.
    pub edits: Vec<Vec<String>>,
    /// Whether a kustomization may name files outside its own folder, as Flux allows.
    pub reads_outside_root: bool,
}

/// What a chart learns of the cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Cluster {
    /// As `1.33.0`. Empty: the provider's choice.
    pub kube_version: String,
    /// Beyond those that Helm knows. Empty: the provider's choice.
    pub api_versions: Vec<String>,
}

/// Whose logins a render may use, and where it may pull charts from. The default is the operator.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Requester {
    /// The grant that asks. Answers must not be shared between grants. None: the operator.
    pub grant: Option<String>,
    /// The grant's `repositories`. None allows any.
    pub repositories: Option<Vec<Glob>>,
    /// The Argo CD project that asks. A secret of another project must not be used.
    pub project: Option<String>,
}

impl Requester {
    /// Whether the grant allows a chart repository. Ask this for every dependency too.
    pub fn may_pull_from(&self, url: &str) -> bool {
        let url = if url.contains("://") { url.to_owned() } else { format!("oci://{url}") };
        self.repositories.as_ref().is_none_or(|allowed| is_url_among(allowed, &url))
    }
}

/// What a program rendered.
///
/// Two lasting failures may stand in its place. [`Code::RenderBroken`](crate::Code::RenderBroken): the program
/// ran and said no, in its own words. [`Code::RenderUnavailable`](crate::Code::RenderUnavailable): a program
/// or a chart is lacking, which holds for every render of that package by the same requester.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rendered {
    /// The resources, as YAML documents. Secrets and CustomResourceDefinitions may be left out.
    pub manifests: Arc<str>,
    /// For Helm, the values that the chart's templates saw, as JSON, with every subchart's defaults.
    pub values: Option<Arc<str>>,
    /// If they were asked for, the charts that were pulled or vendored, each before its own dependencies.
    pub charts: Vec<ChartFacts>,
}

/// What a chart says of itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChartFacts {
    /// Its name.
    pub name: String,
    /// The keys under which its values stand. Empty for the chart that is rendered.
    pub key: Vec<String>,
    /// Its `values.yaml`, as JSON.
    pub defaults: Arc<str>,
    /// The first of its `sources`, or else its `home`.
    pub link: Option<String>,
}

impl Rendered {
    /// Manifests, and the values that gave them.
    pub fn new(manifests: impl Into<Arc<str>>, values: Option<Arc<str>>) -> Self {
        Self { manifests: manifests.into(), values, charts: Vec::new() }
    }
}

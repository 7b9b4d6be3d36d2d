//! What the operator lets each tenant do.

mod chart_edits;
mod edits;
mod file;
mod policies;
mod tenant;
mod text_edits;
mod usage;
mod words;

use std::sync::Arc;

use serde_json::Value;
use tagwright_facts::Signer;
use tagwright_syntax::glob::Glob;

pub(crate) use self::chart_edits::check_chart_edits;
pub(crate) use self::edits::check_edits;
use self::policies::OwnPolicies;
pub use self::policies::{GrantedPolicy, PolicyRequest};
pub(crate) use self::tenant::Tenant;
pub(crate) use self::usage::Usage;
use crate::documents::{Library, Resource};
use crate::{InputError, Limits, Options};

/// The operator's grants, which bind built-in policies too.
///
/// The default has no grants file behind it: each namespace is a tenant that may use the built-in
/// policies, any registry and repository, and its own secrets.
#[derive(Clone, Debug, Default)]
pub struct Grants {
    named: Vec<Arc<Grant>>,
    /// For a namespace that no grant covers.
    fallback: Arc<Grant>,
    /// Who must have signed every policy of every tenant.
    signer: Option<Signer>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Grant {
    pub(crate) name: String,
    namespaces: Vec<Glob>,
    projects: Vec<Glob>,
    /// Whether its resources are the operator's own, and so bound by nothing.
    is_trusted: bool,
    pub(crate) policies: Vec<GrantedPolicy>,
    /// None: its tenant may bring none.
    own_policies: Option<OwnPolicies>,
    /// None allows any.
    registries: Option<Vec<Glob>>,
    repositories: Option<Vec<Glob>>,
    files: Option<Vec<Glob>>,
    pointers: Vec<Glob>,
    credentials: Vec<Glob>,
    /// Others' resources that its gates may read, as `NAMESPACE/NAME`.
    resources: Vec<Glob>,
    /// The settings of the gates that every image must pass, beside its own.
    pub(crate) required: Vec<(String, String)>,
    /// None: the engine's.
    pub(crate) limits: Option<Limits>,
}

impl Grants {
    /// Parses a grants file. `name` is for errors.
    pub fn parse(name: &str, text: &str) -> Result<Self, InputError> {
        let named = file::parse(name, text)?.into_iter().map(Arc::new).collect();
        Ok(Self { named, fallback: Arc::new(Grant::named("")), signer: None })
    }

    /// Requires this signature of every tenant's policy, beside any that its grant asks for.
    #[must_use]
    pub fn with_policy_signer(self, signer: Signer) -> Self {
        Self { signer: Some(signer), ..self }
    }

    /// Whether a grant has this name, for [`Options::tenant`].
    pub fn contains(&self, name: &str) -> bool {
        self.named.iter().any(|grant| grant.name == name)
    }

    /// Whether the grant with this name lists this AppProject.
    pub fn is_for_project(&self, name: &str, project: &str) -> bool {
        self.named.iter().any(|grant| grant.name == name && any(&grant.projects, project))
    }

    /// The components that the grants name.
    pub fn policies(&self) -> impl Iterator<Item = GrantedPolicy> {
        let listed = self.named.iter().flat_map(|grant| &grant.policies);
        listed.map(|policy| policy.clone().signed_by(self.signer.as_ref()))
    }
}

impl Grant {
    /// The safe defaults.
    fn named(name: &str) -> Self {
        Self { name: name.to_owned(), repositories: Some(Vec::new()), ..Self::default() }
    }

    /// What its tenant is called in a namespace.
    fn tenant_id(&self, namespace: &str) -> String {
        if self.name.is_empty() { format!("namespace:{namespace}") } else { self.name.clone() }
    }

    /// A resource names its own project, so that counts only where the operator says who may write one.
    fn covers(&self, namespace: &str, project: Option<&str>, options: &Options) -> bool {
        let in_project = project.is_some_and(|project| any(&self.projects, project));
        match (self.namespaces.is_empty(), self.projects.is_empty()) {
            (true, _) => in_project && namespace == options.argocd_namespace,
            (false, no_projects) => any(&self.namespaces, namespace) && (no_projects || in_project),
        }
    }
}

/// Who a resource belongs to. None: the operator.
pub(crate) fn tenant_of(
    grants: Option<&Grants>,
    options: &Options,
    resource: Option<(&Library, &Resource)>,
) -> Option<Arc<Tenant>> {
    let written = resource.and_then(|(_, resource)| resource.metadata.id.namespace.as_deref());
    let namespace = written.unwrap_or(&options.argocd_namespace);
    let grant = match (&options.tenant, grants) {
        (None, None) => return None,
        (None, Some(grants)) => {
            let project = resource.and_then(|(library, resource)| project(library, resource));
            let covering =
                grants.named.iter().find(|grant| grant.covers(namespace, project.as_deref(), options));
            Arc::clone(covering.unwrap_or(&grants.fallback))
        }
        // A name that no grant has is still a tenant's, and never the operator's.
        (Some(name), grants) => {
            let named = grants.and_then(|grants| grants.named.iter().find(|grant| grant.name == *name));
            named.cloned().unwrap_or_else(|| Arc::new(Grant::named(name)))
        }
    };
    // The secrets beside a project's Applications are Argo CD's, and a caller can claim any namespace.
    let owns_namespace =
        grant.projects.is_empty() && (options.tenant.is_none() || any(&grant.namespaces, namespace));
    let is_home = namespace == options.argocd_namespace;
    (!grant.is_trusted).then(|| Arc::new(Tenant::new(grant, namespace, owns_namespace, is_home)))
}

fn project(library: &Library, resource: &Resource) -> Option<String> {
    let source = library.source(&resource.location.document.file)?;
    let document = source.document(resource.location.document.index)?;
    let at = |pointer| match document.get(&resource.location.descend(pointer).pointer, &[]).ok()??.value {
        Value::String(project) => Some(project),
        _ => None,
    };
    // Only the field that Argo CD enforces counts.
    match resource.metadata.id.group_kind().as_str() {
        "argoproj.io/Application" => at("/spec/project"),
        "argoproj.io/ApplicationSet" => at("/spec/template/spec/project"),
        _ => None,
    }
}

fn any(globs: &[Glob], name: &str) -> bool {
    globs.iter().any(|glob| glob.matches(name))
}

//! The entry point.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use tagwright_facts::Provider;

use crate::catalog::{Catalog, Supply};
use crate::inspect::Observers;
use crate::run::{Mode, Run};
use crate::sandbox::{Compiler, Limits, Memo, Runtime, digest_of};
use crate::{Check, Grants, Input, Inventory, Options, Plan, PolicySource, Query, Selection, select};

/// The policies and their sandbox. Build one and share it: it is cheap to clone, and each policy is
/// compiled once, when it is first used.
#[derive(Clone)]
pub struct Engine {
    pub(crate) catalog: Arc<Catalog>,
}

/// Configures an [`Engine`].
#[derive(Default)]
#[must_use]
pub struct Builder {
    cache_dir: Option<PathBuf>,
    limits: Limits,
    operator_limits: Option<Limits>,
    policies: Vec<(String, Vec<u8>)>,
    grants: Option<Grants>,
    supply: Supply,
    memo: Option<Memo>,
    pub(crate) observers: Observers,
}

/// Why there can be no engine.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// This machine cannot run the sandbox.
    #[error("cannot start the sandbox: {0}")]
    Sandbox(String),
    /// A policy's name cannot be used.
    #[error(
        "cannot name a policy `{0}`: each needs its own name of lower-case letters, digits and `-`, and a tenant's cannot be a built-in's"
    )]
    PolicyName(String),
    /// A grant names a policy that the engine cannot run.
    #[error(
        "the policy `{policy}` of the grant `{grant}` needs a component with its digest or a source, and a compiler"
    )]
    GrantedPolicy {
        /// The grant's name.
        grant: String,
        /// The policy's name.
        policy: String,
    },
}

impl Builder {
    /// Keeps compiled policies in a folder, which only this user may write to. If it cannot be used,
    /// that only costs time.
    pub fn cache_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache_dir: Some(folder.into()), ..self }
    }

    /// Remembers policies' results in about this much memory, so that planning unchanged resources again
    /// runs no policy. It never changes a plan. 128 MiB is ample for 5,000 Applications.
    pub fn memo(self, bytes: usize) -> Self {
        Self { memo: Some(Memo::new(bytes)), ..self }
    }

    /// Sets what each policy call may use.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Sets other limits for the operator's own resources. Tenants keep those of [`limits`](Self::limits).
    pub fn operator_limits(self, limits: Limits) -> Self {
        Self { operator_limits: Some(limits), ..self }
    }

    /// Adds a strategy, gate or writer, in place of any built-in one of that name. A component that does
    /// not load fails the images that use it, with `policy-invalid`.
    pub fn policy(mut self, name: impl Into<String>, component: impl Into<Vec<u8>>) -> Self {
        self.policies.push((name.into(), component.into()));
        self
    }

    /// Puts every resource under a grant. Without this, all inputs are the operator's own.
    pub fn grants(mut self, grants: Grants) -> Self {
        self.grants = Some(grants);
        self
    }

    /// Supplies a component that a grant names by its digest.
    pub fn granted_policy(mut self, component: impl Into<Vec<u8>>) -> Self {
        let component = component.into();
        self.supply.components.insert(digest_of(&component), component);
        self
    }

    /// Fetches tenants' other components in the background. One that cannot be had fails the images that use it.
    pub fn policy_source(mut self, source: impl PolicySource + 'static) -> Self {
        self.supply.source = Some(Box::new(source));
        self
    }

    /// Names the command that compiles tenants' components, in a process that can be killed. Its
    /// `main` must return [`compile_for_parent`](crate::compile_for_parent) of this very version of the
    /// crate, and is trusted like this process. It is usually the running program.
    pub fn compiler(mut self, program: impl Into<PathBuf>, arguments: &[&str]) -> Self {
        let arguments = arguments.iter().map(Into::into).collect();
        self.supply.compiler = Some(Compiler { program: program.into(), arguments, cache_dir: None });
        self
    }

    /// Starts the sandbox.
    pub fn build(mut self) -> Result<Engine, Error> {
        if let Some(compiler) = &mut self.supply.compiler {
            compiler.cache_dir.clone_from(&self.cache_dir);
        }
        let mut runtime =
            Runtime::new(self.cache_dir.as_deref()).map_err(|why| Error::Sandbox(format!("{why:#}")))?;
        runtime.observers = self.observers;
        let operator_limits = self.operator_limits.unwrap_or_else(|| self.limits.clone());
        let mut catalog = Catalog::new(runtime, operator_limits, self.limits, self.supply, self.memo);
        let mut names = BTreeSet::new();
        for (name, component) in self.policies {
            catalog.add(&name, component)?;
            names.replace(name).map_or(Ok(()), |twice| Err(Error::PolicyName(twice)))?;
        }
        self.grants.map(|grants| catalog.set_grants(grants)).transpose()?;
        Ok(Engine { catalog: Arc::new(catalog) })
    }
}

impl Engine {
    /// Starts from the built-in policies, the default limits and no cache.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Plans the updates of `inputs`, asking `provider` for tags and files.
    pub fn plan(&self, inputs: Vec<Input>, options: &Options, provider: &dyn Provider) -> Plan {
        self.start(inputs, options).finish(provider)
    }

    /// The same as [`plan`](Self::plan), for a caller that answers needs in its own way and time.
    pub fn start(&self, inputs: Vec<Input>, options: &Options) -> Run {
        Run::new(self, inputs, options, Mode::Plan)
    }

    /// Finds what would keep images from being updated. `provider` is asked only for files.
    pub fn check(&self, inputs: Vec<Input>, options: &Options, provider: &dyn Provider) -> Check {
        Check::of(Run::new(self, inputs, options, Mode::Check).finish(provider))
    }

    /// Finds the images and charts whose versions `inputs` set. `provider` is asked only for files and renders.
    pub fn list(&self, inputs: Vec<Input>, options: &Options, provider: &dyn Provider) -> Inventory {
        Run::new(self, inputs, options, Mode::List).inventory(provider)
    }

    /// The same, with the newest versions of each.
    pub fn outdated(&self, inputs: Vec<Input>, options: &Options, provider: &dyn Provider) -> Inventory {
        Run::new(self, inputs, options, Mode::Outdated).inventory(provider)
    }

    /// Chooses a tag for one image.
    pub fn select(&self, query: &Query, options: &Options, provider: &dyn Provider) -> Selection {
        select::select(self, query, options, provider)
    }
}

impl std::fmt::Debug for Engine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Engine").finish_non_exhaustive()
    }
}

//! The provider: from a request to a job, and from the cache or a run to its answer.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, fmt, thread};

use tagwright_charts::Charts;
use tagwright_facts::render::{Cluster, Tool};
use tagwright_facts::{Answer, Facts, Failure, Need, Provider, Render, Rendered, parallel};
use tagwright_syntax::Code;

use crate::cache::Cache;
use crate::chart::{self, Store};
use crate::job::{Context, Job};
use crate::memo::{Key, Memo};
use crate::permits::Permits;
use crate::programs::{self, Name, Program};
use crate::run::{Confinement, Limits, Runner};
use crate::{failure, files, helm};

/// The Kubernetes version that charts are told of when nobody names one.
pub const DEFAULT_KUBE_VERSION: &str = "1.34.0";

const DEFAULT_CACHE_BYTES: u64 = 256 << 20;
/// How long a job that hit a limit is not tried again, so that it does not cost every plan that time.
const LIMIT_MEMORY: Duration = Duration::from_secs(600);

/// Answers [`Need::Render`], and through its [`Charts`] the needs about charts. Clones share everything, including the bound on renders at once.
#[derive(Clone)]
pub struct Renderer {
    shared: Arc<Shared>,
    cluster: Cluster,
}

struct Shared {
    search_path: OsString,
    store: Store,
    cache: Option<Cache>,
    over_limit: Memo<(Instant, Failure)>,
    permits: Permits,
    runner: Runner,
}

/// The settings of a [`Renderer`].
#[derive(Default)]
#[must_use]
pub struct Builder {
    charts: Option<Charts>,
    search_path: Option<OsString>,
    cache_dir: Option<PathBuf>,
    cache_bytes: Option<u64>,
    scratch_dir: Option<PathBuf>,
    limits: Limits,
    cluster: Cluster,
    parallelism: Option<usize>,
}

impl Builder {
    /// Where charts are pulled from. By default none is downloaded.
    pub fn charts(self, charts: Charts) -> Self {
        Self { charts: Some(charts), ..self }
    }

    /// Where `helm` and `kustomize` are looked for, in place of `PATH`.
    pub fn search_path(self, path: impl Into<OsString>) -> Self {
        Self { search_path: Some(path.into()), ..self }
    }

    /// Keeps answers in this folder, which is created for its owner alone. By default none is kept.
    pub fn cache_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache_dir: Some(folder.into()), ..self }
    }

    /// About how large that folder may grow. The default is 256 MiB.
    pub fn cache_bytes(self, bytes: u64) -> Self {
        Self { cache_bytes: Some(bytes), ..self }
    }

    /// Where each render gets its own folder. The default is the system's temporary folder.
    pub fn scratch_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { scratch_dir: Some(folder.into()), ..self }
    }

    /// What one render may use.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// What charts are told of the cluster, where a request does not say.
    pub fn cluster(self, cluster: Cluster) -> Self {
        Self { cluster, ..self }
    }

    /// How many renders run at once. The default is one for each core.
    pub fn parallelism(self, renders: usize) -> Self {
        Self { parallelism: Some(renders), ..self }
    }

    /// Starts no process and touches no file.
    pub fn build(self) -> Renderer {
        let max_bytes = self.cache_bytes.unwrap_or(DEFAULT_CACHE_BYTES);
        let cores = || thread::available_parallelism().map_or(1, usize::from);
        let shared = Shared {
            search_path: self.search_path.or_else(|| env::var_os("PATH")).unwrap_or_default(),
            store: Store::new(self.charts.unwrap_or_else(|| Charts::builder().offline(true).build())),
            cache: self.cache_dir.map(|folder| Cache { folder, max_bytes }),
            over_limit: Memo::new(1000),
            permits: Permits::new(self.parallelism.unwrap_or_else(cores)),
            runner: Runner::new(self.scratch_dir.unwrap_or_else(env::temp_dir), self.limits),
        };
        Renderer { shared: Arc::new(shared), cluster: self.cluster }
    }
}

impl Renderer {
    /// The default settings.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// This renderer, for a cluster whose version or APIs were learned later.
    #[must_use]
    pub fn for_cluster(&self, cluster: Cluster) -> Self {
        Self { shared: Arc::clone(&self.shared), cluster }
    }

    /// How many renders have run programs. Those that a cache answered do not count.
    pub fn runs(&self) -> usize {
        self.shared.runner.runs()
    }

    /// Answers one request.
    ///
    /// # Errors
    ///
    /// A lasting failure if the source cannot be rendered, and another if it goes beyond a limit or its
    /// own files.
    pub fn render(&self, render: &Render) -> Answer<Rendered> {
        let Shared { search_path, store, .. } = &*self.shared;
        let (first, second) = match render.tool {
            Tool::Helm(_) => (Name::Helm, Name::Kustomize),
            Tool::Kustomize(_) => (Name::Kustomize, Name::Helm),
        };
        // Before any chart is pulled for it.
        let first = programs::find(first, search_path)?;
        let (confinement, grant) = (Confinement::here(), render.requester.grant.as_deref());
        if grant.is_some() && !confinement.network {
            let message = "a tenant's source is rendered only where the network can be blocked";
            return Err(failure::unavailable(message, "run on Linux, with seccomp"));
        }
        let charts = store.assembler(&render.requester);
        let job = Job::of(render, &Context { charts, cluster: self.cluster_for(render), confinement })?;
        let second = job.needs(second).then(|| programs::find(second, search_path)).transpose()?;
        let programs: Vec<_> = [&first].into_iter().chain(&second).collect();
        let mut rendered = self.shared.answer(&job, &programs, grant)?;
        if let Tool::Helm(options) = &render.tool
            && options.describes_charts
        {
            rendered.charts =
                chart::describe(&files::below(&job.files, helm::CHART), options.package.is_some());
        }
        Ok(rendered)
    }

    fn cluster_for(&self, render: &Render) -> Cluster {
        let mut cluster = render.cluster.clone();
        for fallback in [&self.cluster.kube_version, DEFAULT_KUBE_VERSION] {
            if cluster.kube_version.is_empty() {
                fallback.clone_into(&mut cluster.kube_version);
            }
        }
        if cluster.api_versions.is_empty() {
            cluster.api_versions.clone_from(&self.cluster.api_versions);
        }
        cluster
    }
}

impl Shared {
    fn answer(&self, job: &Job, programs: &[&Program], grant: Option<&str>) -> Answer<Rendered> {
        let key = job.key(programs, grant);
        if let Some(known) = self.recall(&key) {
            return known;
        }
        let _permit = self.permits.take(grant);
        // Another plan may have run it in the meantime.
        self.recall(&key).unwrap_or_else(|| {
            let answer = self.runner.run(job, programs);
            match (&answer, &self.cache) {
                (Err(why), _) if why.code == Code::RenderLimit => {
                    self.over_limit.insert(key, (Instant::now(), why.clone()), 1);
                }
                (_, Some(cache)) => cache.put(&key, &answer),
                (_, None) => {}
            }
            answer
        })
    }

    fn recall(&self, key: &Key) -> Option<Answer<Rendered>> {
        let recent = self.over_limit.get(key).filter(|(when, _)| when.elapsed() < LIMIT_MEMORY);
        recent.map(|(_, why)| Err(why)).or_else(|| self.cache.as_ref()?.get(key))
    }
}

impl Provider for Renderer {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        self.shared.store.charts().fetch(needs, facts);
        let wanted =
            needs.iter().filter_map(|need| if let Need::Render(it) = need { Some(it) } else { None });
        let wanted: BTreeSet<_> = wanted.collect();
        let answers =
            parallel::map(self.shared.permits.count(), wanted, |render| (render, self.render(render)));
        answers.into_iter().for_each(|(render, answer)| facts.set_rendered(render, answer));
    }
}

impl fmt::Debug for Renderer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Renderer").field("cluster", &self.cluster).finish_non_exhaustive()
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").field("limits", &self.limits).finish_non_exhaustive()
    }
}

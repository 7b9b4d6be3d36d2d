//! What each request does once it is let in, over HTTP or from a parent process. All of it blocks.

use anyhow::Result;
use serde_json::{Map, Value};
use tagwright::{
    Check, Delivery, Engine, Facts, FileChange, Input, Need, Options, Provider, Query, Selection,
};
use tagwright_git::Checkouts;
use tagwright_kube::kubernetes_name;
use tagwright_registry::TagsFile;
use tagwright_render::Renderer;

use super::PerRequest;
use super::documents::{self, OBJECTS};
use super::files::Files;
use super::messages::{self, File, PlanRequest, PlanWithFiles, PolicyList, SelectRequest};
use super::rejection::Rejection;
use super::tree::{self, Origin};

/// One request's means, as they were loaded when it came in.
pub(crate) struct Call<'a> {
    pub(crate) engine: &'a Engine,
    /// With the caller's tenant.
    pub(crate) options: Options,
    /// It is asked what the request leaves open, before `checkouts` and `images` are.
    pub(crate) caller: Option<&'a dyn Answerer>,
    pub(crate) checkouts: Option<&'a PerRequest<Result<Checkouts>>>,
    /// For requests that bring no tags.
    pub(crate) images: &'a dyn Provider,
    /// For requests that must not reach the network.
    pub(crate) offline: &'a Renderer,
}

/// A caller that can be asked for more than it sent.
pub(crate) trait Answerer: Provider {
    /// Where the files of the repository with this name in plans belong, if it gave them.
    fn origin(&self, repository: &str) -> Option<Origin>;
}

impl Call<'_> {
    pub(crate) fn plan(&self, request: PlanRequest) -> Result<PlanWithFiles, Rejection> {
        let (plan, given) = self.run(request, Engine::plan, false)?;
        let origin = |repository| given.origin(repository).or_else(|| self.caller?.origin(repository));
        let changed = plan.files().iter().filter(|file| file.name != OBJECTS);
        let files = changed.map(|FileChange { name, after, .. }| {
            let found =
                tree::split_name(name).and_then(|(repository, path)| Some((origin(repository)?, path)));
            let (origin, path) = found.unzip();
            let (repository, branch) = origin.map(|it| (it.url, it.branch)).unzip();
            let (name, path, text) = (name.clone(), path.map(str::to_owned), after.clone());
            File { name, repository, branch: branch.flatten(), path, text }
        });
        Ok(PlanWithFiles { files: files.collect(), plan })
    }

    pub(crate) fn check(&self, request: PlanRequest) -> Result<Check, Rejection> {
        Ok(self.run(request, Engine::check, true)?.0)
    }

    pub(crate) fn select(&self, request: SelectRequest) -> Result<Selection, Rejection> {
        let (current, strategy) = (request.current.as_deref(), request.strategy.as_deref());
        let query = Query::checked(request.image, current, strategy, request.settings.unwrap_or_default())
            .map_err(|error| Rejection::Unreadable(error.to_string()))?;
        let options = self.options(request.now, request.explain)?;
        Ok(self.engine.select(&query, &options, &self.sources(request.tags, None, false)?))
    }

    pub(crate) fn policies(&self) -> PolicyList {
        let policies = self.engine.policies_for(&self.options);
        PolicyList { api_version: "tagwright.dev/v1", kind: "PolicyList", policies }
    }

    fn run<T>(
        &self,
        request: PlanRequest,
        work: fn(&Engine, Vec<Input>, &Options, &dyn Provider) -> T,
        is_offline: bool,
    ) -> Result<(T, Files), Rejection> {
        let mut options = self.options(request.now, request.explain)?;
        options.merge_patches = request.merge_patches;
        if let Some(name) = request.argocd_namespace {
            options.argocd_namespace = kubernetes_name(&name)
                .map_err(|why| Rejection::Unreadable(format!("argocdNamespace: {why}")))?;
        }
        options.delivery = match request.delivery {
            None | Some(messages::Delivery::Files) => Delivery::Files,
            Some(messages::Delivery::Cluster) => Delivery::Cluster,
        };
        let inputs = documents::inputs(request.documents)?;
        let files = Files::new(
            request.files.unwrap_or_default(),
            request.complete.unwrap_or_default(),
            request.absent.unwrap_or_default(),
        )?;
        // Made anew, since checkouts remember their commits. With none, the engine's own advice fits better.
        let checkouts = self.checkouts.map(|open| open()).transpose().map_err(Rejection::Internal)?;
        let sources = self.sources(request.tags, checkouts, is_offline)?;
        Ok((work(self.engine, inputs, &options, &(&files, sources)), files))
    }

    fn options(&self, now: Option<String>, explain: bool) -> Result<Options, Rejection> {
        let mut options = self.options.clone();
        options.explain = explain;
        if let Some(now) = now {
            let advice = || Rejection::Unreadable("now: write a time as `2026-06-01T00:00:00Z`".into());
            options.now = now.parse().map_err(|_| advice())?;
        }
        Ok(options)
    }

    /// All that answers, apart from the request's files, in the order in which it is asked.
    fn sources(
        &self,
        tags: Option<Map<String, Value>>,
        checkouts: Option<Checkouts>,
        is_offline: bool,
    ) -> Result<impl Provider, Rejection> {
        let tags = tags.map(|tags| TagsFile::from_value(tags.into())).transpose();
        let tags = tags.map_err(|error| Rejection::Unreadable(format!("tags: {error}")))?;
        let offline = (is_offline || tags.is_some()).then_some(self.offline);
        let images = tags.is_none().then_some(self.images);
        Ok((
            Optional(tags),
            (Optional(self.caller), (Optional(checkouts), (Optional(offline), Optional(images)))),
        ))
    }
}

struct Optional<P>(Option<P>);

impl<P: Provider> Provider for Optional<P> {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        self.0.iter().for_each(|provider| provider.fetch(needs, facts));
    }
}

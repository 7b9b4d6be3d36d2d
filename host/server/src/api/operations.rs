//! What each request of the API does, once it is let in. All of it blocks.

use axum::response::Response;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tagwright::{Delivery, Engine, Input, Options, Provider, Query, Timestamp, Update};
use tagwright_kube::kubernetes_name;
use tagwright_registry::TagsFile;

use super::Settings;
use super::documents::{self, OBJECTS};
use super::files::Files;
use super::messages::{self, File, PlanRequest, PlanWithFiles, PolicyList, SelectRequest};
use super::work::Work;
use crate::Images;
use crate::http::reply::{self, Problem};
use crate::metrics::Counter;

/// One request, with all that was loaded when it came in.
pub(super) struct Call<'a> {
    pub(super) engine: &'a Engine,
    pub(super) images: &'a Images,
    pub(super) settings: &'a Settings,
    pub(super) work: &'a Work,
    pub(super) updates: &'a Counter<1>,
    pub(super) tenant: Option<String>,
    pub(super) body: &'a [u8],
}

impl Call<'_> {
    pub(super) fn plan(&self) -> Result<Response, Problem> {
        let (plan, files) = self.run(Engine::plan, false)?;
        plan.updates.iter().for_each(|update| self.count(update));
        let changed = plan.files().iter().filter(|file| file.name != OBJECTS).map(|file| {
            let (repository, path) = files.origin(&file.name).unzip();
            File { name: &file.name, repository, path, text: &file.after }
        });
        reply::json(&PlanWithFiles { plan: &plan, files: changed.collect() })
    }

    pub(super) fn check(&self) -> Result<Response, Problem> {
        reply::json(&self.run(Engine::check, true)?.0)
    }

    pub(super) fn select(&self) -> Result<Response, Problem> {
        let request: SelectRequest = self.request()?;
        let (current, strategy) = (request.current.as_deref(), request.strategy.as_deref());
        let query = Query::checked(request.image, current, strategy, request.settings.unwrap_or_default())
            .map_err(|error| Problem::unreadable(error.to_string()))?;
        let options = self.options(request.now, request.explain)?;
        let selection = self.engine.select(&query, &options, &self.images(request.tags)?);
        self.count(&selection.update);
        reply::json(&selection)
    }

    pub(super) fn policies(&self) -> Result<Response, Problem> {
        let policies = self.engine.policies_for(&self.options(None, false)?);
        reply::json(&PolicyList { api_version: "tagwright.dev/v1", kind: "PolicyList", policies })
    }

    fn run<T>(
        &self,
        work: fn(&Engine, Vec<Input>, &Options, &dyn Provider) -> T,
        is_offline: bool,
    ) -> Result<(T, Files), Problem> {
        let request: PlanRequest = self.request()?;
        let mut options = self.options(request.now, request.explain)?;
        options.merge_patches = request.merge_patches;
        if let Some(name) = request.argocd_namespace {
            options.argocd_namespace = kubernetes_name(&name)
                .map_err(|why| Problem::unreadable(format!("argocdNamespace: {why}")))?;
        }
        options.delivery = match request.delivery {
            None | Some(messages::Delivery::Files) => Delivery::Files,
            Some(messages::Delivery::Cluster) => Delivery::Cluster,
        };
        let inputs = documents::inputs(request.documents)?;
        let files = Files::new(request.files.unwrap_or_default())?;
        let images = match is_offline {
            true => Box::new((&self.settings.offline, self.images(request.tags)?)),
            false => self.images(request.tags)?,
        };
        // Made anew, since checkouts remember their commits. With none, the engine's own advice fits better.
        let result = match &self.settings.checkouts {
            Some(open) => {
                work(self.engine, inputs, &options, &(&files, (open().map_err(Problem::internal)?, images)))
            }
            None => work(self.engine, inputs, &options, &(&files, images)),
        };
        Ok((result, files))
    }

    fn request<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        // serde would also take a list, as the fields in order.
        if !self.body.trim_ascii_start().starts_with(b"{") {
            return Err(Problem::malformed("the body must be a JSON object"));
        }
        serde_json::from_slice(self.body).map_err(|error| Problem::malformed(error.to_string()))
    }

    fn options(&self, now: Option<String>, explain: bool) -> Result<Options, Problem> {
        let mut options = (self.settings.options)();
        options.explain = explain;
        options.tenant.clone_from(&self.tenant);
        options.allow_local_credentials = false;
        if let Some(now) = now {
            let now = now.parse::<Timestamp>();
            options.now =
                now.map_err(|_| Problem::unreadable("now: write a time as `2026-06-01T00:00:00Z`"))?;
        }
        Ok(options)
    }

    fn images(&self, tags: Option<Map<String, Value>>) -> Result<Box<dyn Provider + '_>, Problem> {
        match tags.map(|tags| TagsFile::from_value(tags.into())) {
            Some(Ok(tags)) => Ok(Box::new((tags, &self.settings.offline))),
            Some(Err(error)) => Err(Problem::unreadable(format!("tags: {error}"))),
            None => Ok(Box::new(self.work.watching(self.images))),
        }
    }

    fn count(&self, update: &Update) {
        self.updates.increment([&update.status.to_string()]);
    }
}

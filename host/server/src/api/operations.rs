//! What each request of the API does, once it is let in. All of it blocks.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tagwright::{Delivery, Engine, Input, Options, Plan, Provider, Timestamp, Update};
use tagwright_registry::TagsFile;
use tagwright_render::Renderer;

use super::documents::{self, OBJECTS};
use super::files::{Files, Given};
use crate::commands::query::query;
use crate::flags::{Shared, kubernetes_name};
use crate::providers;
use crate::serve::images::Images;
use crate::serve::metrics::Counter;
use crate::serve::reply::{self, Problem, Response};

type Outcome = Result<Response, Problem>;

/// One request, with all that was loaded when it came in.
pub(super) struct Call<'a> {
    pub(super) engine: &'a Engine,
    pub(super) images: &'a Images,
    pub(super) offline: &'a Renderer,
    pub(super) flags: &'a Shared,
    pub(super) updates: &'a Counter<1>,
    pub(super) tenant: Option<String>,
    pub(super) body: &'a [u8],
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct PlanRequest {
    documents: Vec<Value>,
    tags: Option<Map<String, Value>>,
    files: Option<Given>,
    delivery: Option<String>,
    argocd_namespace: Option<String>,
    now: Option<String>,
    #[serde(default)]
    explain: bool,
    #[serde(default)]
    merge_patches: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SelectRequest {
    image: String,
    current: Option<String>,
    strategy: Option<String>,
    settings: Option<BTreeMap<String, String>>,
    tags: Option<Map<String, Value>>,
    now: Option<String>,
    #[serde(default)]
    explain: bool,
}

#[derive(Serialize)]
struct PlanWithFiles<'a> {
    #[serde(flatten)]
    plan: &'a Plan,
    files: Vec<Value>,
}

impl Call<'_> {
    pub(super) fn plan(&self) -> Outcome {
        let (plan, files) = self.run(Engine::plan, false)?;
        plan.updates.iter().for_each(|update| self.count(update));
        let changed = plan.files().iter().filter(|file| file.name != OBJECTS).map(|file| {
            let (repository, path) = files.origin(&file.name).unzip();
            json!({"name": file.name, "repository": repository, "path": path, "text": file.after})
        });
        reply::json(&PlanWithFiles { plan: &plan, files: changed.collect() })
    }

    pub(super) fn check(&self) -> Outcome {
        reply::json(&self.run(Engine::check, true)?.0)
    }

    pub(super) fn select(&self) -> Outcome {
        let request: SelectRequest = self.request()?;
        let (current, strategy) = (request.current.as_deref(), request.strategy.as_deref());
        let query = query(request.image, current, strategy, request.settings.unwrap_or_default())
            .map_err(|error| Problem::unreadable(error.to_string()))?;
        let options = self.options(request.now, request.explain)?;
        let selection = self.engine.select(&query, &options, &self.images(request.tags)?);
        self.count(&selection.update);
        reply::json(&selection)
    }

    pub(super) fn policies(&self) -> Outcome {
        let policies = self.engine.policies_for(&self.options(None, false)?);
        reply::json(&json!({"apiVersion": "tagwright.dev/v1", "kind": "PolicyList", "policies": policies}))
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
        options.delivery = match request.delivery.as_deref() {
            None | Some("files") => Delivery::Files,
            Some("cluster") => Delivery::Cluster,
            Some(_) => return Err(Problem::malformed("delivery is `files` or `cluster`")),
        };
        let inputs = documents::inputs(request.documents)?;
        let files = Files::new(request.files.unwrap_or_default())?;
        let images = match is_offline {
            true => Box::new((self.offline, self.images(request.tags)?)),
            false => self.images(request.tags)?,
        };
        // Made anew, since checkouts remember their commits. With none, the engine's own advice fits better.
        let checkouts = providers::checkouts(self.flags, []).map_err(Problem::internal)?;
        let result = match self.flags.repo.is_empty() {
            true => work(self.engine, inputs, &options, &(&files, images)),
            false => work(self.engine, inputs, &options, &(&files, (checkouts, images))),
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
        let mut options = self.flags.options(explain);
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
            Some(Ok(tags)) => Ok(Box::new((tags, self.offline))),
            Some(Err(error)) => Err(Problem::unreadable(format!("tags: {error}"))),
            None => Ok(Box::new(self.images)),
        }
    }

    fn count(&self, update: &Update) {
        self.updates.increment([&update.status.to_string()]);
    }
}

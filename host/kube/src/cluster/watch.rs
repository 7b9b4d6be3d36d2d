//! Keeps a [`Store`] in step with the cluster.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use kube::api::{ApiResource, DynamicObject};
use kube::runtime::watcher::{self, Event, watcher};
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::api::group_path;
use super::object::Served;
use super::store::Feed;
use super::{Api, ApiError, Kind, Object, Store};
use crate::settings::Settings;
use crate::trigger::Trigger;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// The watches end when this is dropped.
pub(crate) struct Watches {
    pub(crate) store: Arc<Store>,
    tasks: JoinSet<()>,
}

impl Watches {
    pub(crate) fn start(
        api: &Api,
        kinds: impl IntoIterator<Item = Kind>,
        settings: &Settings,
        trigger: &Trigger,
    ) -> Self {
        let (store, mut tasks) = (Arc::<Store>::default(), JoinSet::new());
        for kind in kinds {
            for namespace in settings.watched_namespaces() {
                let watch = Watch {
                    api: api.clone(),
                    feed: (kind.clone(), namespace),
                    store: Arc::clone(&store),
                    trigger: trigger.clone(),
                    longest_pause: settings.interval.clamp(FIRST_PAUSE, LONGEST_PAUSE),
                    failures: 0,
                    was_forbidden: false,
                };
                tasks.spawn_on(watch.run(), &api.runtime);
            }
        }
        Self { store, tasks }
    }

    /// Whether every kind was listed, or is not installed. Nothing may be planned before: an
    /// `ImageUpdater` or an owner that is out of sight changes what is right.
    pub(crate) fn are_complete(&self) -> bool {
        self.store.feeds_listed() == self.tasks.len()
    }
}

struct Watch {
    api: Api,
    feed: Feed,
    store: Arc<Store>,
    trigger: Trigger,
    longest_pause: Duration,
    failures: u32,
    was_forbidden: bool,
}

impl Watch {
    async fn run(mut self) {
        let mut was_absent = false;
        loop {
            match discover(&self.api, &self.feed.0).await {
                Ok(Some(served)) => {
                    was_absent = false;
                    self.follow(&Arc::new(served)).await;
                }
                Ok(None) => {
                    if !std::mem::replace(&mut was_absent, true) {
                        let (kind, namespace) = self.names();
                        tracing::info!(
                            kind,
                            namespace,
                            "this kind is not installed, and will be watched once it is"
                        );
                    }
                    self.listed(self.store.replace(&self.feed, Vec::new()));
                    sleep(self.longest_pause).await;
                }
                Err(error) => self.back_off(&error.message).await,
            }
        }
    }

    /// Returns when the kind is gone.
    async fn follow(&mut self, served: &Arc<Served>) {
        let Kind { api_version, name } = served.kind.clone();
        let version = api_version.rsplit('/').next().unwrap_or_default().to_owned();
        let (group, plural) = (served.kind.group().to_owned(), served.plural.clone());
        let resource = ApiResource { group, version, api_version, kind: name, plural };
        let api = match &self.feed.1 {
            Some(namespace) => kube::Api::namespaced_with(self.api.client.clone(), namespace, &resource),
            None => kube::Api::all_with(self.api.client.clone(), &resource),
        };
        let object = |it: DynamicObject| Object::new(served, serde_json::to_value(it).unwrap_or_default());
        let (mut events, mut listing) = (pin!(watcher(api, watcher::Config::default())), Vec::new());
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Init) => listing.clear(),
                Ok(Event::InitApply(it)) => listing.push(object(it)),
                Ok(Event::InitDone) => {
                    self.listed(self.store.replace(&self.feed, std::mem::take(&mut listing)))
                }
                Ok(Event::Apply(it)) => {
                    let object = Arc::new(object(it));
                    if self.store.put(Arc::clone(&object)) {
                        self.trigger.object_changed(&object);
                    }
                    self.trigger.object_touched(&object);
                    self.failures = 0;
                }
                Ok(Event::Delete(it)) => {
                    let object = object(it);
                    self.store.remove(&object);
                    self.trigger.object_changed(&object);
                    self.trigger.object_touched(&object);
                }
                Err(error) => {
                    let error = cause(error);
                    // Flux may be installed for others. Without its objects, only their own updates are missing.
                    if error.is(403) && self.feed.0.is_of_image_automation() {
                        return self.do_without(&error.message).await;
                    }
                    if error.is(403) {
                        self.store.doubt(&self.feed);
                    }
                    // 410 only asks for a new listing, which the watcher makes by itself.
                    if !error.is(410) {
                        self.back_off(&error.message).await;
                    }
                    if error.is(404) || error.is(403) {
                        return;
                    }
                }
            }
        }
    }

    async fn do_without(&mut self, why: &str) {
        if !std::mem::replace(&mut self.was_forbidden, true) {
            let (kind, namespace) = self.names();
            tracing::warn!(kind, namespace, "this kind will be watched once it may be listed: {why}");
        }
        self.listed(self.store.replace(&self.feed, Vec::new()));
        sleep(self.longest_pause).await;
    }

    fn listed(&mut self, has_changed: bool) {
        self.failures = 0;
        if has_changed {
            self.trigger.listing_changed();
        }
    }

    async fn back_off(&mut self, why: &str) {
        let (kind, namespace) = self.names();
        tracing::warn!(kind, namespace, "cannot watch: {why}");
        let pause = FIRST_PAUSE.saturating_mul(1 << self.failures.min(8)).min(self.longest_pause);
        self.failures = self.failures.saturating_add(1);
        sleep(pause).await;
    }

    fn names(&self) -> (String, &str) {
        (self.feed.0.to_string(), self.feed.1.as_deref().unwrap_or("*"))
    }
}

/// None: the API server has no such kind.
async fn discover(api: &Api, kind: &Kind) -> Result<Option<Served>, ApiError> {
    let list = api.find(&group_path(&kind.api_version)).await?.unwrap_or_default();
    let mut resources =
        list["resources"].as_array().into_iter().flatten().filter(|it| it["kind"] == kind.name);
    let found = resources.find_map(|it| Some((it["name"].as_str().filter(|name| !name.contains('/'))?, it)));
    match found {
        Some((_, resource)) if resource["namespaced"] != true => Err(ApiError {
            status: None,
            message: "its objects have no namespace, so no grant can cover them".into(),
        }),
        _ => Ok(found.map(|(plural, _)| Served { kind: kind.clone(), plural: plural.to_owned() })),
    }
}

fn cause(error: watcher::Error) -> ApiError {
    use watcher::Error::{InitialListFailed, WatchError, WatchFailed, WatchStartFailed};
    match error {
        InitialListFailed(error) | WatchStartFailed(error) | WatchFailed(error) => error.into(),
        WatchError(status) => kube::Error::Api(status).into(),
        other => ApiError { status: None, message: other.to_string() },
    }
}

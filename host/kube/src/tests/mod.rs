//! Whole cycles, against a scripted API server and registries that can be made silent.

mod api_server;

use std::collections::BTreeSet;
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tagwright::{Engine, Facts, Grants, Need, Provider};
use tagwright_git::Remotes;

use self::api_server::ApiServer;
use crate::{Cause, Controller, Report, Settings, Trigger};

#[derive(Default)]
struct Registries {
    newest: Mutex<u32>,
    silent: Mutex<BTreeSet<&'static str>>,
    has_spoken: Condvar,
    listed: Mutex<Vec<String>>,
}

impl Provider for Registries {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        for need in needs {
            let Need::Tags(image) = need else { continue };
            self.listed.lock().unwrap().push(image.name.clone());
            let is_silent =
                |silent: &mut BTreeSet<&str>| silent.iter().any(|host| image.name.starts_with(host));
            drop(self.has_spoken.wait_while(self.silent.lock().unwrap(), is_silent));
            let newest = *self.newest.lock().unwrap();
            facts.set_tags(image, Ok((0..=newest).map(|minor| format!("1.{minor}.0")).collect()));
        }
    }
}

struct World {
    server: ApiServer,
    registries: Arc<Registries>,
    trigger: Trigger,
    /// The cause and the number of objects of each.
    cycles: Arc<Mutex<Vec<(Cause, usize)>>>,
    _runtime: tokio::runtime::Runtime,
}

fn application(namespace: &str, name: &str, images: &[&str], more: &Value) -> Value {
    let list: Vec<_> = images.iter().enumerate().map(|(index, image)| format!("i{index}={image}")).collect();
    let value =
        |(index, image)| (format!("i{index}"), json!({"image": {"repository": image, "tag": "1.0.0"}}));
    let values: serde_json::Map<_, _> = images.iter().enumerate().map(value).collect();
    let mut annotations = json!({"tagwright.dev/image-list": list.join(",")});
    annotations.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    json!({
        "apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
        "metadata": {"name": name, "namespace": namespace, "uid": name, "annotations": annotations},
        "spec": {"destination": {"namespace": "shop"},
                 "source": {"repoURL": "https://charts.example", "chart": "app", "helm": {"valuesObject": values}}},
    })
}

impl World {
    /// The registries have 1.0.0 and 1.1.0.
    fn start(applications: &[Value], silent: &[&'static str]) -> Self {
        let (server, registries) = (ApiServer::default(), Arc::<Registries>::default());
        applications.iter().for_each(|application| server.add(application.clone()));
        *registries.newest.lock().unwrap() = 1;
        registries.silent.lock().unwrap().extend(silent);
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let _entered = runtime.enter();
        let cycles = Arc::<Mutex<Vec<_>>>::default();
        let seen = Arc::clone(&cycles);
        let observer = Arc::new(move |report: Report<'_>| {
            if let Report::Cycle { cause, objects, .. } = report {
                seen.lock().unwrap().push((cause, objects));
            }
        });
        let settings =
            Settings { interval: Duration::from_secs(3600), uses_git: false, ..Settings::default() };
        let controller = Controller::with_client(server.client(), settings, observer);
        let (trigger, engine) =
            (controller.trigger(), Engine::builder().grants(Grants::default()).build().unwrap());
        let provider = Arc::clone(&registries);
        runtime.spawn(controller.run(
            move || engine.clone(),
            provider,
            Remotes::new(""),
            std::future::pending(),
        ));
        drop(_entered);
        Self { server, registries, trigger, cycles, _runtime: runtime }
    }

    fn tag(&self, namespace: &str, name: &str, index: usize) -> Value {
        let application = self.server.application(namespace, name);
        application["spec"]["source"]["helm"]["valuesObject"][format!("i{index}")]["image"]["tag"].clone()
    }

    fn has_cycles(&self, count: usize) -> bool {
        self.cycles.lock().unwrap().len() >= count
    }

    fn push(&self, minor: u32, repository: &str) {
        *self.registries.newest.lock().unwrap() = minor;
        assert!(self.trigger.scan(repository));
    }

    fn let_all_speak(&self) {
        self.registries.silent.lock().unwrap().clear();
        self.registries.has_spoken.notify_all();
    }
}

/// The limit only keeps a broken test from hanging.
#[track_caller]
fn until(holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60));
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn an_intent_is_saved_before_the_patch_and_the_event_follows() {
    let world = World::start(&[application("a", "shop", &["one.example/shop/api"], &json!({}))], &[]);
    until(|| world.has_cycles(1));
    assert_eq!(world.tag("a", "shop", 0), "1.1.0");
    let writes = world.server.writes();
    let first = |part: &str| writes.iter().position(|write| write.contains(part)).unwrap();
    assert!(["/leases", "/configmaps", "/applications/shop", "/events"].map(first).is_sorted(), "{writes:?}");
}

#[test]
fn a_webhook_plans_only_the_objects_that_use_its_image() {
    let applications =
        ["api", "web", "db"].map(|it| application("a", it, &[&format!("one.example/shop/{it}")], &json!({})));
    let world = World::start(&applications, &[]);
    until(|| world.has_cycles(1));
    world.push(2, "shop/web");
    until(|| world.has_cycles(2));
    assert_eq!(*world.cycles.lock().unwrap(), [(Cause::Interval, 3), (Cause::Webhook, 1)]);
    assert_eq!(["api", "web", "db"].map(|name| world.tag("a", name, 0)), ["1.1.0", "1.2.0", "1.1.0"]);
    assert_eq!(world.registries.listed.lock().unwrap()[3..], ["one.example/shop/web"]);
}

#[test]
fn a_silent_registry_holds_up_only_its_own_images() {
    let applications = [
        application("a", "quick", &["one.example/shop/api"], &json!({})),
        application("b", "mixed", &["one.example/shop/web", "silent.example/shop/db"], &json!({})),
    ];
    let world = World::start(&applications, &["silent.example"]);
    until(|| world.tag("a", "quick", 0) == "1.1.0" && world.tag("b", "mixed", 0) == "1.1.0");
    until(|| world.server.writes().iter().any(|write| write.contains("/events")));
    world.push(2, "shop/api");
    until(|| world.tag("a", "quick", 0) == "1.2.0");
    assert_eq!(world.tag("b", "mixed", 1), "1.0.0");
    world.let_all_speak();
    until(|| world.tag("b", "mixed", 1) == "1.2.0" && world.has_cycles(2));
}

#[test]
fn a_group_waits_for_its_silent_member_without_a_word() {
    let group = json!({"tagwright.dev/group": "release"});
    let applications = [
        application("a", "quick", &["one.example/shop/api"], &json!({})),
        application("b", "grouped", &["one.example/shop/web", "silent.example/shop/db"], &group),
    ];
    let world = World::start(&applications, &["silent.example"]);
    until(|| world.server.writes().iter().any(|write| write.contains("/a/events")));
    assert!(!world.server.writes().iter().any(|write| write.contains("/b/")));
    world.let_all_speak();
    until(|| world.has_cycles(1));
    assert_eq!([0, 1].map(|index| world.tag("b", "grouped", index)), ["1.1.0", "1.1.0"]);
}

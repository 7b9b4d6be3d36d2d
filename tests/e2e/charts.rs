//! The command and the service with charts from a Helm repository and from a real registry.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tagwright_charts::{Charts, Secrets};
use tagwright_facts::render::Package;
use tagwright_tests::charts::{HelmRepository, archive, chart};
use tagwright_tests::registry::{ALWAYS, Access, Artifact, Scripted};
use tagwright_tests::service::Service;
use tagwright_tests::{json, stdout, tagwright};
use tempfile::TempDir;

use crate::registry::server::{Guard, LOGIN, Server};

/// Only a render can tell that `server.tag` holds the tag, and that `image.tag` is another image's.
pub(crate) fn files(image: &str) -> [(&'static str, String); 2] {
    let containers = format!(
        "[{{name: api, image: '{image}:{{{{ .Values.server.tag }}}}'}}, \
         {{name: proxy, image: 'registry.example/proxy:{{{{ .Values.image.tag }}}}'}}]"
    );
    let pod =
        format!("apiVersion: v1\nkind: Pod\nmetadata: {{name: api}}\nspec:\n  containers: {containers}\n");
    [("values.yaml", "server:\n  tag: 1.0.0\nimage: {tag: 1.0.0}\n".to_owned()), ("templates/pod.yaml", pod)]
}

/// A folder to run in, and a registry in which the image has the tag 1.1.0.
struct Stage {
    folder: TempDir,
    images: Scripted,
}

impl Stage {
    fn new() -> Self {
        let images = Scripted::start(Access::Open);
        images.push("api", "1.0.0", &Artifact::of_day(1));
        images.push("api", "1.1.0", &Artifact::of_day(2));
        Self { folder: tempfile::tempdir().unwrap(), images }
    }

    fn chart(&self, name: &str, version: &str) -> Vec<u8> {
        let files = files(&self.images.name("api"));
        chart(name, version, &files.each_ref().map(|(path, text)| (*path, text.as_str())))
    }

    fn application(&self, repository: &str, chart: &str, version: &str) -> Value {
        let annotations = json!({"tagwright.dev/image-list": format!("api={}", self.images.name("api"))});
        json!({
            "apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
            "metadata": {"name": chart, "namespace": "argocd", "annotations": annotations},
            "spec": {"source": {"repoURL": repository, "chart": chart, "targetRevision": version}},
        })
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.folder.path().join(name), bytes).unwrap();
    }

    /// Each server has a port of its own, so tests share the cache for the sake of the compiled policies.
    fn tagwright(&self, arguments: &str) -> Command {
        let mut command = tagwright(self.folder.path()).unwrap();
        command.env("TAGWRIGHT_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("charts"));
        command.args(arguments.split(' '));
        command
    }

    /// It shares its configuration with the command.
    fn helm(&self, arguments: &str) {
        let (mut helm, folder) = (Command::new("helm"), self.folder.path());
        helm.env("HELM_CONFIG_HOME", folder.join(".helm")).env("HELM_CACHE_HOME", folder.join(".helm-cache"));
        helm.env("DOCKER_CONFIG", folder.join(".docker")).current_dir(folder);
        stdout(helm.args(arguments.split(' '))).unwrap();
    }

    /// Applies `app.json`, and gives its Helm settings afterwards.
    fn apply(&self, application: &Value, flags: &str) -> (Value, Value) {
        self.write("app.json", application.to_string());
        let plan = json(&mut self.tagwright(format!("apply app.json --no-state {flags}").trim())).unwrap();
        assert!(!plan.to_string().contains("hunter2"));
        let after: Value =
            serde_json::from_slice(&fs::read(self.folder.path().join("app.json")).unwrap()).unwrap();
        (plan, after["spec"]["source"]["helm"].clone())
    }

    #[track_caller]
    fn assert_updates(&self, application: &Value, flags: &str) {
        let (plan, helm) = self.apply(application, flags);
        assert_eq!(set_by(&helm), ["server.tag=1.1.0"], "{plan:#}");
        assert!(!plan.to_string().contains("unverified"), "{plan:#}");
    }

    #[track_caller]
    fn assert_refuses(&self, application: &Value, flags: &str, words: &str) {
        let (plan, helm) = self.apply(application, flags);
        assert_eq!((&plan["updates"][0]["code"], helm), (&json!("image-not-found"), Value::Null), "{plan:#}");
        assert!(plan.to_string().contains(words), "{plan:#}");
    }
}

/// The parameters of an Application's Helm settings, as `KEY=VALUE`.
pub(crate) fn set_by(helm: &Value) -> Vec<String> {
    let parameters = helm["parameters"].as_array().into_iter().flatten();
    parameters
        .map(|it| format!("{}={}", it["name"].as_str().unwrap(), it["value"].as_str().unwrap()))
        .collect()
}

/// A chart version that no earlier run has cached, even if its server had the same port.
fn fresh_version() -> String {
    format!("1.{}.0", fastrand::u32(..))
}

#[test]
fn from_a_helm_repository_with_helms_own_login() {
    let (stage, repository, version) = (Stage::new(), HelmRepository::start(Some(LOGIN)), fresh_version());
    repository.publish("api", &version, &stage.chart("api", &version));
    let application = stage.application(&repository.url(), "api", &version);
    stage.assert_refuses(&application, "", "helm repo add");

    stage.helm(&format!("repo add shop {} --username=me --password=hunter2", repository.url()));
    stage.write("tags.json", json!({stage.images.name("api"): ["1.1.0"]}).to_string());
    let asked = repository.server.count("");
    stage.assert_refuses(&application, "--tags=tags.json", "downloads nothing");
    assert_eq!(repository.server.count(""), asked);

    stage.assert_updates(&application, "");
    stage.assert_updates(&application, "");
    stage.assert_updates(&application, "--tags=tags.json");
    assert_eq!(repository.server.count(""), asked + 2, "the index and the archive, once");
}

#[test]
fn a_dependency_names_its_repository_as_helm_knows_it() {
    let (stage, repository, version) = (Stage::new(), HelmRepository::start(None), fresh_version());
    repository.publish("api", &version, &stage.chart("api", &version));
    let dependencies = [json!({"name": "api", "version": version, "repository": "@shop"})];
    let umbrella =
        json!({"apiVersion": "v2", "name": "all", "version": "1.0.0", "dependencies": dependencies});
    stage.write("Chart.yaml", umbrella.to_string());
    let (url, mut application) = ("https://git.example/ops/env", stage.application("", "all", ""));
    application["spec"]["source"] = json!({"repoURL": url, "path": "."});
    let flags = format!("--repo={url}=.");
    stage.assert_refuses(&application, &flags, "helm repo add");

    stage.helm(&format!("repo add shop {}", repository.url()));
    let (plan, helm) = stage.apply(&application, &flags);
    assert_eq!(set_by(&helm), ["api.server.tag=1.1.0"], "{plan:#}");
}

#[test]
fn from_a_registry_with_helms_own_login_or_argo_cds() {
    let (stage, registry) = (Stage::new(), Server::start(Guard::PasswordAndTls));
    let (repository, authority) = (registry.name("charts"), registry.authority());
    let entry = json!({"name": "own", "prefix": registry.host, "api_url": format!("https://{}", registry.host), "ca_file": authority});
    stage.write("registries.conf", json!({"registries": [entry]}).to_string());
    let (trust, flags) = (format!("--ca-file={}", authority.display()), "--registries=registries.conf");
    stage.write("api.tgz", stage.chart("api", "1.2.0+b7"));
    stage.helm(&format!("registry login {} --username=me --password=hunter2 {trust}", registry.host));
    stage.helm(&format!("push api.tgz oci://{repository} {trust}"));
    let application = stage.application(&repository, "api", "1.x");
    stage.assert_updates(&application, flags);

    fs::remove_dir_all(stage.folder.path().join(".helm")).unwrap();
    stage.assert_refuses(&application, flags, "helm registry login");
    let secret = json!({
        "kind": "Secret", "metadata": {"name": "charts", "labels": {"argocd.argoproj.io/secret-type": "repository"}},
        "stringData": {"type": "helm", "enableOCI": "true", "url": repository, "username": "me", "password": "hunter2"},
    });
    stage.write("secrets.json", secret.to_string());
    stage.assert_updates(&application, &format!("{flags} --git-secrets=secrets.json"));
}

#[test]
fn a_secrets_tls_settings_are_obeyed() {
    let (stage, registry) = (Stage::new(), Server::start(Guard::PasswordAndClientCertificate));
    let (repository, [certificate, key]) =
        (format!("oci://{}", registry.name("charts")), registry.client_certificate());
    registry.log_in(stage.folder.path(), LOGIN);
    stage.write("api.tgz", stage.chart("api", "1.0.0"));
    let [trust, own, own_key] =
        [&registry.authority(), &certificate, &key].map(|path| path.display().to_string());
    stage
        .helm(&format!("push api.tgz {repository} --ca-file={trust} --cert-file={own} --key-file={own_key}"));

    let [trust, own, own_key] = [trust, own, own_key].map(|path| fs::read_to_string(path).unwrap());
    let of_argo_cd =
        [("type", "oci"), ("url", &repository), ("tlsClientCertData", &own), ("tlsClientCertKey", &own_key)];
    for (is_named, fields, is_pulled) in [
        (true, vec![("ca.crt", trust.as_str()), ("tls.crt", &own), ("tls.key", &own_key)], true),
        (true, vec![("ca.crt", trust.as_str())], false),
        (false, [&of_argo_cd[..], &[("insecure", "true")]].concat(), true),
        (false, of_argo_cd.to_vec(), false),
    ] {
        let fields = fields.into_iter().chain([("username", "me"), ("password", "hunter2")]);
        let (fields, mut secrets) =
            (fields.map(|(key, value)| (key.into(), value.into())).collect(), Secrets::default());
        match is_named {
            true => secrets.add_named("shop", "login", fields),
            false => secrets.add_argocd("repository", fields),
        }
        let mut package = Package::new(&repository, "api", "1.0.0");
        package.secret = Some("shop/login".into());
        let pulled =
            Charts::builder().helm_config(None).secrets(secrets).build().pull(&package, &Default::default());
        assert_eq!(pulled.is_ok(), is_pulled, "{pulled:?}");
    }
}

#[test]
fn an_unsafe_archive_fails_its_own_image_alone() {
    let (stage, repository, version) = (Stage::new(), HelmRepository::start(None), fresh_version());
    let names = ["altered", "climbing", "huge", "sound"];
    for name in names {
        let climbing = archive(&[("climbing/Chart.yaml", b""), ("climbing/../../values.yaml", b"")]);
        repository.publish(
            name,
            &version,
            &if name == "climbing" { climbing } else { stage.chart(name, &version) },
        );
        stage
            .write(&format!("{name}.json"), stage.application(&repository.url(), name, &version).to_string());
    }
    let other = stage.chart("altered", "6.6.6");
    repository.server.on("/altered-", ALWAYS, move |reply| reply.body(other.clone()));
    repository.server.on("/huge-", ALWAYS, |reply| reply.body(vec![0; 21 << 20]));

    let plan = json(stage.tagwright("plan").args(names.map(|name| format!("{name}.json")))).unwrap();
    let outcomes: Vec<_> =
        plan["updates"].as_array().unwrap().iter().map(|it| json!([it["status"], it["code"]])).collect();
    let failed = json!(["failed", "unsafe-chart"]);
    assert_eq!(outcomes, [failed.clone(), failed.clone(), failed, json!(["updated", null])], "{plan:#}");
}

#[test]
fn the_service_renders_a_pulled_chart_and_one_among_a_requests_files() {
    let (stage, repository, version) = (Stage::new(), HelmRepository::start(None), fresh_version());
    repository.publish("api", &version, &stage.chart("api", &version));
    let service = Service::start(&mut stage.tagwright("serve")).unwrap();
    let post = |route, request: Value| service.post(route, "", &request).unwrap().json(200).unwrap();
    let sets_tag = |plan: &Value| plan["patches"].to_string().contains(r#""name":"server.tag""#);

    let (pulled, tags) =
        (stage.application(&repository.url(), "api", &version), json!({stage.images.name("api"): ["1.1.0"]}));
    post("/v1/check", json!({"documents": [pulled]}));
    let plan = post("/v1/plan", json!({"documents": [pulled], "tags": tags}));
    assert_eq!((sets_tag(&plan), repository.server.count("")), (false, 0), "{plan:#}");
    let plan = post("/v1/plan", json!({"documents": [pulled]}));
    assert!(sets_tag(&plan), "{plan:#}");

    let (url, mut in_git) = ("https://git.example/ops/env", pulled);
    in_git["spec"]["source"] = json!({"repoURL": url, "path": "api"});
    let identity = ("Chart.yaml", "apiVersion: v2\nname: api\nversion: 1.0.0\n".to_owned());
    let files = files(&stage.images.name("api")).into_iter().chain([identity]);
    let files: Value = files.map(|(path, text)| (format!("api/{path}"), text)).collect();
    let request =
        json!({"documents": [in_git], "tags": tags, "files": {url: files}, "complete": {url: ["api"]}});
    let plan = post("/v1/plan", request);
    assert!(sets_tag(&plan), "{plan:#}");
}

#[test]
fn the_function_renders_too() {
    let (stage, repository, version) = (Stage::new(), HelmRepository::start(None), fresh_version());
    repository.publish("api", &version, &stage.chart("api", &version));
    let items = [stage.application(&repository.url(), "api", &version)];
    stage.write(
        "list.json",
        json!({"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": items}).to_string(),
    );
    let list = fs::File::open(stage.folder.path().join("list.json")).unwrap();
    let list: Value = serde_json::from_str(&stdout(stage.tagwright("fn").stdin(list)).unwrap()).unwrap();
    assert_eq!(set_by(&list["items"][0]["spec"]["source"]["helm"]), ["server.tag=1.1.0"], "{list:#}");
}

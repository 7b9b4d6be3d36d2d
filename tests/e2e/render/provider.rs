//! The renderer as a library, with both major versions of Helm.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::{Value, json};
use tagwright_charts::Charts;
use tagwright_facts::render::{Helm, Kustomize, Package, Parameter, Tool, ValuesFile};
use tagwright_facts::{Blob, Render, Rendered};
use tagwright_render::{Builder, Renderer};
use tagwright_syntax::Code;
use tempfile::{TempDir, tempdir};

const CHARTS: &str = "https://charts.example/stable";
pub(super) const POD: &str = "apiVersion: v1\nkind: Pod\nmetadata: {name: '{{ .Chart.Name }}'}\nspec:\n  containers:\n  - name: main\n    image: {{ .Chart.Name }}:{{ .Values.tag | default .Chart.Version }}\n";

/// `PATH` with Helm 3 first.
pub(super) fn path_with_helm_3() -> OsString {
    let folder = env::var_os("TAGWRIGHT_HELM_3").expect("run these tests with `cargo xtask e2e`");
    let path = env::var_os("PATH").unwrap();
    env::join_paths([PathBuf::from(folder)].into_iter().chain(env::split_paths(&path))).unwrap()
}

pub(super) fn with_each_helm() -> [Builder; 2] {
    [Renderer::builder(), Renderer::builder().search_path(path_with_helm_3())]
}

pub(super) fn metadata(name: &str, version: &str, dependencies: Value) -> String {
    json!({"apiVersion": "v2", "name": name, "version": version, "dependencies": dependencies}).to_string()
}

pub(super) fn request(tool: Tool, files: &[(&str, &str)]) -> Render {
    let mut render = Render::new(tool, "app");
    render.files.extend(files.iter().map(|(name, text)| (name.to_string(), Blob::new(text.as_bytes()))));
    render
}

/// The chart `app`, with these further files.
pub(super) fn chart(helm: Helm, files: &[(&str, &str)]) -> Render {
    let metadata = metadata("app", "1.0.0", json!([]));
    request(Tool::Helm(helm), &[&[("app/Chart.yaml", metadata.as_str())], files].concat())
}

/// A Helm repository with `db` 1.0.0 and 1.1.0, as folders and as what `helm package` makes of them.
fn repository() -> TempDir {
    let folder = tempdir().unwrap();
    for version in ["1.0.0", "1.1.0"] {
        let source = tempdir().unwrap();
        fs::create_dir(source.path().join("templates")).unwrap();
        for (name, text) in [
            ("Chart.yaml", metadata("db", version, json!([])).as_str()),
            ("values.yaml", "port: 5432\n"),
            ("values.schema.json", r#"{"$ref": "http://127.0.0.1:1/schema.json"}"#),
            ("templates/pod.yaml", POD),
        ] {
            fs::write(source.path().join(name), text).unwrap();
        }
        let mut package = std::process::Command::new("helm");
        tagwright_tests::stdout(package.arg("package").arg(source.path()).current_dir(&folder)).unwrap();
    }
    folder
}

fn pulling_from(builder: Builder, repository: &Path) -> Renderer {
    builder.charts(Charts::builder().offline(true).folder(CHARTS, repository).build()).build()
}

fn images(rendered: &Rendered) -> String {
    let lines = rendered.manifests.lines().filter_map(|line| Some(line.split_once("image: ")?.1));
    let mut images: Vec<_> = lines.collect();
    images.sort();
    images.join(" ")
}

fn values(rendered: &Rendered) -> Value {
    serde_json::from_str(rendered.values.as_deref().unwrap()).unwrap()
}

#[test]
fn helm_is_called_as_argo_cd_calls_it() {
    let mut helm = Helm::default();
    (helm.release, helm.namespace) = ("shop".into(), "prod".into());
    let file = |name: &str, is_optional| ValuesFile { name: name.into(), is_optional };
    helm.values = vec![file("a,b.yaml", false), file("absent.yaml", true), file("-second.yaml", false)];
    helm.parameters = vec![
        Parameter::Typed("typed=1".into()),
        Parameter::Text("text=1".into()),
        Parameter::File("file".into(), "note".into()),
    ];
    let about = "kind: ConfigMap\nsaw: {{ .Release.Name }} {{ .Release.Namespace }} {{ .Capabilities.KubeVersion }} \
        {{ .Capabilities.APIVersions.Has \"a.example/v1\" }}\nhelm: {{ .Capabilities.HelmVersion.Version }}\n";
    let mut render = chart(
        helm,
        &[
            ("app/.helmignore", "*values*.yaml\nbroken.yaml\n"),
            ("app/templates/about.yaml", about),
            ("app/templates/broken.yaml", "{{"),
            (
                "app/templates/secret.yaml",
                "{{ $_ := set .Values \"password\" \"hidden\" }}kind: Secret\nvalue: hidden\n",
            ),
            (
                "app/templates/test.yaml",
                "kind: Pod\nmetadata: {name: hidden, annotations: {helm.sh/hook: test}}\n",
            ),
            ("a,b.yaml", "first: 1\nlast: 1\n"),
            ("-second.yaml", "last: 2\n"),
            ("note", "text"),
        ],
    );
    render.cluster.api_versions = vec!["a.example/v1".into()];
    for (builder, version) in with_each_helm().into_iter().zip(["helm: v4", "helm: v3"]) {
        let rendered = builder.build().render(&render).unwrap();
        assert!(rendered.manifests.contains("saw: shop prod v1.34.0 true"), "{rendered:?}");
        assert!(
            rendered.manifests.contains(version) && !rendered.manifests.contains("hidden"),
            "{rendered:?}"
        );
        assert_eq!(
            values(&rendered),
            json!({"first": 1, "last": 2, "typed": 1, "text": "1", "file": "text"})
        );
    }
}

#[test]
fn a_chart_may_yield_nothing_or_say_no() {
    for renderer in with_each_helm().map(Builder::build) {
        let empty = renderer.render(&chart(Helm::default(), &[("app/values.yaml", "a: 1")])).unwrap();
        assert_eq!((&*empty.manifests, values(&empty)), ("", json!({"a": 1})));

        let failing = chart(Helm::default(), &[("app/templates/a.yaml", "{{ fail \"too new\" }}")]);
        let failure = renderer.render(&failing).unwrap_err();
        assert_eq!((failure.code.as_str(), failure.lasting), (Code::RenderBroken.name(), true));
        assert_eq!(failure.message, "execution error at (app/templates/a.yaml:1:3): too new");

        let schema = [("app/values.yaml", "a: 1"), ("app/values.schema.json", r#"{"required": ["b"]}"#)];
        assert_eq!(
            renderer.render(&chart(Helm::default(), &schema)).unwrap_err().code,
            Code::RenderBroken.name()
        );
        let mut lenient = Helm::default();
        lenient.skips_schema = true;
        assert!(renderer.render(&chart(lenient, &schema)).is_ok());
    }
}

#[test]
fn dependencies_are_packaged_declared_locked_or_nearby() {
    let repository = repository();
    let db = |version: &str| json!({"name": "db", "version": version, "repository": CHARTS});
    let app = |dependencies| metadata("app", "1.0.0", dependencies);
    let old = json!({"name": "db", "alias": "old", "version": "1.0.0", "repository": CHARTS});
    let nearby = app(json!([{"name": "lib", "version": "1.0.0", "repository": "file://../lib"}]));
    let (lib, locked) =
        (metadata("lib", "1.0.0", json!([db("1.x")])), json!({"dependencies": [db("1.0.0")]}).to_string());
    let ranged = app(json!([db("1.x")]));

    for renderer in with_each_helm().map(|builder| pulling_from(builder, repository.path())) {
        let render = |files: &[(&str, &str)]| renderer.render(&chart(Helm::default(), files)).unwrap();
        assert_eq!(images(&render(&[("app/Chart.yaml", &ranged)])), "db:1.1.0");
        assert_eq!(images(&render(&[("app/Chart.yaml", &ranged), ("app/Chart.lock", &locked)])), "db:1.0.0");
        assert_eq!(
            images(&render(&[("app/Chart.yaml", &app(json!([db("1.1.0"), old])))])),
            "db:1.1.0 old:1.0.0"
        );
        assert_eq!(images(&render(&[("app/Chart.yaml", &nearby), ("lib/Chart.yaml", &lib)])), "db:1.1.0");
        let first_format = "{apiVersion: v1, name: app, version: 1.0.0}";
        let required = render(&[("app/Chart.yaml", first_format), ("app/requirements.yaml", &locked)]);
        assert_eq!(images(&required), "db:1.0.0");

        let mut vendoring = chart(Helm::default(), &[("app/Chart.yaml", &ranged)]);
        let archive = fs::read(repository.path().join("db-1.0.0.tgz")).unwrap();
        vendoring.files.insert("app/charts/db-1.0.0.tgz".into(), Blob::new(archive));
        let rendered = renderer.render(&vendoring).unwrap();
        assert_eq!(
            (images(&rendered).as_str(), &values(&rendered)["db"]["port"]),
            ("db:1.0.0", &json!(5432))
        );

        let absent = chart(Helm::default(), &[("app/Chart.yaml", &app(json!([db("2.0.0")])))]);
        assert_eq!(renderer.render(&absent).unwrap_err().code, Code::RenderUnavailable);
    }
}

#[test]
fn a_package_passes_through_its_post_renderers() {
    let (repository, mut helm) = (repository(), Helm::default());
    helm.package = Some(Package::new(CHARTS, "db", "~1.0"));
    helm.post_renderers = vec![
        json!({"images": [{"name": "db", "newName": "mirror/db"}]}).to_string(),
        json!({"images": [{"name": "mirror/db", "newTag": "2"}]}).to_string(),
    ];
    for renderer in with_each_helm().map(|builder| pulling_from(builder, repository.path())) {
        let rendered = renderer.render(&request(Tool::Helm(helm.clone()), &[])).unwrap();
        assert_eq!((images(&rendered).as_str(), values(&rendered)), ("mirror/db:2", json!({"port": 5432})));
    }
}

#[test]
fn kustomize_edits_and_inflates_charts() {
    let (repository, mut options) = (repository(), Kustomize::default());
    let edits =
        ["set image db=db:3", "set namesuffix -a", "add label --force team:a", "add component ../part"];
    options.edits = edits.map(|edit| edit.split(' ').map(String::from).collect()).to_vec();
    let charts = json!({"helmCharts": [
        {"name": "db", "repo": CHARTS, "version": "1.0.0", "releaseName": "db"},
        {"name": "own", "releaseName": "own", "valuesFile": "own.yaml"},
    ]});
    let render = request(
        Tool::Kustomize(options),
        &[
            ("app/kustomization.yaml", "# The base has it all.\nresources: [../base]\n"),
            ("base/kustomization.yaml", &charts.to_string()),
            ("base/own.yaml", "tag: v2\n"),
            ("base/charts/own/Chart.yaml", &metadata("own", "1.0.0", json!([]))),
            ("base/charts/own/templates/pod.yaml", POD),
            (
                "part/kustomization.yaml",
                "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nnamePrefix: prod-\n",
            ),
        ],
    );
    for renderer in with_each_helm().map(|builder| pulling_from(builder, repository.path())) {
        let rendered = renderer.render(&render).unwrap();
        assert_eq!(images(&rendered), "db:3 own:v2");
        for want in ["name: prod-db-a", "team: a"] {
            assert!(rendered.manifests.contains(want), "{want}: {rendered:?}");
        }
    }
}

//! `tagwright fn`.

use serde_json::{Value, json};

use crate::support::{Run, Scratch, deployment};

const LIST: &str = "\
apiVersion: config.kubernetes.io/v1
kind: ResourceList
items:
# The shop.
- apiVersion: v1
  kind: Pod
  metadata:
    name: api
    namespace: shop
    annotations:
      tagwright.dev/image-list: api=registry.example/shop/api
      internal.config.kubernetes.io/path: shop/pods.yaml
      internal.config.kubernetes.io/index: '2'
  spec:
    containers:
    - {name: api, image: 'registry.example/shop/api:1.0.0'}   # kept
";

fn function(flags: &str, input: &str) -> Run {
    Run::with_input(&mut Scratch::with_tags().command(&format!("fn {flags}")), input)
}

fn yaml(text: &str) -> Value {
    serde_yaml_ng::from_str(text).unwrap()
}

fn codes(list: &Value, severity: &str) -> Vec<Value> {
    let results = list["results"].as_array().unwrap().iter();
    results
        .filter(|result| result["severity"] == severity)
        .map(|result| result["tags"]["code"].clone())
        .collect()
}

#[test]
fn yaml_keeps_every_other_byte_and_gains_results() {
    let run = function("--tags tags.yaml", LIST).exits(0);
    assert!(run.stdout.starts_with(&LIST.replace("1.0.0", "1.2.0")), "{}", run.stdout);
    let result = &yaml(&run.stdout)["results"][0];
    assert_eq!(result["severity"], "info");
    assert_eq!(
        result["resourceRef"],
        json!({"apiVersion": "v1", "kind": "Pod", "name": "api", "namespace": "shop"})
    );
    assert_eq!(result["file"], json!({"path": "shop/pods.yaml", "index": 2}));
    assert_eq!((&result["tags"]["from"], &result["tags"]["to"]), (&json!("1.0.0"), &json!("1.2.0")));

    let (first, second) =
        (yaml(&run.stdout), yaml(&function("--tags tags.yaml", &run.stdout).exits(0).stdout));
    assert_eq!((&second["items"], &second["results"][0]), (&first["items"], result));
    assert_eq!(second["results"][1]["tags"]["status"], "current");
}

#[test]
fn json_stays_json() {
    for input in [yaml(LIST).to_string(), format!("{:#}\n", yaml(LIST))] {
        let list = function("--tags tags.yaml", &input).exits(0).json().unwrap();
        assert_eq!(list["items"], yaml(&LIST.replace("1.0.0", "1.2.0"))["items"]);
        assert_eq!(list["results"][0]["tags"]["status"], "updated");
    }
}

#[test]
fn one_failure_fails_the_function_and_stops_nothing_else() {
    let mut list = yaml(LIST);
    list["items"]
        .as_array_mut()
        .unwrap()
        .push(yaml(&deployment("web", "1.0.0").replace("shop/api", "shop/web")));
    let run = function("--tags tags.yaml", &list.to_string()).exits(1);
    assert_eq!(codes(&run.json().unwrap(), "error"), ["repository-not-found"]);
    assert!(run.stdout.contains("shop/api:1.2.0") && run.stderr.contains("repository-not-found"));
}

#[test]
fn a_config_map_gives_only_harmless_flags_and_arguments_win() {
    let config = |data| format!("{LIST}functionConfig: {{apiVersion: v1, kind: ConfigMap, data: {data}}}\n");
    let run = function("", &config("{tags: tags.yaml, policy: semver=absent.wasm}")).exits(0);
    assert!(run.stdout.contains("shop/api:1.2.0"));
    assert_eq!(codes(&yaml(&run.stdout), "warning"), ["unknown-setting"]);
    function("--tags tags.yaml", &config("{tags: absent.yaml}")).exits(0);
    for data in ["{tags: absent.yaml}", "{tags: [1]}", "{tags: tags.yaml, now: today}"] {
        assert_eq!(function("", &config(data)).exits(2).stdout, "");
    }
}

#[test]
fn an_image_rule_as_the_config_applies() {
    let pod = |namespace| {
        let mut pod = yaml(LIST)["items"][0].take();
        pod["metadata"] = json!({"name": "api", "namespace": namespace});
        pod
    };
    let run = |metadata: &str, is_item_too: bool| {
        let rule = format!(
            "{{apiVersion: tagwright.dev/v1, kind: ImageRule, metadata: {metadata}, spec: {{targets: [{{kind: Pod}}],
              images: [{{alias: api, image: registry.example/shop/api, constraint: <1.2, allowDowngrade: false}}]}}}}"
        );
        let other = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}});
        let items = format!("{}, {}, {other}, {}", pod("a"), pod("b"), if is_item_too { &rule } else { "" });
        let input = format!("kind: ResourceList\nitems: [{items}]\nfunctionConfig: {rule}\n");
        let list = yaml(&function("--tags tags.yaml", &input).exits(0).stdout);
        let results = list["results"].as_array().unwrap().iter();
        results
            .map(|result| format!("{} {}", result["resourceRef"]["namespace"], result["tags"]["to"]))
            .collect::<Vec<_>>()
    };
    assert_eq!(run("{name: all}", false), [r#""a" "1.1.0""#, r#""b" "1.1.0""#]);
    assert_eq!(run("{name: one, namespace: b}", false), [r#""b" "1.1.0""#]);
    assert_eq!(run("{name: one, namespace: b}", true), [r#""b" "1.1.0""#]);
}

#[test]
fn only_a_resource_list_is_taken() {
    let empty = "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems: []\n";
    assert_eq!(function("", empty).exits(0).stdout, empty);
    for input in [
        "",
        "items: [",
        "kind: ResourceList\nitems: 1",
        &deployment("api", "1.0.0"),
        &format!("{empty}---\n{empty}"),
    ] {
        assert_eq!(function("", input).exits(2).stdout, "", "{input}");
    }
}

#[test]
fn a_list_that_cannot_be_used_is_told_why() {
    for (input, said) in [
        ("kind: ResourceList\nitems: [", "--> <stdin>:2\n    2 | items: ["),
        (
            "kind: ResourceList\nfunctionConfig: {data: {argocd-namespace: ''}}",
            "`argocd-namespace` cannot be used",
        ),
    ] {
        let run = function("", input).exits(2);
        assert!(run.stderr.contains(said), "{run:?}");
    }
}

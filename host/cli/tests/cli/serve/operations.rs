//! What requests get back.

use serde_json::{Value, json};

use super::{API, problem, request, serve};
use crate::support::{Scratch, deployment};

#[test]
fn patches_lead_back_to_objects_and_texts() {
    let service = serve(&Scratch::new(), "");
    let mut live: Value = serde_yaml_ng::from_str(&deployment("live", "1.0.0")).unwrap();
    live["metadata"]["resourceVersion"] = json!("7");
    live["metadata"]["annotations"]["odd"] = json!("\n--- \u{7f}\u{85}\u{2028}\u{feff}\u{ffff}🚀");
    let text = deployment("text", "1.0.0  # kept");
    let mut request = request();
    request["documents"] = json!([{"kind": "ConfigMap"}, text, live]);
    request["mergePatches"] = json!(true);

    let plan = service.post("/v1/plan", "", &request).unwrap().json(200).unwrap();
    let [object, of_text] = &plan["patches"].as_array().unwrap()[..] else { panic!("{plan}") };
    assert_eq!((&object["file"], &object["document"]), (&json!("documents"), &json!(2)));
    assert_eq!(
        object["jsonPatch"][0],
        json!({"op": "test", "path": "/metadata/resourceVersion", "value": "7"})
    );
    let containers = json!([{"name": "api", "image": format!("{API}:1.2.0")}]);
    assert_eq!(
        object["mergePatch"],
        json!({"metadata": {"resourceVersion": "7"}, "spec": {"template": {"spec": {"containers": containers}}}})
    );
    assert_eq!(of_text["file"], "documents/1");
    let text = text.replace("1.0.0", "1.2.0");
    assert_eq!(
        plan["files"],
        json!([{"name": "documents/1", "repository": null, "path": null, "text": text}])
    );

    let metrics = service.get("/metrics", "").unwrap().text;
    assert!(metrics.contains("tagwright_updates_total{status=\"updated\"} 2\n"), "{metrics}");
    assert!(metrics.contains("tagwright_http_requests_total{route=\"/v1/plan\",status=\"200\"} 1\n"));
}

#[test]
fn the_examples_of_the_openapi_document_work() {
    let service = serve(&Scratch::new(), "");
    let document = service.get("/openapi.json", "").unwrap().json(200).unwrap();
    let post = |path, body: &Value| service.post(path, "", body).unwrap().json(200).unwrap();
    let example = |path: &'static str| {
        post(path, &document["paths"][path]["post"]["requestBody"]["content"]["application/json"]["example"])
    };

    let plan = example("/v1/plan");
    let file = &plan["files"][0];
    assert_eq!(file["repository"], "https://git.example/ops/env.git", "{plan}");
    assert_eq!(
        (&file["path"], &file["name"]),
        (&json!("shop/kustomization.yaml"), &plan["patches"][0]["file"])
    );
    assert!(file["text"].as_str().unwrap().ends_with("newTag: 1.2.0}\n"));

    assert_eq!(example("/v1/check")["images"], 2);
    let selection = example("/v1/select");
    assert_eq!(
        (&selection["to"]["tag"], selection["rejected"].as_array().unwrap().len()),
        (&json!("1.2.0"), 2)
    );
}

#[test]
fn a_request_without_tags_gets_the_services_own() {
    let scratch = Scratch::with_tags();
    let service = serve(&scratch, "--tags tags.yaml");
    let select = |body| service.post("/v1/select", "", &body).unwrap().json(200).unwrap();
    assert_eq!(select(json!({"image": API}))["to"]["tag"], "1.2.0");
    assert_eq!(select(json!({"image": API, "strategy": "alphabetical"}))["to"]["tag"], "latest");
    assert_eq!(select(json!({"image": API, "tags": {}}))["code"], "repository-not-found");
}

#[test]
fn a_current_tag_that_is_no_tag_lets_no_downgrade_through() {
    let service = serve(&Scratch::new(), "");
    let select = |current: &str| {
        service
            .post("/v1/select", "", &json!({"image": API, "current": current, "tags": {API: ["1.2.0"]}}))
            .unwrap()
    };
    assert!(
        problem(&select(&format!("{API}:9.0.0")), 422, "unreadable-input")
            .contains("without the image's name")
    );
    assert_eq!(select("9.0.0\n").json(200).unwrap()["code"], "would-downgrade");
}

#[test]
fn bad_requests_are_told_what_is_wrong() {
    let service = serve(&Scratch::new(), "");
    let deep = format!("{{\"documents\": {}", "[".repeat(100_000));
    for (body, status, says) in [
        ("", 400, "JSON object"),
        ("[[]]", 400, "JSON object"),
        ("{}", 400, "documents"),
        (&deep, 400, "recursion"),
        (r#"{"documents": [], "tag": {}}"#, 400, "unknown field `tag`"),
        (r#"{"documents": [{}, 1]}"#, 400, "documents/1"),
        (r#"{"documents": [], "delivery": "post"}"#, 400, "cluster"),
        (r#"{"documents": [{}, "a: 1\nb: ["]}"#, 422, "documents/1:2"),
        (r#"{"documents": [], "argocdNamespace": ""}"#, 422, "argocdNamespace"),
        (r#"{"documents": [], "now": "today"}"#, 422, "now"),
        (r#"{"documents": [], "tags": {"api": [1.10]}}"#, 422, "quotes"),
        (r#"{"documents": [], "files": {"git.example/a": {"../x": ""}}}"#, 422, "../x"),
        (r#"{"documents": [], "complete": {"git.example/a": [""]}}"#, 422, "not in `files`"),
        (r#"{"documents": [], "files": {"a": {}}, "complete": {"a": ["x/"]}}"#, 422, "`x/`"),
        (r#"{"documents": [], "files": {"a": {}}, "absent": {"a": [""]}}"#, 422, "root"),
        (r#"{"documents": [], "files": {"a": {"x/y": ""}}, "absent": {"a": ["x"]}}"#, 422, "too"),
        (
            r#"{"documents": [], "files": {"https://git.example/a": {}, "git@git.example:a.git": {}}}"#,
            422,
            "twice",
        ),
    ] {
        let answer = service.connect().unwrap().request("POST", "/v1/plan", "", body).unwrap();
        let detail =
            problem(&answer, status, if status == 400 { "invalid-request" } else { "unreadable-input" });
        assert!(detail.contains(says), "{body:.80}: {detail}");
    }

    let wrong_method = service.get("/v1/plan", "").unwrap();
    problem(&wrong_method, 405, "method-not-allowed");
    assert_eq!(wrong_method.headers["allow"], "POST");
    problem(&service.get("/v2/anything", "").unwrap(), 404, "not-found");
    assert!(!service.get("/metrics", "").unwrap().text.contains("anything"));
}

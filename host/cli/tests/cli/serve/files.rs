//! What a request says, and does not say, of its repositories.

use serde_json::{Value, json};

use super::{API, serve};
use crate::engine::application;
use crate::support::Scratch;

const URL: &str = "https://git.example/env.git";

#[test]
fn a_file_is_created_only_if_the_request_says_that_it_is_absent() {
    let service = serve(&Scratch::new(), "");
    let plan = |more: Value| {
        let files = json!({
            "chart/Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}",
            "chart/values.yaml": format!("image: {{repository: {API}, tag: 1.0.0}}"),
        });
        let mut request = json!({"documents": [application("shop", URL, "")], "tags": {API: ["1.2.0"]}, "files": {URL: files}});
        more.as_object().unwrap().iter().for_each(|(field, paths)| request[field] = json!({URL: paths}));
        service.post("/v1/plan", "", &request).unwrap().json(200).unwrap()
    };

    for (more, names) in [
        (json!({}), "git.example/env//"),
        (json!({"complete": ["chart"]}), "git.example/env//envs/prod.yaml"),
        (json!({"complete": ["chart", "env"], "absent": ["envs/prod"]}), "git.example/env//envs/prod.yaml"),
        (json!({"absent": ["envs/prod.yaml"]}), "git.example/env//chart"),
    ] {
        let plan = plan(more);
        let update = &plan["updates"][0];
        assert_eq!((&update["status"], &update["code"]), (&json!("failed"), &json!("unanswered")), "{plan}");
        assert!(update["reason"].as_str().unwrap().contains(names), "{plan}");
        assert_eq!((&plan["files"], &plan["patches"]), (&json!([]), &json!([])));
    }
    for more in [
        json!({"complete": [""]}),
        json!({"complete": ["chart", "envs"]}),
        json!({"complete": ["chart"], "absent": ["envs/prod.yaml"]}),
        json!({"complete": ["chart"], "absent": ["envs"]}),
    ] {
        let plan = plan(more);
        assert_eq!(plan["files"][0]["path"], "envs/prod.yaml", "{plan}");
    }
}

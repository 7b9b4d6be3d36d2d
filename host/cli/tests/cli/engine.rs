//! `tagwright engine`, line by line. The Go module's tests drive it too.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};
use tagwright_tests::registry::encoded;

use crate::support::{Run, Scratch, deployment};

const API: &str = "registry.example/shop/api";
const URL: &str = "https://git.example/env.git";

/// It ends when it is dropped, since its input closes.
struct Engine(Child, BufReader<ChildStdout>);

impl Engine {
    fn start(scratch: &Scratch, flags: &str) -> Self {
        let mut command = scratch.command(&format!("engine --tags tags.yaml {flags}"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let mut engine = Self(child, output);
        assert_eq!(engine.read()["protocol"], 1);
        engine
    }

    fn send(&mut self, line: impl std::fmt::Display) {
        self.0.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    fn read(&mut self) -> Value {
        let mut line = String::new();
        self.1.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    fn answer(&mut self, need: &Value, mut answer: Value) {
        (answer["type"], answer["need"]) = (json!("answer"), need["need"].clone());
        self.send(answer);
    }

    /// The result of a plan whose needs `provider` answers.
    fn plan(&mut self, start: &Value, mut provider: impl FnMut(&Value) -> Value) -> Value {
        self.send(start);
        loop {
            match self.read() {
                need if need["type"] == "need" => self.answer(&need, provider(&need)),
                mut last if last["type"] == "result" => return last["result"].take(),
                other => panic!("{other}"),
            }
        }
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        _ = self.0.wait();
    }
}

fn start(run: u64, provides: &str, documents: &[String]) -> Value {
    json!({"type": "plan", "run": run, "provides": [provides], "request": {"documents": documents}})
}

fn annotated(settings: &str) -> String {
    deployment("api", "1.0.0")
        .replace("  annotations:\n", &format!("  namespace: shop\n  annotations:\n{settings}"))
}

/// The status of the first update, and its new tag or its code.
fn summary(plan: &Value) -> String {
    let update = &plan["updates"][0];
    let detail = update["code"].as_str().or(update["to"]["tag"].as_str());
    format!("{} {}", update["status"].as_str().unwrap(), detail.unwrap())
}

/// It writes to `envs/prod.yaml`, which need not exist, for the chart in `chart`.
pub(crate) fn application(name: &str, url: &str, revision: &str) -> String {
    let annotations = json!({
        "tagwright.dev/image-list": format!("api={API}"),
        "tagwright.dev/api.helm.image-tag": "image.tag",
        "tagwright.dev/write-back-method": "git",
        "tagwright.dev/write-back-target": "helmvalues:/envs/prod.yaml",
    });
    let helm = json!({"ignoreMissingValueFiles": true, "valueFiles": ["/envs/prod.yaml"]});
    json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": name, "annotations": annotations},
        "spec": {"source": {"repoURL": url, "targetRevision": revision, "path": "chart", "helm": helm}},
    })
    .to_string()
}

/// A parent whose branches `main` and `next` have that chart, and values of their own.
fn repository(need: &Value) -> Value {
    let (revision, path) = (need["repository"]["revision"].as_str().unwrap(), need["path"].as_str());
    let files = [
        ("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}".to_owned()),
        ("envs/prod.yaml", format!("image: {{repository: {API}, tag: 1.0.0}} # {revision}\n")),
    ];
    let is_below = |name: &&str| format!("{name}/").starts_with(&format!("{}/", path.unwrap()));
    let value = match need["kind"].as_str().unwrap() {
        "branch" if revision == "v1" => None,
        "branch" => Some(json!(if revision == "next" { "next" } else { "main" })),
        "list" => Some(files.iter().map(|(name, _)| *name).filter(is_below).collect()),
        _ => files.iter().find(|(name, _)| Some(*name) == path).map(|(_, text)| json!(encoded(text))),
    };
    value.map_or(json!({"absent": true}), |value| json!({"value": value}))
}

#[test]
fn runs_are_answered_in_any_order_and_cancelled_alone() {
    let scratch = Scratch::with_tags();
    let mut engine = Engine::start(&scratch, "");
    let needs = [1, 2, 3].map(|run| {
        engine.send(start(run, "images", &[deployment("api", "1.0.0")]));
        engine.read()
    });
    engine.send(json!({"type": "cancel", "run": 2}));
    assert_eq!(engine.read()["error"]["code"], "cancelled");
    // Both may cross a run's last line.
    engine.answer(&needs[1], json!({"value": ["9.0.0"]}));
    engine.send(json!({"type": "cancel", "run": 2}));

    for (need, tag) in [(&needs[2], "1.0.3"), (&needs[0], "1.0.5")] {
        engine.answer(need, json!({"value": [tag]}));
        let last = engine.read();
        assert_eq!((&last["run"], summary(&last["result"])), (&need["run"], format!("updated {tag}")));
    }
}

#[test]
fn a_need_says_whose_it_is_and_a_tenant_needs_its_grant() {
    let scratch = Scratch::with_tags();
    scratch.write("grants.yaml", "grants: [{name: shop, namespaces: [shop]}]");
    let mut engine = Engine::start(&scratch, "--grants grants.yaml");
    let mut line = start(1, "images", &[annotated("    tagwright.dev/api.pull-secret: pullsecret:login\n")]);
    line["tenant"] = json!("gone");
    engine.send(&line);
    assert_eq!(engine.read()["error"]["code"], "forbidden");

    line["tenant"] = json!("shop");
    engine.send(&line);
    let image = json!({
        "name": API,
        "chart": false,
        "credential": "pullsecret:shop/login",
        "podSecrets": [],
        "grant": "shop",
        "mayUseOwnLogin": false,
    });
    assert_eq!(engine.read(), json!({"type": "need", "need": 1, "run": 1, "kind": "tags", "image": image}));
}

#[test]
fn a_bad_answer_fails_its_images_and_is_not_repeated() {
    let scratch = Scratch::with_tags();
    let mut engine = Engine::start(&scratch, "");
    let line = start(1, "images", &[deployment("api", "1.0.0")]);
    for (answer, want) in [
        (json!({"leave": true}), "updated 1.2.0"),
        (json!({}), "failed unanswered"),
        (json!({"value": "hunter2"}), "failed unanswered"),
        (json!({"values": ["2.0.0"]}), "failed unanswered"),
        (json!({"value": ["2.0.0"], "failure": {"message": "it broke off"}}), "failed unanswered"),
        (json!({"failure": {"message": "down"}}), "failed registry-error"),
        (json!({"failure": {"message": "no", "lasting": true}}), "refused registry-error"),
    ] {
        let plan = engine.plan(&line, |_| answer.clone());
        assert_eq!(summary(&plan), want, "{answer}");
        assert!(!plan.to_string().contains("hunter2"), "{plan}");
    }

    let pinned = start(1, "images", &[annotated("    tagwright.dev/api.pin-digest: 'true'\n")]);
    for (digest, want) in
        [(format!("sha256:{}", "a".repeat(64)), "updated 2.0.0"), ("a".into(), "failed unanswered")]
    {
        let plan = engine.plan(&pinned, |need| match need["kind"].as_str().unwrap() {
            "tags" => json!({"value": ["2.0.0"]}),
            "digest" => json!({"value": digest}),
            _ => json!({"value": {"digest": digest}}),
        });
        assert_eq!(summary(&plan), want, "{plan}");
    }
}

#[test]
fn what_a_plan_wrote_makes_the_next_respect_a_rollback_wherever_its_document_stands() {
    let scratch = Scratch::with_tags();
    let mut engine = Engine::start(&scratch, "");
    let api = deployment("api", "1.0.0");
    let first =
        engine.plan(&start(1, "lastWritten", std::slice::from_ref(&api)), |_| json!({"absent": true}));
    assert_eq!(summary(&first), "updated 1.2.0");

    let line = start(2, "lastWritten", &["a: 1".into(), api]);
    let second = engine.plan(&line, |need| json!({"value": first["written"][need["key"].as_str().unwrap()]}));
    assert_eq!((summary(&second), &second["written"]), ("held rolled-back".into(), &json!({})));
    let blind = engine.plan(&line, |_| json!({"failure": {"message": "down"}}));
    assert_eq!(summary(&blind), "failed state-unavailable");
}

#[test]
fn a_gate_sees_the_parents_live_objects() {
    let scratch = Scratch::with_tags();
    let mut engine = Engine::start(&scratch, "");
    let mut line = start(1, "resources", &[annotated("    tagwright.dev/api.after: staging\n")]);
    line["request"]["delivery"] = json!("cluster");
    let mut staging: Value = serde_yaml_ng::from_str(&deployment("staging", "1.1.0")).unwrap();
    staging["metadata"]["namespace"] = json!("shop");
    staging["metadata"]["generation"] = json!(1);
    staging["spec"]["replicas"] = json!(1);
    staging["status"] = json!({
        "observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1,
    });
    let plan = engine.plan(&line, |need| {
        assert_eq!((&need["namespace"], &need["name"]), (&json!("shop"), &json!("staging")));
        json!({"value": [staging]})
    });
    assert_eq!(summary(&plan), "updated 1.1.0", "{plan}");
}

#[test]
fn a_file_is_one_on_each_branch_however_its_revision_is_spelled() {
    let scratch = Scratch::with_tags();
    let mut engine = Engine::start(&scratch, "");
    let documents = [("a", "v1"), ("b", "HEAD"), ("c", "main"), ("d", "next")]
        .map(|(name, revision)| application(name, URL, revision));
    let plan = engine.plan(&start(1, "files", &documents), repository);
    assert_eq!(summary(&plan), "refused target-not-read", "{plan}");
    let file = |branch| {
        json!({
            "name": format!("git.example/env@{branch}//envs/prod.yaml"),
            "repository": URL,
            "branch": branch,
            "path": "envs/prod.yaml",
            "text": format!("image: {{repository: {API}, tag: 1.2.0}} # {branch}\n"),
        })
    };
    assert_eq!(plan["files"], json!([file("main"), file("next")]), "{plan}");
}

#[test]
fn a_whole_repository_can_be_left_to_a_checkout_but_not_a_part() {
    let scratch = Scratch::with_tags();
    scratch.write("env/chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}");
    scratch.write("env/envs/prod.yaml", format!("image: {{repository: {API}, tag: 1.0.0}}\n"));
    let mut engine = Engine::start(&scratch, &format!("--repo {URL}=env"));
    let line = start(1, "files", &[application("shop", URL, "")]);
    let plan = engine.plan(&line, |_| json!({"leave": true}));
    assert_eq!(plan["files"][0]["name"], "env/envs/prod.yaml", "{plan}");

    for (field, value, answer) in [
        ("path", "envs/prod.yaml", json!({"leave": true})),
        ("kind", "list", json!({"leave": true})),
        ("kind", "list", json!({"value": ["Chart.yaml"]})),
    ] {
        let plan =
            engine.plan(&line, |need| if need[field] == value { answer.clone() } else { repository(need) });
        assert_eq!((summary(&plan), &plan["files"]), ("failed unanswered".into(), &json!([])), "{answer}");
    }
}

#[test]
fn the_parent_is_never_asked_for_what_lies_in_git() {
    let scratch = Scratch::with_tags();
    let document = application("shop", URL, "").replace("envs/prod.yaml", ".git/config");
    let plan = Engine::start(&scratch, "").plan(&start(1, "files", &[document]), |need| {
        assert_ne!(need["path"], ".git/config");
        repository(need)
    });
    assert_eq!(summary(&plan), "refused outside-repository", "{plan}");
}

#[test]
fn a_bad_request_ends_only_its_run() {
    let scratch = Scratch::with_tags();
    let mut engine = Engine::start(&scratch, "");
    let deep = format!(r#""request": {{"documents": [{}{}]}}"#, "[".repeat(100_000), "]".repeat(100_000));
    for (fields, code, says) in [
        (r#""provides": []"#, "invalid-request", "`request`"),
        (r#""tennant": "shop", "request": {"documents": []}"#, "invalid-request", "`tennant`"),
        (r#""provides": ["tea"], "request": {"documents": []}"#, "invalid-request", "`lastWritten`"),
        (&deep, "invalid-request", "recursion"),
        (r#""request": {"documents": ["a: ["]}"#, "unreadable-input", "documents/0"),
    ] {
        engine.send(format!("{{\"type\": \"plan\", \"run\": 1, {fields}}}\r\n"));
        let last = engine.read();
        assert_eq!(last["error"]["code"], code, "{last}");
        assert!(last["error"]["detail"].as_str().unwrap().contains(says), "{last}");
    }
}

#[test]
fn a_line_that_belongs_to_nobody_ends_the_process() {
    let (scratch, waiting) = (Scratch::with_tags(), start(1, "images", &[deployment("api", "1.0.0")]));
    for (input, says) in [
        ("hunter2".to_owned(), "one JSON object on each line"),
        (r#"{"type": "hunter2", "run": 1}"#.to_owned(), "`policies`"),
        (r#"{"type": "plan"}"#.to_owned(), "no `run`"),
        (r#"{"type": "answer", "value": 1}"#.to_owned(), "`need`"),
        (format!("{waiting}\n{waiting}"), "its own number"),
        (" ".repeat(1001), "--max-message"),
    ] {
        let run = Run::with_input(&mut scratch.command("engine --tags tags.yaml --max-message 1000"), &input)
            .exits(2);
        assert!(run.stderr.contains(says) && !run.stderr.contains("hunter2"), "{run:?}");
    }
}

#[test]
fn it_exits_when_its_input_closes_though_an_answer_is_owed() {
    let scratch = Scratch::with_tags();
    let mut engine = Engine::start(&scratch, "");
    engine.send(start(1, "images", &[deployment("api", "1.0.0")]));
    assert_eq!(engine.read()["kind"], "tags");
    assert!(engine.0.wait().unwrap().success());
}

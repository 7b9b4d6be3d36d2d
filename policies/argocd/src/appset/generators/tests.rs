use serde_json::{Value as Json, json};
use tagwright_guest::testing;

use super::Generators;
use crate::appset::inputs::Inputs;
use crate::appset::set::Set;

const REPOSITORY: &str = "https://git.example/ops/env.git";

/// `template` for each row, or the code of the refusal. Every recipe must give its row again.
fn rows(generator: Json, template: &str) -> String {
    let spec = json!({"goTemplate": template.contains("{{."), "generators": [generator]});
    let set = Set::read(&testing::input(json!({"metadata": {"name": "shop"}, "spec": spec}))).unwrap();
    let rows = match (Generators { set: &set, inputs: &mut Inputs::default() }).all().unwrap().remove(0) {
        Ok(rows) => rows,
        Err(problem) => return problem.code,
    };
    let show = |row: super::Row| {
        let again = Generators { set: &set, inputs: &mut Inputs::default() }.parameters(&row.recipe, None);
        assert_eq!(again.as_ref(), Ok(&row.parameters));
        set.syntax.string(template, &row.parameters.into()).unwrap()
    };
    rows.into_iter().map(show).collect::<Vec<_>>().join(", ")
}

fn list(elements: Json) -> Json {
    json!({"list": {"elements": elements}})
}

fn matrix(generators: &[Json]) -> Json {
    json!({"matrix": {"generators": generators}})
}

fn merge(key: &str, generators: &[Json]) -> Json {
    json!({"merge": {"mergeKeys": [key], "generators": generators}})
}

fn git(mut settings: Json) -> Json {
    settings["repoURL"] = REPOSITORY.into();
    json!({"git": settings})
}

#[test]
fn lists_combine_as_in_argo_cd() {
    let envs = || list(json!([{"env": "dev", "tag": "1"}, {"env": "prod", "tag": "1"}]));
    let deep = |image: Json| list(json!([{"env": "dev", "image": image}]));
    let two_deep = [deep(json!({"tag": "1", "os": "a"})), deep(json!({"tag": "2", "name": "b"}))];
    let mut selected = two_deep[0].clone();
    selected["selector"] = json!({"matchLabels": {"image.os": "a"}});
    let zones = || list(json!([{"zone": "a"}, {"zone": "b"}]));
    let many = |key: &str| list((0..101).map(|n| json!({key: n.to_string()})).collect());
    for (generator, template, want) in [
        (list(json!([{"env": "dev", "values": {"tag": "1"}}])), "{{env}} {{values.tag}}", "dev 1"),
        (list(json!([{"image": {"tag": "1"}}])), "{{image.tag}}", "invalid-applicationset"),
        (list(json!([{"values": {"tag": 1}}])), "{{values.tag}}", "invalid-applicationset"),
        (
            json!({"list": {"elements": [{"a": "1"}], "elementsYaml": r#"[{"a": "2"}, {"a": 3}]"#}}),
            "{{a}}",
            "1, 2, {{a}}",
        ),
        (json!({"list": {"elementsYaml": r#"{"a": 1}"#}}), "{{a}}", "invalid-applicationset"),
        (selected, "{{.env}}", "dev"),
        (matrix(&[envs(), zones()]), "{{env}}{{zone}}", "deva, devb, proda, prodb"),
        (
            matrix(&[envs(), list(json!([{"tag": "1", "host": "{{env}}.example"}]))]),
            "{{host}}",
            "dev.example, prod.example",
        ),
        (matrix(&[envs(), list(json!([{"tag": "2"}]))]), "{{tag}}", "invalid-applicationset"),
        (matrix(&two_deep), "{{.image}}", "map[name:b os:a tag:1]"),
        (matrix(&[envs()]), "{{env}}", "invalid-applicationset"),
        (
            matrix(&[matrix(&[envs(), zones()]), list(json!([{}]))]),
            "{{env}}{{zone}}",
            "deva, devb, proda, prodb",
        ),
        (
            matrix(&[matrix(&[matrix(&[envs(), zones()]), zones()]), zones()]),
            "{{.env}}",
            "invalid-applicationset",
        ),
        (matrix(&[many("a"), many("b")]), "{{a}}", "unsupported-generator"),
        (
            merge("env", &[envs(), list(json!([{"env": "prod", "tag": "2"}, {"env": "qa"}]))]),
            "{{env}}{{tag}}",
            "dev1, prod2",
        ),
        (merge("env", &two_deep), "{{.image}}", "map[name:b os:a tag:2]"),
        (merge("tag", &[envs(), zones()]), "{{env}}", "invalid-applicationset"),
        (
            matrix(&[json!({"clusters": {"values": {"a": "1"}}}), zones()]),
            "{{name}}{{values.a}}{{zone}}",
            "⟦name⟧1a, ⟦name⟧1b",
        ),
        (merge("env", &[envs(), json!({"plugin": {"input": {}}})]), "{{tag}}", "⟦tag⟧"),
    ] {
        assert_eq!(rows(generator.clone(), template), want, "{generator}");
    }
}

#[test]
fn git_rows_come_from_directories_and_files() {
    for (name, content) in [
        ("apps/My_Shop/config.json", json!({"image": {"tag": "1"}, "ports": [80]})),
        ("apps/old/config.json", json!([{"image": {"tag": "2"}}, {"image": {"tag": "3"}}])),
        ("apps/old/eu/config.json", json!({"image": {"tag": "4"}})),
        ("apps/.hidden/notes.json", json!({})),
        ("root.json", json!({"app": "old"})),
    ] {
        testing::file(REPOSITORY, name, content);
    }
    let directories = |path: &str| json!({"directories": [{"path": path}]});
    let files = |path: &str| json!({"files": [{"path": path}]});
    let with = |mut settings: Json, key: &str, value: Json| {
        settings[key] = value;
        git(settings)
    };
    let shop = || files("apps/My_Shop/*.json");
    for (generator, template, want) in [
        (
            git(directories("apps/*")),
            "{{path}} {{path[0]}} {{path.basenameNormalized}}",
            "apps/My_Shop apps my-shop, apps/old apps old",
        ),
        (
            git(directories("apps/**")),
            "{{.path.path}} {{.path.segments}}",
            "apps/My_Shop [apps My_Shop], apps/old [apps old]",
        ),
        (
            git(json!({"directories": [{"path": "apps/o*", "exclude": true}, {"path": "apps/*"}]})),
            "{{path.basename}}",
            "My_Shop",
        ),
        (git(files("apps/*/config.json")), "{{image.tag}}", "1, 2, 3, 4"),
        (git(files("apps/old/**/config.json")), "{{.image.tag}}", "2, 3, 4"),
        (
            git(json!({"files": [{"path": "apps/**/config.json"}, {"path": "apps/old/*", "exclude": true}]})),
            "{{image.tag}}",
            "1",
        ),
        (git(shop()), "{{path}} {{path.filename}} {{ports.0}}", "apps/My_Shop config.json 80"),
        (git(files("root.json")), "{{.path.path}} {{.path.filenameNormalized}}", ". root.json"),
        (
            with(shop(), "pathParamPrefix", "p".into()),
            "{{p.path}} {{p.path[1]}} {{path}}",
            "apps/My_Shop My_Shop {{path}}",
        ),
        (with(shop(), "pathParamPrefix", "p".into()), "{{.p.path.basename}}", "My_Shop"),
        (with(shop(), "values", json!({"v": "v{{image.tag}}"})), "{{values.v}}", "v1"),
        (
            matrix(&[git(files("root.json")), git(directories("apps/{{.app}}/*"))]),
            "{{.app}} {{.path.path}}",
            "old .",
        ),
        (
            json!({"git": {"repoURL": "https://git.example/other", "files": [{"path": "*"}]}}),
            "{{a}}",
            "missing-repository",
        ),
    ] {
        assert_eq!(rows(generator.clone(), template), want, "{generator}");
    }
}

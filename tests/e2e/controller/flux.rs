//! Flux's image automation. Its CRDs are stand-ins that take any fields, and none of its controllers runs.

use serde_json::{Value, json};
use tagwright_tests::git::{self, Forge, Repository};
use tagwright_tests::registry::Artifact;
use tagwright_tests::stdout;

use super::fixtures::{registry, secret};
use super::world::World;

const IMAGES: &str = "image.toolkit.fluxcd.io";
const SOURCES: &str = "source.toolkit.fluxcd.io";
const KINDS: [[&str; 2]; 4] = [
    [IMAGES, "ImagePolicy"],
    [IMAGES, "ImageRepository"],
    [IMAGES, "ImageUpdateAutomation"],
    [SOURCES, "GitRepository"],
];

fn object(kind: &str, name: &str, spec: Value) -> Value {
    let group = if kind == "GitRepository" { SOURCES } else { IMAGES };
    json!({"apiVersion": format!("{group}/v1"), "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn policy(range: &str) -> Value {
    object(
        "ImagePolicy",
        "api",
        json!({"imageRepositoryRef": {"name": "api"}, "policy": {"semver": {"range": range}}}),
    )
}

fn automation(name: &str, source: &str, path: &str) -> Value {
    let commit = json!({"author": {"name": "Images", "email": "images@git.example"}, "messageTemplate": "Update {{ .AutomationObject }}"});
    let spec = json!({"sourceRef": {"kind": "GitRepository", "name": source}, "git": {"commit": commit}, "update": {"path": path}});
    object("ImageUpdateAutomation", name, spec)
}

fn deployment(image: &str, marker: &str) -> String {
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: api, namespace: shop}}\nspec:\n  template:\n    spec:\n      \
         containers:\n        - name: api\n          image: {image}:1.0.0 # {{\"$imagepolicy\": \"{marker}\"}}\n"
    )
}

#[test]
fn the_marked_files_of_a_git_repository_follow_the_live_policies() {
    let (world, (registry, image)) =
        (World::alone("flux-system", &KINDS), registry(&["1.0.0", "1.1.0", "2.0.0"]));
    let repository = Repository::with_charts(&["unused"]);
    let (own, foreign) = (deployment(&image, "flux-system:api"), deployment(&image, "other:api"));
    let annotated = format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: a, annotations: {{tagwright.dev/image-list: '{image}'}}}}, spec: {{containers: [{{name: a, image: '{image}:1.0.0'}}]}}}}\n"
    );
    let files = [
        ("one/dev/api.yaml", own.as_str(), true),
        ("one/prod/api.yaml", &own, true),
        ("one/values.yml", "tag: 1.0.0 # {\"$imagepolicy\": \"flux-system:api:tag\"}\n", true),
        ("one/foreign.yaml", &foreign, false),
        ("one/annotated.yaml", &annotated, false),
        ("one/policy.yaml", &policy("0.x").to_string(), false),
        ("one/templates/a.yaml", "{{ if }}: [", false),
        ("two/api.yaml", &own, true),
        ("uncovered/api.yaml", &own, false),
    ];
    files.iter().for_each(|(name, text, _)| _ = repository.write(name, text));
    repository.publish("main");
    let forge = Forge::start(&repository);
    world.apply([
        secret("git", &json!({"username": "bot", "password": git::PASSWORD})),
        object(
            "GitRepository",
            "env",
            json!({"url": forge.url(), "ref": {"branch": "main"}, "secretRef": {"name": "git"}}),
        ),
        object("ImageRepository", "api", json!({"image": image})),
        policy("1.x"),
        automation("one", "env", "./one"),
        automation("two", "env", "./two"),
        automation("lost", "missing", "./"),
    ]);
    let all_have = |tag: &str| {
        files.iter().all(|(name, text, moves)| {
            repository.git(&["show", &format!("main:{name}")])
                == text.replace("1.0.0", if *moves { tag } else { "1.0.0" }).trim_end()
        })
    };

    let mut controller = world.controller("--interval=1h");
    controller.until("the first cycle", |it| !it.logged("cycle").is_empty());
    let updated = |name| format!("{name} ImagesUpdated 1.1.0");
    assert_eq!(
        world.events(),
        [
            "lost Error invalid-rule".to_owned(),
            updated("one"),
            updated("one"),
            updated("one"),
            updated("two")
        ]
    );
    assert!(all_have("1.1.0"));
    let log = repository.git(&["log", "-2", "--format=%an: %s", "main"]);
    assert!(
        ["one", "two"].iter().all(|name| log.contains(&format!("Images: Update flux-system/{name}"))),
        "{log}"
    );

    world.apply([policy(">=1.0.0")]);
    controller.until("the changed policy", |_| all_have("2.0.0"));
    controller.stop();

    // A role from before these kinds were watched holds up nothing else.
    registry.push("api", "2.1.0", &Artifact::nth(9));
    let rules = world.get("clusterrole/tagwright")["rules"].as_array().unwrap().clone();
    let patch = json!({"rules": Vec::from_iter(rules.iter().filter(|it| it["apiGroups"][0] != IMAGES))});
    stdout(world.kubectl().args([
        "patch",
        "clusterrole/tagwright",
        "--type=merge",
        "-p",
        &patch.to_string(),
    ]))
    .unwrap();
    let mut controller = world.controller("");
    controller.settle();
    assert!(all_have("2.0.0") && controller.logged("once it may be listed").len() == 3);
}

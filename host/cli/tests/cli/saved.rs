//! Files as people save them, and files past a limit, in each of the roles that a file can have.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Run, Scratch, deployment};

const INPUT: &str = "apps/app.YAML";
const VALUES: &str = "env/chart/values.yaml";
const TAGS: &str = "tags.yaml";
const GRANTS: &str = "grants.yaml";
const IMAGE: &str = "registry.example/shop/api";

/// Each file of a run that updates `VALUES`. `NOTE` stands where any text is harmless.
fn files() -> [(&'static str, Value); 4] {
    let annotations = json!({
        "tagwright.dev/image-list": format!("api={IMAGE}"),
        "tagwright.dev/write-back-method": "git",
        "tagwright.dev/write-back-target": "origin",
        "note": "NOTE",
    });
    let application = json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": "shop", "namespace": "argocd", "annotations": annotations},
        "spec": {"source": {"repoURL": "https://git.example/env", "path": "chart"}},
    });
    [
        (INPUT, application),
        (VALUES, json!({"note": "NOTE", "image": {"repository": IMAGE, "tag": "1.0.0"}})),
        (TAGS, json!({IMAGE: ["1.0.0", "NOTE", "1.2.0"]})),
        (
            GRANTS,
            json!({"grants": [{"name": "other", "files": ["NOTE"]}, {"name": "shop", "namespaces": ["argocd"], "trusted": true}]}),
        ),
    ]
}

fn yaml(value: &Value) -> String {
    serde_yaml_ng::to_string(value).unwrap()
}

fn saved(save: impl Fn(&str, &Value) -> Vec<u8>) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("env/chart/Chart.yaml", "apiVersion: v2\nname: api\nversion: 0.1.0\n");
    for (name, value) in files() {
        scratch.write(name, save(name, &value));
    }
    scratch
}

/// With one file's YAML changed by `spoil`.
fn spoiled(file: &str, spoil: impl Fn(String) -> Vec<u8>) -> Scratch {
    saved(|name, value| if name == file { spoil(yaml(value)) } else { yaml(value).into() })
}

fn apply(scratch: &Scratch) -> Run {
    scratch.run(&format!("apply apps --tags {TAGS} --grants {GRANTS} --repo https://git.example/env=env"))
}

/// A values file concerns only its own images, so the run goes on and ends with 1.
#[track_caller]
fn assert_refused(scratch: &Scratch, file: &str, cause: &str) {
    let before = fs::read(scratch.path(VALUES)).unwrap();
    let run = apply(scratch).exits(if file == VALUES { 1 } else { 2 });
    let (said, name) = (run.stdout + &run.stderr, file.trim_start_matches("env/"));
    assert!(said.contains(name) && said.contains(cause), "{name} and {cause:?} are not in\n{said}");
    assert_eq!(fs::read(scratch.path(VALUES)).unwrap(), before);
}

#[test]
fn the_habits_of_editors_work_and_are_kept() {
    let habits: [fn(&Value) -> String; 6] = [
        |value| yaml(value).replace('\n', "\r\n"),
        |value| format!("\u{feff}{}", yaml(value)),
        |value| yaml(value).trim_end().to_owned(),
        |value| format!("{value:#}").replace("  ", "\t"),
        |value| value.to_string().replace("NOTE", "a\u{7f}b"),
        |value| format!("\u{feff}{value:#}").replace('\n', "\r\n").replace("NOTE", "a\u{7f}b"),
    ];
    for habit in habits {
        let scratch = saved(|_, value| habit(value).into());
        let before = scratch.read(VALUES);
        apply(&scratch).exits(0);
        assert_eq!(scratch.read(VALUES), before.replace("1.0.0", "1.2.0"));
    }
}

#[test]
fn utf16_is_refused() {
    for file in [INPUT, VALUES, TAGS, GRANTS] {
        let wide = |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_refused(&spoiled(file, wide), file, "line 1 is not UTF-8; save the file as UTF-8");
    }
}

#[test]
fn a_repeated_key_is_named() {
    for (file, more) in
        [(VALUES, "  tag: 1.0.0"), (TAGS, &format!("{IMAGE}: []")), (GRANTS, "  trusted: false")]
    {
        assert_refused(&spoiled(file, |text| (text + more).into()), file, "appears twice, on lines");
    }
    let json = format!(r#"{{"{IMAGE}": ["1.2.0"], "{IMAGE}": ["a\":"]}}"#);
    assert_refused(&spoiled(TAGS, |_| json.clone().into()), TAGS, "appears twice");
}

#[test]
fn a_setting_that_a_repeated_key_hides_is_pointed_out() {
    let scratch = Scratch::new();
    scratch.write("a.yaml", deployment("api", "1.0.0").replacen("spec:", "  annotations: {a: b}\nspec:", 1));
    let said = scratch.run("check a.yaml").exits(0).stdout;
    assert!(said.contains("\"annotations\" appears twice, on lines 5 and 7"), "{said}");
}

#[test]
fn yaml_past_a_limit_is_refused() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(10));
    for (more, limit) in [
        (format!("deep: {}{}", "[".repeat(200), "]".repeat(200)), "more than 128 deep"),
        (format!("a0: &a0 x\n{}", String::from_iter((1..12).map(level))), "more than 1000000 values"),
        ("---\n".repeat(100_001), "more than 100000 documents"),
    ] {
        for file in [INPUT, VALUES, TAGS, GRANTS] {
            assert_refused(&spoiled(file, |text| (text + &more).into()), file, limit);
        }
    }
}

#[test]
fn a_file_that_is_too_large_is_refused() {
    for (file, mebibytes) in [(INPUT, 512), (TAGS, 512), (GRANTS, 512), (VALUES, 32)] {
        let scratch = spoiled(file, String::into_bytes);
        fs::File::options()
            .write(true)
            .open(scratch.path(file))
            .unwrap()
            .set_len((mebibytes << 20) + 1)
            .unwrap();
        assert_refused(&scratch, file, &format!("larger than the limit of {mebibytes} MiB"));
    }
}

#[test]
fn a_manifest_in_a_folder_that_is_passed_over_for_its_encoding_is_named() {
    let scratch = saved(|_, value| yaml(value).into());
    let text = "\u{feff}apiVersion: v1\nkind: Pod\n";
    scratch.write("apps/pod.yaml", Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
    let said = apply(&scratch).exits(0).stdout;
    assert!(said.contains("pod.yaml") && said.contains("not UTF-8"), "{said}");
}

#[test]
fn too_many_tags_are_refused() {
    let many = |_| format!(r#"{{"{IMAGE}": [{}1]}}"#, "1,".repeat(2_000_000)).into();
    assert_refused(&spoiled(TAGS, many), TAGS, "more than 2000000 tags");
}

#[test]
fn a_long_pattern_or_a_generator_of_too_many_rows_is_refused() {
    let pattern = format!("  annotations:\n    tagwright.dev/allow-tags: regexp:{}\n", "a".repeat(16_385));
    let list = |key: &str| json!({"list": {"elements": Vec::from_iter((0..101).map(|n| json!({key: n.to_string()})))}});
    let [(_, mut template), ..] = files();
    template["metadata"]["name"] = "{{a}}-{{b}}".into();
    let set = json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "ApplicationSet",
        "metadata": {"name": "shop"},
        "spec": {"generators": [{"matrix": {"generators": [list("a"), list("b")]}}], "template": template},
    });
    for (text, limit) in [
        (deployment("api", "1.0.0").replace("  annotations:\n", &pattern), "16384 bytes"),
        (yaml(&set), "more than 10000 rows"),
    ] {
        let said =
            Scratch::with_tags().write("a.yaml", text).run("plan a.yaml --tags tags.yaml").exits(1).stdout;
        assert!(said.contains("a.yaml:") && said.contains(limit), "{said}");
    }
}

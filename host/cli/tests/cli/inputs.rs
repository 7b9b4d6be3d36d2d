//! Which files are read, and what is said about those that cannot be.

use crate::support::{Run, Scratch, deployment};

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn patched_files(run: &Run) -> Vec<String> {
    let plan = run.json().unwrap();
    plan["patches"]
        .as_array()
        .unwrap()
        .iter()
        .map(|patch| patch["file"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn a_folder_gives_its_manifests_in_order_and_each_once() {
    let scratch = Scratch::with_tags();
    let names = ["apps/z.yaml", "apps/B.YML", "apps/sub/a.Yaml", "apps/a.yaml.bak", "apps/.git/a.yaml"];
    for (index, name) in names.iter().enumerate() {
        scratch.write(name, deployment(&format!("api-{index}"), "1.0.0"));
    }
    #[cfg(unix)]
    for (link, target) in
        [("loop", ".."), ("again.yaml", "../z.yaml"), ("gone.yaml", "x"), ("self.yaml", "self.yaml")]
    {
        std::os::unix::fs::symlink(target, scratch.path("apps/sub").join(link)).unwrap();
    }
    let run = scratch.run("plan apps ./apps/sub/../z.yaml --tags tags.yaml -o json").exits(0);
    assert_eq!(patched_files(&run), ["apps/B.YML", "apps/sub/a.Yaml", "apps/z.yaml"]);
    assert_eq!(run.json().unwrap()["updates"].as_array().unwrap().len(), 3);
}

#[test]
fn a_missing_path_is_named_and_nothing_is_written() {
    let scratch = Scratch::with_tags();
    let before = scratch.write("api.yaml", deployment("api", "1.0.0")).snapshot();
    let run = scratch.run("apply api.yaml nowhere.yaml --tags tags.yaml").exits(2);
    assert!(run.stderr.starts_with("error: cannot read nowhere.yaml: "), "{run:?}");
    assert_eq!((run.stdout.as_str(), scratch.snapshot()), ("", before));
}

#[test]
fn a_broken_file_in_a_folder_matters_only_if_it_holds_a_setting() {
    let scratch = Scratch::with_tags();
    scratch.write("apps/api.yaml", deployment("api", "1.0.0"));
    scratch.write("apps/template.yaml", "kind: [\n").write("apps/wide.json", utf16("{}"));
    let run = scratch.run("plan apps --tags tags.yaml --explain").exits(0);
    assert!(run.stdout.contains("apps/template.yaml") && run.stdout.contains("apps/wide.json"), "{run:?}");
    scratch.run("plan apps apps/template.yaml --tags tags.yaml").exits(2);

    scratch.write("apps/tab.yaml", deployment("tab", "1.0.0").replace("  name: tab", "\tname: tab"));
    scratch.write("apps/wide.yaml", utf16(&deployment("wide", "1.0.0")));
    let run = scratch.run("plan apps --tags tags.yaml").exits(2);
    for said in [
        "--> apps/tab.yaml:4\n    4 | name: tab\n",
        "apps/wide.yaml: line 1 is not UTF-8; save the file as UTF-8",
    ] {
        assert!(run.stderr.contains(said), "{said:?} is not in\n{}", run.stderr);
    }
}

#[test]
fn a_byte_that_is_not_utf8_is_located() {
    let scratch = Scratch::with_tags();
    scratch.write("api.yaml", b"kind: Pod\n# d\xE9ploiement\n");
    let run = scratch.run("plan api.yaml --tags tags.yaml").exits(2);
    assert!(run.stderr.contains("api.yaml: line 2 is not UTF-8"), "{run:?}");
}

#[test]
fn standard_input_is_called_dash() {
    let scratch = Scratch::with_tags();
    let run =
        Run::with_input(&mut scratch.command("plan - --tags tags.yaml -o json"), &deployment("api", "1.0.0"));
    assert_eq!(patched_files(&run.exits(0)), ["-"]);
}

#[test]
fn an_image_list_that_is_not_read_is_pointed_out() {
    const LIST: &str = "{tagwright.dev/image-list: redis}";
    for (text, why) in [
        ("Kind: Pod\nmetadata: {annotations: LIST}", Some("no `kind`")),
        ("kind: PodList\nitems: [{metadata: {annotations: LIST}}]", Some("no `kind`")),
        ("kind: list\nitems: [{kind: Pod, metadata: {annotations: LIST}}]", Some("not opened")),
        ("# from jq\n- {kind: Pod, metadata: {annotations: LIST}}", Some("not opened")),
        ("kind: Pod\nmetadata: LIST", Some("not among")),
        ("kind: List\nitems: [{kind: Pod, metadata: {labels: LIST}}]", Some("not among")),
        (
            "kind: Job\nspec: {template: {metadata: {annotations: LIST}, spec: {containers: []}}}",
            Some("not among"),
        ),
        ("kind: ApplicationSet\nspec: {template: {metadata: {annotations: LIST}}}", None),
        ("kind: Kustomization\ncommonAnnotations: LIST", None),
        ("# the values of a chart\nannotations: LIST", None),
    ] {
        let scratch = Scratch::new();
        scratch.write("a.yaml", text.replace("LIST", LIST));
        let said = scratch.run("check a.yaml").exits(0).stdout;
        assert_eq!(said.contains("misplaced-setting"), why.is_some(), "{text}: {said}");
        assert!(why.is_none_or(|why| said.contains(why) && said.contains("a.yaml:2")), "{text}: {said}");
    }
}

#[test]
fn gitignore_and_exclude_leave_files_out() {
    let scratch = Scratch::with_tags();
    for (index, name) in
        ["a.yaml", "built/a.yaml", "old/a.yaml", "x/old/a.yaml", "x/a.gen.yaml"].iter().enumerate()
    {
        scratch.write(&format!("apps/{name}"), deployment(&format!("api-{index}"), "1.0.0"));
    }
    scratch.write("apps/.gitignore", "\u{feff}built/\r\n[\r\n");
    let planned = |more: &str| {
        patched_files(&scratch.run(&format!("plan apps --tags tags.yaml -o json {more}")).exits(0))
    };
    assert_eq!(planned("--exclude old --exclude *.gen.yaml"), ["apps/a.yaml"]);
    for pattern in ["x/**", "/x", "apps/x/", "./apps/x"] {
        assert_eq!(planned(&format!("--exclude {pattern}")), ["apps/a.yaml", "apps/old/a.yaml"], "{pattern}");
    }
    assert_eq!(planned("apps/built/a.yaml --exclude *.yaml"), ["apps/built/a.yaml"]);
    let whole = scratch.path("apps").canonicalize().unwrap().display().to_string();
    let run =
        scratch.run(&format!("plan {whole} --exclude apps/x --exclude {whole}/old --tags tags.yaml -o json"));
    assert_eq!(patched_files(&run.exits(0)), ["apps/a.yaml"]);
    assert!(scratch.run("plan apps --exclude {a").exits(2).stderr.contains("--exclude"));

    // What git tracks is deployed, whatever `.gitignore` says.
    for arguments in [&["init", "--quiet"][..], &["add", "--force", "built"]] {
        let git =
            std::process::Command::new("git").args(arguments).current_dir(scratch.path("apps")).status();
        assert!(git.unwrap().success());
    }
    assert_eq!(planned("--exclude old --exclude x"), ["apps/a.yaml", "apps/built/a.yaml"]);
    let above = scratch.run("plan . --exclude old --exclude x --tags tags.yaml -o json").exits(0);
    assert_eq!(patched_files(&above), ["apps/a.yaml", "apps/built/a.yaml"]);
    assert_eq!(planned("--exclude old --exclude x --exclude built"), ["apps/a.yaml"]);
}

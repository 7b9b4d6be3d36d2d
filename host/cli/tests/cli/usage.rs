//! Flags, exit status and the cache.

use std::fs;

use crate::support::{Run, Scratch, deployment};

#[test]
fn a_bad_flag_is_named() {
    let scratch = Scratch::with_tags();
    scratch.write("api.yaml", deployment("api", "1.0.0")).write("list.yaml", "- 1.0.0\n");
    for (flags, said) in [
        ("--tags nowhere.yaml", "nowhere.yaml"),
        ("--tags list.yaml", "list.yaml"),
        ("--registries nowhere.conf --no-state", "nowhere.conf"),
        ("--tags tags.yaml --repo env", "--repo <URL=DIR>"),
        ("--tags tags.yaml --repo https://git.example/a=nowhere", "--repo: cannot use nowhere"),
        ("--tags tags.yaml --repo https://git.example/a=", "nothing follows the `=`"),
        ("--tags tags.yaml --repo env=https://git.example/a", "the URL comes first"),
        ("--tags tags.yaml --argocd-namespace ''", "lower-case letters"),
        ("--tags tags.yaml --grants list.yaml", "error: --grants: list.yaml:1: "),
        ("--tags tags.yaml --policy mine=nowhere.wasm", "--policy mine: cannot read nowhere.wasm"),
        ("--tags tags.yaml --now yesterday", "--now <RFC3339>"),
        ("--tags tags.yaml --state state --no-state", "--no-state"),
        ("--tags tags.yaml -o sarif", "text, json, diff"),
    ] {
        let run = scratch.run(&format!("apply api.yaml {flags}")).exits(2);
        assert!(run.stderr.contains(said), "{flags}: {run:?}");
    }
    assert_eq!(scratch.read("api.yaml"), deployment("api", "1.0.0"));
}

#[test]
fn a_current_tag_that_is_no_tag_is_bad_usage() {
    for current in ["registry.example/shop/api:9.0.0", "9.0.0@sha256:abc"] {
        let run =
            Scratch::with_tags().run(&format!("select redis --tags tags.yaml --current {current}")).exits(2);
        assert!(run.stderr.contains("without the image's name"), "{run:?}");
    }
}

#[test]
fn exit_code_tells_of_changes_unless_there_are_errors() {
    let scratch = Scratch::with_tags();
    scratch.write("api.yaml", deployment("api", "1.0.0"));
    scratch.write("lost.yaml", deployment("lost", "1.0.0").replace("shop/api", "shop/lost"));
    for (arguments, status) in [
        ("plan api.yaml", 0),
        ("plan api.yaml --exit-code", 3),
        ("plan api.yaml lost.yaml --exit-code", 1),
        ("apply api.yaml --exit-code", 3),
        ("plan api.yaml --exit-code", 0),
        ("select registry.example/shop/api --current 1.0.0 --exit-code", 3),
        ("select registry.example/shop/api --current 1.2.0 --exit-code", 0),
    ] {
        assert_eq!(scratch.run(&format!("{arguments} --tags tags.yaml")).status, status, "{arguments}");
    }
}

#[test]
fn completions_know_the_commands_and_flags() {
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = Scratch::new().run(&format!("completions {shell}")).exits(0).stdout;
        assert!(["tagwright", "apply", "exit-code"].iter().all(|word| script.contains(word)), "{shell}");
    }
    assert!(Scratch::new().run("completions csh").exits(2).stderr.contains("bash, elvish, fish"));
}

#[test]
fn every_command_has_examples_in_its_help() {
    let (mut commands, mut seen) = (vec![String::new()], 0);
    while let Some(command) = commands.pop() {
        let help = Scratch::new().run(&format!("{command} --help")).exits(0).stdout;
        assert!(help.contains(&format!("Examples:\n  tagwright{command}")), "{help}");
        let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
        let names = listed.map_while(|line| line.split_whitespace().next()).filter(|name| *name != "help");
        commands.extend(names.map(|name| format!("{command} {name}")));
        seen += 1;
    }
    assert!(seen > 10, "the lists of commands are no longer found");
}

fn select_with(scratch: &Scratch, variable: &str, cache: &str) {
    // The built-in policies need no cache.
    let component = include_bytes!("../../../engine/policies/semver.wasm");
    fs::write(scratch.path("own.wasm"), component).unwrap();
    let mut command = scratch
        .command("select registry.example/shop/api --tags tags.yaml --policy own=own.wasm --strategy own");
    let run = Run::of(command.env_remove("TAGWRIGHT_CACHE").env(variable, scratch.path(cache))).exits(0);
    assert_eq!((run.stdout.as_str(), run.stderr.as_str()), ("1.2.0\n", ""));
}

#[test]
fn a_missing_cache_is_created_and_a_read_only_one_still_serves() {
    let scratch = Scratch::with_tags();
    select_with(&scratch, "XDG_CACHE_HOME", "cache");
    assert!(scratch.snapshot().keys().any(|name| name.starts_with("cache/tagwright/")));

    let set_all = |writable: bool| {
        for entry in walkdir::WalkDir::new(scratch.path("cache")).into_iter().map(Result::unwrap) {
            let mut permissions = entry.metadata().unwrap().permissions();
            permissions.set_readonly(!writable);
            fs::set_permissions(entry.path(), permissions).unwrap();
        }
    };
    set_all(false);
    select_with(&scratch, "XDG_CACHE_HOME", "cache");
    set_all(true);
}

#[test]
fn a_cache_that_cannot_be_created_only_costs_time() {
    select_with(&Scratch::with_tags(), "TAGWRIGHT_CACHE", "tags.yaml/cache");
}

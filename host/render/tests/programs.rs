//! How programs are run and their answers kept, with a shell script in Helm's place.
#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "in a test, a panic is the report")]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use tagwright_facts::render::{Helm, Tool};
use tagwright_facts::{Blob, Render};
use tagwright_render::{Builder, Confinement, Renderer};
use tagwright_syntax::Code;
use tempfile::{TempDir, tempdir};

struct Machine(TempDir);

impl Machine {
    fn with_helm(script: &str) -> Self {
        let machine = Self(tempdir().unwrap());
        machine.install(script);
        machine
    }

    /// By another process: a file that we hold open while some thread forks could not be run.
    fn install(&self, script: &str) {
        let mut write = Command::new("sh");
        write.args(["-c", r#"printf '#!/bin/sh\n%s\n' "$0" > helm && chmod +x helm"#, script]);
        assert!(write.current_dir(&self.0).status().unwrap().success());
    }

    fn renderer(&self) -> Builder {
        Renderer::builder().search_path(self.0.path()).cache_dir(self.0.path().join("cache"))
    }

    /// Whether a new renderer has to run the program.
    fn runs(&self, render: &Render) -> bool {
        let renderer = self.renderer().build();
        assert_eq!(renderer.render(render), renderer.render(render));
        assert!(renderer.runs() <= 1);
        renderer.runs() == 1
    }
}

fn chart(values: &str) -> Render {
    let mut render = Render::new(Tool::Helm(Helm::default()), "");
    render.files.insert("values.yaml".into(), Blob::new(values.as_bytes()));
    render
}

#[test]
fn an_answer_is_kept_for_the_same_files_cluster_grant_and_program() {
    let machine = Machine::with_helm("echo 'kind: Pod'");
    let (mut newer, mut tenants) = (chart("a"), chart("a"));
    newer.cluster.kube_version = "1.40.0".into();
    tenants.requester.grant = Some("shop".into());
    assert!(machine.runs(&chart("a")) && !machine.runs(&chart("a")));
    assert!(machine.runs(&chart("b")) && machine.runs(&newer));
    assert_eq!(machine.runs(&tenants), Confinement::here().network);
    machine.install("echo 'kind: Deployment'");
    assert!(machine.runs(&chart("a")));

    let cache = machine.0.path().join("cache");
    for path in fs::read_dir(&cache).unwrap().map(|entry| entry.unwrap().path()).chain([cache]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[test]
fn a_refusal_is_kept_in_the_programs_own_words() {
    let machine = Machine::with_helm(
        r#"test "$1" = version && exit; printf 'a warning\nError: %s/a is\n  wrong\n\nUse --debug flag\n' "$PWD" >&2; exit 1"#,
    );
    let failure = machine.renderer().build().render(&chart("a")).unwrap_err();
    assert_eq!(
        (failure.code.as_str(), failure.message.as_str()),
        (Code::RenderBroken.name(), "chart/a is wrong")
    );
    assert!(!machine.runs(&chart("a")));
}

#[test]
fn a_program_that_never_works_is_not_the_charts_fault() {
    let machine = Machine::with_helm("echo 'no version is set' >&2; exit 126");
    let failure = machine.renderer().build().render(&chart("a")).unwrap_err();
    assert_eq!((failure.code.as_str(), failure.lasting), (Code::RenderUnavailable.name(), true));
    assert!(failure.message.ends_with("no version is set") && failure.help.contains("shim"), "{failure:?}");
}

#[test]
fn the_program_inherits_no_variable() {
    assert!(std::env::var_os("CARGO_MANIFEST_DIR").is_some());
    let machine = Machine::with_helm(r#"echo "kind: Seen${CARGO_MANIFEST_DIR}""#);
    assert_eq!(&*machine.renderer().build().render(&chart("a")).unwrap().manifests, "---\nkind: Seen\n");
}

//! What a source cannot do to the machine that renders it.

use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::time::Duration;

use serde_json::json;
use tagwright_facts::Render;
use tagwright_facts::render::{Helm, Kustomize, Parameter, Tool};
use tagwright_render::{Builder, Limits, Renderer};
use tagwright_syntax::Code;
use tempfile::tempdir;

use super::provider::{chart, request, with_each_helm};

fn template(text: &str) -> Render {
    chart(Helm::default(), &[("app/templates/a.yaml", text)])
}

fn unrestricted(kustomization: &serde_json::Value) -> Render {
    let mut options = Kustomize::default();
    options.reads_outside_root = true;
    request(Tool::Kustomize(options), &[("app/kustomization.yaml", &kustomization.to_string())])
}

/// Settings of a built-in plugin, whose paths only the kernel checks.
fn patch_from(path: &str) -> Render {
    let plugin =
        format!("apiVersion: builtin\nkind: PatchTransformer\nmetadata: {{name: a}}\npath: {path}\n");
    unrestricted(&json!({"transformers": [plugin]}))
}

#[test]
fn no_server_is_reached() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let url = format!("http://{}/a.json", server.local_addr().unwrap());

    for renderer in with_each_helm().map(Builder::build) {
        let schema = json!({"$ref": url}).to_string();
        assert!(renderer.render(&chart(Helm::default(), &[("app/values.schema.json", &schema)])).is_ok());
        let base = renderer.render(&unrestricted(&json!({"resources": [url]})));
        assert_eq!(base.unwrap_err().code, Code::RenderUnavailable);
        let patch = renderer.render(&patch_from(&url)).unwrap_err();
        assert!(
            patch.message.contains("not permitted") || patch.code == Code::RenderUnavailable,
            "{patch:?}"
        );
    }
    assert_eq!(server.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn no_file_outside_is_read() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("private.yaml");
    fs::write(&file, "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: classified}\n").unwrap();
    let path = file.to_str().unwrap();

    for renderer in with_each_helm().map(|builder| builder.scratch_dir(folder.path()).build()) {
        let mut helm = Helm::default();
        helm.parameters = vec![Parameter::File(format!("a={path},b"), "app/Chart.yaml".into())];
        assert_eq!(renderer.render(&chart(helm, &[])).unwrap_err().code, "unsafe-chart");
        for path in [path, "../../../private.yaml"] {
            let got =
                renderer.render(&template(&format!("kind: A\na: [{{{{ .Files.Get {path:?} }}}}]"))).unwrap();
            assert!(got.manifests.contains("a: []"), "{got:?}");
            let resource = renderer.render(&unrestricted(&json!({"resources": [path]})));
            assert_eq!(resource.unwrap_err().code, "unsafe-chart");
            let patch = renderer.render(&patch_from(path)).unwrap_err();
            assert!(
                patch.message.contains("permission denied") || patch.code == Code::RenderUnavailable,
                "{patch:?}"
            );
        }
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1, "a scratch folder was left behind");
}

#[test]
fn memory_and_output_are_bounded() {
    let mut limits = Limits::default();
    (limits.time, limits.memory_mebibytes, limits.output_mebibytes) = (Duration::from_secs(300), 256, 1);
    let growing = "{{ $a := \"a\" }}{{ range until 31 }}{{ $a = print $a $a }}{{ end }}";
    let cases = [
        ("kind: A\na: {{ repeat 2000000 \"a\" }}", "printed more than 1 MiB"),
        (growing, "more than 256 MiB of memory"),
        ("{{ repeat 3000000000 \"a\" | len }}", "more than 256 MiB of memory"),
    ];
    for renderer in with_each_helm().map(|builder| builder.limits(limits).build()) {
        for (text, want) in cases.iter().take(if cfg!(target_os = "linux") { 3 } else { 1 }) {
            let failure = renderer.render(&template(text)).unwrap_err();
            assert_eq!((failure.code.as_str(), failure.lasting), ("render-limit", false), "{failure:?}");
            assert!(failure.message.contains(want), "{failure:?}");
        }
    }
}

#[test]
fn a_loop_is_ended_and_not_tried_again_at_once() {
    let mut limits = Limits::default();
    limits.time = Duration::from_secs(1);
    let renderer = Renderer::builder().limits(limits).build();
    let looping = template(
        "{{ $all := until 100000 }}{{ range $all }}{{ range $all }}{{ range $all }}{{ end }}{{ end }}{{ end }}",
    );
    for _ in 0..2 {
        assert_eq!(renderer.render(&looping).unwrap_err().message, "helm did not finish in 1s");
    }
    assert_eq!(renderer.runs(), 1);
}

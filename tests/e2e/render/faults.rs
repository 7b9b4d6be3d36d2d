//! A source that misbehaves fails its own image, and the same run updates another.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::provider::metadata;
use super::{IMAGE, Project, REPOSITORY};

const POD: &str = "apiVersion: v1\nkind: Pod\nmetadata: {name: api}\nspec:\n  containers:\n  - name: api\n    image: IMAGE:{{ .Values.release }}\n";

/// The charts `sound` and `faulty`. Only a render can tell that `release` is their key.
fn project() -> Project {
    let project = Project::new();
    for name in ["sound", "faulty"] {
        let annotations = json!({"tagwright.dev/image-list": "api=IMAGE", "tagwright.dev/write-back-method": "git", "tagwright.dev/write-back-target": "helmvalues"});
        let application = json!({
            "apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
            "metadata": {"name": name, "namespace": "argocd", "annotations": annotations},
            "spec": {"source": {"repoURL": REPOSITORY, "path": name}},
        });
        project
            .file(&format!("apps/{name}.json"), application)
            .file(&format!("{name}/Chart.yaml"), metadata(name, "1.0.0", json!([])))
            .file(&format!("{name}/values.yaml"), "release: 1.0.0\n")
            .file(&format!("{name}/templates/pod.yaml"), POD);
    }
    project
}

fn apply(project: &Project) -> Command {
    let mut command = tagwright_tests::tagwright(project.folder.path()).unwrap();
    command.args(["apply", "env/apps", "--tags", "tags.json", "--repo", &format!("{REPOSITORY}=env")]);
    command
}

fn assert_fails_alone(project: &Project, command: &mut Command, code: &str) {
    let plan = tagwright_tests::json(command).unwrap();
    let updates = plan["updates"].as_array().unwrap().iter();
    let outcomes: Value =
        updates.map(|it| json!([it["resource"]["name"], it["status"], it["code"]])).collect();
    assert_eq!(outcomes, json!([["faulty", "failed", code], ["sound", "updated", null]]), "{plan:#}");
    let values =
        |chart: &str| fs::read_to_string(project.repository().join(chart).join("values.yaml")).unwrap();
    assert_eq!([values("faulty"), values("sound")], ["release: 1.0.0\n", "release: \"2.10\"\n"]);
}

/// Vendors in the faulty chart an archive of one file of zeros.
fn vendor(project: &Project, name: &str, mebibytes: u32) {
    const PACK: &str = "import sys, tarfile
with tarfile.open(sys.argv[1], 'w:gz', compresslevel=1) as archive:
    entry = tarfile.TarInfo(sys.argv[2])
    entry.size = int(sys.argv[3]) << 20
    archive.addfile(entry, open('/dev/zero', 'rb'))";
    project.file("faulty/charts/db-1.0.0.tgz", "");
    let mut pack = Command::new("python3");
    pack.args(["-c", PACK, "faulty/charts/db-1.0.0.tgz", name, &mebibytes.to_string()]);
    tagwright_tests::stdout(pack.current_dir(project.repository())).unwrap();
}

#[test]
fn a_looping_chart() {
    let project = project();
    let looping = "{{ $all := until 100000 }}{{ range $all }}{{ range $all }}{{ range $all }}{{ end }}{{ end }}{{ end }}";
    project.file("faulty/templates/loop.yaml", looping);
    assert_fails_alone(&project, apply(&project).arg("--render-timeout=10"), "render-limit");
}

#[test]
fn a_huge_archive() {
    let project = project();
    vendor(&project, "db/values.yaml", 300);
    assert_fails_alone(&project, &mut apply(&project), "unsafe-chart");
}

#[test]
fn an_archive_with_a_path_that_leaves_its_folder() {
    let project = project();
    vendor(&project, "db/../../values.yaml", 1);
    assert_fails_alone(&project, &mut apply(&project), "unsafe-chart");
}

#[test]
fn a_kustomization_with_a_path_that_leaves_its_folder() {
    let project = project();
    fs::remove_file(project.repository().join("faulty/Chart.yaml")).unwrap();
    let path = project.repository().join("apps/faulty.json");
    fs::write(&path, fs::read_to_string(&path).unwrap().replace("helmvalues", "kustomization")).unwrap();
    let kustomization = json!({
        "images": [{"name": IMAGE, "newTag": "1.0.0"}],
        "configMapGenerator": [{"name": "tags", "files": [project.folder.path().join("tags.json")]}],
    });
    project.file("faulty/kustomization.yaml", kustomization);
    assert_fails_alone(&project, &mut apply(&project), "unsafe-chart");
}

#[cfg(target_os = "linux")]
#[test]
fn a_chart_that_exhausts_the_memory_of_helm_3() {
    let project = project();
    project.file(
        "faulty/templates/large.yaml",
        "{{ if hasPrefix \"v3\" .Capabilities.HelmVersion.Version }}{{ repeat 5000000000 \"a\" }}{{ end }}",
    );
    assert_fails_alone(
        &project,
        apply(&project).env("PATH", super::provider::path_with_helm_3()),
        "render-limit",
    );
}

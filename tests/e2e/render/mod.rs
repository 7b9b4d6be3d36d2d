//! Real `helm template` and `kustomize build` judge every kind of write: what they render before
//! and after must differ in the intended image and labels alone.

mod argo;
mod confined;
mod faults;
mod helm;
mod kustomize;
mod overlays;
mod provider;
mod values;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::TempDir;

const IMAGE: &str = "registry.example/shop/api";
const REPOSITORY: &str = "https://git.example/ops/env.git";
const OLD_DIGEST: &str = "sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa";
const NEW_DIGEST: &str = "sha256:bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb";

/// The Application `shop`, and the repository that it follows.
struct Project {
    folder: TempDir,
}

impl Project {
    /// The best tag is `2.10`, which YAML would read as the number 2.1.
    fn new() -> Self {
        let project = Self { folder: TempDir::new().unwrap() };
        project.tags(json!([{"tag": "2.10", "digest": NEW_DIGEST}]));
        project
    }

    fn repository(&self) -> PathBuf {
        self.folder.path().join("env")
    }

    fn tags(&self, tags: Value) {
        fs::write(self.folder.path().join("tags.json"), json!({IMAGE: tags}).to_string()).unwrap();
    }

    /// Writes a file of the repository, with `IMAGE` standing for the image's name.
    fn file(&self, name: &str, text: impl ToString) -> &Self {
        let path = self.repository().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text.to_string().replace("IMAGE", IMAGE)).unwrap();
        self
    }

    /// Writes the Application. `target` is `argocd`, `git`, or a `write-back-target`.
    fn application(&self, target: &str, settings: &[(&str, &str)], spec: Value) -> &Self {
        let method = match target {
            "argocd" | "git" => vec![("write-back-method", target)],
            _ => vec![("write-back-method", "git"), ("write-back-target", target)],
        };
        let settings = [("image-list", "api=IMAGE")].iter().chain(&method).chain(settings);
        let annotations: Value =
            settings.map(|(key, value)| (format!("tagwright.dev/{key}"), *value)).collect();
        let metadata = json!({"name": "shop", "namespace": "argocd", "annotations": annotations});
        let app = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec});
        fs::write(self.folder.path().join("app.json"), format!("{app:#}\n").replace("IMAGE", IMAGE)).unwrap();
        self
    }

    fn render(&self) -> anyhow::Result<String> {
        argo::render(&argo::read(&self.folder.path().join("app.json")), &self.repository())
    }

    /// Applies the update, and gives its entry in the plan.
    fn apply(&self) -> Value {
        let mut command = tagwright_tests::tagwright(self.folder.path()).unwrap();
        command.args(["apply", "app.json", "--tags", "tags.json", "--repo", &format!("{REPOSITORY}=env")]);
        command.arg("--explain");
        tagwright_tests::json(&mut command).unwrap()["updates"][0].take()
    }

    /// The update changes the rendering by these replacements, each of which occurs, and no more.
    fn assert_changes(&self, about: &str, replacements: &[(&str, &str)]) {
        let mut want = self.render().unwrap();
        for (old, new) in replacements {
            let (old, new) = (old.replace("IMAGE", IMAGE), new.replace("IMAGE", IMAGE));
            assert!(want.contains(&old), "{about}: `{old}` is not in\n{want}");
            want = want.replace(&old, &new);
        }
        let update = self.apply();
        assert_eq!(update["status"], "updated", "{about}: {update:#}");
        assert_eq!(self.render().unwrap(), want, "{about}");
        assert_eq!(self.apply()["status"], "current", "{about}");
    }
}

/// A spec with one source in the repository. `more` holds its other fields.
fn source(path: &str, more: Value) -> Value {
    let mut source = json!({"repoURL": REPOSITORY, "path": path});
    argo::merge_patch(&mut source, &more);
    json!({"source": source})
}

//! Random layers of values, with Helm as the judge of what is in effect.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use super::{IMAGE, Project, source};

const SEEDS: u64 = 80;
const TARGETS: [&str; 6] = ["argocd", "git", "origin", "origin", "helmvalues:a.yaml", "helmvalues:b.yaml"];

/// Shows the image as a chart would, and all other values but the tag.
const TEMPLATE: &str = r#"{{- $image := .Values.image | default dict }}
image: "{{ $image.repository }}:{{ $image.tag | default .Chart.AppVersion }}"
rest: {{ list (omit .Values "image") (omit $image "tag") | toJson | quote }}
"#;

struct Layers {
    rng: Rng,
    tags: u32,
}

impl Layers {
    /// Every tag differs, so the rendering tells which layer won.
    fn tag(&mut self) -> String {
        self.tags += 1;
        format!("1.{}.0", self.tags)
    }

    /// Values under `prefix`, which is the subchart's key or nothing.
    fn values(&mut self, prefix: Option<&str>) -> Value {
        let values = match self.rng.u8(..12) {
            0..4 => json!({"image": {"tag": self.tag()}}),
            4 => json!({"image": {"tag": ""}}),
            5 => json!({"image": {"tag": null}}),
            6 => json!({"image": {"repository": IMAGE, "pull": self.tag()}}),
            7 => json!({"image": {}}),
            _ => json!({"other": [self.tag()]}),
        };
        prefix.map_or(values.clone(), |key| json!({key: values}))
    }

    fn parameters(&mut self, prefix: Option<&str>) -> Value {
        let parameter = |_| {
            let name =
                prefix.into_iter().chain([["image.tag", "note"][self.rng.usize(..2)]]).collect::<Vec<_>>();
            let is_null = self.rng.u8(..6) == 0;
            let value = if is_null { "null".to_owned() } else { self.tag() };
            json!({"name": name.join("."), "value": value, "forceString": !is_null && self.rng.bool()})
        };
        (0..3).map(parameter).collect::<Vec<_>>().into_iter().take(self.rng.usize(1..4)).collect()
    }

    /// A `helm` block with some of the inline layers.
    fn block(&mut self, prefix: Option<&str>) -> Value {
        let mut block = json!({});
        if self.rng.u8(..4) == 0 {
            block["valuesObject"] = self.values(prefix);
        }
        if self.rng.u8(..4) == 0 {
            block["values"] = format!("{:#}\n", self.values(prefix)).into();
        }
        if self.rng.u8(..3) == 0 {
            block["parameters"] = self.parameters(prefix);
        }
        block
    }

    fn project(&mut self, target: &str) -> Project {
        let project = Project::new();
        let prefix = (self.rng.u8(..3) == 0).then_some("api");
        let mut chart = |folder: &str, name: &str| {
            let manifest =
                json!({"apiVersion": "v2", "name": name, "version": "1.0.0", "appVersion": self.tag()});
            project.file(&format!("{folder}/Chart.yaml"), manifest);
        };
        let owner = if prefix.is_some() { "chart/charts/api" } else { "chart" };
        chart("chart", "shop");
        chart(owner, "api");
        project.file("chart/values.yaml", self.values(prefix));
        let tag = if self.rng.bool() { self.tag() } else { String::new() };
        project.file(&format!("{owner}/values.yaml"), json!({"image": {"repository": IMAGE, "tag": tag}}));
        project.file(&format!("{owner}/templates/shown.yaml"), TEMPLATE);
        project.file("chart/a.yaml", self.values(prefix)).file("chart/b.yaml", self.values(prefix));
        for name in ["chart/.argocd-source.yaml", "chart/.argocd-source-shop.yaml"] {
            if self.rng.u8(..4) == 0 {
                project.file(name, json!({"helm": self.block(prefix)}));
            }
        }
        let mut spec = source("chart", json!({}));
        spec["source"]["helm"] = self.block(prefix);
        spec["source"]["helm"]["valueFiles"] = json!(["a.yaml", "b.yaml"]);
        project.application(target, &[], spec);
        project
    }
}

#[test]
fn the_current_tag_is_the_one_helm_renders_and_a_write_changes_it_alone() {
    let mut outcomes = BTreeMap::<_, u32>::new();
    for seed in 0..SEEDS {
        let mut layers = Layers { rng: Rng::with_seed(seed), tags: 0 };
        let target = TARGETS[layers.rng.usize(..TARGETS.len())];
        let project = layers.project(target);
        let before = project.render().unwrap();
        let update = project.apply();
        let about = format!("seed {seed}, by {target}: {update:#}\n{before}");
        let want = match (update["status"].as_str().unwrap(), update["from"]["tag"].as_str()) {
            ("updated", Some(old)) => {
                let old = format!("{IMAGE}:{old}\"");
                assert!(before.contains(&old), "{about}");
                before.replace(&old, &format!("{IMAGE}:2.10\""))
            }
            _ => {
                // Nothing is above an origin or the Application's own override file.
                assert!(update["code"] == "shadowed" && !matches!(target, "origin" | "git"), "{about}");
                before
            }
        };
        assert_eq!(project.render().unwrap(), want, "{about}");
        *outcomes.entry((target, update["status"] == "updated")).or_default() += 1;
    }
    assert!(TARGETS.iter().all(|target| outcomes.contains_key(&(target, true))), "{outcomes:?}");
    assert!(outcomes.keys().any(|(_, is_updated)| !is_updated), "{outcomes:?}");
}

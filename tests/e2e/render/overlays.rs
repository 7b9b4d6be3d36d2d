//! Random overlays that rename, relabel and patch, with kustomize as the judge of what a selector meets.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use super::{IMAGE, Project, source};

const SEEDS: u64 = 80;
const NAMES: [&str; 3] = ["api", "api-2", "web"];
const FIRST_IMAGE: &str = "/spec/template/spec/containers/0/image";

struct Overlays {
    rng: Rng,
    serial: u32,
}

impl Overlays {
    /// Every tag differs, so the rendering tells what set it.
    fn image(&mut self) -> String {
        self.serial += 1;
        format!("{IMAGE}:1.{}.0", self.serial)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.rng.choice(choices).unwrap().clone()
    }

    fn tier(&mut self) -> Value {
        json!({"tier": self.pick(&["a", "b"])})
    }

    fn deployment(&mut self, name: &str, container: &str) -> Value {
        let pod = json!({"spec": {"containers": [{"name": container, "image": self.image()}]}});
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": {"template": pod}})
    }

    fn selector(&mut self) -> Value {
        let tier = self.pick(&["tier=a", "tier!=a", "tier notin (b)", "tier", "!tier"]);
        let name = self.pick(&["api", "web", "p-api", "p-p-web", "(api|web)-.+", ".*api-[0-9]", "new.*"]);
        match self.rng.u8(..10) {
            0..4 => json!({"labelSelector": tier}),
            4 => json!({"annotationSelector": tier}),
            5..8 => json!({"name": name}),
            8 => json!({"namespace": self.pick(&["default", "one", "two"])}),
            _ => json!({"group": self.pick(&["apps", "batch"]), "labelSelector": tier}),
        }
    }

    fn patch(&mut self) -> Value {
        let (map, mut target) = (self.pick(&["labels", "labels", "annotations"]), self.selector());
        let metadata =
            |entries: Value| json!({"kind": "Deployment", "metadata": {"name": "any", map: entries}});
        let add = |path: &str, value: Value| json!([{"op": "add", "path": path, "value": value}]);
        let body = match self.rng.u8(..12) {
            0..2 => metadata(self.tier()),
            2 => metadata(json!({"tier": null})),
            3 => add(&format!("/metadata/{map}"), self.tier()),
            4 => {
                target = json!({"name": self.pick(&NAMES)});
                self.serial += 1;
                add("/metadata/name", format!("new{}", self.serial).into())
            }
            5..7 => add(FIRST_IMAGE, self.image().into()),
            7..9 => self.deployment("any", "side"),
            _ => self.deployment("any", "main"),
        };
        json!({"target": target, "patch": body.to_string()})
    }

    fn kustomization(&mut self, resource: &str) -> Value {
        let patches: Vec<_> = (0..self.rng.u8(..5)).map(|_| self.patch()).collect();
        let mut kustomization = json!({"resources": [resource], "patches": patches});
        let late = json!([{"op": "replace", "path": FIRST_IMAGE, "value": self.image()}]).to_string();
        let mut late_target = self.selector();
        late_target["name"] = late_target.get("name").cloned().unwrap_or(".*".into());
        for (field, value) in [
            ("namePrefix", json!("p-")),
            ("namespace", json!(self.pick(&["one", "two"]))),
            ("labels", json!([{"pairs": self.tier()}])),
            ("commonAnnotations", self.tier()),
            ("patchesJson6902", json!([{"target": late_target, "patch": late}])),
        ] {
            if self.rng.u8(..4) == 0 {
                kustomization[field] = value;
            }
        }
        kustomization
    }

    /// Sets the image `main` to the word `Deployment`, so a rendering shows whom it met.
    fn replacement(&mut self) -> Value {
        let fields = ["spec.template.spec.containers.[name=main].image"];
        // Releases of kustomize differ on whether `default` here means a resource without a namespace.
        let mut selectors =
            std::iter::repeat_with(|| self.selector()).filter(|it| it["namespace"] != "default");
        let target = json!({"select": selectors.next(), "reject": [selectors.next()], "fieldPaths": fields});
        json!({"source": {"name": "web", "fieldPath": "kind"}, "targets": [target]})
    }

    fn project(&mut self) -> Project {
        let project = Project::new();
        let manifests = NAMES.map(|name| {
            let mut deployment = self.deployment(name, "main");
            deployment["metadata"]["labels"] = if self.rng.bool() { self.tier() } else { json!({"x": "y"}) };
            deployment
        });
        project.file("base/all.json", json!({"apiVersion": "v1", "kind": "List", "items": manifests}));
        project.file("base/kustomization.yaml", self.kustomization("all.json"));
        let mut prod = self.kustomization("../base");
        if self.rng.u8(..3) == 0 {
            prod["replacements"] = json!([self.replacement()]);
        }
        project.file("prod/kustomization.yaml", prod).application("origin", &[], source("prod", json!({})));
        project
    }
}

fn images(rendering: &str) -> Vec<&str> {
    rendering.lines().filter_map(|line| Some(line.split_once("image: ")?.1)).collect()
}

#[test]
fn every_image_that_kustomize_renders_is_seen_and_updated() {
    let mut outcomes = BTreeMap::<_, u32>::new();
    for seed in 0..SEEDS {
        let project = Overlays { rng: Rng::with_seed(seed), serial: 0 }.project();
        let before = project.render().unwrap();
        let layers = ["base", "prod"]
            .map(|name| super::argo::read(&project.repository().join(name).join("kustomization.yaml")));
        let update = project.apply();
        let (about, old) =
            (format!("seed {seed}: {update:#}\n{}\n{}\n{before}", layers[0], layers[1]), images(&before));
        let is_replaced = old.contains(&"Deployment");
        if is_replaced {
            assert_eq!(update["code"], "shadowed", "{about}");
            assert_eq!(project.render().unwrap(), before, "{about}");
        } else {
            assert_eq!(update["status"], "updated", "{about}");
            let places = update["places"].as_array().unwrap().iter();
            let layers = places.flat_map(|place| place["layers"].as_array().unwrap());
            let seen: Vec<_> = layers.filter(|layer| layer["wins"] == true).map(|it| &it["value"]).collect();
            assert!(old.iter().all(|image| seen.contains(&&json!(image))), "{about}");
            let want =
                old.iter().fold(before.clone(), |text, old| text.replace(old, &format!("{IMAGE}:2.10")));
            assert_eq!(project.render().unwrap(), want, "{about}");
        }
        *outcomes.entry(is_replaced).or_default() += 1;
    }
    assert!(outcomes.len() == 2 && outcomes.values().all(|count| *count >= 5), "{outcomes:?}");
}

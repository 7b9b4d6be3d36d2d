//! `apply --push` with `automerge`, against a real Gitea.

use std::fs;

use serde_json::{Value, json};
use tagwright_tests::daemon::eventually;
use tagwright_tests::gitea::{self, Gitea};
use tagwright_tests::{git, network, tagwright};
use tempfile::TempDir;

/// One Application with two images in one file.
struct Shop {
    gitea: Gitea,
    folder: TempDir,
}

impl Shop {
    fn run(test: impl FnOnce(&Self)) {
        let work = || {
            let shop = Self { gitea: Gitea::start()?, folder: tempfile::tempdir()? };
            shop.set_base("1.0.0", "1.0.0");
            test(&shop);
            Ok(())
        };
        network::test_alone(work).unwrap_or_else(|error| panic!("{error:#}"));
    }

    fn set_base(&self, api: &str, web: &str) {
        let image =
            |name, tag| format!("{name}:\n  image: {{repository: registry.example/{name}, tag: {tag}}}\n");
        let chart = "apiVersion: v2\nname: shop\nversion: 1.0.0\n".to_owned();
        let values = image("api", api) + &image("web", web);
        let pod = |name| {
            let image =
                format!("{{{{ .Values.{name}.image.repository }}}}:{{{{ .Values.{name}.image.tag }}}}");
            format!(
                "---\n{{apiVersion: v1, kind: Pod, metadata: {{name: {name}}}, spec: {{containers: [{{name: a, image: \"{image}\"}}]}}}}\n"
            )
        };
        let files = [
            ("Chart.yaml", chart),
            ("values.yaml", values),
            ("templates/pods.yaml", pod("api") + &pod("web")),
        ];
        self.gitea.commit(files.map(|(name, text)| (format!("apps/shop/{name}"), text))).unwrap();
    }

    /// The state of `automerge` after a run in which the registry has these tags.
    fn apply(&self, [api, web]: [&str; 2], more: &[(&str, &str)]) -> String {
        let images = "api=registry.example/api, web=registry.example/web";
        let settings =
            [&[("image-list", images), ("pull-request", "auto"), ("automerge", "patch")], more].concat();
        let url = gitea::URL.replace("://", &format!("://ops:{}@", self.gitea.token));
        let tags = json!({"registry.example/api": ["1.0.0", api], "registry.example/web": ["1.0.0", web]});
        fs::write(self.folder.path().join("apps.yaml"), git::application("shop", &url, &settings)).unwrap();
        fs::write(self.folder.path().join("tags.json"), tags.to_string()).unwrap();
        let mut command = tagwright(self.folder.path()).unwrap();
        git::isolate(&mut command).env("TAGWRIGHT_CACHE", self.folder.path().join("cache"));
        let plan = tagwright_tests::json(command.args(["apply", "--push", "apps.yaml", "--tags=tags.json"]))
            .unwrap();
        assert!(plan["deliveries"][0].is_object(), "{plan}");
        plan["deliveries"][0]["automerge"]["state"].as_str().unwrap_or_default().to_owned()
    }

    fn request(&self, number: u64) -> Value {
        self.gitea.get(&format!("/pulls/{number}")).unwrap()
    }

    fn pass_check(&self, number: u64) {
        let path = format!("/statuses/{}", self.request(number)["head"]["sha"].as_str().unwrap());
        self.gitea.call("POST", &path, &json!({"context": "tests", "state": "success"})).unwrap();
    }

    fn protect(&self, mut rule: Value) {
        (rule["rule_name"], rule["enable_push"]) = ("main".into(), true.into());
        self.gitea.call("POST", "/branch_protections", &rule).unwrap();
    }

    /// It takes the merge back, if one was scheduled.
    fn was_scheduled(&self, number: u64) -> bool {
        self.gitea.call("DELETE", &format!("/pulls/{number}/merge"), &Value::Null).is_ok()
    }
}

#[test]
fn a_version_that_was_undone_is_not_merged_again_beside_another() {
    Shop::run(|shop| {
        shop.gitea
            .call("PATCH", "", &json!({"has_pull_requests": true, "allow_merge_commits": false}))
            .unwrap();
        assert_eq!(shop.apply(["1.0.1", "1.0.0"], &[]), "waiting");
        shop.pass_check(1);
        assert_eq!(shop.apply(["1.0.1", "1.0.0"], &[]), "requested");
        assert_eq!(shop.request(1)["merged"], true);

        shop.set_base("1.0.0", "1.0.0");
        shop.apply(["1.0.1", "1.0.1"], &[]);
        shop.pass_check(2);
        assert_eq!(shop.apply(["1.0.1", "1.0.1"], &[]), "declined");
        assert_eq!(shop.request(2)["state"], "open");
    });
}

#[test]
fn no_merge_is_left_pending_that_no_check_would_stop() {
    Shop::run(|shop| {
        shop.protect(json!({"required_approvals": 1}));
        shop.apply(["1.0.1", "1.0.0"], &[]);
        shop.pass_check(1);
        assert_eq!(shop.apply(["1.0.1", "1.0.0"], &[]), "waiting");
        assert!(shop.request(1)["state"] == "open" && !shop.was_scheduled(1));
    });
}

#[test]
fn a_request_is_brought_up_to_date_and_one_that_is_replaced_is_not_merged() {
    Shop::run(|shop| {
        shop.protect(json!({"enable_status_check": true, "status_check_contexts": ["tests"]}));
        let style = json!({"has_pull_requests": true, "allow_fast_forward_only_merge": true, "default_merge_style": "fast-forward-only"});
        shop.gitea.call("PATCH", "", &style).unwrap();
        assert_eq!(shop.apply(["1.0.1", "1.0.0"], &[]), "requested");
        assert!(shop.was_scheduled(1));
        assert_eq!(shop.apply(["1.0.1", "1.0.0"], &[]), "requested");
        let labelled = [("pull-request-labels", "other")];
        shop.apply(["1.0.1", "1.0.0"], &labelled);
        assert!(!shop.was_scheduled(1));

        shop.gitea.commit([("README.md", "Unrelated.")]).unwrap();
        let is_behind =
            || shop.request(2)["merge_base"] != shop.gitea.get("/branches/main").unwrap()["commit"]["id"];
        assert_eq!(shop.apply(["1.0.1", "1.0.0"], &labelled), "waiting");
        eventually("the new commit", || Ok((!is_behind()).then_some(()))).unwrap();
        shop.pass_check(2);
        eventually("the merge", || Ok((shop.request(2)["merged"] == true).then_some(()))).unwrap();
    });
}

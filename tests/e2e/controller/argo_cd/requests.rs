//! Pull requests on Gitea, from the first push to the Deployment.

use serde_json::{Value, json};

use super::{Stack, TO_GIT, in_git};

impl Stack {
    /// The one whose branch is named after a folder.
    fn request(&self, folder: &str) -> Value {
        let all = self.gitea.get("/pulls?state=all&limit=50").unwrap();
        let is_it =
            |it: &&Value| it["head"]["label"].as_str().unwrap().starts_with(&format!("tagwright/{folder}-"));
        all.as_array().unwrap().iter().find(is_it).cloned().unwrap_or_default()
    }

    fn check(&self, folder: &str, state: &str) {
        let path = format!("/statuses/{}", self.request(folder)["head"]["sha"].as_str().unwrap());
        self.gitea.call("POST", &path, &json!({"context": "tests", "state": state})).unwrap();
    }

    fn proposes(&self, folder: &str, tag: &str) -> bool {
        self.request(folder)["body"].as_str().is_some_and(|body| body.contains(tag))
    }

    fn reviewed(&self, name: &str, more: &[(&str, &str)]) -> Value {
        self.application(
            name,
            in_git(name, Value::Null),
            &[&TO_GIT[..], &[("pull-request", "auto")], more].concat(),
        )
    }
}

#[test]
fn a_request_is_updated_merged_after_its_check_and_deployed() {
    Stack::run(&[], |stack| {
        let names = ["direct", "merged", "narrow", "paused"];
        stack.gitea.commit(names.iter().flat_map(|name| stack.chart(&format!("{name}/"), "api"))).unwrap();
        let protection =
            json!({"rule_name": "main", "enable_status_check": true, "status_check_contexts": ["tests"]});
        stack.gitea.call("POST", "/branch_protections", &protection).unwrap();
        stack.world.apply([
            stack.application("direct", in_git("direct", Value::Null), &TO_GIT),
            stack.reviewed("merged", &[("automerge", "minor"), ("pull-request-labels", "images")]),
            stack.reviewed("narrow", &[("automerge", "patch")]),
            stack.reviewed("paused", &[("automerge", "minor")]),
        ]);
        names.iter().for_each(|name| stack.wait_until_it_runs(name, "1.0.0"));
        let mut controller = stack.controller();
        let mut propose = |tag| {
            stack.push(tag);
            controller.until("the requests", |_| names[1..].iter().all(|name| stack.proposes(name, tag)));
            controller.settle();
            stack.request("merged")["number"].clone()
        };
        assert_eq!(propose("1.0.1"), propose("1.1.0"));
        assert_eq!(stack.request("merged")["labels"][0]["name"], "images");

        stack.world.patch("paused", &json!({"metadata": {"annotations": {"tagwright.dev/paused": "true"}}}));
        controller.until("the merge to be taken back", |_| !stack.proposes("paused", "tagwright-automerge"));
        // The login is an administrator's, and still passes no protection.
        stack.check("merged", "failure");
        ["narrow", "paused"].iter().for_each(|name| stack.check(name, "success"));
        controller.settle();
        assert_eq!(stack.request("merged")["state"], "open");

        stack.check("merged", "success");
        stack.wait_until_it_runs("merged", "1.1.0");
        controller.settle();
        assert_eq!(["narrow", "paused"].map(|name| stack.request(name)["state"].clone()), ["open", "open"]);
        assert_eq!(stack.argo.kubelet.tags("direct"), ["1.0.0"]);
        for event in ["direct UpdateFailed push-rejected", "merged ImagesUpdated 1.1.0"] {
            assert!(stack.events().contains(&event.to_owned()), "{:#?}", stack.events());
        }
    });
}

#[test]
fn without_a_protection_a_check_is_awaited_and_an_overtaken_request_is_closed() {
    Stack::run(&[], |stack| {
        let names = ["closed", "merged", "overtaken"];
        stack.gitea.commit(names.iter().flat_map(|name| stack.chart(&format!("{name}/"), "api"))).unwrap();
        stack.world.apply(names.map(|name| stack.reviewed(name, &[("automerge", "minor")])));
        stack.push("1.1.0");
        let mut controller = stack.controller();
        controller.until("the requests", |_| names.iter().all(|name| stack.proposes(name, "1.1.0")));
        stack.check("merged", "pending");
        controller.settle();
        assert_eq!(names.map(|name| stack.request(name)["state"].clone()), ["open"; 3]);

        let page = |name| format!("/pulls/{}", stack.request(name)["number"]);
        stack.gitea.call("PATCH", &page("closed"), &json!({"state": "closed"})).unwrap();
        let by_hand = stack
            .chart("overtaken/", "api")
            .into_iter()
            .map(|(name, text)| (name, text.replace("tag: 1.0.0", "tag: 1.1.0")));
        stack.gitea.commit(by_hand).unwrap();
        let comments = format!("/issues/{}/comments", stack.request("overtaken")["number"]);
        controller.until("the reason", |_| {
            stack.gitea.get(&comments).unwrap().to_string().contains("is at `1.1.0`")
        });
        let overtaken = stack.request("overtaken");
        assert_eq!((&overtaken["state"], &overtaken["merged"]), (&json!("closed"), &json!(false)));

        // More requests than tagwright reads of the latest have been closed since.
        for _ in 0..30 {
            let request = json!({"title": "Other", "base": "main", "head": overtaken["head"]["label"]});
            let number = stack.gitea.call("POST", "/pulls", &request).unwrap()["number"].take();
            stack.gitea.call("PATCH", &format!("/pulls/{number}"), &json!({"state": "closed"})).unwrap();
        }
        controller.settle();

        stack.check("merged", "success");
        stack.wait_until_it_runs("merged", "1.1.0");
        controller.settle();
        assert!(
            stack.events().contains(&"closed UpdateHeld pull-request-closed".to_owned()),
            "{:#?}",
            stack.events()
        );
        assert_eq!(stack.gitea.get("/pulls?state=open").unwrap(), json!([]));
    });
}

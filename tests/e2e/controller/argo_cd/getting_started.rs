//! The first guide, from a repository without settings to a request by the controller.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tagwright_tests::cluster::ADMIN;
use tagwright_tests::daemon::eventually;
use tagwright_tests::manual::{self, follow};
use tagwright_tests::registry::Artifact;
use tagwright_tests::{argo_cd, git, gitea, stdout};

use super::{Stack, in_git};

/// A user with a token in git's credential helper, and the rights of the cluster's administrator.
fn shell(stack: &Stack, folder: &Path) -> Command {
    let helper = format!("!f() {{ echo username=ops; echo password={}; }}; f", stack.gitea.token);
    let settings =
        format!("[user]\nname = ops\nemail = ops@git.example\n[credential]\nhelper = \"{helper}\"\n");
    let mut shell = manual::shell(stack.world.folder.path()).unwrap();
    git::isolate(&mut shell)
        .current_dir(folder)
        .env("GIT_CONFIG_GLOBAL", stack.world.file("gitconfig", &settings))
        .env("KUBECONFIG", stack.world.cluster.read().unwrap().kubeconfig(ADMIN))
        .env("KUBECACHEDIR", stack.world.folder.path().join("kube"))
        .env("TAGWRIGHT_CACHE", stack.world.folder.path().join("cache"));
    shell
}

/// Gitea takes a moment to find that a new request can be merged.
fn merge(stack: &Stack, number: u64) {
    let merge = || stack.gitea.call("POST", &format!("/pulls/{number}/merge"), &json!({"Do": "merge"}));
    eventually("the merge", || Ok(merge().ok())).unwrap();
}

#[test]
fn the_guide_leads_to_a_pull_request_and_on_to_the_controller() {
    Stack::run(&[], |stack| {
        let (home, image) = (stack.world.folder.path(), stack.registry.name("shop/api"));
        let publish = |tag: &str| stack.registry.push("shop/api", tag, &Artifact::of_day(1));
        ["1.0.0", "1.0.1", "1.1.0", "2.0.0"].into_iter().for_each(publish);
        stack.gitea.commit(argo_cd::chart("chart/", "api", &image)).unwrap();
        let mut application = stack.application("shop", in_git("chart", Value::Null), &[]);
        application["metadata"] = json!({"name": "shop"});
        stack.world.apply([application]);
        git::git(home, &["clone", "--quiet", gitea::URL, "env"]);
        fs::create_dir(home.join("tagwright")).unwrap();
        stdout(Command::new("cp").arg("-R").arg(manual::root().join("deploy")).arg(home.join("tagwright")))
            .unwrap();

        let mut sections = manual::sections("getting-started.md").unwrap().into_iter().skip(1);
        let mut follow_next = |heading: &str, folder: &str| {
            let (next, text) = sections.next().unwrap();
            assert_eq!(next, heading);
            let text = text.replace("registry.example", &stack.registry.host);
            let text = text.replace("https://git.example/ops/env", gitea::URL.trim_end_matches(".git"));
            follow(&text, &mut shell(stack, &home.join(folder))).unwrap();
        };
        follow_next("See what is outdated", "env");
        follow_next("Open a pull request", "env");
        merge(stack, 1);
        publish("1.2.0");
        follow_next("Annotate an Application", "env");
        follow_next("Start the controller", "tagwright");

        // No Pod runs here, so the test starts the program under the Deployment's account.
        let deployment =
            stack.world.cluster.read().unwrap().get("tagwright", "deployment/tagwright").unwrap();
        let container = &deployment["spec"]["template"]["spec"]["containers"][0];
        assert_eq!(container["image"], stack.registry.name("tagwright:0.1.0"));
        let mut controller = stack.controller();
        controller.until("the request", |_| stack.events().iter().any(|it| it.contains("UpdateProposed")));
        follow_next("Watch it work", "env");
        assert_eq!(sections.next(), None);

        merge(stack, 2);
        let runs = || stack.world.get("application/shop")["status"]["summary"]["images"].clone();
        controller.until("the new version", |_| runs() == json!([format!("{image}:1.2.0")]));
    });
}

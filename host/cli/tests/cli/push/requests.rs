//! Pull requests, against a mock of the forges' APIs.

use tagwright_tests::git::{Forge, PASSWORD, Request, values};
use tagwright_tests::registry::Reply;

use super::{World, statuses};
use crate::support::{Run, pod};

const LOGIN: &str = "--git-secrets secrets.yaml";

fn on_each_forge(names: &[&str], test: impl Fn(&World, &Forge)) {
    for kind in ["github", "gitlab"] {
        let settings = [("pull-request", kind), ("pull-request-labels", "images, prod")];
        let world = World::new(&names.iter().map(|name| (*name, &settings[..])).collect::<Vec<_>>());
        test(&world, &world.host());
    }
}

fn only(forge: &Forge) -> Request {
    forge.requests(|all| {
        assert_eq!(all.len(), 1, "{all:?}");
        all[0].clone()
    })
}

fn writes(forge: &Forge) -> usize {
    forge.seen(" /api/").len() - forge.seen("GET /api/").len() + forge.seen("git-receive-pack").len()
}

#[test]
fn one_request_is_kept_up_to_date() {
    on_each_forge(&["shop"], |world, forge| {
        let repository = &world.repository;
        let plan = world.push(LOGIN, 0);
        let Request { head, base, title, body, labels, .. } = only(forge);
        assert_eq!((&*base, &*title), ("main", "build: automatic update of shop"));
        assert_eq!(labels, ["images", "prod"]);
        assert!(
            body.contains("| image `registry.example/shop/api` | `1.0.0` to `1.2.0` | `Application/shop` in `apps/shop/values.yaml` |"),
            "{body}"
        );
        assert!(body.contains(plan["updates"][0]["reason"].as_str().unwrap()), "{body}");
        assert!(plan["deliveries"][0]["pullRequest"].as_str().unwrap().ends_with("/1"));
        assert_eq!([repository.tag("main", "shop"), repository.tag(&head, "shop")], ["1.0.0", "1.2.0"]);

        repository.write("README", "Not the target.").publish("main");
        let before = writes(forge);
        assert_eq!((statuses(&world.push(LOGIN, 0)), writes(forge)), (vec!["updated".into()], before));

        world.offer("1.3.0");
        world.push(LOGIN, 0);
        assert!(only(forge).body.contains("`1.0.0` to `1.3.0`"));
        assert_eq!(repository.tag(&head, "shop"), "1.3.0");
        assert_eq!(
            repository.git(&["rev-parse", &format!("{head}^")]),
            repository.git(&["rev-parse", "main"])
        );
    });
}

#[test]
fn each_target_has_its_own_request() {
    on_each_forge(&["dev", "prod"], |world, forge| {
        world.push(LOGIN, 0);
        let changed = |it: &Request| world.repository.git(&["diff", "--name-only", "main", &it.head]);
        let changed: Vec<_> = forge.requests(|all| all.iter().map(changed).collect());
        assert_eq!(changed, ["apps/dev/values.yaml", "apps/prod/values.yaml"]);
    });
}

#[test]
fn a_reviewers_amendment_is_built_on() {
    let world = World::new(&[("shop", &[("pull-request", "github")])]);
    let (forge, repository) = (world.host(), &world.repository);
    world.push(LOGIN, 0);
    let head = only(&forge).head;
    repository.visit(&head).write("apps/shop/values.yaml", &(values("1.2.0") + "migrate: true\n"));
    repository.in_clone(&["commit", "--all", "--amend", "--no-edit"]);
    repository.in_clone(&["push", "--force"]);
    for tag in ["1.3.0", "1.4.0"] {
        world.offer(tag);
        world.push(LOGIN, 0);
        assert_eq!(
            repository.git(&["show", &format!("{head}:apps/shop/values.yaml")]),
            values(tag) + "migrate: true"
        );
    }
}

#[test]
fn a_closed_request_holds_until_a_newer_tag() {
    on_each_forge(&["shop"], |world, forge| {
        world.push(LOGIN, 0);
        forge.requests(|all| all[0].is_closed = true);
        assert_eq!(statuses(&world.push(LOGIN, 0)), ["held pull-request-closed"]);
        world.offer("1.3.0");
        assert_eq!(statuses(&world.push(LOGIN, 0)), ["updated"]);
        assert_eq!(forge.requests(|all| all.len()), 2);
    });
}

#[test]
fn the_request_is_found_on_a_later_page_and_not_among_forks() {
    on_each_forge(&["shop"], |world, forge| {
        world.push(LOGIN, 0);
        let fork = Request { is_from_fork: true, ..only(forge) };
        forge.requests(|all| all.extend(vec![fork.clone(); 4]));
        world.offer("1.3.0");
        world.push(LOGIN, 0);
        assert_eq!(forge.seen("&page=3").len(), 1);
        let all = forge.requests(|all| all.clone());
        assert!(all[0].body.contains("1.3.0"));
        assert_eq!(all[1..], vec![fork; 4]);
    });
}

#[test]
fn short_limits_and_passing_faults_are_waited_out() {
    on_each_forge(&["shop"], |world, forge| {
        forge.fail_once("GET /api/", Reply::new(429).header("retry-after", "0"));
        forge.fail_once(
            "GET /api/",
            Reply::new(403).header("x-ratelimit-remaining", "0").header("x-ratelimit-reset", "1"),
        );
        forge.fail_once("POST /api/", Reply::new(502));
        assert_eq!(statuses(&world.push(LOGIN, 0)), ["updated"]);
        only(forge);
    });
}

#[test]
fn a_long_limit_silences_the_run() {
    on_each_forge(&["dev", "prod"], |world, forge| {
        forge.fail_once("GET /api/", Reply::new(429).header("retry-after", "900"));
        assert_eq!(statuses(&world.push(LOGIN, 1)), ["failed forge-rate-limited"; 2]);
        assert_eq!((forge.seen(" /api/").len(), world.repository.commits("--all")), (1, 1));
    });
}

#[test]
fn a_request_that_could_not_be_opened_is_opened_by_the_next_run() {
    on_each_forge(&["shop"], |world, forge| {
        forge.fail_once("POST /api/", Reply::new(403).body(r#"{"message": "Resource not accessible"}"#));
        let plan = world.push(LOGIN, 1);
        assert_eq!(statuses(&plan), ["failed pull-request-failed"]);
        assert!(plan["updates"][0]["reason"].as_str().unwrap().contains("Resource not accessible"));
        assert_eq!(statuses(&world.push(LOGIN, 0)), ["updated"]);
        assert_eq!(world.repository.commits(&only(forge).head), 2);
    });
}

#[test]
fn a_request_that_another_run_opened_first_is_taken_over() {
    on_each_forge(&["shop"], |world, forge| {
        world.push(LOGIN, 0);
        forge.fail_once("GET /api/", Reply::new(200).body("[]"));
        assert_eq!(statuses(&world.push(LOGIN, 0)), ["updated"]);
        only(forge);
    });
}

#[test]
fn a_draft_stays_one() {
    on_each_forge(&["shop"], |world, forge| {
        world.push(LOGIN, 0);
        forge.requests(|all| all[0].title.insert_str(0, "Draft: "));
        world.offer("1.3.0");
        world.push(LOGIN, 0);
        let Request { title, body, .. } = only(forge);
        assert_eq!((&*title, body.contains("1.3.0")), ("Draft: build: automatic update of shop", true));
    });
}

#[test]
fn gitlab_may_live_under_a_path() {
    let world = World::new(&[("shop", &[("pull-request", "gitlab")])]);
    let forge = world.host();
    world.replace("/ops/env.git", "/gitlab/ops/env.git");
    world.scratch.write("secrets.yaml", world.scratch.read("secrets.yaml").replace("/ops/", "/gitlab/ops/"));
    assert_eq!(statuses(&world.push(LOGIN, 0)), ["updated"]);
    assert_eq!(world.repository.tag(&only(&forge).head, "shop"), "1.2.0");
}

/// The job that the manual gives for CI.
#[test]
fn a_checkout_with_only_a_config_gets_its_requests() {
    for kind in ["github", "gitlab"] {
        let world = World::new(&[]);
        let (forge, repository) = (Forge::start(&world.repository), &world.repository);
        let config = format!(
            "apiVersion: tagwright.dev/v1\nkind: Config\nexclude: [old]\nrules:\n\
             - {{match: {{name: '*'}}, pullRequest: {kind}}}\n- {{match: {{paths: [prod/**]}}, group: prod}}\n"
        );
        repository.write("tagwright.yaml", &config);
        for name in ["dev/a", "old/a", "prod/a", "prod/b"] {
            repository.write(
                &format!("{name}.yaml"),
                &pod(&name.replace('/', "-"), "registry.example/shop/api:1.0.0"),
            );
        }
        repository.publish("main");
        repository.in_clone(&["remote", "set-url", "origin", &forge.url()]);
        let helper = "[credential]\nhelper = \"!f() { echo username=ci; echo password=$TOKEN; }; f\"\n";
        world.scratch.write("gitconfig", helper);

        let mut job = world.command("apply --push --tags tags.yaml --state state -o markdown");
        let run = Run::of(job.env("TOKEN", PASSWORD).arg(repository.root().join("clone"))).exits(0);
        assert!(run.stdout.starts_with("**3 updated.**"), "{run:?}");
        let changed = |it: &Request| repository.git(&["diff", "--name-only", "main", &it.head]);
        let changed: Vec<_> = forge.requests(|all| all.iter().map(changed).collect());
        assert_eq!(changed, ["dev/a.yaml", "prod/a.yaml\nprod/b.yaml"]);
        let message =
            repository.git(&["log", "-1", "--format=%B", &forge.requests(|all| all[1].head.clone())]);
        assert_eq!(message.matches("updates image").count(), 1, "{message}");
        assert_eq!(repository.in_clone(&["status", "--porcelain"]), "");
    }
}

#[test]
fn only_a_request_that_the_base_has_overtaken_is_closed() {
    on_each_forge(&["dev", "prod"], |world, forge| {
        world.push(LOGIN, 0);
        world.repository.visit("main").write("apps/dev/values.yaml", &values("1.2.0")).publish("main");
        // That the registry no longer shows a tag overtakes nothing.
        world.scratch.write("tags.yaml", "registry.example/shop/api: [1.0.0]\n");
        world.push(LOGIN, 0);
        assert!(!forge.requests(|all| all[1].is_closed));

        world.offer("1.1.0");
        world.push(LOGIN, 0);
        let fates =
            forge.requests(|all| Vec::from_iter(all.iter().map(|it| (it.is_closed, it.comments.concat()))));
        assert!(fates[0].0 && fates[0].1.ends_with("`api` of `dev` is at `1.2.0`"), "{fates:?}");
        assert_eq!(fates[1], (false, String::new()));
    });
}

#[test]
fn a_forge_is_recognised_by_its_answers() {
    let world = World::new(&[("shop", &[("pull-request", "auto")])]);
    let forge = world.host();
    assert_eq!(statuses(&world.push(LOGIN, 1)), ["failed pull-request-failed"]);
    for (page, body, api) in [
        ("/api/v3/meta", r#"{"installed_version": "3.17.0"}"#, "GET /api/v3/repos/ops/env/pulls"),
        ("/api/v4/version", r#"{"version": "18.0.0", "revision": "a"}"#, "GET /api/v4/projects/"),
    ] {
        forge.fail_once(page, Reply::new(200).body(body));
        world.push(LOGIN, 0);
        assert_eq!(forge.seen(api).len(), 1, "{page}");
    }
}

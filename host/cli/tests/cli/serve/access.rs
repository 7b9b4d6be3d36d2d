//! Who may call, and what a caller may reach.

use serde_json::{Value, json};
use tagwright_tests::registry::{Access, Artifact, Scripted};

use super::{problem, request, serve};
use crate::support::Scratch;

#[test]
fn the_api_needs_a_token_and_the_probes_do_not() {
    let scratch = Scratch::new();
    let service = serve(scratch.write("tokens", "first\nsecond\n"), "--token-file tokens");
    for token in ["", "firs", "third"] {
        let answer = service.post("/v1/plan", token, &request()).unwrap();
        problem(&answer, 401, "unauthorized");
        assert_eq!(answer.headers["www-authenticate"], "Bearer");
        problem(&service.get("/v1/policies", token).unwrap(), 401, "unauthorized");
    }
    assert_eq!(service.post("/v1/plan", "second", &request()).unwrap().status, 200);
    for path in ["/healthz", "/readyz", "/metrics", "/openapi.json"] {
        assert_eq!(service.get(path, "").unwrap().status, 200, "{path}");
    }
}

#[test]
fn without_tokens_web_pages_are_refused() {
    let service = serve(&Scratch::new(), "");
    let mut connection = service.connect().unwrap();
    connection.send("POST /v1/plan HTTP/1.1\r\nHost: test\r\nOrigin: https://page.example\r\n\r\n").unwrap();
    problem(&connection.answer().unwrap(), 403, "forbidden");
}

#[test]
fn an_unsafe_or_broken_setup_does_not_start() {
    let scratch = Scratch::new();
    scratch.write("empty", "# nobody\n").write("tokens", "secret shop\n").write("grants.yaml", "grants: []");
    // If a check were missing, the run would end at this port, and not serve for ever.
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    for (host, flags, says) in [
        ("0.0.0.0", "", "give --token-file"),
        ("127.0.0.1", "--token-file empty", "holds no token"),
        ("127.0.0.1", "--token-file absent", "cannot read absent"),
        ("127.0.0.1", "--token-file tokens --grants grants.yaml", "not the name of a grant"),
        ("127.0.0.1", "--allow-local-credentials", "no caller may"),
        ("127.0.0.1", "--policy mine=empty", "not WebAssembly"),
        ("127.0.0.1", "--tls-cert empty --tls-key empty", "no PEM certificate"),
        ("127.0.0.1", "", "cannot listen"),
    ] {
        let run = scratch.run(&format!("serve --listen {host}:{port} {flags}")).exits(2);
        assert!(run.stderr.contains(says), "{flags}: {}", run.stderr);
    }
}

#[test]
fn a_tenant_reaches_only_what_its_grant_allows() {
    let (scratch, registry) = (Scratch::new(), Scripted::start(Access::Open));
    for repository in ["shop/api", "bank/api"] {
        registry.push(repository, "1.2.0", &Artifact::nth(1));
    }
    let grants = json!({"grants": [{"name": "shop", "registries": [registry.name("shop/*")], "credentials": ["env:*"]}]});
    scratch.write("tokens", "operator\ntenant shop\n").write("grants.yaml", grants.to_string());
    scratch.write("mine.wasm", include_bytes!("../../../../engine/policies/numerical.wasm"));
    let service = serve(&scratch, "--token-file tokens --grants grants.yaml --policy mine=mine.wasm");
    let select = |token, repository, settings: Value| {
        let body = json!({"image": registry.name(repository), "settings": settings});
        service.post("/v1/select", token, &body).unwrap().json(200).unwrap()
    };

    assert_eq!(select("tenant", "bank/api", json!({}))["code"], "policy-denied");
    let pod = json!({"apiVersion": "v1", "kind": "Pod",
        "metadata": {"namespace": "bank", "annotations": {"tagwright.dev/image-list": registry.name("bank/api")}},
        "spec": {"containers": [{"name": "api", "image": registry.name("bank/api:1.0.0")}]}});
    let plan = service.post("/v1/plan", "tenant", &json!({"documents": [pod]})).unwrap().json(200).unwrap();
    assert_eq!(plan["updates"][0]["code"], "policy-denied");
    for token in ["tenant", "operator"] {
        for credential in ["env:TAGWRIGHT_CACHE", "ext:/absent"] {
            assert_eq!(
                select(token, "shop/api", json!({"pull-secret": credential}))["code"],
                "credential-denied"
            );
        }
    }
    assert_eq!(registry.count(""), 0);
    assert_eq!(select("tenant", "shop/api", json!({}))["to"]["tag"], "1.2.0");
    assert_eq!(select("operator", "bank/api", json!({}))["to"]["tag"], "1.2.0");

    let lists = |token, name: &str| {
        let list = service.get("/v1/policies", token).unwrap().json(200).unwrap();
        list["policies"].as_array().unwrap().iter().any(|policy| policy["name"] == name)
    };
    assert!(lists("operator", "mine") && lists("tenant", "semver") && !lists("tenant", "mine"));
}

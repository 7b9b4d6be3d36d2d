//! A registry that breaks while it is asked for signatures. Real ones are in the end-to-end tests.

use tagwright_tests::registry::{Access, Reply};

use super::Stage;

const SECRET: &str = "
---
apiVersion: v1
kind: Secret
metadata: {name: cosign}
stringData:
  cosign.pub: |
    -----BEGIN PUBLIC KEY-----
    MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEKhqkrFRBex/TFJ+HoMgHXPzkRkKD
    5DFZQvVKjsG3ZbB2abD6lj369weTLgtG3/4vv39x9oYAkFTE44WIdBWAtw==
    -----END PUBLIC KEY-----
";

#[test]
fn a_fault_is_never_taken_for_the_lack_of_a_signature() {
    let stage = Stage::new(Access::Open);
    stage.deploy("1.4.0", "verify.key=secret:cosign");
    stage.scratch.write("pod.yaml", stage.scratch.read("pod.yaml") + SECRET);
    assert_eq!(stage.outcome("plan"), "held signature-missing");
    for (request, reply, want) in [
        ("referrers/", Reply::new(500), "failed registry-error"),
        ("manifests/sha256-", Reply::new(403), "failed registry-unauthorized"),
        (".sig", Reply::new(200).body("{\"schemaVersion\": 2, \"lay"), "failed registry-bad-answer"),
    ] {
        stage.registry.reset();
        stage.registry.on(request, usize::MAX, move |_| Reply::new(reply.status).body(reply.body.clone()));
        assert_eq!(stage.outcome("plan"), want, "{request}");
    }
}

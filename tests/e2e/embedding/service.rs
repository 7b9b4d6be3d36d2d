//! The service against schemathesis and OpenSSL.

use std::fs;
use std::process::{Command, Stdio};

use tagwright_tests::daemon::eventually;
use tagwright_tests::stdout;

use super::{TLS, TOKEN, make_certificate, serve};

/// No schema can say that a text is YAML, so a request that fits may still be unreadable.
const CHECKS: &str = "[checks.positive_data_acceptance]\nexpected-statuses = [200, 401, 422]\n";

#[test]
fn schemathesis_finds_no_failure_and_no_breach_of_the_document() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("schemathesis.toml"), CHECKS).unwrap();
    // With a tags file no registry is asked, whatever names are made up.
    fs::write(folder.path().join("tags.yaml"), "{}").unwrap();
    let service = serve(folder.path(), &["--tags=tags.yaml"]);

    let mut schemathesis = Command::new("schemathesis");
    schemathesis.args(["run", &format!("{}/openapi.json", service.url)]).current_dir(&folder);
    schemathesis.args(["--checks=all", "--seed=1", "--max-examples=40", "--suppress-health-check=all"]);
    schemathesis.args(["--request-timeout=120", "--header", &format!("Authorization: Bearer {TOKEN}")]);
    println!("{}", stdout(&mut schemathesis).unwrap());

    let metrics = service.get("/metrics", "").unwrap().text;
    for route in ["plan", "check", "select", "policies"] {
        assert!(metrics.contains(&format!("{{route=\"/v1/{route}\",status=\"200\"}}")), "{metrics}");
    }
    assert!(!metrics.contains("status=\"5"), "{metrics}");
}

#[test]
fn a_renewed_certificate_is_served_without_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    make_certificate(folder.path(), "first");
    let mut service = serve(folder.path(), &TLS);
    let address = service.address().to_owned();
    let handshake =
        || stdout(Command::new("openssl").args(["s_client", "-connect", &address]).stdin(Stdio::null()));
    assert!(handshake().unwrap().contains("first"));
    assert!(service.get("/healthz", "").is_err(), "it speaks plain HTTP too");

    fs::write(folder.path().join("tls.key"), "half written").unwrap();
    service.daemon.wait_for_line("keeping the old certificate").unwrap();
    assert!(handshake().unwrap().contains("first"));
    make_certificate(folder.path(), "second");
    eventually("the new certificate", || Ok(handshake()?.contains("second").then_some(()))).unwrap();
}

//! What real cosign has signed with a key.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};
use tagwright_tests::registry::{Access, Artifact, Reply, Scripted};
use tagwright_tests::{run, stdout, tagwright};

use super::{Format, Signing, verdict};

const VERIFY: &str = "--key ours.pub --insecure-ignore-tlog --trusted-root root.json";

impl Signing {
    /// Gives `to` the signature of `from`. With `is_rewritten`, its payload is changed to name the new digest.
    fn transplant(&self, format: Format, [from, to]: [&str; 2], is_rewritten: bool) {
        let [old, new] = [from, to].map(|image| image.rsplit_once(':').unwrap().1);
        let payload = |base64: &Value| {
            let text = String::from_utf8(BASE64_STANDARD.decode(base64.as_str().unwrap()).unwrap()).unwrap();
            if is_rewritten { text.replace(old, new) } else { text }
        };
        let mut signature: Value = self.run(&format!("cosign download signature {from}")).parse().unwrap();
        if format == Format::Bundle {
            let field = &mut signature["dsseEnvelope"]["payload"];
            *field = BASE64_STANDARD.encode(payload(field)).into();
            return self.attach_bundle(&signature, to);
        }
        self.write("payload", payload(&signature["Payload"]));
        self.write("signature", signature["Base64Signature"].as_str().unwrap());
        self.run(&format!("cosign attach signature --payload payload --signature signature {to}"));
    }

    fn select_by_key(&self, repository: &str, settings: &[(&str, &str)]) -> String {
        self.select(
            &self.server.name(repository),
            &[&[("verify.key", &*self.read("ours.pub"))], settings].concat(),
        )
    }
}

#[test]
fn verdicts_agree_with_cosign_in_both_formats() {
    for format in [Format::Bundle, Format::Older] {
        let signing = Signing::new();
        let cases = ["signed", "unsigned", "wrong-key", "both-keys", "copied", "tampered", "moved"];
        let original = signing.reference("signed", &Artifact::nth(0).digest());
        for (n, case) in cases.into_iter().enumerate() {
            let mut digest = signing.push(case, "1.1.0", n);
            let sign = |key| signing.sign(format, key, case, &digest);
            match case {
                "signed" => sign("ours"),
                "wrong-key" => sign("theirs"),
                "both-keys" => ["theirs", "ours"].into_iter().for_each(sign),
                "copied" | "tampered" => {
                    signing.transplant(
                        format,
                        [&original, &signing.reference(case, &digest)],
                        case == "tampered",
                    );
                }
                "moved" => {
                    sign("ours");
                    digest = signing.push(case, "1.1.0", 99);
                }
                _ => {}
            }
            let is_signed =
                signing.succeeds(&format!("cosign verify {VERIFY} {}:1.1.0", signing.server.name(case)));
            assert_eq!(is_signed, ["signed", "both-keys"].contains(&case), "cosign on {case} in {format:?}");
            assert_eq!(signing.select_by_key(case, &[]), verdict(is_signed, &digest), "{case} in {format:?}");
        }
    }
}

#[test]
fn an_expression_rejects_an_image_by_its_scan() {
    for format in [Format::Bundle, Format::Older] {
        let signing = Signing::new();
        let scans = [("1.1.0", "ours", "HIGH"), ("1.2.0", "ours", "CRITICAL"), ("1.3.0", "theirs", "LOW")];
        for (n, (tag, key, worst)) in scans.into_iter().enumerate() {
            let image = signing.reference("api", &signing.push("api", tag, n));
            // As large as the scan of a full distribution.
            let finding = |severity| json!({"Severity": severity, "Description": "x".repeat(600), "References": vec!["https://advisories.example/0001"; 20]});
            let findings: Vec<_> = ["LOW"; 1500].into_iter().chain([worst]).map(finding).collect();
            let results = json!([{"Target": "app"}, {"Target": "os", "Vulnerabilities": findings}]);
            signing.write("scan.json", json!({"scanner": {"result": {"Results": results}}}).to_string());
            let flags = format.flags();
            signing.run(&format!(
                "cosign attest -y --key {key}.key --type vuln --predicate scan.json {flags} {image}"
            ));
            let is_attested =
                signing.succeeds(&format!("cosign verify-attestation --type vuln {VERIFY} {image}"));
            assert_eq!(is_attested, key == "ours");
        }
        let vuln = ("verify.attestation", "vuln");
        let clean = "attestations.all(a, a.predicate.scanner.result.Results.all(r, \
                     r.?Vulnerabilities.orValue([]).all(v, v.Severity != 'CRITICAL')))";
        let select = |settings: &[_]| signing.select_by_key("api", settings);
        assert_eq!(select(&[vuln]), format!("updated 1.2.0@{}", Artifact::nth(1).digest()));
        assert_eq!(select(&[vuln, ("where", clean)]), verdict(true, &Artifact::nth(0).digest()));
        assert_eq!(select(&[("verify.attestation", "spdx")]), verdict(false, ""));
        assert_eq!(select(&[]), verdict(false, ""), "an attestation is no signature");
    }
}

/// `docker-registry` has no referrers API, so a scripted registry serves what cosign put there.
#[test]
fn a_bundle_is_found_by_the_referrers_api() {
    let (signing, registry) = (Signing::new(), Scripted::start(Access::Open));
    let digest = signing.push("api", "1.1.0", 1);
    signing.sign(Format::Bundle, "ours", "api", &digest);
    registry.push("api", "1.1.0", &Artifact::nth(1));
    let index =
        signing.run(&format!("crane manifest {}:{}", signing.server.name("api"), digest.replace(':', "-")));
    let (host, image) = (signing.server.host.clone(), digest.clone());
    registry.script(move |request, reply| match reply.status {
        _ if request.has(&format!("referrers/{image}")) => Reply::new(200)
            .header("content-type", "application/vnd.oci.image.index.v1+json")
            .body(index.clone()),
        404 if request.has("/sha256:") => {
            Reply::new(307).header("location", format!("http://{host}{}", request.target))
        }
        _ => reply,
    });
    let outcome = signing.select(&registry.name("api"), &[("verify.key", &signing.read("ours.pub"))]);
    assert_eq!(outcome, verdict(true, &digest));
}

#[test]
fn a_policy_can_be_required_to_be_signed() {
    let signing = Signing::new();
    let component = concat!(env!("CARGO_MANIFEST_DIR"), "/../host/engine/policies/numerical.wasm");
    let command = || {
        let mut command = tagwright(signing.folder.path()).unwrap();
        command.env("TAGWRIGHT_CACHE", signing.folder.path().join("cache"));
        command
    };
    let pinned =
        stdout(command().args(["policy", "push", component, &(signing.server.name("numbers") + ":1")]))
            .unwrap();
    signing.write("tags.yaml", "registry.example/api: [9, 41]");
    let select = |source: &str| {
        let arguments =
            "select registry.example/api --tags tags.yaml --strategy mine --policy-key ours.pub --policy";
        let output =
            run(command().args(arguments.split(' ')).arg(format!("mine={}", source.trim()))).unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let digest = pinned.trim().rsplit_once('@').unwrap().1;
    assert!(select(component).contains("is a file, which has no signature"));
    signing.sign(Format::Bundle, "theirs", "numbers", digest);
    assert!(select(&pinned).contains("signature-missing"));
    signing.sign(Format::Bundle, "ours", "numbers", digest);
    assert_eq!(select(&pinned), "41\n");
}

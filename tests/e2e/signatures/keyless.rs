//! Signatures without a key. Fulcio and Rekor do not run here, so openssl issues the certificates and signs
//! the log's entries, and cosign confirms that they are what it would accept.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{BUNDLE, Format, Signing, verdict};

const IDENTITY: &str = "https://git.example/shop/api/release@refs/heads/main";
const ISSUER: &str = "https://login.example";
const IN_TOTO: &str = "application/vnd.in-toto+json";
const NEW_KEY: &str = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";

/// How a signature came about.
#[derive(Clone, Copy)]
struct Origin {
    identity: &'static str,
    issuer: &'static str,
    authority: &'static str,
    log: &'static str,
    /// Days between the certificate's start and the log's entry. It lasts for one.
    delay: i64,
}

fn base64(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(bytes)
}

fn hash(bytes: impl AsRef<[u8]>) -> Value {
    json!({"algorithm": "sha256", "value": format!("{:x}", Sha256::digest(bytes))})
}

impl Signing {
    /// Makes two authorities and two logs, of which the trusted root has `ca` and `log`.
    fn with_trusted_root() -> Self {
        let signing = Self::new();
        for name in ["ca", "other-ca", "log", "other-log"] {
            let usage = "-addext keyUsage=critical,keyCertSign";
            signing.run(&format!(
                "openssl req -x509 {NEW_KEY} -subj /CN=authority {usage} -keyout {name}.key -out {name}.pem"
            ));
        }
        signing.run("openssl pkey -in log.key -pubout -out log.pub");
        signing.run(
            "cosign trusted-root create --out root.json --fulcio url=https://ca.example,certificate-chain=ca.pem \
             --rekor url=https://log.example,public-key=log.pub,start-time=2020-01-01T00:00:00Z",
        );
        signing
    }

    fn output(&self, line: &str) -> Vec<u8> {
        self.run(&format!("{line} -out output"));
        std::fs::read(self.folder.path().join("output")).unwrap()
    }

    fn signature(&self, key: &str, message: &str) -> Vec<u8> {
        self.write("message", message);
        self.run(&format!("openssl dgst -sha256 -sign {key}.key -out output message"));
        std::fs::read(self.folder.path().join("output")).unwrap()
    }

    /// Writes `leaf.key` and `leaf.pem`.
    fn certify(&self, Origin { identity, issuer, authority, .. }: Origin) {
        let usage = "keyUsage=critical,digitalSignature\nextendedKeyUsage=codeSigning";
        // Fulcio states the issuer twice: as bare text, which cosign reads, and in DER.
        let bare: String = issuer.bytes().map(|byte| format!("{byte:02x}")).collect();
        let issuers =
            format!("1.3.6.1.4.1.57264.1.1=DER:{bare}\n1.3.6.1.4.1.57264.1.8=ASN1:UTF8String:{issuer}");
        let names = format!("subjectAltName=critical,URI:{identity}\n{issuers}");
        self.write("leaf.ext", format!("{usage}\n{names}\n"));
        self.run(&format!("openssl req {NEW_KEY} -subj / -keyout leaf.key -out leaf.csr"));
        self.run(&format!(
            "openssl x509 -req -days 1 -in leaf.csr -CA {authority}.pem -CAkey {authority}.key -extfile leaf.ext -out leaf.pem"
        ));
    }

    /// The log's promise to include an entry, and the same entry as a bundle has it. It is the log's only one.
    fn log(&self, origin: Origin, kind: &str, spec: &Value) -> [Value; 2] {
        let body = json!({"apiVersion": "0.0.1", "kind": kind, "spec": spec}).to_string();
        let id = Sha256::digest(self.output("openssl pkey -in log.key -pubout -outform DER"));
        let time = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64 + origin.delay * 86_400;
        let payload =
            json!({"body": base64(&body), "integratedTime": time, "logID": format!("{id:x}"), "logIndex": 0});
        let promise = base64(self.signature(origin.log, &payload.to_string()));
        let root = base64(Sha256::digest(format!("\0{body}")));
        let note = format!("log.example - 1\n1\n{root}\n");
        let checkpoint = format!(
            "{note}\n— log.example {}\n",
            base64([&id[..4], &self.signature(origin.log, &note)].concat())
        );
        let entry = json!({
            "logIndex": "0", "logId": {"keyId": base64(id)}, "kindVersion": {"kind": kind, "version": "0.0.1"},
            "integratedTime": time.to_string(), "inclusionPromise": {"signedEntryTimestamp": promise},
            "inclusionProof": {"logIndex": "0", "rootHash": root, "treeSize": "1", "hashes": [], "checkpoint": {"envelope": checkpoint}},
            "canonicalizedBody": base64(body),
        });
        [json!({"SignedEntryTimestamp": promise, "Payload": payload}), entry]
    }

    fn sign_in_a_bundle(&self, origin: Origin, image: &str) {
        let payload = json!({
            "_type": "https://in-toto.io/Statement/v1", "subject": [{"digest": {"sha256": image.rsplit(':').next()}}],
            "predicateType": "https://sigstore.dev/cosign/sign/v1", "predicate": {},
        });
        let payload = payload.to_string();
        let message = format!("DSSEv1 {} {IN_TOTO} {} {payload}", IN_TOTO.len(), payload.len());
        let signature = base64(self.signature("leaf", &message));
        let envelope =
            json!({"payload": base64(&payload), "payloadType": IN_TOTO, "signatures": [{"sig": signature}]});
        let signatures = json!([{"signature": signature, "verifier": base64(self.read("leaf.pem"))}]);
        let spec = json!({"envelopeHash": hash(envelope.to_string()), "payloadHash": hash(payload), "signatures": signatures});
        let [_, entry] = self.log(origin, "dsse", &spec);
        let certificate = base64(self.output("openssl x509 -in leaf.pem -outform DER"));
        let material = json!({"certificate": {"rawBytes": certificate}, "tlogEntries": [entry]});
        self.attach_bundle(
            &json!({"mediaType": BUNDLE, "verificationMaterial": material, "dsseEnvelope": envelope}),
            image,
        );
    }

    fn sign_in_the_older_format(&self, origin: Origin, image: &str) {
        let payload = self.run(&format!("cosign generate {image}"));
        let signature = base64(self.signature("leaf", &payload));
        let signed = json!({"content": signature, "publicKey": {"content": base64(self.read("leaf.pem"))}});
        let [promise, _] =
            self.log(origin, "hashedrekord", &json!({"data": {"hash": hash(&payload)}, "signature": signed}));
        self.write("payload", payload);
        self.write("signature", signature);
        self.write("promise", json!({"rekorBundle": promise}).to_string());
        let files = "--payload payload --signature signature --certificate leaf.pem --rekor-response promise";
        self.run(&format!("cosign attach signature {files} {image}"));
    }
}

#[test]
fn verdicts_agree_with_cosign_in_both_formats() {
    let good = Origin { identity: IDENTITY, issuer: ISSUER, authority: "ca", log: "log", delay: 0 };
    let cases = [
        ("good", good),
        (
            "other-identity",
            Origin { identity: "https://git.example/shop/api/release@refs/heads/main-2", ..good },
        ),
        ("other-issuer", Origin { issuer: "https://other.example", ..good }),
        ("other-authority", Origin { authority: "other-ca", ..good }),
        ("other-log", Origin { log: "other-log", ..good }),
        ("expired", Origin { delay: 2, ..good }),
    ];
    for format in [Format::Bundle, Format::Older] {
        let signing = Signing::with_trusted_root();
        for (case, origin) in cases {
            let digest = signing.push(case, "1.1.0", 1);
            let image = signing.reference(case, &digest);
            signing.certify(origin);
            match format {
                Format::Bundle => signing.sign_in_a_bundle(origin, &image),
                Format::Older => signing.sign_in_the_older_format(origin, &image),
            }
            let signer = format!("--certificate-identity {IDENTITY} --certificate-oidc-issuer {ISSUER}");
            let verify =
                format!("cosign verify --trusted-root root.json --insecure-ignore-sct {signer} {image}");
            let is_signed =
                if case == "good" { !signing.run(&verify).is_empty() } else { signing.succeeds(&verify) };
            assert_eq!(is_signed, case == "good", "cosign on {case} in {format:?}");
            for identity in [IDENTITY, "regexp:https://git.example/shop/.*/main"] {
                let settings = [("verify.identity", identity), ("verify.issuer", ISSUER)];
                let outcome = signing.select(&signing.server.name(case), &settings);
                assert_eq!(outcome, verdict(is_signed, &digest), "{case} in {format:?}");
            }
        }
    }
}

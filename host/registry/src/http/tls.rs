//! Which certificates are trusted.

use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use rustls_platform_verifier::Verifier;

pub(crate) type Certificate = CertificateDer<'static>;

/// None unless there is one at least, and each can serve as an authority.
pub(crate) fn certificates(pem: &[u8]) -> Option<Vec<Certificate>> {
    let found: Vec<_> = Certificate::pem_slice_iter(pem).collect::<Result<_, _>>().ok()?;
    let (usable, unusable) = RootCertStore::empty().add_parsable_certificates(found.iter().cloned());
    (usable > 0 && unusable == 0).then_some(found)
}

/// What a client proves itself with.
pub(crate) struct ClientCertificate {
    chain: Vec<Certificate>,
    key: PrivateKeyDer<'static>,
}

impl ClientCertificate {
    /// From PEM.
    pub(crate) fn parse(chain: &str, key: &str) -> Option<Self> {
        let chain: Vec<_> = Certificate::pem_slice_iter(chain.as_bytes()).collect::<Result<_, _>>().ok()?;
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).ok()?;
        (!chain.is_empty()).then_some(Self { chain, key })
    }
}

/// Trusts the system's authorities and these; if `insecure`, anybody.
pub(super) fn config(
    authorities: Vec<Certificate>,
    insecure: bool,
    own: Option<&ClientCertificate>,
) -> Result<ClientConfig, Error> {
    // An embedding program may have chosen its own provider.
    #[allow(deprecated, reason = "it lacks post-quantum key exchange, but builds with a C compiler alone")]
    let provider =
        CryptoProvider::get_default().cloned().unwrap_or_else(|| crypto::ring::default_provider().into());
    let trust = Trust { provider: provider.clone(), authorities, insecure, verifier: OnceLock::new() };
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(trust));
    match own {
        Some(own) => builder.with_client_auth_cert(own.chain.clone(), own.key.clone_key()),
        None => Ok(builder.with_no_client_auth()),
    }
}

#[derive(Debug)]
struct Trust {
    provider: Arc<CryptoProvider>,
    authorities: Vec<Certificate>,
    insecure: bool,
    /// Made at the first handshake: plain HTTP needs no root certificates.
    verifier: OnceLock<Result<Verifier, Error>>,
}

impl Trust {
    /// Whether the user named this very certificate as one to trust.
    fn is_named(&self, certificate: &CertificateDer) -> bool {
        let file = std::env::var_os("SSL_CERT_FILE").and_then(|path| Certificate::pem_file_iter(path).ok());
        self.authorities.contains(certificate)
            || file.into_iter().flatten().flatten().any(|it| it == *certificate)
    }
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.insecure {
            return Ok(ServerCertVerified::assertion());
        }
        let make = || Verifier::new_with_extra_roots(self.authorities.clone(), self.provider.clone());
        let verifier = self.verifier.get_or_init(make).as_ref().map_err(Error::clone)?;
        match verifier.verify_server_cert(certificate, intermediates, name, ocsp, now) {
            // `openssl req -x509` marks a self-signed certificate as an authority, and Docker accepts
            // that. The verifier objects to it after it has checked the dates, and before the name.
            Err(error)
                if format!("{error:?}").contains("CaUsedAsEndEntity") && self.is_named(certificate) =>
            {
                rustls::client::verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// For registry.example, valid for two days from `MADE`, and marked as an authority.
    const SELF_SIGNED: &str = "\
-----BEGIN CERTIFICATE-----
MIIBqDCCAU6gAwIBAgIUenLLKYMDjvwNytGtY9gPHzpB0TQwCgYIKoZIzj0EAwIw
GzEZMBcGA1UEAwwQcmVnaXN0cnkuZXhhbXBsZTAeFw0yNjEyMjUwNDE2NTZaFw0y
NjEyMjcwNDE2NTZaMBsxGTAXBgNVBAMMEHJlZ2lzdHJ5LmV4YW1wbGUwWTATBgcq
hkjOPQIBBggqhkjOPQMBBwNCAAR5MJUc/yT7+17Q8Sr/VOXQ/TQ9IadlsBG07lYv
S3Ifpqcx3pU5C+GIAr/62dHCutEvx9kAj8WApSKvFJtkmTyUo3AwbjAdBgNVHQ4E
FgQUlsYQg1rM20N3qqJvr3Hi79cQ1L4wHwYDVR0jBBgwFoAUlsYQg1rM20N3qqJv
r3Hi79cQ1L4wDwYDVR0TAQH/BAUwAwEB/zAbBgNVHREEFDASghByZWdpc3RyeS5l
eGFtcGxlMAoGCCqGSM49BAMCA0gAMEUCIQChdLaV8XckSrBV/Y/am+QNRqF4urFa
dtVB/yuhw8ediAIgQk3i5brCVzjyFE5BMJsKVqiqbrtCEK2okRJgUL7lPX8=
-----END CERTIFICATE-----";
    const MADE: u64 = 1_798_172_217;

    #[test]
    fn a_self_signed_certificate_counts_if_it_is_named_in_date_and_for_the_host() {
        let named = certificates(SELF_SIGNED.as_bytes()).unwrap();
        let provider = config(Vec::new(), false, None).unwrap().crypto_provider().clone();
        for (authorities, host, day, want) in [
            (named.clone(), "registry.example", 1, true),
            (named.clone(), "registry.example", 3, false),
            (named.clone(), "other.example", 1, false),
            (Vec::new(), "registry.example", 1, false),
        ] {
            let trust =
                Trust { provider: provider.clone(), authorities, insecure: false, verifier: OnceLock::new() };
            let now = UnixTime::since_unix_epoch(Duration::from_secs(MADE + day * 24 * 3600));
            let verdict = trust.verify_server_cert(&named[0], &[], &host.try_into().unwrap(), &[], now);
            assert_eq!(verdict.is_ok(), want, "{host} on day {day}: {verdict:?}");
        }
    }
}

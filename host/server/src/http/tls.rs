//! The server's certificate.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::reload::{Live, Reloader};

/// The certificate of `--tls-cert` and `--tls-key`, if they are given.
pub fn follow_certificate(
    chain: Option<PathBuf>,
    key: Option<PathBuf>,
    reloader: &mut Reloader,
) -> Result<Option<Live<ServerConfig>>> {
    let Some((chain, key)) = chain.zip(key) else { return Ok(None) };
    reloader.follow("certificate", move |load| read(load.watch(&chain), load.watch(&key))).map(Some)
}

/// Reads a PEM chain, the server's own certificate first, and its PEM key.
fn read(certificate: &Path, key: &Path) -> Result<ServerConfig> {
    let chain = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let chain = chain.with_context(|| format!("cannot read a certificate from {}", certificate.display()))?;
    ensure!(!chain.is_empty(), "{} holds no PEM certificate", certificate.display());
    let secret = PrivateKeyDer::from_pem_file(key)
        .with_context(|| format!("cannot read a private key from {}", key.display()))?;
    #[allow(deprecated, reason = "it lacks post-quantum key exchange, but builds with a C compiler alone")]
    let provider = rustls::crypto::ring::default_provider();
    let mut config = ServerConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, secret)
        .with_context(|| format!("cannot use {} with the key {}", certificate.display(), key.display()))?;
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(config)
}

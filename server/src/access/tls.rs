//! TLS for the gRPC and HTTP listeners, with client certificates if the settings ask for them.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use dialtongue_hub::crypto;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use tokio_rustls::TlsAcceptor;

use crate::settings::Settings;

pub fn tls(settings: &Settings) -> Result<Option<TlsAcceptor>> {
    let Some((chain, key)) = settings.tls_cert.as_ref().zip(settings.tls_key.as_ref()) else { return Ok(None) };
    let mut clients = WebPkiClientVerifier::no_client_auth();
    if let Some(path) = &settings.tls_client_ca {
        let mut roots = RootCertStore::empty();
        certificates(path)?.into_iter().try_for_each(|root| roots.add(root)).context("tls_client_ca")?;
        clients = WebPkiClientVerifier::builder_with_provider(roots.into(), crypto()).build()?;
    }
    let key = PrivateKeyDer::from_pem_file(key).with_context(|| format!("no private key in {}", key.display()))?;
    let builder = ServerConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions()?;
    let builder = builder.with_client_cert_verifier(clients);
    let mut config = builder.with_single_cert(certificates(chain)?, key).context("tls_cert and tls_key")?;
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Ok(Some(Arc::new(config).into()))
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let read = CertificateDer::pem_file_iter(path).and_then(Iterator::collect);
    let certificates: Vec<_> = read.with_context(|| path.display().to_string())?;
    ensure!(!certificates.is_empty(), "{} holds no certificate in PEM", path.display());
    Ok(certificates)
}

//! What the command line shows to a server, and what it trusts of one.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::Args;
use dialtongue_core::Error;
use rustls::ClientConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

#[derive(Args, Clone)]
#[command(next_help_heading = "Server access")]
pub struct Credentials {
    /// The server's API key. Prefer the variable: other users can see flags
    #[arg(long, env = "DIALTONGUE_API_KEY", value_name = "SECRET", hide_env_values = true)]
    api_key: Option<String>,
    /// Trust the certificates in this PEM file, in place of the system's
    #[arg(long, env = "DIALTONGUE_CA", value_name = "FILE")]
    ca: Option<PathBuf>,
    /// A client certificate in PEM, for mutual TLS
    #[arg(long, env = "DIALTONGUE_CLIENT_CERT", value_name = "FILE", requires = "client_key")]
    client_cert: Option<PathBuf>,
    /// Its private key
    #[arg(long, env = "DIALTONGUE_CLIENT_KEY", value_name = "FILE", requires = "client_cert")]
    client_key: Option<PathBuf>,
}

/// The contents of the PEM files.
pub struct Certificates {
    pub ca: Option<Vec<u8>>,
    pub identity: Option<(Vec<u8>, Vec<u8>)>,
}

impl Credentials {
    pub fn api_key(&self) -> Result<Option<&str>, Error> {
        match self.api_key.as_deref().map(str::trim).filter(|key| !key.is_empty()) {
            Some(key) if !key.bytes().all(|byte| byte.is_ascii_graphic()) => {
                Err(Error::Options("an API key is ASCII, with no spaces".into()))
            }
            key => Ok(key),
        }
    }

    pub fn certificates(&self) -> Result<Certificates> {
        let read = |path: &Option<PathBuf>| {
            path.as_ref().map(|path| std::fs::read(path).with_context(|| path.display().to_string())).transpose()
        };
        Ok(Certificates { ca: read(&self.ca)?, identity: read(&self.client_cert)?.zip(read(&self.client_key)?) })
    }

    /// For HTTPS and WebSockets.
    pub fn tls(&self) -> Result<Arc<ClientConfig>> {
        let (Certificates { ca, identity }, mut roots) = (self.certificates()?, rustls::RootCertStore::empty());
        let parse = |pem: &[u8]| CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
        roots.add_parsable_certificates(match &ca {
            Some(pem) => parse(pem)?,
            None => rustls_native_certs::load_native_certs().certs,
        });
        ensure!(ca.is_none() || !roots.is_empty(), "the file given to --ca holds no certificate in PEM");
        let builder = ClientConfig::builder_with_provider(dialtongue_hub::crypto());
        let builder = builder.with_safe_default_protocol_versions()?.with_root_certificates(roots);
        Ok(Arc::new(match identity {
            Some((chain, key)) => {
                builder.with_client_auth_cert(parse(&chain)?, PrivateKeyDer::from_pem_slice(&key)?)?
            }
            None => builder.with_no_client_auth(),
        }))
    }
}

//! Where a published checkpoint is read from: the Hugging Face hub, or a folder.

use std::fmt;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use dialtongue_core::whisper::Network;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

const FILE: &str = "model.safetensors";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// A mirror may have to fetch the file itself before it answers.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(60);

/// What pins a network's weights.
pub struct Pin {
    revision: &'static str,
    /// Of the excerpt, since the rest of the checkpoint is never fetched.
    pub sha256: &'static str,
    pub excerpt_bytes: u64,
}

pub fn pin(network: Network) -> Pin {
    match network {
        Network::Base => Pin {
            revision: "e37978b90ca9030d5170a5c07aadb050351a65bb",
            sha256: "785c5a371180fcd91b54d56e252eb09657773461fea22917fe01f4d5d3075fbd",
            excerpt_bytes: 168_904_704,
        },
        Network::Small => Pin {
            revision: "973afd24965f72e36ca33b3055d56a652f456b4d",
            sha256: "7fa1118d3f72f804c0886d2298bffd0d1f263b94fc489651c711427d79a4a7a6",
            excerpt_bytes: 746_966_016,
        },
    }
}

pub enum Source {
    Hub { agent: Agent, url: String },
    File(PathBuf),
}

impl Source {
    /// Honours `HF_ENDPOINT`, the proxy variables and the system's certificates.
    pub fn hub(network: Network) -> Result<Self> {
        let endpoint = std::env::var("HF_ENDPOINT").ok().filter(|endpoint| !endpoint.is_empty());
        let endpoint = endpoint.as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/');
        ensure!(endpoint.contains("://"), "HF_ENDPOINT must start with https:// or http://");
        // The client would pass over a proxy that it cannot read, and connect without it.
        for name in ["ALL_PROXY", "all_proxy", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"] {
            if std::env::var(name).is_ok_and(|address| !address.is_empty() && Proxy::new(&address).is_err()) {
                bail!("{name} is not a proxy address like http://proxy:3128");
            }
        }
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(crate::crypto());
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("dialtongue/", env!("CARGO_PKG_VERSION")))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_per_read(Some(SILENCE_TIMEOUT));
        let url = format!("{endpoint}/openai/{network}/resolve/{}/{FILE}", pin(network).revision);
        Ok(Self::Hub { agent: config.build().into(), url })
    }

    /// `folder` holds the checkpoint, or a folder named after the network that does.
    pub fn folder(network: Network, folder: &Path) -> Result<Self> {
        let places = [folder.join(network.to_string()).join(FILE), folder.join(FILE)];
        let found = places.iter().find(|path| path.is_file());
        found.cloned().map(Self::File).with_context(|| format!("there is no {}", places[0].display()))
    }

    /// What to do when it fails.
    pub fn way_out(&self) -> &'static str {
        match self {
            Self::File(_) => "Give the unchanged checkpoint that OpenAI publishes",
            Self::Hub { .. } => {
                "Try again, which resumes; or set HF_ENDPOINT or HTTPS_PROXY; or run `dialtongue models pull --out DIR` \
                 where there is a network, and use --model DIR here; or use --model classic, which needs no download \
                 and knows only English and Spanish"
            }
        }
    }

    /// May give fewer bytes than the range holds, but never others.
    pub fn read(&self, Range { start, end }: Range<u64>) -> io::Result<Box<dyn Read>> {
        match self {
            Self::File(path) => {
                let mut file = File::open(path)?;
                file.seek(SeekFrom::Start(start))?;
                Ok(Box::new(file.take(end - start)))
            }
            Self::Hub { agent, url } => {
                let response = agent.get(url).header("Range", format!("bytes={start}-{}", end - 1)).call();
                let response = response.map_err(|error| match error {
                    ureq::Error::StatusCode(400..=428) => io::Error::new(ErrorKind::InvalidData, error.to_string()),
                    error => error.into_io(),
                })?;
                if response.status() != 206 {
                    return Err(io::Error::new(ErrorKind::InvalidData, "the server does not answer range requests"));
                }
                Ok(Box::new(response.into_body().into_reader().take(end - start)))
            }
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // Only the host, since a mirror's address may hold a password.
            Self::Hub { agent, url } => {
                let uri = url.parse::<ureq::http::Uri>().unwrap_or_default();
                let proxy = agent.config().proxy().filter(|proxy| !proxy.is_no_proxy(&uri));
                let through = proxy.map(|proxy| format!(" through the proxy {}", proxy.host())).unwrap_or_default();
                write!(formatter, "{}{through}", uri.host().unwrap_or("HF_ENDPOINT"))
            }
            Self::File(path) => path.display().fmt(formatter),
        }
    }
}

//! Plays audio to a server at the pace of a call, in the way that a gateway would.

mod audiosocket;
mod grpc;
mod pace;
mod rtp;
mod web;
mod websocket;

use std::time::Duration;

use anyhow::{Result, anyhow};
use clap::{Args, ValueEnum};
use dialtongue_core::{CallOptions, Mode, Report};
use serde::Deserialize;

use self::grpc::Grpc;
pub use self::pace::{Audio, Playing};
pub use self::web::Web;
use crate::credentials::Credentials;
use crate::inputs::Headerless;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Via {
    Grpc,
    Websocket,
    Twilio,
    Telnyx,
    Jambonz,
    Freeswitch,
    Asterisk,
    Audiosocket,
    Rtp,
}

impl Via {
    pub fn name(self) -> String {
        self.to_possible_value().expect("none is hidden").get_name().into()
    }
}

#[derive(Args)]
pub struct Dialling {
    /// The way in
    #[arg(long, value_enum, default_value = "grpc", ignore_case = true)]
    pub via: Via,
    /// The server's gRPC address, for --via grpc
    #[arg(long, env = "DIALTONGUE_SERVER", value_name = "URL", default_value = "http://127.0.0.1:50051")]
    server: String,
    /// The server's HTTP address, for the other ways in [default: http://127.0.0.1:8080]
    #[arg(long, env = "DIALTONGUE_HTTP", value_name = "URL")]
    pub http: Option<String>,
    /// Where to send AudioSocket or RTP [default: where the server says]
    #[arg(long, value_name = "HOST:PORT")]
    to: Option<String>,
    /// One of the server's models
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// route, track or sample [default: route, or the server's default for gateways]
    #[arg(long)]
    pub mode: Option<Mode>,
    /// The candidates
    #[arg(long, value_delimiter = ',', value_name = "TAGS")]
    languages: Vec<dialtongue_core::Language>,
    /// The channel of the recording to play: a number from 0, or mix
    #[arg(long, value_name = "N|mix", default_value = "0")]
    pub channel: dialtongue_core::Channels,
    /// Sign as Twilio does, with this token. --http must then be the server's public_url
    #[arg(long, env = "DIALTONGUE_TWILIO_AUTH_TOKEN", value_name = "SECRET", hide_env_values = true)]
    twilio_auth_token: Option<String>,
    #[command(flatten)]
    credentials: Credentials,
    #[command(flatten)]
    pub headerless: Headerless,
}

/// Something that the server has said of a call.
#[derive(Deserialize)]
pub struct News {
    /// Whether a language is known, or the search for one is over.
    pub is_decided: bool,
    pub shed: Option<String>,
    pub needed_seconds: f64,
    #[serde(flatten)]
    pub report: Report,
}

/// The server is full or stopping, and says so.
#[derive(Debug)]
struct Refused(String);

impl std::fmt::Display for Refused {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

impl std::error::Error for Refused {}

pub struct Dialler {
    dialling: Dialling,
    grpc: Option<Grpc>,
    pub web: Web,
}

impl Dialler {
    /// `calls` is how many may be open at once.
    pub async fn new(dialling: Dialling, calls: usize) -> Result<Self> {
        let web = Web::new(dialling.http.as_deref().unwrap_or("http://127.0.0.1:8080"), &dialling.credentials)?;
        let grpc = if dialling.via == Via::Grpc { Some(Grpc::connect(&dialling, calls).await?) } else { None };
        Ok(Self { dialling, grpc, web })
    }

    /// Plays one call, and passes on what is said of it: every update over gRPC, and otherwise its first decision and its end.
    pub async fn place(&self, call_id: &str, playing: Playing, hear: &(dyn Fn(News) + Sync)) -> Result<()> {
        self.converse(call_id, playing, hear).await.or_else(|error| {
            let Refused(cause) = error.downcast()?;
            hear(News { is_decided: true, shed: Some(cause), needed_seconds: 0.0, report: Report::default() });
            Ok(())
        })
    }

    async fn converse(&self, call_id: &str, playing: Playing, hear: &(dyn Fn(News) + Sync)) -> Result<()> {
        let (Self { dialling, web, .. }, via) = (self, self.dialling.via);
        if let Some(grpc) = &self.grpc {
            return grpc.play(call_id, playing, hear).await;
        }
        let play = async {
            match via {
                Via::Audiosocket => audiosocket::play(web, dialling, call_id, playing).await,
                Via::Rtp => rtp::play(web, dialling, call_id, playing).await,
                _ => websocket::play(web, dialling, call_id, playing).await,
            }
        };
        let follow = async {
            for until in ["decided", "ended"] {
                hear(web.wait_for(call_id, until).await?);
            }
            Ok(())
        };
        tokio::try_join!(play, follow).map(drop)
    }
}

impl Dialling {
    /// As gateways carry them.
    fn options(&self) -> Vec<(&'static str, String)> {
        let languages = Vec::from_iter(self.languages.iter().map(ToString::to_string)).join(",");
        let languages = (!languages.is_empty()).then_some(languages);
        let all =
            [("model", self.model.clone()), ("mode", self.mode.map(|mode| mode.to_string())), ("languages", languages)];
        all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    fn call_options(&self) -> CallOptions {
        let mut options = CallOptions { keep_open: true, ..CallOptions::default() };
        (options.session.mode, options.session.languages) = (self.mode.unwrap_or(Mode::Route), self.languages.clone());
        options
    }
}

/// A server that accepts and then says nothing must not hang the command.
async fn within<T>(what: &str, future: impl Future<Output = Result<T>>) -> Result<T> {
    let done = tokio::time::timeout(Duration::from_secs(10), future).await.unwrap_or_else(|late| Err(late.into()));
    done.map_err(|error| anyhow!("{what}: {}", error.root_cause()))
}

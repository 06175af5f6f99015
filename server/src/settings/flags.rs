//! The settings that can also be given as flags and `DIALTONGUE_*` variables.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use clap::Parser;
use clap::builder::BoolishValueParser;
use serde::Serialize;

/// Tells which language is spoken in telephone audio, over gRPC, HTTP and telephony gateways.
#[derive(Clone, Parser, Serialize)]
#[command(name = "dialtongue-server", version, max_term_width = 100)]
pub struct Flags {
    /// A TOML file with any of these settings, named with underscores, and the others
    #[arg(long, env = "DIALTONGUE_CONFIG", value_name = "FILE")]
    #[serde(skip)]
    pub config: Option<PathBuf>,
    /// Check the settings, and exit without serving
    #[arg(long)]
    #[serde(skip)]
    pub check_config: bool,
    /// Print completions for this shell, and exit
    #[arg(long, value_name = "SHELL")]
    #[serde(skip)]
    pub completions: Option<clap_complete::Shell>,
    /// The default model: a built-in one or a folder [default: auto]
    #[arg(long, env = "DIALTONGUE_MODEL", value_name = "NAME|DIR")]
    pub model: Option<PathBuf>,
    /// More models, which calls can ask for by name
    #[arg(long, env = "DIALTONGUE_MODELS", value_name = "NAME|DIR,...", value_delimiter = ',')]
    pub models: Option<Vec<PathBuf>>,
    /// Where to serve gRPC [default: 127.0.0.1:50051]
    #[arg(long, env = "DIALTONGUE_LISTEN", value_name = "ADDR")]
    listen: Option<String>,
    /// Where to serve HTTP, WebSocket gateways, metrics and the page [default: off]
    #[arg(long, env = "DIALTONGUE_HTTP_LISTEN", value_name = "ADDR")]
    http_listen: Option<String>,
    /// Where to take Asterisk's AudioSocket [default: off]
    #[arg(long, env = "DIALTONGUE_AUDIOSOCKET_LISTEN", value_name = "ADDR")]
    audiosocket_listen: Option<String>,
    /// Where to take RTP [default: off]
    #[arg(long, env = "DIALTONGUE_RTP_LISTEN", value_name = "ADDR")]
    rtp_listen: Option<String>,
    /// The address at which gateways reach the HTTP listener, such as https://lid.example.com
    #[arg(long, env = "DIALTONGUE_PUBLIC_URL", value_name = "URL")]
    public_url: Option<String>,
    /// A key that callers must give. Prefer the variable: other users can see flags
    #[arg(long, env = "DIALTONGUE_API_KEY", value_name = "SECRET", hide_env_values = true)]
    api_key: Option<String>,
    /// Lets in requests that Twilio signed with this token
    #[arg(long, env = "DIALTONGUE_TWILIO_AUTH_TOKEN", value_name = "SECRET", hide_env_values = true)]
    twilio_auth_token: Option<String>,
    /// Serve beyond loopback though anyone who can connect is let in
    #[arg(long, env = "DIALTONGUE_ALLOW_UNAUTHENTICATED", value_name = "BOOL", value_parser = BoolishValueParser::new())]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    allow_unauthenticated: Option<bool>,
    /// Share results and speakers' profiles with other replicas, through this Redis or Valkey
    #[arg(long, env = "DIALTONGUE_REDIS_URL", value_name = "URL", hide_env_values = true)]
    redis_url: Option<String>,
    /// Verify speakers too, with this folder from `dialtongue speaker train` [default: off]
    #[arg(long, env = "DIALTONGUE_SPEAKER_MODEL", value_name = "DIR")]
    pub speaker_model: Option<PathBuf>,
    /// The folder that speakers' profiles are kept in
    #[arg(long, env = "DIALTONGUE_SPEAKER_PROFILES", value_name = "DIR")]
    pub speaker_profiles: Option<PathBuf>,
    /// Threads that run the engine [default: one for each core]
    #[arg(long, env = "DIALTONGUE_WORKERS", value_name = "N")]
    workers: Option<NonZeroUsize>,
    /// The most calls that may be open at once [default: 10000]
    #[arg(long, env = "DIALTONGUE_MAX_CALLS", value_name = "N")]
    max_calls: Option<NonZeroUsize>,
    /// The largest upload, in MiB [default: 1024]
    #[arg(long, env = "DIALTONGUE_MAX_UPLOAD_MIB", value_name = "N")]
    max_upload_mib: Option<NonZeroU32>,
    /// How long open calls may go on after SIGTERM or Ctrl-C [default: 10]
    #[arg(long, env = "DIALTONGUE_GRACE_SECONDS", value_name = "N")]
    grace_seconds: Option<u32>,
    /// The least level to log: off, error, warn, info, debug or trace [default: info]
    #[arg(long, env = "DIALTONGUE_LOG", value_name = "LEVEL")]
    log: Option<String>,
    /// text or json [default: text]
    #[arg(long, env = "DIALTONGUE_LOG_FORMAT", value_name = "FORMAT")]
    log_format: Option<String>,
}

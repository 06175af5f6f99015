//! The server's settings: from flags, then `DIALTONGUE_*` variables, then the file, then defaults.

mod check;
mod flags;
mod values;

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use config::{Config, File, FileFormat};
use dialtongue_core::speaker::Profiles;
use dialtongue_core::{Language, Model};
use serde::Deserialize;
use tracing::level_filters::LevelFilter;

pub use self::flags::Flags;
pub use self::values::{LogFormat, LogLevel, Network, Parsed, Ports, RouteFor, SigningKey, WebUrl};
use crate::calls::Happening;
use crate::options::Options;

/// It has no `Debug`, since it holds secrets.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub model: PathBuf,
    pub models: Vec<PathBuf>,
    pub listen: String,
    pub http_listen: Option<String>,
    pub audiosocket_listen: Option<String>,
    pub rtp_listen: Option<String>,
    pub public_url: Option<Parsed<WebUrl>>,

    api_key: Option<String>,
    pub keys: Vec<Key>,
    pub twilio_auth_token: Option<String>,
    pub allow: Option<Vec<Parsed<Network>>>,
    gateway_key: Option<String>,
    pub allow_unauthenticated: bool,
    pub tls_cert: Option<PathBuf>,
    pub tls_key: Option<PathBuf>,
    pub tls_client_ca: Option<PathBuf>,

    pub defaults: Options,
    pub fallback: String,
    pub routes: BTreeMap<Parsed<RouteFor>, Parsed<WebUrl>>,
    pub webhooks: Vec<Webhook>,
    pub keep_seconds: NonZeroU32,
    pub hand_back_seconds: f64,
    pub rtp_ports: Option<Parsed<Ports>>,
    pub rtp_idle_seconds: NonZeroU32,
    pub redis_url: Option<String>,
    pub speaker_model: Option<PathBuf>,
    pub speaker_profiles: Option<PathBuf>,

    pub workers: NonZeroUsize,
    pub max_calls: NonZeroUsize,
    pub max_upload_mib: NonZeroU32,
    pub max_frame_kib: NonZeroU32,
    pub max_audio_seconds: NonZeroU32,
    pub max_call_seconds: NonZeroU32,
    pub idle_seconds: NonZeroU32,
    pub grace_seconds: u32,
    pub log: Parsed<LogLevel>,
    pub log_format: Parsed<LogFormat>,
}

/// Keys of one name share their calls, profiles and count of open calls.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Key {
    pub name: String,
    pub secret: String,
    pub max_calls: Option<NonZeroUsize>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Webhook {
    pub url: Parsed<WebUrl>,
    pub secret: Parsed<SigningKey>,
    pub events: Option<Vec<Happening>>,
    /// Only this key's calls.
    pub key: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        let count = |count| NonZeroU32::new(count).expect("it is not zero");
        Self {
            model: Model::DEFAULT.into(),
            models: Vec::new(),
            listen: "127.0.0.1:50051".into(),
            http_listen: None,
            audiosocket_listen: None,
            rtp_listen: None,
            public_url: None,
            api_key: None,
            keys: Vec::new(),
            twilio_auth_token: None,
            allow: None,
            gateway_key: None,
            allow_unauthenticated: false,
            tls_cert: None,
            tls_key: None,
            tls_client_ca: None,
            defaults: Options::default(),
            fallback: "und".into(),
            routes: BTreeMap::new(),
            webhooks: Vec::new(),
            keep_seconds: count(600),
            hand_back_seconds: 10.0,
            rtp_ports: None,
            rtp_idle_seconds: count(10),
            redis_url: None,
            speaker_model: None,
            speaker_profiles: None,
            workers: std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            max_calls: const { NonZeroUsize::new(10_000).unwrap() },
            max_upload_mib: count(1_024),
            max_frame_kib: count(1_024),
            max_audio_seconds: count(86_400),
            max_call_seconds: count(86_400),
            idle_seconds: count(300),
            grace_seconds: 10,
            log: Parsed(LogLevel(LevelFilter::INFO)),
            log_format: Parsed(LogFormat::Text),
        }
    }
}

impl Settings {
    pub fn gather(flags: &Flags) -> Result<Self> {
        let mut layers = Config::builder();
        if let Some(path) = &flags.config {
            let text = dialtongue_core::read_text(path)?;
            layers = layers.add_source(File::from_str(&text, FileFormat::Toml));
        }
        let mut given = serde_json::to_value(flags)?;
        given.as_object_mut().context("flags are named")?.retain(|_, value| !value.is_null());
        let merged = layers.add_source(Config::try_from(&given)?).build().and_then(Config::try_deserialize);
        let file = flags.config.as_ref().map_or("settings".into(), |path| path.display().to_string());
        let mut settings: Self = merged.map_err(|error| anyhow!("{file}: {}", explain(&error.to_string())))?;

        let name = Profiles::DEFAULT_TENANT.to_owned();
        settings.keys.extend(settings.api_key.take().map(|secret| Key { name, secret, max_calls: None }));
        ensure!(!settings.model.as_os_str().is_empty(), "model is empty; name one, or leave it out");
        settings.place_paths(flags);
        settings.check().map(|()| settings)
    }

    /// A path in the file is beside the file, wherever the server is started.
    fn place_paths(&mut self, flags: &Flags) {
        let beside = flags.config.as_deref().and_then(Path::parent).unwrap_or("".as_ref());
        let model = flags.model.is_none().then_some(&mut self.model);
        let models = self.models.iter_mut().filter(|_| flags.models.is_none());
        let others = [
            self.speaker_model.as_mut().filter(|_| flags.speaker_model.is_none()),
            self.speaker_profiles.as_mut().filter(|_| flags.speaker_profiles.is_none()),
            self.tls_cert.as_mut(),
            self.tls_key.as_mut(),
            self.tls_client_ca.as_mut(),
        ];
        let folders = models.chain(model).filter(|model| Model::built_in(model).is_none());
        folders.chain(others.into_iter().flatten()).for_each(|path| *path = beside.join(&path));
    }

    /// Whose the calls are that come with no key: AudioSocket's, RTP's and Twilio's.
    pub fn gateway_tenant(&self) -> &str {
        let only_key = self.keys.first().map(|key| key.name.as_str());
        self.gateway_key.as_deref().or(only_key).unwrap_or(Profiles::DEFAULT_TENANT)
    }

    pub fn routes_by_language(&self) -> impl Iterator<Item = (&Language, &Parsed<WebUrl>)> {
        self.routes.iter().filter_map(|(key, url)| match &key.0 {
            RouteFor::Language(language) => Some((language, url)),
            RouteFor::Default => None,
        })
    }

    pub fn max_upload_bytes(&self) -> usize {
        (self.max_upload_mib.get() as usize).saturating_mul(1 << 20)
    }
}

pub fn duration(seconds: NonZeroU32) -> Duration {
    Duration::from_secs(seconds.get().into())
}

/// Leaves out the line that a syntax error quotes, which may hold a secret, and names two usual slips.
fn explain(error: &str) -> String {
    let is_quote =
        |line: &&str| line.trim_start_matches(|letter: char| letter == ' ' || letter.is_numeric()).starts_with('|');
    Vec::from_iter(error.lines().filter(|line| !is_quote(line) && !line.is_empty())).join(": ")
        + match error {
            _ if error.contains("map, expected a sequence") => "; write its heading in double brackets",
            _ if error.contains("`routes") => "; any other setting belongs above [routes]",
            _ => "",
        }
}

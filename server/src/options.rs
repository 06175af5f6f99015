//! A call's options as text, which is how URLs, gateways' parameters and the settings carry them.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;
use std::str::FromStr;

use dialtongue_core::{CallOptions, Encoding, Mode, RawFormat, SessionOptions};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::failure::{Kind, Result};

/// Those that say how a call is judged, and so may have defaults.
const JUDGING: [&str; 10] = [
    "model",
    "languages",
    "mode",
    "groups",
    "priors",
    "threshold",
    "channel",
    "skip_seconds",
    "max_seconds",
    "give_up_seconds",
];
const FORMAT: [&str; 3] = ["encoding", "rate", "channels"];
const OF_ONE_CALL: [&str; 4] = ["call_id", "hand_back_seconds", "name", "raw_scores"];
const LONGEST_VALUE_BYTES: usize = 4_096;

#[derive(Clone, Default, Serialize)]
pub struct Options(BTreeMap<String, String>);

impl<'de> Deserialize<'de> for Options {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(BTreeMap::<String, Value>::deserialize(deserializer)?
            .iter()
            .map(|(name, value)| (name, text_of(value)))
            .collect())
    }
}

impl<N: AsRef<str>, V: AsRef<str>> FromIterator<(N, V)> for Options {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let tidy = |(name, value): (N, V)| {
            let name = match name.as_ref().trim().to_ascii_lowercase().replace('-', "_") {
                name if name == "sample_rate" || name == "sample_rate_hz" => "rate".into(),
                name => name,
            };
            (name, value.as_ref().trim().to_owned())
        };
        // A dialplan gives an empty value for a variable that is not set.
        Self(pairs.into_iter().map(tidy).filter(|(_, value)| !value.is_empty()).collect())
    }
}

fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => Vec::from_iter(items.iter().map(text_of)).join(","),
        Value::Object(map) => {
            Vec::from_iter(map.iter().map(|(name, value)| format!("{name}={}", text_of(value)))).join(",")
        }
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

fn names() -> impl Iterator<Item = &'static str> + Clone {
    JUDGING.into_iter().chain(FORMAT).chain(OF_ONE_CALL)
}

impl Options {
    /// From a URL's query or a form. The key in `token` is left out.
    pub fn from_form(form: &[u8]) -> Self {
        let mut options = Self::from_iter(form_urlencoded::parse(form));
        options.take("token");
        options
    }

    /// From a gateway's parameters, which hold other programs' too.
    pub fn among(parameters: &Value) -> Self {
        let mut options = match parameters {
            // Telnyx lists them.
            Value::Array(pairs) => pairs.iter().map(|pair| (text_of(&pair["name"]), text_of(&pair["value"]))).collect(),
            other => Self::deserialize(other).unwrap_or_default(),
        };
        options.0.retain(|name, _| names().any(|known| known == name));
        options
    }

    /// With any that only `lesser` has.
    pub fn over(mut self, lesser: &Self) -> Self {
        let mut lesser = lesser.clone();
        // These would not suit other candidates, or another mode.
        if self.0.contains_key("languages") {
            lesser.take("priors");
        }
        if !self.may_route() {
            lesser.take("give_up_seconds");
        }
        lesser.0.append(&mut self.0);
        lesser
    }

    /// Whether no other mode than `route` is named.
    pub fn may_route(&self) -> bool {
        !matches!(self.get("mode"), Ok(Some(Mode::Track | Mode::Sample)))
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn take(&mut self, name: &str) -> Option<String> {
        self.0.remove(name)
    }

    pub fn get<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        self.text(name).map(|text| parse(name, text)).transpose()
    }

    /// Asterisk gives commas a meaning of its own, and a URL turns `+` into a space.
    fn list<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Vec<T>> {
        let text = self.text(name).unwrap_or_default();
        let items = text.split(|letter| ",;|".contains(letter) || (letter == ' ' && name == "languages"));
        let plain = |item: &str| {
            if name == "groups" {
                Vec::from_iter(item.replace('+', " ").split_whitespace()).join("+")
            } else {
                item.into()
            }
        };
        items.map(str::trim).filter(|item| !item.is_empty()).map(|item| parse(name, &plain(item))).collect()
    }

    pub fn allow_only<'a>(&self, known: impl IntoIterator<Item = &'a str> + Clone) -> Result<()> {
        for (name, value) in &self.0 {
            if !known.clone().into_iter().any(|known| known == name) {
                let known = Vec::from_iter(known).join(", ");
                return Err(Kind::Invalid.because(format!("unknown option \"{name:.40}\"; there are {known}")));
            }
            if value.len() > LONGEST_VALUE_BYTES {
                return Err(Kind::Invalid.because(format!("{name} is longer than {LONGEST_VALUE_BYTES} bytes")));
            }
        }
        Ok(())
    }

    pub fn check_as_defaults(&self) -> Result<()> {
        self.allow_only(JUDGING.into_iter().chain(["rate"]))?;
        self.get::<u32>("rate")?;
        self.call_options(Mode::Route).map(drop)
    }

    pub fn call_options(&self, default_mode: Mode) -> Result<CallOptions> {
        self.allow_only(names())?;
        self.get("hand_back_seconds")?.map(check_hand_back).transpose()?;
        let session = SessionOptions {
            mode: self.get("mode")?.unwrap_or(default_mode),
            languages: self.list("languages")?,
            groups: self.list("groups")?,
            priors: self.list("priors")?,
            threshold: self.get("threshold")?,
            skip_seconds: self.get("skip_seconds")?.unwrap_or_default(),
            give_up_seconds: self.get("give_up_seconds")?,
            raw_scores: self.get("raw_scores")?.unwrap_or_default(),
            ..SessionOptions::default()
        };
        let (max_seconds, channels) = (self.get("max_seconds")?, self.get("channel")?.unwrap_or_default());
        Ok(CallOptions { session, max_seconds, channels, keep_open: false })
    }

    /// `None` if the audio's own header is to say what it is.
    pub fn raw_format(&self, default: Option<Encoding>) -> Result<Option<RawFormat>> {
        match self.get("encoding")?.or(default) {
            Some(encoding) => Ok(Some(RawFormat::new(encoding, self.get("rate")?, self.get("channels")?)?)),
            None => Ok(self.text("name").and_then(|name| RawFormat::from_extension(Path::new(name)))),
        }
    }
}

pub fn check_hand_back(seconds: f64) -> Result<()> {
    (0.0..1e9)
        .contains(&seconds)
        .then_some(())
        .ok_or_else(|| Kind::Invalid.because("hand_back_seconds must be zero or more"))
}

fn parse<T: FromStr<Err: Display>>(name: &str, text: &str) -> Result<T> {
    text.parse().map_err(|error| Kind::Invalid.because(format!("{name} = \"{text:.40}\": {error}")))
}

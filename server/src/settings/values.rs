//! Settings that are written as text, and checked as they are read.

use std::fmt::Display;
use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};
use base64::prelude::*;
use dialtongue_core::Language;
use ipnet::IpNet;
use reqwest::Url;
use ring::hmac;
use serde::{Deserialize, Deserializer, de};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Parsed<T>(pub T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.trim().parse().map(Self).map_err(de::Error::custom)
    }
}

pub struct LogLevel(pub tracing::level_filters::LevelFilter);

impl FromStr for LogLevel {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.parse().map(Self).with_context(|| format!("{text:?} is not off, error, warn, info, debug or trace"))
    }
}

pub enum LogFormat {
    Text,
    Json,
}

impl FromStr for LogFormat {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "text" => Ok(Self::Text),
            "json" => Ok(Self::Json),
            _ => bail!("{text:?} is neither text nor json"),
        }
    }
}

#[derive(Clone)]
pub struct Network(pub IpNet);

impl FromStr for Network {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let network = text.parse::<IpAddr>().map(IpNet::from).or_else(|_| text.parse());
        network.map(Self).with_context(|| format!("{text:?} is not like 10.0.0.5 or 10.0.0.0/24"))
    }
}

pub struct Ports(pub RangeInclusive<u16>);

impl FromStr for Ports {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let ends = text.split_once('-').and_then(|(a, b)| a.trim().parse().ok().zip(b.trim().parse().ok()));
        let ports = ends.map(|(first, last)| first..=last).filter(|ports| !ports.is_empty() && *ports.start() > 0);
        ports.map(Self).with_context(|| format!("{text:?} is not a range like 40000-40999"))
    }
}

/// Its errors do not quote it, since it may hold a password.
#[derive(Clone)]
pub struct WebUrl(pub Url);

impl FromStr for WebUrl {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        url.map(Self).context("it is not a URL that starts with http:// or https://")
    }
}

/// A secret in the form of Standard Webhooks.
#[derive(Clone)]
pub struct SigningKey(pub hmac::Key);

impl FromStr for SigningKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let bytes = BASE64_STANDARD.decode(text.strip_prefix("whsec_").unwrap_or(text)).unwrap_or_default();
        ensure!(
            bytes.len() >= 24,
            "it is not whsec_ and 24 bytes or more in base64; `openssl rand -base64 32` makes them"
        );
        Ok(Self(hmac::Key::new(hmac::HMAC_SHA256, &bytes)))
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum RouteFor {
    Language(Language),
    Default,
}

impl FromStr for RouteFor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(if text.eq_ignore_ascii_case("default") { Self::Default } else { Self::Language(text.parse()?) })
    }
}

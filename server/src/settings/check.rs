//! What must hold between settings, above all that nothing is open to strangers by accident.

use std::collections::HashSet;
use std::net::{SocketAddr, ToSocketAddrs};

use anyhow::{Context, Result, bail, ensure};
use redis::IntoConnectionInfo;

use super::{Parsed, RouteFor, Settings};
use crate::calls::Happening;
use crate::options::check_hand_back;

const SHORTEST_SECRET: usize = 16;

impl Settings {
    pub(super) fn check(&self) -> Result<()> {
        self.check_keys()?;
        self.check_listeners()?;
        ensure!(self.tls_cert.is_some() == self.tls_key.is_some(), "tls_cert and tls_key go together");
        ensure!(self.tls_cert.is_some() || self.tls_client_ca.is_none(), "tls_client_ca needs tls_cert and tls_key");
        ensure!(
            self.twilio_auth_token.is_none() || self.public_url.is_some(),
            "twilio_auth_token needs public_url, since that is what Twilio signs"
        );
        let has_shelf = self.speaker_profiles.is_some() || self.redis_url.is_some();
        ensure!(
            if self.speaker_model.is_some() { has_shelf } else { self.speaker_profiles.is_none() },
            "speaker_model and speaker_profiles go together, unless redis_url takes the place of speaker_profiles"
        );
        if let Some(url) = &self.redis_url {
            ensure!(url.as_str().into_connection_info().is_ok(), "redis_url is not like redis://127.0.0.1:6379");
        }
        ensure!(
            self.routes.is_empty() || self.routes.contains_key(&Parsed(RouteFor::Default)),
            "routes needs a default, for calls in any other language or none"
        );
        check_hand_back(self.hand_back_seconds)?;
        ensure!(!self.fallback.trim().is_empty(), "fallback is empty; give a tag such as en or und");
        let mut events = self.webhooks.iter().flat_map(|webhook| webhook.events.iter().flatten());
        ensure!(events.all(|event| *event != Happening::Updated), "call.updated is not sent to webhooks");
        self.defaults.check_as_defaults().context("defaults")
    }

    fn check_keys(&self) -> Result<()> {
        let mut secrets = HashSet::new();
        for key in &self.keys {
            let name = &key.name;
            ensure!(!name.trim().is_empty(), "a key has an empty name");
            ensure!(
                key.secret.len() >= SHORTEST_SECRET && key.secret.bytes().all(|byte| byte.is_ascii_graphic()),
                "the secret of the key {name:?} must be {SHORTEST_SECRET} or more ASCII characters, with no spaces; \
                 `openssl rand -hex 24` makes one"
            );
            ensure!(secrets.insert(&key.secret), "the key {name:?} has the same secret as another");
        }
        ensure!(self.twilio_auth_token.as_ref().is_none_or(|token| !token.is_empty()), "twilio_auth_token is empty");

        let names: HashSet<_> = self.keys.iter().map(|key| &key.name).collect();
        for name in self.webhooks.iter().filter_map(|webhook| webhook.key.as_ref()).chain(&self.gateway_key) {
            ensure!(names.contains(name), "no key is named {name:?}");
        }
        let has_keyless =
            self.audiosocket_listen.is_some() || self.rtp_listen.is_some() || self.twilio_auth_token.is_some();
        ensure!(
            names.len() < 2 || !has_keyless || self.gateway_key.is_some(),
            "AudioSocket, RTP and Twilio carry no key; set gateway_key to the name of the one that owns their calls"
        );
        Ok(())
    }

    fn check_listeners(&self) -> Result<()> {
        let has_keys = !self.keys.is_empty() || self.tls_client_ca.is_some();
        let http_is_guarded = has_keys || self.twilio_auth_token.is_some();
        let (by_key, by_address) = ("set api_key, keys or tls_client_ca", "list the gateways' addresses in allow");
        let mut taken: Vec<(&str, SocketAddr)> = Vec::new();
        for (name, address, is_guarded, remedy) in [
            ("listen", Some(&self.listen), has_keys, by_key),
            ("http_listen", self.http_listen.as_ref(), http_is_guarded, by_key),
            ("audiosocket_listen", self.audiosocket_listen.as_ref(), self.allow.is_some(), by_address),
            ("rtp_listen", self.rtp_listen.as_ref(), self.allow.is_some(), by_address),
        ] {
            let Some(address) = address else { continue };
            let resolved = (address.to_socket_addrs().ok().map(Vec::from_iter))
                .with_context(|| format!("{name} = {address:?} is not an address like 127.0.0.1:50051"))?;
            ensure!(
                is_guarded || self.allow_unauthenticated || resolved.iter().all(|address| address.ip().is_loopback()),
                "anyone who can reach {name} = {address:?} could use this server; {remedy}, or set allow_unauthenticated"
            );
            // RTP's port is a UDP one.
            for own in resolved.into_iter().filter(|own| own.port() != 0 && name != "rtp_listen") {
                if let Some((other, _)) = taken.iter().find(|&&(other, theirs)| other != name && overlap(own, theirs)) {
                    bail!("{other} and {name} both have the port {}", own.port());
                }
                taken.push((name, own));
            }
        }
        ensure!(
            self.public_url.is_none() || http_is_guarded || self.allow_unauthenticated,
            "anyone who can reach public_url could use this server; {by_key}, or set allow_unauthenticated"
        );
        Ok(())
    }
}

fn overlap(one: SocketAddr, other: SocketAddr) -> bool {
    let is_any = one.ip().is_unspecified() || other.ip().is_unspecified();
    one == other || (is_any && one.port() == other.port() && one.is_ipv4() == other.is_ipv4())
}

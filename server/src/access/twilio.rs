//! Twilio's signature: HMAC-SHA1 over the URL that it called, and then its form's fields in order.

use std::time::Duration;

use axum::body::to_bytes;
use axum::extract::Request;
use base64::prelude::*;
use reqwest::Url;
use ring::hmac;

use crate::failure::{Kind, Result};

const HEADER: &str = "x-twilio-signature";
/// A signature never expires, so it opens no more than Twilio needs.
const PATHS: [&str; 2] = ["/v1/twilio", "/v1/route/twiml"];
const LARGEST_FORM_BYTES: usize = 64 * 1024;
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Twilio {
    key: hmac::Key,
    /// Twilio signs some kinds of request with the URL's port, and others without.
    bases: [String; 2],
}

impl Twilio {
    pub fn new(auth_token: &str, public_url: &Url) -> Self {
        let (scheme, host) = (public_url.scheme(), public_url.host_str().unwrap_or_default());
        let (port, path) = (public_url.port_or_known_default().unwrap_or(0), public_url.path().trim_end_matches('/'));
        Self {
            key: hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, auth_token.as_bytes()),
            bases: [format!("{scheme}://{host}{path}"), format!("{scheme}://{host}:{port}{path}")],
        }
    }

    pub fn has_signed(request: &Request) -> bool {
        request.headers().contains_key(HEADER) && PATHS.contains(&request.uri().path().trim_end_matches('/'))
    }

    pub async fn verify(&self, request: &mut Request) -> Result<()> {
        let form =
            tokio::time::timeout(PATIENCE, to_bytes(std::mem::take(request.body_mut()), LARGEST_FORM_BYTES)).await;
        let form =
            form.ok().and_then(Result::ok).ok_or_else(|| Kind::Invalid.because("the form is too large or slow"))?;
        *request.body_mut() = form.clone().into();
        let mut fields = Vec::from_iter(form_urlencoded::parse(&form));
        fields.sort();
        fields.dedup();
        let fields = String::from_iter(fields.into_iter().flat_map(<[_; 2]>::from));

        let signature = BASE64_STANDARD.decode(&request.headers()[HEADER]).unwrap_or_default();
        let (path, is_socket) = (request.uri().path().trim_end_matches('/'), request.headers().contains_key("upgrade"));
        let query = request.uri().query().map(|query| format!("?{query}")).unwrap_or_default();
        let is_signed = |base: &String| {
            let base = if is_socket { base.replacen("http", "ws", 1) } else { base.clone() };
            let texts = ["", "/"].map(|slash| format!("{base}{path}{slash}{query}{fields}"));
            texts.iter().any(|text| hmac::verify(&self.key, text.as_bytes(), &signature).is_ok())
        };
        if self.bases.iter().any(is_signed) {
            return Ok(());
        }
        Err(Kind::Unauthenticated.because("Twilio's signature is wrong; check twilio_auth_token and public_url"))
    }
}

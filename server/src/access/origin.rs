//! Keeps other sites' pages from using the server through a visitor's browser.

use std::net::IpAddr;

use axum::extract::Request;
use reqwest::Url;

use crate::failure::{Kind, Result};

/// With `is_for_this_machine`, a site that points its own name at loopback is kept out too.
pub fn check(request: &Request, public_url: Option<&Url>, is_for_this_machine: bool) -> Result<()> {
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or("?"));
    let host = header("host").or(request.uri().authority().map(|authority| authority.as_str()));
    let own = host.and_then(|host| Url::parse(&format!("http://{host}")).ok());
    if is_for_this_machine && host.is_some() && !own.as_ref().is_some_and(is_loopback) {
        return Err(
            Kind::Forbidden.because("without API keys, the server answers only to localhost or a loopback address; set api_key or allow_unauthenticated")
        );
    }

    let is_browser = header("user-agent").is_some_and(|agent| agent.starts_with("Mozilla"));
    let is_own = |origin: &str| {
        let name = origin.split_once("://").map_or(origin, |(_, name)| name);
        // FreeSWITCH's and jambonz's library gives the server's own name, without its port.
        let is_gateway = !is_browser && own.as_ref().is_some_and(|own| own.host_str() == Some(name));
        is_gateway || host == Some(name) || public_url.is_some_and(|url| url.origin().ascii_serialization() == origin)
    };
    let is_elsewhere = matches!(header("sec-fetch-site"), Some("cross-site" | "same-site"));
    if is_elsewhere || !header("origin").is_none_or(is_own) {
        return Err(Kind::Forbidden.because("pages from another origin may not use this server"));
    }
    Ok(())
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

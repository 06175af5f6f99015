//! `/v1/route/{markup}`: for gateways that cannot branch on a tag, a redirect in their own markup.

use axum::extract::{Path, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use dialtongue_core::Language;
use serde_json::json;

use super::calls::tag;
use super::{Form, Shared};
use crate::access::Caller;
use crate::failure::{Kind, Result};
use crate::options::Options;
use crate::settings::{Parsed, RouteFor, Settings, WebUrl};

/// The caller hears nothing meanwhile, and Twilio gives up after 15 s.
const USUAL_WAIT_SECONDS: f64 = 8.0;
/// The options take every name in lower case.
const ID_FIELDS: [&str; 3] = ["call_id", "callsid", "call_sid"];

pub async fn redirect(
    State(server): Shared,
    Extension(caller): Extension<Caller>,
    Path(markup): Path<String>,
    form: Form,
) -> Result<Response> {
    let write: fn(&str) -> Response = match markup.as_str() {
        "twiml" | "texml" => xml,
        "jambonz" => |url| Json(json!([{ "verb": "redirect", "actionHook": url }])).into_response(),
        _ => return Err(Kind::Missing.because("the markups are twiml, texml and jambonz")),
    };
    let default = server.settings.routes.get(&Parsed(RouteFor::Default));
    let default = default.ok_or_else(|| Kind::Missing.because("the server's settings have no routes"))?;

    // A gateway adds its own fields to the URL or the body, and jambonz's `call_id` is SIP's.
    let (fields, is_from_jambonz) = (form.fields(), form.options.text("call_sid").is_some());
    let in_url = ID_FIELDS[usize::from(is_from_jambonz)..].iter().find_map(|name| form.options.text(name));
    let call_id = in_url.or_else(|| ID_FIELDS[1..].iter().find_map(|name| fields.text(name))).unwrap_or_default();
    let own = ["wait", "channel", "fallback"].into_iter().filter_map(|name| Some((name, form.options.text(name)?)));
    let options = Options::from_iter(own);
    let (tag, _) = tag(&server, &caller, call_id, &options, USUAL_WAIT_SECONDS).await;
    Ok(write(route_for(&server.settings, &tag).unwrap_or(default).0.0.as_str()))
}

fn route_for<'a>(settings: &'a Settings, tag: &str) -> Option<&'a Parsed<WebUrl>> {
    let (languages, urls): (Vec<_>, Vec<_>) =
        settings.routes_by_language().map(|(tag, url)| (tag.clone(), url)).unzip();
    tag.parse::<Language>().ok()?.nearest_in(&languages).first().map(|&index| urls[index])
}

fn xml(url: &str) -> Response {
    let markup = maud::html! { Response { Redirect method="POST" { (url) } } };
    let text = format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{}\n", markup.into_string());
    ([(header::CONTENT_TYPE, "text/xml")], text).into_response()
}

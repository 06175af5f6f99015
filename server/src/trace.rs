//! W3C trace context: a caller's trace is named in the log, and carried on to webhooks.

use axum::http::HeaderMap;
use uuid::Uuid;

#[derive(Clone)]
pub struct Trace {
    pub id: String,
    flags: String,
    state: Option<String>,
}

impl Trace {
    /// A header that is not valid is ignored, as the standard asks.
    pub fn of(headers: &HeaderMap) -> Option<Self> {
        let parts = Vec::from_iter(headers.get("traceparent")?.to_str().ok()?.split('-'));
        let [version, id, parent, flags] = *parts.first_chunk()?;
        let is_hex = |(part, digits): (&str, usize)| {
            part.len() == digits && part.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
        };
        let is_valid = [(version, 2), (id, 32), (parent, 16), (flags, 2)].into_iter().all(is_hex)
            && [id, parent].iter().all(|part| part.bytes().any(|digit| digit != b'0'))
            && version != "ff"
            && (version != "00" || parts.len() == 4);
        let state = headers.get("tracestate").and_then(|state| state.to_str().ok()).filter(|state| state.len() <= 512);
        is_valid.then(|| Self { id: id.into(), flags: flags.into(), state: state.map(Into::into) })
    }

    /// For a request that the server makes within this trace.
    pub fn headers(&self) -> impl Iterator<Item = (&'static str, String)> {
        let parent = format!("00-{}-{:016x}-{}", self.id, Uuid::new_v4().as_u64_pair().0, self.flags);
        [("traceparent", parent)].into_iter().chain(self.state.clone().map(|state| ("tracestate", state)))
    }
}

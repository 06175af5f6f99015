//! Gateways that stream over a WebSocket. They differ in how a call starts, and in what wraps its audio.

mod media_stream;
mod openings;

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use axum::extract::{RawQuery, State, WebSocketUpgrade};
use axum::response::Response;
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use tokio::sync::mpsc;
use tokio::time::timeout;

use self::media_stream::MediaStream;
use self::openings::{Start, Starter};
use super::{Arrival, LiveCall, count_bad_frame};
use crate::access::Caller;
use crate::calls::Notice;
use crate::failure::{Failure, Kind};
use crate::options::Options;
use crate::server::Server;

/// The library clears this much for every read, and its usual 128 KiB would be most of a call's cost.
const READ_BUFFER_BYTES: usize = 4_096;
const FAREWELL: Duration = Duration::from_secs(2);

pub struct Dialect {
    pub path: &'static str,
    via: &'static str,
    start: Starter,
    /// Whether it takes events on the socket, and if so whether updates are among them.
    notices: Option<bool>,
}

pub static DIALECTS: [Dialect; 6] = [
    Dialect { path: "/v1/stream", via: "websocket", start: openings::plain, notices: Some(true) },
    Dialect { path: "/v1/twilio", via: "twilio", start: media_stream::start, notices: None },
    Dialect { path: "/v1/telnyx", via: "telnyx", start: media_stream::start, notices: None },
    Dialect { path: "/v1/jambonz", via: "jambonz", start: openings::jambonz, notices: None },
    Dialect { path: "/v1/freeswitch", via: "freeswitch", start: openings::freeswitch, notices: Some(false) },
    // Asterisk reads any text as a command.
    Dialect { path: "/v1/asterisk", via: "asterisk", start: openings::asterisk, notices: None },
];

pub async fn upgrade(
    dialect: &'static Dialect,
    State(server): State<Arc<Server>>,
    Extension(caller): Extension<Caller>,
    RawQuery(query): RawQuery,
    socket: WebSocketUpgrade,
) -> Response {
    let options = Options::from_form(query.unwrap_or_default().as_bytes());
    let largest = (server.settings.max_frame_kib.get() as usize).saturating_mul(1_024);
    let offered = Vec::from_iter(socket.requested_protocols().filter_map(|name| name.to_str().ok()).map(String::from));
    (socket.protocols(offered).max_message_size(largest).max_frame_size(largest).read_buffer_size(READ_BUFFER_BYTES))
        .on_upgrade(move |socket| {
            server.life.errands.clone().track_future(converse(dialect, server, caller, options, socket))
        })
}

async fn converse(dialect: &Dialect, server: Arc<Server>, caller: Caller, in_url: Options, socket: WebSocket) {
    let (mut replies, mut messages) = socket.split();
    let opening = server.patience().wait(first_word(dialect, &in_url, &mut messages)).await;
    if let Ok(Some((Start { call_id, options, format, tracks, mut media }, first))) = opening {
        let (via, call_id, notices) = (dialect.via, call_id.as_deref(), dialect.notices);
        let mut call =
            LiveCall::open(&server, Arrival { caller: &caller, via, call_id, options, format, tracks, notices });
        let (notices, hand_back) = (call.notices.take(), call.hand_back(0.0));
        // The socket is read whether or not the other end takes what is sent to it.
        let listening = async {
            let failure = tokio::select! {
                failure = listen(&server, via, Some(first), &mut messages, &mut media, &mut call) => failure,
                () = hand_back => None,
                failure = server.cut_off() => Some(failure),
            };
            media.iter_mut().for_each(|media| media.flush(&mut call));
            failure.inspect(|failure| call.shed(failure));
            drop(call);
        };
        tokio::join!(listening, tell(&server, notices, &mut replies));
    }
    let farewell = async {
        replies.send(Message::Close(Some(CloseFrame { code: close_code::NORMAL, reason: "".into() }))).await.ok();
        while let Some(Ok(_)) = messages.next().await {}
    };
    let _ = timeout(FAREWELL, farewell).await;
}

/// Reads until the call has started, and gives the message that started it too.
async fn first_word(
    dialect: &Dialect,
    in_url: &Options,
    messages: &mut SplitStream<WebSocket>,
) -> Option<(Start, Message)> {
    loop {
        let message = messages.next().await?.ok()?;
        let text = match &message {
            Message::Text(text) => Some(text.as_str()),
            Message::Binary(_) => None,
            _ => continue,
        };
        if let Some(start) = (dialect.start)(text, in_url) {
            return Some((start, message));
        }
    }
}

/// Reads until the audio ends, and gives the failure if that was not the sender's choice.
async fn listen(
    server: &Server,
    via: &str,
    mut first: Option<Message>,
    messages: &mut SplitStream<WebSocket>,
    media: &mut Option<MediaStream>,
    call: &mut LiveCall,
) -> Option<Failure> {
    let mut patience = server.patience();
    loop {
        let message = match first.take() {
            Some(first) => Ok(first),
            None => patience.read(call.is_listening(), messages.next()).await.ok()??,
        };
        match (message, media.as_mut()) {
            (Ok(Message::Text(text)), Some(media)) => match media.read(&text, call) {
                Some(ControlFlow::Continue(())) => {}
                Some(ControlFlow::Break(())) => return None,
                None => count_bad_frame(via),
            },
            (Ok(Message::Binary(_)), Some(_)) => count_bad_frame(via),
            (Ok(Message::Binary(audio)), None) => call.feed(0, None, &audio),
            (Ok(Message::Text(text)), None) if openings::is_stop(&text) => return None,
            (Ok(Message::Close(_)), _) => return None,
            (Ok(_), _) => {}
            (Err(error), _) => {
                let is_too_large = matches!(error.into_inner().downcast_ref(), Some(tungstenite::Error::Capacity(_)));
                let limit = server.settings.max_frame_kib;
                return is_too_large
                    .then(|| Kind::TooLarge.because(format!("a message is over max_frame_kib, {limit}")));
            }
        }
        call.keep_pace().await;
    }
}

async fn tell(
    server: &Server,
    notices: Option<mpsc::Receiver<Arc<Notice>>>,
    replies: &mut SplitSink<WebSocket, Message>,
) {
    let (Some(mut notices), mut patience) = (notices, server.patience()) else { return };
    while let Some(notice) = notices.recv().await {
        let text = serde_json::to_string(&notice).expect("a notice is plain data");
        if !matches!(patience.wait(replies.send(text.into())).await, Ok(Ok(()))) {
            return;
        }
    }
}

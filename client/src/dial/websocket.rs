//! A call as each WebSocket gateway sends it.

use std::pin::pin;

use anyhow::{Result, bail};
use base64::prelude::*;
use futures_util::{SinkExt, StreamExt};
use reqwest::Url;
use ring::hmac;
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{ClientRequestBuilder, Error, Message};
use tokio_tungstenite::{Connector, connect_async_tls_with_config};

use super::{Dialling, Playing, Via, Web, within};

pub async fn play(web: &Web, dialling: &Dialling, call_id: &str, playing: Playing) -> Result<()> {
    let (via, request) = (dialling.via, request(web, dialling, call_id)?);
    let config = WebSocketConfig::default().read_buffer_size(4_096);
    let connect = async {
        match connect_async_tls_with_config(request, Some(config), true, Some(Connector::Rustls(web.tls.clone()))).await
        {
            Err(Error::Http(response)) if response.headers().contains_key("grpc-status") => {
                bail!("that is the server's gRPC address; --http takes its http_listen")
            }
            Err(Error::Http(response)) => {
                bail!(
                    "{} {}",
                    response.status(),
                    String::from_utf8_lossy(response.body().as_deref().unwrap_or_default())
                )
            }
            connected => Ok(connected?.0),
        }
    };
    let (mut socket, replies) = within("cannot open the WebSocket", connect).await?.split();
    let send = async {
        for text in opening(via, call_id, Value::from_iter(dialling.options())) {
            socket.send(text.into()).await?;
        }
        let is_linear = matches!(via, Via::Jambonz | Via::Freeswitch);
        let mut frames = pin!(if is_linear { playing.linear().left_stream() } else { playing.mulaw().right_stream() });
        while let Some((index, frame)) = frames.next().await {
            socket
                .send(if matches!(via, Via::Twilio | Via::Telnyx) {
                    media(index, &frame)
                } else {
                    Message::Binary(frame)
                })
                .await?;
        }
        if matches!(via, Via::Twilio | Via::Telnyx) {
            socket.send(json!({ "event": "stop" }).to_string().into()).await?;
        }
        socket.close().await
    };
    let mut closed = pin!(replies.take_while(|reply| std::future::ready(reply.is_ok())).count());
    tokio::select! {
        sent = send => sent?,
        _ = &mut closed => return Ok(()),
    }
    within("the server did not close the WebSocket", async { Ok(closed.await) }).await.map(drop)
}

fn request(web: &Web, dialling: &Dialling, call_id: &str) -> Result<ClientRequestBuilder> {
    let with = |more: [(&'static str, &str); 2]| {
        [dialling.options(), more.map(|(name, value)| (name, value.into())).into()].concat()
    };
    let (path, query, protocol) = match dialling.via {
        Via::Websocket => ("stream", with([("call_id", call_id), ("encoding", "mulaw")]), None),
        Via::Freeswitch => ("freeswitch", with([("call_id", call_id), ("rate", "8000")]), Some("audio.drachtio.org")),
        Via::Asterisk => ("asterisk", dialling.options(), Some("media")),
        Via::Jambonz => ("jambonz", Vec::new(), Some("audio.jambonz.org")),
        Via::Telnyx => ("telnyx", Vec::new(), None),
        _ => ("twilio", Vec::new(), None),
    };
    let url: Url = web.url(&["v1", path], &query).as_str().replacen("http", "ws", 1).parse()?;
    let credential = match (dialling.via, &dialling.twilio_auth_token, &web.api_key) {
        (Via::Twilio, Some(token), _) => {
            let key = hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, token.as_bytes());
            Some(("x-twilio-signature", BASE64_STANDARD.encode(hmac::sign(&key, url.as_str().as_bytes()))))
        }
        (.., None) => None,
        (Via::Telnyx, _, Some(key)) => Some(("x-telnyx-streaming-auth-token", key.clone())),
        (.., Some(key)) => {
            Some(("authorization", format!("Basic {}", BASE64_STANDARD.encode(format!("dialtongue:{key}")))))
        }
    };
    let request = protocol
        .into_iter()
        .fold(ClientRequestBuilder::new(url.as_str().parse()?), ClientRequestBuilder::with_sub_protocol);
    Ok(credential.into_iter().fold(request, |request, (name, value)| request.with_header(name, value)))
}

fn opening(via: Via, call_id: &str, mut options: Value) -> Vec<String> {
    let connected = json!({ "event": "connected", "version": "1.0.0" });
    let messages = match via {
        Via::Twilio => {
            let format = json!({ "encoding": "audio/x-mulaw", "sampleRate": 8000, "channels": 1 });
            let start = json!({ "callSid": call_id, "tracks": ["inbound"], "mediaFormat": format, "customParameters": options });
            vec![connected, json!({ "event": "start", "start": start })]
        }
        Via::Telnyx => {
            let format = json!({ "encoding": "PCMU", "sample_rate": 8000, "channels": 1 });
            let start = json!({ "call_control_id": call_id, "media_format": format, "custom_parameters": options });
            vec![connected, json!({ "event": "start", "start": start })]
        }
        Via::Jambonz => {
            (options["callSid"], options["sampleRate"], options["mixType"]) =
                (call_id.into(), 8000.into(), "mono".into());
            vec![options]
        }
        Via::Asterisk => {
            vec![json!({ "event": "MEDIA_START", "channel_id": call_id, "format": "ulaw", "optimal_frame_size": 160 })]
        }
        _ => Vec::new(),
    };
    messages.iter().map(Value::to_string).collect()
}

/// Written out by hand, since a load test makes tens of thousands a second.
fn media(index: usize, frame: &[u8]) -> Message {
    let (sequence, chunk, time, payload) = (index + 2, index + 1, 20 * index, BASE64_STANDARD.encode(frame));
    let media = format!(r#"{{"track":"inbound","chunk":"{chunk}","timestamp":"{time}","payload":"{payload}"}}"#);
    format!(r#"{{"event":"media","sequenceNumber":"{sequence}","media":{media}}}"#).into()
}

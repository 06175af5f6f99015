//! The server's HTTP listener from a client's side, and a receiver for its webhooks.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::http::{HeaderMap, StatusCode};
use futures_util::{SinkExt, StreamExt};
use reqwest::{Client, Method, RequestBuilder};
use serde_json::Value;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

use crate::Server;

pub const WEBHOOK_SECRET: &str = "whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIz";

pub fn request(method: Method, address: &str, path: &str) -> RequestBuilder {
    dialtongue_hub::crypto();
    Client::builder().no_proxy().tls_certs_only([]).build().unwrap().request(method, format!("http://{address}{path}"))
}

/// The status and the body.
pub async fn answer(request: RequestBuilder) -> (u16, String) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

impl Server {
    pub async fn get(&self, path: &str) -> (u16, String) {
        answer(request(Method::GET, &self.http, path)).await
    }

    pub async fn post(&self, path: &str, body: impl Into<reqwest::Body>) -> (u16, String) {
        answer(request(Method::POST, &self.http, path).body(body)).await
    }

    /// A call's record, once it is `decided` or `ended`.
    pub async fn call(&self, id: &str, until: &str) -> Value {
        let (status, body) = self.get(&format!("/v1/calls/{id}?wait=60&until={until}")).await;
        assert_eq!(status, 200, "{body}");
        serde_json::from_str(&body).unwrap()
    }

    /// The sum of the series whose lines start so.
    pub async fn metric(&self, start: &str) -> f64 {
        let (_, text) = self.get("/metrics").await;
        text.lines()
            .filter(|line| line.starts_with(start))
            .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
            .sum()
    }

    pub async fn wait_for_metric(&self, start: &str, value: f64) {
        eventually(start, async || self.metric(start).await == value).await;
    }

    pub async fn socket(&self, path: &str) -> Socket {
        Socket::open(&self.http, path).await
    }
}

pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    for _ in 0..1_200 {
        if holds().await {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    }
    panic!("this never came about: {what}");
}

pub struct Socket(WebSocketStream<MaybeTlsStream<TcpStream>>);

impl Socket {
    pub async fn open(address: &str, path: &str) -> Self {
        Self(tokio_tungstenite::connect_async(format!("ws://{address}{path}")).await.unwrap().0)
    }

    pub async fn say(&mut self, text: impl ToString) {
        self.0.send(text.to_string().into()).await.unwrap();
    }

    pub async fn play(&mut self, audio: &[u8], frame_bytes: usize) {
        for frame in audio.chunks(frame_bytes) {
            self.0.send(frame.to_vec().into()).await.unwrap();
        }
    }

    /// All that the server says until it closes the socket.
    pub async fn events(mut self) -> Vec<Value> {
        let mut events = Vec::new();
        while let Some(Ok(Message::Text(text))) = self.0.next().await {
            events.push(serde_json::from_str(&text).unwrap());
        }
        events
    }

    pub async fn stop(mut self) -> Vec<Value> {
        self.say(r#"{"type": "stop"}"#).await;
        self.events().await
    }
}

pub struct Receiver {
    /// The table that sends webhooks here.
    pub settings: String,
    pub deliveries: mpsc::UnboundedReceiver<(HeaderMap, String)>,
}

impl Receiver {
    /// It answers the first `refusals` deliveries with 500.
    pub async fn start(refusals: usize) -> Self {
        let (listener, (sender, deliveries)) =
            (TcpListener::bind("127.0.0.1:0").await.unwrap(), mpsc::unbounded_channel());
        let settings =
            format!("[[webhooks]]\nurl = 'http://{}/'\nsecret = '{WEBHOOK_SECRET}'\n", listener.local_addr().unwrap());
        let seen = Arc::new(AtomicUsize::new(0));
        let receive = async move |headers: HeaderMap, body: String| {
            let _ = sender.send((headers, body));
            if seen.fetch_add(1, Ordering::Relaxed) < refusals {
                StatusCode::INTERNAL_SERVER_ERROR
            } else {
                StatusCode::NO_CONTENT
            }
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(receive)).into_future());
        Self { settings, deliveries }
    }
}

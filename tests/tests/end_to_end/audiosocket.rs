//! Asterisk's AudioSocket.

use dialtongue_tests::*;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::websockets::routed;

pub const ID: &str = "01010101-0101-0101-0101-010101010101";

fn message(kind: u8, payload: &[u8]) -> Vec<u8> {
    [&[kind], &(payload.len() as u16).to_be_bytes()[..], payload].concat()
}

pub async fn dial(address: &str, id_byte: u8, samples: &[i16]) -> TcpStream {
    let mut stream = TcpStream::connect(address).await.unwrap();
    let mut bytes =
        [message(0x01, &[id_byte; 16]), message(0x03, b"5"), message(0x77, b"?"), message(0x10, &[1])].concat();
    bytes.extend(samples.chunks(160).flat_map(|frame| message(0x10, &linear16(frame))));
    for piece in bytes.chunks(1_001) {
        stream.write_all(piece).await.unwrap();
    }
    stream
}

pub async fn expect_hand_back(stream: &mut TcpStream) {
    let mut reply = [9; 3];
    stream.read_exact(&mut reply).await.unwrap();
    assert_eq!(reply, [0, 0, 0]);
}

#[tokio::test]
async fn the_call_is_handed_back_on_the_decision_and_then_drained() {
    let (server, samples) = (Server::with_settings("hand_back_seconds = 600"), samples_of("es-1.wav").repeat(3));
    let mut stream = dial(&server.audiosocket, 1, &samples).await;
    expect_hand_back(&mut stream).await;
    stream.write_all(&message(0x10, &[0; 60_000]).repeat(200)).await.unwrap();
    stream.shutdown().await.unwrap();
    assert_eq!(stream.read(&mut [0]).await.unwrap(), 0);
    assert_eq!(server.call(ID, "ended").await["scores"], routed(&samples));
}

#[tokio::test]
async fn options_are_left_by_http_and_a_silent_call_is_handed_back_at_its_deadline() {
    let server = Server::with_settings("hand_back_seconds = 600");
    assert_eq!(server.post("/v1/audiosocket", "languages=en|xx").await.0, 400);
    assert_eq!(server.post("/v1/audiosocket", "call_id=7").await.0, 400);
    let announced = server.post("/v1/audiosocket?format=text", format!("call_id={ID}&hand_back_seconds=0.1")).await;
    assert_eq!(announced, (200, ID.into()));
    expect_hand_back(&mut dial(&server.audiosocket, 1, &[]).await).await;
    let call = server.call(ID, "decided").await;
    assert_eq!(json!([call["outcome"], call["tag"], call["shed"]]), json!(["no_speech", "und", null]));
}

#[tokio::test]
async fn under_overload_a_call_is_taken_shed_and_handed_back() {
    let server = Server::with_settings("max_calls = 1\nhand_back_seconds = 600");
    let _first = dial(&server.audiosocket, 2, &[]).await;
    server.wait_for_metric("dialtongue_open_calls", 1.0).await;
    expect_hand_back(&mut dial(&server.audiosocket, 1, &samples_of("es-1.wav")).await).await;
    assert_eq!(server.call(ID, "ended").await["shed"], "the server already has its max_calls, 1");
}

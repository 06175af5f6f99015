//! RTP, as networks and transfers really leave it.

use std::time::Duration;

use dialtongue_tests::*;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use tokio::net::UdpSocket;

pub fn packet(payload_type: u8, ssrc: u32, sequence: usize, payload: &[u8]) -> Vec<u8> {
    // Both counters wrap within the first seconds.
    let (timestamp, sequence) = ((160 * sequence as u32).wrapping_sub(9_000), (sequence as u16).wrapping_sub(40));
    [&[0x80, payload_type][..], &sequence.to_be_bytes(), &timestamp.to_be_bytes(), &ssrc.to_be_bytes(), payload]
        .concat()
}

/// Paced only so that the socket's buffer does not overflow.
pub async fn send(address: &str, packets: impl IntoIterator<Item = Vec<u8>>) -> String {
    let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    for (index, packet) in packets.into_iter().enumerate() {
        socket.send_to(&packet, address).await.unwrap();
        if index % 2 == 1 {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    }
    format!("rtp-127.0.0.1-{}", socket.local_addr().unwrap().port())
}

fn scores_of(samples: &[i16]) -> Value {
    identify_bytes(&[], &wav(&[samples])).json()["scores"].take()
}

#[tokio::test]
async fn loss_reordering_wrap_and_a_transfer_leave_the_audio_whole() {
    let server = Server::with_settings("rtp_idle_seconds = 2\n[defaults]\nmode = 'track'\nrate = 8000");
    let mut samples = samples_of("es-1.wav")[..48_000].to_vec();
    let (mut packets, frames) = (Vec::new(), samples.chunks_mut(160));
    for (index, frame) in frames.enumerate() {
        if index < 150 {
            let coded = mulaw(frame);
            frame
                .iter_mut()
                .zip(&coded)
                .for_each(|(sample, &byte)| *sample = audio_codec_algorithms::decode_ulaw(byte));
            packets.push(packet(0, 1, index, &coded));
        } else {
            // L16, with a header extension and padding.
            let payload = Vec::from_iter(frame.iter().flat_map(|sample| sample.to_be_bytes()));
            packets.push(packet(
                97,
                2,
                index + 7_000,
                &[&[0xbe, 0xde, 0, 1, 1, 2, 3, 4], &payload[..], &[0, 0, 3]].concat(),
            ));
            packets[index][0] |= 0x30;
        }
        match index % 50 {
            20 => {
                packets[index] =
                    packet(101, if index < 150 { 1 } else { 2 }, index + index / 150 * 7_000, &[5, 0, 0, 160])
            }
            30 => packets[index] = vec![0x80, 200, 0, 1, 0, 0, 0, 1],
            _ => continue,
        }
        frame.fill(0);
    }
    packets.chunks_mut(5).for_each(<[_]>::reverse);
    packets.insert(60, packets[58].clone());
    packets.insert(70, packet(0, 99, 5, &[0; 160]));
    packets.insert(80, b"noise".into());

    let call = server.call(&send(&server.rtp, packets).await, "ended").await;
    assert_eq!(json!([call["audio_seconds"], call["language"]]), json!([6.0, "es"]), "{call}");
    assert_eq!(call["scores"], scores_of(&samples));
}

#[tokio::test]
async fn a_port_of_its_own_ties_a_stream_to_an_id_and_a_goodbye_ends_it() {
    let server = Server::with_settings("rtp_idle_seconds = 600");
    let (_, address) = server.post("/v1/rtp?format=text", r#"{"call_id": "mine", "languages": ["en", "es"]}"#).await;
    let audio = mulaw(&samples_of("es-1.wav"));
    let packets = audio.chunks(160).enumerate().map(|(index, frame)| packet(0, 7, index, frame));
    send(&address, packets.chain([vec![0x81, 203, 0, 1, 0, 0, 0, 7]])).await;
    let call = server.call("mine", "ended").await;
    assert_eq!(json!([call["language"], call["is_over"]]), json!(["es", true]));
}

#[tokio::test]
async fn a_codec_that_is_not_known_is_named_and_random_packets_do_no_harm() {
    let server = Server::with_settings("rtp_idle_seconds = 1");
    for (payload_type, cause) in [(18, "18 is not PCMU"), (111, "give its rate")] {
        let id = send(&server.rtp, (0..60).map(|index| packet(payload_type, 1, index, &[7; 20]))).await;
        assert!(server.call(&id, "decided").await["shed"].as_str().unwrap().contains(cause));
    }
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let packets = Vec::from_iter((0..1_500).map(|index| {
        let payload = Vec::from_iter((0..[0, 33, 160, 320][random.random_range(0..4)]).map(|_| random.random::<u8>()));
        let mut bytes =
            packet([0, 3, 8, 9, 10, 11, 13, 118][random.random_range(0..8)], index as u32 / 100, index, &payload);
        bytes[random.random_range(0..12)] ^= random.random::<u8>() * u8::from(index % 9 == 0);
        bytes
    }));
    assert_eq!(server.call(&send(&server.rtp, packets).await, "ended").await["is_over"], true);
    server.terminate();
    server.wait().exits(0, "stopped");
}

#[tokio::test]
async fn an_address_that_is_not_listed_is_not_heard() {
    let server = Server::with_settings("allow = ['192.0.2.0/24']");
    let id = send(&server.rtp, (0..20).map(|index| packet(0, 1, index, &[7; 160]))).await;
    let _stream = tokio::net::TcpStream::connect(&server.audiosocket).await;
    server.wait_for_metric("dialtongue_denials_total", 21.0).await;
    assert_eq!(server.get(&format!("/v1/calls/{id}")).await.0, 404);
}

#[tokio::test]
async fn speech_after_a_long_hold_is_still_judged() {
    let server = Server::with_settings("rtp_idle_seconds = 1");
    let (_, address) = server.post("/v1/rtp?format=text", "call_id=held").await;
    send(&address, (0..20).map(|index| packet(0, 7, index, &[0xff; 160]))).await;
    assert_eq!(server.call("held", "ended").await["outcome"], "no_speech");
    let audio = mulaw(&samples_of("es-1.wav"));
    send(&address, audio.chunks(160).enumerate().map(|(index, frame)| packet(0, 7, index + 20, frame))).await;
    eventually("it is judged afresh", async || server.get("/v1/calls/held?format=text").await.1 == "es").await;
}

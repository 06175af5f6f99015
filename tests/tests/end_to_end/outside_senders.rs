//! Senders that share no code with the server.

use std::process::Command;

use dialtongue_tests::*;
use futures_util::future::join_all;
use serde_json::{Value, json};

#[tokio::test]
#[ignore = "needs ffmpeg, with libgsm"]
async fn ffmpeg_is_understood_in_each_codec_that_it_sends() {
    let server = Server::with_settings("rtp_idle_seconds = 2");
    let codecs =
        [("pcm_mulaw", 8_000), ("pcm_alaw", 8_000), ("g722", 16_000), ("pcm_s16be", 16_000), ("pcm_s16be", 44_100)];
    let call = async |(codec, rate_hz): (&str, u32)| {
        let id = format!("{codec}-{rate_hz}");
        let (_, address) = server.post("/v1/rtp?format=text", format!("call_id={id}&rate={rate_hz}&mode=track")).await;
        let mut ffmpeg = Command::new("ffmpeg");
        ffmpeg.args(["-v", "error", "-re", "-i", &sample("es-1.wav"), "-ar", &rate_hz.to_string(), "-c:a", codec]);
        ffmpeg.args(["-f", "rtp", &format!("rtp://{address}")]);
        tokio::task::spawn_blocking(move || run(&mut ffmpeg, &[]).succeeds()).await.unwrap();
        let call = server.call(&id, "ended").await;
        assert_eq!(call["scores"][0]["language"], "es", "{call}");
        assert_near(&call["audio_seconds"], samples_of("es-1.wav").len() as f64 / 8_000.0, 0.05);
    };
    join_all(codecs.map(call)).await;

    // ffmpeg cannot put GSM in RTP, so its frames are wrapped here, and one in 25 is lost.
    let scratch = Scratch::default();
    run(Command::new("ffmpeg").args(["-v", "error", "-i", &sample("es-1.wav"), &scratch.path("a.gsm")]), &[])
        .succeeds();
    let frames = std::fs::read(scratch.path("a.gsm")).unwrap();
    let packets = frames.chunks(33).enumerate().filter(|(index, _)| index % 25 != 24);
    let id = crate::rtp::send(&server.rtp, packets.map(|(index, frame)| crate::rtp::packet(3, 1, index, frame))).await;
    assert_eq!(server.call(&id, "ended").await["scores"][0]["language"], "es");

    let mut recipe = Command::new(repository().join("deploy/gateways/rtp.sh"));
    assert_eq!(
        run(recipe.args([&sample("es-1.wav"), &format!("http://{}", server.http)]), &[]).succeeds().stdout,
        "es\n"
    );
}

#[tokio::test]
#[ignore = "needs the G.711 capture from Debian's sip-tester"]
async fn sipps_capture_is_heard_as_its_own_audio() {
    const FILE_HEADER: usize = 24;
    const RECORD_HEADER: usize = 16;
    const ETHERNET_IP_AND_UDP: usize = 42;
    let (capture, mut packets) = (std::fs::read("/usr/share/sip-tester/g711a.pcap").unwrap(), Vec::new());
    let mut rest = &capture[FILE_HEADER..];
    while let Some(header) = rest.split_off(..RECORD_HEADER) {
        let length = u32::from_le_bytes(header[8..12].try_into().unwrap()) as usize;
        packets.push(rest.split_off(..length).unwrap()[ETHERNET_IP_AND_UDP..].to_vec());
    }
    let payloads = Vec::from_iter(packets.iter().flat_map(|packet| &packet[12..]).copied());
    let expected = identify_bytes(&["--encoding", "alaw"], &payloads).json();
    assert!(expected["speech_seconds"].as_f64().unwrap() > 2.0, "{expected}");

    let server = Server::with_settings("rtp_idle_seconds = 1\n[defaults]\nmode = 'track'");
    assert_eq!(server.call(&crate::rtp::send(&server.rtp, packets).await, "ended").await["scores"], expected["scores"]);
}

#[test]
#[ignore = "needs sox, and Python with websockets, twilio and standardwebhooks"]
fn clients_written_from_the_vendors_docs_get_their_answers() {
    let (scratch, port) = (Scratch::default(), free_port().to_string());
    let server = Server::with_settings(&format!(
        "api_key = 'sixteen-characters'\ntwilio_auth_token = '12345'\npublic_url = 'https://lid.example.com'
        routes = {{ es = 'https://example.com/es', default = 'https://example.com/other' }}
        webhooks = [{{ url = 'http://127.0.0.1:{port}', secret = '{WEBHOOK_SECRET}', events = ['call.decided'] }}]"
    ));
    let audio = scratch.write("a.sln", linear16(&samples_of("es-1.wav").repeat(3)));
    let mut python = Command::new("python3");
    python.arg(repository().join("tests/clients/vendors.py"));
    python.args([&server.http, "sixteen-characters", "12345", &audio, &port, WEBHOOK_SECRET]);
    let mut answers: Value = run(&mut python, &[]).json();
    assert!(answers["twilio"].take().as_str().unwrap().contains("/es</Redirect>"));
    assert!(answers["jambonz"].take().as_str().unwrap().contains(r#""actionHook":"https://example.com/es""#));
    assert_eq!(json!(["telnyx", "freeswitch", "asterisk", "webhook"].map(|name| &answers[name])), json!(vec!["es"; 4]));
}

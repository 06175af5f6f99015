//! Asterisk's AudioSocket. Asterisk hangs up on the caller if the server refuses it, stops reading, or
//! sends anything but audio or the end.

use std::sync::Arc;
use std::time::Duration;

use dialtongue_core::{Encoding, RawFormat};
use futures_util::StreamExt;
use tokio::io::{AsyncRead, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use tokio_util::codec::{FramedRead, LengthDelimitedCodec};
use uuid::Uuid;

use super::{Arrival, LiveCall, count_bad_frame};
use crate::access::Caller;
use crate::failure::Result;
use crate::listener::accept;
use crate::server::Server;

const VIA: &str = "audiosocket";
const HEADER_BYTES: usize = 3;
const END: u8 = 0x00;
const ID: u8 = 0x01;
const DTMF: u8 = 0x03;
const FIRST_AUDIO: u8 = 0x10;
const RATES_HZ: [u32; 9] = [8_000, 12_000, 16_000, 24_000, 32_000, 44_100, 48_000, 96_000, 192_000];
/// How long Asterisk gets to close its side. Closing ours first, with audio unread, would reset it.
const FAREWELL: Duration = Duration::from_secs(5);

pub async fn serve(mut socket: TcpListener, server: Arc<Server>) {
    loop {
        let (stream, peer) = accept(&mut socket).await;
        if let Some(caller) = server.loaded().access.by_address(peer.ip(), VIA) {
            server.life.errands.spawn(converse(stream, server.clone(), caller));
        }
    }
}

fn format_of(kind: u8) -> Option<RawFormat> {
    let rate_hz = RATES_HZ.get(usize::from(kind.checked_sub(FIRST_AUDIO)?))?;
    RawFormat::new(Encoding::Linear16, Some(*rate_hz), None).ok()
}

async fn converse(mut stream: TcpStream, server: Arc<Server>, caller: Caller) {
    let (reader, mut writer) = stream.split();
    let mut codec = LengthDelimitedCodec::builder();
    codec.length_field_offset(1).length_field_type::<u16>().length_adjustment(HEADER_BYTES as isize).num_skip(0);
    let mut messages = codec.new_read(reader);
    // A health check connects and says nothing.
    let Ok(Some(Ok(first))) = server.patience().wait(messages.next()).await else { return };
    if let (ID, Ok(id)) = (first[0], Uuid::from_slice(&first[HEADER_BYTES..])) {
        let _work = server.life.work.token();
        let (call_id, options, format) =
            (id.to_string(), server.calls.expected.collect(id).await, Ok(format_of(FIRST_AUDIO)));
        let arrival = Arrival {
            caller: &caller,
            via: VIA,
            call_id: Some(&call_id),
            options,
            format,
            tracks: None,
            notices: None,
        };
        let mut call = LiveCall::open(&server, arrival);
        let hand_back = call.hand_back(server.settings.hand_back_seconds);
        let failure = tokio::select! {
            _ = listen(&server, &mut messages, &mut call) => None,
            () = hand_back => None,
            failure = server.cut_off() => Some(failure),
        };
        failure.inspect(|failure| call.shed(failure));
    } else {
        count_bad_frame(VIA);
    }
    let farewell = async {
        writer.write_all(&[END, 0, 0]).await?;
        tokio::io::copy(messages.get_mut(), &mut tokio::io::sink()).await
    };
    let _ = timeout(FAREWELL, farewell).await;
}

async fn listen(
    server: &Server,
    messages: &mut FramedRead<impl AsyncRead + Unpin, LengthDelimitedCodec>,
    call: &mut LiveCall,
) -> Result<()> {
    let mut patience = server.patience();
    while let Some(Ok(message)) = patience.read(call.is_listening(), messages.next()).await? {
        let audio = &message[HEADER_BYTES..];
        match (message[0], format_of(message[0])) {
            (END, _) => break,
            (DTMF | ID, _) => {}
            // Half a sample would turn all that follows into noise.
            (_, Some(format)) if audio.len().is_multiple_of(2) => call.feed(0, Some(format), audio),
            _ => count_bad_frame(VIA),
        }
        call.keep_pace().await;
    }
    Ok(())
}

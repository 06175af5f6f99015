//! A call as Asterisk's `AudioSocket()` sends it.

use std::pin::pin;

use anyhow::Result;
use dialtongue_core::Error;
use futures_util::StreamExt;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use uuid::Uuid;

use super::{Dialling, Playing, Web, within};

fn message(kind: u8, payload: &[u8]) -> Vec<u8> {
    [&[kind], &(payload.len() as u16).to_be_bytes()[..], payload].concat()
}

pub async fn play(web: &Web, dialling: &Dialling, call_id: &str, playing: Playing) -> Result<()> {
    let id: Uuid = call_id.parse().map_err(|_| Error::Options("AudioSocket's call id must be a UUID".into()))?;
    let said = web.announce("audiosocket", call_id, dialling.options()).await?;
    let address = dialling.to.as_ref().unwrap_or(&said);
    let mut stream =
        within(&format!("cannot reach {address}"), async { Ok(TcpStream::connect(address).await?) }).await?;
    stream.set_nodelay(true)?;
    let (mut reader, mut writer) = stream.split();
    let send = async {
        writer.write_all(&message(0x01, id.as_bytes())).await?;
        let mut frames = pin!(playing.linear());
        while let Some((_, frame)) = frames.next().await {
            writer.write_all(&message(0x10, &frame)).await?;
        }
        writer.write_all(&message(0x00, &[])).await
    };
    let ended = tokio::select! {
        sent = send => sent,
        handed_back = reader.read_u8() => handed_back.map(drop),
    };
    ended.map_err(|error| anyhow::anyhow!("{address} dropped the call; is this machine in its allow list? ({error})"))
}

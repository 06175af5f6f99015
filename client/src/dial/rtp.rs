//! A call as RTP with PCMU, to a port that the server opens for it.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::pin::pin;

use anyhow::{Context, Result};
use futures_util::StreamExt;
use rtp_types::RtpPacketBuilder;
use tokio::net::{UdpSocket, lookup_host};

use super::pace::FRAME_SAMPLES;
use super::{Dialling, Playing, Web};

pub async fn play(web: &Web, dialling: &Dialling, call_id: &str, playing: Playing) -> Result<()> {
    let said = web.announce("rtp", call_id, dialling.options()).await?;
    let target = dialling.to.as_ref().unwrap_or(&said);
    let address = lookup_host(target).await.ok().and_then(|mut found| found.next());
    let address = address.with_context(|| format!("{target} is not an address like 127.0.0.1:40000"))?;
    let any: IpAddr = if address.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let (socket, ssrc) = (UdpSocket::bind((any, 0)).await?, uuid::Uuid::new_v4().as_fields().0);
    let mut frames = pin!(playing.mulaw());
    while let Some((index, frame)) = frames.next().await {
        let packet = RtpPacketBuilder::<&[u8], &[u8]>::new().payload_type(0).ssrc(ssrc).payload(&frame[..]);
        let packet = packet.sequence_number(index as u16).timestamp((index * FRAME_SAMPLES) as u32).write_vec()?;
        socket.send_to(&packet, address).await?;
    }
    // RTCP's goodbye, for one source.
    socket.send_to(&[[0x81, 203, 0, 1], ssrc.to_be_bytes()].concat(), address).await?;
    Ok(())
}

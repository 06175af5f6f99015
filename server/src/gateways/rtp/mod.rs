//! RTP. On the shared port, each source address is a call. A port opened on request is one call's alone.

mod payload;
mod stream;

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use socket2::SockRef;
use tokio::net::UdpSocket;
use tokio::time::{Instant, interval};

use self::stream::Stream;
use crate::access::Caller;
use crate::failure::{Kind, Result};
use crate::options::Options;
use crate::server::Server;

const VIA: &str = "rtp";
const LARGEST_PACKET_BYTES: usize = 9_000;
/// The system may grant less. It holds the shared port's packets while the thread is busy.
const RECEIVE_BUFFER_BYTES: usize = 8 << 20;
const SWEEP: Duration = Duration::from_millis(250);
/// How long a port that was asked for waits for its first packet.
const FIRST_PACKET: Duration = Duration::from_secs(60);

static PORTS_OPENED: AtomicUsize = AtomicUsize::new(0);

pub async fn serve(address: &str, server: Arc<Server>) -> io::Result<SocketAddr> {
    let socket = UdpSocket::bind(address).await?;
    let _ = SockRef::from(&socket).set_recv_buffer_size(RECEIVE_BUFFER_BYTES);
    let address = socket.local_addr()?;
    tokio::spawn(async move { serve_many(socket, &server).await });
    Ok(address)
}

async fn serve_many(socket: UdpSocket, server: &Arc<Server>) {
    let mut streams = HashMap::<SocketAddr, Stream>::new();
    let (mut buffer, mut sweeps) = (vec![0; LARGEST_PACKET_BYTES], interval(SWEEP));
    loop {
        let (length, source) = tokio::select! {
            biased;
            _ = sweeps.tick() => {
                streams.retain(|_, stream| stream.sweep(server));
                continue;
            }
            received = socket.recv_from(&mut buffer) => if let Ok(received) = received { received } else { continue },
        };
        if let Some(stream) = streams.get_mut(&source) {
            stream.receive(server, source, &buffer[..length]);
        } else if let Some(caller) = server.loaded().access.by_address(source.ip(), VIA)
            && streams.len() < 2 * server.settings.max_calls.get()
        {
            let call_id = format!("rtp-{}-{}", source.ip().to_canonical(), source.port());
            let mut stream = Stream::new(caller, call_id, Options::default(), None);
            stream.receive(server, source, &buffer[..length]);
            streams.extend(stream.has_begun().then_some((source, stream)));
        }
    }
}

/// Gives the port.
pub async fn open_port(
    server: &Arc<Server>,
    host: IpAddr,
    caller: Caller,
    call_id: String,
    options: Options,
) -> Result<u16> {
    static OPEN: AtomicUsize = AtomicUsize::new(0);
    let socket =
        bind_free(server, host).await.filter(|_| OPEN.load(Ordering::Relaxed) < server.settings.max_calls.get());
    let (socket, port) = socket.ok_or_else(|| Kind::Overloaded.because("no port is free for RTP"))?;
    let (server, stream) = (server.clone(), Stream::new(caller, call_id, options, Some(FIRST_PACKET)));
    OPEN.fetch_add(1, Ordering::Relaxed);
    tokio::spawn(async move {
        serve_one(socket, &server, stream).await;
        OPEN.fetch_sub(1, Ordering::Relaxed);
    });
    Ok(port)
}

/// Ports are taken in turn, so that a call's stragglers do not reach the next.
async fn bind_free(server: &Arc<Server>, host: IpAddr) -> Option<(UdpSocket, u16)> {
    let ports = server.settings.rtp_ports.as_ref().map_or(0..=0, |ports| ports.0.0.clone());
    for _ in ports.clone() {
        let port = ports.start() + (PORTS_OPENED.fetch_add(1, Ordering::Relaxed) % ports.len()) as u16;
        if let Ok(socket) = UdpSocket::bind((host, port)).await {
            return socket.local_addr().ok().map(|address| (socket, address.port()));
        }
    }
    None
}

async fn serve_one(socket: UdpSocket, server: &Arc<Server>, mut stream: Stream) {
    let mut buffer = vec![0; LARGEST_PACKET_BYTES];
    let mut receive = |stream: &mut Stream| {
        let (length, source) = socket.try_recv_from(&mut buffer).ok()?;
        if server.loaded().access.by_address(source.ip(), VIA).is_some() {
            stream.receive(server, source, &buffer[..length]);
        }
        Some(())
    };
    let mut sweeps = interval(SWEEP);
    loop {
        // Packets that are not needed are only taken at each sweep.
        let is_sweep = tokio::select! {
            biased;
            _ = sweeps.tick() => true,
            _ = socket.readable(), if stream.is_listening() => false,
        };
        let started = Instant::now();
        while receive(&mut stream).is_some() && started.elapsed() < Duration::from_millis(1) {}
        if is_sweep && !stream.sweep(server) {
            return;
        }
        tokio::task::coop::consume_budget().await;
    }
}

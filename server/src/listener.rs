//! Accepts connections, and speaks TLS and HTTP on them for both gRPC and the HTTP listener.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use socket2::{SockRef, TcpKeepalive};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use tokio::time::timeout;
use tokio_util::either::Either;
use tokio_util::sync::CancellationToken;
use tracing::debug;

use crate::server::Server;
use crate::settings::duration;

/// Finds clients that vanished without closing their connection.
const PING_INTERVAL: Duration = Duration::from_secs(60);
const HANDSHAKE: Duration = Duration::from_secs(10);
const STREAM_WINDOW_BYTES: u32 = 512 * 1024;
/// A proxy puts many clients' streams on one connection, and those that stall must not use up its window.
const CONNECTION_WINDOW_BYTES: u32 = 1 << 30;
/// A burst of calls overflows the usual queue of 128, and each that does waits a second.
const BACKLOG: i32 = 4_096;

/// The server's own end of a request's connection.
#[derive(Clone, Copy)]
pub struct LocalAddress(pub SocketAddr);

pub async fn bind(address: &str) -> io::Result<TcpListener> {
    let socket = TcpListener::bind(address).await?;
    SockRef::from(&socket).listen(BACKLOG).map(|()| socket)
}

/// Waits out errors, such as running out of descriptors.
pub async fn accept(socket: &mut TcpListener) -> (TcpStream, SocketAddr) {
    let (stream, peer) = axum::serve::Listener::accept(socket).await;
    let _ = stream.set_nodelay(true);
    let _ = SockRef::from(&stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(PING_INTERVAL));
    (stream, peer)
}

/// After `closing`, no connection is taken, and each ends once its requests have.
pub async fn serve(mut socket: TcpListener, server: Arc<Server>, router: Router, closing: CancellationToken) {
    while let Some((stream, peer)) = closing.run_until_cancelled(accept(&mut socket)).await {
        let connection = converse(stream, server.clone(), router.clone(), closing.clone());
        server.life.errands.spawn(async move {
            if let Err(cause) = connection.await {
                debug!(%peer, cause = cause.to_string(), "a connection broke");
            }
        });
    }
}

async fn converse(
    stream: TcpStream,
    server: Arc<Server>,
    router: Router,
    closing: CancellationToken,
) -> Result<(), axum::BoxError> {
    let (idle, local) = (duration(server.settings.idle_seconds), LocalAddress(stream.local_addr()?));
    let tls = server.loaded().tls.clone();
    let stream = match tls {
        Some(tls) => Either::Left(Box::new(timeout(HANDSHAKE, tls.accept(stream)).await??)),
        None => Either::Right(stream),
    };
    let mut builder = Builder::new(TokioExecutor::new());
    builder.http1().timer(TokioTimer::new()).header_read_timeout(idle);
    (builder.http2().timer(TokioTimer::new()).keep_alive_interval(PING_INTERVAL).max_concurrent_streams(None))
        .initial_stream_window_size(STREAM_WINDOW_BYTES)
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES);

    let (router, asked) = (TowerToHyperService::new(router), Notify::new());
    let service = service_fn(|mut request: hyper::Request<_>| {
        asked.notify_one();
        request.extensions_mut().insert(local);
        router.call(request)
    });
    let mut connection = pin!(builder.serve_connection_with_upgrades(TokioIo::new(stream), service));
    tokio::select! {
        ended = &mut connection => return ended,
        Err(silent) = timeout(idle, asked.notified()) => return Err(silent.into()),
        () = closing.cancelled() => connection.as_mut().graceful_shutdown(),
    }
    connection.await
}

//! `dialtongue-server`: starts up, serves, reloads, and shuts down cleanly.

mod access;
mod calls;
mod failure;
mod gateways;
mod grpc;
mod http;
mod life;
mod listener;
mod metrics;
mod models;
mod options;
mod patience;
mod pipeline;
mod redis;
mod server;
mod settings;
mod signals;
mod trace;

use std::io::IsTerminal;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{CommandFactory, Parser};
use dialtongue_core::Error;
use dialtongue_core::speaker::Verifier;
use tokio::net::TcpListener;
use tracing::field::display;
use tracing::level_filters::LevelFilter;
use tracing::{error, info};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use self::gateways::{audiosocket, rtp};
use self::metrics::METRICS;
use self::models::Models;
use self::server::{Loaded, Server};
use self::settings::{Flags, LogFormat, Settings};
use self::signals::{Signal, Signals};

/// glibc's allocator hands a network's buffers back after every layer, and faulting them in again
/// costs a seventh of the time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const DIALPLAN_LINGER: Duration = Duration::from_millis(500);

fn main() -> ExitCode {
    let flags = Flags::parse();
    if let Some(shell) = flags.completions {
        clap_complete::generate(shell, &mut Flags::command(), "dialtongue-server", &mut std::io::stdout());
        return ExitCode::SUCCESS;
    }
    dialtongue_hub::crypto();
    let outcome = match Settings::gather(&flags) {
        Err(error) => Err((error, 2)),
        Ok(settings) if flags.check_config => check(&settings).map_err(|error| (error, 2)),
        Ok(settings) => run(settings, flags).map_err(|error| (error, 1)),
    };
    outcome.map_or_else(
        |(error, status)| {
            eprintln!("dialtongue-server: {error:#}");
            ExitCode::from(status)
        },
        |()| ExitCode::SUCCESS,
    )
}

fn check(settings: &Settings) -> Result<()> {
    access::tls(settings)?;
    Models::check(settings)?;
    for model in settings.models.iter().chain([&settings.model]) {
        match dialtongue_hub::load_offline(model) {
            Err(Error::Missing(cause)) => println!("A download is needed at start. For now it {cause}"),
            loaded => drop(loaded?),
        }
    }
    settings.speaker_model.as_deref().map(Verifier::load).transpose()?;
    println!("The settings are valid");
    Ok(())
}

fn start_logging(settings: &Settings) {
    // Libraries comment on every file, and at their finest levels would log headers and audio.
    let level = settings.log.0.0;
    let wanted = Targets::new().with_default(LevelFilter::OFF).with_target("dialtongue", level);
    let logs = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let logs = match settings.log_format.0 {
        LogFormat::Text => logs.with_ansi(std::io::stderr().is_terminal()).boxed(),
        LogFormat::Json => logs.json().flatten_event(true).with_span_list(false).boxed(),
    };
    tracing_subscriber::registry().with(logs).with(wanted).init();
}

fn run(settings: Settings, flags: Flags) -> Result<()> {
    start_logging(&settings);
    // The usual soft limit of 1,024 would be the limit on calls.
    rlimit::increase_nofile_limit(u64::MAX)?;
    let loaded = Loaded::new(&settings)?;
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let served = runtime.block_on(async { serve(Server::new(settings, loaded)?, flags).await });
    runtime.shutdown_background();
    served
}

async fn serve(server: Arc<Server>, flags: Flags) -> Result<()> {
    let mut signals = Signals::watch()?;
    listen(&server).await?;
    while let Signal::Reload = signals.next().await {
        tokio::spawn(reload(server.clone(), flags.clone()));
    }
    let Settings { grace_seconds, http_listen, .. } = &server.settings;
    info!(grace_seconds, "draining open calls");
    let linger = if http_listen.is_some() { DIALPLAN_LINGER } else { Duration::ZERO };
    server.life.wind_down(Duration::from_secs((*grace_seconds).into()), linger).await;
    info!("stopped");
    Ok(())
}

async fn listen(server: &Arc<Server>) -> Result<()> {
    let settings = &server.settings;
    let bind = async |address: &String| -> Result<(TcpListener, _)> {
        let socket = listener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
        Ok(socket.local_addr().map(|address| (socket, address))?)
    };
    let services = grpc::router(server).await?;
    let (socket, address) = bind(&settings.listen).await?;
    tokio::spawn(listener::serve(socket, server.clone(), services, server.life.draining.clone()));

    let (mut http, mut audiosocket, mut rtp) = (None, None, None);
    if let Some(wanted) = &settings.audiosocket_listen {
        let (socket, address) = bind(wanted).await?;
        audiosocket = Some(address);
        tokio::spawn(audiosocket::serve(socket, server.clone()));
    }
    if let Some(wanted) = &settings.rtp_listen {
        rtp = Some(rtp::serve(wanted, server.clone()).await.with_context(|| format!("cannot listen on {wanted}"))?);
    }
    if let Some(wanted) = &settings.http_listen {
        let (socket, address) = bind(wanted).await?;
        http = Some(address);
        // It outlasts the drain, since calls that are still open need their answers.
        let routes = http::router(server, audiosocket, rtp);
        tokio::spawn(listener::serve(socket, server.clone(), routes, server.life.stopping.clone()));
    }
    let [http, audiosocket, rtp] = [http, audiosocket, rtp].map(|address| address.map(display));
    let (model, workers) = (server.loaded().models.0[0].name.clone(), settings.workers);
    info!(%address, http, audiosocket, rtp, model, workers, "listening");
    Ok(())
}

async fn reload(server: Arc<Server>, flags: Flags) {
    static ONE_AT_A_TIME: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    let _turn = ONE_AT_A_TIME.lock().await;
    let load = move || {
        let (new, old) = (Settings::gather(&flags)?, &server.settings);
        // Access is checked against the listeners, so new rules cannot be put on the old ones.
        let shape = |settings: &Settings| {
            let listeners =
                [&settings.http_listen, &settings.audiosocket_listen, &settings.rtp_listen].map(Clone::clone);
            (settings.listen.clone(), listeners)
        };
        ensure!(shape(&new) == shape(old), "a change of listeners takes a restart");
        Loaded::new(&new).map(|loaded| server.replace(loaded))
    };
    let outcome = tokio::task::spawn_blocking(load).await.unwrap_or_else(|panic| Err(panic.into()));
    METRICS.reloads.with_label_values(&[if outcome.is_ok() { "done" } else { "failed" }]).inc();
    match outcome {
        Ok(()) => info!("reloaded the models, keys and certificates; other settings take a restart"),
        Err(cause) => error!(cause = format!("{cause:#}"), "not reloaded; serving as before"),
    }
}

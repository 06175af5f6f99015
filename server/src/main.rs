//! `dialtongue-server`: starts up, serves, and shuts down cleanly.

mod grpc;
mod models;
mod pipeline;
mod settings;

use std::io::IsTerminal;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tracing::level_filters::LevelFilter;
use tracing::{info, warn};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use self::grpc::Speakers;
use self::models::Models;
use self::pipeline::Pipeline;
use self::settings::Settings;

/// glibc's allocator hands a network's buffers back after every layer, and faulting them in again
/// costs a seventh of the time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// How long calls that were cut off get to receive their status.
const LAST_WORDS: Duration = Duration::from_millis(500);

/// Where the server is in its life. It only moves forward.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Phase {
    Serving,
    /// Open calls go on, and new ones are refused.
    Draining,
    /// Calls that are still open are cut off.
    Stopping,
}

fn main() -> ExitCode {
    let (error, status) = match Settings::gather().and_then(|settings| start_logging(&settings).map(|()| settings)) {
        Err(error) => (error, 2),
        Ok(settings) => match run(&settings) {
            Ok(()) => return ExitCode::SUCCESS,
            Err(error) => (error, 1),
        },
    };
    eprintln!("dialtongue-server: {error:#}");
    ExitCode::from(status)
}

fn start_logging(settings: &Settings) -> Result<()> {
    let level: LevelFilter = settings.log.parse().with_context(|| format!("log = {:?}", settings.log))?;
    let logs = tracing_subscriber::fmt().with_max_level(level).with_writer(std::io::stderr);
    // The container decoders comment on every file.
    let quieter = Targets::new().with_default(level).with_target("symphonia", LevelFilter::OFF);
    logs.with_ansi(std::io::stderr().is_terminal()).with_target(false).finish().with(quieter).init();
    Ok(())
}

fn run(settings: &Settings) -> Result<()> {
    let speakers = settings.speaker_model.as_deref().zip(settings.speaker_profiles.as_deref());
    let speakers = speakers.map(|(model, profiles)| Speakers::open(model, profiles)).transpose()?;
    let models = Models::load(&settings.model)?;
    // The blocking threads are the engine's pool: nothing else runs there.
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    runtime
        .max_blocking_threads(settings.workers.get())
        .enable_all()
        .build()?
        .block_on(serve(settings, models, speakers))
}

async fn serve(settings: &Settings, models: Models, speakers: Option<Speakers>) -> Result<()> {
    let stop_signal = stop_signal()?;
    let listener =
        TcpListener::bind(&settings.listen).await.with_context(|| format!("cannot listen on {}", settings.listen))?;
    let address = listener.local_addr()?;
    if !address.ip().is_loopback() {
        ensure!(
            speakers.is_none(),
            "anyone who can reach {address} could replace or delete speakers' profiles; listen on loopback, behind a proxy that authenticates"
        );
        warn!("anyone who can reach {address} can use this server: it has no TLS or authentication");
    }
    let (phase, phases) = watch::channel(Phase::Serving);
    info!(%address, model = models.default_name(), workers = settings.workers, "listening");
    let pipeline = Pipeline::new(models, settings.max_upload_bytes(), phases);

    let wind_down = async {
        stop_signal.await;
        info!(grace_seconds = settings.grace_seconds, "draining open calls");
        phase.send_replace(Phase::Draining);
        tokio::time::sleep(Duration::from_secs(settings.grace_seconds)).await;
        phase.send_replace(Phase::Stopping);
        tokio::time::sleep(LAST_WORDS).await;
    };
    tokio::select! {
        served = grpc::serve(listener, pipeline, speakers) => served?,
        () = wind_down => {}
    }
    info!("stopped");
    Ok(())
}

/// The handlers are in place on return, so a signal sent just after "listening" is not missed.
#[cfg(unix)]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { interrupt.recv().await.unwrap_or_default() })
}

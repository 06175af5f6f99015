//! `dialtongue bench`: a bounded load of calls that arrive steadily, whatever the server makes of them.

mod tally;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args, value_parser};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout};
use uuid::Uuid;

use self::tally::{Summary, Tally, Usage};
use crate::dial::{Audio, Dialler, Dialling, Playing};
use crate::terminal::complain;

/// How long calls get to end once they are hung up.
const WIND_DOWN: Duration = Duration::from_secs(20);

#[derive(Args)]
pub struct Arguments {
    /// Recordings, or folders of them. Calls play them in turn, repeating one that is too short
    #[arg(required = true, value_name = "FILE|DIR")]
    paths: Vec<PathBuf>,
    /// How many calls are offered at once
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = value_parser!(u32).range(1..=100_000))]
    calls: u32,
    /// How long each call lasts. The load takes this long to build up
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = value_parser!(u32).range(1..=86_400))]
    call_seconds: u32,
    /// How long the full load is then held and measured
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = value_parser!(u32).range(1..=86_400))]
    seconds: u32,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    dialling: Dialling,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let Dialling { headerless, channel, .. } = &arguments.dialling;
    let read = |input| Audio::read(input, *channel).with_context(|| input.name());
    let recordings = headerless.expand(&arguments.paths)?.iter().map(read).collect::<Result<Vec<_>>>()?;
    rlimit::increase_nofile_limit(u64::MAX)?;
    let json = arguments.json;
    let summary =
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(load(arguments, recordings))?;
    writeln!(std::io::stdout(), "{}", if json { serde_json::to_string(&summary)? } else { summary.to_string() })?;
    summary.first_error.iter().for_each(|error| complain(format!("the first call to fail: {error}")));
    Ok(if summary.first_error.is_some() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn load(
    Arguments { calls, call_seconds, seconds, dialling, .. }: Arguments,
    recordings: Vec<Audio>,
) -> Result<Summary> {
    let has_metrics = dialling.http.is_some() || dialling.via != crate::dial::Via::Grpc;
    let dialler = Arc::new(Dialler::new(dialling, calls as usize).await?);
    let usage = async || anyhow::Ok(if has_metrics { Some(dialler.web.usage().await?) } else { None });
    let idle = usage().await?;

    let (length, started) = (Duration::from_secs(call_seconds.into()), Instant::now());
    let measured = started + length..started + length + Duration::from_secs(seconds.into());
    complain(format!("Building up for {call_seconds} s, then measuring for {seconds} s"));
    let (tally, mut open) = (Arc::new(Tally::new(measured.clone())), JoinSet::new());
    let arrive = async {
        let times = (0..).map(|index| started + length.mul_f64(f64::from(index) / f64::from(calls)));
        for (time, audio) in times.take_while(|time| *time < measured.end).zip(recordings.iter().cycle()) {
            sleep_until(time).await;
            let playing = Playing::new(audio.clone(), length.min(measured.end - time + Duration::from_secs(1)));
            open.spawn(place(dialler.clone(), playing, tally.clone()));
            while open.try_join_next().is_some() {}
        }
    };
    let watch = async {
        sleep_until(measured.start).await;
        let first = usage().await?;
        sleep_until(measured.end).await;
        anyhow::Ok(idle.zip(first).zip(usage().await?))
    };
    let ((), samples) = tokio::join!(arrive, watch);
    let summary = tally.summary(samples?.map(|((idle, first), last)| Usage {
        cpu_seconds: last.0 - first.0,
        idle_bytes: idle.1,
        bytes: last.1.max(first.1),
    }));
    let _ = timeout(WIND_DOWN, open.join_all()).await;
    Ok(summary)
}

async fn place(dialler: Arc<Dialler>, playing: Playing, tally: Arc<Tally>) {
    let call = tally.open_call();
    let hear = |news: crate::dial::News| {
        call.hear(&news, playing.delay_after(news.needed_seconds));
        if news.shed.is_some() {
            playing.hang_up();
        }
    };
    let ended = dialler.place(&Uuid::new_v4().to_string(), playing.clone(), &hear).await;
    call.end(ended);
}
